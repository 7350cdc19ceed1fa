"""Checks on the types of the arguments of the public building blocks."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core.errors import TypingError
from numba.core.registry import cpu_target
from numba.extending import overload
from numba.np.unsafe.ndarray import to_fixed_tuple
from numpy.typing import NDArray

Array = NDArray[np.float64]
Fault = tuple[type, str] | None

# No allocation, and no disk cache: with nowhere to write one, importing a block would fail.
OPTIONS = {"_nrt": False, "error_model": "numpy"}


def fault(name: str, kind: Any, *dimensions: int, output: bool = False) -> Fault:
    """The exception and message for an argument whose numba type is `kind`, if it will not do."""
    if not isinstance(kind, types.Array) or not isinstance(kind.dtype, types.Float | types.Integer):
        return TypeError, f"{name} must be an array of real numbers"
    if output and (kind.dtype != types.float64 or not kind.mutable):
        return TypeError, f"{name} must be a writable float64 array"
    if kind.ndim not in dimensions:
        return ValueError, f"{name} must be {' or '.join(f'{count}-dimensional' for count in dimensions)}"
    return None


def not_jitted(name: str, kind: Any) -> Fault:
    return (
        None if isinstance(kind, types.Dispatcher) else (TypeError, f"{name} must be a function under @njit")
    )


def guarded(check: Callable[..., Fault]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """For compiled callers. The wrong type of argument gives a plain exception, not numba's typing error."""

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        @overload(function, jit_options=OPTIONS, strict=False)
        def select(*kinds: Any) -> Callable[..., Any]:
            if not (found := check(*kinds)):
                return function
            exception, message = found

            def refuse(*arguments: Any) -> None:
                raise exception(message)

            return refuse

        return function

    return register


def at_point(model: Any, point: Any, values: Array) -> Any:
    """The model at one point, in whichever form it takes its parameters."""
    return (
        model(point, values) if model.__code__.co_argcount == 2 < len(values) + 1 else model(point, *values)
    )


@overload(at_point, jit_options=OPTIONS, strict=False)
def _select_call(model: Any, point: Any, values: Any) -> Any:
    count = model.dispatcher.py_func.__code__.co_argcount - 1
    if count == 1 and not _takes_number(model, point):
        return lambda model, point, values: model(point, values)

    def spread_out(model: Any, point: Any, values: Array) -> float:
        if len(values) != count:
            raise ValueError("p must have a value for each parameter of the model")
        return model(point, *to_fixed_tuple(values, count))

    return spread_out


def _takes_number(model: Any, point: Any) -> bool:
    try:
        return model.get_call_type(cpu_target.typing_context, (point, types.float64), {}) is not None
    except TypingError:
        return False
