"""The likelihood about a new point, 4.27: its sums, how far rounding blurs them, and the factors of B."""

import math

from ..jit.kernels import kernel
from ..jit.lanes import fma, greater, lesser, rough_root
from ..jit.memory import as_floats, copy
from .axes import choose_units, size
from .differences import retune
from .factors import factorise_fresh
from .joint import set_aside
from .layout import POINT, Settings, State
from .likelihoods import rescale
from .matrices import at, has
from .plugs import parameters, sums_length
from .precision import EPSILON, EXTREME, MOST_ROUNDING, SLACK, TINY
from .stopping import forget
from .sums import finite, sound


@kernel
def expand(s: State, settings: Settings) -> bool:
    """Make the trial the point. False if it must be swept again first."""
    n, here, level, extreme = parameters(), s.here, s.level, False
    s.task = POINT
    copy(n, s.trial, s.point)
    copy(sums_length(), as_floats(s.there), as_floats(here))
    if s.evaluations == 1:
        level.dof = here.points + s.noise.priors
        for j in range(n):
            level.dof -= not has(s.fixed, j)
        level.per_dof, level.per_point = 1.0 / greater(level.dof, 1.0), 1.0 / here.points
    for j in range(n):
        extreme |= not EXTREME**-4 < here.curvature[at(j, j)] < EXTREME**4
    valid = finite(here.cost + here.size) and level.dof >= 0.0 and here.points > 0.0
    if valid and ((extreme and choose_units(s)) or retune(s, settings) or rescale(s, settings)):
        forget(s)
        return False
    set_aside(s, settings)
    level.usable = valid and (not extreme or sound(here))
    if not level.usable:  # a careful sweep names the point that is to blame
        located, s.factors.careful = s.factors.careful, 1
        return located != 0
    _measure(s, settings)
    return factorise_fresh(s)


@kernel
def usable(s: State) -> bool:
    return s.level.usable != 0


@kernel
def _measure(s: State, settings: Settings) -> None:
    here, level, square = s.here, s.level, s.level.epsilon * s.level.epsilon
    effects, idle = 0.0, 0
    for j in range(parameters()):
        diagonal = here.curvature[at(j, j)]
        effects = fma(diagonal * size(s, j), size(s, j), effects)
        idle |= (diagonal < TINY) << j
    for j in range(parameters() if settings.periodic else 0):  # such as the slope of cos θ at θ = π
        turn = here.curvature[at(j, j)] * settings.period[j] * settings.period[j]
        idle |= (has(settings.periodic, j) & (turn < SLACK * SLACK * square * effects)) << j
    level.idle, level.awake = idle, level.awake | ~idle
    cost, blur = (
        abs(here.cost),
        square * (here.size + effects),
    )  # beyond the edge, that of counts can be negative
    level.rounding = square * here.size * level.per_point
    level.floor = lesser(blur, MOST_ROUNDING * here.size if here.size else math.inf)
    level.variance = greater(lesser(cost * level.per_dof, s.noise.ceiling), level.rounding)
    level.resolution = SLACK * (rough_root(cost, blur) + blur + EPSILON * cost)
