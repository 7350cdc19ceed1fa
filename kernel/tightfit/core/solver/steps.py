"""Choosing a step: Gauss-Newton's if it can be trusted, else a shorter one (Moré, 1978), within bounds."""

import math

from ...jit.kernels import kernel, outlined
from ...jit.lanes import fma, greater, lesser, rough_root, sqrt
from ...jit.memory import Pointer
from ...jit.records import Members
from ..layout import CLOSE, EPSILON, PLAN, PROPOSE, RESCUE, TRIANGULATE, TRY, Settings, State
from ..matrices import at, backward, copy, dot, forward, has
from ..plugs import new_vector, parameters
from .factors import cholesky, factor_independent, refactor

NO_EFFECT = 1e-290  # a diagonal entry of B below this has lost its digits to underflow
NEAR = 1e-6  # a thousandth of a standard error, squared
MEMORY = 64  # of the scale, in shortened steps
ENDGAME, MOST_STRIKES = 100.0, 12


@kernel
def plan(s: State, settings: Settings) -> int:
    """Find the Gauss-Newton step and the distance to the optimum, and stop if that is small."""
    n, here = parameters(), s.here
    strong = cholesky(s, 0, 0.0)  # first, so that all else is done while its divisions wait for one another
    s.distance = solve(s, s.newton)
    effect, idle = here.size, 0
    for j in range(n):
        diagonal, p = here.curvature[at(j, j)], s.point[j]
        s.scale[j] = greater(diagonal, s.scale[j])
        effect = fma(diagonal * p, p, effect)
        idle |= (diagonal < NO_EFFECT) << j
    s.idle, s.floor = idle, settings.epsilon * settings.epsilon * effect
    s.rounding = settings.epsilon * settings.epsilon * here.size * s.per_point
    cost = abs(here.cost)  # beyond the edge, that of counts can be negative
    s.variance = greater(lesser(cost * s.per_dof, s.noise.ceiling), s.rounding)
    s.resolution = 16.0 * (rough_root(cost, s.floor) + s.floor + EPSILON * cost)
    if idle | s.lost | s.orthogonal or (s.bounded and not _inside(s.point, settings, True)):
        if not _newton_with_care(s, settings):
            return TRIANGULATE
    else:
        s.held = s.tangled = 0
        if not strong:
            return TRIANGULATE
    if s.distance <= greater(settings.tolerance * settings.tolerance * s.variance, 0.01 * s.rounding):
        return CLOSE
    if s.distance <= ENDGAME * s.resolution:  # the cost hardly shows progress: go on while the distance does
        if s.distance >= s.last_distance:
            return strike(s)
        if s.last_distance == math.inf:
            s.radius, s.strikes = math.inf, 0
        s.last_distance = s.distance
    return PROPOSE


@kernel
def _inside(values: Pointer, settings: Settings, strictly: bool) -> bool:
    inside = True
    for j in range(parameters()):
        p, lower, upper = values[j], settings.lower[j], settings.upper[j]
        inside &= (lower < p) & (p < upper) if strictly else (lower <= p) & (p <= upper)
    return inside


@kernel
def near(s: State) -> bool:
    """Whether the point will do if no better can be found."""
    return s.distance <= greater(NEAR * s.variance, 16.0 * s.floor)


@kernel
def faint(s: State) -> Members:
    """Parameters whose whole value hardly shows in the curve: they are next to zero, or have run away."""
    members, least = 0, greater(NEAR * s.variance, 100.0 * s.rounding)
    for j in range(parameters()):
        p = s.point[j]
        members |= ((s.here.curvature[at(j, j)] * p * p <= least) & (p != 0.0)) << j
    return members & ~s.idle


@kernel
def strike(s: State) -> int:
    s.strikes += 1
    return RESCUE if near(s) or s.strikes > MOST_STRIKES else PROPOSE


@kernel
def solve(s: State, step: Pointer) -> float:
    """Solve for b with the present factor, and give b · step."""
    copy(parameters(), s.here.gradient, step)
    slope = forward(parameters(), s.factor, step)
    backward(parameters(), s.factor, step)
    return slope


@outlined
def _blocked(s: State, settings: Settings, direction: Pointer) -> Members:
    members = 0
    for j in range(parameters()):
        down, up = s.point[j] <= settings.lower[j], s.point[j] >= settings.upper[j]
        members |= (down & (direction[j] < 0.0) | up & (direction[j] > 0.0)) << j
    return members


@outlined
def _newton_with_care(s: State, settings: Settings) -> bool:
    """Hold each parameter that has no effect, or that the gradient or the step presses against its bound."""
    held = s.idle | s.lost | _blocked(s, settings, s.here.gradient)
    while factor_independent(s, held):
        s.distance, s.held = solve(s, s.newton), held
        blocked = _blocked(s, settings, s.newton) & ~held
        if not blocked:
            return True
        held |= blocked
    return False


@kernel
def square_length(s: State, step: Pointer) -> float:
    total = 0.0
    for j in range(parameters()):
        total = fma(s.scale[j] * step[j], step[j], total)
    return total


@kernel
def propose(s: State, settings: Settings) -> int:
    n, square = parameters(), square_length(s, s.newton)
    s.full = square < 1.21 * s.radius * s.radius
    if s.full:
        s.length = sqrt(square)
        copy(n, s.newton, s.step)
        s.slope = s.predicted = s.distance
    elif _give_up_runaways(s):
        return PLAN
    elif not _shorten(s, settings):
        return RESCUE
    for j in range(n):
        s.trial[j] = s.point[j] + s.step[j]
    s.cut = s.bounded and not _inside(s.trial, settings, False)
    if s.cut:
        _stop_at_bound(s, settings)
    return TRY


@outlined
def _give_up_runaways(s: State) -> bool:
    """Leave behind each parameter that has all but lost its effect, and still wants to more than double."""
    before, candidates = s.lost, faint(s)
    for j in range(parameters()):
        faded = s.here.curvature[at(j, j)] < 1e-6 * s.scale[j]
        s.lost |= (has(candidates, j) and faded and s.newton[j] / s.point[j] > 1.0) << j
    if s.lost != before:
        s.radius = s.last_distance = math.inf
    return s.lost != before


@outlined
def _shorten(s: State, settings: Settings) -> bool:
    """The best step that is as long as the radius. False if the cost could not show its gain."""
    s.shortened += 1
    if s.shortened & MEMORY - 1 == 0:  # a scale from a point far away can hold a parameter back for ever
        for j in range(parameters()):
            s.scale[j] = s.here.curvature[at(j, j)]
    s.radius = lesser(s.radius, 1e6 * sqrt(abs(s.here.cost) + s.resolution))
    held, blocked = s.held, 1
    while blocked:
        _damp(s, held)
        blocked = _blocked(s, settings, s.step) & ~held
        held |= blocked
    return s.predicted > lesser(s.resolution, s.distance / ENDGAME)


@kernel
def _damp(s: State, held: Members) -> None:
    """Newton's method on the damping, until the step is within 10% of the radius."""
    n, pull = parameters(), new_vector()
    for j in range(n):
        pull[j] = 0.0 if has(held, j) else s.here.gradient[j] / sqrt(s.scale[j])
    low = 1e-12 if s.tangled else 0.0  # dependent columns take part, and the damping keeps them apart
    high, damping = sqrt(dot(n, pull, pull)) / s.radius, s.damping
    for _ in range(10):
        s.damping = damping if low < damping < high else greater(1e-3 * high, sqrt(low * high))
        refactor(s, held, s.damping)
        s.slope = solve(s, s.step)
        s.length = sqrt(square_length(s, s.step))
        if abs(s.length - s.radius) < 0.1 * s.radius:
            break
        low, high = (s.damping, high) if s.length > s.radius else (low, s.damping)
        for j in range(n):
            pull[j] = s.scale[j] * s.step[j] / s.length
        damping = s.damping + (s.length / s.radius - 1.0) / forward(n, s.factor, pull)
    s.predicted, s.omitted = fma(s.damping * s.length, s.length, s.slope), -1


@outlined
def _stop_at_bound(s: State, settings: Settings) -> None:
    """Keep the direction, and end exactly on the first bound in its way."""
    fraction, first = 1.0, -1
    for j in range(parameters()):
        end = s.trial[j]
        s.trial[j] = clip(settings, j, end)
        if s.trial[j] != end and (s.trial[j] - s.point[j]) / s.step[j] <= fraction:
            fraction, first = (s.trial[j] - s.point[j]) / s.step[j], j
    for j in range(parameters()):
        if j != first:
            s.trial[j] = clip(settings, j, fma(fraction, s.step[j], s.point[j]))
    bending = s.slope + s.slope - s.predicted
    s.slope, s.length = fraction * s.slope, fraction * s.length
    s.predicted = s.slope + s.slope - fraction * fraction * bending


@kernel
def clip(settings: Settings, j: int, value: float) -> float:
    return lesser(settings.upper[j], greater(settings.lower[j], value))
