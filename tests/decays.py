"""One small fit, for tests of the interface."""

import numpy as np


def decay(t, a, tau, c):
    return a * np.exp(-t / tau) + c


T = np.arange(40.0)
YS = np.round(decay(T, 200, 9, 20) + 3 * np.random.default_rng(0).standard_normal((6, 40)))
Y, START = YS[0], np.array([150.0, 5.0, 10.0])


def same(one, other):
    """Bit for bit."""
    fields = "values", "errors", "covariance", "chi_square", "status", "dof"
    return all(np.array_equal(getattr(one, name), getattr(other, name)) for name in fields)
