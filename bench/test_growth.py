"""Time against the number of points and of parameters, and the spread of one fit's latency."""

import time

import numpy as np
import pytest
from numba import njit

import tightfit as tf
from test_workloads import fitter, scipy_fit
from tightfit.jit.lanes import fma, some, spread
from timing import Contender, batch, from_python, with_out
from workloads import WORKLOADS, gauss, simulate


def against_scipy(w, race, rounds):
    ours, once = fitter(w, start=w.starts[0]), lambda y, start: tf.fit(w.model, w.x, y, start, sigma=w.sigma)
    times = race(
        rounds,
        scipy=from_python(scipy_fit(w), w.ys, w.starts),
        out=with_out(ours, w.ys, w.starts),
        fit=from_python(once, w.ys, w.starts),
    )
    results = ours.fit_many(w.ys, w.starts)
    assert results.ok.all()
    return {
        "µs": times["out"],
        "ns a point and pass": 1e3 * times["out"] / results.evaluations.mean() / len(w.x),
        "`out=` × `curve_fit`": (times["scipy"] / times["out"], 2, None),
        "`tf.fit` × `curve_fit`": (times["scipy"] / times["fit"], 2, None),
    }


@pytest.mark.parametrize("power", range(1, 8))
def test_points(power, race, record):
    x = np.linspace(-5, 5, 10**power)
    w = simulate("points", gauss, x, (10, 0.3, 1.1, 1), 0.2, fits=20 if power < 5 else 1)
    record("Growth: a Gaussian of N points", f"{len(x):,}", against_scipy(w, race, 7 if power < 7 else 2))


def lines(x, *values):
    """Lorentzians of a known width, each with a height and a shift."""
    pairs = enumerate(zip(values[::2], values[1::2], strict=True))
    return sum(height / (1 + (x - 5 * k - shift) ** 2) for k, (height, shift) in pairs)


@pytest.mark.parametrize("count", [2, 4, 8, 16, 32, 62])
def test_parameters(count, race, record):
    w = simulate("parameters", lines, np.linspace(-3, 2.5 * count, 1000), np.ones(count), 0.05, fits=5)
    record("Growth: P parameters on 1,000 points", str(count), against_scipy(w, race, 7))


@njit
def multiply_add(turns, first):
    """Twelve independent chains, which keep every unit busy."""
    a, b, c = spread(first), spread(first + 1), spread(first + 2)
    d, e, f = a * b, b * c, c * c
    g, h, i, j, k, m = -a, -b, -c, -d, -e, -f
    for _ in range(turns):
        a, b, c, d = fma(a, 0.5, 1.0), fma(b, 0.5, 1.0), fma(c, 0.5, 1.0), fma(d, 0.5, 1.0)
        e, f, g, h = fma(e, 0.5, 1.0), fma(f, 0.5, 1.0), fma(g, 0.5, 1.0), fma(h, 0.5, 1.0)
        i, j, k, m = fma(i, 0.5, 1.0), fma(j, 0.5, 1.0), fma(k, 0.5, 1.0), fma(m, 0.5, 1.0)
    return some(a + b + c + d + e + f + g + h + i + j + k + m > 0.0)


def test_the_arithmetic_limit(race, record):
    """In its assembly, a Gaussian's sweep has 8 operations for the model, 19 for exp and 17 for the sums."""
    w = simulate("limit", gauss, np.linspace(-5, 5, 1600), (10, 0.3, 1.1, 1), 0.2, fits=20)
    ours, turns = fitter(w), 30_000
    blocks = int(ours.fit_many(w.ys, w.starts).evaluations.sum()) * len(w.x) // 8
    sweep = Contender(batch(ours, w.ys, w.starts).run, blocks)
    times = race(101, sweep=sweep, peak=Contender(lambda: multiply_add(turns, 1.0), 12 * turns))
    figures = {"ns for 8 points": 1e3 * times["sweep"], "ns for one fused multiply-add": 1e3 * times["peak"]}
    record(
        "The arithmetic limit",
        "Gaussian",
        figures | {"share of the limit": 44 * times["peak"] / times["sweep"]},
    )


@njit("float64(int64)")
def spin(turns):
    value = 0.5
    for _ in range(turns):
        value = 3.9 * value * (1 - value)
    return value


def test_latency(record):
    """A million fits of one trace, each followed by a fixed loop that takes as long."""
    w, clock = WORKLOADS["decay"](), time.perf_counter_ns
    ours, y, start = fitter(w), w.ys[0], w.starts[0]
    result = ours.fit(y, start)
    loop_alone = spin.get_overload(spin.signatures[0])  # numba's dispatcher alone is half as long as a fit

    def percentiles(count, turns):
        times = np.empty((count, 2))
        for row in times:
            first = clock()
            ours.fit(y, start, out=result)
            second = clock()
            loop_alone(turns)
            third = clock()
            row[:] = second - first, third - second
        return np.percentile(times, [50, 99.9], axis=0) / 1e3

    turns = 200
    for _ in range(10):
        fit, loop = percentiles(10_000, turns)[0]
        turns = max(1, round(turns * fit / loop))
    (fit, loop), (fit_tail, loop_tail) = percentiles(1_000_000, turns)
    allowed = max(3, loop_tail / loop)
    record(
        "Latency", "decay", {"median µs": fit, "99.9% µs": fit_tail, "ratio": (fit_tail / fit, None, allowed)}
    )
    record("Latency", "a fixed loop", {"median µs": loop, "99.9% µs": loop_tail, "ratio": loop_tail / loop})
