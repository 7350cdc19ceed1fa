"""Huber's and Cauchy's losses, by reweighted least squares. The cost is 2 s² Σ ρ(r/s), so χ² for small r.

Unless σ is absolute, the scale s solves Σ min(r²/s², 1) = dof E[min(z², 1)]. It is kept near that
on the way, and revised at the optimum until it stays.
"""

import math

from ...jit.kernels import kernel
from ...jit.lanes import Lanes, fma, greater, lesser, sqrt, where
from ..elementary import log1p
from ..layout import ARRIVE, DONE, EPSILON, REVIEW, Settings, State, Sums
from ..solver.sums import adopt_curvature

CLIPPED_VARIANCE = 1 - 2 * math.exp(-0.5) / math.sqrt(math.tau)  # E[min(z², 1)] for a standard normal z


@kernel
def _add(s: State, y: Lanes, r: Lanes, weight: Lanes, loss: Lanes, sums: Sums) -> tuple[Lanes, Lanes]:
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


@kernel
def huber(s: State, settings: Settings, f: Lanes, y: Lanes, weight: Lanes, sums: Sums) -> tuple[Lanes, Lanes]:
    r, knee = y - f, settings.loss_scale * sqrt(s.noise.ceiling)
    u = sqrt(weight) * abs(r)
    far = u > knee
    loss = where(far, knee * (u + u - knee), u * u), where(far, knee / u, 1.0), where(far, 0.0, 1.0)
    return _add(s, y, r, weight, loss, sums)


@kernel
def cauchy(
    s: State, settings: Settings, f: Lanes, y: Lanes, weight: Lanes, sums: Sums
) -> tuple[Lanes, Lanes]:
    r, knee = y - f, settings.loss_scale * settings.loss_scale * s.noise.ceiling
    ratio = weight * r * r * (1.0 / knee)
    share = where(ratio < math.inf, 1.0 / (1.0 + ratio), 1.0)
    return _add(s, y, r, weight, (knee * log1p(ratio), share, share * (share + share - 1.0)), sums)


@kernel
def _scale(s: State) -> float:
    """The next s², by Newton's method in 1/s². The equation is concave in that, and piecewise linear."""
    here = s.here
    room, rounding = s.dof * CLIPPED_VARIANCE - here.outside, EPSILON * EPSILON * here.size / here.points
    return greater(here.inside / room if room > 0.0 else 4.0 * s.noise.ceiling, 16.0 * rounding + 1e-290)


@kernel
def rescale(s: State, settings: Settings) -> bool:
    """Follow the residuals down, so that outliers never get the chance to steer the fit."""
    if settings.absolute or s.dof <= 0.0 or _scale(s) > 0.25 * s.noise.ceiling:
        return False
    s.noise.ceiling = _scale(s)
    return True


@kernel
def review(s: State, settings: Settings) -> int:
    noise, here = s.noise, s.here
    if noise.final:
        adopt_curvature(s)
        return DONE
    if not settings.absolute and s.dof > 0.0:
        revised = _scale(s)
        allowed = greater(lesser(settings.tolerance, 1e-2), 1e-10) * revised + 4.0 * sqrt(revised * s.floor)
        if abs(revised - noise.ceiling) > allowed:
            noise.ceiling = revised
            return ARRIVE
    noise.variance, noise.final = math.inf, 1
    if s.dof > 0.0 and here.slope > 0.0:  # Huber (1981), 7.6.5
        mean = here.slope / here.points
        spread = here.slope_square / here.points / (mean * mean) - 1.0
        factor = (1.0 + (here.points - s.dof) / here.points * spread) / mean
        noise.variance = factor * factor * here.influence / s.dof
    if settings.absolute:
        noise.variance = greater(noise.variance, settings.unit) if s.dof > 0.0 else settings.unit
    return REVIEW
