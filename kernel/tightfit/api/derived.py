"""A user's function of some of the parameters, and its error."""

import contextlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..analysis.noise import channels, joined
from ..analysis.propagation import WEAKEST, gradient, propagate, unknown_error
from ..compiler.front.signature import arguments_of
from ..fitting.arrays import numbers
from ..fitting.parameters import index
from .inference import Inference
from .outcome import Estimate

CHECKED = 4


def derive(result: Inference, function: Callable[..., Any]) -> Estimate:
    return estimate(result, *bound(function, result.names))


def estimate(result: Inference, call: Callable[..., Any], used: list[int]) -> Estimate:
    """Of a function of the array of all the values, which depends on these."""
    if not result.shape:
        return _estimate(result, call, used)
    with contextlib.suppress(Exception):  # the function need not take arrays
        return _at_once(result, call, used)
    each = [_estimate(result[place], call, used) for place in np.ndindex(result.shape)]
    fields = np.array([one.value for one in each]), np.array([one.error for one in each])
    return Estimate(*(field.reshape(result.shape + field.shape[1:]) for field in fields))


def bound(function: Callable[..., Any], names: tuple[str, ...]) -> tuple[Callable[..., Any], list[int]]:
    """The function of an array of all the values, and the parameters that it takes."""
    positions: list[int] = []
    keywords: dict[str, int] = {}
    for name, argument in arguments_of(function).items():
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


def _at_once(result: Inference, call: Callable[..., Any], used: list[int]) -> Estimate:
    """With an array for each parameter. It raises unless that gives a few of the fits their own answers."""
    n, count = len(result.names), math.prod(result.shape)
    values, errors = result.values.reshape(count, n).T.copy(), np.zeros((n, count))
    errors[used] = result.errors.reshape(count, n).T[used]
    good = np.flatnonzero(np.isfinite(errors).all(axis=0))
    checked = {
        k: _estimate(result[np.unravel_index(k, result.shape)], call, used)
        for k in good[np.linspace(0, len(good) - 1, CHECKED).astype(int)]
    }
    shape = np.shape(checked[good[0]].value)

    def every(rows: np.ndarray) -> np.ndarray:
        """A function that makes an array of its arguments has the fits last; one that spreads them, first."""
        with contextlib.suppress(ValueError):
            if (found := call(rows)).shape == (*shape, count) and count not in shape:
                return found
        return np.moveaxis(call(rows.reshape(n, count, *[1] * len(shape))).reshape(count, *shape), 0, -1)

    with np.errstate(all="ignore"):
        value, slopes = every(values), channels(gradient(every, values, errors, result._facts.limits)[used])
        covariance = result.covariance.reshape(count, n, n).transpose(1, 2, 0)[np.ix_(used, used)]
        variance = np.einsum("cj...m,jkm,ck...m->c...m", slopes, covariance, slopes)
        terms = np.einsum("cj...m,jm->c...m", abs(slopes), errors[used]) ** 2
        error = joined(np.sqrt(variance))
    error = np.where(
        np.isfinite(errors).all(axis=0) & np.isfinite(value) & np.isfinite(error), error, unknown_error(value)
    )
    for k, one in checked.items():
        if not np.allclose([value[..., k], error[..., k]], one, 1e-6, 0, equal_nan=True):
            raise ValueError("the function mixes the fits")
    for k in np.flatnonzero(
        (variance < WEAKEST**0.5 * terms).reshape(-1, count).any(axis=0)
    ):  # it has lost digits
        error[..., k] = _estimate(result[np.unravel_index(k, result.shape)], call, used).error
    return Estimate(*(np.moveaxis(field, -1, 0).reshape(result.shape + shape) for field in (value, error)))
