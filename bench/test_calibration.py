"""Joint fits, inputs for each curve, the tracker, and what ties, priors and errors in x cost."""

import tracemalloc

import lmfit
import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import least_squares

import tightfit as tf
from timing import Contender, from_python, with_out

X, START = np.linspace(0, 5, 64), np.array([1.5, 1.2, 0.2])


def decay(x, a, tau, c):
    return a * np.exp(-x / tau) + c


def decays(count):
    rng = np.random.default_rng(0)
    return rng.normal(decay(X, rng.uniform(1, 3, (count, 1)), 1.5, rng.uniform(0.1, 0.5, (count, 1))), 0.02)


@pytest.mark.parametrize("count", [1000, 10_000, 100_000])
def test_a_shared_lifetime(count, race, record):
    fitter = tf.Fitter(decay, X, sigma=0.02)
    ys = decays(count)
    joint = lambda threads: fitter.fit_many(ys, START, shared="tau", threads=threads)
    times = race(
        15,
        separate=Contender(lambda: fitter.fit_many(ys, START, threads=1), count),
        joint=Contender(lambda: joint(1), count),
        separate_default=Contender(lambda: fitter.fit_many(ys, START), count),
        joint_default=Contender(lambda: joint(None), count),
    )
    tracemalloc.start()
    assert joint(1).ok.all()
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    figures = {"µs a curve": times["joint"], "bytes a curve": most / count}
    figures["over separate fits"] = times["joint"] / times["separate"], None, 3
    figures["the same, on all threads"] = times["joint_default"] / times["separate_default"], None, 3
    record("A shared lifetime", f"{count:,} curves", figures)


def test_fifty_curves_against_the_peers(race, record):
    """SciPy is told the sparsity of its Jacobian."""
    ys, fitter = decays(50), tf.Fitter(decay, X, sigma=0.02)
    residuals = lambda p: ((decay(X, p[1:51, None], p[0], p[51:, None]) - ys) / 0.02).ravel()
    own = sparse.kron(sparse.eye(50), np.ones((64, 1)))
    first, pattern = np.repeat(START[[1, 0, 2]], [1, 50, 50]), sparse.hstack([np.ones((3200, 1)), own, own])
    parameters = lmfit.create_params(**{f"p{j}": value for j, value in enumerate(first)})
    ours, scipy = (
        lambda: fitter.fit_many(ys, START, shared="tau"),
        lambda: least_squares(residuals, first, jac_sparsity=pattern),
    )
    assert abs(ours()["tau"].value[0] - scipy().x[0]) < 1e-2 * ours()["tau"].error[0]
    times = race(
        9,
        ours=from_python(lambda *_: ours(), range(100), range(100)),
        scipy=Contender(scipy),
        lmfit=Contender(
            lambda: lmfit.minimize(lambda p: residuals(np.array([*p.valuesdict().values()])), parameters)
        ),
    )
    figures = {f"× {name}": (times[name] / times["ours"], 100, None) for name in ("scipy", "lmfit")}
    record("Fifty curves with a shared lifetime", "decay", {"µs": times["ours"]} | figures)


def test_inputs_and_options(race, record):
    ys, fitter = decays(10_000), tf.Fitter(decay, X, sigma=0.02)
    results = fitter.fit_many(ys, START)
    each = {
        "x for each curve": {"x": np.tile(X, (len(ys), 1))},
        "a sigma for each curve": {"sigma": np.full((len(ys), 1), 0.02)},
        "a sigma for each point of each curve": {"sigma": np.full(ys.shape, 0.02)},
        "a fixed value for each curve": {"fixed": {"c": results["c"].value.copy()}},
    }
    options = {
        "a tie": {"tied": {"tau": "1/rate"}},
        "a prior": {"priors": {"c": (0.3, 0.2)}},
        "`sigma_x`": {"sigma_x": 0.02},
    }
    many = lambda fitter, ys=ys, **given: Contender(lambda: fitter.fit_many(ys, START, threads=1, **given))
    times = race(
        21,
        plain=many(fitter),
        **{"`derive` of a ratio": Contender(lambda: results.derive(lambda a, tau: a / tau))},
        **{label: many(fitter, **given) for label, given in each.items()},
        **{"float32 data": many(fitter, ys.astype("float32"))},
        **{label: many(tf.Fitter(decay, X, sigma=0.02, **given)) for label, given in options.items()},
    )
    for label in list(times)[1:]:
        record(
            "Time over that of a plain batch",
            label,
            {"decay": (times[label] / times["plain"], None, 1.3 if label in each else None)},
        )


@pytest.mark.parametrize("label", ["drifting", "drifting and jumping"])
def test_the_tracker(label, race, record):
    """On a fringe that drifts, with 1% of blank traces and a jump in every 500."""
    rng, t, count, model = np.random.default_rng(0), np.linspace(0, 4, 64), 10_000, tf.models.damped_sine
    nominal = {"amplitude": 0.4, "frequency": 2.0, "tau": 3.0, "phase": 0.5, "offset": 0.5}
    fitter, blank = tf.Fitter(model, t, sigma=0.02), rng.random((count, 1)) < 0.01
    starts, drift = (
        np.tile([nominal[name] for name in fitter.names], (count, 1)),
        2 + 0.05 * np.sin(np.arange(count) / 200),
    )
    jumps = np.r_[0, rng.uniform(-1, 3, count)][np.cumsum(rng.random(count) < 0.002)]
    frequencies = drift + jumps * (label != "drifting")
    ys = rng.normal(
        model(t, **nominal | {"frequency": frequencies[:, None], "amplitude": 0.4 * ~blank}), 0.02
    )
    tracker = fitter.track(nominal)
    results = [tracker.update(y) for y in ys]
    wrong = sum(
        each.ok != (not gone) or (each.ok and abs(each["frequency"].value - true) > 0.05)
        for each, (gone,), true in zip(results, blank, frequencies, strict=True)
    )
    times = race(
        9,
        nominal=with_out(fitter, ys, starts),
        tracker=from_python(
            lambda y, _, update=tracker.update, out=results[0]: update(y, out=out), ys, starts
        ),
    )
    figures = {
        "µs": times["tracker"],
        "over a fit from the nominal start": (times["tracker"] / times["nominal"], None, 1),
    }
    record("The tracker", label, figures | {"wrong, %": (100 * wrong / count, None, 0.2)})
