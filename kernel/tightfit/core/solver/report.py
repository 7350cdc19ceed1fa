"""From the solver's last state to the outcome of a fit."""

import math

from ...jit.kernels import kernel, outlined
from ...jit.lanes import greater, sqrt
from ...jit.records import Members
from ..layout import Outcome, Settings, State
from ..matrices import at, has, invert_factor
from ..plugs import parameters
from ..status import Status
from .steps import clip, square_length


@kernel
def report(s: State, settings: Settings, out: Outcome) -> None:
    """The last Gauss-Newton step is known, so it is taken, without a sweep."""
    n, converged = parameters(), s.status == Status.CONVERGED.value
    undetermined = (s.idle | s.lost | s.tangled) & ~s.fixed if converged else 0
    stepping = converged and not undetermined and s.distance > 0.0 and _local(s)
    cost = greater(s.here.cost - s.distance, 0.0) if stepping else s.here.cost
    variance = s.noise.variance
    if variance == 0.0:
        variance = settings.unit if settings.absolute else cost / s.dof
    if not settings.absolute:  # noise below the rounding of the data is not known to be there
        variance = greater(variance, greater(0.01 * s.rounding, 1e-290)) if s.dof > 0.0 else math.inf
    inverse, per_unit = 1.0 / variance, 1.0 / settings.unit
    unknown, at_bound = undetermined if converged else (1 << n) - 1, 0
    for j in range(n):
        out.values[j] = s.point[j] + s.newton[j] if stepping else s.point[j]
    for j in range(n if s.bounded else 0):
        p = out.values[j] = clip(settings, j, out.values[j])
        at_bound |= ((p == settings.lower[j]) | (p == settings.upper[j])) << j
    if converged:
        invert_factor(n, s.factor, variance, out.covariance)
        for j in range(n):
            error = out.errors[j] = sqrt(out.covariance[j * n + j])
            unknown |= (not 0.0 < error < math.inf) << j
            for k in range(j + 1):
                out.information[j * n + k] = out.information[k * n + j] = s.here.curvature[at(j, k)] * inverse
    else:
        for k in range(n * n):
            out.information[k] = 0.0
    if unknown:
        _mark_unknown(out, unknown, s.fixed)
    if undetermined:
        s.status = Status.UNDETERMINED.value
    out.chi_square, out.pearson = cost * per_unit, s.here.pearson * per_unit
    out.variance, out.dof, out.evaluations = variance * per_unit, int(s.dof), s.evaluations
    out.status, out.culprit = s.status, s.culprit
    out.undetermined, out.at_bound = undetermined, at_bound & ~s.fixed


@kernel
def _local(s: State) -> bool:
    """Where errors are huge, a tiny fraction of them can reach beyond the quadratic model."""
    if square_length(s, s.newton) <= s.radius * s.radius < math.inf:
        return True
    slight = True
    for j in range(parameters()):
        slight &= abs(s.newton[j]) <= 1e-3 * abs(s.point[j])
    return slight


@outlined
def _mark_unknown(out: Outcome, unknown: Members, fixed: Members) -> None:
    n = parameters()
    for j in range(n):
        if has(unknown | fixed, j):
            for k in range(n):
                out.covariance[j * n + k] = out.covariance[k * n + j] = 0.0
            out.errors[j] = out.covariance[j * n + j] = 0.0 if has(fixed, j) else math.inf
