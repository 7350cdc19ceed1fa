"""Choosing a step and judging it: Gauss-Newton's if it can be trusted, else a damped one (Moré, 1978).

Linear parameters are hardly damped, which eliminates them from the step as variable projection does.
"""

import math

from ..jit.kernels import kernel, outlined
from ..jit.lanes import copysign, fma, greater, lesser, sqrt
from ..jit.memory import Pointer
from ..jit.records import Members
from .axes import size, straighten
from .bounds import move, pressed
from .factors import refactor, solve
from .layout import DAMPED, LINEAR, NEWTON, SPLIT, STEP, Settings, State
from .matrices import at, forward, has
from .plugs import central, new_vector, parameters
from .precision import (
    COLLAPSE,
    FADED,
    FADING,
    GOOD,
    LEAP,
    LEAST_PARTING,
    LENIENCE,
    LINEAR_SHARE,
    PARTING,
    POOR,
    REACH,
    TINY,
    WEAK_PIVOT,
    WIDEST_PARTING,
)
from .projection import eliminate, step_linearly
from .stopping import forget, note
from .sums import finite


@kernel
def reset(s: State) -> None:
    for j in range(parameters()):
        s.region.scale[j] = 0.0
    s.region.radius, s.region.reach = math.inf, REACH
    forget(s)


@kernel
def square_length(metric: Pointer, step: Pointer) -> float:
    total = 0.0
    for j in range(parameters()):
        total = fma(metric[j] * step[j], step[j], total)
    return total


@kernel
def choose_step(s: State, settings: Settings) -> None:
    step, path = s.step, new_vector()
    step.projections, step.credit = 0, 0.0
    if s.newton.dependent & ~s.axes.linear and not s.region.steps and _split(s, settings):
        step.kind = SPLIT
    elif step_linearly(s, settings):
        step.kind = LINEAR
    elif (s.region.radius == math.inf and _modest(s, settings)) or not _shortened(s, settings):
        step.kind, step.slope, step.predicted = NEWTON, s.newton.distance, s.newton.distance
    s.region.steps += 1
    for j in range(parameters()):
        path[j] = step.change[j] = s.newton.step[j] if step.kind == NEWTON else step.change[j]
    if step.kind == NEWTON:
        straighten(s, settings, path)
    s.task, step.fraction = STEP, move(s, settings, path, s.trial)
    if step.fraction < 1.0:
        bending = step.slope + step.slope - step.predicted
        step.slope *= step.fraction
        step.predicted = step.slope + step.slope - step.fraction * step.fraction * bending


@outlined
def _split(s: State, settings: Settings) -> bool:
    """Like terms that start alike would stay so. Move one towards 0 until it differs, whatever that costs.

    A parameter that the linear ones can replace is redundant everywhere, and stays.
    """
    columns, leaps, found, parting = new_vector(), new_vector(), False, PARTING
    eliminate(s, columns)
    _measure(s, settings, leaps)
    for j in range(parameters()):  # a width shows if a few heavy points have inflated the leaps
        leaps[j] = sqrt(leaps[j])
        if has(s.newton.dependent & settings.divisors, j) and finite(leaps[j]):
            parting = lesser(WIDEST_PARTING * abs(size(s, j)) / leaps[j], parting)
    for j in range(parameters()):
        alike = has(s.newton.dependent & ~s.axes.linear, j)
        alike &= columns[j] > WEAK_PIVOT * s.here.curvature[at(j, j)]
        leap = parting * leaps[j] if finite(leaps[j]) else 0.1 * size(s, j)
        leap = greater(leap, LEAST_PARTING * abs(size(s, j))) if has(settings.divisors, j) else leap
        s.step.change[j], found = -copysign(leap, s.point[j]) if alike else 0.0, found | alike
    return found


@kernel
def _modest(s: State, settings: Settings) -> bool:
    """A quick test that Gauss-Newton's step is no leap."""
    if s.progress.steady and s.newton.distance < s.step.predicted:
        return True
    for j in range(parameters()):
        if not has(s.axes.linear, j):
            change = abs(s.newton.step[j])
            if change * change * s.here.curvature[at(j, j)] > _lenience(s) * _reach(s, settings, j):
                return False
            if has(settings.periodic, j) and change > 0.5 * settings.period[j]:
                return False
    return True


@kernel
def _lenience(s: State) -> float:
    return 1.0 if s.region.steps else LENIENCE


@kernel
def _reach(s: State, settings: Settings, j: int) -> float:
    """The square of the largest effect that a step may have: a share of the terms that it shapes."""
    total, owners = 0.0, settings.owners[j] & s.axes.amplitudes
    for k in range(parameters()):
        total += s.level.effect[k] if has(owners, k) else 0.0
    total = lesser(total, s.here.size)  # terms may cancel
    return s.region.reach * total if total else math.inf


@kernel
def _measure(s: State, settings: Settings, leaps: Pointer) -> None:
    """Bring the scale up to date, and find the square of how far each parameter may move in one step."""
    eliminate(s, leaps)
    s.region.scaled = 1
    for j in range(parameters()):
        linear = has(s.axes.linear, j)
        s.region.scale[j] = greater(LINEAR_SHARE * leaps[j] if linear else leaps[j], s.region.scale[j])
        leaps[j] = math.inf if linear else _reach(s, settings, j) / s.here.curvature[at(j, j)]
        if has(settings.periodic, j):
            leaps[j] = lesser(leaps[j], 0.25 * settings.period[j] * settings.period[j])


@outlined
def _shortened(s: State, settings: Settings) -> bool:
    """Find the best step that is as long as the radius, and no leap. False if Gauss-Newton's will do."""
    region, leaps, leaping = s.region, new_vector(), False
    _measure(s, settings, leaps)
    square, allowed = square_length(region.scale, s.newton.step), region.radius * region.radius
    for j in range(parameters()):
        lenience = 1.0 if has(settings.periodic, j) else _lenience(s)
        leaping |= s.newton.step[j] * s.newton.step[j] > leaps[j] * lenience
    if square < 1.1**2 * allowed and not leaping:
        return False
    square = lesser(square, lesser(allowed, 1e12 * (abs(s.here.cost) + s.level.resolution)))
    region.radius = sqrt(square)
    for j in range(parameters()):
        own = math.inf if has(s.axes.linear, j) or not s.point[j] else LEAP * size(s, j)
        region.metric[j] = greater(lesser(square / lesser(leaps[j], own * own), 1.0 / TINY), region.scale[j])
    held = s.newton.held | s.newton.dependent
    while True:
        damp(s, held)
        more = pressed(s, settings, s.step.change) & ~held if s.walled else 0
        if not more:
            return True
        held |= more


@kernel
def damp(s: State, held: Members) -> None:
    """Solve (B + λ D) Δp = b, with Newton's method on λ until the step is within 10% of the radius."""
    region, step, gradient, pull = s.region, s.step, s.here.gradient, 0.0
    for j in range(parameters()):
        pull += 0.0 if has(held, j) else gradient[j] / region.metric[j] * gradient[j]
    low, high, damping = 0.0, sqrt(pull) / region.radius, region.damping
    if s.factors.omitted == held and not s.factors.damped:  # the first iteration, from λ = 0, is at hand
        length = sqrt(square_length(region.metric, s.newton.step))
        damping = greater(damping, _more_damping(s, s.newton.step, length))
    for _ in range(10):
        region.damping = damping if low < damping < high else greater(1e-3 * high, sqrt(low * high))
        refactor(s, held, region.damping)
        step.slope = solve(s, step.change)
        step.length = sqrt(square_length(region.metric, step.change))
        if abs(step.length - region.radius) < 0.1 * region.radius:
            break
        low, high = (region.damping, high) if step.length > region.radius else (low, region.damping)
        damping = region.damping + _more_damping(s, step.change, step.length)
    step.kind, step.predicted = DAMPED, fma(region.damping * step.length, step.length, step.slope)


@kernel
def _more_damping(s: State, change: Pointer, length: float) -> float:
    """Newton's step in λ for 1/length = 1/radius, by the factor that gave this change."""
    pull = new_vector()
    for j in range(parameters()):
        pull[j] = s.region.metric[j] * change[j]
    return (length / s.region.radius - 1.0) * (length * length / forward(parameters(), s.factor, pull))


@kernel
def judge(s: State, settings: Settings) -> bool:
    """Resize the region, and say whether to take the trial."""
    region, step, fall = s.region, s.step, _fall(s, settings)
    region.ratio = (fall + step.credit if fall > 0.0 else fall) / step.predicted
    if step.kind < LINEAR and not region.ratio >= POOR:
        _shrink(s, settings, fall)
    elif step.kind == NEWTON:
        region.radius = math.inf
    elif step.kind == DAMPED and region.ratio >= GOOD and step.fraction == 1.0:
        region.radius, region.reach = 2.0 * step.length, 4.0 * region.reach
    step.rejected = not (fall > 0.0 or (step.kind == SPLIT and fall == fall))
    note(s, fall)
    for j in range(parameters() if region.scaled and not step.rejected else 0):
        region.scale[j] *= 0.0 if step.kind >= LINEAR else FADING / _stretch(s, settings, j)
    return not step.rejected


@outlined
def _shrink(s: State, settings: Settings, fall: float) -> None:
    """To the minimum of a parabola along the step."""
    region, step = s.region, s.step
    if step.kind == NEWTON:
        _measure(s, settings, new_vector())
        step.length = sqrt(square_length(region.scale, step.change))
    share = greater(0.1, lesser(0.5, step.slope / (step.slope + step.slope - fall))) if finite(fall) else 0.25
    region.radius = share * lesser(region.radius, step.fraction * step.length)
    region.reach = greater(0.25 * region.reach, REACH)


@kernel
def _stretch(s: State, settings: Settings, j: int) -> float:
    """By this a diagonal entry of B at the trial compares with that at the point."""
    ratio = s.trial[j] / s.point[j] if has(settings.divisors, j) else 1.0
    return ratio * ratio * (ratio * ratio)


@kernel
def _fall(s: State, settings: Settings) -> float:
    """In cost. It is NaN if the trial is not finite, and −inf if a column of J collapsed."""
    fall, margin, total = s.here.cost - s.there.cost, 0.0, s.there.cost
    for j in range(parameters()):
        diagonal = s.there.curvature[at(j, j)]
        margin = lesser(fma(-FADED, s.here.curvature[at(j, j)], diagonal), margin)
        margin = lesser(fma(-(FADED**0.5), abs(s.point[j]), abs(s.trial[j])), margin)  # if it is a divisor
        total += 0.0 if central() and has(s.differences.blind, j) else diagonal
    if not finite(total):
        return math.nan
    if margin < 0.0 and _collapsed(s, settings):
        return -math.inf
    if s.step.predicted > s.level.resolution or fall < -s.level.resolution:
        return fall
    fall = 0.0  # rounding hides it. The trapezoid rule is exact for a quadratic, and keeps its digits
    for j in range(parameters()):
        if not has(s.newton.held, j):
            fall = fma(s.here.gradient[j] + s.there.gradient[j], s.step.change[j], fall)
    return fall if s.step.fraction == 1.0 else s.level.resolution


@outlined
def _collapsed(s: State, settings: Settings) -> bool:
    """A step that takes the effect of one parameter away lands on a plateau, however well the cost fell."""
    least, most = math.inf, 0.0
    for j in range(parameters()):
        if not has(s.level.idle, j):
            kept = s.there.curvature[at(j, j)] * _stretch(s, settings, j) / s.here.curvature[at(j, j)]
            least = least if has(s.axes.linear, j) and kept else lesser(kept, least)
            most = greater(kept, most)
    if least >= COLLAPSE * lesser(1.0, most) or s.there.cost < COLLAPSE * s.here.cost:
        return False
    s.region.refusals += s.step.fraction < 1.0
    return s.step.kind != LINEAR and not (
        s.step.fraction < 1.0 and s.region.refusals > 3
    )  # the optimum may be on that bound
