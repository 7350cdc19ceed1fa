"""Fits by exported C, in both precisions: against the reference and the desktop, and with options."""

import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import tightfit as tf
import tightfit_reference as ref
from export_cases import case, desktop
from from_c import Compiled, assert_close
from tightfit import Status
from tightfit.api.export import translated
from tightfit.compiler.machine import host
from tightfit.core.layout import BAD_COUNT, BAD_OPTIONS, BAD_START
from tightfit.core.status import Cause

PRECISIONS, X, START, GAIN = ("float32", "float64"), np.linspace(0, 5, 41), (0.5, 1, 0.1), 1.25
NOISES = {
    "normal": ({}, ref.Normal, lambda rng, f: rng.normal(f, 0.01)),
    "poisson": ({"noise": "poisson"}, ref.Poisson, lambda rng, f: rng.poisson(f)),
    "binomial": (
        {"noise": "binomial", "trials": 500},
        lambda y: ref.Binomial(y, 500),
        lambda rng, f: rng.binomial(500, f),
    ),
    "huber": ({"loss": "huber"}, ref.Huber, lambda rng, f: f + 0.01 * rng.standard_t(3, len(f))),
    "cauchy": ({"loss": "cauchy"}, ref.Cauchy, lambda rng, f: f + 0.01 * rng.standard_t(3, len(f))),
}


def decay(x, a, tau, c):
    return a * np.exp(-x / tau) + c


def noisy(truth=(0.6, 1.3, 0.2), sigma=0.01, seed=0):
    return np.random.default_rng(seed).normal(decay(X, *truth), sigma)


@pytest.fixture(scope="module", autouse=True)
def tools(missing):
    if not shutil.which("gcc"):
        missing("gcc is not installed")


@pytest.fixture(scope="module")
def single(tmp_path_factory):
    return Compiled(tf.Fitter(decay, X, start=START), tmp_path_factory.mktemp("c"), optimise="-O2")


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("noise", NOISES)
def test_every_likelihood_matches_the_reference(tmp_path, noise, precision):
    (options, likelihood, draw), scale = NOISES[noise], np.array([500.0, 1, 500] if noise == "poisson" else 1)
    compiled = Compiled(tf.Fitter(decay, X, start=START * scale, **options), tmp_path, precision)

    @settings(max_examples=12)
    @given(st.tuples(st.floats(0.3, 0.6), st.floats(0.6, 2), st.floats(0.1, 0.3)), st.integers(0, 99))
    def check(truth, seed):
        y = draw(np.random.default_rng(seed), decay(X, *truth * scale)).astype(float)
        best = ref.fit(lambda p: decay(X, *p).tolist(), likelihood(y), list(truth * scale)).at
        found, errors = compiled.fit(X, y), np.array(ref.errors(best.covariance()))
        assert found.ok
        assert (abs(found.values - best.p) < 5e-3 * errors).all()
        assert found.errors == pytest.approx(errors, rel=0.01)

    check()


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("name", ["counts", "bounded", "correlated", "resonance", "capped"])
def test_every_feature_gives_the_desktops_answer_and_pythons_bits(tmp_path, name, precision):
    fitter, curves = case(name)
    compiled = Compiled(fitter, tmp_path, precision, y=curves[0].y, start=curves[0].start)
    translation = translated(fitter._problem, precision)
    for (x, y, start, _), wanted in zip(curves, desktop(name), strict=True):
        found = compiled.fit(x, y, start)
        assert found.status == wanted.status
        if wanted.ok:
            assert_close(found, wanted, 0.02, 0.02)
        if host().fused:
            assert found.values.tolist() == translation.fit(x, y, start)["values"].tolist()


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("sigma", [None, 0.01])
def test_ties_and_priors_give_the_desktops_answer(tmp_path, precision, sigma):
    options = {"tied": {"tau": "1/rate"}, "priors": {"c": (0.19, 0.004)}, "bounds": {"a": (0, None)}}
    fitter = tf.Fitter(decay, X, sigma=sigma, start={"a": 0.5, "rate": 1, "c": 0.1}, **options)
    compiled = Compiled(fitter, tmp_path, precision)
    for seed in range(10):
        assert_close(compiled.fit(X, noisy(seed=seed)), fitter.fit(noisy(seed=seed)), 5e-3)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_the_sweeps_exponential_is_as_good_as_its_argument(tmp_path, precision):
    compiled = Compiled(tf.Fitter(lambda x, a: np.exp(a * x), X / 5, sigma=0.01), tmp_path, precision)
    for u in np.linspace(-17, 17, 500).astype(precision).tolist():
        found = compiled.fit([u], [0], [1], sigma=1, max_evaluations=1, lower=1, upper=1)
        assert found.chi_square**0.5 == pytest.approx(
            np.exp(u), (4 + abs(u)) * float(np.finfo(precision).eps), 0
        )


FUNCTIONS = [np.exp, np.expm1, np.log, np.log1p, np.sin, np.cos, np.tanh, np.arctan, np.arcsinh, np.cosh]
FUNCTIONS += [special.erf, special.erfc, special.j0, special.i0e, special.gammaln, lambda u: u**u]


@pytest.mark.parametrize("precision", PRECISIONS)
def test_the_elementary_functions_are_good_to_rounding(tmp_path, precision):
    """x picks a function and its argument. With one point and y = 0, χ² is the square of the value."""
    model = lambda x, a: sum(np.where(x[0] == k, f(a * x[1]), 0) for k, f in enumerate(FUNCTIONS))
    x = np.array([np.arange(16.0), np.ones(16)])
    compiled = Compiled(tf.Fitter(model, x, sigma=0.01), tmp_path, precision)
    for k, function in enumerate(FUNCTIONS):
        for u in np.geomspace(1e-3, 6, 60).astype(precision).tolist():
            found = compiled.fit([k, u], [0], [1], sigma=1, max_evaluations=1, lower=1, upper=1)
            allowed = 50 * float(np.finfo(precision).eps)
            assert found.chi_square**0.5 == pytest.approx(abs(function(u)), allowed, allowed * (k > 11))


def test_poor_starts_converge_in_single_precision(single):
    rng, good = np.random.default_rng(1), 0
    for seed in range(300):
        scale = rng.choice([-1, 1]) * 10 ** rng.uniform(-4, 4)
        y = scale * noisy(seed=seed)
        best, found = (
            tf.fit(decay, X, y, (0.6 * scale, 1.3, 0.2 * scale)),
            single.fit(X, y, (1, 1.3 * 3 ** rng.uniform(-1, 1), 1)),
        )
        if found.ok:
            assert_close(found, best, 0.01)
            good += 1
    assert good >= 297


def test_a_fit_that_rounding_has_spoiled_is_never_converged(single):
    causes = set()
    for seed, offset in enumerate(np.geomspace(1, 1e6, 200)):
        y = noisy((0.6, 1.3, offset), seed=seed)
        found = single.fit(X, y, (0.5, 1, offset))
        causes.add(int(found.cause))
        assert found.ok or offset > 100
        if found.ok:
            assert_close(found, tf.fit(decay, X, y, (0.5, 1, offset)), 0.1, 0.03)
    assert Cause.ROUNDING in causes


def test_sigma_weights_bounds_and_fixed_values_change_at_run_time(single):
    y, sigma, inf = noisy(), 0.01 + X / 200, np.inf
    fit = lambda **options: tf.fit(decay, X, y, START, **options)
    assert_close(single.fit(X, y), fit())
    assert_close(single.fit(X, y, sigma=0.03), fit(sigma=0.03))
    assert_close(single.fit(X, y, weights=sigma**-2), fit(sigma=sigma))
    assert_close(single.fit(X, y, upper=(inf, 1.2, inf)), fit(bounds={"tau": (None, 1.2)}))
    assert_close(single.fit(X, y, lower=(-inf, -inf, 0.19), upper=(inf, inf, 0.19)), fit(fixed={"c": 0.19}))
    assert single.fit(X, y, tolerance=0).evaluations > single.fit(X, y).evaluations


def test_trials_and_captured_constants_change_at_run_time(tmp_path):
    model = lambda gain: lambda x, a, tau, c: decay(gain * x, a, tau, c)
    fitter = lambda gain, trials: tf.Fitter(model(gain), X, noise="binomial", trials=trials, start=START)
    compiled = Compiled(fitter(GAIN, 500), tmp_path)
    y = np.random.default_rng(0).binomial(80, decay(X, 0.6, 1.3, 0.2))
    assert f"constants: [{GAIN}]" in compiled.header
    assert_close(compiled.fit(X, y, trials=80, constants=[2.0]), fitter(2.0, 80).fit(y))
    assert_close(compiled.fit(X, y, weights=np.full(len(X), 80)), fitter(GAIN, 80).fit(y))


def test_built_in_weights_tie_the_count_unless_they_are_replaced(tmp_path):
    compiled, y = Compiled(tf.Fitter(decay, X, sigma=0.01 + X / 200, start=START), tmp_path), noisy()
    assert compiled.fit(X, y).ok
    assert compiled.fit(X, y, count=30).culprit == BAD_COUNT
    assert compiled.fit(X, y, count=30, weights=None).ok


@pytest.mark.parametrize(
    "bad",
    [
        {"sigma": -1},
        {"sigma": np.nan},
        {"sigma": 1e30},
        {"tolerance": np.nan},
        {"max_evaluations": 0},
        {"lower": 2, "upper": 1},
        {"weights": -X},
    ],
)
def test_a_bad_option_is_a_status(single, bad):
    found = single.fit(X, noisy(), **bad)
    assert (found.status, found.culprit) == (Status.INVALID_DATA, BAD_OPTIONS)


def test_no_x_is_the_fitters_even_one_or_is_refused(single, tmp_path):
    assert_close(single.fit(None, noisy()), single.fit(X, noisy()))
    uneven = Compiled(tf.Fitter(decay, X**1.5, start=START), tmp_path)
    assert uneven.fit(None, noisy()).culprit == BAD_OPTIONS


def test_the_longest_trace_keeps_its_digits_in_single_precision(single, tmp_path):
    x = np.linspace(0, 5, 2**16)
    y = np.random.default_rng(0).normal(decay(x, 0.6, 1.3, 0.2), 0.01)
    assert_close(single.fit(x, y), tf.fit(decay, x, y, START), 0.01)
    assert single.fit(x, y, count=2**16 + 1).culprit == BAD_COUNT
    with pytest.raises(ValueError, match="at most 16,384 points"):
        tf.Fitter(decay, x).export(tmp_path, target="c")


def test_bad_data_are_a_status(single):
    assert single.fit(X, noisy(), (1, np.nan, 1)).culprit == BAD_START
    assert single.fit(X, noisy(), count=2**40).culprit == BAD_COUNT
    assert single.fit(X, np.where(X == 1, np.nan, 1)).culprit == 8
    assert single.fit(X, noisy(), count=0).status == Status.TOO_FEW_POINTS


@pytest.mark.parametrize("samples", ["int16", "uint16", "int32"])
def test_integer_samples_with_a_stride_on_an_even_x(tmp_path, samples):
    sign = -1 if samples == "int16" else 1
    y = np.round(sign * noisy((3e4 if sign < 0 else 6e4, 1.3, 200), 30))
    fitter = tf.Fitter(tf.models.exponential, X)
    compiled = Compiled(fitter, tmp_path, samples=samples, y=y)
    buffer = np.column_stack([y, 0 * y + 7, 0 * y]).ravel()
    assert_close(compiled.fit(None, buffer, count=len(y), stride=3, x0=0, dx=0.125), fitter.fit(y))


def test_an_implicit_fit_needs_no_zeros(tmp_path):
    circle = lambda p, u, v, r: np.sqrt((p[0] - u) ** 2 + (p[1] - v) ** 2) - r
    x = np.random.default_rng(0).normal([1 + 3 * np.cos(X), 2 + 3 * np.sin(X)], 0.02)
    fitter = tf.Fitter(circle, x, start=(0, 0, 1))
    assert_close(Compiled(fitter, tmp_path, y=0 * X).fit(x, None, count=len(X)), fitter.fit(0 * X))


def test_a_fit_that_the_cap_ends_gives_its_distance_and_if_close_its_errors(single):
    y, start, seen = noisy(), (0.5, 0.5, 0.1), set()
    best = tf.fit(decay, X, y, start, sigma=0.01)
    far = [(start, cap) for cap in range(1, int(single.fit(X, y, start, sigma=0.01).evaluations))]
    for start, cap in [*far, (best.values + 0.01 * best.errors, 1)]:
        options = {"sigma": 0.01, "max_evaluations": cap}
        for found in single.fit(X, y, start, **options), tf.fit(decay, X, y, start, check=False, **options):
            assert found.status == Status.MAX_EVALUATIONS
            assert found.distance**2 == pytest.approx(found.chi_square - best.chi_square, rel=0.2, abs=1e-3)
            assert found.errors == pytest.approx(best.errors if found.distance < 1 else np.inf, rel=0.05)
            seen.add(bool(found.distance < 1))
    assert seen == {False, True}
