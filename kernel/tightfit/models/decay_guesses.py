"""Guesses for decays: a search over rates, on bins that lengthen with x so that every rate is resolved."""

from tightfit.core.elementary import exp, log
from tightfit.jit.kernels import kernel, outlined
from tightfit.jit.lanes import Lanes, bits, fma, from_bits, greater, lane, lesser, spread, where
from tightfit.jit.memory import stack

from .across import Array, each, ladder
from .bins import BINS, CELLS, NO_MATCH, POSITION, SUM, WEIGHT, Bins, climb, gather, match, neighbours
from .pairs import NO_PAIR, Pair, add, no_sums, solve
from .survey import Frame, first_gap, plain, read_plain, survey

SLOWEST = -0.7  # the logarithm of the lowest rate tried, per span


@kernel
def _octaves(value: Lanes) -> Lanes:
    """1 + (1023 + log₂ value)/4096, joined up by straight lines between powers of two."""
    return from_bits(bits(value) >> 12 | bits(1.0))


@kernel
def _lengthening(position: Lanes, knee: float) -> Lanes:
    """Bins of one size up to the knee, and in geometric progression beyond."""
    first = _octaves(spread(knee))
    return (_octaves(position + knee) - first) * (1.0 / (_octaves(spread(1.0 + knee)) - first))


@kernel
def _prepare(x: Array, y: Array, cells: Array) -> tuple[Frame, Bins, float]:
    """The frame, the bins, and the logarithm of the highest rate that the first points can show."""
    trace = plain(x, y)
    frame = survey(read_plain, trace)
    gap = greater(lesser(first_gap(read_plain, trace, frame), 1 / frame.points), 1e-9)
    bins = gather(read_plain, trace, frame, _lengthening, 4 * gap, cells, BINS)
    return frame, bins, -lane(log(spread(2 * gap)), 0)


@outlined
def _exp(value: float) -> float:
    return lane(exp(spread(value)), 0)


@kernel
def _write(frame: Frame, amplitude: float, rate: float, start: Array, first: int) -> None:
    start[first] = amplitude * _exp(rate * frame.low / frame.span)
    start[first + 1] = frame.span / rate


@kernel
def _decay(u: Lanes, form: Lanes) -> Lanes:
    return exp(-u)


@kernel
def exponential(x: Array, y: Array, start: Array) -> None:
    frame, bins, fastest = _prepare(x, y, stack(CELLS))
    stride, zero = greater((fastest - SLOWEST) / 5, 0.8), spread(0.0)
    growths = fma(ladder(), 6.0, -7.0)  # -7 and -1
    rates = where(ladder() < 2.0, growths, exp(fma(ladder() - 2.0, stride, SLOWEST)))
    best = match(bins, _decay, zero, rates, zero, NO_MATCH)
    rates = best.rate * exp((ladder() - 3.5) * (0.2 * where(best.rate < 0, 2.0, stride)))
    best = match(bins, _decay, zero, rates, zero, best)
    _write(frame, best.amplitude, best.rate, start, 0)
    start[2] = frame.mean + best.offset


@kernel
def _stretched(u: Lanes, form: Lanes) -> Lanes:
    return exp(-exp(u))


@kernel
def stretched_exponential(x: Array, y: Array, start: Array) -> None:
    """Against log x the curve is a step, with log tau as its center and beta as its rate."""
    frame, bins, fastest = _prepare(x, y, stack(CELLS))
    origin = greater(frame.low / frame.span, 0.0)
    for cell in range(POSITION, bins.end, 3):
        bins.cells[cell] = lane(log(spread(bins.cells[cell] + origin + 1e-30)), 0)
    ends = log(origin + where(ladder() == 0.0, 0.5 * _exp(-fastest), 1.0))
    centers = fma(ladder(), (lane(ends, 1) - lane(ends, 0)) / 7, lane(ends, 0))
    best = match(bins, _stretched, centers, spread(0.9), spread(0.0), NO_MATCH)
    for stride in (0.45, 0.25):
        best = climb(bins, _stretched, best, stride)
    start[0], start[1], start[2] = best.amplitude, frame.span * _exp(best.center), best.rate
    start[3] = frame.mean + best.offset


@outlined
def _match_two(bins: Bins, fast: Lanes, slow: Lanes, best: Pair) -> Pair:
    """`fast` and `slow` are logarithms of rates."""
    slow = lesser(slow, fast - 0.5)  # closer rates mimic any curve, with huge amplitudes of opposite signs
    first, second, sums = -exp(fast), -exp(slow), no_sums()
    for cell in range(0, bins.end, 3):
        position = bins.cells[cell + POSITION]
        f, g = exp(first * position), exp(second * position)
        sums = add(sums, f, g, bins.cells[cell + WEIGHT], bins.cells[cell + SUM])
    return solve(sums, bins.points, fast, slow, best)


@kernel
def double_exponential(x: Array, y: Array, start: Array) -> None:
    frame, bins, fastest = _prepare(x, y, stack(CELLS))
    stride, best = greater((fastest - 0.5) / 5, 0.5), NO_PAIR
    # The pairs among six rates.
    for fast, slow in (
        (each((1.0, 2.0, 2.0, 3.0, 3.0, 3.0, 4.0, 4.0)), each((0.0, 0.0, 1.0, 0.0, 1.0, 2.0, 0.0, 1.0))),
        (each((4.0, 4.0, 5.0, 5.0, 5.0, 5.0, 5.0, 6.0)), each((2.0, 3.0, 0.0, 1.0, 2.0, 3.0, 4.0, 1.0))),
    ):
        best = _match_two(bins, fma(fast, stride, 0.5), fma(slow, stride, 0.5), best)
    faster, slower = neighbours()
    for part in (0.5, 0.3):
        fast, slow = fma(faster, part * stride, best.first), fma(slower, part * stride, best.second)
        best = _match_two(bins, fast, slow, best)
    _write(frame, best.a, _exp(best.first), start, 0)
    _write(frame, best.b, _exp(best.second), start, 2)
    start[4] = frame.mean + best.offset
