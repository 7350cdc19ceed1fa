"""Reading a trace, and the first pass over it.

A trace is a tuple that starts with its length. `read(trace, i)` gives eight points from the i-th on, as lanes
of x and y, with y NaN where there is no usable point.
"""

from collections.abc import Callable
from math import inf, nan
from typing import Any, NamedTuple

from tightfit.jit.kernels import kernel
from tightfit.jit.lanes import Lanes, first_lanes, greater, lesser, load_some, spread, where
from tightfit.jit.memory import address

from ..jit.records import WIDTH
from .across import Array, at_most, least, total

Trace = tuple[Any, ...]
Reader = Callable[[Trace, int], tuple[Lanes, Lanes]]


class Frame(NamedTuple):
    """Guesses work on positions (x - low)/span, from 0 to 1, and on y - mean: units then cannot matter."""

    low: float
    span: float
    mean: float
    points: float


@kernel
def plain(x: Array, y: Array) -> Trace:
    return len(y), address(x), address(y)


@kernel
def eight(values: Array, i: int, length: int) -> Lanes:
    return load_some(values, i, first_lanes(length - i), nan)


@kernel
def usable(x: Lanes, y: Lanes) -> Lanes:
    """y, or NaN if either is not finite."""
    return y + ((x - x) + (y - y))


@kernel
def read_plain(trace: Trace, i: int) -> tuple[Lanes, Lanes]:
    x = eight(trace[1], i, trace[0])
    return x, usable(x, eight(trace[2], i, trace[0]))


@kernel
def survey(read: Reader, trace: Trace) -> Frame:
    lows, highs, sums, counts = spread(inf), spread(-inf), spread(0.0), spread(0.0)
    for i in range(0, trace[0], WIDTH):
        x, y = read(trace, i)
        good = y == y
        lows, highs = where(good, lesser(x, lows), lows), where(good, greater(x, highs), highs)
        sums, counts = where(good, sums + y, sums), where(good, counts + 1.0, counts)
    low, high, points = least(lows), -least(-highs), greater(total(counts), 1.0)
    return Frame(where(low < inf, low, 0.0), where(high > low, high - low, 1.0), total(sums) / points, points)


@kernel
def first_gap(read: Reader, trace: Trace, frame: Frame) -> float:
    """The lowest position above 0."""
    gaps = spread(frame.span)
    for i in range(0, trace[0], WIDTH):
        x, y = read(trace, i)
        gaps = where((y == y) & (x > frame.low), lesser(x - frame.low, gaps), gaps)
    return least(gaps) / frame.span


@kernel
def extreme(read: Reader, trace: Trace, frame: Frame) -> tuple[float, float]:
    """The position of the point that is farthest from the mean, and the square of that distance."""
    places, distances = spread(frame.low), spread(0.0)
    for i in range(0, trace[0], WIDTH):
        x, y = read(trace, i)
        distance = abs(y - frame.mean)
        places, distances = where(distance > distances, x, places), greater(distance, distances)
    farthest = least(-distances)
    return (at_most(distances, places) - frame.low) / frame.span, farthest * farthest


@kernel
def level(x: Array, y: Array, start: Array) -> None:
    """The guess for a polynomial: its first step is exact from anywhere, so a constant will do."""
    for i in range(len(start)):
        start[i] = 0.0
    start[0] = survey(read_plain, plain(x, y)).mean
