"""Random fits of any size, and the reference's view of them."""

from functools import cache
from typing import NamedTuple

import numpy as np


@cache
def mixture(n):
    """A positive model of n parameters: a baseline, then peaks of a height and a place each, and a slope."""

    def model(x, *p):
        total = p[0] + 0 * x
        for j in range(1, n - 1, 2):
            total = total + p[j] * np.exp(-(((x - j) - p[j + 1]) ** 2))
        return total + p[-1] * x / n if n % 2 == 0 else total

    return model


class Case(NamedTuple):
    model: object
    x: np.ndarray
    truth: np.ndarray
    start: np.ndarray
    rng: np.random.Generator

    @property
    def mean(self):
        return self.model(self.x, *self.truth)

    def curve(self, p):
        return self.model(self.x, *p).tolist()


def case(n, seed):
    rng = np.random.default_rng(seed)
    x = np.linspace(-1, n + 1, rng.integers(4 * n + 12, 4 * n + 40))
    truth = rng.uniform(0.15, 0.3, n)
    return Case(mixture(n), x, truth, truth * rng.uniform(0.8, 1.2, n), rng)


def assert_agrees(result, at, observed=False, digits=1e-6):
    """With an `Expansion` at the optimum. Its derivatives are good to `digits`, before conditioning."""
    assert result.ok, result.message
    expected = np.array(at.covariance(observed))
    free = np.diag(expected) > 0
    errors = np.sqrt(np.diag(expected))[free]
    scaled = expected[np.ix_(free, free)] / np.outer(errors, errors)
    allowed = digits * np.sqrt(np.linalg.cond(scaled))
    assert abs((result.values - at.p)[free] / errors).max() <= allowed + 1e-5
    assert abs((result.covariance - expected)[np.ix_(free, free)] / np.outer(errors, errors)).max() <= allowed
    assert result.dof == at.dof
