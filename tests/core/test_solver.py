"""The compiled fit against the reference, and its invariances."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tightfit as tf
import tightfit_reference as ref
from fit_cases import assert_agrees, case

seeds = st.integers(0, 2**32)
few = settings(max_examples=8)
SIZES = (*range(1, 9), 12)


def noisy(c, sigma=0.005):
    return c.mean + sigma * c.rng.standard_normal(len(c.x))


def optimum(c, likelihood, bounds=None, start=None):
    found = ref.fit(c.curve, likelihood, list(c.truth if start is None else start), bounds, tolerance=1e-6)
    assert found.converged
    return found.at


@pytest.mark.parametrize("n", SIZES)
@few
@given(seeds, st.booleans())
def test_normal_noise_matches_the_reference(n, seed, relative):
    c = case(n, seed)
    sigma = c.rng.uniform(0.003, 0.01, len(c.x))
    y = noisy(c, sigma)
    at = optimum(c, ref.Normal(y, sigma, relative))
    result = tf.fit(c.model, c.x, y, c.start, sigma=sigma, scale_errors=relative, tolerance=0)
    assert_agrees(result, at)
    assert result.chi_square == pytest.approx(at.cost, rel=1e-9)
    assert result.errors == pytest.approx(at.E2 if relative else at.E1, rel=1e-6)
    assert result.information @ result.covariance == pytest.approx(np.eye(n), abs=1e-9)


@pytest.mark.parametrize("n", SIZES)
@few
@given(seeds)
def test_central_differences_and_the_observed_information(n, seed):
    c = case(n, seed)
    y = noisy(c, 0.01)
    result = tf.fit(c.model, c.x, y, c.start, derivatives="central", information="observed", tolerance=0)
    assert_agrees(result, optimum(c, ref.Normal(y)), observed=True, digits=1e-5)
    assert result.information @ result.covariance == pytest.approx(np.eye(n), abs=1e-9)


@pytest.mark.parametrize("n", SIZES)
@few
@given(seeds)
def test_a_linear_model_takes_one_iteration(n, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.standard_normal((n, 3 * n + 5)), rng.standard_normal(3 * n + 5)
    result = tf.fit(lambda x, *p: sum(a * x[j] for j, a in enumerate(p)), X, y, rng.normal(0, 10, n))
    assert result.evaluations == 2  # at the start, and at the answer
    assert result.values == pytest.approx(np.linalg.lstsq(X.T, y)[0], abs=1e-13 * np.linalg.cond(X) ** 2)


@pytest.mark.parametrize("derivatives", ["exact", "central"])
@given(seed=seeds)
def test_units_and_order_change_no_answer(derivatives, seed):
    c = case(5, seed)
    y, order = noisy(c), c.rng.permutation(len(c.x))
    per_x, per_y, *units = 10 ** c.rng.uniform(-30, 30, 7)

    def rescaled(x, *p):
        return per_y * c.model(x / per_x, *(value / unit for value, unit in zip(p, units, strict=True)))

    plain = tf.fit(c.model, c.x, y, c.start, tolerance=0)
    other = tf.fit(
        rescaled, c.x[order] * per_x, y[order] * per_y, c.start * units, derivatives=derivatives, tolerance=0
    )
    assert abs(other.values / units - plain.values) / plain.errors == pytest.approx(0, abs=1e-7)
    assert other.errors / units == pytest.approx(plain.errors, rel=1e-7)


@pytest.mark.parametrize("derivatives", ["exact", "central"])
@settings(max_examples=25)
@given(seed=seeds)
def test_bounds_and_fixed_parameters_match_the_reference(derivatives, seed):
    c = case(5, seed)
    y = noisy(c)
    lower = np.where(c.rng.random(5) < 0.5, c.truth * c.rng.uniform(0.9, 1.1, 5), -np.inf)
    upper = np.where(c.rng.random(5) < 0.5, np.maximum(lower, c.truth * c.rng.uniform(0.9, 1.1, 5)), np.inf)
    bounds, start = list(zip(lower, upper, strict=True)), np.clip(c.start, lower, upper)
    named = {f"p{j}": pair for j, pair in enumerate(bounds)}
    result = tf.fit(c.model, c.x, y, start, bounds=named, derivatives=derivatives, tolerance=0)
    at = optimum(c, ref.Normal(y), bounds, start)
    assert_agrees(result, at)
    assert list(result.at_bound) == list(((at.p == lower) | (at.p == upper)) & (lower < upper))


@pytest.mark.parametrize("information", ["expected", "observed"])
@settings(max_examples=20)
@given(seed=seeds, relative=st.booleans())
def test_poisson_noise_matches_the_reference(information, seed, relative):
    c = case(3, seed)
    c = c._replace(model=lambda x, *p, model=c.model: 200 * model(x, *p))
    y = c.rng.poisson(c.mean)
    options = {"noise": "poisson", "information": information, "tolerance": 0}
    result, at = tf.fit(c.model, c.x, y, c.start, **options), optimum(c, ref.Poisson(y))
    assert_agrees(result, at, information == "observed", digits=1e-5)
    assert result.chi_square == pytest.approx(at.cost, rel=1e-9)
    pearson = np.sum(np.square(at.likelihood.residuals(at.f)))
    scaled = tf.fit(c.model, c.x, y, c.start, scale_errors=True, **options)
    assert scaled.covariance == pytest.approx(result.covariance * pearson / at.dof, rel=1e-6)


@settings(max_examples=20)
@given(seeds)
def test_binomial_noise_matches_the_reference(seed):
    c = case(3, seed)
    trials = c.rng.integers(1, 400, len(c.x))
    y = c.rng.binomial(trials, c.mean)
    result = tf.fit(c.model, c.x, y, c.start, noise="binomial", trials=trials, tolerance=0)
    at = optimum(c, ref.Binomial(y, trials))
    assert_agrees(result, at)
    assert result.chi_square == pytest.approx(at.cost, rel=1e-9)


@pytest.mark.parametrize(("loss", "likelihood"), [("huber", ref.Huber), ("cauchy", ref.Cauchy)])
@settings(max_examples=15)
@given(seed=seeds, sigma=st.sampled_from([None, 0.005]))
def test_robust_losses_match_the_reference(loss, likelihood, seed, sigma):
    c = case(3, seed)
    y = noisy(c)
    y[c.rng.integers(len(y))] += 0.1
    result = tf.fit(c.model, c.x, y, c.start, loss=loss, sigma=sigma, tolerance=0)
    assert_agrees(result, optimum(c, likelihood(y, sigma)), digits=1e-5)


@pytest.mark.parametrize("derivatives", ["exact", "central"])
@settings(max_examples=10)
@given(seed=seeds, relative=st.booleans())
def test_correlated_noise_matches_the_reference(derivatives, seed, relative):
    c = case(3, seed)
    covariance = 2.5e-5 * np.exp(-abs(c.x[:, None] - c.x) / c.rng.uniform(0.1, 3))
    y = c.rng.multivariate_normal(c.mean, covariance)
    options = {"scale_errors": relative, "derivatives": derivatives, "tolerance": 0}
    result = tf.fit(c.model, c.x, y, c.start, sigma=covariance, **options)
    at = optimum(c, ref.Correlated(y, covariance.tolist(), relative))
    assert_agrees(result, at)
    assert result.chi_square == pytest.approx(at.cost, rel=1e-9)
    kept = np.arange(len(y)) != 4
    masked = tf.fit(c.model, c.x, np.ma.array(y, mask=~kept), c.start, sigma=covariance, **options)
    dropped = tf.fit(c.model, c.x[kept], y[kept], c.start, sigma=covariance[np.ix_(kept, kept)], **options)
    assert masked.values == pytest.approx(dropped.values, rel=1e-8)
    assert masked.errors == pytest.approx(dropped.errors, rel=1e-7)


@pytest.mark.parametrize("derivatives", ["exact", "central"])
@settings(max_examples=15)
@given(seed=seeds)
def test_complex_data_match_the_reference(derivatives, seed):
    rng, model = np.random.default_rng(seed), lambda x, a, m, g: a / (1 + 1j * (x - m) / g)
    x = np.linspace(-5, 5, rng.integers(20, 40))
    sigma = rng.uniform(0.01, 0.03, len(x))
    y = model(x, 1, 0.3, 1.2) + sigma * rng.standard_normal(2 * len(x)).view(complex)
    curve = lambda p: [*model(x, *p).real, *model(x, *p).imag]
    at = ref.fit(curve, ref.Normal([*y.real, *y.imag], [*sigma, *sigma]), [1, 0.3, 1.2], tolerance=1e-6).at
    assert_agrees(tf.fit(model, x, y, (0.8, 0, 1), sigma=sigma, derivatives=derivatives, tolerance=0), at)


@settings(max_examples=15)
@given(seeds, st.sampled_from(["pointwise", "python"]))
def test_models_that_cannot_be_traced_match_the_reference(seed, kind):
    def pointwise(x, c, a, m):
        return c + a * np.exp(-((x - 1 - m) ** 2)) if int(x) > -100 else c

    c = case(3, seed)
    y, model = noisy(c), pointwise if kind == "pointwise" else lambda x, *p: c.model(x[::-1], *p)[::-1]
    result = tf.fit(model, c.x, y, c.start, tolerance=0)
    assert result.kind == kind
    assert_agrees(result, optimum(c, ref.Normal(y)))


@pytest.mark.parametrize(("noise", "sigma", "sides"), [(0, 0.02, 1), (1e-9, 0.02, 2), (0, 1e-8, 2)])
def test_a_model_in_python_is_spared_one_side_where_that_costs_no_accuracy(noise, sigma, sides):
    x, calls = np.linspace(0, 5, 40), []
    exact = lambda x, a, tau, c: a * np.exp(-x / tau) + c

    def model(x, a, tau, c):
        calls.append(a)
        return np.array(exact(x, a, tau, c).tolist()) * (1 + noise * np.sin(1e13 * (a + tau + c) * (x + 1)))

    y, start = np.random.default_rng(0).normal(exact(x, 2, 1.5, 0.3), sigma), (2.2, 1.4, 0.33)
    fitter, best = tf.Fitter(model, x, start=start), tf.fit(exact, x, y, start)
    calls.clear()
    result = fitter.fit(y)
    assert (len(calls) == 4 * result.evaluations + 1) == (sides == 1)
    assert abs((result.values - best.values) / best.errors).max() < 1e-3
    assert result.errors == pytest.approx(best.errors, rel=1e-2)
