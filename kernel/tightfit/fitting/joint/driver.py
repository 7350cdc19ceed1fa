"""The loop of a joint fit, compiled. Python only has the groups fit their curves, wherever those are.

The solver fits the shared parameters as least squares on a few made-up points. Their rows of J are a root of
the summed curvature, and their residuals give the summed gradient and cost.
"""

import math

from ...core.banded import stride
from ...core.layout import Block, Outcome, Problem, State
from ...core.matrices import at, backward, factorise, forward, has
from ...core.plugs import call_run, new_problem, new_triangle, new_vector, parameters
from ...core.precision import NO_PIVOT, SLACK
from ...core.shares import BEST, SURVEY, Whole
from ...core.status import Cause, Status
from ...core.sums import finite
from ...core.whole import adopt_noise, changed, combine, hold, measure_noise, report
from ...jit.kernels import kernel, outlined
from ...jit.lanes import fma, greater, sqrt
from ...jit.memory import Pointer, RecordType, allocator, assign, caster, copy, location, shifted
from ...jit.records import Members
from ..calls.callback import call_python

MOST_ROUNDS = 30
ROUNDING = SLACK * NO_PIVOT  # of the curvature before elimination: a direction with less has no slope

as_whole, new_whole = caster(RecordType(Whole)), allocator(RecordType(Whole), "Whole")


@kernel
def drive(
    shares: Pointer,
    groups: int,
    serve: int,
    run: int,
    sought: int,
    template: Problem,
    watcher: int,
    table: Pointer,
    out: Outcome,
) -> None:
    """From `out.values`, until it is clear who takes part and with what noise. It ends if Python raises."""
    n, whole, problem, start, passes = parameters(), new_whole(), new_problem(), new_vector(), 0
    whole.shares, whole.groups, whole.serve, whole.sought = shares, groups, serve, sought
    whole.best = 0
    assign(problem, template)
    problem.table, problem.y = table, shifted(table, (n + 1) * stride(n + 2))
    problem.watcher, problem.watch = watcher, location(whole)
    for rounds in range(1, MOST_ROUNDS + 1):
        if not _ask(whole, SURVEY, out.values):
            return
        copy(n, out.values, start)
        problem.y[n + 1] = table[n + 1] = sqrt(whole.sums.size)  # so that the solver knows the rounding
        if not call_run(run, problem, start, out):
            return
        again = not _at_optimum(whole, problem, out)
        if again and not _ask(whole, SURVEY, out.values):
            return
        copy(n, whole.values, out.values)
        passes += out.evaluations + again
        others = again and changed(whole)
        if (measure_noise(whole, problem) or out.status != Status.CONVERGED.value) and not others:
            break
        if rounds == MOST_ROUNDS:
            out.status, out.cause = Status.STALLED.value, Cause.NONE.value
        else:
            adopt_noise(whole)
    out.evaluations = passes
    report(whole, problem, out)


@kernel
def _at_optimum(whole: Whole, problem: Problem, out: Outcome) -> bool:
    """Whether the last pass is as good as a survey: of every curve, and within the tolerance."""
    n, square = parameters(), 0.0
    for j in range(n):
        for k in range(n):
            change = (out.values[j] - whole.values[j]) * (out.values[k] - whole.values[k])
            square = fma(out.information[j * n + k], change, square)
    near = sqrt(square) + out.distance <= problem.settings.tolerance and not out.at_bound
    return near and out.status == Status.CONVERGED.value and whole.best != 0 and not whole.sums.missing


@outlined
def _ask(whole: Whole, task: int, values: Pointer) -> bool:
    hold(whole, values)
    done = call_python(whole.serve, task + BEST * whole.best)
    combine(whole, False)
    whole.best = task == SURVEY or whole.sums.cost < whole.least
    whole.least = whole.sums.cost if whole.best else whole.least
    return done


@kernel
def watcher(s: State, problem: Problem) -> bool:
    """Before each pass of the solver, fill its table. The first has the sums of the survey."""
    whole = as_whole(problem.watch)
    if s.going and s.evaluations and not _ask(whole, 0, s.trial):
        return False
    if s.going:
        _make_points(whole.sums, problem.table)
    return True


@kernel
def _make_points(sums: Block, table: Pointer) -> None:
    """With B = L D Lᵗ, J is √D Lᵗ. One more point has the cost that no step can gain."""
    n, length, factor, solved, total = (
        parameters(),
        stride(parameters() + 2),
        new_triangle(),
        new_vector(),
        0.0,
    )
    flat = _factorise(sums, factor)
    copy(n, sums.gradient, solved)
    distance = forward(n, factor, solved)
    # For counts, B may promise a greater fall than the whole cost. A larger B gives the same b.
    stiffer = sqrt(distance / sums.cost) if distance > sums.cost > 0.0 else 1.0
    for k in range(n):
        root = 1.0 / sqrt(factor[at(k, k)]) if factor[at(k, k)] else 0.0
        table[k], total = -root * solved[k] / stiffer, total + sums.curvature[k * n + k]
        for j in range(k, n):
            entry = 0.0 if has(flat, j) else 1.0 if j == k else factor[at(j, k)]
            table[(1 + j) * length + k] = stiffer * root * entry
    table[n] = sqrt(greater(sums.cost - distance, 0.0)) if finite(sums.cost + total) else math.nan


@kernel
def _factorise(sums: Block, factor: Pointer) -> Members:
    """Omit each parameter that completes a direction with no slope. It gives those that have none alone."""
    n, lower, axis, flat = parameters(), new_triangle(), new_vector(), 0
    for j in range(n):
        flat |= (not sums.curvature[j * n + j] > ROUNDING * sums.whole[j]) << j
        copy(j + 1, shifted(sums.curvature, j * n), shifted(lower, at(j, 0)))
    omitted, k = flat, 0
    while True:
        copy(at(n, 0), lower, factor)
        factorise(n, lower, omitted, 0.0, factor)
        while k < n and ROUNDING * _before(sums, factor, k, axis) * factor[at(k, k)] < 1.0:
            k += 1
        if k == n:
            return flat
        omitted, k = omitted | 1 << k, k + 1


@kernel
def _before(sums: Block, factor: Pointer, k: int, axis: Pointer) -> float:
    """The size that pivot k would have if nothing in it had cancelled."""
    total = 0.0
    for j in range(parameters()):
        axis[j] = 1.0 if j == k else 0.0
    backward(parameters(), factor, axis)
    for j in range(k + 1):
        total = fma(axis[j] * axis[j], sums.whole[j], total)
    return total
