"""A user's function of some of the parameters, and its error."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from ..analysis.propagation import gradient, propagate, unknown_error
from ..fitting.arrays import numbers
from ..fitting.parameters import index
from .inference import Inference
from .outcome import Estimate


def derive(result: Inference, function: Callable[..., Any]) -> Estimate:
    return estimate(result, *bound(function, result.names))


def estimate(result: Inference, call: Callable[..., Any], used: list[int]) -> Estimate:
    """Of a function of the array of all the values, which depends on these."""
    if not result.shape:
        return _estimate(result, call, used)
    each = [_estimate(result[place], call, used) for place in np.ndindex(result.shape)]
    fields = np.array([one.value for one in each]), np.array([one.error for one in each])
    return Estimate(*(field.reshape(result.shape + field.shape[1:]) for field in fields))


def bound(function: Callable[..., Any], names: tuple[str, ...]) -> tuple[Callable[..., Any], list[int]]:
    """The function of an array of all the values, and the parameters that it takes."""
    positions: list[int] = []
    keywords: dict[str, int] = {}
    for name, argument in inspect.signature(function).parameters.items():
        if argument.kind is argument.VAR_POSITIONAL:
            positions = [*keywords.values(), *positions]
            positions += [j for j in range(len(names)) if j not in positions]
            keywords = {}
        elif argument.kind is argument.VAR_KEYWORD:
            keywords |= {other: j for j, other in enumerate(names) if j not in positions}
        elif argument.kind is argument.POSITIONAL_ONLY:
            positions.append(index(names, name, "the function"))
        elif name in names or argument.default is argument.empty:
            keywords[name] = index(names, name, "the function")

    def call(values: Any) -> np.ndarray:
        value = function(*[values[j] for j in positions], **{name: values[j] for name, j in keywords.items()})
        return numbers("the function's value", value, complex if np.iscomplexobj(value) else float)[0]

    return call, [*positions, *keywords.values()]


def _estimate(result: Inference, call: Callable[..., Any], used: list[int]) -> Estimate:
    value, errors = call(result.values), np.zeros(len(result.names))
    errors[used] = result.errors[used]
    if np.isinf(errors).any():
        error = unknown_error(value)
    else:
        error = propagate(gradient(call, result.values, errors, result._facts.limits), result._root(used))
        error = np.where(np.isfinite(value) & np.isfinite(error), error, unknown_error(value))
    return Estimate(value, error) if value.ndim else Estimate(value.item(), error.item())
