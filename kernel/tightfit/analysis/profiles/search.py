"""Kernels that solve z(t) = radius by secants, within a bracket. Each value of z is a refit."""

import math

from ...core import plugs
from ...core.bounds import clip
from ...core.layout import Outcome, Problem, Settings
from ...core.matrices import has
from ...core.plugs import parameters
from ...core.precision import MOST_EVALUATIONS, TOLERANCE
from ...core.status import Status
from ...jit.kernels import kernel
from ...jit.memory import Pointer, as_floats, assign, copy, indirect
from .layout import BETTER, BOUND, CROSSING, EDGE, FAILED, GOING, OPEN, OPTIMUM, PREDICTION, Search

CLOSE = 1e-3  # a last correction of this fraction is applied without a refit, and errs by far less
FARTHEST = 1e6  # radii; a profile that is still low there is open
LOWER = 0.02  # a fall in cost that the tolerance does not explain
BENT = 0.1  # where z differs from t by this fraction, a refit may have strayed to another valley
MOST_REFITS = 1000

call_solve = indirect(plugs.SIGNATURES["solve"])


@kernel
def attach(s: Search, problem: Problem, y: Pointer, best: Outcome) -> None:
    assign(s.problem, problem)
    assign(s.limits, problem.settings)
    s.limits.tolerance, s.limits.max_evaluations = TOLERANCE, MOST_EVALUATIONS  # not the fit's own
    s.problem.settings, s.problem.y = s.settings, y
    s.problem.canonical = 0  # it would jump between equivalent values
    copy(parameters(), best.values, s.optimum)
    s.cost, s.variance = best.chi_square, best.variance


@kernel
def follow(s: Search, direction: Pointer, scale: float, first: int, second: int) -> None:
    """The search along scale × direction, in one or two parameters; with no solver, up to its first refit."""
    n, problem, held = parameters(), s.problem, 1 << first | 1 << second
    assign(s.settings, s.limits)
    s.held, s.end, s.refits, s.origin = held, GOING, 0, PREDICTION
    s.inner = s.last = s.last_z = 0.0
    s.room = s.outer = s.stride = math.inf
    for j in range(n):
        s.way[j] = s.slope[j] = scale * direction[j]
        s.nearest[j] = s.last_values[j] = s.optimum[j]
        room = (_bound(s.limits, j, s.way[j]) - s.optimum[j]) / s.way[j]
        if has(held, j) and s.way[j] != 0.0 and room < s.room:
            s.room, s.wall = room, j
    if s.room == 0.0 or s.radius == math.inf:
        _finish(s, s.room, BOUND if s.room < math.inf else OPEN)
    else:
        _aim(s, min(s.radius, s.room))
    while s.solve and s.end == GOING:
        call_solve(s.solve, problem, problem.x, problem.y, problem.count, s.start, as_floats(s.outcome))
        advance(s)


@kernel
def advance(s: Search) -> None:
    """Take in a refit, and set up the next or finish. One that failed counts only if it is low already."""
    n, status = parameters(), s.outcome.status
    rise = (s.outcome.chi_square - s.cost) / s.variance
    optimal = status == Status.CONVERGED.value or status == Status.UNDETERMINED.value
    usable = optimal or (rise < s.radius * s.radius and not s.counts)
    z = math.sqrt(max(rise, 0.0)) if usable else math.inf
    if s.origin == PREDICTION or z < s.z:
        s.z = z
        copy(n, s.outcome.values, s.found)
    s.refits += 1
    doubtful = s.z > (1.0 - 10.0 * CLOSE) * s.radius and abs(s.z - s.t) > BENT * s.t
    s.origin = s.origin + 1 if doubtful and s.origin < OPTIMUM else PREDICTION
    if usable and rise < -LOWER:
        s.end = BETTER
    elif s.refits > MOST_REFITS:
        s.end = FAILED
    elif s.origin != PREDICTION:
        _aim(s, s.t)
    elif s.z < math.inf:
        _step(s)
    else:
        s.stride = 0.5 * (s.t - s.inner)
        if s.stride > _resolution(s):
            _aim(s, s.inner + s.stride)
        else:
            _finish(s, s.inner, EDGE if s.counts or status == Status.NOT_FINITE.value else FAILED)


@kernel
def _step(s: Search) -> None:
    t, z, below = s.t, s.z, s.z < s.radius
    if below:
        s.inner, s.stride = t, 2.0 * s.stride
        copy(parameters(), s.found, s.nearest)
    else:
        s.outer = t
    ahead, far = t + (s.radius - z) * (t - s.last) / (z - s.last_z), t > FARTHEST * s.radius
    close = abs(ahead - t) < CLOSE * t and abs(z - s.radius) < 10.0 * CLOSE * s.radius
    jumps = s.outer - s.inner < _resolution(s)
    if below and t == s.room:
        _finish(s, t, BOUND)
    elif close and ahead < s.room:
        _finish(s, ahead, CROSSING)
    elif jumps and not below:
        _finish(s, t, CROSSING)
    elif jumps:  # the far side was found from a worse start than there is now
        beyond, s.outer = s.outer, math.inf
        _aim(s, beyond)
    elif far and min(s.outer, s.room) == math.inf:
        _finish(s, math.inf, OPEN)
    else:
        for j in range(parameters()):
            s.slope[j], s.last_values[j] = (s.found[j] - s.last_values[j]) / (t - s.last), s.found[j]
        s.last, s.last_z = t, z
        ahead = ahead if s.inner < ahead < s.outer else 0.5 * (s.inner + s.outer)
        _aim(s, min(ahead, t * t / s.radius if far else 2.0 * t, s.room, s.inner + s.stride))


@kernel
def _resolution(s: Search) -> float:
    return 0.1 * CLOSE * max(s.inner, CLOSE * s.radius)


@kernel
def _aim(s: Search, t: float) -> None:
    """Hold the parameters of the ray at t, and predict the others."""
    s.t = t
    for j in range(parameters()):
        guess = (s.last_values[j] + (t - s.last) * s.slope[j], s.nearest[j], s.optimum[j])[s.origin]
        s.start[j] = clip(s.limits, j, s.optimum[j] + t * s.way[j] if has(s.held, j) else guess)
        if has(s.held, j):
            s.settings.lower[j] = s.settings.upper[j] = s.start[j]


@kernel
def _finish(s: Search, t: float, end: int) -> None:
    _aim(s, t)
    s.end = end
    if end == BOUND:
        s.start[s.wall] = _bound(s.limits, s.wall, s.way[s.wall])


@kernel
def _bound(limits: Settings, j: int, direction: float) -> float:
    return limits.upper[j] if direction > 0.0 else limits.lower[j]
