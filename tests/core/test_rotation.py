import math

import mpmath
import numpy as np
import pytest
from hypothesis import example, given
from numba import njit

from matrix_cases import information, relative
from tightfit.core.rotation import diagonalize, rotation_angle
from tightfit_reference import axes, matrices, rotation

EPSILON = np.finfo(float).eps


def tolerance(H):
    """Rounding, magnified by the condition number that is left once units are taken out."""
    return 8 * len(H) * EPSILON * np.linalg.cond(relative(H, H))


def principal(H):
    h, U = np.empty(len(H)), np.empty(H.shape)
    diagonalize(H, h, U)
    return h, U


@given(information([2]))
@example(np.array([[3.0, 1], [1, 3]]))
@example(np.array([[3.0, -1], [-1, 3]]))
@example(np.array([[2.0, 0], [0, 5]]))
@example(np.array([[5.0, 0], [0, 2]]))
@example(np.array([[2.0, 0], [0, 2]]))
@example(np.array([[6.0, 3], [1, 3]]))
def test_the_angle_removes_the_cross_term(H):
    theta, rounding = rotation_angle(H), 4 * EPSILON * np.trace(H)
    assert theta == pytest.approx(rotation.rotation_angle(H.tolist()), rel=4 * EPSILON, abs=0)
    assert abs(rotation.cross_term(H.tolist(), theta)) <= rounding
    along, across = rotation.rotated_information(H.tolist(), theta)
    assert along >= across - rounding


@given(information([2]))
def test_equation_4_43_is_the_first_element_of_the_inverse(H):
    h, U = principal(H)
    variance = U[0, 0] ** 2 / h[0] + U[0, 1] ** 2 / h[1]
    assert variance == pytest.approx(matrices.invert(H.tolist())[0][0], rel=tolerance(H), abs=0)


def test_the_first_axis_lies_at_the_angle():
    H = np.array([[6.0, 2], [2, 3]])
    h, U = principal(H)
    assert math.degrees(rotation_angle(H)) == pytest.approx(26.565051)
    assert h == pytest.approx([7, 2])
    assert pytest.approx(np.array([[2, 1], [-1, 2]]) / math.sqrt(5)) == U


@given(information())
def test_the_axes_are_a_sorted_rotation_that_inverts_the_information(H):
    before = H.copy()
    h, U = principal(H)
    assert np.array_equal(H, before)
    assert np.all(np.diff(h) <= 0)
    assert np.abs(U @ U.T - np.eye(len(H))).max() <= 8 * len(H) * EPSILON
    assert np.linalg.det(U) == pytest.approx(1)
    np.testing.assert_allclose(h, axes.jacobi(H.tolist())[0], rtol=tolerance(H))
    inverse = np.array(matrices.invert(H.tolist()))
    assert np.abs(relative(U.T / h @ U - inverse, inverse)).max() <= tolerance(H)
    assert np.abs(relative(U.T * h @ U - H, H)).max() <= tolerance(H)


@given(information(range(1, 6)))
def test_even_the_smallest_h_agrees_with_mpmath(H):
    with mpmath.workdps(160):
        exact = sorted(map(float, mpmath.eigsy(mpmath.matrix(H.tolist()), eigvals_only=True)), reverse=True)
    np.testing.assert_allclose(principal(H)[0], exact, rtol=tolerance(H))


@pytest.mark.parametrize("scale", [1e-300, 1, 1e300])
@pytest.mark.parametrize("rank", [0, 1, 5, 32])
def test_the_largest_size_singular_and_indefinite(rank, scale):
    A = np.random.default_rng(rank).standard_normal((32, rank))
    H = A * (-1) ** np.arange(rank) @ A.T
    h, U = principal(H * scale)
    assert np.abs(U @ H @ U.T - np.diag(h / scale)).max() <= 256 * EPSILON * np.linalg.norm(H, 2)


def test_strides_aliases_and_other_inputs_change_nothing():
    H = np.array([[6.0, 2, 1], [2, 3, 0], [1, 0, 9]])
    h, U = principal(H)
    memory = np.full((9, 9), -7.0)
    spaced_h, spaced_U = memory[0, 1:7:2], memory[6:0:-2, 1:7:2].T
    diagonalize(np.broadcast_to(H.astype(np.int16), (3, 3)), spaced_h, spaced_U)
    assert np.array_equal(spaced_h, h) and np.array_equal(spaced_U, U)
    assert np.count_nonzero(memory != -7) == 12
    diagonalize(H, np.empty(3), H)
    assert np.array_equal(H, U)
    with pytest.raises(ValueError, match="share memory"):
        diagonalize(H, U[1], U)


def test_compiled_callers_need_no_allocator():
    @njit(_nrt=False)
    def caller(H, h, U):
        diagonalize(H, h, U)
        return rotation_angle(H)

    H, h, U = np.array([[6.0, 2], [2, 3]]), np.empty(2), np.empty((2, 2))
    assert caller(H, h, U) == rotation_angle(H)
    assert h == pytest.approx([7, 2])
    with pytest.raises(ValueError, match="2×2"):
        caller(np.eye(3), np.empty(3), np.empty((3, 3)))


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("place", [(0, 0), (1, 2)])
def test_a_matrix_that_is_not_finite_gives_nan(place, value):
    H = np.eye(3)
    H[place] = value
    assert all(np.isnan(output).all() for output in principal(H))


@pytest.mark.parametrize(
    ("change", "exception", "message"),
    [
        ({"H": np.ones((2, 3))}, ValueError, "square"),
        ({"H": np.eye(129), "h": np.empty(129), "U": np.eye(129)}, ValueError, "at most 128"),
        ({"H": np.ones(2)}, ValueError, "H must be 2-dimensional"),
        ({"H": np.eye(2, dtype=complex)}, TypeError, "H must be an array of real"),
        ({"h": np.empty(1)}, ValueError, "h must have one"),
        ({"h": np.empty(2, np.float32)}, TypeError, "h must be a writable float64"),
        ({"U": np.empty((2, 1))}, ValueError, "U must have"),
        ({"U": np.broadcast_to(0.0, (2, 2))}, TypeError, "U must be a writable float64"),
    ],
)
def test_diagonalize_refuses_bad_arguments(change, exception, message):
    with pytest.raises(exception, match=message):
        diagonalize(**{"H": np.eye(2), "h": np.empty(2), "U": np.empty((2, 2))} | change)


@pytest.mark.parametrize(
    ("H", "exception"), [(np.eye(1), ValueError), (np.ones(4), ValueError), (1.0, TypeError)]
)
def test_the_angle_refuses_bad_arguments(H, exception):
    with pytest.raises(exception, match="H must"):
        rotation_angle(H)
