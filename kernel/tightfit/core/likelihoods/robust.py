"""What robust losses share: reweighted least squares. The cost is 2 s² Σ ρ(r/s), so χ² for small r.

Unless σ is absolute, the scale s solves Σ min(r²/s², 1) = dof E[min(z², 1)]. It is kept near that
on the way, and revised at the optimum until it stays.
"""

import math

from ...jit.kernels import kernel
from ...jit.lanes import Lanes, fma, greater, lesser, sqrt, where
from ...jit.linking import only_if
from ...jit.memory import present
from ..layout import PartialSums, Problem, Settings, State
from ..plugs import channels
from ..precision import SLACK, TINY, USUAL_ERROR

CLIPPED_VARIANCE = 1 - 2 * math.exp(-0.5) / math.sqrt(math.tau)  # E[min(z², 1)] for a standard normal z


@kernel
def add(s: State, y: Lanes, r: Lanes, weight: Lanes, loss: Lanes, sums: PartialSums) -> tuple[Lanes, Lanes]:
    cost, share, slope = loss  # 2 s² ρ, ψ/u and ψ′
    square, slope = weight * r * r, where(weight > 0.0, slope, 0.0)
    inside = square < s.noise.ceiling
    sums.cost += cost
    sums.size = fma(weight * share * y, y, sums.size)
    sums.pearson += square
    sums.inside += where(inside, square, 0.0)
    sums.outside += where(inside, 0.0, 1.0)
    sums.influence = fma(square * share, share, sums.influence)
    sums.slope += slope
    sums.slope_square = fma(slope, slope, sums.slope_square)
    return where(s.noise.final != 0, weight, weight * share), weight * share * r


@only_if("robust")
@kernel
def prime(s: State, problem: Problem) -> None:
    """Coarsely rounded data can fit a curve exactly at most points. The scale is at least half their step.

    They show as ties between neighbours, and as a smallest gap that recurs more than one outlier explains.
    """
    y, ties, gap, gaps, weight = problem.y, 0, math.inf, 0, math.inf
    for i in range(channels(), 0 if problem.settings.absolute else problem.count * channels()):
        change = abs(y[i] - y[i - channels()])
        ties += change == 0.0
        if 0.0 < change < 1.25 * gap:
            gap, gaps = lesser(change, gap), gaps + 1 if change > 0.75 * gap else 1
    if gaps > 2 and 4 * ties > problem.count * channels():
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
def _scale(s: State) -> float:
    here, level = s.here, s.level
    least = greater(SLACK * (level.epsilon**2 * here.size / here.points) + TINY, s.noise.least_square)
    return greater(next_scale(here.inside, here.outside, level.dof, s.noise.ceiling), least)


@only_if("robust")
@kernel
def rescale(s: State, settings: Settings) -> bool:
    """Follow the residuals down, so that outliers never get the chance to steer the fit."""
    if settings.absolute or s.level.dof <= 0.0 or _scale(s) > 0.25 * s.noise.ceiling:
        return False
    s.noise.ceiling = _scale(s)
    return True


@only_if("robust")
@kernel
def review(s: State, settings: Settings) -> bool:
    revised = _scale(s)
    allowed = greater(lesser(settings.tolerance, 1e-2), USUAL_ERROR) * revised + 4.0 * sqrt(
        revised * s.level.floor
    )
    if settings.absolute or s.level.dof <= 0.0 or abs(revised - s.noise.ceiling) <= allowed:
        return False
    s.noise.ceiling = revised
    return True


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
