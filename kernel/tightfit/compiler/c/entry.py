"""The calls of an exported fit. Only `sources` imports this module, and its kernels are only ever C."""

import math
from typing import Annotated, Any

from ...core import driver, start, tracker, verdict
from ...core.layout import (
    BAD_COUNT,
    BAD_OPTIONS,
    BINOMIAL,
    HUBER,
    NORMAL,
    Outcome,
    Problem,
    Settings,
    State,
    Tracker,
)
from ...core.plugs import likelihood, new_problem, parameters
from ...core.precision import SMALLEST
from ...jit.memory import copy
from ...jit.records import Floats, Record, Vector
from .scalar import Pointer, constant, external, kernel, positions, present, samples

required_count, scale_errors = constant("required_count"), constant("scale_errors")
weighted, correlated, predictors = constant("weighted"), constant("correlated"), constant("predictors")
guesses = constant("guesses")
fill_start, built_in_weights = external("tightfit.fill_start", None), external("tightfit.weights", None)


class Options(Record):
    """What may change from fit to fit."""

    lower: Vector  # bounds, which may be infinite
    upper: Vector  # equal bounds fix a parameter
    sigma: float  # of every point; 0 to estimate it. It scales a built-in covariance. Not for counts
    trials: float  # of every point, for binomial noise
    weights: Floats  # in place of those two: 1/σ² or the trials of each point, 0 to leave it out; or NULL
    constants: Floats  # the numbers that the model captured
    tolerance: float  # the distance left to the optimum, in standard errors
    x0: float  # where x is NULL, it is x0 + i·dx
    dx: float  # 0 by default, unless the Fitter's x is evenly spaced
    stride: int  # from one number of y to the next
    max_evaluations: int  # the most steps


class Fit(Record):
    """A fit under way."""

    state: State
    settings: Settings
    weights: Floats
    constants: Floats
    x0: float
    dx: float
    stride: int
    count: int
    table: Annotated[Any, "workspace"]


@kernel
def describe(fit: Fit, x: Pointer, y: Any, problem: Problem) -> None:
    problem.settings, problem.count, problem.table = fit.settings, fit.count, fit.table
    problem.x, problem.y = positions(x, fit.x0, fit.dx), samples(y, fit.stride)
    problem.weights, problem.constants = fit.weights, fit.constants


@kernel
def configure(settings: Settings, options: Options, count: int) -> bool:
    """False if an option is invalid."""
    copy(parameters(), options.lower, settings.lower)
    copy(parameters(), options.upper, settings.upper)
    fill_start(settings)
    settings.tolerance, settings.max_evaluations = options.tolerance, options.max_evaluations
    counts, each = likelihood() > NORMAL and likelihood() < HUBER, present(options.weights)
    one_sigma = not counts and (correlated() or not each) and options.sigma != 0.0
    settings.weight = options.trials if likelihood() == BINOMIAL and not each else 1.0
    settings.unit = options.sigma * options.sigma if one_sigma else 1.0
    settings.absolute = (counts or each or one_sigma) and not scale_errors()
    valid = options.tolerance >= 0.0 and options.max_evaluations > 0 and options.sigma >= 0.0
    valid &= SMALLEST < settings.unit < math.inf and 0.0 < settings.weight < math.inf
    for j in range(parameters()):
        valid &= settings.lower[j] <= settings.upper[j]
    for i in range(count if each else 0):
        valid &= 0.0 <= options.weights[i] < math.inf
    return valid


@kernel
def take(fit: Fit, x: Pointer, count: int, options: Options) -> int:
    """0, or what is wrong. Built-in weights and arrays suit one number of points alone."""
    tied = required_count() and (not weighted() or options.weights == built_in_weights())
    counted = count >= 0 and (count == required_count() or not tied)
    fit.count, fit.stride, fit.x0, fit.dx = count if counted else 0, options.stride, options.x0, options.dx
    fit.weights, fit.constants = options.weights, options.constants
    valid = configure(fit.settings, options, fit.count)
    valid &= present(x) or (predictors() == 1 and 0.0 < abs(options.dx) < math.inf)
    fit.count = fit.count if valid else 0
    return BAD_COUNT if not counted else 0 if valid else BAD_OPTIONS


@kernel
def begin_fit(fit: Fit, x: Pointer, y: Any, count: int, first: Pointer, options: Options) -> None:
    problem, fault = new_problem(), take(fit, x, count, options)
    describe(fit, x, y, problem)
    start.begin(fit.state, problem, first)
    if fault:
        fit.state.going, fit.state.culprit = 0, fault


@kernel
def step_fit(fit: Fit, x: Pointer, y: Any) -> bool:
    problem = new_problem()
    describe(fit, x, y, problem)
    if fit.state.going:
        driver.step(fit.state, problem)
    return fit.state.going != 0


@kernel
def report_fit(fit: Fit, outcome: Outcome) -> int:
    problem = new_problem()
    problem.settings = fit.settings
    verdict.report(fit.state, problem, outcome)
    return outcome.status


@kernel
def begin_tracking(memory: Tracker, first: Pointer) -> None:
    memory.started, memory.guessing = present(first), guesses() or not present(first)
    memory.count = memory.misfit = memory.scatter = memory.signal = 0.0
    for j in range(parameters()):
        memory.first[j] = memory.last[j] = first[j] if present(first) else 0.0


@kernel
def update_fit(
    memory: Tracker, fit: Fit, x: Pointer, y: Any, count: int, options: Options, outcome: Outcome
) -> int:
    problem = new_problem()
    if take(fit, x, count, options):
        begin_fit(fit, x, y, count, memory.last, options)
        return report_fit(fit, outcome)
    describe(fit, x, y, problem)
    return tracker.update(memory, fit.state, problem, outcome)
