"""Models built from parts, and what a result says of them."""

import inspect
import pickle

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import curve_fit

import tightfit as tf
from tightfit import models
from tightfit.analysis.plots import OFFSCREEN
from tightfit.models.names import from_text

X = np.linspace(0, 10, 200)
NOISE = 0.05 * np.random.default_rng(0).standard_normal(200)
SLOPED = models.gaussian(X, 3, 4, 0.4, 1) + 2 * X + NOISE
PAIR = models.gaussian(X, 2, 3, 0.4, 1) + models.lorentzian(X, 5, 7, 0.3, 0) + 0.2 * X + NOISE
THREE = models.gaussian + models.lorentzian + models.line


def names(model):
    return " ".join(list(inspect.signature(model).parameters)[1:])


def ramp(x, rate, level=0.5, power=2):
    return rate * x**power - level


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (THREE, "amplitude1 center1 width1 amplitude2 center2 width2 offset slope"),
        (
            models.line + models.exponential + models.step,
            "amplitude1 tau amplitude2 center width offset slope",
        ),
        (models.peaks(1) + models.polynomial(2), "amplitude center width offset c1 c2"),
        (
            models.double_exponential + models.sine,
            "amplitude1 tau1 amplitude2 tau2 amplitude3 frequency phase offset",
        ),
        (ramp + models.exponential, "amplitude tau rate power offset"),
        (models.exponential + (lambda x, tau, c: np.sin(x / tau - c)), "amplitude tau1 tau2 c offset"),
        (from_text("gaussian + a*x"), "amplitude center width a offset"),
        (from_text("y = c - 1e-3*a*x + Gaussian - b*sin(rabi*x)"), "amplitude center width a b rabi offset"),
        (from_text("gaussian+c"), "amplitude center width offset"),
        (from_text("spot + a*x + b*y"), "amplitude center_x center_y width_x width_y a b offset"),
    ],
)
def test_shared_names_are_numbered_and_constants_merge(model, expected):
    assert names(model) == expected


@pytest.mark.parametrize("text", ["baseline + slope*x", "power + sin(rabi*x)", "step1 + level*x + offset"])
def test_other_formulas_are_left_alone(text):
    assert from_text(text) == text


def test_a_sum_is_the_sum_of_its_parts():
    expected = models.gaussian(X, 1, 2, 3, 0) + models.lorentzian(X, 4, 5, 6, 0) + 7 + 8 * X
    assert THREE(X, *range(1, 8), slope=8) == pytest.approx(expected)
    assert from_text("gaussian + lorentzian + line")(X, *range(1, 9)) == pytest.approx(expected)
    assert from_text("x - a*x^2 + exponential - 3")(2.0, 0, 1, 4, 5) == pytest.approx(2 - 16 + 5 - 3)
    assert (models.exponential + ramp)(2.0, 0, 1, rate=3) == pytest.approx(12 + 1)


@pytest.mark.parametrize(
    "text", ["2*gaussian + x", "x - gaussian", "gaussian*x", "(gaussian + x)/a", "a^-step + x"]
)
def test_a_formula_can_only_add_a_ready_model(text):
    with pytest.raises(ValueError, match="is a ready model, which a formula can only add"):
        tf.fit(text, X, SLOPED)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: models.line + models.polynomial(2), ValueError, "one polynomial"),
        (lambda: models.resonator + models.line, ValueError, "resonator cannot be part"),
        (lambda: models.spot + models.gaussian, ValueError, "the same x"),
        (
            lambda: models.peaks(2) + (lambda x, width1: x * width1),
            ValueError,
            "two parameters called width1",
        ),
        (lambda: models.gaussian + models.peaks, TypeError, r"as in tf.models.peaks\(2\)"),
        (lambda: tf.fit(models.exponential + ramp, X, X, (1, 1, 1, 1)), TypeError, "has 5 parameters"),
        (lambda: from_text("gauss + a*x"), ValueError, "did you mean the model gaussian"),
        (lambda: from_text("gaussian +"), ValueError, "expected a number"),
        (lambda: models.gaussian + 1, TypeError, "unsupported operand"),
    ],
)
def test_a_sum_that_makes_no_sense_is_refused(make, error, message):
    with pytest.raises(error, match=message):
        make()


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("gaussian + a*x", {}),
        ("gaussian + a*x", {"derivatives": "central"}),
        (models.gaussian + (lambda x, rate, c: rate * x + c), {}),
    ],
)
def test_a_peak_on_a_steep_slope(model, options):
    function = lambda x, a, m, s, b, c: models.gaussian(x, a, m, s, c) + b * x
    values, covariance = curve_fit(function, X, SLOPED, (3, 4, 0.4, 2, 1))
    result = tf.fit(model, X, SLOPED, **options)
    assert result.kind == "traced"
    assert result.values == pytest.approx(values, rel=1e-5)
    assert result.errors == pytest.approx(np.sqrt(np.diag(covariance)), rel=1e-2)
    assert pickle.loads(pickle.dumps(result)).curve(4.0) == result.curve(4.0)


def in_python(x, rate):
    return np.array([float(rate) * each for each in np.asarray(x).tolist()])


def convolved(x, rate):
    return np.convolve(rate * (x + 0.5 * X[1]), [0.5, 0.5])[: len(X)]


@pytest.mark.parametrize("part", [in_python, convolved])
def test_the_guess_sees_any_part(part):
    result = tf.fit(models.gaussian + part, X, SLOPED)
    assert result.values == pytest.approx([3, 4, 0.4, 2, 1], abs=0.02)
    assert result.history()[0].point[1] == pytest.approx(4, abs=0.1)


@pytest.mark.parametrize(
    ("model", "floor"), [("gaussian + a*x", 2 * X), ("gaussian + exponential", 30 * np.exp(-X / 3))]
)
def test_a_background_is_no_peak(model, floor):
    ys, fitter = floor + np.random.default_rng(0).standard_normal((300, 200)), tf.Fitter(model, X)
    assert fitter.fit_many(ys).ok.mean() <= 0.02
    assert fitter.fit_many(ys + models.gaussian(X, 3.2, 6, 0.2, 0)).ok.mean() >= 0.99


@pytest.mark.parametrize(
    "told", [{}, {"start": {"center1": 7}}, {"bounds": {"center1": (5, 10)}}, {"fixed": {"center2": 3}}]
)
def test_parts_take_features_from_left_to_right_unless_told(told):
    centers = tf.fit(THREE, X, PAIR, **told).values[[1, 4]]
    assert centers == pytest.approx([7, 3] if told else [3, 7], abs=0.02)


def test_a_result_gives_its_parts():
    result = tf.fit(THREE, X, PAIR)
    parts = result.parts()
    assert list(parts) == ["gaussian", "lorentzian", "baseline"]
    assert sum(parts.values()) == pytest.approx(result.curve())
    assert result.parts(7.0)["lorentzian"] == pytest.approx(5, abs=0.05)
    assert list(result.derived) == ["area1", "fwhm1", "area2", "fwhm2"]
    assert result.derived["area2"] == pytest.approx(
        result.derive(lambda amplitude2, width2: np.pi * amplitude2 * width2)
    )
    assert "fwhm2" in str(result)
    labels = [line.get_label() for line in result.plot(figure=OFFSCREEN).axes[0].lines]
    assert set(parts) <= set(labels)
    batch = tf.Fitter(THREE, X).fit_many([PAIR, PAIR])
    assert batch.parts(X)["gaussian"][1] == pytest.approx(parts["gaussian"])
    assert batch.derived["fwhm1"].error[1] == pytest.approx(result.derived["fwhm1"].error)


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (models.gaussian, ()),
        (models.lorentzian, ()),
        (models.pseudo_voigt, (0.4,)),
        (models.voigt, (0.3,)),
        (models.exponential_gaussian, (-0.8,)),
    ],
)
def test_the_area_and_the_full_width_of_a_peak(model, shape):
    ys = model(X, 3, 5, 0.4, *shape, 1) + 0.01 * np.random.default_rng(0).standard_normal((300, 200))
    results = tf.Fitter(model, X).fit_many(ys)
    first, peak = results[0], lambda x: model(x, *results.values[0, :-1], 0)
    assert first.derived["area"].value == pytest.approx(quad(peak, -np.inf, 5)[0] + quad(peak, 5, np.inf)[0])
    fine = np.linspace(0, 10, 200_001)
    assert first.derived["fwhm"].value == pytest.approx(
        np.ptp(fine[peak(fine) > peak(fine).max() / 2]), abs=2e-4
    )
    for name, function in model.function.derived.items():
        used = [first.names.index(own) for own in inspect.signature(function).parameters]
        scatter = np.std([function(*values[used]) for values in results.values])
        assert first.derived[name].error == pytest.approx(scatter, rel=0.15)
