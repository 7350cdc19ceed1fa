"""The cost of the best flat line. How far a fit falls below it says whether there is a feature at all."""

import math

from ..jit.kernels import kernel
from ..jit.lanes import fma, greater, lesser, spread, where
from ..jit.records import FOLDS, WIDTH
from .data import is_plain, measured, total, weights
from .layout import BINOMIAL, HUBER, NORMAL, Problem, State
from .likelihoods import settle, terms
from .plugs import channels, correlated, likelihood, new_partial_sums
from .precision import NEAR
from .sums import finite
from .table import whitened_flat_cost

MOST_REWEIGHTINGS = 20


@kernel
def flat_cost(s: State, problem: Problem) -> float:
    if correlated():
        return whitened_flat_cost(problem)
    cost = 0.0
    for channel in range(channels()):
        mean, squares = _mean(problem, channel)
        cost += squares if likelihood() == NORMAL else _refined(s, problem, channel, mean)
    return cost


@kernel
def _mean(problem: Problem, channel: int) -> tuple[float, float]:
    """It is the answer for counts too. The sum of squares about it is taken from one of the data."""
    origin = problem.y[channel] if finite(problem.y[channel]) and likelihood() == NORMAL else 0.0
    count = first = second = spread(0.0)
    whole = problem.count & -WIDTH if is_plain(problem) else 0
    for i in range(0, whole, WIDTH):
        y = measured(problem.y, WIDTH, i, channel) - origin
        first, second = first + y, fma(y, y, second)
    count += whole >> FOLDS
    for i in range(whole, problem.count, WIDTH):
        weight = weights(problem, i)
        y = where(weight > 0.0, measured(problem.y, problem.count - i, i, channel) - origin, 0.0)
        force = y if likelihood() == BINOMIAL else weight * y
        count, first, second = count + weight, first + force, fma(force, y, second)
    shift = total(first) / total(count)
    return origin + shift, fma(-shift, total(first), total(second))


@kernel
def _refined(s: State, problem: Problem, channel: int, level: float) -> float:
    """The likelihood's own cost. A robust loss moves the level, by reweighting and secants."""
    sums, cost, change, before, s.noise.newton = new_partial_sums(), math.inf, 0.0, 0.0, 0
    whole = problem.count & -WIDTH if WIDTH > 1 and is_plain(problem) else 0
    for _ in range(MOST_REWEIGHTINGS if likelihood() >= HUBER else 1):
        sums.cost = sums.growth = sums.regrowth = forces = stiffness = spread(0.0)
        for i in range(0, whole, WIDTH):
            y = measured(problem.y, WIDTH, i, channel)
            w, force = terms(s, problem.settings, spread(level), y, spread(1.0), sums)
            forces, stiffness = forces + force, stiffness + w
        for i in range(whole, problem.count, WIDTH):
            weight = weights(problem, i)
            y = where(weight > 0.0, measured(problem.y, problem.count - i, i, channel), 0.0)
            w, force = terms(s, problem.settings, where(weight > 0.0, level, 0.0), y, weight, sums)
            forces, stiffness = forces + force, stiffness + w
        settle(s, problem.settings, sums)
        pull, cost = total(forces), lesser(cost, total(sums.cost))
        secant = (before - pull) / change if change else total(stiffness)
        change, before = pull / greater(secant, 0.25 * total(stiffness)), pull
        level += change
        if change * pull < NEAR * s.level.variance + 1e-3 * (cost - s.here.cost):
            break
    return cost
