"""Tied parameters. The model works them out itself, so to the solver they are fixed and have no effect.

Their formulas are a second, small model, whose x is the place of a parameter.
"""

import math

from ..jit.kernels import kernel
from ..jit.lanes import first_lanes, fma, greater, lane, sqrt
from ..jit.linking import only_if
from ..jit.memory import Pointer, stack
from ..jit.records import Members
from .bounds import clip
from .layout import Outcome, Problem
from .matrices import has
from .plugs import call_tie, evaluate, new_hoisted, new_outputs, new_vector, parameters, prepare
from .sums import finite

ROUNDS = 8


@kernel
def tie(constants: Pointer, values: Pointer, j: int, slopes: Pointer) -> float:
    """The formula of parameter j, and its derivatives by those that are not tied."""
    hoisted, out, x = new_hoisted(), new_outputs(), stack(1)
    x[0] = j
    prepare(values, values, values, constants, hoisted)
    evaluate(hoisted, x, x, x, 1, 0, first_lanes(1), out)
    for k in range(parameters()):
        slopes[k] = lane(out[1 + k], 0)
    return lane(out[0], 0)


@only_if("tied")
@kernel
def introduce(problem: Problem, given: Members, start: Pointer) -> None:
    """Start the new parameters where the ties come to what was given or guessed (Kaczmarz's method)."""
    settings, slopes = problem.settings, new_vector()
    known, loose = settings.tied & (-1 if problem.guess else given), settings.introduced & ~given
    for _ in range(ROUNDS):
        for j in range(parameters()):
            if has(known, j):
                miss, square = start[j] - call_tie(problem.tie, problem.tie_constants, start, j, slopes), 0.0
                for k in range(parameters()):
                    slopes[k] = slopes[k] if has(loose, k) and settings.lower[k] < settings.upper[k] else 0.0
                    square = fma(slopes[k], slopes[k], square)
                for k in range(parameters() if finite(miss / square) else 0):
                    start[k] = (
                        clip(settings, k, fma(miss / square, slopes[k], start[k])) if slopes[k] else start[k]
                    )


@only_if("tied")
@kernel
def report_ties(problem: Problem, out: Outcome) -> None:
    """Their values, and their rows of G C Gᵗ. An error is unknown if one that it follows from is."""
    n, slopes, covariance = parameters(), new_vector(), out.covariance
    for j in range(n):
        if has(problem.settings.tied, j):
            out.values[j] = call_tie(problem.tie, problem.tie_constants, out.values, j, slopes)
            for m in range(n):
                covariance[j * n + m] = covariance[m * n + j] = combined(slopes, covariance, m)
            variance = combined(slopes, covariance, j)
            for m in range(0 if finite(variance) else n):
                covariance[j * n + m] = covariance[m * n + j] = 0.0
            covariance[j * n + j] = greater(variance, 0.0) if finite(variance) else math.inf
            out.errors[j] = sqrt(covariance[j * n + j])


@kernel
def combined(slopes: Pointer, matrix: Pointer, m: int) -> float:
    """Σ slopes[k] matrix[k, m], over the parameters that count."""
    total = 0.0
    for k in range(parameters()):
        total += (
            slopes[k] * matrix[k * parameters() + m] if slopes[k] and matrix[k * parameters() + m] else 0.0
        )
    return total
