"""`Fitter.fit(y, start)` and `fit(y, start, out=result)` as a CPython builtin, with no Python in between.

Its `self` is a `Method`. Every other call, and all that `bridge` refuses, goes on to Python.
"""

from numba.types import CPointer, int64, none

from ...core.matrices import copy
from ...core.plugs import channels
from ...jit.kernels import kernel
from ...jit.memory import Pointer, as_floats, external, shifted
from .bridge import DATA, FITTED, ITEMS, LENGTH, RAISED, TYPE, as_plan, as_words, fit_objects
from .plan import Method

SIGNATURES = {"python_method": int64(int64, CPointer(int64), int64, int64)}
FIELDS = range(len(Method._fields))
PLAN, OTHERWISE, OUT, SOURCE, PLACES, CREATE, RESULT, EMPTY, SLOTS, COUNT, _ = FIELDS
BUFFER_PLACE, SOURCE_PLACE, DATA_PLACE = range(3)

keep, drop = external("Py_IncRef", none(int64)), external("Py_DecRef", none(int64))  # both allow null
call_python = external("PyObject_Vectorcall", int64(int64, CPointer(int64), int64, int64))


@kernel
def python_method(method: int, given: Pointer, count: int, keywords: int) -> int:
    own, names = shifted(as_words(method), ITEMS), as_words(keywords)
    plan, places = as_plan(as_words(own[PLAN])[DATA]), as_words(as_words(own[PLACES])[DATA])
    nothing, buffer = plan.nothing, 0
    if 1 <= count <= 2 and not keywords:
        buffer = call_python(own[EMPTY], shifted(own, SLOTS), 1, 0)
        if not buffer:
            return 0
    elif 1 <= count <= 2 and names[LENGTH] == 1 and names[ITEMS] == own[OUT]:
        out = as_words(given[count])  # only its numbers may need to change
        ours = out[TYPE] == own[RESULT] and out[places[SOURCE_PLACE]] == own[SOURCE]
        if ours and out[places[DATA_PLACE]] == nothing:
            buffer = out[places[BUFFER_PLACE]]
    if buffer:
        start = given[1] if count == 2 else nothing
        answer = fit_objects(plan, given[0], start, nothing, buffer, nothing, nothing, nothing)
        if answer == FITTED and keywords:
            keep(given[count])
            return given[count]
        if answer == FITTED:
            return _new_result(own, places, buffer, given[0], plan.problem.count)
        if not keywords:
            drop(buffer)
        if answer == RAISED:
            return 0
    return call_python(own[OTHERWISE], given, count, keywords)


@kernel
def _new_result(own: Pointer, places: Pointer, buffer: int, y: int, count: int) -> int:
    """It takes over the buffer, and keeps a copy of y. Null if memory ran out."""
    data = call_python(own[EMPTY], shifted(own, COUNT), 2, 0)
    result = call_python(own[CREATE], shifted(own, RESULT), 1, 0) if data else 0
    if not result:
        drop(buffer)
        drop(data)
        return 0
    copy(count * channels(), as_floats(as_words(y)[DATA]), as_floats(as_words(data)[DATA]))
    keep(own[SOURCE])
    slots = as_words(result)
    slots[places[BUFFER_PLACE]], slots[places[DATA_PLACE]] = buffer, data
    slots[places[SOURCE_PLACE]] = own[SOURCE]
    return result
