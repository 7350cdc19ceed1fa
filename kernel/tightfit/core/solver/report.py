"""From the solver's last state to the outcome of a fit."""

import math

from ..jit import kernel, outlined
from ..lanes import fma, greater, sqrt
from ..layout import Members, Outcome, Settings, State
from ..matrices import at, has, invert_factor
from ..plugs import parameters
from ..status import Status
from .steps import clip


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
    invert_factor(n, s.factor, variance, out.covariance)
    at_bound, inverse = 0, 1.0 / variance if converged else 0.0
    unknown = undetermined if converged else (1 << n) - 1
    for j in range(n):
        p = out.values[j] = clip(settings, j, s.point[j] + s.newton[j]) if stepping else s.point[j]
        at_bound |= ((p == settings.lower[j]) | (p == settings.upper[j])) << j
        error = out.errors[j] = sqrt(out.covariance[j * n + j])
        unknown |= (not 0.0 < error < math.inf) << j
        for k in range(j + 1):
            entry = s.here.curvature[at(j, k)] * inverse if converged else 0.0
            out.information[j * n + k] = out.information[k * n + j] = entry
    if unknown:
        _mark_unknown(out, unknown, s.fixed)
    if undetermined:
        s.status = Status.UNDETERMINED.value
    out.chi_square, out.pearson = cost / settings.unit, s.here.pearson / settings.unit
    out.variance, out.dof, out.evaluations = variance / settings.unit, int(s.dof), s.evaluations
    out.status, out.culprit, out.undetermined, out.at_bound = (
        s.status,
        s.culprit,
        undetermined,
        at_bound & ~s.fixed,
    )


@kernel
def _local(s: State) -> bool:
    """Where errors are huge, a tiny fraction of them can reach beyond the quadratic model."""
    square, slight = 0.0, True
    for j in range(parameters()):
        square = fma(s.scale[j] * s.newton[j], s.newton[j], square)
        slight &= abs(s.newton[j]) <= 1e-3 * abs(s.point[j])
    return slight | (square <= s.radius * s.radius < math.inf)


@outlined
def _mark_unknown(out: Outcome, unknown: Members, fixed: Members) -> None:
    n = parameters()
    for j in range(n):
        if has(unknown | fixed, j):
            for k in range(n):
                out.covariance[j * n + k] = out.covariance[k * n + j] = 0.0
            out.errors[j] = out.covariance[j * n + j] = 0.0 if has(fixed, j) else math.inf
