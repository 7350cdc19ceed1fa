"""A guess or a canonical form works on arrays. The solver has pointers."""

from collections.abc import Callable
from typing import Any

from numba import types

from .jit import as_kernel, kernel
from .memory import Pointer, as_floats, caster, view


def wrap(plug: str, function: Callable[..., Any], parameters: int, predictors: int, channels: int) -> Any:
    routine = as_kernel(function)
    as_data = caster(types.CPointer(types.complex128)) if channels == 2 else as_floats

    @kernel
    def guess(x: Pointer, y: Pointer, count: int, start: Pointer) -> None:
        routine(view(x, (count,)), view(as_data(y), (count,)), view(start, (parameters,)))

    @kernel
    def guess_with_rows(x: Pointer, y: Pointer, count: int, start: Pointer) -> None:
        routine(view(x, (predictors, count)), view(as_data(y), (count,)), view(start, (parameters,)))

    @kernel
    def canonical(values: Pointer) -> bool:
        return bool(routine(view(values, (parameters,))))

    return canonical if plug == "canonical" else guess_with_rows if predictors else guess
