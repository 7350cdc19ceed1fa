"""A banded matrix times several rows of a table: the whitening of correlated data, or a convolution."""

from ..jit.kernels import kernel, unrolled
from ..jit.lanes import first_lanes, fma, load, load_some, spread, store, where
from ..jit.memory import Pointer, constant, shifted, stack
from ..jit.records import WIDTH

# Up to so many rows, and two blocks, share each number that is loaded. Their sums stay in registers.
ROWS = 6
SUMS = 2 * ROWS * WIDTH
registers = constant("registers")  # how many sets of lanes they can hold, beside the operands
Tile = tuple[Pointer, int, int]  # the sums, of so many rows and blocks
Band = tuple[Pointer, int, Pointer, int, int]  # the matrix, its step, and the rows with their length and last


@kernel
def stride(count: int) -> int:
    """The length of a row."""
    return count + WIDTH - 1 & -WIDTH


@kernel
def multiply(
    matrix: Pointer, step: int, least: int, most: int, count: int, rows: int, source: Pointer, target: Pointer
) -> None:
    """target[i] = Σ matrix[k step + i] source[k] over least ≤ i − k ≤ most, for each row, with k rising.

    A step of −1 convolves. It goes from the last point back, so with `least` ≥ 0 it may work in place.
    `rows` is a constant.
    """
    height = (rows - 1) // ((rows - 1) // ROWS + 1) + 1
    blocks = 2 if 2 * height <= registers() else 1
    tile, span, length = (stack(SUMS), height, blocks), blocks * WIDTH, stride(count)
    for first in range(0, rows, height):
        last, inputs = min(rows - first, height) - 1, shifted(source, first * length)
        for i in range(count - 1 & -span, -1, -span):
            low, high = max(i - most, 0), min(i + span - least, count)
            inner = min(max(i + span - 1 - most, low), high)  # from here to `outer`, no lane is left out
            outer = max(min(i - least + 1, high), inner) if i + span <= count else inner
            band, edges = (
                (shifted(matrix, i), step, inputs, length, last),
                (least - i, most + 1 - i, count - i),
            )
            _clear(tile)
            _add_edge(tile, band, low, inner, edges)
            for k in range(inner, outer):
                _add(tile, band, k, 0, span)
            _add_edge(tile, band, outer, high, edges)
            _keep(tile, shifted(target, first * length + i), length, last, count - i)


@kernel
def _add_edge(tile: Tile, band: Band, low: int, high: int, edges: tuple[int, int, int]) -> None:
    for k in range(low, high):
        _add(tile, band, k, k + edges[0], min(k + edges[1], edges[2]))


@unrolled
def _clear(tile: Tile) -> None:
    for place in range(tile[1] * tile[2]):
        store(tile[0], place * WIDTH, spread(0.0))


@unrolled
def _add(tile: Tile, band: Band, k: int, low: int, high: int) -> None:
    """To the lanes from `low` to below `high` alone, so that a NaN stays within the band."""
    (sums, height, blocks), (matrix, step, inputs, length, last) = tile, band
    for b in range(blocks):
        live = first_lanes(high - b * WIDTH) & ~first_lanes(low - b * WIDTH)
        entries = load_some(matrix, k * step + b * WIDTH, live, 0.0)
        for r in range(height):
            before = load(sums, (r * blocks + b) * WIDTH)
            after = fma(entries, inputs[min(r, last) * length + k], before)
            store(sums, (r * blocks + b) * WIDTH, where(live, after, before))


@unrolled
def _keep(tile: Tile, target: Pointer, length: int, last: int, left: int) -> None:
    sums, height, blocks = tile
    for r in range(height):
        for b in range(blocks):
            if r <= last and b * WIDTH < left:
                store(target, r * length + b * WIDTH, load(sums, (r * blocks + b) * WIDTH))
