"""The strongest frequency in a window of a trace, in fixed memory whatever the number of points."""

from tightfit.jit.kernels import kernel, outlined
from tightfit.jit.lanes import Lanes, fma, greater, lane, load, spread, store, where

from ..jit.records import WIDTH
from .across import Array, at_most, ladder, least, phasor, whole
from .survey import Frame

MOST_ROWS = 128
ROW = 2 * WIDTH  # a row holds eight complex numbers, the real parts first
SCRATCH = MOST_ROWS * ROW
MOST_TICKS = 4 * MOST_ROWS  # in a window this long, frequencies come two to the width of a peak


@kernel
def point(x: Array, y: Array, i: int, frame: Frame) -> tuple[float, float, bool]:
    """The position and y - mean of one point, and whether it is usable."""
    position, value = (x[i] - frame.low) * (1.0 / frame.span), y[i] - frame.mean
    return position, value, (position - position) + (value - value) == 0


@outlined
def strongest(
    x: Array, y: Array, frame: Frame, length: float, tick: float, carrier: float, rows: Array
) -> tuple[float, float]:
    """The power per point and the frequency of the highest peak within 1/(2 tick) of the carrier.

    Points up to `length` are rounded to whole ticks and folded onto P rows. Lane l is first shifted down by
    carrier + l/(8 P tick), so that one transform of length P yields 8 P frequencies.
    """
    size, count = 2 * ROW, 2.0
    while size < SCRATCH and 4 * count * tick < length:
        size, count = 2 * size, 2 * count
    for row in range(0, size, WIDTH):
        store(rows, row, spread(0.0))
    shifts, points = fma(ladder(), 1 / (WIDTH * count * tick), carrier), 0.0
    for i in range(len(y)):
        position, value, good = point(x, y, i, frame)
        if good and position <= length:
            row = whole(fma(position, 1 / tick, 0.5)) * ROW & size - 1
            cosine, sine = phasor(shifts * position)
            store(rows, row, fma(cosine, value, load(rows, row)))
            store(rows, row + WIDTH, fma(sine, -value, load(rows, row + WIDTH)))
            points += 1.0
    _transform(rows, size, count)
    powers, frequencies = _highest(rows, size)
    return -least(-powers) / greater(points, 1.0), abs(at_most(powers, frequencies / tick + shifts))


@kernel
def _transform(rows: Array, size: int, count: float) -> None:
    """A radix-2 Fourier transform in each lane, in place. The rows end in bit-reversed order."""
    half = size >> 1
    while half >= ROW:
        cosine, sine = phasor(spread(-1 / count))
        turn, twiddle = complex(lane(cosine, 0), lane(sine, 0)), 1 + 0j
        for first in range(0, half, ROW):
            for low in range(first, size, 2 * half):
                high = low + half
                a, b = load(rows, low), load(rows, low + WIDTH)
                c, d = load(rows, high), load(rows, high + WIDTH)
                store(rows, low, a + c)
                store(rows, low + WIDTH, b + d)
                store(rows, high, fma(a - c, twiddle.real, (d - b) * twiddle.imag))
                store(rows, high + WIDTH, fma(b - d, twiddle.real, (a - c) * twiddle.imag))
            twiddle *= turn
        half, count = half >> 1, 0.5 * count


@kernel
def _highest(rows: Array, size: int) -> tuple[Lanes, Lanes]:
    """The highest power in each lane, and its frequency in cycles per tick, from -1/2 to 1/2."""
    powers, frequencies, frequency = spread(0.0), spread(0.0), 0.0
    for row in range(0, size, ROW):
        real, imaginary = load(rows, row), load(rows, row + WIDTH)
        power = fma(real, real, imaginary * imaginary)
        frequencies, powers = where(power > powers, frequency, frequencies), greater(power, powers)
        digit = 0.5
        while frequency >= digit:  # count with the bits reversed
            frequency, digit = frequency - digit, 0.5 * digit
        frequency += digit
    return powers, where(frequencies < 0.5, frequencies, frequencies - 1.0)
