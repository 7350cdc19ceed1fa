"""Models that are not smooth or not precise, and optima on an edge."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import minimize

import tightfit as tf

X = np.linspace(0, 10, 60)
GRID = np.linspace(-20, 20, 200)


def noisy(mean, seed, sigma=0.05):
    return mean + sigma * np.random.default_rng(seed).standard_normal(len(X))


def logistic(t, r, K, y0):
    return K / (1 + (K / y0 - 1) * np.exp(-r * t))


def peak(x, a, m, s, c):
    return a * np.exp(-(((x - m) / s) ** 2) / 2) + c


def assert_no_better_nearby(cost, result):
    simplex = result.values + np.vstack([0 * result.errors, np.diag(0.003 * result.errors)])
    nearby = minimize(cost, result.values, method="Nelder-Mead", options={"initial_simplex": simplex})
    assert cost(result.values) < nearby.fun + 1e-3


@pytest.mark.parametrize(
    "model",
    [
        lambda t, r, K, y0: logistic(t, r, K, y0).astype(np.float32),
        lambda t, r, K, y0: solve_ivp(lambda _, y: r * y * (1 - y / K), (0, 10), [y0], t_eval=t).y[0],
        lambda t, r, K, y0: K * np.interp(r * t - np.log(K / y0 - 1), GRID, 1 / (1 + np.exp(-GRID))),
    ],
    ids=["single precision", "an ODE", "interpolation"],
)
def test_a_rough_model_gives_the_answer_of_the_smooth_one(model):
    for seed in range(10):
        y = noisy(logistic(X, 1, 5, 0.2), seed)
        rough, smooth = tf.fit(model, X, y, (0.8, 4, 0.3)), tf.fit(logistic, X, y, (0.8, 4, 0.3))
        assert (abs(rough.values - smooth.values) < 0.3 * smooth.errors).all()
        assert rough.errors == pytest.approx(smooth.errors, rel=0.02)


def test_an_optimum_on_a_kink_converges():
    hinge = lambda x, a, m, b: a + b * np.maximum(x - m, 0)
    on_a_point = 0
    for seed in range(60):
        y = noisy(hinge(X, 1, 4, 0.3), seed, 0.1)
        result = tf.fit(hinge, X, y, (0, 5, 1), sigma=0.1)
        assert_no_better_nearby(lambda p, y=y: np.sum((y - hinge(X, *p)) ** 2) / 0.01, result)
        on_a_point += abs(X - result["m"].value).min() < 1e-6
    assert on_a_point


def test_columns_that_are_dependent_on_the_way_do_not_hold_the_fit_back():
    """Beyond the data, m and c do the same thing."""
    vee = lambda x, a, m, c: a * abs(x - m) + c
    y = noisy(vee(X, 3, 4, 1), 0)
    result = tf.fit(vee, X, y, (-3, 12, 23), check=False)
    assert result.chi_square <= np.sum((y - np.polyval(np.polyfit(X, y, 1), X)) ** 2) * (1 + 1e-9)


def test_counts_with_no_background_end_on_the_edge_with_an_error():
    on_the_edge = 0
    for seed in range(12):
        y = np.random.default_rng(seed).poisson(peak(X, 10, 5, 0.7, 0))
        result = tf.fit(peak, X, y, (8, 5.2, 1, 0.5), noise="poisson")

        def deviance(p, y=y):
            f = peak(X, *p)
            return 2 * np.sum(f - y * np.log(np.maximum(f, 1e-300))) if f.min() >= 0 else np.inf

        assert_no_better_nearby(deviance, result)
        assert result["c"].error > 0.1 / len(X)
        on_the_edge += peak(X, *result.values).min() < 1e-4
    assert on_the_edge


def test_all_or_nothing_points():
    rabi = lambda x, a, f, c: c + a * np.sin(np.pi * f * x) ** 2
    ys = np.random.default_rng(0).binomial(20, rabi(X, 1, 0.2, 0), (200, len(X)))
    results = tf.Fitter(rabi, X, noise="binomial", trials=20).fit_many(ys, (0.9, 0.205, 0.05))
    curves = rabi(X, *results.values.T[..., None])
    assert results.ok.all()
    assert 0 <= curves.min() <= curves.max() <= 1
    assert np.std((results["f"].value - 0.2) / results["f"].error) == pytest.approx(1, abs=0.25)


def test_no_counts_at_all():
    result = tf.fit("a + b*x", X, 0 * X, noise="poisson")
    assert result.values == pytest.approx([0, 0], abs=1e-4)
    assert (result.errors > 1e-3).all()


@pytest.mark.parametrize("loss", ["huber", "cauchy"])
def test_gross_outliers_do_not_steer_the_way_to_a_robust_optimum(loss):
    rng, decay = np.random.default_rng(0), lambda x, a, tau, c: a * np.exp(-x / tau) + c
    shape = (200, len(X))
    ys = decay(X, 5, 2, 1) + rng.normal(0, np.where(rng.random(shape) < 0.1, 30, 0.1))
    results = tf.Fitter(decay, X, loss=loss).fit_many(ys, (4, 1, 0))
    assert results.ok.all()
    assert np.median(abs(results["tau"].value - 2) / results["tau"].error) == pytest.approx(0.67, abs=0.2)


@pytest.mark.parametrize("options", [{}, {"noise": "poisson", "information": "observed"}])
def test_every_parameter_fixed(options):
    result = tf.fit(logistic, X, np.ones(len(X)), fixed={"r": 1, "K": 5, "y0": 0.2}, **options)
    assert (list(result.values), list(result.errors), result.dof) == ([1, 5, 0.2], [0, 0, 0], len(X))


@pytest.mark.parametrize("derivatives", ["exact", "central"])
def test_rates_that_merge_are_no_success(derivatives):
    """There the model is 0/0, and its derivatives are rounding."""
    x, model = np.linspace(0.1, 24, 40), "a*ka/(ka - ke)*(exp(-ke*x) - exp(-ka*x)) + c"
    ys = np.random.default_rng(0).normal(2 * (np.exp(-0.3 * x) - np.exp(-0.6 * x)) + 0.1, 0.02, (2000, 40))
    results = tf.Fitter(model, x, derivatives=derivatives).fit_many(ys, {"a": 1, "ka": 1, "ke": 0.2, "c": 0})
    apart = abs(results["ka"].value / results["ke"].value - 1) > 1e-3
    assert not results.ok[~apart].any()
    assert 0.75 < results.ok.mean() < 0.9


@pytest.mark.parametrize("bounds", [{}, {"Tc": (98, None)}], ids=["free", "bounded"])
def test_a_fit_moves_along_the_edge_of_the_domain_and_leaves_it(bounds):
    x, model = np.linspace(10, 98, 40), lambda x, a, Tc, b, c: a * (1 - x / Tc) ** b + c
    rng, truth = np.random.default_rng(0), np.array([0.7, 100, 0.35, 0.1])
    ys, starts = rng.normal(model(x, *truth), 0.01, (300, 40)), truth * rng.lognormal(0, 0.8, (300, 4))
    starts[:, 1] = 98 + starts[:, 1] / 50
    fitter = tf.Fitter(model, x, sigma=0.01, bounds=bounds)
    found, best = fitter.fit_many(ys, starts), fitter.fit_many(ys, truth)
    assert (found.ok & (found.chi_square < best.chi_square + 0.01)).mean() > 0.96


@pytest.mark.parametrize("options", [{"noise": "poisson"}, {"noise": "binomial", "trials": 1000}], ids=str)
def test_many_counts_do_not_crawl_from_a_poor_start(options):
    x, model = np.linspace(0, 5, 64), lambda x, a, tau, c: a * np.exp(-x / tau) + c
    rng, unit = np.random.default_rng(1), options.get("trials", 1)
    ys, truth = rng.poisson(model(x, 500, 1, 5), (1000, 64)), np.array([500 / unit, 1, 5 / unit])
    results = tf.Fitter(model, x, **options).fit_many(ys, truth * rng.lognormal(0, 1, (1000, 3)))
    assert results.ok.mean() > 0.99
    assert np.quantile(results.evaluations, 0.99) < 100
