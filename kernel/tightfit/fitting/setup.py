"""From the arguments of a user to a problem."""

import contextlib
import inspect
from typing import Any

import numpy as np

from ..compiler.front import Model, describe
from ..core.precision import EPSILON
from ..models.names import plain
from .agreement import agrees
from .arrays import Predictors, filled, predictors
from .options import checked
from .parameters import (
    as_start,
    by_name,
    check_start,
    index,
    is_result,
    limits,
    named_start,
    plain_start,
    single,
)
from .priors import priors_of
from .problem import Parts, Problem
from .ties import tie
from .weights import NOISE, NOISE_OF, Weights, weights


def set_up(function: Any, x: Any, hint: Any = None, /, **given: Any) -> Problem:
    """`hint` is a start, if one is known: it counts the parameters, and shows where the model is valid.

    `function` may be a Model that was just described for this x.
    """
    parts, example = parts_of(function, x, hint, **given)
    model, points = parts[:2]
    while model.kind != "python":
        problem = Problem(parts._replace(model=model, channels=1 + model.is_complex))
        if agrees(problem):
            return problem
        model = model.demoted(points.values)
    dtype = (
        _example(model, points, _own(model, None if parts.ties else hint)) if example is None else example
    ).dtype
    epsilon = max(float(np.finfo(dtype).eps), EPSILON)
    return Problem(parts._replace(model=model, channels=1 + (dtype.kind == "c"), epsilon=epsilon))


def parts_of(
    function: Any,
    x: Any,
    hint: Any,
    /,
    *,
    bounds: Any = None,
    fixed: Any = None,
    tied: Any = None,
    priors: Any = None,
    **given: Any,
) -> tuple[Parts, np.ndarray | None]:
    """Checked, with nothing compiled; and a curve, if the model had to be called."""
    noise = {name: given.pop(name) for name in NOISE if name in given}
    options, ties = checked(given), None
    once = predictors(x, options.skip_nan)
    model, points, example = _examine(function, once, hint, tied is not None)
    if tied is not None and (ties := tie(model, tied)):
        defaults = model.defaults + (1.0,) * ties.introduced
        model, points, _ = _examine(
            ties.function, once, np.r_[example_values(model, _own(model, hint)), defaults[len(model.names) :]]
        )
        model.names, model.defaults = ties.model.names, defaults
    found = limits(model.names, bounds, fixed, ties.places if ties else ())
    beliefs = None if priors is None else priors_of(model.names, found, priors)
    return Parts(
        model, points, weights(options, points, **noise), found, options, 1, ties=ties, priors=beliefs
    ), example


def _own(model: Model, hint: Any) -> Any:
    """What a start says of the model's own parameters. It may also name those of ties."""
    if hint is None or is_result(hint):
        return None if hint is None else plain_start(model.names, 0, hint)
    if by_name(hint):
        return {name: value for name, value in hint.items() if name in model.names}
    return np.atleast_1d(filled("start", hint))[..., : len(model.names)]


def _examine(
    function: Any, x: Predictors, hint: Any, tying: bool = False
) -> tuple[Model, Predictors, np.ndarray | None]:
    """The model, its points, and a curve if it had to be called. One of shape (k, N) has k outputs."""
    size = None if hint is None or by_name(hint) or is_result(hint) else np.size(hint)
    if is_result(hint) and getattr(getattr(function, "__code__", None), "co_flags", 0) & inspect.CO_VARARGS:
        size = len(hint.names)
    model = function if type(function) is Model else describe(plain(function), x.values, size, x.shape)
    example = (
        _example(model, x, _own(model, hint) if tying or is_result(hint) else hint)
        if model.kind == "python"
        else None
    )
    if example is not None and example.shape[1:] == x.values.shape[-1:] and min(example.shape) > 1:
        x = x.repeated(len(example))
        model = model.with_outputs(x.values, len(example))
    return model, x, example


def settled(problem: Problem) -> Problem:
    """For a result to keep. Compiled code holds what a model captures, but a model in Python looks it up."""
    return problem.with_twin(problem.model.detached()) if problem.model.kind == "python" else problem


def from_template(parts: Parts, model: Model, x: np.ndarray, sigma: Any) -> Problem:
    points = predictors(x, False)
    found = parts.weights if sigma is None else weights(parts.options, points, sigma)
    return Problem(parts._replace(model=model, x=points, weights=found))


def with_start(problem: Problem, start: Any) -> Problem:
    """A dict leaves the other parameters to the model's guess, if it has one."""
    start = plain_start(problem.names, problem.parts.introduced, start)
    names, values = problem.names, example_values(problem.model, start)
    kept: tuple[int, ...] = ()
    if by_name(start):
        given = named_start(names, problem.limits, start)
        if any(free and j not in given for j, free in enumerate(problem.limits.free)):
            kept = tuple(sorted(given))
        if not given:
            return problem
    elif np.size(start) != len(names):
        raise ValueError(f"start has shape {np.shape(start)}, but must be one start for every curve")
    else:
        check_start(names, problem.limits, values)
    return problem.changed(start=tuple(values.tolist()), kept=kept)


def with_data(problem: Problem, x: Any, noise: dict[str, Any]) -> Problem:
    """The same model, with another x, another sigma or its like, or both."""
    old = problem.parts
    if old.varied:
        varied = tuple(name for name in old.varied if name not in noise and (name != "x" or x is None))
        problem = problem.changed(varied=varied)
    points = old.x if x is None else predictors(x, old.options.skip_nan).repeated(old.model.outputs)
    if points.values.shape[:-1] != old.x.values.shape[:-1]:
        raise ValueError(
            f"x has shape {points.values.shape}, with other predictors than {old.x.values.shape} has"
        )
    if old.weights.sigma_x is not None and points.values.shape != old.x.values.shape:
        raise ValueError(f"x has {points.values.shape[-1]} points, but sigma_x was given for {problem.count}")
    if noise:
        return with_x(problem, points, weights(old.options, points, **noise, sigma_x=old.weights.sigma_x))
    found = old.weights.of_all or old.weights
    if (found.each is not None or found.covariance is not None) and points.values.shape != old.x.values.shape:
        name = NOISE_OF[old.options.noise]
        raise ValueError(f"x has {points.values.shape[-1]} points, but {name} was given for {problem.count}")
    return with_x(problem, points, found if points.missing is None else found.without(points.missing))


def with_x(problem: Problem, x: Predictors, found: Weights) -> Problem:
    """A model that is tied to its x is traced again."""
    if not problem.model.tied or np.array_equal(x.values, problem.parts.x.values):
        return problem.changed(x=x, weights=found)
    moved = problem.changed(model=problem.model.at(x.values), x=x, weights=found)
    while moved.model.kind != "python" and not agrees(moved):
        moved = moved.changed(model=moved.model.demoted(x.values))
    return moved


def example_values(model: Model, start: Any) -> np.ndarray:
    if start is not None and not by_name(start):
        return as_start(model.names, start).reshape(-1, len(model.names))[0]
    values = np.array(model.defaults)
    for name, value in ({} if start is None else start).items():
        values[index(model.names, name, "start")] = single(f"start[{name!r}]", value)
    return values


def _example(model: Model, x: Predictors, hint: Any) -> np.ndarray:
    """The curve of a model in Python. If it refuses these values, the fit will say so."""
    with contextlib.suppress(ArithmeticError, ValueError), np.errstate(all="ignore"):
        found = model.function(x.values, *example_values(model, hint))
        if found.size and found.flat[0] is None:
            raise TypeError("the model returns None; it must return its curve")
        return found if found.dtype.kind in "fc" else np.zeros(found.shape)
    return np.zeros(())
