"""Fits that a solver can get quietly wrong, or give up on: each with exact and with central derivatives."""

from functools import partial

import numpy as np
import pytest

import tightfit as tf
from tightfit import Status
from tightfit import models as M

L, G = np.linspace, np.random.default_rng
close = partial(pytest.approx, rel=1e-4, abs=1e-5)


def z(*shape):
    return G(0).standard_normal(shape)


@pytest.fixture(params=["exact", "central"])
def derivatives(request):
    return request.param


@pytest.fixture
def fit(derivatives):
    return partial(tf.fit, derivatives=derivatives, check=False)


@pytest.fixture
def many(derivatives):
    return lambda model, x, ys, starts=None, **options: tf.Fitter(
        model, x, derivatives=derivatives, **options
    ).fit_many(ys, starts)


def decay(t, a, tau, c):
    return a * np.exp(-t / tau) + c


@pytest.mark.parametrize("options", [{"loss": "huber"}, {"loss": "cauchy"}, {"noise": "poisson"}])
def test_a_redundant_product_is_undetermined_under_every_likelihood(fit, options):
    x, model = L(-8, 8, 81), lambda x, a, b, w, c: a * b * np.exp(-(x**2) / w) + c
    result = fit(model, x, G(0).poisson(20 * np.exp(-(x**2) / 2)), (15, 1, 2.2, 1), **options)
    assert result.status == Status.UNDETERMINED
    assert list(result.undetermined) == [True, True, False, False]
    assert "a and b " in result.message


def test_the_errors_beside_an_undetermined_pair_are_true(fit):
    t = L(0, 5, 50)
    y = decay(t, 2, 1.5, 0.3) + 0.02 * z(50)
    result = fit(lambda t, a, b, tau, c: decay(t, a * b, tau, c), t, y, (1, 1, 1, 0), sigma=0.02 + t / 99)
    assert result.errors[2:] == close(fit(decay, t, y, (1, 1, 0), sigma=0.02 + t / 99).errors[1:], rel=1e-2)


def test_counts_on_a_straight_line_are_never_ok_without_errors(many):
    x = np.arange(20.0)
    results = many(M.exponential, x, [G(s).poisson(10 * (19 - x)) for s in range(200)], noise="poisson")
    assert np.isfinite(results.errors[results.ok]).all()
    assert abs(results["tau"].value[results.ok]).max() < 1e5  # a runaway is no optimum
    assert results.ok.mean() > 0.45  # for the other half, the best tau lies beyond infinity


@pytest.mark.parametrize("loss", ["huber", "cauchy"])
def test_a_robust_decay_from_the_default_start(many, loss):
    t = L(0, 5, 50)
    ys = decay(t, 500, 1.5, 30) + 5 * z(500, 50)
    found, best = many(decay, t, ys, loss=loss), many(decay, t, ys, (500, 1.5, 30), loss=loss)
    assert found.ok.all()
    assert abs((found.values - best.values) / best.errors).max() < 1e-2


@pytest.mark.parametrize("angle", [np.pi / 2, 0])
def test_an_angle_that_starts_on_a_saddle(fit, angle):
    x = L(0, 1, 50)
    model = lambda x, a, t, c: a * (np.cos(t) ** 2 * np.exp(-5 * x) + np.sin(t) ** 2 * np.exp(-x)) + c
    result = fit(model, x, model(x, 2, 0.6, 0.1) + 0.01 * z(50), (1.5, angle, 0), sigma=0.01)
    a, theta, c = result.values
    assert result.ok
    assert abs(theta) < 7
    assert [result.chi_square, a, abs(np.sin(theta)), c] == close([31.546, 1.97547, np.sin(0.57353), 0.13032])


def test_a_sine_whose_amplitude_starts_far_too_small(many):
    x, model = L(0, 1, 50), lambda x, a, f, phi, c: a * np.sin(2 * np.pi * f * x + phi) + c
    results = many(model, x, model(x, 1000, 3, 0.5, 500) + 20 * z(200, 50), (1, 3.06, 0, 0))
    assert (results.ok & (abs(results["f"].value - 3) < 0.05)).mean() >= 0.99


def test_a_lifetime_that_starts_too_long(fit):
    t = L(0, 40e-6, 81)
    ramsey = lambda t, a, f, phi, T, c: a * np.exp(-t / T) * np.cos(2 * np.pi * f * t + phi) + c
    result = fit(ramsey, t, ramsey(t, 0.45, 212e3, 0.2, 18e-6, 0.5) + 0.02 * z(81), (0.5, 2e5, 0, 1e-4, 0.5))
    assert np.multiply(result["T"], 1e6) == pytest.approx([18.461, 0.606], abs=1e-3)
    t = L(0, 100e-6, 51)
    result = fit(decay, t, decay(t, 0.9, 25e-6, 0.05) + 0.02 * z(51), (1, 1, 0))
    assert np.multiply(result["tau"], 1e6) == pytest.approx([23.096, 0.575], abs=1e-3)


def test_a_lifetime_passes_through_infinity(many):
    t = L(0, 150e-9, 50)
    results = many(M.damped_sine, t, M.sine(t, 0.18, 1.67e7, 1.55, 1) + 0.022 * z(200, 50), sigma=0.022)
    tau = results["tau"].value[results.ok]
    assert results.ok.mean() >= 0.98
    assert abs(tau).min() > t[-1]
    assert 0.3 < (tau > 0).mean() < 0.7


def test_a_decay_far_from_the_origin(fit):
    t = L(0, 5, 50)
    result = fit(M.exponential, t + 600, decay(t, 2, 1.5, 0.3) + 0.02 * z(50))
    assert result.ok
    assert result["tau"] == close((1.439467, 0.017958))
    assert result.derive(lambda tau: 1 / tau).error == close(0.017958 / 1.439467**2)
    assert np.isfinite(result.band()).all()
    assert np.isfinite(result.correlation).all()
    result = fit(M.exponential, np.arange(2014, 2020), [260, 340, 455, 560, 690, 850])
    assert result.ok
    assert result["tau"] == pytest.approx((-7.04, 0.97), abs=0.005)


def test_a_background_of_counts_that_starts_at_zero(fit):
    x, model = L(-10, 10, 201), lambda x, a, m, s, c: a * np.exp(-(((x - m) / s) ** 2) / 2) + c
    result = fit(model, x, G(0).poisson(model(x, 100, 0.2, 1, 2)), (90, 0, 1, 0), noise="poisson")
    assert result.ok
    assert result.values == close([100.54, 0.19599, 1.02690, 2.0798])


@pytest.mark.parametrize("loss", ["huber", "cauchy"])
def test_robust_errors_of_coarsely_rounded_data(fit, loss):
    result = fit("a + b*x", np.arange(200), np.round(10.2 + 0.4 * z(200)), loss=loss)
    assert result.ok
    assert 0.069 / 2 < result["a"].error < 0.069 * 2


def test_an_optimum_beyond_the_edge_of_the_model(many):
    x, model = L(0, 3, 30), lambda x, c, a, s: c + a * (x + s) ** (4 / 3)
    ys = model(x, 2, 1, 0) + 0.03 * z(200, 30)
    results, bounded = (
        many(model, x, ys, (2, 1, 0.1)),
        many(model, x, ys, (2, 1, 0.1), bounds={"s": (0, None)}),
    )
    inside = bounded["s"].value > 1e-3
    assert results.ok[inside].all()
    assert inside.mean() > 0.3
    for k in np.flatnonzero(~results.ok):
        assert "not finite at point 0" in results[k].message
        assert "Give s a bound" in results[k].message


@pytest.mark.parametrize("noise", [{"sigma": 10}, {"noise": "poisson"}, {"loss": "huber"}], ids=str)
@pytest.mark.parametrize("bounds", [{}, {"a": (0, None)}], ids=["free", "bounded"])
def test_an_optimum_where_the_slope_is_infinite_has_no_error(many, noise, bounds):
    x, ys = L(0, 5, 50), G(1).poisson(100, (600, 50))
    slope = many("b*x + c", x, ys, (1, 90), tolerance=0, **noise)["b"]
    results = many("sqrt(a)*x + c", x, ys, (1, 90), bounds=bounds, **noise)
    assert not results.ok[slope.value < 0].any()
    assert results.ok[slope.value > 0.1 * slope.error].all()
    assert results["a"].value[results.ok] == pytest.approx(slope.value[results.ok] ** 2, abs=0.01)


def test_a_parameter_with_no_slope_on_its_bound_has_not_run_away(fit):
    x = L(0, 5, 50)
    result = fit("a**1.5*x + c", x, 1 - 0.1 * x + 0.02 * z(50), (1, 0), bounds={"a": (1e-12, None)})
    assert result.status == Status.UNDETERMINED
    assert result.message.startswith("The fit ends on a bound, at a = 1e-12")


def test_bounds_a_whole_period_apart_are_no_wall(many):
    x, model = L(0, 2 * np.pi, 24, endpoint=False), lambda x, a, phi, c: a * np.cos(x - phi) + c
    ys = model(x, 0.4, G(1).uniform(0, 2 * np.pi, (300, 1)), 0.5) + 0.02 * z(300, 24)
    free, bounded = (many(model, x, ys, (0.5, 1, 0.5), bounds=b) for b in ({}, {"phi": (0, 2 * np.pi)}))
    assert (bounded.ok & (bounded.chi_square < free.chi_square * (1 + 1e-6))).mean() >= 0.99
    assert ((bounded["phi"].value >= 0) & (bounded["phi"].value <= 2 * np.pi)).all()


def test_a_resonance_with_a_quality_of_two_million(many):
    f0, Q = 5e9, 2e6
    x, model = f0 * (1 + L(-4, 4, 101) / Q), lambda f, a, f0, Q, c: a / (1 + 4 * Q**2 * (f / f0 - 1) ** 2) + c
    ys = model(x, 1, f0, Q, 0.1) + 0.01 * z(200, 101)
    results = many(model, x, ys, (0.9, f0 * (1 + 0.1 / Q), 1.2 * Q, 0))
    assert results.ok.all()
    assert 0.8 < np.std((results["Q"].value - Q) / results["Q"].error) < 1.2


def test_a_shift_that_sits_on_a_knot():
    knots = L(-5, 5, 41)
    shape = np.exp(-(knots**2) / 2)
    model = lambda x, a, shift: a * np.interp(x - shift, knots, shape)
    results = tf.Fitter(model, knots).fit_many(shape + 0.02 * z(100, 41), (0.8, 0.1))
    assert (abs(results["shift"].value) < 1e-4).sum() > 3
    assert results.ok.all()
    assert 0.7 < np.std(results["shift"].value / results["shift"].error) < 1.3


@pytest.mark.parametrize("given", [np.float32, np.float64])
def test_a_model_that_computes_in_single_precision(given):
    t = L(0, 5, 50)
    model = lambda t, a, tau, c: decay(*(np.asarray(each, np.float32) for each in (t, a, tau, c))).astype(
        given
    )
    ys = decay(t, 2, 1.5, 0.3) + 0.02 * z(40, 50)
    found, best = (tf.Fitter(each, t).fit_many(ys, (1, 1, 0)) for each in (model, decay))
    assert found.ok.all()
    assert abs((found.values - best.values) / best.errors).max() < 0.05
    assert found.errors == pytest.approx(best.errors, rel=0.02)


def test_a_misplaced_pulse_keeps_its_sign(many):
    """About this start, the best amplitude alone is negative."""
    x, model = L(0.05, 12, 90), lambda x, a, m, n, c: a * (x / m) ** n * np.exp(n - n * x / m) + c
    results = many(model, x, model(x, 0.6, 2.5, 3, 0.15) + 0.01 * z(50, 90), (0.4, 6, 1, 0.2))
    assert results.ok.all()
    assert abs(results["m"].value - 2.5).max() < 0.1


def test_a_pulse_that_a_bound_has_flattened_is_sought_on_both_sides(many):
    x, model = L(0.05, 12, 90), lambda x, a, m, n, c: a * (x / m) ** n * np.exp(n - n * x / m) + c
    ys = model(x, 0.63, 2.29, 3.15, 0.156) + 0.01 * z(50, 90)
    results = many(model, x, ys, (0.4, 6, 1, 0.2), bounds={"a": (0, None), "n": (0, None)})
    assert results.ok.all()
    assert abs(results["m"].value - 2.29).max() < 0.1


def test_a_first_step_that_fails_is_not_mended_by_turning_the_pulse_over(many):
    x, model = L(0.05, 12, 90), lambda x, a, m, n, c: a * (x / m) ** n * np.exp(n - n * x / m) + c
    ys = G(0).binomial(1000, model(x, 0.55, 2.54, 2.93, 0.15), (50, 90))
    results = many(model, x, ys, (0.4, 6, 1, 0.2), noise="binomial", trials=1000)
    assert results.ok.all()
    assert abs(results["m"].value - 2.54).max() < 0.1


def test_a_runaway_is_called_one(fit):
    x = L(0, 1, 30)
    result = fit(decay, x, 1 - x - x * x + 0.01 * z(30), (1, 1, 0), bounds={"tau": (0, None)})
    assert not result.ok
    assert "ran away" in result.message
    assert "do not determine" not in result.message
