"""Variable projection (Golub and Pereyra, 1973): the linear parameters, solved for with the others held.

The sums of any sweep hold what that needs. It is done only where it pays, so a good start costs no more.
"""

from ..jit.kernels import kernel, outlined
from ..jit.lanes import fma, greater
from ..jit.linking import only_if
from ..jit.memory import Pointer, copy
from .axes import size
from .bounds import clip
from .layout import LINEAR, NEWTON, NORMAL, STEP, Settings, State, Sums
from .matrices import at, backward, factorise, forward, has
from .plugs import likelihood, new_triangle, new_vector, parameters
from .precision import FAR, FORESEEN, GOOD, MOST_PROJECTIONS, NO_PIVOT, POOR
from .sums import everyone, sound


@outlined
def solve_linear(s: State, settings: Settings, sums: Sums, origin: Pointer, change: Pointer) -> float:
    """The fall in cost that they promise. One that would cross its bound is held."""
    n, factor, held = parameters(), new_triangle(), ~s.axes.linear | s.differences.blind
    while True:
        copy(at(n, 0), sums.curvature, factor)
        for j in range(n):
            change[j] = 0.0 if has(held, j) else sums.gradient[j]
        factorise(n, sums.curvature, held, NO_PIVOT, factor)
        gain, before = forward(n, factor, change), held
        backward(n, factor, change)
        for j in range(n):
            end = fma(change[j], s.axes.unit[j], origin[j])
            held |= (clip(settings, j, end) != end) << j
        if held == before:
            return gain


@kernel
def eliminate(s: State, columns: Pointer) -> None:
    """The square of each column of J; for a nonlinear parameter, less what the linear ones can do."""
    n, factor, column, curvature = parameters(), new_triangle(), new_vector(), s.here.curvature
    copy(at(n, 0), curvature, factor)
    factorise(n, curvature, ~s.axes.linear, NO_PIVOT, factor)
    for j in range(n):
        columns[j] = diagonal = curvature[at(j, j)]
        if not has(s.axes.linear, j):
            for k in range(n):
                column[k] = curvature[at(max(j, k), min(j, k))]
            columns[j] = greater(diagonal - forward(n, factor, column), NO_PIVOT * diagonal)


@kernel
def _far(s: State, change: Pointer) -> bool:
    for j in range(parameters()):
        if has(s.axes.amplitudes, j) and abs(change[j]) > FAR * abs(size(s, j)):
            return True
    return False


@kernel
def step_linearly(s: State, settings: Settings) -> bool:
    """Move the linear parameters alone, if an amplitude is so far off that the rest of J misleads.

    A start keeps its amplitudes unless they are most of what is wrong: a misplaced term would lose its sign.
    """
    step = s.step
    if step.rejected or not _far(s, s.newton.step):
        return False
    step.slope = step.predicted = solve_linear(s, settings, s.here, s.point, step.change)
    least = 0.0 if s.region.steps else GOOD * s.newton.distance
    return _far(s, step.change) and step.predicted > greater(least, s.level.variance)


@only_if("foresight")
@kernel
def foresee(s: State, settings: Settings) -> bool:
    """The sums after that step follow from those at the point. False if a sweep must give them."""
    n, here, there, growth = parameters(), s.here, s.there, new_vector()
    if s.step.kind != LINEAR or s.task != STEP or everyone() & ~(settings.proportional | s.fixed):
        return False
    there.cost = here.cost - s.step.predicted
    for j in range(n):
        growth[j], slope = 1.0, here.gradient[j]
        for k in range(n):
            growth[j] = s.trial[k] / s.point[k] if settings.owners[j] == 1 << k else growth[j]
            slope = fma(-here.curvature[at(max(j, k), min(j, k))], s.step.change[k], slope)
        there.gradient[j] = growth[j] * slope
        for k in range(j + 1):
            there.curvature[at(j, k)] = growth[j] * growth[k] * here.curvature[at(j, k)]
    return there.cost > FORESEEN * here.cost and sound(there) and not s.level.idle & ~s.fixed


@kernel
def project(s: State, settings: Settings) -> bool:
    """True if the trial has moved. One that is good enough already gets credit for what this would gain."""
    step, fall, change = s.step, s.here.cost - s.there.cost, new_vector()
    if not fall < (POOR if step.kind == NEWTON else GOOD) * step.predicted - s.level.resolution:
        return False
    if step.kind >= LINEAR or step.projections == MOST_PROJECTIONS or not s.axes.amplitudes:
        return False
    if (
        step.kind == NEWTON and s.region.steps == 1 and fall < 0.0
    ):  # it was tried only in hope of a good start
        return False
    step.credit = solve_linear(s, settings, s.there, s.trial, change)
    if fall > 0.0 and step.projections:  # they have had their chance, and may promise the same for ever
        step.credit = 0.0
    if fall > 0.0 or not step.credit > (0.9 if likelihood() == NORMAL else 0.25) * -fall:
        return False
    for j in range(parameters()):
        s.trial[j] = fma(change[j], s.axes.unit[j], s.trial[j])
    step.projections, step.credit = step.projections + 1, 0.0
    return True
