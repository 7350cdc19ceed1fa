"""How each parameter moves, by what the model's graph knows of it.

A step is a vector of first-order changes, in each parameter's unit. That is 1, unless the square of a
derivative would leave the range of the floats. Any path with that tangent is a Gauss-Newton step.
"""

import math

from ..jit.kernels import kernel, outlined
from ..jit.lanes import fma, greater, lesser
from ..jit.memory import Pointer
from .layout import Settings, State
from .matrices import at, has
from .plugs import parameters
from .precision import EXTREME, FAINT, MOST_TURNS


@kernel
def size(s: State, j: int) -> float:
    """The value of a parameter, in its unit."""
    return s.point[j] * s.axes.per_unit[j]


@kernel
def faint(s: State, j: int) -> bool:
    """Whether the whole value of a parameter hardly shows in the curve: it is next to 0, or has run away."""
    return (s.level.effect[j] <= FAINT * s.level.variance + 100.0 * s.level.rounding) & (s.point[j] != 0.0)


@kernel
def straighten(s: State, settings: Settings, step: Pointer) -> None:
    """A term is a size times a shape of norm 1. As it grows so do its columns of J: their steps shrink."""
    n, curvature = parameters(), s.here.curvature
    for k in range(n):
        if has(s.axes.amplitudes, k):
            before = after = curvature[at(k, k)] * size(s, k)
            for j in range(n - 1, -1, -1):  # the order in which they were solved for
                own = j == k or settings.owners[j] == 1 << k
                after = fma(curvature[at(max(j, k), min(j, k))] if own else 0.0, step[j], after)
            share = before / after
            for j in range(n if 0.25 < share < 4.0 else 0):
                if settings.owners[j] == 1 << k:
                    step[j] *= share


@kernel
def moved(s: State, settings: Settings, j: int, step: float) -> float:
    """A divisor moves straight in its reciprocal, and so can pass through infinity unless it has a wall."""
    p, change = s.point[j], step * s.axes.unit[j]
    end = p + change
    if not has(s.axes.curved, j):
        return end
    if has(settings.divisors, j) and p != 0.0 and p != change:
        end = fma(change, p / (p - change), p)
        if has(s.walled, j) and (change if p > 0.0 else -change) > 0.5 * abs(p):  # on along the tangent
            end = 4.0 * change
    if has(settings.even & ~s.walled, j) and (
        end < 0.0 < p or p < 0.0 < end
    ):  # its sign is the user's choice
        end = -end
    return wrapped(s, settings, j, end) if has(settings.periodic & ~s.walled, j) else end


@kernel
def wrapped(s: State, settings: Settings, j: int, value: float) -> float:
    """Into the period about the start, shifted to lie within the bounds."""
    period = settings.period[j]
    low = greater(settings.lower[j], lesser(settings.upper[j] - period, s.start[j] - 0.5 * period))
    if low <= value <= low + period or not abs(value - low) < MOST_TURNS * period:
        return value
    turns = (value - low) / period
    return lesser(settings.upper[j], greater(low, fma(-period, int(turns) - (turns < 0.0), value)))


@outlined
def choose_units(s: State) -> bool:
    """Measure a parameter by its own size where that brings its derivative into range. True if any is."""
    changed = False
    for j in range(parameters()):
        p, diagonal = abs(size(s, j)), s.here.curvature[at(j, j)]
        large = EXTREME < p < math.inf and diagonal < EXTREME**-4
        if not has(s.fixed, j) and (large or (0.0 < p < 1.0 / EXTREME and diagonal > EXTREME**4)):
            s.axes.unit[j], s.axes.per_unit[j] = abs(s.point[j]), 1.0 / abs(s.point[j])
            s.region.scale[j], changed = 0.0, True
            s.axes.rescaled = s.factors.careful = 1
    return changed
