"""What robust losses share: reweighted least squares. The cost is 2 s² Σ ρ(r/s), so χ² for small r.

Unless σ is absolute, the scale s solves Σ min(r²/s², 1) = dof E[min(z², 1)]. It moves along with the
parameters. A sweep gives the cost at two scales: the old one judges the step, and the new one the next.

Reweighting converges linearly, so near the optimum the weights are ψ′, as far as that is positive.
"""

import math

from ...jit.kernels import kernel
from ...jit.lanes import Lanes, first_lanes, fma, greater, lesser, load_some, spread, sqrt, where
from ...jit.linking import only_if
from ...jit.memory import present
from ...jit.records import WIDTH
from ..data import total
from ..layout import NEWTON, STEP, PartialSums, Problem, Settings, State
from ..plugs import channels
from ..precision import SLACK, TINY, USUAL_ERROR

CLIPPED_VARIANCE = 1 - 2 * math.exp(-0.5) / math.sqrt(math.tau)  # E[min(z², 1)] for a standard normal z
CLOSE = 3.0**2  # the longest step after which the weights are Newton's,
LEAST_WEIGHT = 0.1  # and the share of ψ/u that they keep


@kernel
def add(
    s: State, y: Lanes, r: Lanes, weight: Lanes, share: Lanes, slope: Lanes, sums: PartialSums
) -> tuple[Lanes, Lanes]:
    """All but the cost. `share` is ψ/u, and `slope` ψ′."""
    square, slope = weight * r * r, where(weight > 0.0, slope, 0.0)
    inside = square < s.noise.following
    sums.size = fma(weight * share * y, y, sums.size)
    sums.pearson += square
    sums.inside += where(inside, square, 0.0)
    sums.outside += where(inside, 0.0, 1.0)
    sums.influence = fma(square * share, share, sums.influence)
    sums.slope += slope
    sums.slope_square = fma(slope, slope, sums.slope_square)
    stiffness = greater(slope, share * (LEAST_WEIGHT if s.noise.newton else 1.0))
    return weight * greater(stiffness, 1.0 if s.noise.final else 0.0), weight * share * r


@only_if("robust")
@kernel
def prime(s: State, problem: Problem) -> None:
    """Coarsely rounded data can fit a curve exactly at most points. The scale is at least half their step.

    They show as ties between neighbours, and as a smallest gap that recurs more than one outlier explains.
    """
    s.noise.following = s.noise.ceiling
    y, last, ties = problem.y, (problem.count - 1) * channels(), spread(0.0)
    for i in range(0, 0 if problem.settings.absolute else last, WIDTH):
        live = first_lanes(last - i)
        ties += where(load_some(y, i, live, 0.0) == load_some(y, i + channels(), live, 1.0), 1.0, 0.0)
    gap, gaps, weight = math.inf, 0, math.inf
    for i in range(last if 4.0 * total(ties) > problem.count * channels() else 0):
        change = abs(y[i + channels()] - y[i])
        if 0.0 < change < 1.25 * gap:
            gap, gaps = lesser(change, gap), gaps + 1 if change > 0.75 * gap else 1
    if gaps > 2:
        for i in range(problem.count):
            each = problem.weights[i] if present(problem.weights) else 1.0
            weight = lesser(each, weight) if each > 0.0 else weight
        s.noise.least_square = 0.25 * gap * gap * weight


@kernel
def next_scale(inside: float, outside: float, dof: float, square: float) -> float:
    """The next s², by Newton's method in 1/s². The equation is concave in that, and piecewise linear."""
    room = dof * CLIPPED_VARIANCE - outside
    return inside / room if room > 0.0 else 4.0 * square


@kernel
def variance_of(influence: float, slope: float, slope_square: float, points: float, dof: float) -> float:
    """The factor of (Jᵗ w J)⁻¹ in the covariance: Huber (1981), 7.6.5."""
    if not slope > 0.0:
        return math.inf
    mean = slope / points
    factor = (1.0 + (points - dof) / points * (slope_square / points / (mean * mean) - 1.0)) / mean
    return factor * factor * influence / dof


@kernel
def _scale(s: State, share: float) -> float:
    here, level = s.here, s.level
    least = greater(SLACK * (level.epsilon**2 * here.size / here.points) + TINY, s.noise.least_square)
    return greater(share * next_scale(here.inside, here.outside, level.dof, s.noise.ceiling), least)


@only_if("robust")
@kernel
def rescale(s: State, settings: Settings) -> bool:
    """A scale that is far too large is mended at once, so that outliers never get to steer the fit."""
    noise = s.noise
    if noise.following != noise.ceiling:
        s.here.cost, noise.ceiling = s.here.recast, noise.following
    if settings.absolute or s.level.dof <= 0.0:
        return False
    revised = _scale(s, 1.0)
    if revised < 0.25 * noise.ceiling:
        noise.ceiling = noise.following = revised
        return True
    noise.following = noise.ceiling if noise.priors else revised  # their cost has one scale only
    return False


@only_if("robust")
@kernel
def aim(s: State) -> None:
    """The square of the scale will fall about as the cost does."""
    noise = s.noise
    if s.task == STEP:
        noise.newton = s.step.kind == NEWTON and s.newton.distance < CLOSE * s.level.variance
        if noise.following != noise.ceiling:
            noise.following = _scale(s, greater(1.0 - s.step.predicted / s.here.cost, 0.1))


@kernel
def _differs(s: State, settings: Settings, square: float) -> bool:
    share = greater(lesser(settings.tolerance, 1e-2), USUAL_ERROR)
    return abs(square - s.noise.ceiling) > share * square + 4.0 * sqrt(square * s.level.floor)


@only_if("robust")
@kernel
def moving(s: State, settings: Settings) -> bool:
    return _differs(s, settings, s.noise.following)


@only_if("robust")
@kernel
def review(s: State, settings: Settings) -> bool:
    revised = _scale(s, 1.0)
    changed = not settings.absolute and s.level.dof > 0.0 and _differs(s, settings, revised)
    s.noise.ceiling = s.noise.following = revised if changed else s.noise.ceiling
    return changed


@only_if("robust")
@kernel
def reweigh(s: State, settings: Settings) -> bool:
    noise, here, dof = s.noise, s.here, s.level.dof
    noise.variance, noise.final = 0.0, 1
    if dof > 0.0:
        noise.variance = variance_of(here.influence, here.slope, here.slope_square, here.points, dof)
    if settings.absolute:
        noise.variance = greater(noise.variance, settings.unit)
    return True
