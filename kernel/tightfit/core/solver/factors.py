"""Factors of B for some of the parameters: by Cholesky's method if that is safe, else from J itself."""

from ...jit.kernels import kernel, outlined
from ...jit.lanes import fma, sqrt
from ...jit.records import Members
from ..layout import EPSILON, State
from ..matrices import absorb, at, backward, factorise, has
from ..plugs import new_vector, parameters


@kernel
def cholesky(s: State, omitted: Members, damping: float) -> bool:
    n = parameters()
    for j in range(n):
        diagonal = s.here.curvature[at(j, j)]
        s.factor[at(j, j)] = fma(damping, s.scale[j], diagonal) if damping > 0.0 else diagonal
    s.omitted = omitted
    return factorise(n, s.here.curvature, omitted, s.weak_pivot, s.factor)


@outlined
def refactor(s: State, omitted: Members, damping: float) -> bool:
    """Factorise B + damping · scale without the omitted parameters. False if that needs `root` first."""
    if not s.orthogonal:
        return cholesky(s, omitted, damping)
    n, row = parameters(), new_vector()
    for j in range(n):
        for k in range(j + 1):
            s.factor[at(j, k)] = damping * s.scale[j] if j == k else 0.0
    for k in range(n):
        for j in range(n):
            row[j] = 0.0 if j < k or has(omitted, j) else 1.0 if j == k else s.root[at(j, k)]
        absorb(n, s.factor, row, s.root[at(k, k)])
    for j in range(n):
        s.factor[at(j, j)] = 0.0 if has(omitted, j) else 1.0 / (s.factor[at(j, j)] + 1e-300)
    s.omitted = omitted
    return True


@outlined
def factor_independent(s: State, omitted: Members) -> bool:
    """As `refactor`, and also omit each column of J that earlier ones give to within their errors."""
    s.tangled = 0
    if not refactor(s, omitted, 0.0):
        return False
    for k in range(parameters() if s.orthogonal else 0):
        if not has(s.omitted, k):
            group = _combination(s, k)
            if group:
                s.tangled |= group
                refactor(s, s.omitted | 1 << k, 0.0)
    return True


@kernel
def _combination(s: State, k: int) -> Members:
    """The parameters up to k in a combination that has no effect on the curve, if there is one."""
    n, share = parameters(), new_vector()
    for j in range(n):
        share[j] = 1.0 if j == k else 0.0
    backward(n, s.factor, share)
    error = 0.0
    for j in range(k + 1):
        share[j] = abs(share[j]) * sqrt(s.here.curvature[at(j, j)])
        error = fma(
            share[j], EPSILON * (16.0 + sqrt(s.here.points)) + s.differences.error[j] + s.doubt, error
        )
    if error * error * s.factor[at(k, k)] < 1.0:
        return 0
    group = 1 << k
    for j in range(k):
        if share[j] > 0.1 * sqrt(error * share[k]):
            group |= 1 << j
    return group
