"""Bluesky's callback against lmfit, stacks against xarray's `curvefit`, and the command on a file."""

import subprocess
import sys

import lmfit
import numpy as np
import pytest
import xarray as xr
from bluesky.callbacks import LiveFit

import tightfit as tf
from tightfit.adapters import LiveModel, fit_stack
from timing import Contender

ROUNDS, EVENTS, NOISE = 3, 10, 0.05
T, TRUTH, START = np.linspace(0, 5, 64), (5, 1.3, 0.5), {"amplitude": 4.0, "tau": 1.0, "offset": 0.1}
MOST_FOR_SCIPY = 200  # curves. Its time for each does not fall beyond that

# What a user would write in place of the command.
SCRIPT = """
import sys
import numpy as np
from scipy.optimize import curve_fit
t, y, sigma = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1, unpack=True)
print(curve_fit(lambda t, a, tau, c: a * np.exp(-t / tau) + c, t, y, (4, 1, 0.1), sigma, True))
"""


def decay(t, amplitude, tau, offset):
    return amplitude * np.exp(-t / tau) + offset


def measure(t, *curves):
    return np.random.default_rng(0).normal(decay(t, *TRUTH), NOISE, (*curves, len(t)))


@pytest.mark.parametrize("points", [20, 1000])
def test_live_fit(points, race, record):
    """The last events of a scan, without the RunEngine. Each refits all the points so far."""
    t = np.linspace(0, 5, points)
    xs, ys = t.tolist(), measure(t).tolist()
    events = [{"data": {"motor": x, "det": y}} for x, y in zip(xs[-EVENTS:], ys[-EVENTS:], strict=True)]

    def scan(live, repeats):
        def run():
            for _ in range(repeats):
                live.ydata[:], live.independent_vars_data["t"][:] = ys[:-EVENTS], xs[:-EVENTS]
                for event in events:
                    live("event", event)

        return Contender(run, repeats * EVENTS)

    ours, theirs = (LiveFit(kind(decay), "det", {"t": "motor"}, START) for kind in (LiveModel, lmfit.Model))
    times = race(3 * ROUNDS, ours=scan(ours, 20), lmfit=scan(theirs, 1))
    assert ours.result.values == pytest.approx(theirs.result.values, rel=1e-4)
    figures = {"µs per event": times["ours"], "× lmfit": times["lmfit"] / times["ours"]}
    record("Bluesky's LiveFit", f"a scan of {points} points", figures)


@pytest.mark.parametrize("case", ["a start", "part of a start", "a sigma for each curve"])
@pytest.mark.parametrize("curves", [20, 20_000])
def test_stack(curves, case, race, record):
    """All on one thread. `fit_many` has its Fitter made already, a whole start, and one sigma."""
    ys, few = measure(T, curves), min(curves, MOST_FOR_SCIPY)
    stack = xr.DataArray(ys, {"time": T}, ("shot", "time"))
    model, start, sigma = tf.models.exponential, START, NOISE
    if case == "part of a start":
        start = {"tau": START["tau"]}
    elif case == "a sigma for each curve":
        sigma = xr.full_like(stack, NOISE)
    fitter, chunked, found = tf.Fitter(model, T, sigma=NOISE), stack.chunk(shot=max(curves // 5, 10)), {}

    def fit(name, data):
        results = fit_stack(model, data, "time", start, sigma=sigma, threads=1)
        found[name] = results.compute(scheduler="synchronous").value

    def curvefit():
        found["theirs"] = stack[:few].curvefit("time", decay, p0=START).curvefit_coefficients

    times = race(
        ROUNDS,
        xarray=Contender(lambda: fit("xarray", stack), curves),
        dask=Contender(lambda: fit("dask", chunked), curves),
        bare=Contender(lambda: fitter.fit_many(ys, START, threads=1), curves),
        curvefit=Contender(curvefit, few),
    )
    for name in ("xarray", "dask"):
        np.testing.assert_allclose(found[name][:few], found["theirs"], rtol=1e-4)
        figures = {
            "ms": times[name] * curves / 1e3,
            "µs per curve": times[name],
            "× `curvefit`": times["curvefit"] / times[name],
            "over `fit_many`'s": times[name] / times["bare"],
        }
        record("Stacks", f"{name}, {curves:,} curves, {case}", figures)


@pytest.mark.parametrize("rows", [50, 1_000_000])
def test_command(rows, race, record, tmp_path):
    t, path = np.linspace(0, 5, rows), tmp_path / "decay.csv"
    table = np.column_stack([t, measure(t), np.full(rows, NOISE)])
    np.savetxt(path, table, "%.7g", ",", header="t,y,sigma", comments="")

    def python(*arguments):
        command = [sys.executable, *arguments]
        return Contender(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))

    times = race(
        ROUNDS if rows < 1000 else 2,
        ours=python("-m", "tightfit", path, "exponential", "--sigma", "sigma"),
        script=python("-c", SCRIPT, path),
    )
    figures = {"seconds": times["ours"] / 1e6, "over `loadtxt` and SciPy's": times["ours"] / times["script"]}
    record("The command line", f"{rows:,} rows", figures)
