"""How far a region must reach to hold the truth with a given probability."""

import math
from functools import lru_cache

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
