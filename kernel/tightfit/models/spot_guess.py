"""The guess for a spot: least squares of trial shapes against a grid of bins, zooming in on a small one."""

from typing import NamedTuple

from tightfit.jit.kernels import kernel, outlined
from tightfit.jit.lanes import Lanes, fma, greater, lane, lesser, spread, sqrt
from tightfit.jit.memory import address, stack

from ..jit.records import WIDTH
from .across import Array, each, whole, within
from .bins import Bins, around, regress, winner
from .locate import MOST_WINDOWS, SPIKE, bell
from .peak_guesses import SIGMA
from .survey import Frame, Trace, eight, extreme, first_gap, survey, usable

SIDE = 12
CELLS = 4 * SIDE * SIDE
X, Y, SUM, WEIGHT = range(4)
REACH = 3.5  # of the next window, in half widths

Line = tuple[float, float]  # along one axis, a center and a rate: the inverse of a half width
Window = tuple[float, float]  # where it starts, and its length


class Spot(NamedTuple):
    gain: float
    x: Line
    y: Line
    amplitude: float
    offset: float


class Axis(NamedTuple):
    frame: Frame
    pitch: float  # the distance from point to point
    spike: float  # where the value is farthest from the mean
    spike_gain: float


NO_SPOT = Spot(-1.0, (0.5, 4.0), (0.5, 4.0), 0.0, 0.0)


@kernel
def _read(trace: Trace, i: int) -> tuple[Lanes, Lanes]:
    length, along, across, values = trace
    x = eight(along, i, length)
    return x, usable(x + 0.0 * eight(across, i, length), eight(values, i, length))


@outlined
def _survey(trace: Trace) -> Axis:
    frame = survey(_read, trace)
    spike, gain = extreme(_read, trace, frame)
    return Axis(frame, within(first_gap(_read, trace, frame), 0.7 / sqrt(frame.points), 0.5), spike, gain)


@kernel
def _slots(positions: Lanes, window: Window) -> Lanes:
    return within((positions - window[0]) * (SIDE / window[1]), 0.0, SIDE - 1.0)


@kernel
def _gather(trace: Trace, x: Frame, y: Frame, in_x: Window, in_y: Window, cells: Array) -> Bins:
    """Points beyond the windows go to the outer bins. Empty bins are dropped."""
    for cell in range(CELLS):
        cells[cell] = 0.0
    for first in range(0, trace[0], WIDTH):
        xs, values = _read(trace, first)
        us, vs = (xs - x.low) * (1 / x.span), (eight(trace[2], first, trace[0]) - y.low) * (1 / y.span)
        columns, rows = _slots(us, in_x), _slots(vs, in_y)
        for i in range(WIDTH):
            if lane(values, i) == lane(values, i):
                cell = 4 * (SIDE * whole(lane(rows, i)) + whole(lane(columns, i)))
                cells[cell + X] += lane(us, i)
                cells[cell + Y] += lane(vs, i)
                cells[cell + SUM] += lane(values, i) - x.mean
                cells[cell + WEIGHT] += 1.0
    end = 0
    for cell in range(0, CELLS, 4):
        points = cells[cell + WEIGHT]
        if points > 0:
            cells[end + X], cells[end + Y] = cells[cell + X] * (1 / points), cells[cell + Y] * (1 / points)
            cells[end + SUM], cells[end + WEIGHT] = cells[cell + SUM], points
            end += 4
    return Bins(cells, end, x.points)


@outlined
def _match(bins: Bins, x: tuple[Lanes, Lanes], y: tuple[Lanes, Lanes], sharpest: Line, best: Spot) -> Spot:
    """The best of eight candidates, or `best` if that is better. Their rates are limited to `sharpest`."""
    rate_x, rate_y = lesser(x[1], sharpest[0]), lesser(y[1], sharpest[1])
    sums = squares = products = spread(0.0)
    for cell in range(0, bins.end, 4):
        u, v = (bins.cells[cell + X] - x[0]) * rate_x, (bins.cells[cell + Y] - y[0]) * rate_y
        value = bell(fma(u, u, v * v))
        weighted = bins.cells[cell + WEIGHT] * value
        sums, squares = sums + weighted, fma(weighted, value, squares)
        products = fma(bins.cells[cell + SUM], value, products)
    gain, amplitude, offset = regress(sums, squares, products, bins.points)
    i = winner(gain)
    if lane(gain, i) <= best.gain:
        return best
    in_x, in_y = (lane(x[0], i), lane(rate_x, i)), (lane(y[0], i), lane(rate_y, i))
    return Spot(lane(gain, i), in_x, in_y, lane(amplitude, i), lane(offset, i))


@kernel
def _climb(bins: Bins, sharpest: Line, best: Spot, stride: float) -> Spot:
    best = _match(bins, around(*best.x, stride), (spread(best.y[0]), spread(best.y[1])), sharpest, best)
    return _match(bins, (spread(best.x[0]), spread(best.x[1])), around(*best.y, stride), sharpest, best)


@kernel
def _seed(bins: Bins, sharpest: Line, sign: float) -> Spot:
    """The best width at the bin that is most clearly above the mean, or for a negative sign below it."""
    top, x, y = 0.0, 0.5, 0.5
    for cell in range(0, bins.end, 4):
        gain = sign * bins.cells[cell + SUM] * abs(bins.cells[cell + SUM]) / bins.cells[cell + WEIGHT]
        if gain > top:
            top, x, y = gain, bins.cells[cell + X], bins.cells[cell + Y]
    parts = each((1.0, 0.7, 0.5, 0.36, 0.26, 0.19, 0.14, 0.1))
    return _match(bins, (spread(x), parts * sharpest[0]), (spread(y), parts * sharpest[1]), sharpest, NO_SPOT)


@kernel
def _search(bins: Bins, sharpest: Line) -> Spot:
    best = NO_SPOT
    for sign in (1.0, -1.0):
        rival = _seed(bins, sharpest, sign)
        if rival.gain > 0.3 * best.gain:
            rival = _climb(bins, sharpest, rival, 0.6)
        if rival.gain > best.gain:
            best = rival
    for stride in (0.5, 0.3):
        best = _climb(bins, sharpest, best, stride)
    return best


@kernel
def _sharpest(window: Window, pitch: float) -> float:
    """The highest rate to try. The fit could not recover from a spot that falls between the points."""
    return lesser(2.5 * SIDE / window[1], 1.4 / pitch)


@kernel
def _zoom(window: Window, line: Line, pitch: float) -> Window:
    """A shorter window, if this one does not resolve the line and the points could."""
    if line[1] * window[1] < SIDE or window[1] < 1.5 * SIDE * pitch:
        return window
    length = greater(2 * REACH / line[1], SIDE * pitch)
    return line[0] - 0.5 * length, length


@kernel
def spot(xy: Array, z: Array, start: Array) -> None:
    trace, cells = (len(z), address(xy[0]), address(xy[1]), address(z)), stack(CELLS)
    x, y = _survey(trace), _survey((trace[0], trace[2], trace[1], trace[3]))
    windows = (0.0, 1.0), (0.0, 1.0)
    for _ in range(MOST_WINDOWS):
        sharpest = _sharpest(windows[0], x.pitch), _sharpest(windows[1], y.pitch)
        best = _search(_gather(trace, x.frame, y.frame, windows[0], windows[1], cells), sharpest)
        in_x, in_y = best.x, best.y
        if x.spike_gain > SPIKE * best.gain:  # a small spot can drown in the noise of its bin
            in_x, in_y = (x.spike, sharpest[0]), (y.spike, sharpest[1])
        shorter = _zoom(windows[0], in_x, x.pitch), _zoom(windows[1], in_y, y.pitch)
        if shorter[0][1] == windows[0][1] and shorter[1][1] == windows[1][1]:
            break
        windows = shorter
    start[0], start[5] = best.amplitude, x.frame.mean + best.offset
    start[1], start[3] = fma(best.x[0], x.frame.span, x.frame.low), SIGMA * x.frame.span / best.x[1]
    start[2], start[4] = fma(best.y[0], y.frame.span, y.frame.low), SIGMA * y.frame.span / best.y[1]
