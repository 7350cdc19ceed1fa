"""Each workload through each interface, beside tuned TinySolver and SciPy."""

import os

import numpy as np
import pytest
import scipy.optimize

import tightfit as tf
import tiny_solver
from accuracy import SHARE, find_optimum, loosest_tolerance
from timing import Contender, batch, compiled, from_python, with_out
from workloads import WORKLOADS, as_real

TARGET = "avx2" if os.environ.get("TIGHTFIT_CPU") == "haswell" else "native"


def scipy_fit(workload):
    model = workload.model
    if np.iscomplexobj(workload.ys):
        model = lambda x, *values: as_real(workload.model(x, *values))
    sigma = np.full(as_real(workload.ys[0]).size, workload.sigma)
    return lambda y, start: scipy.optimize.curve_fit(model, workload.x, as_real(y), start, sigma, True)


def fitter(workload, **options):
    return tf.Fitter(workload.model, workload.x, sigma=workload.sigma, **options)


@pytest.mark.parametrize("name", WORKLOADS)
def test_against_tiny_solver(name, race, record):
    """The peer runs at the loosest tolerance that is accurate enough, and ours at its default."""
    w = WORKLOADS[name]()
    try:
        peers = tiny_solver.solvers(w, TARGET)
    except tiny_solver.Unavailable as reason:
        pytest.skip(str(reason))
    optimum, contenders = find_optimum(w.first(1000)), {}
    for build, solve in peers.items():
        tolerance = loosest_tolerance(solve, optimum)
        contenders[build] = Contender(lambda solve=solve, tolerance=tolerance: solve(tolerance), len(w.ys))
    ours = fitter(w)
    assert optimum.share_reached(ours.fit_many(w.ys[:1000], w.starts[:1000]).values) >= SHARE
    times = race(
        25,
        **contenders,
        compiled=compiled(ours, w.x, w.ys, w.starts),
        out=with_out(ours, w.ys, w.starts),
        many=batch(ours, w.ys, w.starts),
    )
    peer = min(times[build] for build in peers)
    figures = {
        "TinySolver µs": peer,
        "compiled µs": times["compiled"],
        "compiled ×, mean 4": (peer / times["compiled"], 2, None),
        "`out=` ×": (peer / times["out"], 2 if name in ("decay", "gauss", "lorentz", "ring") else 1.5, None),
        "`fit_many` ×": (peer / times["many"], 4 if name == "spot" else None, None),
        "`out=` / compiled": (times["out"] / times["compiled"], None, 1.5 if name == "decay" else None),
    }
    record(f"Against tuned TinySolver ({TARGET})", name, figures)


@pytest.mark.parametrize("name", WORKLOADS)
def test_against_scipy(name, race, record):
    """All at their default tolerances."""
    w = WORKLOADS[name]().first(300)
    few, ours, small = (
        w.first(2 if w.x.size > 10_000 else 15),
        fitter(w),
        w.x.size < 1000 and len(w.scales) < 7,
    )
    closure = lambda y, start: tf.fit(lambda x, *p: w.model(x, *p), w.x, y, start, sigma=w.sigma)
    contenders = {
        "scipy": from_python(scipy_fit(w), few.ys, few.starts),
        "out": with_out(ours, w.ys, w.starts),
        "new": from_python(ours.fit, w.ys, w.starts),
        "fit": from_python(lambda y, start: tf.fit(w.model, w.x, y, start, sigma=w.sigma), w.ys, w.starts),
        "closure": from_python(closure, w.ys, w.starts),
        "central": with_out(fitter(w, derivatives="central"), w.ys, w.starts),
    }
    if not np.iscomplexobj(w.ys):
        sigma = np.full(w.ys.shape[1], w.sigma)
        contenders["adapter"] = from_python(
            lambda y, p: tf.curve_fit(w.model, w.x, y, p, sigma, True), w.ys, w.starts
        )
    times = race(11, **contenders)
    targets = {
        "out": ("`out=`", 100),
        "new": ("new Result", 100),
        "fit": ("`tf.fit`", 8),
        "closure": ("new closure", 8),
    }
    targets["adapter"] = "`tf.curve_fit`", 5
    figures = {"`curve_fit` µs": times["scipy"]}
    for key, (label, least) in targets.items():
        if key in times:
            figures[f"{label} ×"] = times["scipy"] / times[key], least if small else 2, None
    figures["central / exact"] = times["central"] / times["out"], None, 3
    record("Against SciPy's curve_fit", name, figures)
