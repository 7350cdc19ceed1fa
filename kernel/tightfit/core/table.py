"""The model's outputs stored for every point: when Python computes them, or the noise is correlated.

The table has a row for each output, padded to whole blocks. `evaluate` stands in for the model in the sweep.
"""

from ..jit.kernels import kernel, outlined, unrolled
from ..jit.lanes import LanePointer, Mask, fma, load, spread, store, where
from ..jit.linking import only_if
from ..jit.memory import Pointer, shifted
from ..jit.records import WIDTH
from .banded import multiply, stride
from .data import measured, weights
from .layout import Problem, State
from .matrices import dot
from .plugs import call_block, central, channels, new_outputs, outputs


@unrolled
def evaluate(
    hoisted: Pointer,
    x: Pointer,
    columns: Pointer,
    table: Pointer,
    count: int,
    i: int,
    live: Mask,
    out: LanePointer,
) -> None:
    for k in range(outputs()):
        out[k] = load(table, k * stride(count) + i)


@outlined
def tabulate(s: State, problem: Problem) -> None:
    """Fill the table from a compiled model."""
    out = new_outputs()
    for i in range(0, problem.count, WIDTH):
        call_block(problem.source, s, problem, i, out)
        for k in range(outputs()):
            store(problem.table, k * stride(problem.count) + i, out[k])


@only_if("correlated")
@kernel
def whiten(s: State, problem: Problem) -> None:
    """With a covariance C Cᵗ of the data, rewrite the table so that C⁻¹ multiplies y − f and J."""
    if problem.source:
        tabulate(s, problem)
    each, length = outputs() >> channels() - 1, stride(problem.count)
    for channel in range(channels()):
        f = shifted(problem.table, channel * each * length)
        _shift(problem, channel, f, -1.0)
        _multiply(problem, each, f)
        _shift(problem, channel, f, 1.0)


@outlined
def _shift(problem: Problem, channel: int, f: Pointer, sign: float) -> None:
    """Take y from f, and f from its values at the nodes, to whiten small numbers; or add them back."""
    each, length = outputs() >> channels() - 1, stride(problem.count)
    for i in range(0, problem.count, WIDTH):
        kept, before = weights(problem, i) > 0.0, load(f, i)
        after = fma(measured(problem.y, problem.count - i, i, channel), sign, before)
        store(f, i, where(kept, after, 0.0))
        base = (after if sign > 0.0 else -before) if central() else spread(0.0)
        for k in range(1, each):
            store(f, k * length + i, where(kept, load(f, k * length + i) + base, 0.0))


@kernel
def _multiply(problem: Problem, rows: int, first: Pointer) -> None:
    count = problem.count
    multiply(problem.whitener, count, 0, count, count, rows, first, first)


@only_if("correlated")
@kernel
def whitened_flat_cost(problem: Problem) -> float:
    """χ² of the best flat line. It overwrites the table."""
    data, ones, cost = problem.table, shifted(problem.table, stride(problem.count)), 0.0
    for channel in range(channels()):
        for i in range(0, problem.count, WIDTH):
            kept = weights(problem, i) > 0.0
            store(data, i, where(kept, measured(problem.y, problem.count - i, i, channel), 0.0))
            store(ones, i, where(kept, 1.0, 0.0))
        _multiply(problem, 2, data)
        level = dot(problem.count, data, ones) / dot(problem.count, ones, ones)
        for i in range(problem.count):
            data[i] = fma(-level, ones[i], data[i])
        cost += dot(problem.count, data, data)
    return cost
