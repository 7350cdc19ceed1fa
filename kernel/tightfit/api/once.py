"""`fit`: one curve, in one call."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..compiler.front import describe
from ..fitting.arrays import FLOAT
from ..fitting.calls.code import slot_offset
from ..fitting.calls.plan import Method
from ..fitting.intake import take_data, take_start
from ..fitting.problem import Problem
from ..fitting.running import run
from ..fitting.setup import from_template, set_up, settled
from ..fitting.shortcuts import MOST_POINTS, Deferred, attempt, key_of, recall, remember
from ..models.names import plain
from .outcome import STATUS, Outcome
from .result import FitError, Result

Model = Callable[..., Any] | str


def fit(model: Model, x: Any, y: Any, start: Any = None, *, check: bool = True, **options: Any) -> Result:
    """Find the parameters of `model(x, *parameters)` that make `y` most likely.

    `model` is a function, a formula such as "a*exp(-x/tau)+c", or a member of `tightfit.models`. `start` is a
    sequence or a dict by name; without it, the model's guess is used, else its default arguments, else ones.
    The options are those of `Fitter`. A fit that fails raises `FitError`, unless `check` is false.
    """
    result = _fit_again(model, x, y, start, options)
    if result is None:
        result = fit_once(set_up(model, x, start, **options), y, start)
    if check and result._buffer.view(np.int64)[STATUS] != 1:
        raise FitError(result)
    return result


def _fit_again(function: Model, x: Any, y: Any, start: Any, options: dict[str, Any]) -> Result | None:
    """The quick way, for plain arrays: on the template of the first such fit, which this may be."""
    if type(x) is not np.ndarray or type(y) is not np.ndarray or not 1 < y.size <= MOST_POINTS:
        return None
    listed = type(start) is tuple or type(start) is list or (type(start) is np.ndarray and start.ndim == 1)
    if not (listed or start is None) or x.dtype is not FLOAT or x.shape[-1:] != y.shape or x.ndim > 2:
        return None
    if "sigma_x" in options or ("sigma" in options and options.get("noise", "normal") != "normal"):
        return None
    model, shared = describe(plain(function), x, len(start) if listed else None), options.copy()
    sigma = shared.pop("sigma", None)
    key = key_of(model, x, shared) if getattr(sigma, "ndim", 0) < 2 else None
    template = recall(key)
    if template is None or (template.constants and template.constants != model.constants.tobytes()):
        if key is None:
            return fit_once(set_up(model, x, start, **options), y, start)
        remember(key, model, set_up(function, x, start, **shared))
        if (template := recall(key)) is None or template.constants not in (None, model.constants.tobytes()):
            return None
    x, y, buffer, sigma = x.copy(), y.copy(), np.empty(template.length), own_copy(sigma)
    if not attempt(template, y, start, x, buffer, model.constants, sigma):
        return None
    return Result(Deferred(model.names, from_template, (template.parts, model, x, sigma)), buffer, y)


def own_copy(value: Any) -> Any:
    """A copy that a deferred problem can keep, in a form that compiled code takes."""
    return (
        value.copy()
        if type(value) is np.ndarray
        else float(value)
        if isinstance(value, float | int)
        else value
    )


def blank(problem: Problem) -> np.ndarray:
    return np.zeros(problem.length)


def fit_once(problem: Problem, y: Any, start: Any, fixed: Any = None) -> Result:
    problem, data = take_data(problem, y)
    data, buffer = data.copy(), blank(problem)
    run(problem, data, take_start(problem, start, data, fixed), buffer)
    return Result(settled(problem), buffer, data)


def check_out(out: Any) -> None:
    if not isinstance(out, Result):
        raise TypeError(f"out must be a Result, not {type(out).__name__}")
    if not hasattr(out, "_buffer") or out._buffer.ndim != 1:
        raise ValueError(
            "out must be the result of a single fit, and not a batch, a joint or a loaded result"
        )


def delivered(result: Result, out: Result | None) -> Result:
    if out is None:
        return result
    if out._buffer.shape != result._buffer.shape:
        raise ValueError(f"out must be the result of a single fit with {len(result.names)} parameters")
    if not out._buffer.flags.writeable:
        raise ValueError("out must be the result of a single fit, and not a curve of a joint one")
    out._buffer[:], out._source, out._y = result._buffer, result._source, None
    return out


def builtin(kind: type[Method], problem: Problem, otherwise: Any, source: Problem, memory: Any = None) -> Any:
    """The compiled method of this problem, if it can have one. Its results are those of `source`."""
    if problem.workspace or not problem.self_contained:
        return otherwise
    data = problem.count, np.dtype(complex if problem.parts.channels == 2 else float)
    offsets = np.array([slot_offset(Outcome, name) for name in ("_buffer", "_source", "_y")])
    return problem.code.builtins.bind(
        kind(problem.plan, otherwise, source, Result, (problem.length,), data, offsets, memory)
    )
