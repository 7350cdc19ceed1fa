"""Whether residuals follow a pattern, which is the one sign of a misfit when the noise is not known.

This is Neyman's smooth test with Fan's adaptive choice of its order. White noise spreads its energy evenly
over the cosines along x, and a misfit puts it in the slow ones.
"""

import math

import numpy as np

from .noise import channels


def chance_of_pattern(x: np.ndarray, residuals: np.ndarray, parameters: int) -> float:
    """At most the chance that independent noise looks as smooth, along any predictor and in either part."""
    rows = np.atleast_2d(x)
    chances: list[float] = []
    for first in range(len(rows)):
        order = np.lexsort(np.roll(rows, -first, axis=0)[::-1])
        for part in channels(residuals[order]):
            # Outliers and a noisier stretch can pass for a pattern in the residuals or in their signs,
            # but seldom in both.
            size, dof = np.median(abs(part)), len(part) - parameters
            chances += map(max, _chances(part, dof), _chances(np.clip(part, -size, size), dof), strict=True)
    return min(len(chances) * min(chances), 1.0) if chances else 1.0


def _chances(values: np.ndarray, dof: int) -> list[float]:
    """For the slowest 2, 4, 8, … cosines, the chance that they hold at least their share of the energy."""
    count = len(values)
    energy = abs(np.fft.rfft(np.concatenate([values, values[::-1]]))[:count]) ** 2
    energy[0] = 0  # an offset is no pattern: the noise may be skewed
    if not energy.any():
        return []
    shares = np.cumsum(energy) / energy.sum()
    sizes = [2**k for k in range(1, max(2 * dof // 3, 1).bit_length())]
    return [_beta_tail(size // 2, (dof - size) / 2, shares[size]) for size in sizes]


def _beta_tail(a: int, b: float, share: float) -> float:
    """P(Beta(a, b) > share), a finite sum for a whole a. Importing SciPy would slow the command."""
    if not 0 < share < 1:
        return float(share <= 0)
    j = np.arange(1, a)
    terms = np.concatenate([[0], np.cumsum(np.log(share * (b + j - 1) / j))])
    return math.exp(terms.max() + math.log(np.exp(terms - terms.max()).sum()) + b * math.log1p(-share))
