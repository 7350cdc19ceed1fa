"""What to make of a sweep: take its point, or reject it and trust the quadratic model less."""

import math

from ...jit.kernels import kernel, outlined
from ...jit.lanes import fma, greater, lesser
from ...jit.memory import as_floats
from ..layout import ADOPT, ARRIVE, DONE, LOCATE, PLAN, PROPOSE, TRY, Settings, State
from ..matrices import at, copy, has
from ..plugs import central, parameters, rescale, retune, sums_length
from ..status import Status
from .steps import strike
from .sums import erase, finite, sound

SWITCHED_OFF = 1e-6  # of a diagonal entry of B, in one step


@kernel
def arrive(s: State) -> int:
    """Take a point with nothing to compare it to: the start, or the same point under another cost."""
    there, free = s.there, 0
    for j in range(parameters()):
        free += not has(s.fixed, j)
    s.dof, s.last_distance, s.beyond_distance = there.points - free, math.inf, math.inf
    s.per_dof, s.per_point = 1.0 / greater(s.dof, 1.0), 1.0 / there.points
    if not finite(there.size):
        s.status = Status.INVALID_DATA.value
        return LOCATE
    if s.dof < 0.0 or there.points == 0.0:
        s.status = Status.TOO_FEW_POINTS.value
        return DONE
    if not finite(there.cost):
        s.status = Status.NOT_FINITE.value
        return LOCATE
    return ADOPT


@kernel
def adopt(s: State, settings: Settings) -> int:
    copy(parameters(), s.trial, s.point)
    copy(sums_length(), as_floats(s.there), as_floats(s.here))
    s.orthogonal = 0
    if retune(s, settings, False) or rescale(s, settings):
        return ARRIVE
    if s.blind:
        erase(s.here, s.blind)
    if (s.phase != TRY or central()) and not sound(s.here):
        s.status = Status.NOT_FINITE.value
        return LOCATE
    return PLAN


@kernel
def judge(s: State) -> int:
    fall, faded, total = s.here.cost - s.there.cost, False, s.there.cost
    for j in range(parameters()):
        diagonal = s.there.curvature[at(j, j)]
        faded |= diagonal < SWITCHED_OFF * s.here.curvature[at(j, j)]
        total += 0.0 if central() and has(s.blind, j) else diagonal
    if not finite(total) or (faded and _switches_off(s)):
        s.radius = 0.25 * lesser(s.radius, s.length)
        return PROPOSE
    unresolved = s.predicted <= s.resolution
    if unresolved and fall >= -s.resolution:
        if s.cut:
            s.last_distance = math.inf
            return ADOPT
        fall = _fall_by_gradients(s)
    if fall < 0.25 * s.predicted:
        parabola = greater(0.1, lesser(0.5, s.slope / (s.slope + s.slope - fall)))
        s.radius = lesser(s.radius, s.length) * (0.5 if fall >= 0.0 else parabola)
    elif (fall >= 0.75 * s.predicted or s.full) and not s.cut:
        s.radius = 2.0 * s.length
    if fall > 1e-4 * s.predicted:
        return ADOPT
    copy(parameters(), s.there.gradient, s.beyond)
    s.beyond_distance = s.predicted
    return strike(s) if unresolved else PROPOSE


@kernel
def _fall_by_gradients(s: State) -> float:
    """The trapezoid rule, which is exact for a quadratic cost and keeps its digits over a tiny step."""
    fall = 0.0
    for j in range(parameters()):
        if not has(s.held, j):
            fall = fma(s.here.gradient[j] + s.there.gradient[j], s.trial[j] - s.point[j], fall)
    return fall


@outlined
def _switches_off(s: State) -> bool:
    """A step that takes the effect of one parameter away lands on a plateau, however well the cost fell."""
    least, most = math.inf, 0.0
    for j in range(parameters()):
        if not has(s.idle | s.lost, j):
            kept = s.there.curvature[at(j, j)] / s.here.curvature[at(j, j)]
            least, most = lesser(kept, least), greater(kept, most)
    if least >= SWITCHED_OFF * lesser(1.0, most) or s.there.cost < SWITCHED_OFF * s.here.cost:
        return False
    s.refusals += s.cut
    return not (s.cut and s.refusals > 3)  # the optimum may well be on that bound
