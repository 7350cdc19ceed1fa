"""A banded matrix times several rows of a table: the whitening of correlated data, or a convolution."""

from ..jit.kernels import kernel, outlined, unrolled
from ..jit.lanes import first_lanes, fma, load, load_some, spread, store, where
from ..jit.memory import Pointer, shifted, stack
from ..jit.records import WIDTH

# So many rows and blocks share each number that is loaded, and their sums stay in registers.
ROWS, BLOCKS = 4, 2
SPAN = BLOCKS * WIDTH
SUMS = ROWS * SPAN


@kernel
def stride(count: int) -> int:
    """The length of a row."""
    return count + WIDTH - 1 & -WIDTH


@outlined
def multiply(
    matrix: Pointer, step: int, least: int, most: int, count: int, rows: int, source: Pointer, target: Pointer
) -> None:
    """target[i] = Σ matrix[k step + i] source[k] over least ≤ i − k ≤ most, for each row, with k rising.

    A step of −1 convolves. It goes from the last point back, so with `least` ≥ 0 it may work in place.
    """
    sums, length = stack(SUMS), stride(count)
    for first in range(0, rows, ROWS):
        last, inputs = min(rows - first, ROWS) - 1, shifted(source, first * length)
        for i in range(count - 1 & -SPAN, -1, -SPAN):
            _clear(sums)
            inner = i + SPAN - 1 - most, i - least if i + SPAN <= count else -1  # where no lane is left out
            for k in range(max(i - most, 0), min(i + SPAN - least, count)):
                column, values = shifted(matrix, k * step + i), shifted(inputs, k)
                if inner[0] <= k <= inner[1]:
                    _add(sums, column, values, length, last, 0, SPAN)
                else:
                    _add(sums, column, values, length, last, k + least - i, min(k + most + 1, count) - i)
            _keep(sums, shifted(target, first * length + i), length, last, count - i)


@unrolled
def _clear(sums: Pointer) -> None:
    for place in range(ROWS * BLOCKS):
        store(sums, place * WIDTH, spread(0.0))


@unrolled
def _add(
    sums: Pointer, column: Pointer, values: Pointer, length: int, last: int, low: int, high: int
) -> None:
    """To the lanes from `low` to below `high` alone, so that a NaN stays within the band."""
    for b in range(BLOCKS):
        live = first_lanes(high - b * WIDTH) & ~first_lanes(low - b * WIDTH)
        entries = load_some(column, b * WIDTH, live, 0.0)
        for r in range(ROWS):
            before = load(sums, r * SPAN + b * WIDTH)
            after = fma(entries, values[min(r, last) * length], before)
            store(sums, r * SPAN + b * WIDTH, where(live, after, before))


@unrolled
def _keep(sums: Pointer, target: Pointer, length: int, last: int, left: int) -> None:
    for r in range(ROWS):
        for b in range(BLOCKS):
            if r <= last and b * WIDTH < left:
                store(target, r * length + b * WIDTH, load(sums, r * SPAN + b * WIDTH))
