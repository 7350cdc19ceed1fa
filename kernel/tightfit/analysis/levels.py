"""From a probability to the reach of a region, and from a χ² to its probability."""

import math
from functools import lru_cache

import numpy as np

from ..fitting.options import number

ONE_SIGMA = math.erf(math.sqrt(0.5))  # 0.6827


@lru_cache(maxsize=256)
def radius(probability: float, dimensions: int, dof: float) -> float:
    """The r of βᵗHβ ≤ r². `dof` is that of the estimate of the noise, and infinite if the noise is known.

    Then r² is a quantile of χ²; otherwise of F, times the dimensions. In one dimension r is Student's t.
    """
    from scipy.special import fdtri, gammaincinv

    probability = number("probability", probability)
    if not 0 < probability < 1:
        raise ValueError(f"probability must lie between 0 and 1, not {probability}")
    if dof == math.inf:
        return math.sqrt(2 * gammaincinv(dimensions / 2, probability))
    return math.sqrt(dimensions * fdtri(dimensions, dof, probability)) if dof > 0 else math.inf


def chance_of_worse(chi_square: float, dof: int) -> float:
    """SciPy's `chdtrc`, which takes longer to import than all else that a script or the command does.

    It is a finite sum of Poisson's terms, of which only those near the largest count.
    """
    x, (count, odd) = chi_square / 2, divmod(dof, 2)
    if not 0 < x < math.inf:
        return math.nan if math.isnan(x) else float(x <= 0)
    largest = min(int(x), count)
    reach = 9 * math.isqrt(largest) + 40
    first = max(largest - reach, 0) + odd / 2
    powers = np.arange(first, min(largest + reach, count))
    rises = math.log(x) - np.log(powers + 1)
    logs = first * math.log(x) - x - math.lgamma(first + 1) + np.cumsum(rises) - rises
    return min(float(np.exp(logs).sum()) + odd * math.erfc(math.sqrt(x)), 1.0)
