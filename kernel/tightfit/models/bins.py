"""A trace reduced to a few bins, and least squares of a shape against them, eight candidates at a time.

Bins are what frees the guesses from the order, the spacing and the number of the points.
"""

from collections.abc import Callable
from math import inf
from typing import NamedTuple

from tightfit.jit.kernels import kernel, outlined
from tightfit.jit.lanes import Lanes, evens, fma, greater, lane, odds, some, spread, where

from ..jit.records import WIDTH
from .across import Array, at_most, each, ladder, whole, within
from .survey import Frame, Reader, Trace

BINS = 32
CELLS = 3 * BINS
POSITION, SUM, WEIGHT = range(3)  # a bin holds its points' mean position, their sum of y - mean, their number
RIDGE = 1e-4  # in points: a shape that the data hardly see gets no huge amplitude

Shape = Callable[[Lanes, Lanes], Lanes]


class Bins(NamedTuple):
    cells: Array
    end: int
    points: float


class Match(NamedTuple):
    """y - mean ≈ amplitude shape((position - center) rate, form) + offset, which lowers Σr² by `gain`."""

    gain: float
    center: float
    rate: float
    form: float
    amplitude: float
    offset: float


NO_MATCH = Match(-1.0, 0.5, 4.0, 0.5, 0.0, 0.0)


@kernel
def evenly(position: Lanes, window: tuple[float, float]) -> Lanes:
    """Bins of one size, from window[0] over a length of window[1]."""
    return (position - window[0]) * (1.0 / window[1])


@kernel
def _put(cells: Array, last: float, slot: float, position: float, y: float, weight: float) -> None:
    cell = 3 * whole(within(slot, 0.0, last))
    cells[cell + POSITION] += position
    cells[cell + SUM] += y
    cells[cell + WEIGHT] += weight


@kernel
def _scatter(cells: Array, last: float, slot: Lanes, position: Lanes, y: Lanes) -> None:
    """Add eight points to their bins. Close neighbours are joined first, on lanes, which is much quicker."""
    apart = where(y == y, abs(slot - lane(slot, 0)), inf)
    twos = evens(position, y) + odds(position, y)
    fours = evens(twos, twos) + odds(twos, twos)
    if not some(apart > 1.1):
        _put(
            cells, last, lane(slot, 4), lane(fours, 0) + lane(fours, 1), lane(fours, 2) + lane(fours, 3), 8.0
        )
    elif not some(apart > 2.2):
        for i in range(2):
            _put(cells, last, lane(slot, 4 * i + 2), lane(fours, i), lane(fours, 2 + i), 4.0)
    elif not some(apart > 4.4):
        for i in range(4):
            _put(cells, last, lane(slot, 2 * i + 1), lane(twos, i), lane(twos, 4 + i), 2.0)
    else:
        for i in range(WIDTH):
            if lane(y, i) == lane(y, i):
                _put(cells, last, lane(slot, i), lane(position, i), lane(y, i), 1.0)


@kernel
def gather(
    read: Reader, trace: Trace, frame: Frame, place: Shape, scale: Lanes, cells: Array, size: int
) -> Bins:
    """Share `size` bins out over 0 <= place(position, scale) <= 1. Points beyond go to the outer two.

    Empty bins are dropped.
    """
    for cell in range(3 * size):
        cells[cell] = 0.0
    count = float(whole(size))
    for i in range(0, trace[0], WIDTH):
        x, y = read(trace, i)
        position = (x - frame.low) * (1.0 / frame.span)
        slot = within(place(position, scale) * count, -5.0, count + 5.0)  # the far ones may be joined
        _scatter(cells, count - 1.0, slot, position, y - frame.mean)
    end = 0
    for cell in range(0, 3 * size, 3):
        points = cells[cell + WEIGHT]
        cells[end + POSITION] = cells[cell + POSITION] / points
        cells[end + SUM], cells[end + WEIGHT] = cells[cell + SUM], points
        end += where(points > 0, 3, 0)
    return Bins(cells, end, frame.points)


@kernel
def regress(sums: Lanes, squares: Lanes, products: Lanes, points: float) -> tuple[Lanes, Lanes, Lanes]:
    """The gain, amplitude and offset of y ≈ amplitude f + offset, from Σf, Σf² and Σfy. y has mean 0."""
    mean = sums * (1.0 / points)
    amplitude = products / (squares - sums * mean + RIDGE)
    return greater(amplitude * products, 0.0), amplitude, -amplitude * mean


@kernel
def score(bins: Bins, shape: Shape, center: Lanes, rate: Lanes, form: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    shift = -center * rate
    sums = squares = products = spread(0.0)
    for cell in range(0, bins.end, 3):
        value = shape(fma(bins.cells[cell + POSITION], rate, shift), form)
        weighted = bins.cells[cell + WEIGHT] * value
        sums, squares = sums + weighted, fma(weighted, value, squares)
        products = fma(bins.cells[cell + SUM], value, products)
    return regress(sums, squares, products, bins.points)


@outlined
def match(bins: Bins, shape: Shape, center: Lanes, rate: Lanes, form: Lanes, best: Match) -> Match:
    """The best of eight candidates, or `best` if that is better."""
    gain, amplitude, offset = score(bins, shape, center, rate, form)
    i = winner(gain)
    if lane(gain, i) <= best.gain:
        return best
    return Match(
        lane(gain, i), lane(center, i), lane(rate, i), lane(form, i), lane(amplitude, i), lane(offset, i)
    )


@kernel
def winner(gain: Lanes) -> int:
    """The lane with the highest gain, none being NaN."""
    return whole(at_most(gain, ladder()))


@kernel
def neighbours() -> tuple[Lanes, Lanes]:
    """The eight steps from a square to those around it."""
    return each((-1.0, -1.0, -1.0, 0.0, 0.0, 1.0, 1.0, 1.0)), each(
        (-1.0, 0.0, 1.0, -1.0, 1.0, -1.0, 0.0, 1.0)
    )


@kernel
def around(center: float, rate: float, stride: float) -> tuple[Lanes, Lanes]:
    """Centers and rates that move a shape and change its width, by `stride` of the width."""
    along, wider = neighbours()
    return center + along * (stride / rate), rate * fma(wider * stride, fma(wider, 0.5 * stride, 1.0), 1.0)


@kernel
def climb(bins: Bins, shape: Shape, best: Match, stride: float) -> Match:
    centers, rates = around(best.center, best.rate, stride)
    return match(bins, shape, centers, rates, spread(best.form), best)


@outlined
def descend(
    bins: Bins, shape: Shape, center: Lanes, rate: Lanes, form: Lanes, steps: int, best: Match
) -> Match:
    """As `match`, after each candidate has taken Gauss-Newton steps in its center and rate.

    With f = shape(u), g = f' and h = u f', the fit y ≈ a (f + p g + q h) + offset turns u into u + p + q u.
    """
    for _ in range(steps):
        sf = sg = sh = ff = fg = fh = gg = gh = hh = fy = gy = hy = spread(0.0)
        for cell in range(0, bins.end, 3):
            u, y = (bins.cells[cell + POSITION] - center) * rate, bins.cells[cell + SUM]
            f, weight = shape(u, form), bins.cells[cell + WEIGHT]
            g = (shape(u + 1e-4, form) - f) * 1e4
            h, wf, wg = u * g, weight * f, weight * g
            sf, sg, sh = sf + wf, sg + wg, fma(wg, u, sh)
            ff, fg, fh = fma(wf, f, ff), fma(wf, g, fg), fma(wf, h, fh)
            gg, gh, hh = fma(wg, g, gg), fma(wg, h, gh), fma(wg * u, h, hh)
            fy, gy, hy = fma(f, y, fy), fma(g, y, gy), fma(h, y, hy)
        share = 1.0 / bins.points  # eliminate the offset, and then a
        ff, fg, fh = ff - sf * sf * share, fg - sf * sg * share, fh - sf * sh * share
        gg, gh, hh = gg - sg * sg * share, gh - sg * sh * share, hh - sh * sh * share
        inverse = 1.0 / (ff + RIDGE)
        gg, gh, hh = gg - fg * fg * inverse, gh - fg * fh * inverse, hh - fh * fh * inverse
        gy, hy = gy - fg * fy * inverse, hy - fh * fy * inverse
        scale = 1.0 / (fy * inverse * (gg * hh - gh * gh))
        center = center - within((hh * gy - gh * hy) * scale, -0.3, 0.3) / rate
        rate = rate * (1.0 + within((gg * hy - gh * gy) * scale, -0.25, 0.3))
    return match(bins, shape, center, rate, form, best)
