"""Small seeded problems of every kind, for the tests and benchmarks of what follows from a fit."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import xlogy

import tightfit as tf

T, X = np.linspace(0, 5, 50), np.linspace(0, 10, 21)


def normal(count, seed=0):
    return np.random.default_rng(seed).standard_normal(count)


def line(x, a, b):
    return a + b * x


def decay(t, amplitude, tau, offset):
    return amplitude * np.exp(-t / tau) + offset


def peak(x, height, centre, width):
    return height * np.exp(-0.5 * ((x - centre) / width) ** 2) + 4


def rabi(x, contrast, frequency, floor):
    return floor + contrast * np.sin(np.pi * frequency * x) ** 2


def lorentzian(x, height, centre, width):
    return height / (1 + ((x - centre) / width) ** 2)


def saturation(x, top, half):
    return top * x / (half + x)


def ringing(t, a, b, tau):
    return (a + 1j * b) * np.exp(-t / tau)


def plane(x, a, b, c):
    return a * np.exp(-x[0] / b) + c * x[1]


def running_sum(t, amplitude, tau, offset):
    return amplitude * np.cumsum(np.exp(-t / tau)) / 10 + offset


def by_points(t, amplitude, tau, offset):
    return amplitude * math.exp(-t / tau) + offset * (int(t) > -100)


class Case(NamedTuple):
    model: Any
    x: Any
    y: Any
    start: tuple
    options: dict

    def fit(self, **options):
        return tf.fit(self.model, self.x, self.y, self.start, **self.options | options)

    def fitter(self, **options):
        return tf.Fitter(self.model, self.x, **self.options | options)

    def cost(self, p):
        """−2 ln 𝓛 up to a constant, for independent points."""
        f, y, noise = self.model(self.x, *p), self.y, self.options.get("noise")
        if noise == "poisson":
            return 2 * np.sum(f - xlogy(y, f))
        if noise == "binomial":
            return -2 * np.sum(xlogy(y, f) + xlogy(self.options["trials"] - y, 1 - f))
        r = (y - f) / self.options["sigma"]
        return r @ r

    def minuit(self):
        from iminuit import Minuit

        found = Minuit(self.cost, self.start)
        found.errordef = Minuit.LEAST_SQUARES
        return found


def case(model, x, truth, scatter=0.0, **options):
    f, rng = model(x, *truth), np.random.default_rng(0)
    if options.get("noise") == "poisson":
        y = rng.poisson(f).astype(float)
    elif options.get("noise") == "binomial":
        y = rng.binomial(options["trials"], f).astype(float)
    else:
        y = f + scatter * rng.standard_normal(f.shape)
        y = y + 1j * scatter * rng.standard_normal(f.shape) if np.iscomplexobj(f) else y
    return Case(model, x, y, truth, options)


LINE = case(line, X, (1, 2), 0.1)
DECAY = case(decay, T, (2, 1.5, 0.3), 0.02)
CLOUD = Case(
    lambda t, A, tau: A * np.exp(-t / tau),
    np.arange(0, 25, 3.0),
    np.array([2.50, 2.15, 1.59, 1.10, 1.12, 0.93, 0.55, 0.65, 0.45]),
    (2.5, 10),
    {},
)
UNIX = Case(line, 1.7e9 + np.arange(20), 3 + 0.5 * np.arange(20) + 0.1 * normal(20), (1, 1), {})
TANGLED = Case(lambda x, a, b, c: (a + b) * x + c, X, LINE.y, (1, 1, 1), {})

FIVE = {
    "decay": DECAY._replace(options={"sigma": 0.02}),
    "lorentzian": case(lorentzian, np.linspace(-5, 5, 61), (3, 0.4, 0.8), 0.3, sigma=0.3),
    "poisson": case(peak, np.linspace(-5, 5, 61), (30, 0.2, 1), noise="poisson"),
    "binomial": case(rabi, np.linspace(0, 2, 41), (0.7, 1, 0.15), noise="binomial", trials=50),
    "asymmetric": case(saturation, np.linspace(0.2, 4, 12), (2, 3), 0.15, sigma=0.15),
}

_COVARIANCE = 0.02**2 * 0.6 ** abs(np.subtract.outer(range(50), range(50)))
_CORRELATED = DECAY._replace(
    y=decay(T, *DECAY.start) + np.linalg.cholesky(_COVARIANCE) @ normal(50), options={"sigma": _COVARIANCE}
)
_GAPS = np.arange(50) % 7 == 3
_SIGMA = 0.01 + 0.004 * T

KINDS = {
    "estimated": DECAY,
    "given": FIVE["decay"],
    "weighted": case(decay, T, DECAY.start, _SIGMA, sigma=_SIGMA),
    "relative": case(decay, T, DECAY.start, _SIGMA, sigma=5 * _SIGMA, scale_errors=True),
    "fixed": DECAY._replace(options={"fixed": {"offset": 0.3}}),
    "masked": DECAY._replace(y=np.ma.array(DECAY.y + 100 * _GAPS, mask=_GAPS)),
    "poisson": FIVE["poisson"],
    "binomial": FIVE["binomial"],
    "complex": case(ringing, T, (1, 2, 1.5), 0.02),
    "correlated": _CORRELATED,
    "correlated with gaps": _CORRELATED._replace(y=np.ma.array(_CORRELATED.y, mask=_GAPS)),
    "image": case(plane, np.mgrid[0:4:8j, 0:1:6j], (2, 1.5, 0.3), 0.02),
    "pointwise": DECAY._replace(model=by_points),
    "python": case(running_sum, T, (2, 1.5, 0.3), 0.02),
}
ROBUST = DECAY._replace(y=DECAY.y + (np.arange(50) == 20), options={"loss": "huber"})
