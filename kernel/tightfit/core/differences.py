"""Central differences, with each step taken from its parameter's effect on the curve.

A column of J has two relative errors. Rounding, ρ, is the noise of the curve over the effect of the step.
Truncation is about κ², where κ is the difference of the slopes on the two sides over their mean. Every sweep
measures both, and the next step is the one that would make them equal.

A model in Python costs a call for each node. While all goes well, it is spared the nodes below.
"""

import math
from collections.abc import Callable
from typing import Any

from numba import njit

from ..jit.arguments import OPTIONS, Array, at_point, fault, guarded, not_jitted
from ..jit.kernels import kernel, outlined, unrolled
from ..jit.lanes import LanePointer, Lanes, fma, greater, lesser, sqrt
from ..jit.linking import only_if
from ..jit.memory import Pointer, stack, view
from .axes import size
from .layout import LINEAR, MAX_PARAMETERS, STEP, Settings, State
from .matrices import at, has
from .plugs import central, parameters
from .precision import (
    BENT,
    EPSILON,
    EXTREME,
    FINEST_ERROR,
    FIRST_STEP,
    KINKED,
    LONGEST_SEARCH,
    MOST_ROUNDS,
    NOISIEST,
    SIDED_ERROR,
    SLACK,
    USUAL_ERROR,
    WORST_ERROR,
)
from .sums import erase, everyone, finite


@kernel
def stencil(above: float, below: float) -> tuple[float, float, float]:
    """What `slopes` needs to know of two steps, which may go the same way. The second may be none."""
    if below == 0.0:
        return 1.0 / above, 0.0, 0.0
    return 1.0 / above, -1.0 / below, above / (below - above)


@kernel
def slopes(rise_above: Lanes, rise_below: Lanes, factors: tuple[float, float, float]) -> tuple[Lanes, Lanes]:
    """The derivative of the parabola through three points, and the difference of its two chords."""
    chord = rise_above * factors[0]
    bend = fma(rise_below, factors[1], chord)
    return fma(bend, factors[2], chord), bend


@unrolled
def measure_steps(s: State, factors: Pointer) -> None:
    d = s.differences
    for j in range(parameters() * central()):
        factors[3 * j], factors[3 * j + 1], factors[3 * j + 2] = stencil(
            d.above[j] - s.trial[j], d.below[j] - s.trial[j]
        )


@unrolled
def jacobian(factors: Pointer, out: LanePointer, first: int) -> None:
    """Make out[first + 1 + j] the derivative by parameter j. Differences leave its bend after them all."""
    n = parameters()
    for j in range(n * central()):
        above, below = first + 1 + j, first + 1 + n + j
        own = factors[3 * j], factors[3 * j + 1], factors[3 * j + 2]
        out[above], out[below] = slopes(out[above] - out[first], out[below] - out[first], own)


@only_if("central")
@kernel
def place_nodes(s: State, settings: Settings) -> None:
    """Go both ways from the trial; or twice one way, rather than across a bound or across zero."""
    d, still = s.differences, s.fixed & ~settings.shared
    trouble = s.step.rejected or s.step.projections or s.step.kind >= LINEAR or s.factors.careful
    d.sided = d.smooth and s.task == STEP and not trouble
    for j in range(parameters()):
        p, lower, upper = s.trial[j], settings.lower[j], settings.upper[j]
        if d.width[j] == 0.0:
            d.width[j], d.wide[j] = FIRST_STEP * (abs(p) if p != 0.0 else 1.0), math.inf
        elif has(s.axes.amplitudes, j):  # no step is too wide, and it may have grown by orders of magnitude
            d.width[j] = greater(d.width[j], FIRST_STEP * abs(p))
        elif has(settings.divisors, j):  # its effect is in proportion to the change in its reciprocal
            d.width[j] = lesser(d.width[j] * (p / d.centre[j]) ** 2, 0.25 * abs(p))
        h = greater(lesser(d.width[j], 0.25 * (upper - lower)), 2.0 * EPSILON * abs(p))
        up, down = p + h, p - h
        if down < lower or (down <= 0.0 < p and up + h <= upper):
            down = up + h
        elif up > upper or (p < 0.0 <= up and down - h >= lower):
            up = down - h
        d.above[j], d.below[j], d.centre[j] = (p, p, p) if has(still, j) else (up, p if d.sided else down, p)


@kernel
def _extent(s: State) -> float:
    """The norm of what the curve is rounded to. Two large effects may cancel; one alone is a carrier."""
    largest = second = 0.0
    for j in range(parameters()):
        effect = s.here.curvature[at(j, j)] * size(s, j) * size(s, j)
        if s.here.bend[j] < 0.01 * s.here.curvature[at(j, j)]:
            largest, second = greater(effect, largest), greater(lesser(effect, largest), second)
    return sqrt(greater(second, s.here.size + s.here.cost))


@only_if("central")
@kernel
def refine(s: State, settings: Settings) -> bool:
    """At an optimum, search thoroughly if a step is poor or a column is blind. True if that needs a sweep.

    A stall may come from noise in the model, which much narrower steps reveal.
    """
    d = s.differences
    if d.lopsided and not _one_side_will_do(s, settings):
        d.sparing = 0
        return True
    stuck = not s.progress.arrived and not d.rounds
    wanted = s.level.idle & ~s.fixed or d.coarse or stuck
    if not wanted or d.rounds == MOST_ROUNDS or (d.rounds and s.here.cost == d.searched_cost):
        return False
    d.rounds, d.searched_cost, d.searches, d.blind = d.rounds + 1, s.here.cost, 1, 0
    for j in range(parameters() if stuck else 0):
        d.width[j], d.narrowed = d.width[j] / 16.0, d.narrowed | 1 << j
    return True


@kernel
def _square_rise(s: State, j: int) -> float:
    h = (s.differences.above[j] - s.differences.centre[j]) * s.axes.per_unit[j]
    return s.here.curvature[at(j, j)] * h * h


@kernel
def _one_side_will_do(s: State, settings: Settings) -> bool:
    """Its error, grown by correlations, must hardly move the optimum; and a step be small beside an error."""
    good, allowed = s.progress.arrived != 0 and not s.factors.orthogonal, settings.tolerance**2
    for j in range(parameters()):
        error = greater(s.differences.error[j], 100.0 * SIDED_ERROR**2)  # that of one side, squared
        good &= error * s.factor[at(j, j)] * s.here.curvature[at(j, j)] <= allowed
        good &= _square_rise(s, j) <= 1e4 * allowed * s.level.variance
    return good


@kernel
def _resolved(s: State) -> bool:
    """Whether the rise to one side is well above rounding, in each column."""
    least, good = (s.level.epsilon / SIDED_ERROR) ** 2 * (s.here.size + s.here.cost), True
    for j in range(parameters()):
        good &= has(s.fixed, j) or least < _square_rise(s, j) < math.inf
    return good


@only_if("central")
@outlined
def retune(s: State, settings: Settings) -> bool:
    """Choose the next steps from the sweep at this point. True if that sweep must be made again with them.

    A column that no step resolves is blind. It waits, like one with no effect at all, for `refine`.
    """
    d, extent, straight = s.differences, _extent(s), 0
    d.lopsided = d.sided
    if d.sided:
        d.smooth = _resolved(s)
        return not d.smooth
    noise, again, worst, d.coarse = s.level.epsilon * extent, False, 0.0, 0
    for j in range(parameters()):
        if has(s.fixed & ~settings.shared, j):
            continue
        diagonal, bend = s.here.curvature[at(j, j)], s.here.bend[j]
        h = lesser(abs(d.above[j] - s.point[j]), abs(d.below[j] - s.point[j]))
        reach = h * s.axes.per_unit[j]
        rounding, truncation = noise / (reach * sqrt(diagonal)), bend / diagonal
        across = (d.above[j] > s.point[j]) != (d.below[j] > s.point[j])
        if _hears_noise(s, j, h, reach * sqrt(bend) / extent):
            again = True
        elif rounding < 0.01 and truncation < (KINKED if across else BENT) and diagonal < math.inf:
            d.blind, d.broken = d.blind & ~(1 << j), d.broken & ~(1 << j)
            d.error[j] = rounding + truncation / 6.0
            worst = greater(d.error[j], worst)
            if truncation < SLACK * rounding * rounding:  # the bend is mere noise
                straight, truncation = straight | 1 << j, truncation / SLACK
            again |= _balance(s, j, h, rounding, truncation) and d.searches < LONGEST_SEARCH
        elif not has(d.blind, j):
            d.broken |= (not finite(diagonal)) << j
            waits = diagonal == 0.0 and bend == 0.0 and s.point[j] != 0.0 and not d.searches
            if (
                not waits
                and d.searches < LONGEST_SEARCH
                and _search(s, j, h, not reach * sqrt(bend) <= 100.0 * noise)
            ):
                again = True
            else:
                d.blind, d.width[j] = d.blind | 1 << j, 0.0
    d.searches, d.weak_pivot = d.searches + 1 if again else 0, 1e3 * worst * worst
    d.smooth = d.sparing and not (d.blind or d.coarse) and worst < 0.01 * SIDED_ERROR
    for j in range(0 if again else parameters()):
        d.narrow[j], d.wide[j] = 0.0, math.inf
    if not settings.traced:  # no graph says which parameters are linear, but they show no bend
        s.axes.linear = straight = straight & ~s.fixed
        s.axes.amplitudes = straight if straight | s.fixed != everyone() else 0
    if d.blind:
        erase(s.here, d.blind)
    return again


@kernel
def _hears_noise(s: State, j: int, h: float, jitter: float) -> bool:
    """A second difference that a narrower step does not reduce is the model's noise (Moré and Wild).

    The wider step must be less than the parameter: beyond that, a root or a logarithm sounds the same.
    """
    d = s.differences
    narrowing, before = h / d.last_width[j], d.jitter[j]
    d.last_width[j], d.jitter[j] = h, jitter
    stays = 0.5 * sqrt(narrowing) * before < jitter < 4.0 * before or s.here.curvature[at(j, j)] == 0.0
    narrowed = has(d.narrowed, j) and narrowing < 0.1 and h < narrowing * abs(s.point[j])
    if not (narrowed and stays and SLACK * s.level.epsilon < before < NOISIEST):
        return False
    s.level.epsilon, d.width[j] = before, h / narrowing
    return True


@kernel
def _balance(s: State, j: int, h: float, rounding: float, truncation: float) -> bool:
    """Double or halve a usable step towards the best. True if it is too poor to go on with."""
    d, before, first = s.differences, rounding + truncation, h
    least = FINEST_ERROR if s.factors.careful else USUAL_ERROR  # an ill-conditioned J needs all its digits
    for _ in range(40):
        if rounding > least and rounding > 16.0 * truncation:
            h, rounding, truncation = 2.0 * h, 0.5 * rounding, 4.0 * truncation
        elif truncation > 4.0 * greater(rounding, 0.1 * USUAL_ERROR) and rounding < 0.5 * WORST_ERROR:
            h, rounding, truncation = 0.5 * h, 2.0 * rounding, 0.25 * truncation
        else:
            break
    d.width[j], d.narrowed = h, d.narrowed & ~(1 << j) | (h < first) << j
    coarse = before > 100.0 * greater(rounding + truncation, least)
    d.coarse |= coarse
    return coarse and (before > 1e-2 or d.searches > 0)


@kernel
def _search(s: State, j: int, h: float, too_wide: bool) -> bool:
    """Leap ever further until the step is bracketed, then bisect its logarithm. False if no room is left."""
    d = s.differences
    if too_wide:
        d.wide[j] = h
    elif h > 1.01 * d.narrow[j]:
        d.narrow[j] = h
    else:  # the bounds leave no room
        return False
    leap = 256.0
    for _ in range(min(d.searches, 4)):
        leap *= leap
    if d.narrow[j] == 0.0:
        d.width[j] = greater(h / leap, 2.0 * EPSILON * abs(s.point[j]))
        return EXTREME**-4 < d.width[j] < 0.5 * h
    if d.wide[j] == math.inf:
        d.width[j] = h * leap
        return h < EXTREME * s.axes.unit[j]
    d.width[j] = sqrt(d.narrow[j]) * sqrt(d.wide[j])
    return d.wide[j] > 3.0 * d.narrow[j]


@njit(nogil=True, **OPTIONS)
def central_differences(model: Callable[..., float], x: Array, p: Array, steps: Array, out: Array) -> None:
    """Write ∂f(x[i])/∂p[j] to out[i, j], from the model at p[j] ± steps[j], by the stencil of a fit.

    `model` is under `@njit` and takes one point, as `model(x, a, b, ...)` or as `model(x, p)`. With several
    predictors, `x` has a row for each and the model gets a column.
    """
    _differentiate(model, x, p, steps, out)


@guarded(
    lambda model, x, p, steps, out: (
        not_jitted("model", model)
        or fault("x", x, 1, 2)
        or fault("p", p, 1)
        or fault("steps", steps, 1)
        or fault("out", out, 2, output=True)
    )
)
def _differentiate(model: Any, x: Array, p: Array, steps: Array, out: Array) -> None:
    n = len(p)
    if n > MAX_PARAMETERS or len(steps) != n:
        raise ValueError("p must have at most 128 values, and steps one for each")
    if out.shape[0] != x.shape[-1] or out.shape[1] != n:
        raise ValueError("out must have a row for each point and a column for each parameter")
    values = view(stack(MAX_PARAMETERS), (n,))
    for j in range(n):
        values[j] = p[j]
        if not abs(values[j] + steps[j] - values[j]) > 0.0:
            raise ValueError("each step must be finite, and large enough to change its parameter")
    for i in range(x.shape[-1]):
        f = at_point(model, x.T[i], values)
        for j in range(n):
            middle = values[j]
            up = values[j] = middle + steps[j]
            above = at_point(model, x.T[i], values)
            down = values[j] = middle - steps[j]
            below = at_point(model, x.T[i], values)
            values[j] = middle
            out[i, j] = slopes(above - f, below - f, stencil(up - middle, down - middle))[0]
