import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pytest import approx
from scipy import optimize

import tightfit_reference as ref

FREE, POSITIVE = (-math.inf, math.inf), (0, math.inf)
seeds = st.integers(0, 2**32)


def noise(n):
    return np.random.default_rng(0).standard_normal(n)


def curve(model, x):
    def whole(p):
        with np.errstate(all="ignore"):
            return model(x, *np.array(p)).tolist()

    return whole


def optimum(model, x, likelihood, start, bounds=None):
    fit = ref.fit(curve(model, x), likelihood, start, bounds)
    assert fit.converged
    return fit.at


def errors(at, observed=False):
    return ref.errors(at.covariance(observed))


def six_places(*values):
    return approx(values, abs=1e-6)


line = lambda x, a, b: a + b * x
decay = lambda t, a, tau, c: a * np.exp(-t / tau) + c
x = np.linspace(0, 10, 21)
y = 1 + 2 * x + 0.1 * noise(21)
t = np.linspace(0, 5, 50)
trace = decay(t, 2, 1.5, 0.3) + 0.02 * noise(50)


def test_the_worked_example():
    water = ref.Normal([2.50, 2.15, 1.59, 1.10, 1.12, 0.93, 0.55, 0.65, 0.45])
    at = optimum(lambda t, a, tau: a * np.exp(-t / tau), np.arange(0, 25, 3), water, [1, 5])
    assert at.p == six_places(2.525321, 13.618420)
    assert at.cost == approx(0.10011201)
    assert six_places(0.801181, 7.916670) == at.E1
    assert errors(at) == at.E2 == six_places(0.095813, 0.946753)
    assert errors(at, observed=True) == six_places(0.096206, 0.955669)
    assert ref.correlation(at.covariance())[0] == six_places(1, -0.658888)


@settings(max_examples=25)
@given(seeds, st.integers(1, 12))
def test_a_linear_model_takes_one_iteration(seed, size):
    rng = np.random.default_rng(seed)
    A, data = rng.standard_normal((20, size)), rng.standard_normal(20)
    at = ref.iterate(ref.Expansion(lambda p: (A @ p).tolist(), ref.Normal(data), [0] * size))
    assert_allclose(at.p, np.linalg.lstsq(A, data)[0], atol=1e-11)


@settings(max_examples=40)
@given(seeds, st.integers(1, 6))
def test_bounds_agree_with_scipy(seed, size):
    rng = np.random.default_rng(seed)
    A, data = rng.standard_normal((12, size)) + 2, 3 * rng.standard_normal(12)
    at = optimum(lambda A, *p: A @ p, A, ref.Normal(data), [0] * size, [(0, 0.4)] * size)
    assert_allclose(at.p, optimize.lsq_linear(A, data, (0, 0.4), "bvls", tol=1e-14).x, atol=1e-9)


@settings(max_examples=15)
@given(st.integers(-30, 30), st.integers(-30, 30))
def test_units_change_nothing(x_power, y_power):
    X, Y = 10.0**x_power, 10.0**y_power
    at = optimum(decay, t * X, ref.Normal(trace * Y), [Y, X, 0], [POSITIVE] * 3)
    assert np.divide(at.p, [Y, X, Y]) == six_places(1.985772, 1.439467, 0.326950)
    assert np.divide(errors(at), [Y, X, Y]) == six_places(0.008824, 0.017958, 0.006890)


def test_a_bound_holds_a_value_but_not_its_error():
    at = optimum(line, x, ref.Normal(y, 0.1), [0, 1], [FREE, (0, 1.9)])
    assert at.p == [approx(1.481942), 1.9]
    assert errors(at) == six_places(0.042129, 0.007207) == errors(at, observed=True)


def test_equal_bounds_fix_a_parameter():
    at = optimum(decay, t, ref.Normal(trace), [1, 1, 0.3], [FREE, FREE, (0.3, 0.3)])
    assert (at.p, at.dof) == (six_places(1.997552, 1.501268, 0.3), 48)
    assert errors(at) == six_places(0.009242, 0.010343, 0)


@pytest.mark.parametrize("observed", [False, True])
def test_a_line_against_unix_time(observed):
    k = np.arange(20)
    at = optimum(line, 1.7e9 + k, ref.Normal(3 + 0.5 * k + 0.1 * noise(20)), [1, 1])
    assert (at.p[1], errors(at, observed)[1]) == six_places(0.497226, 0.003416)


def test_a_narrow_line_on_a_carrier():
    lorentzian = lambda f, a, m, g, c: a / (1 + ((f - m) / g) ** 2) + c
    f = 5e9 + np.linspace(-50, 50, 101)
    at = optimum(
        lorentzian, f, ref.Normal(lorentzian(f, 1, 5e9 + 3, 5, 0.1) + 0.01 * noise(101)), [0.8, 5e9, 8, 0]
    )
    assert (at.p[1] - 5e9, errors(at)[1], at.p[2]) == six_places(2.958183, 0.024003, 5.085217)


def test_exact_data_near_the_edge_of_the_domain():
    root, x = lambda x, a, m: a * np.sqrt(x - m), np.linspace(1, 5, 20)
    assert optimum(root, x, ref.Normal(root(x, 2, 0.9)), [1, -3]).p == approx([2, 0.9], rel=1e-13)
    with pytest.raises(ValueError, match="not finite"):
        optimum(root, x, ref.Normal(x), [1, 2])


def test_a_parameter_without_effect_at_the_start_waits():
    assert optimum(decay, t, ref.Normal(trace), [0, 1, 0]).p[1] == approx(1.439467)


@pytest.mark.parametrize(
    "model", [lambda x, a, b, c: (a + b) * x + c, lambda x, a, b, c: a * np.exp(b) * x + c]
)
def test_redundant_parameters_are_named(model):
    fit = ref.fit(curve(model, x), ref.Normal(y), [1, 1, 1])
    assert not fit.converged
    assert fit.at.undetermined == [0, 1]
    assert fit.at.p[2] == approx(1.005194)
    assert [math.isinf(error) for error in errors(fit.at)] == [True, True, False]


def test_errors_need_spare_points_or_a_sigma():
    assert errors(optimum(line, x[:2], ref.Normal(y[:2]), [0, 0])) == [math.inf] * 2
    assert errors(optimum(line, x[:2], ref.Normal(y[:2], 0.1), [0, 0])) == six_places(0.1, 0.282843)


def test_the_iteration_limit_is_not_success():
    assert not ref.fit(curve(decay, t), ref.Normal(trace), [1, 1, 0], max_iterations=1).converged


def test_correlated_noise_agrees_with_scipy():
    C = 4e-4 * 0.5 ** np.abs(np.subtract.outer(range(50), range(50)))
    at = optimum(decay, t, ref.Correlated(trace, C), [1, 1, 0])
    values, covariance = optimize.curve_fit(decay, t, trace, [1, 1, 0], C, True, xtol=1e-14, ftol=1e-14)
    assert_allclose(at.p, values, rtol=1e-7)
    assert_allclose(at.covariance(), covariance, rtol=1e-5)


def test_poisson_with_empty_bins():
    peak, x = lambda x, a, m, s, c: a * np.exp(-(((x - m) / s) ** 2) / 2) + c, np.linspace(-5, 5, 101)
    at = optimum(
        peak, x, ref.Poisson(np.random.default_rng(0).poisson(peak(x, 20, 0, 1, 0.05))), [10, 0.5, 2, 1]
    )
    assert at.p[1:] == six_places(-0.008809, 1.020514, 0.030662)
    assert sum(at.f) == approx(561)


@pytest.mark.parametrize("start", [1e-12, 1e-20, 1e-40, 0])
def test_poisson_leaves_an_edge_that_is_not_the_optimum(start):
    x, counts = np.arange(10), ref.Poisson([0, 9, 8, 11, 9, 12, 10, 13, 11, 14])
    assert not ref.Expansion(curve(line, x), counts, [start, 97 / 45]).is_optimum(1e-4)
    at = optimum(line, x, counts, [start, 2])
    assert at.p == approx([4.247, 1.212], abs=5e-4)


@pytest.mark.parametrize("bounds", [None, [POSITIVE, FREE]])
def test_poisson_reaches_an_edge_that_is_the_optimum(bounds):
    counts = [0, 0, 1, 2, 5, 6, 9, 11]
    assert optimum(line, np.arange(8), ref.Poisson(counts), [1, 1], bounds).p == six_places(0, 34 / 28)


def test_binomial():
    rabi, x = lambda x, a, f, c: c + a * np.sin(np.pi * f * x) ** 2, np.linspace(0, 2, 21)
    successes = np.random.default_rng(0).binomial(50, rabi(x, 0.96, 1, 0.02))
    at = optimum(rabi, x, ref.Binomial(successes, 50), [0.9, 1.05, 0.05])
    assert at.p == six_places(0.956136, 1.002336, 0.017989)


@pytest.mark.parametrize("sigma", [None, 0.1])
@pytest.mark.parametrize(("loss", "k"), [(ref.Huber, 1.345), (ref.Cauchy, 2.385)])
def test_robust_fits_agree_with_scipy(loss, k, sigma):
    spoiled = y + 10 * (x == 10)
    at = optimum(line, x, loss(spoiled, sigma), [0, 0])
    residuals = lambda p: (spoiled - line(x, *p)) / (sigma or 1)
    s = 1 if sigma else ref.robust_scale(residuals(at.p).tolist(), 19)
    options = {"loss": loss.__name__.lower(), "f_scale": k * s, "ftol": None, "gtol": None, "xtol": 1e-14}
    assert_allclose(at.p, optimize.least_squares(residuals, [1, 2], **options).x, rtol=1e-7)

    u = residuals(at.p) / s
    psi = (lambda u: np.clip(u, -k, k)) if loss is ref.Huber else (lambda u: u / (1 + (u / k) ** 2))
    slopes = (psi(u + 1e-6) - psi(u - 1e-6)) / 2e-6
    c = (1 + 2 / 21 * slopes.var() / slopes.mean() ** 2) ** 2 * (psi(u) ** 2).sum() / 19 / slopes.mean() ** 2
    J = np.vander(x, 2, increasing=True) / (sigma or 1)
    assert_allclose(at.covariance(), (max(c, 1) if sigma else c) * s**2 * np.linalg.inv(J.T @ J), rtol=1e-7)
    assert (at.p[1], errors(at)[1]) == (approx(2, abs=0.02), approx(0.007, abs=0.002))
