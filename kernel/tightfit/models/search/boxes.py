"""Where the residuals call for a feature: the best of all boxes, from a table of summed areas (Crow, 1984).

A trace is an image with one row.
"""

from math import inf

from ...core.matrices import has
from ...core.plugs import channels
from ...jit.kernels import kernel, outlined
from ...jit.lanes import Lanes, first_lanes, fma, greater, lane, lesser, load, some, spread, sqrt, where
from ...jit.memory import Pointer, shifted, stack
from ...jit.records import WIDTH
from ..forms import Guess, Window
from . import form
from .bins import bin_of, gather
from .form import baseline, new_window, second, shared
from .on_lanes import SLIGHT, ladder, least, nearest, square, whole, within
from .units import allowed, rows, sign_of

BINS, SIDE = 128, 16  # of a trace, and to each axis of an image
ROOM, IMAGE_ROOM = BINS + 2 * WIDTH, SIDE * (SIDE + 2)  # for a table, with its empty first column
REAL, COMPLEX, IMAGE = 2 * ROOM, 3 * ROOM, 2 * IMAGE_ROOM
BOX = 2.8  # the length of the box that matches a peak best, in widths
CLEAR = 50.0  # a gain, in variances, that leaves no call for a closer look
WIDE = 0.25  # of the trace
MOST_TILES = 64.0
ANYWHERE = -8  # in place of a center: no parameter that follows it is real either


@kernel
def _sums(corner: Pointer, length: int, depth: int) -> Lanes:
    """Over eight boxes with their lower left corners here. A depth of 0 reaches the top."""
    sums = load(corner, length) - load(corner, 0)
    return sums - (load(corner, length - depth) - load(corner, -depth)) if depth else sums


@kernel
def _lengths(s: Guess, j: int, window: float, count: float) -> tuple[float, float]:
    """In bins, the least and greatest length of a box whose width is parameter j."""
    scale, longest = BOX * count / window, nearest(0.8 * count - 0.2)
    if j < 0 or not has(form.widths(), j):
        return 1.0, longest
    shortest = nearest(within(0.8 * scale * allowed(s, j, 0.0), 1.0, longest))
    return shortest, nearest(within(1.2 * scale * allowed(s, j, inf), shortest, longest))


@kernel
def _middles(s: Guess, j: int, middle: float, window: float, count: float) -> tuple[float, float]:
    """In bins, the range of a center that is parameter j."""
    low, high = (allowed(s, j, -inf), allowed(s, j, inf)) if j >= 0 else (-inf, inf)
    return bin_of(low, middle, window, count), bin_of(high, middle, window, count)


@kernel
def _firsts(middles: tuple[float, float], count: float, length: float) -> tuple[int, int]:
    """The range of bins in which a box may begin, if the center is to be near its middle."""
    first, last = middles[0] - 0.75 * length, middles[1] - 0.25 * length
    return whole(within(first, 0.0, count)), whole(within(last + 1, 0.0, count - length + 1))


@kernel
def _accumulate(table: Pointer, room: int, stride: int) -> None:
    for line in range(0, stride * (stride - 1) if second() else 1, stride):
        w = pull = other = 0.0
        for cell in range(line, line + stride):
            w, pull = w + table[cell], pull + table[room + cell]
            table[cell] = w + table[cell - stride] if line else w
            table[room + cell] = pull + table[room + cell - stride] if line else pull
            if channels() == 2:
                table[2 * room + cell] = other = other + table[2 * room + cell]


@kernel
def _room() -> int:
    return IMAGE_ROOM if second() else ROOM


@kernel
def _gain(s: Guess, corner: Pointer, length: int, depth: int, sign: float) -> tuple[Lanes, Lanes]:
    """Of eight boxes, as a fraction. If the offset is free, it takes its share."""
    w, pull = _sums(corner, length, depth), _sums(shifted(corner, _room()), length, depth)
    power = where(sign * pull >= 0.0, pull * pull, 0.0)
    if channels() == 2:
        power += square(_sums(shifted(corner, 2 * _room()), length, depth))
    return power, fma(w, fma(w, -s.pooled, 1.0), SLIGHT * s.weight)


@kernel
def _richest(s: Guess, table: Pointer, stride: int) -> float:
    """The greatest gain of one bin. A box gains no more than its bins do, so short ones may be skipped."""
    gains = spread(0.0)
    for row in range(stride - 1 if second() else 1):
        for i in range(0, stride - 1, WIDTH):
            power, rest = _gain(s, shifted(table, row * stride + i), 1, stride if row else 0, 0.0)
            gains = where(first_lanes(stride - 1 - i), greater(power / rest, gains), gains)
    return -least(-gains)


@kernel
def _better(s: Guess, line: Pointer, left: int, right: int, length: int, depth: int, sign: float) -> float:
    """The first bin of the best of these boxes, or infinity if none gains more than the best so far."""
    gains, places = spread(s.gain), spread(inf)
    for i in range(left, right, WIDTH):
        power, rest = _gain(s, shifted(line, i), length, depth, sign)
        better = (power > gains * rest) & first_lanes(right - i)
        if some(better):
            gains, places = where(better, power / rest, gains), where(better, ladder() + whole(i), places)
    if not some(gains > s.gain):
        return inf
    s.gain = -least(-gains)
    place = least(where(gains >= s.gain, places, inf))
    corner = shifted(line, whole(place))
    s.share = lane(_sums(corner, length, depth), 0) / s.weight
    s.rise = s.gain / lane(_sums(shifted(corner, _room()), length, depth), 0)
    return place


@outlined
def _scan(s: Guess, center: int, sign: float, window: Window) -> float:
    """Keep the best box in this window, unless `s.box` is better. Give the cost of the window."""
    image, box = second() != 0, s.box
    count = within(nearest(sqrt(s.points)), 2.0, SIDE)
    count = count if image else within(lesser(s.points, whole(rows(s))), 2.0, BINS)
    table = stack(IMAGE) if image else stack(COMPLEX) if channels() == 2 else stack(REAL)
    room, stride, cells = _room(), whole(count) + 1, count * count if image else count
    cost = gather(s, window, count, True, table, room)
    _accumulate(table, room, stride)
    richest = _richest(s, table, stride)
    shallowest, depth = _lengths(s, center + 3, window.depth, count) if image else (1.0, 1.0)
    shortest, longest = _lengths(s, center + 1 + image, window.length, count)
    along = _middles(s, center, window.u, window.length, count)
    up = _middles(s, center + 1, window.v, window.depth, count) if image else along
    step, rise = window.length / count, window.depth / count
    while depth >= shallowest:
        (top, bottom), length = _firsts(up, count, depth) if image else (whole(0), whole(1)), longest
        while length >= shortest and length * depth * richest > s.gain * (1 - length * depth * (1 / cells)):
            left, right = _firsts(along, count, length)
            for row in range(top, bottom):
                line = shifted(table, (row + whole(depth) - 1) * stride)
                k = _better(s, line, left, right, whole(length), whole(depth) * stride if row else 0, sign)
                if k < count:
                    box.u, box.length = fma(k + 0.5 * (length - count), step, window.u), length * step
                    box.v, box.depth = fma(whole(row) + 0.5 * (depth - count), rise, window.v), depth * rise
            length = nearest(0.74 * length - 0.3)
        depth = nearest(0.74 * depth - 0.3)
    return cost


@kernel
def _frame(window: Window, u: float, length: float, v: float, depth: float) -> Window:
    window.u, window.length, window.v, window.depth = u, length, v, depth
    return window


@shared
@outlined
def locate(s: Guess, center: int, sign: float) -> float:
    """Find the best box for the part whose center is this parameter, and give the variance of the residuals.

    Its rise has the given sign, unless that is 0. A narrow feature can drown in the noise of its bin, so
    if none is clear, the trace is searched again tile by tile. Then the window closes in while that pays.
    """
    image, points, window, box = second() != 0, 1.0 * whole(rows(s)), new_window(), s.box
    _frame(box, 0.5, 0.5, 0.5, 0.5)
    s.gain = s.rise = s.share = gain = 0.0
    s.pooled = 1 / s.weight if s.lower[baseline()] < s.upper[baseline()] else 0.0
    cost = _scan(s, center, sign, _frame(window, 0.5, 1.0, 0.5, 1.0))
    tiles = lesser(points / (SIDE * SIDE if image else 2 * BINS), MOST_TILES)
    tiles = nearest(sqrt(tiles) + 0.3 if image else tiles)
    if s.gain * points < CLEAR * cost and tiles > 1:
        for row in range(whole(tiles) if image else 1):
            for column in range(whole(tiles)):
                u, v = (whole(column) + 0.5) / tiles, (whole(row) + 0.5) / tiles
                _scan(s, center, sign, _frame(window, u, 1.2 / tiles, v, 1.2 / tiles))
    while s.gain > 1.2 * gain and box.length * (SIDE if image else BINS) < 2.5 and s.share * s.points > 5:
        gain = s.gain
        _scan(s, center, sign, _frame(window, box.u, 3 * box.length, box.v, 3 * box.depth))
    return cost / points


@kernel
def other_sign(s: Guess, first: int) -> float:
    """A wide peak to one side is much like a dip to the other. Give the sign that is left to try, or 0."""
    wide = greater(s.share, s.box.length * (s.box.depth if second() else 1.0)) > WIDE
    return where(s.rise > 0, -1.0, 1.0) if wide and sign_of(s, first, 0.0) == 0 else 0.0


@kernel
def remains(s: Guess, gain: float, rise: float) -> bool:
    """Whether the residuals hold a box with more than this gain, in variances, and this rise."""
    variance = locate(s, ANYWHERE, 0.0)
    return s.gain > gain * variance and abs(s.rise) > rise
