"""Tied parameters. The model works them out itself, so to the solver they are fixed and have no effect.

Their formulas are a second, small model, whose x is the place of a parameter.
"""

import math

from ..jit.kernels import kernel
from ..jit.lanes import first_lanes, fma, greater, lane, sqrt
from ..jit.linking import only_if
from ..jit.memory import Pointer, copy, stack
from ..jit.records import Members
from .bounds import clip
from .layout import Outcome, Problem
from .matrices import dot, has
from .plugs import call_tie, evaluate, new_hoisted, new_outputs, new_vector, parameters, prepare
from .sums import finite

ROUNDS, CLOSE = 64, 1e-6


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
    settings = problem.settings
    known, loose = settings.tied & (-1 if problem.guess else given), settings.introduced & ~given
    for _ in range(ROUNDS):
        moved = False
        for j in range(parameters()):
            moved |= has(known, j) and _approach(problem, j, loose, start)
        if not moved:
            return


@kernel
def _approach(problem: Problem, j: int, loose: Members, p: Pointer) -> bool:
    """Newton's shortest step for one tie, halved until it helps. False if none does."""
    n, settings, slopes, trial = parameters(), problem.settings, new_vector(), new_vector()
    unused = new_vector()
    miss = p[j] - call_tie(problem.tie, problem.tie_constants, p, j, slopes)
    for k in range(n):
        slopes[k] = slopes[k] if has(loose, k) and settings.lower[k] < settings.upper[k] else 0.0
    length = miss / dot(n, slopes, slopes)
    for _ in range(ROUNDS if finite(length) and abs(miss) > CLOSE * abs(p[j]) else 0):
        for k in range(n):
            trial[k] = clip(settings, k, fma(length, slopes[k], p[k])) if slopes[k] else p[k]
        if abs(p[j] - call_tie(problem.tie, problem.tie_constants, trial, j, unused)) < abs(miss):
            copy(n, trial, p)
            return True
        length *= 0.5
    return False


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
