"""When to stop: once the optimum is within the tolerance, or will be after this step; or at a stall."""

import math

from ..jit.kernels import kernel
from ..jit.lanes import fma, greater, lesser, sqrt
from ..jit.memory import copy
from .axes import size
from .bounds import move
from .joint import is_quadratic
from .layout import DAMPED, LINEAR, NEWTON, Settings, State
from .likelihoods import smooth
from .matrices import at
from .plugs import new_vector, observed, parameters
from .precision import CRAWL, DIGITS, FINER, GOOD, NEAR, PATIENCE, QUADRATIC, SLOW, SLOWEST, SURE


@kernel
def negligible(s: State) -> float:
    """A fall in cost that is no progress."""
    return greater(0.01 * s.level.goal, s.level.resolution)


@kernel
def arrived(s: State, settings: Settings) -> bool:
    """Steps that shrink at the rate r leave r/(1 − r) of the last. Until r is seen, it counts as ½."""
    progress, distance, left = s.progress, s.newton.distance, 1.0
    allowed = settings.tolerance * settings.tolerance * s.level.variance
    if distance <= SURE * s.level.variance and progress.steady and smooth(s, settings) and not observed():
        square = _square_rate(s)
        within = square * distance <= greater(allowed, s.level.goal)
        if within and (not s.walled or move(s, settings, s.newton.step, new_vector()) == 1.0):
            rate = lesser(sqrt(square), 0.9)
            left = rate * rate / ((1.0 - rate) * (1.0 - rate))
    elif is_quadratic(s, settings):
        left = QUADRATIC
    progress.remainder = left * distance
    progress.arrived = progress.remainder <= s.level.goal or distance <= 0.01 * s.level.rounding
    if FINER < 1.0 and not progress.arrived and left < 1.0 and progress.remainder <= allowed:
        progress.arrived = _has_digits(s, left, settings.tolerance)
    return progress.arrived != 0


@kernel
def _has_digits(s: State, left: float, tolerance: float) -> bool:
    """A value with a large error needs more than the tolerance, if its first digits are to be right."""
    settled = True
    for j in range(parameters()):
        change, allowed = s.newton.step[j], DIGITS * tolerance * size(s, j)
        settled &= left * change * change <= allowed * allowed
    return settled


@kernel
def _square_rate(s: State) -> float:
    """Each parameter has its own, since one that was far off but is easy would hide one that is slow."""
    least = lesser(SLOWEST * s.level.variance * s.here.points / s.here.size, 0.25)  # by noise over signal
    now = ahead = 0.0
    for j in range(parameters()):
        change, per_step = s.newton.step[j], 1.0 / s.step.change[j]
        share, rate = s.here.curvature[at(j, j)] * change * change, lesser(abs(change * per_step), 1.0)
        now, ahead = now + share, fma(share * rate, rate, ahead)
    return greater(least, ahead * (1.0 / now))


@kernel
def stalled(s: State) -> bool:
    """Whether neither the cost nor the distance has fallen for some passes."""
    if s.newton.distance < 0.9 * s.progress.least:
        s.progress.least, s.progress.still = s.newton.distance, 0
    return s.progress.still > 4 * PATIENCE


@kernel
def note(s: State, fall: float) -> None:
    """Keep account of a trial that was judged."""
    progress, step, least = s.progress, s.step, negligible(s)
    taken, real = not step.rejected, fall > greater(least, CRAWL * s.newton.distance)
    progress.steady = taken and step.kind == NEWTON and step.fraction == 1.0 and not step.projections
    if real and fall > lesser(SLOW * s.newton.distance, NEAR * s.level.variance):
        progress.still, progress.least = 0, math.inf
    elif (taken or not step.predicted > least) and step.kind < LINEAR:
        widening = step.kind == DAMPED and s.region.ratio >= GOOD and step.predicted > s.level.resolution
        progress.still += 1 if real or widening else 4  # a runaway could go on like that for ever
    if fall != fall:
        copy(parameters(), step.change, progress.outside)
        progress.edge = 1
    elif progress.edge:
        progress.edge = taken and step.kind != NEWTON


@kernel
def forget(s: State) -> None:
    """The cost or its derivatives have changed, so the past says nothing of the rate."""
    s.progress.steady, s.progress.least = 0, math.inf
