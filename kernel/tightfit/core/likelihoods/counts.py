"""Poisson and binomial noise: Fisher scoring on the deviance.

A mean of 0 or less is impossible for a bin with counts, and its cost is not finite. An empty bin pulls its
mean down to 0 with a constant force, so the optimum can lie on that edge. There the weight 1/f would stop the
steps early and shrink the errors to nothing, so it is capped; and a wall, moved until no mean is negative,
holds the constraint while the other directions converge (an augmented Lagrangian).
"""

import math

from ...jit.kernels import kernel
from ...jit.lanes import Lanes, fma, greater, lesser, rarely, where
from ..elementary import log
from ..layout import ARRIVE, DONE, REVIEW, Settings, State, Sums
from ..matrices import at
from ..plugs import parameters
from ..solver.sums import adopt_curvature

STIFFEST = 1e4  # of the wall, in units of the capped weight
LEAST_MEAN = 1e-280


@kernel
def _poisson(s: State, mean: Lanes, y: Lanes, kept: Lanes, sums: Sums) -> tuple[Lanes, Lanes]:
    noise, m, empty = s.noise, mean, y == 0.0
    edge = noise.softness * y
    delicate = rarely(kept & ~(mean > greater(edge, greater(noise.least_mean, noise.margin))) | (y < 0.0))
    if delicate:
        edge = where(empty, noise.margin, edge)
        m = where(empty, greater(noise.least_mean, mean), greater(edge, mean))
    w = where(kept, 1.0 / m, 0.0)
    ratio, residual = y * w, y - m
    force, lost = residual * w, fma(-ratio, m, y)  # what the ratio lost keeps the cost of large counts exact
    if delicate:
        residual, force = where(empty, -mean, residual), where(empty & kept, -1.0, force)
    sums.cost = fma(fma(y, log(where(empty, 1.0, ratio)), lost) - residual, 2.0, sums.cost)
    sums.pearson = fma(force, residual, sums.pearson)
    sums.size += y
    if not delicate:
        return w, force
    beyond = kept & (mean < edge)
    under = where(beyond, mean - edge, 0.0)
    stiffness = where(beyond, where(empty, noise.penalty, ratio * w), 0.0)
    negative = where(beyond & empty, lesser(mean, 0.0), 0.0)
    sums.cost += where(beyond, under * (stiffness * under - where(empty, 0.0, force + force)), 0.0)
    sums.size += where(y < 0.0, math.nan, 1.0)  # so that the rounding of no counts at all is not 0
    sums.capped += where(kept & empty & (mean < m), 1.0, 0.0)
    sums.strained += where(beyond & ~empty, 1.0, 0.0)
    sums.shortfall -= negative
    sums.shortfall_square += negative * negative
    return w + stiffness, force - stiffness * under


@kernel
def poisson(
    s: State, settings: Settings, f: Lanes, y: Lanes, weight: Lanes, sums: Sums
) -> tuple[Lanes, Lanes]:
    return _poisson(s, f, y, weight > 0.0, sums)


@kernel
def binomial(s: State, settings: Settings, f: Lanes, y: Lanes, n: Lanes, sums: Sums) -> tuple[Lanes, Lanes]:
    """Successes and failures each add a Poisson term, of means n f and n (1 − f)."""
    w_up, up = _poisson(s, n * f, y, n > 0.0, sums)
    w_down, down = _poisson(s, n * (1.0 - f), n - y, n > 0.0, sums)
    return n * n * (w_up + w_down), n * (up - down)


@kernel
def prime(s: State, count: int, guessed: bool) -> None:
    """A start that nobody chose may be impossible: let the fit find its way out of it."""
    s.noise.least_mean, s.noise.penalty = 1.0 / count, count
    s.noise.softness = 0.01 if guessed else 0.0


@kernel
def review(s: State, settings: Settings) -> int:
    noise, here = s.noise, s.here
    if noise.final:
        return _take_errors(s)
    if here.strained > 0.0:
        noise.softness = noise.softness * 1e-3 if noise.softness > 1e-12 else 0.0
        return ARRIVE
    if here.shortfall > 0.0:
        if noise.penalty * noise.least_mean < 0.5 * STIFFEST:
            noise.penalty *= 100.0
        else:
            noise.margin = 2.0 * noise.margin + 1.5 * here.shortfall_square / here.shortfall
        return ARRIVE
    if not settings.absolute:
        noise.variance = here.pearson / s.dof
    if here.capped == 0.0:
        return DONE
    if noise.penalty * noise.least_mean < 2.0:  # the wall was never needed: try Fisher's own weights
        noise.least_mean = LEAST_MEAN
    noise.final, noise.penalty = 1, 0.0
    return REVIEW


@kernel
def _take_errors(s: State) -> int:
    """Use the sweep just made for the errors, unless bins at the edge would dominate them."""
    edge = s.noise.least_mean > LEAST_MEAN
    dominated = False
    for j in range(parameters()):
        dominated |= s.there.curvature[at(j, j)] > 4.0 * s.here.curvature[at(j, j)]
    if dominated:
        s.noise.least_mean = 1.0 / s.here.points
    else:
        adopt_curvature(s)
    if edge or dominated:  # one more step, however small, could cross the edge
        s.distance = 0.0
    return DONE
