"""The Gauss-Newton iteration: solve B Δp = b, move, and repeat."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from .differences import Bounds, Curve
from .expansion import Expansion
from .likelihoods import Likelihood
from .matrices import Vector

MAX_HALVINGS = 200  # a step from a nearly flat start can be too long by many orders of magnitude
MAX_REVERSALS = 3
UNRESOLVED = 0.01  # nearer than this many standard errors, rounding may hide a fall in the cost


class Fit(NamedTuple):
    at: Expansion  # about the best point found, which is at.p
    converged: bool  # that point is an optimum, and the data determine every free parameter
    iterations: int


def move(at: Expansion, step: Vector) -> Vector:
    """p + Δp, shortened so as to stop exactly on the first bound in its way."""
    ahead = [bound[change > 0] for bound, change in zip(at.bounds, step, strict=True)]
    room = [(ahead[j] - at.p[j]) / change if change else math.inf for j, change in enumerate(step)]
    fraction = min([1.0, *room])
    return [
        ahead[j] if room[j] == fraction else min(max(at.p[j] + fraction * step[j], lower), upper)
        for j, (lower, upper) in enumerate(at.bounds)
    ]


def iterate(at: Expansion) -> Expansion | None:
    """One iteration, halving the step until the cost falls. None if no step makes progress."""
    if at.distance() < UNRESOLVED and (p := at.escape()):
        return Expansion(at.curve, at.likelihood, p, at.bounds)
    step = at.step()
    p = move(at, step)
    cost = at.cost_at(p)
    lands = any(new != old and new in bound for new, old, bound in zip(p, at.p, at.bounds, strict=True))
    unresolved = cost - at.cost <= UNRESOLVED**2 * at.likelihood.variance(at.f, at.dof) < math.inf
    if cost < at.cost or (unresolved and (lands or at.distance() < UNRESOLVED)):
        trial = Expansion(at.curve, at.likelihood, p, at.bounds)
        if cost < at.cost or lands or trial.gain() < at.gain() / 1.01:
            return trial
    for _ in range(MAX_HALVINGS):
        step = [change / 2 for change in step]
        if (p := move(at, step)) == at.p:
            break
        if at.cost_at(p) < at.cost:
            return Expansion(at.curve, at.likelihood, p, at.bounds)
    return None


def fit(
    curve: Curve,
    likelihood: Likelihood,
    start: Sequence[float],
    bounds: Bounds | None = None,
    *,
    tolerance: float = 1e-6,
    max_iterations: int = 500,
) -> Fit:
    """Maximise the likelihood of `curve(p)`, going on until rounding stops progress.

    The result counts as converged if it is within `tolerance` standard errors of the optimum.
    """
    at = Expansion(curve, likelihood, start, bounds)
    iterations, reversals, falling = 0, 0, True
    while iterations < max_iterations and reversals < MAX_REVERSALS and (trial := iterate(at)):
        # A gain that rounding has stopped rises and falls by chance. One that leaves an edge only rises.
        rising = trial.gain() > at.gain()
        reversals += falling and rising and trial.is_optimum(tolerance)
        at, iterations, falling = trial, iterations + 1, not rising
    return Fit(at, at.is_optimum(tolerance) and not at.undetermined, iterations)
