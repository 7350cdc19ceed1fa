"""Guesses for sines: a periodogram, then least squares, which is not misled by a fraction of a period."""

from math import pi, tau

from tightfit.core.elementary import arctan, exp
from tightfit.jit.kernels import kernel, outlined
from tightfit.jit.lanes import Lanes, fma, greater, lane, lesser, some, spread, sqrt, where
from tightfit.jit.memory import stack

from ..jit.records import WIDTH
from . import canonical
from .across import Array, each, ladder, least, nearest, phasor, total
from .pairs import NO_PAIR, Pair, add, no_sums, solve
from .periodogram import MOST_TICKS, SCRATCH, point, strongest
from .survey import Frame, Trace, first_gap, plain, read_plain, survey, usable

SPARSEST = 16  # a grid with more sites than this to a point is taken for the resolution of a clock
FEWEST_TICKS = 12  # in a window
DECAY = 1.3  # the rate that suits a window, per its length
FADED = 6.0  # in time constants


@kernel
def _usable_x(trace: Trace, i: int) -> Lanes:
    x, y = read_plain(trace, i)
    return usable(y, x)


@kernel
def _tick(trace: Trace, frame: Frame) -> float:
    """The spacing that sets the Nyquist frequency: of the grid that x lies on, or else its mean spacing."""
    gaps, repeats = spread(first_gap(read_plain, trace, frame) * frame.span), spread(0.0)
    for i in range(0, trace[0], WIDTH):
        gap = abs(_usable_x(trace, i + 1) - _usable_x(trace, i))
        gaps, repeats = where(gap > 0.0, lesser(gap, gaps), gaps), where(gap == 0.0, repeats + 1.0, repeats)
    sites = nearest(frame.span / least(gaps))
    on_grid = 1 <= sites <= SPARSEST * frame.points
    for i in range(0, trace[0], WIDTH):
        site = (_usable_x(trace, i) - frame.low) * (sites / frame.span)
        on_grid &= not some(abs(site - nearest(site)) > 0.1)
    return 1 / (sites if on_grid else greater(frame.points - total(repeats) - 1, 1.0))


@kernel
def _first_window(longest: float) -> float:
    """Windows begin where the trace does, and grow fourfold up to its length of 1."""
    length = 1.0
    while length > longest:
        length *= 0.25
    return length


@kernel
def _search(x: Array, y: Array, frame: Frame, tick: float, length: float, known: float) -> float:
    """The strongest frequency in a window.

    One too long to be searched up to the Nyquist frequency is searched near zero and near `known`.
    """
    rows, coarse, best_power, best = stack(SCRATCH), length / MOST_TICKS, -1.0, 0.0
    for i in range(2 if coarse > tick else 1):
        power, frequency = strongest(x, y, frame, length, greater(coarse, tick), i * known, rows)
        if power > best_power:
            best_power, best = power, lesser(frequency, abs(1 / tick - frequency))  # an alias is as strong
    return best


@outlined
def _match(x: Array, y: Array, frame: Frame, frequency: Lanes, rate: Lanes, best: Pair) -> Pair:
    sums, damped, slowest = no_sums(), some(rate != 0.0), least(rate)
    for i in range(len(y)):
        position, value, good = point(x, y, i, frame)
        if good and slowest * position < FADED:
            cosine, sine = phasor(frequency * position)
            envelope = exp(-rate * position) if damped else spread(1.0)
            sums = add(sums, envelope * sine, envelope * cosine, 1.0, value)
    return solve(sums, frame.points, frequency, rate, best)


@kernel
def _around(frequency: float, reach: float, tick: float) -> Lanes:
    """Eight frequencies, all above zero and below the Nyquist frequency."""
    high = lesser(frequency + reach, 0.5 / tick)
    low = greater(lesser(frequency, high) - reach, 0.0)
    return fma(ladder() + 0.5, (high - low) / WIDTH, low)


@kernel
def _write(frame: Frame, best: Pair, start: Array) -> None:
    """a sin θ + b cos θ = √(a² + b²) sin(θ + arctan(b/a)), with θ counted from the lowest x."""
    origin = frame.low / frame.span
    angle = lane(arctan(spread(where(best.b == 0, 0.0, best.b / best.a))), 0) + where(best.a < 0, pi, 0.0)
    start[0], start[1] = sqrt(best.a * best.a + best.b * best.b), best.first / frame.span
    start[2], start[3] = angle - tau * best.first * origin, frame.mean + best.offset
    canonical.sine(start)


@kernel
def sine(x: Array, y: Array, start: Array) -> None:
    frame = survey(read_plain, plain(x, y))
    tick = _tick(plain(x, y), frame)
    frequency, length = 0.0, _first_window(MOST_TICKS * tick)
    while length <= 1:
        frequency, length = _search(x, y, frame, tick, length, frequency), 4 * length
    best = Pair(-1.0, frequency, 0.0, 0.0, 0.0, 0.0)
    for reach in (0.9, 0.15):
        best = _match(x, y, frame, _around(best.first, reach, tick), spread(0.0), best)
    _write(frame, best, start)


@kernel
def damped_sine(x: Array, y: Array, start: Array) -> None:
    frame = survey(read_plain, plain(x, y))
    tick = _tick(plain(x, y), frame)
    best, length = NO_PAIR, _first_window(4 * FEWEST_TICKS * tick)
    while length <= 1:
        frequencies = _around(_search(x, y, frame, tick, length, best.first), 0.9 / length, tick)
        best, length = _match(x, y, frame, frequencies, spread(DECAY / length), best), 4 * length
    length = DECAY / best.second
    growth = where(best.first > 1.5, -1.5, 0.1)  # in less than a period or two, it mimics another frequency
    rates = where(ladder() == 0.0, growth, each((0.0, 0.2, 0.5, 0.9, 1.8, 2.7, 4.0, 7.0)) / length)
    best = _match(x, y, frame, spread(best.first), rates, best)
    best = _match(x, y, frame, _around(best.first, 0.3 / length, tick), spread(best.second), best)
    _write(frame, best, start)
    start[0] *= lane(exp(spread(best.second * frame.low / frame.span)), 0)
    start[4] = frame.span / best.second
