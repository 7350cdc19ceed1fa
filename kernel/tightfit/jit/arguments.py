"""Checks on the types of the arguments of the public building blocks."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload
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
