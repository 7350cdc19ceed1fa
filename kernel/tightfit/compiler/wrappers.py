"""A guess or a canonical form works on arrays. The solver has pointers."""

from collections.abc import Callable
from typing import Any

from numba import types

from ..core.layout import Problem
from ..jit.kernels import as_kernel, kernel
from ..jit.memory import Pointer, as_floats, caster, view


def wrap(plug: str, function: Callable[..., Any], parameters: int, predictors: int, channels: int) -> Any:
    routine = as_kernel(function)
    as_data = caster(types.CPointer(types.complex128)) if channels == 2 else as_floats

    @kernel
    def guess(problem: Problem, start: Pointer) -> float:
        x, y, count = problem.x, problem.y, problem.count
        routine(view(x, (count,)), view(as_data(y), (count,)), view(start, (parameters,)))
        return 0.0

    @kernel
    def guess_with_rows(problem: Problem, start: Pointer) -> float:
        x, y, count = problem.x, problem.y, problem.count
        routine(view(x, (predictors, count)), view(as_data(y), (count,)), view(start, (parameters,)))
        return 0.0

    @kernel
    def canonical(values: Pointer) -> bool:
        return bool(routine(view(values, (parameters,))))

    return canonical if plug == "canonical" else guess_with_rows if predictors else guess
