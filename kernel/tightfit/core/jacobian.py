"""Central differences of a jitted model, with steps that the caller chooses."""

from collections.abc import Callable
from typing import Any

from numba import njit, types
from numba.core.errors import TypingError
from numba.core.registry import cpu_target
from numba.extending import overload
from numba.np.unsafe.ndarray import to_fixed_tuple

from ..jit.arguments import OPTIONS, Array, Fault, fault, guarded
from ..jit.memory import stack, view
from .differences import slopes, stencil
from .layout import MAX_PARAMETERS


@njit(nogil=True, **OPTIONS)
def central_differences(model: Callable[..., float], x: Array, p: Array, steps: Array, out: Array) -> None:
    """Write ∂f(x[i])/∂p[j] to out[i, j], from the model at p[j] ± steps[j], as those are represented.

    `model` is under `@njit` and takes one point, as `model(x, a, b, ...)` or as `model(x, p)`. With several
    predictors, `x` has a row for each and the model gets a column.
    """
    _differentiate(model, x, p, steps, out)


def _faults(model: Any, x: Any, p: Any, steps: Any, out: Any) -> Fault:
    if not isinstance(model, types.Dispatcher):
        return TypeError, "model must be a function under @njit"
    return (
        fault("x", x, 1, 2)
        or fault("p", p, 1)
        or fault("steps", steps, 1)
        or fault("out", out, 2, output=True)
    )


@guarded(_faults)
def _differentiate(model: Any, x: Array, p: Array, steps: Array, out: Array) -> None:
    n = len(p)
    if n > MAX_PARAMETERS or len(steps) != n:
        raise ValueError("p must have at most 32 values, and steps one for each")
    if out.shape[0] != x.shape[-1] or out.shape[1] != n:
        raise ValueError("out must have a row for each point and a column for each parameter")
    values = view(stack(MAX_PARAMETERS), (n,))
    for j in range(n):
        values[j] = p[j]
        if not abs(values[j] + steps[j] - values[j]) > 0.0:
            raise ValueError("each step must be finite, and large enough to change its parameter")
    for i in range(x.shape[-1]):
        f = _call(model, x.T[i], values)
        for j in range(n):
            middle = values[j]
            up = values[j] = middle + steps[j]
            above = _call(model, x.T[i], values)
            down = values[j] = middle - steps[j]
            below = _call(model, x.T[i], values)
            values[j] = middle
            out[i, j] = slopes(above - f, below - f, stencil(up - middle, down - middle))[0]


def _call(model: Any, point: Any, values: Array) -> Any:
    """The model at one point, in whichever form it takes its parameters."""


@overload(_call, jit_options=OPTIONS, strict=False)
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
