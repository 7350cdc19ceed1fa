"""From the arguments of a user to a problem."""

import contextlib
import warnings
from typing import Any

import numpy as np

from ..compiler.front import Model, describe
from ..compiler.front.formula import Formula
from ..core.layout import EPSILON
from .arrays import Predictors, predictors
from .curves import curve
from .options import checked
from .parameters import as_start, by_name, check_start, index, limits, named_start, single
from .problem import Parts, Problem
from .weights import UNKNOWN, weights

CHECKED_POINTS = 1 << 14
_confirmed: set[Any] = set()


def set_up(
    function: Any,
    x: Any,
    hint: Any = None,
    /,
    *,
    sigma: Any = None,
    trials: Any = None,
    bounds: Any = None,
    fixed: Any = None,
    **given: Any,
) -> Problem:
    """`hint` is a start, if one is known: it counts the parameters, and shows where the model is valid."""
    options = checked(given)
    points = predictors(x, options.skip_nan)
    size = None if hint is None or by_name(hint) else np.size(hint)
    model = describe(function, points.values, size)
    _check_model(model)
    found = weights(sigma, trials, options, points), limits(model.names, bounds, fixed)
    if model.kind == "python":
        dtype = _given_type(model, points, hint)
        epsilon = max(float(np.finfo(dtype).eps), EPSILON)
        return Problem(Parts(model, points, *found, options, 1 + (dtype.kind == "c"), None, epsilon))
    problem = Problem(Parts(model, points, *found, options, 1 + model.is_complex))
    if model.key in _confirmed:
        return problem
    if _agrees(problem, example_values(model, hint)):
        _confirmed.add(model.key)
        return problem
    return problem.changed(
        model=model.as_python("its compiled form gives another curve than the function does")
    )


def _check_model(model: Model) -> None:
    """A constant is a valid formula, but more often it is a model's name, or its variable is not called x."""
    formula = model.source
    if isinstance(formula, Formula) and len(formula.text) > 1 and all(k != "x" for k, _ in formula.steps):
        warnings.warn(
            f"the formula {formula.text!r} has no x, so it is a constant. Call the independent variable x; "
            "for a ready model, pass the function itself, such as tightfit.models.gaussian",
            stacklevel=4,
        )


def from_template(parts: Parts, model: Model, x: np.ndarray, sigma: Any) -> Problem:
    points = predictors(x, False)
    found = parts.weights if sigma is None else weights(sigma, None, parts.options, points)
    return Problem(parts._replace(model=model, x=points, weights=found))


def with_start(problem: Problem, start: Any) -> Problem:
    """A dict leaves the other parameters to the model's guess, if it has one."""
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


def with_data(problem: Problem, x: Any, sigma: Any) -> Problem:
    """The same model, with another x, another sigma, or both."""
    old = problem.parts
    points = old.x if x is None else predictors(x, old.options.skip_nan)
    if points.values.shape[:-1] != old.x.values.shape[:-1]:
        raise ValueError(
            f"x has shape {points.values.shape}, with other predictors than {old.x.values.shape} has"
        )
    if sigma is not None:
        return problem.changed(x=points, weights=weights(sigma, None, old.options, points))
    found = old.weights.of_all or old.weights
    if (found.each is not None or found.covariance is not None) and points.values.shape != old.x.values.shape:
        name = "trials" if old.options.noise == "binomial" else "sigma"
        raise ValueError(f"x has {points.values.shape[-1]} points, but {name} was given for {problem.count}")
    return problem.changed(
        x=points, weights=found if points.missing is None else found.without(points.missing)
    )


def example_values(model: Model, start: Any) -> np.ndarray:
    if start is not None and not by_name(start):
        return as_start(model.names, start).reshape(-1, len(model.names))[0]
    values = np.array(model.defaults)
    for name, value in ({} if start is None else start).items():
        values[index(model.names, name, "start")] = single(f"start[{name!r}]", value)
    return values


def _given_type(model: Model, x: Predictors, hint: Any) -> np.dtype:
    """Of the curve of a model in Python. If it refuses these values, the fit will say so."""
    with contextlib.suppress(ArithmeticError, ValueError), np.errstate(all="ignore"):
        found = model.function(x.values, *example_values(model, hint))
        if found.size and found.flat[0] is None:
            raise TypeError("the model returns None; it must return its curve")
        if found.dtype.kind in "fc":
            return found.dtype
    return np.dtype(float)


def _agrees(problem: Problem, values: np.ndarray) -> bool:
    """Whether the compiled model gives the function's own curve, as nearly as its conditioning allows."""
    model, x = problem.model, problem.parts.x.values
    if problem.count > CHECKED_POINTS and not len(model.columns):
        x = x[..., :: problem.count // CHECKED_POINTS].copy()
        problem = problem.changed(x=Predictors(x, x.shape[-1:], None), weights=UNKNOWN)
    with np.errstate(all="ignore"):
        ours, theirs = curve(problem, values), model.function(x, *values)
        if np.size(theirs) != ours.size:
            return False
        theirs = np.ravel(theirs)
        shaken = np.ravel(model.function(x * (1 + 2**-50), *values * (1 + 2**-50)))
        finite = np.isfinite(theirs) & np.isfinite(shaken)
        allowed = (1e-6 * abs(theirs) + 100 * abs(shaken - theirs))[finite].max(initial=1e-300)
        return bool((abs(ours - theirs)[finite] <= allowed).all())
