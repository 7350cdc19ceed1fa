"""The strongest frequency in a band, in fixed memory whatever the number of points."""

from math import inf

from ...core.data import total
from ...core.plugs import channels
from ...jit.kernels import kernel, outlined
from ...jit.lanes import Lanes, fma, greater, lane, lesser, load, some, spread, store, where
from ...jit.memory import Pointer, stack
from ...jit.records import WIDTH
from ..forms import Guess
from .on_lanes import ladder, least, nearest, phasor, whole, within
from .squares import residual
from .units import first_gap, read

MOST_ROWS = 128
ROW = 2 * WIDTH  # a row holds eight complex numbers, the real parts first
SCRATCH = MOST_ROWS * ROW
SPARSEST = 16  # a grid with more sites than this to a point is taken for the resolution of a clock
FINENESS = 2.0  # frequencies to a cycle in the window


@kernel
def sample(s: Guess) -> bool:
    """Set the rate, and say whether it is that of a grid that the points lie on. If not, it is their mean."""
    gaps, repeats = spread(first_gap(s)), spread(0.0)
    for i in range(0, s.problem.count - 1, WIDTH):
        here, ahead = read(s, i, 0), read(s, i + 1, 0)
        gap = where((here[3] > 0.0) & (ahead[3] > 0.0), abs(ahead[0] - here[0]), 1.0)
        gaps, repeats = where(gap > 0.0, lesser(gap, gaps), gaps), where(gap == 0.0, repeats + 1.0, repeats)
    sites = nearest(1 / least(gaps))
    on_grid = 1 <= sites <= SPARSEST * s.points
    for i in range(0, s.problem.count, WIDTH):
        site = read(s, i, 0)[0] * sites
        on_grid &= not some(abs(site - nearest(site)) > 0.1)
    s.rate = sites if on_grid else greater(s.points - total(repeats) - 1, 1.0)
    return on_grid


@outlined
def strongest(s: Guess, length: float, low: float, high: float) -> tuple[float, float]:
    """The strongest frequency from `low` to `high` up to u = `length`, and its share of the variance there.

    This is a zoom transform. Points are shifted down by the middle of the band, rounded to ticks and folded
    onto P rows, whose transform gives P frequencies. Each lane of each pass fills in between those.
    """
    rows, tick = stack(SCRATCH), 0.5 / greater(high - low, 1 / length)
    size, count = 2 * ROW, 2.0
    while size < SCRATCH and WIDTH * count * tick < FINENESS * length:
        size, count = 2 * size, 2 * count
    passes = nearest(FINENESS * length / (WIDTH * count * tick) + 0.4999)
    powers, frequencies, variance = spread(0.0), spread(low), 0.0
    for k in range(whole(passes)):
        shifts = fma(fma(whole(k), WIDTH, ladder()), 1 / (passes * WIDTH * count * tick), 0.5 * (low + high))
        variance = _fold(s, length, tick, shifts, rows, size)
        _transform(rows, size, count)
        turns = 0.0
        for row in range(0, size, ROW):
            real, imaginary = load(rows, row), load(rows, row + WIDTH)
            frequency = shifts + where(turns < 0.5, turns, turns - 1.0) * (1 / tick)
            inside = (frequency >= low) & (frequency <= high)
            power = where(inside, fma(real, real, imaginary * imaginary), 0.0)
            powers, frequencies = greater(power, powers), where(power > powers, frequency, frequencies)
            digit = 0.5
            while turns >= digit:  # count with the bits reversed
                turns, digit = turns - digit, 0.5 * digit
            turns += digit
    highest = -least(-powers)
    return least(where(powers == highest, frequencies, inf)), 2 / channels() * highest / variance


@kernel
def _fold(s: Guess, length: float, tick: float, shifts: Lanes, rows: Pointer, size: int) -> float:
    """Fill the rows, and give Σw Σw r²."""
    for row in range(0, size, WIDTH):
        store(rows, row, spread(0.0))
    weight = cost = spread(0.0)
    for i in range(0, s.problem.count, WIDTH):
        u, _, r, w = residual(s, i, 0)
        w = where(u <= length, w, 0.0)
        other = residual(s, i, 1)[2] if channels() == 2 else spread(0.0)
        pull, ticks = w * r, within(fma(u, 1 / tick, 0.5), 0.0, 2e9)
        weight, cost = weight + w, fma(pull, r, fma(w * other, other, cost))
        for k in range(WIDTH if some(w > 0.0) else 0):
            row, (cosine, sine) = whole(lane(ticks, k)) * ROW & size - 1, phasor(shifts * lane(u, k))
            real, imaginary = load(rows, row), load(rows, row + WIDTH)
            if channels() == 2:
                real = fma(sine, lane(w * other, k), real)
                imaginary = fma(cosine, lane(w * other, k), imaginary)
            store(rows, row, fma(cosine, lane(pull, k), real))
            store(rows, row + WIDTH, fma(sine, -lane(pull, k), imaginary))
    return total(weight) * total(cost)


@kernel
def _transform(rows: Pointer, size: int, count: float) -> None:
    """A radix-2 Fourier transform in each lane, in place. The rows end in bit-reversed order."""
    half = size >> 1
    while half >= ROW:
        cosine, sine = phasor(spread(-1 / count))
        across, up, real, imaginary = lane(cosine, 0), lane(sine, 0), 1.0, 0.0
        for first in range(0, half, ROW):
            for low in range(first, size, 2 * half):
                high = low + half
                a, b = load(rows, low), load(rows, low + WIDTH)
                c, d = load(rows, high), load(rows, high + WIDTH)
                store(rows, low, a + c)
                store(rows, low + WIDTH, b + d)
                store(rows, high, fma(a - c, real, (d - b) * imaginary))
                store(rows, high + WIDTH, fma(b - d, real, (a - c) * imaginary))
            real, imaginary = real * across - imaginary * up, real * up + imaginary * across
        half, count = half >> 1, 0.5 * count
