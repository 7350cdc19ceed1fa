"""What each likelihood, each kind of model and each option costs."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numba import njit

import tightfit as tf
from test_growth import multiply_add
from test_workloads import fitter, scipy_fit
from timing import Contender, batch, compiled, from_python, with_out
from workloads import WORKLOADS


@pytest.mark.parametrize("name", ["decay", "gauss", "spot"])
def test_likelihoods_and_options(name, race, record):
    """Counts are drawn at ten times the workload's curve, or for spots at the curve itself."""
    w, rng = WORKLOADS[name]().first(1000), np.random.default_rng(0)
    means = np.array([w.model(w.x, *truth) for truth in w.truths])
    gain, top, count = 1 if name == "spot" else 10, 1.5 * means.max(), means.shape[1]
    linear = np.isin(np.arange(len(w.scales)), [0, len(w.scales) - 1])  # the amplitude and the offset
    scaled = lambda factor: w.starts * np.where(linear, factor, 1)
    counts, shots = rng.poisson(gain * means).astype(float), rng.binomial(200, means / top).astype(float)
    plain = tf.Fitter(w.model, w.x)
    options = {
        "bounds, not reached": {"sigma": w.sigma, "bounds": dict.fromkeys(plain.names, (-1e3, 1e3))},
        "a fixed parameter": {"fixed": {"c": w.truths[0, -1]}},
        "a sigma for each point": {"sigma": np.full(count, w.sigma)},
        "a covariance matrix": {"sigma": w.sigma**2 * (np.eye(count) + 0.1)},
        "observed information": {"information": "observed"},
        "Huber": {"loss": "huber"},
        "Cauchy": {"loss": "cauchy"},
    }
    times = race(
        15,
        normal=batch(fitter(w), w.ys, w.starts),
        Poisson=batch(tf.Fitter(w.model, w.x, noise="poisson"), counts, scaled(gain)),
        binomial=batch(tf.Fitter(w.model, w.x, noise="binomial", trials=200), shots, scaled(1 / top)),
        **{label: batch(tf.Fitter(w.model, w.x, **each), w.ys, w.starts) for label, each in options.items()},
    )
    limits = {"bounds, not reached": 1.1, "Poisson": 1.5, "binomial": 2, "Huber": 3, "Cauchy": 3}
    for label in list(times)[1:]:
        record(
            "Time over that of the plain fit",
            label,
            {name: (times[label] / times["normal"], None, limits.get(label))},
        )


@pytest.mark.parametrize("name", ["decay", "gauss", "spot"])
def test_whitening(name, race, record):
    """Half a matrix multiplies f and each column of J in each pass, and two rows for the flat line."""
    w = WORKLOADS[name]().first(1000)
    count, turns = w.ys.shape[1], 300_000
    ours = tf.Fitter(w.model, w.x, sigma=w.sigma**2 * (np.eye(count) + 0.1))
    rows = ours.fit_many(w.ys, w.starts).evaluations.mean() * (1 + len(w.scales)) + 2
    peak = Contender(lambda: multiply_add(turns, 1.0), 12 * 8 * turns)
    times = race(15, ours=batch(ours, w.ys, w.starts), peak=peak)
    ratio = times["ours"] / (times["peak"] * rows * count * (count + 1) / 2)
    record("A covariance matrix", "time over the arithmetic of its whitening", {name: (ratio, None, 1.5)})


@pytest.mark.parametrize("name", ["decay", "gauss", "lorentz", "ring", "spot", "power-law"])
def test_no_signal(name, record):
    w = WORKLOADS[name]().first(1000)
    passes = fitter(w).fit_many(np.random.default_rng(0).normal(1, w.sigma, w.ys.shape), w.starts).evaluations
    figures = {
        "median": np.median(passes),
        "99%": (np.quantile(passes, 0.99), None, 100),
        "most": int(passes.max()),
    }
    record("Passes on noise alone", name, figures)


@njit
def decay_by_points(x, a, tau, c):
    return a * math.exp(-x / tau) + c


@njit
def gauss_by_points(x, a, m, s, c):
    return a * math.exp(-(((x - m) / s) ** 2) / 2) + c


@pytest.mark.parametrize(("name", "by_points"), [("decay", decay_by_points), ("gauss", gauss_by_points)])
def test_kinds_of_model(name, by_points, race, record):
    """SciPy gets the NumPy form of the model."""
    w = WORKLOADS[name]().first(30)
    whole = lambda x, *values: w.model(x[::-1], *values)[::-1]
    pointwise, python = (
        tf.Fitter(model, w.x, sigma=w.sigma, start=w.starts[0]) for model in (by_points, whole)
    )
    assert (pointwise.kind, python.kind) == ("pointwise", "python")
    times = race(
        15,
        scipy=from_python(scipy_fit(w), w.ys, w.starts),
        scipy_whole=from_python(scipy_fit(type(w)(**vars(w) | {"model": whole})), w.ys, w.starts),
        traced=with_out(fitter(w), w.ys, w.starts),
        pointwise=with_out(pointwise, w.ys, w.starts),
        python=from_python(python.fit, w.ys, w.starts),
    )
    title = "Kinds of model: speed over curve_fit's"
    record(title, "traced", {name: times["scipy"] / times["traced"]})
    record(title, "point by point", {name: (times["scipy"] / times["pointwise"], 10, None)})
    record(title, "whole curve in Python", {name: (times["scipy_whole"] / times["python"], 1, None)})


def test_two_threads(race, record):
    """Beside it, what the machine gives to two fits that share nothing."""
    w = WORKLOADS["spot"]()
    ours = fitter(w)
    halves = [compiled(ours, w.x, w.ys[k::2].copy(), w.starts[k::2].copy()).run for k in range(2)]
    with ThreadPoolExecutor(2) as pool:
        times = race(
            61,
            one=batch(ours, w.ys, w.starts, 1),
            two=batch(ours, w.ys, w.starts, 2),
            in_turn=Contender(lambda: [run() for run in halves]),
            abreast=Contender(lambda: list(pool.map(lambda run: run(), halves))),
        )
    record("Two threads over one", "`fit_many`", {"×": (times["one"] / times["two"], 1.8, None)})
    record("Two threads over one", "two separate loops", {"×": times["in_turn"] / times["abreast"]})
