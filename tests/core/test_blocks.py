"""`invert` and `central_differences`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

import tightfit_reference as ref
from matrix_cases import information, relative
from tightfit import core

EPSILON = np.finfo(float).eps


@given(information([*range(1, 13), 70]))
def test_the_inverse_is_the_references(H):
    out, expected = np.empty_like(H), np.array(ref.matrices.invert(H.tolist()))
    assert core.invert(H, out)
    allowed = 8 * len(H) * EPSILON * np.linalg.cond(relative(H, H))
    assert abs(relative(out - expected, expected)).max() <= allowed
    assert core.invert(H, H)
    assert (out == H).all()


@given(st.integers(2, 12), st.integers(0, 2**32))
def test_a_singular_matrix_is_refused(n, seed):
    J = np.random.default_rng(seed).standard_normal((n - 1, n))
    out = np.zeros((n, n))
    assert not core.invert(J.T @ J, out)
    assert not out.any()


@pytest.mark.parametrize("matrix", [[[1, 2], [2, 1]], [[-1.0]], [[0.0]], [[np.nan]], [[np.inf]]])
def test_only_a_positive_definite_matrix_has_an_inverse(matrix):
    assert not core.invert(np.array(matrix, float), np.empty(np.shape(matrix)))


@njit
def waves(x, p):
    total = 0.0
    for j in range(len(p)):
        total += np.sin(p[j] * x + j)
    return total


@given(st.integers(1, 12), st.integers(0, 2**32))
def test_central_differences_match_the_reference_and_the_exact_derivatives(n, seed):
    x, p = np.linspace(-1, 1, 9), np.random.default_rng(seed).uniform(-2, 2, n)
    steps, out = np.full(n, 1e-5), np.empty((9, n))
    core.central_differences(waves, x, p, steps, out)
    expected = ref.central_differences(
        lambda q: [waves(v, np.array(q)) for v in x], p.tolist(), steps.tolist()
    )
    rounding = 4 * n * EPSILON / 1e-5
    assert pytest.approx(np.array(expected), abs=rounding) == out.T
    assert out == pytest.approx(x[:, None] * np.cos(p * x[:, None] + np.arange(n)), abs=rounding + 1e-10 / 6)


def test_blocks_in_a_users_compiled_function():
    plane = njit(lambda x, a, b: a * x[0] + b * b * x[1])

    @njit
    def covariance(x, p, J, out):
        core.central_differences(plane, x, p, p * 1e-5, J)
        return core.invert(np.array([[(J[:, j] * J[:, k]).sum() for k in range(2)] for j in range(2)]), out)

    x, J, out = np.array([[1.0, 0, 0], [0, 1, 0]]), np.empty((3, 2)), np.empty((2, 2))
    assert covariance(x, np.array([1.0, 2.0]), J, out)
    assert out == pytest.approx(np.diag([1, 1 / 16]))


def test_wrong_sizes_and_types_are_refused():
    one, ones = np.ones(1), np.ones((2, 2))
    for call, error in [
        (lambda: core.invert(ones, np.ones((1, 1))), "shape of matrix"),
        (lambda: core.invert(np.eye(129), np.eye(129)), "at most 128"),
        (lambda: core.invert(ones, ones.astype(int)), "writable float64"),
        (lambda: core.central_differences(waves, one, one, ones[0], ones), "steps one for each"),
        (lambda: core.central_differences(waves, one, one, one, ones), "a row for each point"),
        (
            lambda: core.central_differences(waves, ones[0], ones[0], 0 * ones[0], ones),
            "change its parameter",
        ),
        (
            lambda: core.central_differences(njit(lambda x, a: a * x), ones[0], ones[0], ones[0], ones),
            "of the model",
        ),
    ]:
        with pytest.raises((TypeError, ValueError), match=error):
            call()
