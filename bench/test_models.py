"""Everyday models as people write them, beside `curve_fit` on the same function."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pytest
from lmfit import lineshapes
from scipy import integrate, interpolate, optimize, special

import tightfit as tf
from timing import from_python, with_out

X, CHANNELS = np.linspace(-5, 5, 256), np.linspace(0, 25, 1024)
KNOTS = np.linspace(-8, 8, 400)
MEASURED = np.exp(-(KNOTS**2)) + 0.4 / (1 + (KNOTS - 1.5) ** 2)
SPLINE = interpolate.CubicSpline(KNOTS, MEASURED)
RESPONSE = np.exp(-(((CHANNELS - 2) / 0.15) ** 2)) + 0.01 * np.exp(-CHANNELS / 4)


def voigt(x, a, center, sigma, gamma, c):
    z = (x - center + 1j * gamma) / (sigma * np.sqrt(2))
    return a * special.wofz(z).real / (sigma * np.sqrt(2 * np.pi)) + c


def airy(xy, a, x0, y0, width, c):
    r = np.hypot(xy[0] - x0, xy[1] - y0) / width
    return a * (2 * special.j1(r) / r) ** 2 + c


def components(x, *p):
    heights, centers, widths = np.reshape(p, (-1, 3)).T
    return np.sum(heights * np.exp(-(((x[:, None] - centers) / widths) ** 2)), axis=1)


def peaks(x, *p):
    terms = enumerate(zip(p[:-1:3], p[1::3], p[2::3], strict=True))
    return sum(a * np.exp(-(((x - 4 * k - shift) / s) ** 2) / 2) for k, (a, shift, s) in terms) + p[-1]


def lifetimes(t, a1, tau1, a2, tau2, c):
    return np.convolve(a1 * np.exp(-t / tau1) + a2 * np.exp(-t / tau2), RESPONSE)[: len(t)] + c


def kinetics(t, a, k1, k2):
    return integrate.odeint(lambda y, _: (-k1 * y[0], k1 * y[0] - k2 * y[1] ** 2), (a, 0), t)[:, 1]


class Case(NamedTuple):
    model: Callable[..., Any]
    x: np.ndarray
    truth: tuple[float, ...]
    target: float | None = None


CASES = {
    "Voigt by `wofz`": Case(voigt, X, (3, 0.3, 0.6, 0.4, 0.2), 50),
    "template by `np.interp`": Case(
        lambda x, a, shift, c: a * np.interp(x - shift, KNOTS, MEASURED) + c, X, (2, 0.7, 0.2), 30
    ),
    "`CubicSpline`": Case(lambda x, a, shift, s, c: a * SPLINE((x - shift) / s) + c, X, (2, 0.7, 1.2, 0.2)),
    "peak on a centred baseline": Case(
        lambda x, a, m, s, b, c: a * np.exp(-(((x - m) / s) ** 2)) + b * (x - x.mean()) + c,
        X,
        (2, 0.7, 1.2, 0.1, 0.2),
        100,
    ),
    "Airy disc": Case(airy, np.indices((15, 15), float).reshape(2, -1), (3, 7.3, 6.6, 1.2, 0.2)),
    "three peaks by `x[:, None]`": Case(components, X, (2, -3, 0.6, 1, 0.5, 0.8, 3, 3, 0.7)),
    "20 peaks on a baseline": Case(peaks, np.linspace(-3, 81, 1024), (6, 1, 0.9, 8, 1, 1.1) * 10 + (1,), 20),
    "lmfit's `pearson7`": Case(lineshapes.pearson7, X, (3, 0.3, 0.8, 1.8)),
    "lmfit's `skewed_voigt`": Case(lineshapes.skewed_voigt, X, (3, 0.3, 0.8, 0.4, 1.0)),
    "two lifetimes, reconvolved": Case(lifetimes, CHANNELS, (0.3, 0.7, 0.2, 4.0, 0.05), 10),
    "an ODE": Case(kinetics, np.linspace(0, 10, 64), (2, 0.8, 0.3), 1),
}


@pytest.mark.parametrize("name", CASES)
def test_beside_scipy(name, race, record):
    """The noise is 1% of the curve's height, and each start is within 10% of the truth."""
    (model, x, truth, target), rng = CASES[name], np.random.default_rng(0)
    curve = model(x, *truth)
    ys = rng.normal(curve, 0.01 * curve.max(), (20, len(curve)))
    starts = truth * rng.uniform(0.9, 1.1, (20, len(truth)))
    fitter = tf.Fitter(model, x, start=truth)
    for y, start in zip(ys, starts, strict=True):
        result = fitter.fit(y, start)
        assert result.ok
        assert (abs(result.values - optimize.curve_fit(model, x, y, start)[0]) < 0.05 * result.errors).all()
    times = race(
        9,
        scipy=from_python(lambda y, start: optimize.curve_fit(model, x, y, start), ys, starts),
        fitter=with_out(fitter, ys, starts),
        once=from_python(lambda y, start: tf.fit(model, x, y, start), ys, starts),
    )
    figures = {
        "points": len(curve),
        "`curve_fit`, µs": times["scipy"],
        "`Fitter`, µs": times["fitter"],
        "`Fitter`, ×": (times["scipy"] / times["fitter"], target, None),
        "`tf.fit`, ×": times["scipy"] / times["once"],
    }
    record("Everyday models", name, figures)
