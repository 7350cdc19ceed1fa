"""`Fitter.fit(y, start)` and `fit(y, start, out=result)` as a CPython builtin, with no Python in between.

Its `self` is a `Method`. Every other call, and all that `bridge` refuses, goes on to Python.
"""

from numba.types import CPointer, int64

from ...core.plugs import channels
from ...jit.kernels import kernel, outlined
from ...jit.memory import Pointer, as_floats, copy, shifted, stack
from . import capi
from .bridge import FITTED, RAISED, as_plan, fit_objects
from .capi import drop, item
from .plan import Method, Plan

SIGNATURES = {"python_method": int64(int64, CPointer(int64), int64, int64)}
SLOTS, SPARE_SLOT = 16, -(2**63)  # PY_VECTORCALL_ARGUMENTS_OFFSET
FIELDS = range(len(Method._fields))
PLAN, OTHERWISE, SOURCE, RESULT, NEW_BUFFER, NEW_DATA, OFFSETS, MEMORY, EMPTY, OUT = FIELDS[:10]
BUFFER_NAME, SOURCE_NAME, DATA_NAME = FIELDS[10:]


@kernel
def python_method(own: int, given: Pointer, count: int, keywords: int) -> int:
    plan = as_plan(capi.data(item(own, PLAN)))
    most = 2 if item(own, MEMORY) == plan.nothing else 1
    if not 1 <= count <= most or (keywords and not _gives_only_out(own, keywords, given[count])):
        return _in_python(own, given, count, keywords)
    y, start, nothing = given[0], given[1] if count == 2 else item(own, MEMORY), plan.nothing
    if keywords:
        buffer = _peek(own, given[count], BUFFER_NAME)
        capi.keep(buffer)
    else:
        buffer = capi.new_from_tuple(item(own, EMPTY), item(own, NEW_BUFFER))
    if not buffer:
        return 0
    answer = fit_objects(plan, y, start, nothing, buffer, nothing, nothing, nothing)
    if answer == FITTED and keywords:
        result = _rewritten(own, given[count], nothing)
    elif answer == FITTED:
        result = _new_result(own, plan, buffer, y)
    else:
        result = 0 if answer == RAISED else _in_python(own, given, count, keywords)
    drop(buffer)
    return result


@outlined
def _in_python(own: int, given: Pointer, count: int, keywords: int) -> int:
    """With a slot to spare before the arguments, a bound method needs no heap memory for a copy of them."""
    size, room = count + (capi.length(keywords) if keywords else 0), capi.as_words(stack(SLOTS))
    if size >= SLOTS:
        return capi.new_from_vector(item(own, OTHERWISE), given, count, keywords)
    copy(size, given, shifted(room, 1))
    return capi.new_from_vector(item(own, OTHERWISE), shifted(room, 1), count | SPARE_SLOT, keywords)


@kernel
def _gives_only_out(own: int, keywords: int, first: int) -> bool:
    named = capi.length(keywords) == 1 and item(keywords, 0) == item(own, OUT)
    return named and capi.is_exactly(first, item(own, RESULT)) and _is_single(_peek(own, first, BUFFER_NAME))


@kernel
def _is_single(buffer: int) -> bool:
    return buffer != 0 and capi.rank(buffer) == 1


@kernel
def _peek(own: int, result: int, name: int) -> int:
    """An attribute, or 0. To look it up by its name would take a twentieth of a short fit."""
    offsets = capi.as_words(capi.data(item(own, OFFSETS)))
    return capi.as_words(result + offsets[name - BUFFER_NAME])[0]


@kernel
def _assigned(own: int, result: int, name: int, value: int) -> bool:
    return _peek(own, result, name) == value or not capi.set_attribute(result, item(own, name), value)


@kernel
def _rewritten(own: int, result: int, data: int) -> int:
    """A new reference to a result, now of this source and these data."""
    if not (
        _assigned(own, result, SOURCE_NAME, item(own, SOURCE)) and _assigned(own, result, DATA_NAME, data)
    ):
        return 0
    capi.keep(result)
    return result


@kernel
def _new_result(own: int, plan: Plan, buffer: int, y: int) -> int:
    """It keeps a copy of y."""
    data, result = capi.new_from_tuple(item(own, EMPTY), item(own, NEW_DATA)), 0
    blank = capi.new_instance(item(own, RESULT), 0, 0) if data else 0
    if blank and _assigned(own, blank, BUFFER_NAME, buffer):
        copy(plan.problem.count * channels(), as_floats(capi.data(y)), as_floats(capi.data(data)))
        result = _rewritten(own, blank, data)
    drop(blank)
    drop(data)
    return result
