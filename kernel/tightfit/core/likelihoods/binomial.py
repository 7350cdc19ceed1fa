"""Binomial noise: y successes in n trials, with the model as their probability."""

from ...jit.kernels import kernel
from ...jit.lanes import Lanes, some, where
from ...jit.linking import only_if
from ...jit.records import WIDTH
from ..data import measured, weights
from ..layout import PartialSums, Problem, State
from ..status import Cause
from .counts import deviance


@only_if("binomial")
@kernel
def terms(s: State, f: Lanes, y: Lanes, n: Lanes, sums: PartialSums) -> tuple[Lanes, Lanes]:
    """Successes and failures each add a Poisson term, of means n f and n (1 − f)."""
    w_up, up = deviance(s, n * f, y, n > 0.0, sums)
    w_down, down = deviance(s, n * (1.0 - f), n - y, n > 0.0, sums)
    return n * n * (w_up + w_down), n * (up - down)


@only_if("binomial")
@kernel
def prime(s: State, problem: Problem) -> None:
    """Data that never exceed 1, and are not all whole, are fractions of the trials and not successes."""
    fractions = False
    for i in range(0, problem.count, WIDTH):
        n = weights(problem, i)
        y = where(n > 0.0, measured(problem.y, problem.count - i, i, 0), 0.0)
        if some(y > 1.0):
            return
        fractions |= some((y > 0.0) & (y < 1.0) & (n > 1.0))
    if fractions:
        s.going, s.noise.cause = 0, Cause.FRACTIONS.value
