"""Small symmetric matrices, stored as their lower triangles row by row.

A factor is L D Lᵗ in the same shape, with D⁻¹ in place of L's unit diagonal. It needs no square roots and
does not depend on the units of the parameters. A zero in D⁻¹ takes that parameter out of the system.
"""

from ..jit.kernels import kernel
from ..jit.lanes import fma, keep_branch
from ..jit.memory import Pointer, shifted
from ..jit.records import Members
from .precision import SMALLEST


@kernel
def at(j: int, k: int) -> int:
    """The place of row j and column k ≤ j."""
    return (j * (j + 1) >> 1) + k


@kernel
def has(members: Members, j: int) -> bool:
    return members >> j & 1 != 0


@kernel
def dot(n: int, u: Pointer, v: Pointer) -> float:
    total = 0.0
    for j in range(n):
        total = fma(u[j], v[j], total)
    return total


@kernel
def factorise(n: int, matrix: Pointer, omitted: Members, least: float, factor: Pointer) -> bool:
    """Factorise `matrix`, with `factor` holding its diagonal as it is to be used.

    True if each pivot exceeds `least` times that diagonal entry of `matrix`. One that does not is omitted.
    """
    strong = True
    for j in range(n):
        row = shifted(factor, at(j, 0))
        for k in range(j):  # L D first
            row[k] = _less(matrix[at(j, k)], k, row, shifted(factor, at(k, 0)))
        pivot, out = row[j], omitted != 0 and has(omitted, j)
        for k in range(j):
            scaled = row[k] * factor[at(k, k)]
            pivot, row[k] = fma(-scaled, row[k], pivot), scaled
        row[j] = 1.0 / pivot
        if out or not pivot > least * matrix[at(j, j)]:
            keep_branch()
            strong, row[j] = strong and out, 0.0
    return strong


@kernel
def _less(total: float, n: int, u: Pointer, v: Pointer) -> float:
    for k in range(n):
        total = fma(-u[k], v[k], total)
    return total


@kernel
def forward(n: int, factor: Pointer, v: Pointer) -> float:
    """Replace v by D⁻¹L⁻¹v, and give vᵗ(L D Lᵗ)⁻¹v."""
    form = 0.0
    for j in range(n):
        v[j] = _less(v[j], j, shifted(factor, at(j, 0)), v)
    for j in range(n):
        scaled = v[j] * factor[at(j, j)]
        form, v[j] = fma(v[j], scaled, form), scaled
    return form


@kernel
def backward(n: int, factor: Pointer, v: Pointer) -> None:
    """Replace v by L⁻ᵗv. After `forward`, that solves the system."""
    for j in range(n - 1, 0, -1):
        u = v[j]
        for k in range(j):
            v[k] = fma(-factor[at(j, k)], u, v[k])


@kernel
def invert_factor(n: int, factor: Pointer, scale: float, out: Pointer) -> None:
    """Write `scale` times (L D Lᵗ)⁻¹ to the n × n matrix `out`, as Xᵗ D⁻¹ X with X = L⁻¹."""
    for j in range(n):  # X, in the lower half of `out`
        for k in range(j):
            out[j * n + k] = -factor[at(j, k)]
        for m in range(1, j):
            for k in range(m):
                out[j * n + k] = fma(-factor[at(j, m)], out[m * n + k], out[j * n + k])
    for j in range(n):  # row j of the inverse needs only the rows of X from j on
        inverse = scale * factor[at(j, j)]
        out[j * n + j] = 1.0
        for k in range(j + 1):
            out[j * n + k] *= inverse
        for m in range(j + 1, n):
            weight = scale * factor[at(m, m)] * out[m * n + j]
            for k in range(j + 1):
                out[j * n + k] = fma(weight, out[m * n + k], out[j * n + k])
        for k in range(j):
            out[k * n + j] = out[j * n + k]


@kernel
def absorb(n: int, root: Pointer, row: Pointer, weight: float) -> None:
    """Add weight · row rowᵗ to L D Lᵗ, with D itself on the diagonal of `root`. `row` is used up.

    These are Givens rotations without square roots (Gentleman, 1973). As the product is never formed, they
    lose half the digits that `factorise` does.
    """
    for k in range(n):
        before, leading = root[at(k, k)], row[k]
        after = fma(weight * leading, leading, before)
        if after > 4.0 * SMALLEST:
            inverse = 1.0 / after
            keep, take = before * inverse, weight * leading * inverse
            root[at(k, k)] = after
            weight *= keep
            for j in range(k + 1, n):
                entry, old = row[j], root[at(j, k)]
                row[j] = fma(-leading, old, entry)
                root[at(j, k)] = fma(keep, old, take * entry)
