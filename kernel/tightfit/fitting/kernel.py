"""A problem as a function for a user's `@njit` code."""

from typing import Any

import numpy as np
from numba import njit, types
from numba.core.errors import TypingError
from numba.extending import intrinsic, overload

from ..core import layout
from ..core.plugs import SIGNATURES
from ..core.plugs import problem as problem_type
from ..jit import records
from ..jit.memory import address, as_floats, caster, indirect
from .calls.addresses import address as address_of
from .calls.plan import Plan
from .problem import Problem

call_solve, as_problem = indirect(SIGNATURES["solve"]), caster(problem_type)
_pinned: list[Problem] = []  # compiled callers hold the address of the plan, and are never unloaded


def _floats(array: Any, size: int, dtype: Any) -> Any:
    """A pointer to an array of that dtype, and whether it is contiguous and of that size. None gives null."""


@overload(_floats, strict=False, jit_options={"_nrt": False})
def _floats_of(array: Any, size: Any, dtype: Any) -> Any:
    if array == types.none:
        return lambda array, size, dtype: (as_floats(0), True)
    if not (isinstance(array, types.Array) and array.dtype == dtype.dtype and array.aligned):
        raise TypingError(f"the kernel needs an array of {dtype.dtype}, not {array}")
    return lambda array, size, dtype: (address(array), array.size == size and _is_contiguous(array))


@njit(_nrt=False)
def _is_contiguous(array: Any) -> bool:
    """Its type may not tell: the rows that a loop takes from a matrix have an unknown layout."""
    contiguous, stride = True, array.itemsize
    for axis in range(array.ndim - 1, -1, -1):
        contiguous &= array.strides[axis] == stride or array.shape[axis] < 2
        stride *= array.shape[axis]
    return contiguous


def _of_this_process(place: int) -> Any:
    """A function that gives an address. Numba knows it for one, and so keeps its callers out of its cache."""

    @intrinsic
    def read(context: Any) -> Any:
        return types.voidptr(), lambda context, builder, *_: context.add_dynamic_addr(
            builder, place, "tightfit"
        )

    return read


def state_length(problem: Problem) -> int:
    return records.slots(layout.Outcome, len(problem.model.names)) + problem.workspace


def kernel(problem: Problem) -> Any:
    problem.require_compiled()
    _pinned.append(problem)
    n, count, length = len(problem.model.names), problem.count, state_length(problem)
    plan = problem.plan.view(records.dtype(Plan, n))[0]
    resizable, solve = bool(plan["resizable"]), problem.code.solver.solve
    template = _of_this_process(address_of(problem.plan))
    predictors = len(np.atleast_2d(problem.parts.x.values))
    data_type = np.complex128 if problem.parts.channels == 2 else np.float64

    @njit(nogil=True, _nrt=False)
    def fit(x: Any, y: Any, start: Any, state: Any) -> Any:
        if y.size != count and not resizable:
            raise ValueError("y must have as many points as the Fitter's own x")
        xs, x_fits = _floats(x, predictors * y.size, np.float64)
        ys, y_fits = _floats(y, y.size, data_type)
        first, start_fits = _floats(start, n, np.float64)
        out, state_fits = _floats(state, length, np.float64)
        if not (x_fits and y_fits and (x.ndim == 1 or len(x) == predictors)):
            raise ValueError("x must have a row as long as y for each predictor, and both be contiguous")
        if not start_fits:
            raise ValueError("start must be None, or contiguous with a value for each parameter")
        if not state_fits:
            raise ValueError("state must come from fitter.new_state()")
        state[0] = state[0]  # a read-only state does not compile
        return call_solve(solve, as_problem(template()), xs, ys, y.size, first, out)

    return fit


def tracking_kernel(problem: Problem) -> Any:
    """The memory of the tracker follows the state of the fit."""
    fit, n, length = kernel(problem), len(problem.names), state_length(problem)
    whole = length + records.slots(layout.Tracker, n)

    @njit(nogil=True, _nrt=False)
    def update(x: Any, y: Any, state: Any) -> Any:
        if state.shape != (whole,) or not _is_contiguous(state):
            raise ValueError("state must come from tracker.new_state()")
        return fit(x, y, state[length : length + n], state[:length])

    return update
