"""The cost of the best flat line. How far a fit falls below it says whether there is a feature at all."""

from ..jit.kernels import kernel
from ..jit.lanes import fma, spread, where
from ..jit.records import FOLDS, WIDTH
from .data import is_plain, measured, total, weights
from .layout import BINOMIAL, CAUCHY, HUBER, NORMAL, Problem, State
from .likelihoods import terms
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
    """The likelihood's own cost. A robust loss moves the level, by reweighting."""
    sums, cost = new_partial_sums(), 0.0
    for _ in range(MOST_REWEIGHTINGS if likelihood() == HUBER or likelihood() == CAUCHY else 1):
        sums.cost = pull = stiffness = spread(0.0)
        for i in range(0, problem.count, WIDTH):
            weight = weights(problem, i)
            y = where(weight > 0.0, measured(problem.y, problem.count - i, i, channel), 0.0)
            w, force = terms(s, problem.settings, where(weight > 0.0, level, 0.0), y, weight, sums)
            pull, stiffness = pull + force, stiffness + w
        change = total(pull) / total(stiffness)
        level, cost = level + change, total(sums.cost)
        if change * total(pull) < NEAR * s.level.variance + 1e-3 * (cost - s.here.cost):
            break
    return cost
