import functools
import inspect
import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy import integrate, special, stats

import tightfit as tf
from tightfit import models

X = np.array([0.0, 0.5, 2.0])


def test_importing_the_models_leaves_numba_alone():
    code = "import sys, tightfit.models; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("model", "x", "values", "expected"),
    [
        (models.line, 2, (1, 3), 7),
        (models.exponential, 2, (3, 2, 1), 3 / np.e + 1),
        (models.double_exponential, 2, (3, 1, 4, 2, 1), 3 / np.e**2 + 4 / np.e + 1),
        (models.stretched_exponential, 8, (3, 2, 0.5, 1), 3 / np.e**2 + 1),
        (models.gaussian, 7, (3, 5, 2, 1), 3 / np.sqrt(np.e) + 1),
        (models.lorentzian, 7, (3, 5, 2, 1), 2.5),
        (models.pseudo_voigt, 7, (3, 5, 2, 0.3, 1), 2.5),
        (models.pseudo_voigt, 9, (1, 5, 2, 0.25, 0), 0.25 / 5 + 0.75 / 16),
        (models.rabi, 5, (3, 5, 0.25, 2, 1), 4),
        (models.rabi, 9, (1, 5, 3, 0.1, 0), 9 / 25),
        (models.step, 7, (3, 5, 2, 1), 3 / (1 + 1 / np.e) + 1),
        (models.sine, 1, (3, 1 / 8, np.pi / 4, 1), 4),
        (models.damped_sine, 1, (3, 1 / 8, np.pi / 4, 1, 0.5), 3 / np.e**2 + 1),
        (models.spot, (7, 3), (3, 5, 6, 2, 3, 1), 3 / np.e + 1),
        (models.resonator, 10.5, (2, 2, 10, 10, 1, -1, 0.5), (3 - 1j) * -1j),
        (models.fano, 7, (3, 5, 2, 4, 1), 3 * 25 / 2 + 1),
        (models.power_law, 4, (3, 1.5, 1), 25),
        (models.randomized_benchmarking, 3, (4, 0.5, 1), 1.5),
        (models.rotated_spot, (8, 10), (3, 5, 6, 5, 1, np.arctan2(4, 3), 1), 3 / np.sqrt(np.e) + 1),
    ],
)
def test_each_parameter_means_what_it_says(model, x, values, expected):
    assert model(x, *values) == pytest.approx(expected, rel=1e-14)
    assert models.by_name(model.__name__) is model


def test_a_polynomial_has_its_coefficients_in_rising_order():
    assert models.polynomial(2)(X, 1, 2, c2=3) == pytest.approx(1 + 2 * X + 3 * X**2)
    assert models.polynomial(0)(X, 4).tolist() == [4, 4, 4]


def test_peaks_add_up_on_their_baseline():
    model = models.peaks(2, "lorentzian", baseline=1)
    names = "x amplitude1 center1 width1 amplitude2 center2 width2 offset slope"
    assert list(inspect.signature(model).parameters) == names.split()
    expected = models.lorentzian(X, 1, 2, 3, 0) + models.lorentzian(X, 4, 5, 6, 0) + 7 + 8 * X
    assert model(X, *range(1, 9)) == pytest.approx(expected)


@pytest.mark.parametrize(
    "model", [models.polynomial(3), models.peaks(2), models.peaks(np.int64(3), "pseudo_voigt", 2)]
)
def test_a_sized_model_is_made_once_and_found_by_its_name(model):
    assert models.by_name(model.__name__) is model


@pytest.mark.parametrize("name", ["", "peaks", "polynomial-1", "peaks2_step", "np", "guessed", "a*x"])
def test_other_names_are_not_models(name):
    assert models.by_name(name) is None


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: models.polynomial(128), ValueError, "degree must be from 0 to 127"),
        (lambda: models.polynomial(1.5), TypeError, "degree must be a whole number"),
        (lambda: models.peaks(0), ValueError, "count must be from 1 to 42"),
        (lambda: models.peaks(32, "pseudo_voigt"), ValueError, "count must be from 1 to 31"),
        (lambda: models.peaks(2, "step"), ValueError, "shape must be one of"),
        (lambda: models.peaks(2, baseline=3), ValueError, "baseline must be from 0 to 2"),
        (lambda: tf.fit(models.peaks, range(9), range(9)), TypeError, r"as in tf.models.peaks\(2\)"),
        (lambda: tf.Fitter(models.polynomial, range(9)), TypeError, r"as in tf.models.polynomial\(3\)"),
        (lambda: models.with_guess("module.function"), ValueError, "guess must have the form"),
        (lambda: models.with_guess(print, canonical=3), TypeError, "canonical must be a function"),
    ],
)
def test_misuse_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("tau", [0.01, 0.7, -3.0, 400.0])
def test_a_tailed_peak_is_scipys(tau):
    x = np.linspace(-60, 60, 241)
    expected = 3 * 2 * np.sqrt(2 * np.pi) * stats.exponnorm.pdf(np.sign(tau) * (x - 1), abs(tau) / 2, scale=2)
    assert models.exponential_gaussian(x, 3, 1, 2, tau, 0) == pytest.approx(expected, rel=1e-9, abs=1e-200)


def test_a_voigt_is_scipys_with_a_height():
    expected = 3 * special.voigt_profile(X - 1, 0.4, 0.7) / special.voigt_profile(0, 0.4, 0.7) + 2
    assert models.voigt(X, 3, 1, 0.4, 0.7, 2) == pytest.approx(expected, rel=1e-13)


def test_a_pixel_holds_the_mean_of_a_spot():
    values = 3, 0.3, -0.6, 0.4, 0.9, 1
    mean = integrate.dblquad(lambda y, x: models.spot((x, y), *values), 0.5, 1.5, -0.5, 0.5)[0]
    assert models.pixel_spot((1, 0), *values) == pytest.approx(mean)


def test_a_ready_model_can_be_pickled_and_compiled_into_ones_own():
    assert pickle.loads(pickle.dumps(models.gaussian)) is models.gaussian
    x = np.linspace(0, 4, 30)
    doubled = functools.wraps(models.gaussian)(lambda x, *values: 2 * models.gaussian(x, *values))
    result = tf.fit(doubled, x, models.gaussian(x, 6, 2, 0.5, 2))
    assert result.values == pytest.approx([3, 2, 0.5, 1])
    assert not result.derived
