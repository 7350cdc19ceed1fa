"""A fit as a CPython builtin: `fit(plan, y, start, x, out, scratch, constants, sigma)`.

`start`, `x`, `constants` and `sigma` replace the plan's own, unless they are None. `scratch` is the table, or
takes the weights of an array of sigmas. A matrix y is a batch, with a row of `out` for each curve.

It takes only plain contiguous float64 arrays of the right lengths, with valid contents. For anything else it
gives 0, and Python converts the arguments or says what is wrong with them.
"""

from numba import types
from numba.types import int64

from ...core import plugs
from ...core.layout import BAD_START, LARGEST_SIGMA, Problem, State
from ...core.plugs import channels, new_memo, new_problem, new_settings, outcome_length, parameters
from ...jit.kernels import kernel, outlined
from ...jit.lanes import first_lanes, load_some, some
from ...jit.memory import (
    Pointer,
    RecordType,
    allocator,
    as_floats,
    assign,
    caster,
    location,
    prefetch,
    shifted,
)
from ...jit.records import WIDTH
from . import capi
from .plan import REAL, Plan, Watch
from .structs import READABLE, WRITABLE

RAISED, REFUSED, FITTED = -1, 0, 1
BRIEF = 1 << 10  # points swept. Up to here, handing the GIL over would take longer than the fit
AHEAD = 128  # numbers of the next curve and its outcome to fetch. Further on, the processor sees the pattern
POINTS_PER_LOOK = 1 << 12  # at the clock
PATIENCE = 100_000_000  # nanoseconds between looks at the signals

SIGNATURES = {"python_fit": int64(int64, types.CPointer(int64), int64)}

as_plan, as_outcome = caster(RecordType(Plan)), caster(plugs.outcome)
as_watch, new_watch = caster(RecordType(Watch)), allocator(RecordType(Watch), "Watch")


@kernel
def python_fit(module: int, given: Pointer, count: int) -> int:
    plan = as_plan(capi.data(given[0]))
    answer = fit_objects(plan, given[1], given[2], given[3], given[4], given[5], given[6], given[7])
    return 0 if answer == RAISED else capi.new_integer(answer)


@kernel
def _shape(plan: Plan, argument: int, dtype: int, flags: int) -> tuple[int, int]:
    """The rows and columns of an array, a vector being one row; or −1 twice."""
    if not (capi.is_exactly(argument, plan.array_type) and capi.holds(argument, dtype, flags)):
        return -1, -1
    rank, shape = capi.rank(argument), capi.shape(argument)
    return (1, shape[0]) if rank == 1 else (shape[0], shape[1]) if rank == 2 else (-1, -1)


@kernel
def _data(plan: Plan, argument: int) -> Pointer:
    return as_floats(0 if argument == plan.nothing else capi.data(argument))


@outlined
def fit_objects(
    plan: Plan, y: int, start: int, x: int, out: int, scratch: int, constants: int, sigma: int
) -> int:
    problem, settings, nothing, n = new_problem(), new_settings(), plan.nothing, parameters()
    assign(problem, plan.problem)
    fits, count = _shape(plan, y, plan.data_type, READABLE)
    starts, size = (1, n) if start == nothing else _shape(plan, start, REAL, READABLE)
    rows, length = _shape(plan, out, REAL, WRITABLE)
    if rows != fits or length != outcome_length() or size != n or (starts != 1 and starts != fits):
        return REFUSED
    if count != problem.count and (x == nothing or not plan.resizable):
        return REFUSED
    if plan.workspace and _shape(plan, scratch, REAL, WRITABLE)[1] < plan.workspace:
        return REFUSED
    problem.count, problem.table, problem.memo = count, _data(plan, scratch), new_memo()
    if x != nothing and not _take_x(plan, problem, x):
        return REFUSED
    if constants != nothing:
        problem.constants = _data(plan, constants)
    if sigma != nothing:
        assign(settings, problem.settings)
        problem.settings = settings
        if not _take_sigma(plan, problem, sigma, scratch):
            return REFUSED
    return _run(plan, problem, fits, _data(plan, y), _data(plan, start), starts > 1, _data(plan, out))


@kernel
def _take_x(plan: Plan, problem: Problem, x: int) -> bool:
    if _shape(plan, x, REAL, READABLE) != (plan.predictors, problem.count):
        return False
    problem.x, size = _data(plan, x), plan.predictors * problem.count
    for i in range(0, size, WIDTH):
        values = load_some(problem.x, i, first_lanes(size - i), 0.0)
        if some(values != values):
            return False
    return True


@kernel
def _take_sigma(plan: Plan, problem: Problem, sigma: int, scratch: int) -> bool:
    settings, valid = problem.settings, plan.reweighable != 0
    settings.absolute, settings.unit, problem.weights = not plan.relative, 1.0, _data(plan, scratch)
    if capi.is_exactly(sigma, plan.float_type):
        value = capi.float_value(sigma)
        settings.unit, problem.weights = value * value, as_floats(0)
        return valid and 1.0 / LARGEST_SIGMA < value < LARGEST_SIGMA
    valid &= _shape(plan, sigma, REAL, READABLE) == (1, problem.count) and problem.count > 1
    valid &= _shape(plan, scratch, REAL, WRITABLE) == (1, problem.count)
    for i in range(problem.count if valid else 0):
        value = _data(plan, sigma)[i]
        problem.weights[i] = 1.0 / (value * value)
        valid &= (value > 1.0 / LARGEST_SIGMA) & (value < LARGEST_SIGMA)
    return valid


@kernel
def _fetch(numbers: Pointer, count: int) -> None:
    for i in range(0, count, WIDTH):
        prefetch(shifted(numbers, i))


@kernel
def _run(
    plan: Plan, problem: Problem, fits: int, ys: Pointer, starts: Pointer, each: bool, out: Pointer
) -> int:
    watch = new_watch()
    watch.plan, watch.thread, watch.since, watch.answer = location(plan), 0, 0, FITTED
    watch.work, problem.watch, problem.watcher = POINTS_PER_LOOK - BRIEF, location(watch), plan.watcher
    for k in range(fits):
        problem.y, outcome = shifted(ys, k * problem.count * channels()), shifted(out, k * outcome_length())
        if k + 1 < fits:
            _fetch(shifted(problem.y, problem.count * channels()), min(problem.count * channels(), AHEAD))
            _fetch(shifted(outcome, outcome_length()), min(outcome_length(), AHEAD))
        start = shifted(starts, k * parameters() if each else 0)
        if not plugs.call_run(plan.run, problem, start, as_outcome(outcome)):
            break
        if as_outcome(outcome).culprit == BAD_START:
            watch.answer = REFUSED
            break
    if watch.thread:
        capi.take_gil(watch.thread)
    return watch.answer


@kernel
def watcher(s: State, problem: Problem) -> bool:
    """Release the GIL once the work is more than brief, and look at the signals now and then."""
    watch = as_watch(problem.watch)
    watch.work += problem.count + WIDTH
    if watch.work <= POINTS_PER_LOOK:
        return True
    watch.work = 0
    if watch.thread:
        now = capi.now()
        watch.since = watch.since or now
        if abs(now - watch.since) > PATIENCE:  # the clock may be set back
            capi.take_gil(watch.thread)
            watch.thread, watch.since = 0, now
            if capi.check_signals():
                watch.answer = RAISED
            elif as_plan(watch.plan).cancelled:
                watch.answer = REFUSED
    if watch.answer == FITTED and not watch.thread:
        watch.thread = capi.release_gil()
    return watch.answer == FITTED
