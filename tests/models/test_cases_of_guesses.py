"""Traces on which a guess that sees only x and y leads to a wrong answer."""

import numpy as np
import pytest

import tightfit as tf
from ready_cases import SAME_OPTIMUM
from tightfit import models


def z(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def share_that_reach(fitter, ys, truth, variance=1.0):
    best, results = fitter.fit_many(ys, truth), fitter.fit_many(ys)
    assert best.ok.all()
    return np.mean(results.ok & (results.chi_square < best.chi_square + SAME_OPTIMUM * variance))


def test_bounds_pick_the_weaker_tone():
    x = np.linspace(0, 10, 201)
    y = np.sin(2 * np.pi * 0.7 * x) + 0.6 * np.sin(2 * np.pi * 2.3 * x) + 0.1 * z(201)
    result = tf.fit(models.sine, x, y, bounds={"frequency": (2, 3)})
    assert tuple(result["frequency"]) == pytest.approx((2.3015, 0.0064), abs=1e-4)
    assert result["amplitude"].value == pytest.approx(0.601, abs=1e-3)


@pytest.mark.parametrize("told", [{"bounds": {"center": (5, 10)}}, {"start": {"center": 7.2}}])
def test_a_bound_or_a_start_picks_the_smaller_peak(told):
    x = np.linspace(0, 10, 300)
    y = models.peaks(2)(x, 3, 3, 0.2, 2, 7, 0.2, 1) + 0.05 * z(300)
    assert tf.fit(models.gaussian, x, y, **told)["center"].value == pytest.approx(7, abs=0.02)


def test_a_phase_is_wrapped_into_its_bounds():
    x = np.linspace(0, 25, 40)
    y = np.sin(2 * np.pi * 0.11 * x + 4.8) + 0.05 * z(40)
    result = tf.fit(models.sine, x, y, bounds={"phase": (0, 2 * np.pi)})
    assert result.values[:3] == pytest.approx([1.02335, 0.109586, 4.8413], rel=2e-5)


def test_a_fixed_center_leaves_the_other_peak_to_the_other_part():
    x = np.linspace(0, 10, 300)
    y = models.peaks(2)(x, 2, 7, 0.6, 5, 3, 0.3, 1) + 0.05 * z(300)
    assert tf.fit(models.peaks(2), x, y, fixed={"center1": 7})["center2"].value == pytest.approx(3, abs=0.01)


def test_successes_are_read_as_a_share_of_the_trials():
    x, truth = np.linspace(-150e3, 150e3, 61), (0.96, 5e3, 25e3, 2e-5, 0.02)
    ys = np.random.default_rng(0).binomial(100, models.rabi(x, *truth), (200, 61))
    bounds = {"amplitude": (0, 1), "offset": (0, 1)}
    fitter = tf.Fitter(models.rabi, x, noise="binomial", trials=100, bounds=bounds)
    assert share_that_reach(fitter, ys, truth) >= 0.98


def test_a_point_with_a_wide_variance_is_not_taken_for_the_peak():
    x, variances = np.linspace(-5, 5, 41), np.where(np.arange(41) == 6, 400, 0.01)
    y = models.gaussian(x, 1, 1, 0.7, 0.2) + 0.1 * z(41) + 20 * (variances > 1)
    result = tf.fit(models.gaussian, x, y, sigma=np.diag(variances) + 0.003)
    assert result["center"].value == pytest.approx(1, abs=0.15)


def test_an_outlier_is_not_taken_for_the_peak():
    x = np.linspace(-5, 5, 101)
    ys = models.gaussian(x, 1, 1, 0.7, 0.2) + 0.05 * z(200, 101)
    ys[range(200), 10 + np.arange(200) % 20] += 10
    results = tf.Fitter(models.gaussian, x, loss="huber").fit_many(ys)
    assert np.mean(results.ok & (abs(results["center"].value - 1) < 0.1)) >= 0.98


@pytest.mark.parametrize(
    ("model", "x", "truth", "sigma"),
    [
        (
            models.peaks(3),
            np.linspace(280, 295, 400),
            (100, 284.8, 0.6, 20, 286.3, 0.6, 10, 288.9, 0.6, 5),
            1,
        ),
        (models.peaks(2), np.linspace(-10, 10, 201), (1, -3, 0.7, -0.6, 3, 0.7, 0), 0.03),
        (models.rabi, np.linspace(-10, 10, 201), (1, 0.3, 1, 2, 0), 0.03),
    ],
    ids=["shoulder", "peak beside a dip", "4π pulse"],
)
def test_features_that_hide_each_other(model, x, truth, sigma):
    ys = model(x, *truth) + sigma * z(200, len(x))
    assert share_that_reach(tf.Fitter(model, x), ys, truth, sigma**2) >= 0.98


def test_a_faint_tone_in_a_long_trace():
    x = np.arange(100_000) / 1e4
    results = tf.Fitter(models.sine, x).fit_many(0.1 * np.sin(2 * np.pi * 2620.5 * x) + z(3, len(x)))
    assert results.ok.all()
    assert results["frequency"].value == pytest.approx(2620.5, abs=0.01)


@pytest.mark.parametrize("model", [models.sine, models.gaussian])
def test_noise_is_no_feature(model):
    results = tf.Fitter(model, np.arange(64)).fit_many(z(500, 64))
    refused = [
        result.status == tf.Status.UNDETERMINED and "No feature" in result.message for result in results
    ]
    assert np.mean(refused) >= 0.98


def test_a_slope_is_no_peak():
    x = np.linspace(0, 1, 100)
    fitter = tf.Fitter(models.peaks(1, baseline=1), x)
    assert fitter.fit_many(20 * x + z(500, 100)).ok.mean() <= 0.02
    assert fitter.fit_many(20 * x + z(500, 100) + models.gaussian(x, 3, 0.4, 0.05, 0)).ok.mean() >= 0.99


def test_a_whole_start_is_no_search():
    x = np.linspace(0, 1, 400)
    y = models.sine(x, 0.2, 31, 1, 0) + z(400)
    assert not tf.Fitter(models.sine, x).fit(y).ok
    assert tf.fit(models.sine, x, y, (0.2, 31, 1, 0)).significance < 4
