"""From the solver's last state to the outcome of a fit. Only `verdict` decides a status."""

import math

from ..jit.kernels import kernel, outlined
from ..jit.lanes import greater, sqrt
from ..jit.memory import copy
from ..jit.records import Members
from .axes import size
from .bounds import move
from .joint import eliminate_for_errors
from .layout import HUBER, NORMAL, STEP, Outcome, Problem, Settings, State
from .likelihoods import smooth
from .matrices import at, has, invert_factor
from .plugs import likelihood, parameters
from .precision import ASTRAY, BLURRED, NEAR, SINGLE, SLACK, TINY
from .status import Cause, Status
from .sums import everyone, finite
from .ties import report_ties


@kernel
def verdict(s: State, unknown: Members, significance: float, variance: float) -> tuple[int, int, Members]:
    """The status, its cause, and the parameters to blame. `unknown` are those without a finite error."""
    level, probe, free = s.level, s.probe, everyone() & ~s.fixed
    near = s.progress.arrived or s.newton.distance <= greater(NEAR * level.variance, SLACK * level.floor)
    tangled = s.factors.tangled | s.newton.tangled  # the distance says nothing of what the step left out
    doubtful = (level.idle | probe.lost | tangled) & free
    if s.going:
        return Status.NOT_RUN.value, Cause.NONE.value, 0
    if not s.evaluations or not finite(s.here.size):
        return Status.INVALID_DATA.value, s.noise.cause, 0
    if level.dof < 0.0 or s.here.points == 0.0:
        return Status.TOO_FEW_POINTS.value, Cause.NONE.value, 0
    if not finite(s.here.cost) or not (level.usable or s.resume):
        return Status.NOT_FINITE.value, Cause.NONE.value, 0
    if s.resume:
        return Status.MAX_EVALUATIONS.value, Cause.NONE.value, 0
    if probe.edge:
        return Status.NOT_FINITE.value, Cause.EDGE.value, probe.edge
    if significance < s.least_significance:
        return Status.UNDETERMINED.value, Cause.NO_FEATURE.value, free
    if SINGLE and level.floor > BLURRED * variance:
        return Status.STALLED.value, Cause.ROUNDING.value, 0
    if not near:
        return Status.STALLED.value, Cause.RAN_AWAY.value if probe.lost else Cause.NONE.value, probe.lost
    if s.observed.indefinite:
        return Status.UNDETERMINED.value, Cause.NO_MINIMUM.value, free
    if probe.lost or (doubtful and _strayed(s, doubtful)):
        return Status.UNDETERMINED.value, Cause.RAN_AWAY.value, doubtful
    if doubtful:
        return (
            Status.UNDETERMINED.value,
            Cause.NO_EFFECT.value if level.idle & free else Cause.DEPENDENT.value,
            doubtful,
        )
    if unknown & free and (level.dof > 0.0 or finite(s.noise.variance)):
        return Status.UNDETERMINED.value, Cause.NO_ERROR.value, unknown & free
    return Status.CONVERGED.value, Cause.NONE.value, 0


@outlined
def _strayed(s: State, doubtful: Members) -> bool:
    """Whether they were lost on the way, rather than redundant from the start."""
    strayed = s.level.idle & s.level.awake & doubtful != 0 and s.newton.held == s.level.idle
    for j in range(parameters()):
        strayed |= has(doubtful & ~s.axes.linear, j) and abs(s.point[j]) > ASTRAY * abs(s.start[j]) > 0.0
    return strayed


@kernel
def report(s: State, problem: Problem, out: Outcome) -> None:
    """The last Gauss-Newton step is known, so it is taken, without a sweep. The state stays as it is."""
    n, settings, ended = parameters(), problem.settings, s.level.usable and not s.resume and not s.going
    stepping = ended and s.progress.arrived and _local(s, settings)
    cost, variance, unknown = s.here.cost if s.here.cost == s.here.cost else math.inf, s.noise.variance, 0
    copy(n, s.start, out.start)
    copy(n, s.point, out.values)
    if stepping and move(s, settings, s.newton.step, out.values) == 1.0:
        cost = greater(cost - s.newton.distance, 0.0)
    if variance == 0.0:
        variance = settings.unit if settings.absolute else cost * s.level.per_dof
    if not settings.absolute:  # noise below the rounding of the data is not known to be there
        variance = greater(variance, greater(0.01 * s.level.rounding, TINY))
    out.significance = 0.0
    left = s.progress.remainder if stepping else s.newton.distance
    out.distance = sqrt(left / variance) if ended or (s.resume and s.task == STEP) else math.inf
    close = not ended and not s.going and out.distance < 1.0 and likelihood() < HUBER
    if ended:
        out.significance = sqrt(greater(s.flat_cost - cost, 0.0) / variance)
    if ended or close:
        unknown = _write_errors(s, variance, out)
    out.status, out.cause, out.blamed = verdict(s, unknown, out.significance, variance)
    optimal = out.status == Status.CONVERGED.value or out.status == Status.UNDETERMINED.value
    out.undetermined = out.blamed if optimal else 0
    if not settings.absolute and s.level.dof <= 0.0:
        variance, out.significance = math.inf, 0.0
    trusted = optimal or (close and not s.factors.omitted & ~s.fixed)
    if not trusted or s.probe.hidden or variance == math.inf:  # a hidden column would add to the errors
        unknown = -1
    if unknown | out.undetermined:
        _mark_unknown(out, unknown | out.undetermined, s.fixed, unknown == -1)
    out.at_bound, per_unit = _at_bound(s, settings, out) if s.walled else 0, 1.0 / settings.unit
    out.chi_square, out.variance = cost * per_unit, variance * per_unit
    out.pearson = (cost if likelihood() == NORMAL else s.here.pearson) * per_unit
    out.dof, out.evaluations = int(s.level.dof), s.evaluations
    out.culprit = s.probe.culprit if out.cause == Cause.EDGE.value else -1 if s.level.usable else s.culprit
    report_ties(problem, out)
    eliminate_for_errors(s, problem, out)


@kernel
def refuse(out: Outcome, cause: int) -> None:
    """For a caller that knows more than one fit does: this optimum is not the answer."""
    fixed = 0
    for j in range(parameters()):
        fixed |= (out.errors[j] == 0.0) << j
    out.status, out.cause = Status.UNDETERMINED.value, cause
    out.blamed = out.undetermined = everyone() & ~fixed
    _mark_unknown(out, -1, fixed, True)


@kernel
def _local(s: State, settings: Settings) -> bool:
    """Where errors are huge, a tiny fraction of them can reach beyond the quadratic model."""
    for j in range(0 if s.progress.remainder < s.newton.distance else parameters()):
        before = abs(s.step.change[j]) if s.progress.steady else 0.0
        if not (has(s.axes.linear, j) or abs(s.newton.step[j]) <= greater(before, 1e-3 * abs(size(s, j)))):
            return False
    return smooth(s, settings) and not (s.probe.lost | s.factors.tangled)


@kernel
def _write_errors(s: State, variance: float, out: Outcome) -> Members:
    """4.54. It gives the parameters whose errors are not finite."""
    n, inverse, unknown = parameters(), 1.0 / variance, 0
    invert_factor(n, s.factor, variance, out.covariance)
    for j in range(n):
        out.errors[j] = sqrt(out.covariance[j * n + j]) * s.axes.unit[j]
        unknown |= (not 0.0 < out.errors[j] < math.inf) << j
        for k in range(j + 1):
            out.information[j * n + k] = out.information[k * n + j] = s.here.curvature[at(j, k)] * inverse
    for k in range(n * n if s.axes.rescaled else 0):
        out.covariance[k] = out.covariance[k] * s.axes.unit[k // n] * s.axes.unit[k % n]
        out.information[k] = out.information[k] * s.axes.per_unit[k // n] * s.axes.per_unit[k % n]
    return unknown


@kernel
def _at_bound(s: State, settings: Settings, out: Outcome) -> Members:
    members = 0
    for j in range(parameters()):
        members |= ((out.values[j] == settings.lower[j]) | (out.values[j] == settings.upper[j])) << j
    return members & s.walled & ~s.fixed


@outlined
def _mark_unknown(out: Outcome, unknown: Members, fixed: Members, wholly: bool) -> None:
    n = parameters()
    for j in range(n):
        if has(unknown | fixed, j):
            for k in range(n):
                out.covariance[j * n + k] = out.covariance[k * n + j] = 0.0
            out.errors[j] = out.covariance[j * n + j] = 0.0 if has(fixed, j) else math.inf
    for k in range(n * n if wholly else 0):
        out.information[k] = 0.0
