"""Small operations on and across lanes."""

from typing import Any

from tightfit.core.jit import kernel, unrolled
from tightfit.core.lanes import Lanes, evens, lane, lesser, odds, spread, where, with_lane
from tightfit.core.layout import WIDTH

Array = Any  # a contiguous numba array, or a pointer to floats
ROUNDER = 1.5 * 2**52  # a sum of this size has no bits left for a fraction


@unrolled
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
    return least(where(scores == -least(-scores), values, float("inf")))


@kernel
def nearest(value: Lanes) -> Lanes:
    """The nearest whole number, below 2^51."""
    return (value + ROUNDER) - ROUNDER
