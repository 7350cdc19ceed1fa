"""Small operations on and across lanes."""

from math import factorial, inf, pi
from typing import Any

import numpy as np

from tightfit.jit.kernels import kernel
from tightfit.jit.lanes import (
    Lanes,
    evens,
    fma,
    greater,
    lane,
    lesser,
    odds,
    polynomial,
    spread,
    where,
    with_lane,
)

from ..jit.records import WIDTH

Array = Any  # a contiguous numba array, or a pointer to floats
whole: Any = np.int32  # a 32-bit processor converts and divides these without a library
ROUNDER = 1.5 * 2**52  # a sum of this size has no bits left for a fraction
_SINE = tuple((-1) ** k / factorial(2 * k + 1) for k in range(5))
_COSINE = tuple((-1) ** k / factorial(2 * k) for k in range(6))


@kernel
def each(numbers: tuple[float, ...]) -> Lanes:
    """Eight numbers, as lanes."""
    result = spread(0.0)
    for i in range(WIDTH):
        result = with_lane(result, i, numbers[i])
    return result


@kernel
def ladder() -> Lanes:
    return each((0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0))


@kernel
def total(values: Lanes) -> float:
    for _ in range(3):
        values = evens(values, values) + odds(values, values)
    return lane(values, 0)


@kernel
def least(values: Lanes) -> float:
    for _ in range(3):
        values = lesser(evens(values, values), odds(values, values))
    return lane(values, 0)


@kernel
def at_most(scores: Lanes, values: Lanes) -> float:
    """The value in the lane with the highest score."""
    return least(where(scores == -least(-scores), values, inf))


@kernel
def within(value: Lanes, low: Lanes, high: Lanes) -> Lanes:
    """The nearest number from `low` to `high`. NaN gives `low`."""
    return lesser(greater(value, low), high)


@kernel
def nearest(value: Lanes) -> Lanes:
    """The nearest whole number, below 2^51."""
    return (value + ROUNDER) - ROUNDER


@kernel
def phasor(turns: Lanes) -> tuple[Lanes, Lanes]:
    """The cosine and sine of 2π turns, to 1e-5. Unlike the exact ones they never call the C library."""
    half = pi * (turns - nearest(turns))
    sine, cosine = half * polynomial(half * half, _SINE), polynomial(half * half, _COSINE)
    return fma(-2.0 * sine, sine, 1.0), 2.0 * sine * cosine
