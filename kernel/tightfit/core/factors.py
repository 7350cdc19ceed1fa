"""Factors of B for some of the parameters: by Cholesky's method if that is safe, else from J itself."""

from ..jit.kernels import kernel, outlined
from ..jit.lanes import fma, greater, sqrt
from ..jit.memory import Pointer, copy
from ..jit.records import Members
from .layout import State
from .matrices import absorb, at, backward, factorise, forward, has
from .plugs import new_vector, parameters
from .precision import EPSILON, SLACK, TINY, WEAK_PIVOT


@kernel
def factorise_fresh(s: State) -> bool:
    """Factorise the B of the last sweep. False if a pivot is weak, and that sweep was not a careful one."""
    factors, rooted = s.factors, s.factors.careful != 0
    factors.orthogonal, factors.tangled = not _cholesky(s, s.level.idle, 0.0), 0
    factors.careful = factors.orthogonal | s.axes.rescaled
    if rooted:
        copy(at(parameters(), 0), s.next_root, s.root)
    return rooted or not factors.orthogonal


@kernel
def solve(s: State, step: Pointer) -> float:
    """Solve for b with the present factor, and give b · step."""
    copy(parameters(), s.here.gradient, step)
    slope = forward(parameters(), s.factor, step)
    backward(parameters(), s.factor, step)
    return slope


@kernel
def _cholesky(s: State, omitted: Members, damping: float) -> bool:
    for j in range(parameters()):
        diagonal = s.here.curvature[at(j, j)]
        s.factor[at(j, j)] = fma(damping, s.region.metric[j], diagonal) if damping > 0.0 else diagonal
    s.factors.omitted, s.factors.damped = omitted, damping > 0.0
    return factorise(
        parameters(), s.here.curvature, omitted, greater(s.differences.weak_pivot, WEAK_PIVOT), s.factor
    )


@kernel
def refactor(s: State, omitted: Members, damping: float) -> None:
    """Factorise B + damping · metric, without the omitted parameters."""
    if s.factors.orthogonal:
        _rotate(s, omitted, damping)
    else:
        _cholesky(s, omitted, damping)


@outlined
def _rotate(s: State, omitted: Members, damping: float) -> None:
    n, row = parameters(), new_vector()
    for j in range(n):
        for k in range(j + 1):
            s.factor[at(j, k)] = damping * s.region.metric[j] if j == k and damping else 0.0
    for k in range(n):
        for j in range(n):
            row[j] = 0.0 if j < k or has(omitted, j) else 1.0 if j == k else s.root[at(j, k)]
        absorb(n, s.factor, row, s.root[at(k, k)])
    for j in range(n):
        s.factor[at(j, j)] = 0.0 if has(omitted, j) else 1.0 / (s.factor[at(j, j)] + TINY)
    s.factors.omitted, s.factors.damped = omitted, damping > 0.0


@outlined
def factorise_independent(s: State, omitted: Members) -> None:
    """As `refactor`, and also omit each column of J that earlier ones give to within their errors."""
    s.factors.tangled = 0
    refactor(s, omitted, 0.0)
    for k in range(parameters() if s.factors.orthogonal else 0):
        group = 0 if has(s.factors.omitted, k) else _combination(s, k)
        if group:
            s.factors.tangled |= group
            refactor(s, s.factors.omitted | 1 << k, 0.0)


@kernel
def _combination(s: State, k: int) -> Members:
    """The parameters up to k in a combination that has no effect on the curve, if there is one."""
    n, share, error, group = parameters(), new_vector(), 0.0, 1 << k
    for j in range(n):
        share[j] = 1.0 if j == k else 0.0
    backward(n, s.factor, share)
    for j in range(k + 1):
        share[j] = abs(share[j]) * sqrt(s.here.curvature[at(j, j)])
        error = fma(share[j], EPSILON * (SLACK + sqrt(s.here.points)) + 4.0 * s.differences.error[j], error)
    for j in range(k):
        group |= (share[j] > SLACK * error) << j
    return group if error * error * s.factor[at(k, k)] >= 1.0 else 0
