"""The guess for a spot: a peak along x, then along y within a band about that peak, then along x again."""

from math import inf, nan

from tightfit.core.jit import kernel, outlined
from tightfit.core.lanes import Lanes, fma, spread, where
from tightfit.core.layout import WIDTH
from tightfit.core.memory import address, stack

from .across import Array, total
from .bins import CELLS, RIDGE
from .locate import bump, locate
from .peak_guesses import SIGMA
from .survey import Trace, eight, survey, usable

Line = tuple[float, float]  # a center and a half width
BAND = 1.2  # in half widths: the band with the best ratio of signal to noise


@kernel
def _read_band(trace: Trace, i: int) -> tuple[Lanes, Lanes]:
    length, along, values, across, (center, width) = trace
    x, inside = eight(along, i, length), abs(eight(across, i, length) - center) < BAND * width
    return x, where(inside, usable(x, eight(values, i, length)), nan)


@outlined
def _find(trace: Trace) -> Line:
    frame = survey(_read_band, trace)
    best = locate(_read_band, trace, frame, bump, stack(CELLS))[0]
    return fma(best.center, frame.span, frame.low), frame.span / best.rate


@kernel
def spot(xy: Array, z: Array, start: Array) -> None:
    length, x, y, values = len(z), address(xy[0]), address(xy[1]), address(z)
    everything = length, x, values, y, (0.0, inf)
    in_x = _find(everything)
    in_y = _find((length, y, values, x, in_x))
    in_x = _find((length, x, values, y, in_y))
    frame = survey(_read_band, everything)
    sums = squares = products = spread(0.0)
    for i in range(0, length, WIDTH):
        place, value = _read_band(everything, i)
        u, v = (place - in_x[0]) * (1 / in_x[1]), (eight(y, i, length) - in_y[0]) * (1 / in_y[1])
        shape = where(value == value, bump(u, u) * bump(v, v), 0.0)
        sums, squares = sums + shape, fma(shape, shape, squares)
        products = where(value == value, fma(shape, value - frame.mean, products), products)
    mean = total(sums) / frame.points
    start[0] = total(products) / (total(squares) - total(sums) * mean + RIDGE)
    start[1], start[2], start[3], start[4] = in_x[0], in_y[0], SIGMA * in_x[1], SIGMA * in_y[1]
    start[5] = frame.mean - start[0] * mean
