"""What Poisson and binomial noise share: Fisher scoring on the deviance.

A mean of 0 or less is impossible for a bin with counts. Below a small fraction of y its cost goes on as a
parabola, so that any start has a way out, and that fraction shrinks until the optimum is clear of it. Far
below many counts the weight 1/f understates the curvature, and steps would zigzag, so there it begins early.

An empty bin pulls its mean down to 0 with a constant force, so the optimum can lie on that edge. There the
weight 1/f would stop the steps early and shrink the errors to nothing, so it is capped; and a wall, moved
until no mean is negative, holds the constraint while the other directions converge (an augmented Lagrangian).
"""

import math

from ...jit.kernels import kernel
from ...jit.lanes import Lanes, fma, greater, lesser, rarely, where
from ...jit.linking import only_if
from ..elementary.logarithm import log_ratio
from ..joint import whole_diagonal
from ..layout import PartialSums, Problem, Settings, State
from ..matrices import at
from ..plugs import parameters
from ..precision import NO_PIVOT, TINY

STIFFEST = 1e4  # of the wall, in units of the capped weight
SOFTNESS = 1e-3  # at first, and the factor by which it shrinks
SHARE, FEW = 0.2, 4.0  # at first it is also this share of the counts beyond a few


@kernel
def deviance(s: State, mean: Lanes, y: Lanes, kept: Lanes, sums: PartialSums) -> tuple[Lanes, Lanes]:
    noise, m, empty = s.noise, mean, y == 0.0
    edge = noise.softness * greater(y, (y - FEW) * (SHARE / SOFTNESS))
    delicate = rarely(kept & ~(mean > greater(edge, greater(noise.least_mean, noise.margin))) | (y < 0.0))
    if delicate:
        edge = where(empty, noise.margin, edge)
        m = where(empty, greater(noise.least_mean, mean), greater(edge, mean))
    w = where(kept, 1.0 / m, 0.0)
    residual = y - m
    force = residual * w
    if delicate:
        residual, force = where(empty, -mean, residual), where(empty & kept, -1.0, force)
    sums.cost = fma(fma(y, log_ratio(greater(y, TINY), m), -residual), 2.0, sums.cost)
    sums.pearson = fma(force, residual, sums.pearson)
    sums.size += y
    if not delicate:
        return w, force
    beyond = kept & (mean < edge)
    under = where(beyond, mean - edge, 0.0)
    stiffness = where(beyond, where(empty, noise.penalty, w), 0.0)
    negative = where(beyond & empty, lesser(mean, 0.0), 0.0)
    sums.cost += where(beyond, under * (stiffness * under - where(empty, 0.0, force + force)), 0.0)
    sums.size += where(y < 0.0, math.nan, 1.0)  # so that the rounding of no counts at all is not 0
    sums.capped += where(kept & empty & (mean < m), 1.0, 0.0)
    sums.strained += where(beyond & ~empty, 1.0, 0.0)
    sums.shortfall -= negative
    sums.shortfall_square += negative * negative
    return where(empty, w + stiffness, w), force - stiffness * under


@only_if("counts")
@kernel
def prime(s: State, problem: Problem) -> None:
    s.noise.least_mean, s.noise.penalty, s.noise.softness = 1.0 / problem.count, problem.count, SOFTNESS


@only_if("counts")
@kernel
def at_edge(s: State) -> bool:
    """Whether one more step, however small, could make a mean negative."""
    return s.here.capped > 0.0 and not s.noise.clear


@only_if("counts")
@kernel
def review(s: State) -> bool:
    noise, here = s.noise, s.here
    if here.strained > 0.0:
        noise.softness = noise.softness * SOFTNESS if noise.softness > NO_PIVOT else 0.0
    elif not here.shortfall > 0.0:
        return False
    elif noise.penalty * noise.least_mean < 0.5 * STIFFEST:
        noise.penalty *= 100.0
    else:
        noise.margin = 2.0 * noise.margin + 1.5 * here.shortfall_square / here.shortfall
    return True


@only_if("counts")
@kernel
def reweigh(s: State, settings: Settings) -> bool:
    noise = s.noise
    if not settings.absolute and s.level.dof > 0.0 and not noise.priors:
        noise.variance = s.here.pearson / s.level.dof
    if s.here.capped > 0.0:
        noise.clear = (
            noise.penalty * noise.least_mean < 2.0
        )  # the wall was never needed: try Fisher's own weights
        noise.least_mean, noise.penalty = TINY if noise.clear else noise.least_mean, 0.0
    return s.here.capped > 0.0


@only_if("counts")
@kernel
def dominated(s: State) -> bool:
    """Whether bins at the edge would dominate the errors, by the sweep just made."""
    found = False
    for j in range(parameters()):
        found |= s.there.curvature[at(j, j)] > 4.0 * greater(s.here.curvature[at(j, j)], whole_diagonal(s, j))
    if found:
        s.noise.least_mean, s.noise.clear = 1.0 / s.here.points, 0
    return found
