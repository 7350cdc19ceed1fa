"""Central differences, with each step taken from its parameter's effect on the curve.

A column of J has two relative errors. Rounding, ρ, is the noise of the curve over the effect of the step.
Truncation is about κ², where κ is the difference of the slopes on the two sides over their mean. Every sweep
measures both, and the next step is the one that would make them equal.
"""

import math

from ..jit.kernels import kernel, outlined
from ..jit.lanes import Lanes, fma, greater, lesser, sqrt
from .layout import EPSILON, Settings, State
from .matrices import at, has
from .plugs import parameters

FIRST_STEP = 2.0**-17  # of the parameter's value, about ε^⅓
# A step is made no wider or narrower than gives these. One that is needlessly wide may cross a kink.
FINEST_ROUNDING, USUAL_ROUNDING, MOST_ROUNDING = 1e-13, 1e-10, 1e-4
LONGEST_SEARCH, MOST_ROUNDS = 14, 4


@kernel
def stencil(above: float, below: float) -> tuple[float, float, float]:
    """What `slopes` needs to know of two steps, which may go the same way."""
    return 1.0 / above, -1.0 / below, above / (below - above)


@kernel
def slopes(rise_above: Lanes, rise_below: Lanes, factors: tuple[float, float, float]) -> tuple[Lanes, Lanes]:
    """The derivative of the parabola through three points, and the difference of its two chords."""
    chord = rise_above * factors[0]
    bend = fma(rise_below, factors[1], chord)
    return fma(bend, factors[2], chord), bend


@kernel
def place_nodes(s: State, settings: Settings) -> None:
    """Go both ways from the trial; or twice one way, rather than across a bound or across zero."""
    d = s.differences
    for j in range(parameters()):
        p, lower, upper = s.trial[j], settings.lower[j], settings.upper[j]
        if d.width[j] == 0.0:
            d.width[j], d.wide[j] = FIRST_STEP * (abs(p) if p != 0.0 else 1.0), math.inf
        h = greater(lesser(d.width[j], 0.25 * (upper - lower)), 2.0 * EPSILON * abs(p))
        up, down = p + h, p - h
        if down < lower or (down <= 0.0 < p and up + h <= upper):
            down = up + h
        elif up > upper or (p < 0.0 <= up and down - h >= lower):
            up = down - h
        d.above[j], d.below[j] = (p, p) if lower == upper else (up, down)


@kernel
def _extent(s: State) -> float:
    """The norm of what the curve is rounded to. Two large effects may cancel; one alone is a carrier."""
    largest = second = 0.0
    for j in range(parameters()):
        effect = s.here.curvature[at(j, j)] * s.point[j] * s.point[j]
        if s.here.bend[j] < 0.01 * s.here.curvature[at(j, j)]:
            largest, second = greater(effect, largest), greater(lesser(effect, largest), second)
    return sqrt(greater(second, s.here.size + s.here.cost))


@outlined
def retune(s: State, settings: Settings, thorough: bool) -> bool:
    """Choose the next steps from the sweep at this point. True if that sweep must be made again with them.

    A column that no step resolves is blind. It waits, like one with no effect at all, for the thorough
    search at the optimum.
    """
    d = s.differences
    if thorough:
        wanted = s.idle & ~s.fixed or d.coarse
        if not wanted or d.rounds == MOST_ROUNDS or (d.rounds and s.here.cost == d.searched_cost):
            return False
        d.rounds, d.searched_cost, d.searches, s.blind = d.rounds + 1, s.here.cost, 1, 0
        return True
    noise, again, worst, d.coarse = settings.epsilon * _extent(s), False, 0.0, 0
    for j in range(parameters()):
        if has(s.fixed, j):
            continue
        diagonal, bend = s.here.curvature[at(j, j)], s.here.bend[j]
        h = lesser(abs(d.above[j] - s.point[j]), abs(d.below[j] - s.point[j]))
        rounding, truncation = noise / (h * sqrt(diagonal)), bend / diagonal
        if rounding < 0.01 and truncation < 0.5 and diagonal < math.inf:
            s.blind &= ~(1 << j)
            d.error[j] = rounding + truncation / 6.0
            worst = greater(d.error[j], worst)
            again |= _balance(s, j, h, rounding, truncation) and d.searches < LONGEST_SEARCH
        elif not has(s.blind, j):
            waits = diagonal == 0.0 and bend == 0.0 and s.point[j] != 0.0 and not d.searches
            if (
                not waits
                and d.searches < LONGEST_SEARCH
                and _search(s, j, h, not h * sqrt(bend) <= 100.0 * noise)
            ):
                again = True
            else:
                s.blind |= 1 << j
                d.width[j] = 0.0
    d.searches = d.searches + 1 if again else 0
    for j in range(0 if again else parameters()):
        d.narrow[j], d.wide[j] = 0.0, math.inf
    s.weak_pivot = greater(1e-6, 1e3 * worst * worst)
    return again


@kernel
def _balance(s: State, j: int, h: float, rounding: float, truncation: float) -> bool:
    """Double or halve a usable step towards the best. True if it is too poor to go on with."""
    d, before = s.differences, rounding + truncation
    least = FINEST_ROUNDING if d.fine else USUAL_ROUNDING
    for _ in range(40):
        if rounding > least and rounding > 16.0 * truncation:
            h, rounding, truncation = 2.0 * h, 0.5 * rounding, 4.0 * truncation
        elif truncation > 4.0 * greater(rounding, 1e-11) and rounding < 0.5 * MOST_ROUNDING:
            h, rounding, truncation = 0.5 * h, 2.0 * rounding, 0.25 * truncation
        else:
            break
    d.width[j] = h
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
        return 1e-200 < d.width[j] < 0.5 * h
    if d.wide[j] == math.inf:
        d.width[j] = h * leap
        return h < 1e60
    d.width[j] = sqrt(d.narrow[j]) * sqrt(d.wide[j])
    return d.wide[j] > 3.0 * d.narrow[j]
