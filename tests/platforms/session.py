"""What a lab's script does, for any Python with tightfit. It writes its findings to the file named."""

import json
import math
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import tightfit as tf

# Only exact arithmetic makes the data, so they are the same everywhere.
X = np.arange(1.0, 41.0) / 8
NOISE = (np.arange(40.0) * 37 % 17 - 8) / 400
Y, START = 2 / (1 + X / 3) ** 2 + 0.25 + NOISE, np.array([1.0, 1.0, 0.0])


def decay(t, a, tau, c):
    return a * np.exp(-t / tau) + c


def by_points(t, a, tau, c):
    """Each term but the first is 0, and calls the C library."""
    u = t / 8
    nothing = math.hypot(3 * u, 4 * u) - 5 * u + math.erf(u) + math.erfc(u) - 1
    nothing += math.gamma(u) - math.exp(math.lgamma(u)) + math.asin(u) + math.acos(u) - math.pi / 2
    nothing += math.atan2(math.sin(u), math.cos(u)) - u + math.pow(u, int(t) % 2 * 2) - u ** (int(t) % 2 * 2)
    return a * math.exp(-t / tau) + c + nothing


def whole_curve(t, a, tau, c):
    return decay(t[::-1], a, tau, c)[::-1]


def ripples(t, a, tau, c):
    """It is slow, and compiled point by point."""
    for k in range(10 + (int(t) > 100)):
        c += 1e-9 * math.sin(k * t * tau)
    return a * math.exp(-t / tau) + c


def measured(t, a, shift, c):
    from scipy.special import erfcx

    return a * np.interp(t - shift, X - 1, 1 / X**2) + c * erfcx(t / max(a, 1)) + t / t.max() / 8


def numbers(result):
    fields = result.values, result.errors, result.covariance, result.chi_square, result.evaluations
    return [result.kind, result.status.name, np.concatenate([np.ravel(each) for each in fields]).tolist()]


def traced():
    """The fits whose bits are the same on every computer."""
    fitter = tf.Fitter(decay, X, sigma=0.02)
    return {
        "function": numbers(tf.fit(decay, X, Y, START, sigma=0.02)),
        "optimum": numbers(tf.fit(decay, X, Y, START, sigma=0.02, tolerance=0)),
        "new result": numbers(fitter.fit(Y, START)),
        "out": numbers(fitter.fit(Y, START, out=fitter.fit(2 * Y, START))),
        "formula": numbers(tf.fit("a/(1+x/b)^2 + c*cos(x/9)", X, Y, START, sigma=0.01 + X / 100)),
        "table": numbers(tf.fit(measured, X, 2 / (0.7 + X) ** 2 + NOISE, (2, 0.1, 0), sigma=0.02)),
        "guess": numbers(tf.fit(tf.models.exponential, X, Y)),
    }


def others():
    return {
        "pointwise": numbers(tf.fit(by_points, X, Y, START, sigma=0.02, tolerance=1e-4)),
        "python": numbers(tf.fit(whole_curve, X, Y, START, sigma=0.02, tolerance=1e-4)),
    }


def threads():
    """How many fits differ from those of a lone thread."""
    fitter, ys = tf.Fitter(decay, X, sigma=0.02), Y * (1 + np.arange(3000.0)[:, None] / 4096)
    alone, batch = (fitter.fit_many(ys, START, threads=count) for count in (1, 4))
    with ThreadPoolExecutor(4) as pool:
        shared = list(pool.map(lambda y: fitter.fit(y, START).values, ys))
    return [int((~alone.ok).sum()), *(int((each != alone.values).sum()) for each in (batch.values, shared))]


def interruption(count):
    """The seconds from Ctrl-C to the end of a batch that would take ten, in that many threads."""
    fitter = tf.Fitter(ripples, X)
    began = time.perf_counter()
    fitter.fit_many(np.tile(Y, (50, 1)), START)
    ys = np.tile(Y, (int(500 * count / (time.perf_counter() - began)), 1))
    due = time.perf_counter() + 0.3
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    try:
        fitter.fit_many(ys, START, threads=count)
    except KeyboardInterrupt:
        return time.perf_counter() - due
    return math.inf


def compiled_callers():
    from numba import njit

    fitter = tf.Fitter(decay, X, sigma=0.02)
    kernel, state = fitter.kernel, fitter.new_state()
    njit(lambda x, y, start, state: kernel(x, y, start, state))(X, Y, START, state)
    return numbers(fitter.result(state))


def main(report):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background inherits none
    found = {"traced": traced(), "others": others(), "threads": threads()}
    found["interruptions"] = [interruption(1), interruption(2)]
    found["compiled"] = "numba" in sys.modules
    found["njit"] = compiled_callers()
    report.write_text(json.dumps(found))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
