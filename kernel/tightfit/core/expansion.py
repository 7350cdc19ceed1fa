"""The likelihood about a new point, 4.27: its sums, how far rounding blurs them, and the factors of B."""

import math

from ..jit.kernels import kernel
from ..jit.lanes import greater, lesser, rough_root
from ..jit.memory import copy
from ..jit.records import Members
from .axes import choose_units, size
from .differences import retune
from .factors import factorise_fresh
from .joint import set_aside
from .layout import POINT, Settings, State
from .likelihoods import rescale
from .matrices import at, has
from .plugs import central, parameters
from .precision import EPSILON, EXTREME, FINER, MOST_ROUNDING, SLACK, TINY
from .stopping import forget
from .sums import adopt, finite, sound


@kernel
def expand(s: State, settings: Settings) -> bool:
    """Make the trial the point. False if it must be swept again first."""
    n, here, level, least, total = parameters(), s.here, s.level, math.inf, 0.0
    s.task = POINT
    copy(n, s.trial, s.point)
    adopt(s.there, here)
    if s.evaluations == 1:
        level.dof = here.points + s.noise.priors
        for j in range(n):
            level.dof -= not has(s.fixed, j)
        level.per_dof, level.per_point = 1.0 / greater(level.dof, 1.0), 1.0 / here.points
    for j in range(n):
        least, total = lesser(here.curvature[at(j, j)], least), total + here.curvature[at(j, j)]
    extreme = not (least > EXTREME**-4 and total < EXTREME**4)
    valid = finite(here.cost + here.size) and level.dof >= 0.0 and here.points > 0.0
    if valid and ((extreme and choose_units(s)) or retune(s, settings) or rescale(s, settings)):
        forget(s)
        return False
    set_aside(s, settings)
    level.usable = valid and (not extreme or sound(here))
    if not level.usable:  # a careful sweep names the point that is to blame
        located, s.factors.careful = s.factors.careful, 1
        return located != 0
    effects = _measure(s, settings)
    doubtful = settings.periodic | settings.shared | (s.differences.blind if central() else 0)
    level.idle = _idle(s, settings, effects) if extreme or doubtful else 0
    level.awake |= ~level.idle
    return factorise_fresh(s)


@kernel
def usable(s: State) -> bool:
    return s.level.usable != 0


@kernel
def _measure(s: State, settings: Settings) -> float:
    """It gives the sum of the effects."""
    here, level, square, effects = s.here, s.level, s.level.epsilon * s.level.epsilon, 0.0
    for j in range(parameters()):
        level.effect[j] = here.curvature[at(j, j)] * size(s, j) * size(s, j)
        effects += level.effect[j]
    cost = abs(here.cost)  # beyond the edge, that of counts can be negative
    blur = square * (here.size + effects)
    level.rounding = square * here.size * level.per_point
    level.floor = lesser(blur, MOST_ROUNDING * here.size if here.size else math.inf)
    level.variance = greater(lesser(cost * level.per_dof, s.noise.ceiling), level.rounding)
    level.resolution = SLACK * (rough_root(cost, blur) + blur + EPSILON * cost)
    level.goal = greater(
        FINER * settings.tolerance * settings.tolerance * level.variance, 0.01 * level.rounding
    )
    return effects


@kernel
def _idle(s: State, settings: Settings, effects: float) -> Members:
    """Those whose column of J is 0, or mere rounding like the slope of cos θ at θ = π."""
    idle, rounding = 0, SLACK * SLACK * s.level.epsilon * s.level.epsilon * effects
    for j in range(parameters()):
        diagonal, period = s.here.curvature[at(j, j)], settings.period[j]
        idle |= (
            diagonal < TINY or (has(settings.periodic, j) and diagonal * period * period < rounding)
        ) << j
    return idle
