"""b and B from the rows of a sweep. A row has J, then the force w (y − f), then w. b is line n of B.

A few sums take each row at once. Many would go to and from memory all the time, so the rows wait, and a
square tile of the sums takes them all. Either way a sum takes its rows in order, and gives the same bits.
"""

from ..jit.kernels import kernel, outlined, unrolled
from ..jit.lanes import Lanes, fma
from ..jit.memory import Pointer, shifted
from ..jit.records import Members
from .layout import Sums
from .matrices import at, has
from .plugs import channels, imaginary_zeros, new_strip, new_tile, parameters, real_zeros, tile


@kernel
def zeros(channel: int) -> Members:
    """The columns of J that are 0 whatever the parameters."""
    return imaginary_zeros() if channel else real_zeros()


@kernel
def row_of(rows: Pointer, r: int) -> Pointer:
    return shifted(rows, r * (parameters() + 2))


@kernel
def _line(sums: Sums, j: int) -> Pointer:
    return sums.gradient if j == parameters() else shifted(sums.curvature, at(j, 0))


@kernel
def _weighted(row: Pointer, j: int) -> Lanes:
    return row[j] if j == parameters() else row[parameters() + 1] * row[j]


@unrolled
def add_rows(sums: Sums, rows: Pointer, blocks: int) -> None:
    n = parameters()
    for j in range(n + 1):
        for k in range(min(j + 1, n)):
            for r in range(blocks * channels()):
                if not (has(zeros(r % channels()), j) or has(zeros(r % channels()), k)):
                    row, line = row_of(rows, r), _line(sums, j)
                    line[k] = fma(_weighted(row, j), row[k], line[k])


@outlined
def add_tiles(sums: Sums, rows: Pointer, blocks: int) -> None:
    n, count, strip, held = parameters(), blocks * channels(), new_strip(), new_tile()
    for j in range(0, n + 1, tile()):
        for r in range(count):
            for a in range(tile()):
                strip[r * tile() + a] = _weighted(row_of(rows, r), min(j + a, n))
        for k in range(0, min(j + 1, n), tile()):
            _move(sums, held, j, k, False)
            for r in range(count):
                _multiply(shifted(strip, r * tile()), row_of(rows, r), k, held)
            _move(sums, held, j, k, True)


@unrolled
def _move(sums: Sums, held: Pointer, j: int, k: int, back: bool) -> None:
    """What lies outside the triangle is worked out, and dropped."""
    n = parameters()
    for a in range(tile()):
        line = _line(sums, min(j + a, n))
        for b in range(tile()):
            if not back:
                held[a * tile() + b] = line[min(k + b, n - 1)]
            elif k + b <= j + a <= n and k + b < n:
                line[k + b] = held[a * tile() + b]


@unrolled
def _multiply(weighted: Pointer, row: Pointer, k: int, held: Pointer) -> None:
    for a in range(tile()):
        for b in range(tile()):
            held[a * tile() + b] = fma(weighted[a], row[min(k + b, parameters() - 1)], held[a * tile() + b])
