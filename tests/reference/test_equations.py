import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pytest import approx

from tightfit_reference import axes, matrices, rotation

seeds, sizes = st.integers(0, 2**32), st.integers(1, 12)


def problem(seed, size):
    rng = np.random.default_rng(seed)
    A = rng.standard_normal((size + 4, size))
    return (A.T @ A + np.eye(size)).tolist(), (rng.standard_normal(size) / size).tolist()


def test_the_printed_form_of_4_37_leaves_a_cross_term():
    H = [[6.0, 2.0], [2.0, 3.0]]
    printed, corrected = rotation.printed_rotation_angle(H), rotation.rotation_angle(H)
    assert math.tan(2 * printed) == approx(4 / (3 - 6))
    assert math.degrees(corrected) == approx(26.565051)
    assert rotation.cross_term(H, printed) == approx(2 * 2.4)
    assert rotation.cross_term(H, corrected) == approx(0)
    assert rotation.rotated_information(H, printed) == approx((3.8, 5.2))
    assert rotation.rotated_information(H, corrected) == approx((7, 2))
    assert rotation.first_variance(H, printed) == approx(0.24899, abs=5e-6)
    assert rotation.first_variance(H, corrected) == approx(3 / 14)


@given(seeds, st.floats(-3, 3))
def test_a_rotation_keeps_the_quadratic_form(seed, theta):
    H, beta = problem(seed, 2)
    dy, dz = rotation.rotate(*beta, theta)
    Hyy, Hzz = rotation.rotated_information(H, theta)
    form = np.dot(beta, np.dot(H, beta))
    assert rotation.likelihood_of_two(H, *beta) == approx(math.exp(-form / 2))
    assert rotation.contour_constant(H, theta, dy, dz) == approx(form)
    assert Hyy * dy**2 + Hzz * dz**2 + rotation.cross_term(H, theta) * dy * dz == approx(form)
    assert rotation.first_deviation(dy, dz, theta) == approx(beta[0])


@pytest.mark.parametrize("angle", [rotation.rotation_angle, rotation.small_rotation_angle])
@given(seed=seeds)
def test_either_root_makes_two_parameters_independent(angle, seed):
    H, beta = problem(seed, 2)
    theta = angle(H)
    dy, dz = rotation.rotate(*beta, theta)
    A, B = rotation.semi_axes(H, theta, axes.quadratic_form(H, beta))
    assert (dy / A) ** 2 + (dz / B) ** 2 == approx(1)
    assert rotation.rotated_likelihood(H, theta, dy, dz) == approx(rotation.likelihood_of_two(H, *beta))
    assert sorted(rotation.rotated_variances(H, theta)) == approx(np.linalg.eigvalsh(np.linalg.inv(H)))
    assert rotation.first_variance(H, theta) == approx(np.linalg.inv(H)[0, 0])


@given(seeds, sizes)
def test_principal_axes(seed, size):
    H, beta = problem(seed, size)
    h, U = axes.jacobi(H)
    gamma = axes.to_principal(U, beta)
    assert_allclose(h, np.linalg.eigvalsh(H)[::-1], rtol=1e-13)
    assert np.linalg.det(U) == approx(1)
    assert_allclose(axes.principal_information(U, H), np.diag(h), atol=1e-12)
    assert_allclose(axes.information_from_axes(U, h), H, atol=1e-12)
    assert_allclose(axes.covariance_from_axes(U, h), np.linalg.inv(H), atol=1e-13)
    assert axes.from_principal(U, gamma) == approx(beta)
    assert axes.principal_likelihood(h, gamma) == approx(axes.likelihood_ratio(H, beta))


def test_the_series_4_27_is_exact_for_a_quadratic():
    W = lambda a, b: 1 + 2 * a - b - 3 * a**2 - 2 * a * b - 1.5 * b**2
    assert axes.taylor_series(1, [2, -1], [[6, 2], [2, 3]], [0.3, -0.7]) == approx(W(0.3, -0.7))


@given(seeds, sizes)
def test_factors_and_inverse_agree_with_numpy(seed, size):
    H, _ = problem(seed, size)
    assert_allclose(matrices.cholesky(H), np.linalg.cholesky(H), atol=1e-13)
    assert_allclose(matrices.invert(H), np.linalg.inv(H), atol=1e-13)
    L, kept, dependent = matrices.gram_schmidt(H, [0.0] * size)
    assert_allclose(L, np.linalg.cholesky(np.dot(H, H)), atol=1e-11)
    assert (kept, dependent) == (list(range(size)), set())


@pytest.mark.parametrize("A", [[[1, 2], [2, 1]], [[1, 1], [1, 1]], [[math.nan]], [[1, 0]]])
def test_only_a_positive_definite_matrix_is_inverted(A):
    with pytest.raises(ValueError, match="the matrix is not"):
        matrices.invert(A)
