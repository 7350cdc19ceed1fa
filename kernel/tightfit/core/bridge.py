"""A fit as a CPython builtin: `fit(plan, y, start, x, out, table)`, where start, x and table may be None.

It takes only plain contiguous float64 arrays of the right lengths. For anything else it gives 0, and Python
converts the arguments or says what is wrong with them. A matrix y is a batch, with a row of `out` for each.
"""

from numba import types
from numba.types import int32, int64, none

from . import layout, plugs
from .jit import kernel
from .layout import BAD_START, DTYPE_WORD, Plan
from .matrices import copy
from .memory import Pointer, Record, as_floats, caster, external, shifted
from .plugs import channels, new_problem, new_state, outcome_length, parameters, problem_length

# Places in a PyArrayObject, in words. They are part of NumPy's binary interface.
TYPE, DATA, RANK, SHAPE, DTYPE, FLAGS = (1, *(object.__basicsize__ // 8 + place for place in (0, 1, 2, 5, 6)))
READABLE, WRITABLE = 0x101, 0x501  # C-contiguous and aligned; and writeable
POINTS_PER_LOOK, TICKS_PER_LOOK = 1 << 14, 100_000  # at the clock; and at the signals, a tenth of a second

as_words = caster(types.CPointer(int64))
as_plan, as_outcome = caster(Record(layout.Plan)), caster(plugs.outcome)
to_python = external("PyLong_FromLongLong", int64(int64))
release_gil, take_gil = external("PyEval_SaveThread", int64()), external("PyEval_RestoreThread", none(int64))
check_signals, clock = external("PyErr_CheckSignals", int32()), external("clock", int64())


@kernel
def _shape(plan: Plan, argument: int, dtype: int, flags: int) -> tuple[int, int]:
    """The rows and columns of an array, a vector being one row; or −1 twice."""
    array = as_words(argument)
    if array[TYPE] != plan.array_type or array[FLAGS] & flags != flags:
        return -1, -1
    if as_words(array[DTYPE])[DTYPE_WORD] != dtype:
        return -1, -1
    rank, shape = array[RANK] & 0xFFFFFFFF, as_words(array[SHAPE])
    return (1, shape[0]) if rank == 1 else (shape[0], shape[1]) if rank == 2 else (-1, -1)


@kernel
def _data(plan: Plan, argument: int) -> Pointer:
    return as_floats(0 if argument == plan.nothing else as_words(argument)[DATA])


@kernel
def python_fit(module: int, arguments: Pointer, given: int) -> int:
    plan, s, problem = as_plan(as_words(arguments[0])[DATA]), new_state(), new_problem()
    y, start, x, out, table = arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]
    copy(problem_length(), as_floats(plan.problem), as_floats(problem))
    fits, count = _shape(plan, y, plan.data_type, READABLE)
    starts, size = (
        (1, parameters()) if start == plan.nothing else _shape(plan, start, plan.real_type, READABLE)
    )
    rows, length = _shape(plan, out, plan.real_type, WRITABLE)
    valid = (rows == fits) & (length == outcome_length()) & (size == parameters())
    valid &= ((starts == 1) | (starts == fits)) & (
        (count == problem.count) | (x != plan.nothing) & (plan.resizable != 0)
    )
    if x != plan.nothing:
        rows, length = _shape(plan, x, plan.real_type, READABLE)
        valid &= (rows == plan.predictors) & (length == count)
    if plan.workspace:
        valid &= _shape(plan, table, plan.real_type, WRITABLE)[1] >= plan.workspace
    if not valid:
        return to_python(0)
    problem.count, problem.table = count, _data(plan, table)
    if x != plan.nothing:
        problem.x = _data(plan, x)
    ys, first, outcomes = _data(plan, y), _data(plan, start), _data(plan, out)
    thread, work, since = release_gil(), 0, 0
    for k in range(fits):
        problem.y = shifted(ys, k * count * channels())
        plugs.begin(s, problem, shifted(first, k * parameters() if starts > 1 else 0))
        if s.culprit == BAD_START:
            break
        going = True
        while going:
            going = plugs.iterate(s, problem)
            work += count
            if work > POINTS_PER_LOOK:
                now, work = clock(), 0
                since = since or now
                if now - since > TICKS_PER_LOOK:
                    take_gil(thread)
                    if check_signals():
                        return 0
                    if plan.cancelled:
                        return to_python(0)
                    thread, since = release_gil(), now
        plugs.report(s, problem.settings, as_outcome(shifted(outcomes, k * outcome_length())))
    take_gil(thread)
    return to_python(fits == 0 or s.culprit != BAD_START)
