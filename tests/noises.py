"""One decay under every likelihood and as every kind of model, for tests of features that meet them all."""

import math

import numpy as np
from numba import njit
from scipy.special import xlogy

T = np.linspace(0, 5, 24)
COVARIANCE = 0.01**2 * 0.5 ** abs(np.subtract.outer(np.arange(24), np.arange(24)))
READ = np.linspace(1, 4, 24)
NOISES = {  # the options, and the unit of the amplitude and the offset
    "normal": ({"sigma": 0.01}, 1),
    "estimated": ({}, 1),
    "correlated": ({"sigma": COVARIANCE}, 1),
    "poisson": ({"noise": "poisson"}, 1000),
    "camera": ({"noise": "poisson", "read_variance": READ}, 300),
    "binomial": ({"noise": "binomial", "trials": 1000}, 1),
    "huber": ({"loss": "huber"}, 1),
    "cauchy": ({"loss": "cauchy", "sigma": 0.01}, 1),
}


def decay(t, a, tau, c):
    return a * np.exp(-t / tau) + c


@njit
def by_points(t, a, tau, c):
    return a * math.exp(-t / tau) + c


def in_python(t, a, tau, c):
    return np.array([a * np.exp(-each / float(str(tau))) + c for each in np.ravel(t).tolist()])


KINDS = {"traced": decay, "pointwise": by_points, "python": in_python}


def truth(noise):
    unit = NOISES[noise][1]
    return np.array([0.6 * unit, 1.5, 0.15 * unit])


def draw(noise, mean, rng):
    if noise in ("poisson", "camera"):
        return rng.poisson(mean) + rng.normal(0, np.sqrt(READ), np.shape(mean)) * (noise == "camera")
    if noise == "binomial":
        return rng.binomial(1000, mean).astype(float)
    if noise == "correlated":
        return mean + rng.standard_normal(np.shape(mean)) @ np.linalg.cholesky(COVARIANCE).T
    outliers = 0.1 * (rng.random(np.shape(mean)) < 0.05) * (noise in ("huber", "cauchy"))
    return rng.normal(mean, 0.01) + outliers


def cost(noise, y, f):
    """−2 ln 𝓛, for the likelihoods that iminuit can be given."""
    if noise == "poisson":
        return 2 * np.sum(f - xlogy(y, f))
    if noise == "binomial":
        return -2 * np.sum(xlogy(y, f) + xlogy(1000 - y, 1 - f))
    return np.sum(((y - f) / 0.01) ** 2)


def assert_covers(values, errors, true):
    """68% intervals cover 66 to 70%."""
    shares = np.mean(abs(values - true) <= errors, axis=0)
    assert ((shares > 0.66) & (shares < 0.70)).all(), shares
