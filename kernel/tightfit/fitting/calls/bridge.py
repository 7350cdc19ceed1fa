"""A fit as a CPython builtin: `fit(plan, y, start, x, out, scratch, constants, noise)`.

`start`, `x`, `constants` and `noise` replace the plan's own, unless they are None. The noise is sigma, trials
or the read variance. `scratch` is the table, and then room for the weights of an array of them.

A matrix `out` makes it a batch, with a row for each curve in y, and in any other argument that has several.
What is wrong with one such row is then the status of that curve.

It takes only plain contiguous float64 arrays of the right lengths, with valid contents. For anything else it
gives 0, and Python converts the arguments or says what is wrong with them.
"""

import math

from numba import types
from numba.types import int64

from ...core import plugs
from ...core.banded import stride
from ...core.layout import BAD_START, BINOMIAL, CAMERA, LARGEST_SIGMA, POISSON, Problem, State
from ...core.plugs import channels, new_memo, new_problem, new_settings, parameters
from ...jit.kernels import kernel, outlined
from ...jit.lanes import first_lanes, load, load_some, rarely, some, store, where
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
from .plan import REAL, Plan, Rows, Watch
from .structs import READABLE, WRITABLE

RAISED, REFUSED, FITTED = -1, 0, 1
AHEAD = 128  # numbers of the next curve and its outcome to fetch. Further on, the processor sees the pattern
POINTS_PER_LOOK = (
    1 << 12
)  # at the clock. Before the first, handing the GIL over would take longer than the fit
PATIENCE = 100_000_000  # nanoseconds between looks at the signals

SIGNATURES = {"python_fit": int64(int64, types.CPointer(int64), int64)}

as_plan, as_outcome = caster(RecordType(Plan)), caster(plugs.outcome)
as_watch, new_watch = caster(RecordType(Watch)), allocator(RecordType(Watch), "Watch")
new_rows = allocator(RecordType(Rows), "Rows")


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
    plan: Plan, y: int, start: int, x: int, out: int, scratch: int, constants: int, noise: int
) -> int:
    problem, settings, rows, nothing = new_problem(), new_settings(), new_rows(), plan.nothing
    n = parameters()
    assign(problem, plan.problem)
    rows.fits, count = _shape(plan, y, plan.data_type, READABLE)
    starts, size = (1, n) if start == nothing else _shape(plan, start, REAL, READABLE)
    if (
        _shape(plan, out, REAL, WRITABLE) != (rows.fits, plan.length)
        or size != n
        or (starts != 1 and starts != rows.fits)
    ):
        return REFUSED
    if count != problem.count and (x == nothing or not plan.resizable):
        return REFUSED
    if plan.workspace and _shape(plan, scratch, REAL, WRITABLE)[1] < plan.workspace:
        return REFUSED
    problem.count, problem.table, problem.memo = count, _data(plan, scratch), new_memo()
    rows.batch, rows.x_step, rows.noise_step = capi.rank(out) == 2, 0, 0
    rows.start_step = n if rows.batch and start != nothing and capi.rank(start) == 2 else 0
    if rows.start_step and starts != rows.fits:
        return REFUSED
    if x != nothing and not _take_x(plan, problem, rows, x):
        return REFUSED
    if constants != nothing:
        problem.constants = _data(plan, constants)
    if noise != nothing:
        assign(settings, problem.settings)
        problem.settings = settings
        if not _take_noise(plan, problem, rows, noise, scratch):
            return REFUSED
    return _run(plan, problem, rows, _data(plan, y), _data(plan, start), _data(plan, out))


@kernel
def _take_x(plan: Plan, problem: Problem, rows: Rows, x: int) -> bool:
    shape, size = _shape(plan, x, REAL, READABLE), plan.predictors * problem.count
    if shape != ((rows.fits, size) if rows.batch else (plan.predictors, problem.count)):
        return False
    problem.x, rows.x_step = _data(plan, x), size if rows.batch else 0
    for i in range(0, 0 if rows.batch else size, WIDTH):
        values = load_some(problem.x, i, first_lanes(size - i), 0.0)
        if some(values != values):
            return False
    return True


@kernel
def _take_noise(plan: Plan, problem: Problem, rows: Rows, noise: int, scratch: int) -> bool:
    problem.settings.absolute, rows.unit = not plan.relative, problem.settings.unit
    if capi.is_exactly(noise, plan.float_type):
        return _weigh_alike(problem, rows, capi.float_value(noise))
    height, width = _shape(plan, noise, REAL, READABLE)
    if height != rows.fits or not (width == problem.count > 1 or (width == 1 and rows.batch)):
        return False
    if _shape(plan, scratch, REAL, WRITABLE)[1] < plan.workspace + stride(problem.count):
        return False
    rows.noise, rows.noise_step = _data(plan, noise), width if rows.batch else 0
    problem.weights = shifted(problem.table, plan.workspace)
    return rows.batch != 0 or _weigh_each(problem, rows.noise)


@kernel
def _weigh_alike(problem: Problem, rows: Rows, value: float) -> bool:
    """An infinite weight makes the data invalid."""
    settings, valid = problem.settings, 1.0 / LARGEST_SIGMA < value < LARGEST_SIGMA
    counts = settings.likelihood == BINOMIAL or settings.likelihood == CAMERA
    weight = value if settings.likelihood == BINOMIAL else 1.0 / value if counts else 1.0
    settings.unit = rows.unit * value * value if valid and not counts else rows.unit
    settings.weight, problem.weights = weight if valid else math.inf, as_floats(0)
    return valid and settings.likelihood != POISSON


@kernel
def _weigh_each(problem: Problem, values: Pointer) -> bool:
    kind, skipping, valid = problem.settings.likelihood, problem.settings.skip_nan != 0, True
    for i in range(0, problem.count, WIDTH):
        left = problem.count - i
        value = load(values, i) if left >= WIDTH else load_some(values, i, first_lanes(left), 1.0)
        weight = value if kind == BINOMIAL else 1.0 / (value if kind == CAMERA else value * value)
        wrong = ~((value > 1.0 / LARGEST_SIGMA) & (value < LARGEST_SIGMA))
        if rarely(wrong):
            skipped = (value != value) & skipping | (value == 0.0) & (kind == BINOMIAL)
            weight = where(wrong, where(skipped, 0.0, math.inf), weight)
            valid = valid and not some(wrong & ~skipped)
        store(problem.weights, i, weight)
    return valid and kind != POISSON


@kernel
def _fetch(numbers: Pointer, count: int) -> None:
    for i in range(0, count, WIDTH):
        prefetch(shifted(numbers, i))


@kernel
def _run(plan: Plan, problem: Problem, rows: Rows, ys: Pointer, starts: Pointer, out: Pointer) -> int:
    watch, x, size = new_watch(), problem.x, problem.count * channels()
    watch.plan, watch.thread, watch.since, watch.answer = location(plan), 0, 0, FITTED
    watch.work, problem.watch, problem.watcher = 0, location(watch), plan.watcher
    for k in range(rows.fits):
        problem.y, outcome = shifted(ys, k * size), shifted(out, k * plan.length)
        if rows.x_step:
            problem.x, problem.remembered = shifted(x, k * rows.x_step), 0
        if rows.noise_step == 1:
            _weigh_alike(problem, rows, rows.noise[k])
        elif rows.noise_step:
            _weigh_each(problem, shifted(rows.noise, k * rows.noise_step))
        if k + 1 < rows.fits:
            _fetch(shifted(problem.y, size), min(size, AHEAD))
            _fetch(shifted(outcome, plan.length), min(plan.length, AHEAD))
            _fetch(shifted(problem.x, rows.x_step), min(rows.x_step, AHEAD))
            _fetch(shifted(rows.noise, (k + 1) * rows.noise_step), min(rows.noise_step, AHEAD))
        if not plugs.call_run(plan.run, problem, shifted(starts, k * rows.start_step), as_outcome(outcome)):
            break
        if as_outcome(outcome).culprit == BAD_START and not rows.start_step:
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
