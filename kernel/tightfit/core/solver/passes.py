"""The two rare passes over the data, which look at single points rather than sums."""

from ...jit.kernels import outlined
from ...jit.lanes import lane, spread, where
from ...jit.memory import Pointer
from ...jit.records import WIDTH
from ..layout import Problem, State
from ..matrices import absorb, at, has
from ..plugs import (
    call_block,
    channels,
    new_factors,
    new_outputs,
    new_partial_sums,
    new_vector,
    outputs,
    parameters,
    terms,
)
from ..status import Status
from ..sweep import jacobian, measure_steps, measured, weights
from .sums import finite


@outlined
def _examine(s: State, problem: Problem, i: int, channel: int, out: Pointer, verdict: Pointer) -> None:
    """Leave a block's derivatives in out[1:], and in `verdict` its weights, costs and sizes."""
    first, sums, factors = channel * (outputs() >> channels() - 1), new_partial_sums(), new_factors()
    measure_steps(s, factors)
    call_block(problem.block, s, problem, i, out)
    jacobian(factors, out, first)
    weight = weights(problem, i)
    for j in range(parameters() + 1):
        unused = j > 0 and has(s.fixed | s.blind, j - 1)
        out[j] = spread(0.0) if unused else where(weight > 0.0, out[first + j], 0.0)
    sums.cost = sums.size = spread(0.0)
    y = where(weight > 0.0, measured(problem.y, problem.count - i, i, channel), 0.0)
    verdict[0] = terms(s, problem.settings, out[0], y, weight, sums)[0]
    verdict[1], verdict[2] = sums.cost, sums.size


@outlined
def triangulate(s: State, problem: Problem) -> None:
    """Fill `s.root` with the factors of B, from J one row at a time."""
    n, out, row, verdict = parameters(), new_outputs(), new_vector(), new_partial_sums().gradient
    for k in range(at(n, 0)):
        s.root[k] = 0.0
    for i in range(0, problem.count, WIDTH):
        for channel in range(channels()):
            _examine(s, problem, i, channel, out, verdict)
            for k in range(WIDTH):
                for j in range(n):
                    row[j] = lane(out[1 + j], k)
                absorb(n, s.root, row, lane(verdict[0], k))
    s.differences.coarse |= not s.differences.fine
    s.orthogonal = s.differences.fine = 1


@outlined
def locate(s: State, problem: Problem) -> None:
    """Name the first point that is invalid, or at which the model is not finite."""
    out, verdict = new_outputs(), new_partial_sums().gradient
    for i in range(0, problem.count, WIDTH):
        total = spread(0.0)
        for channel in range(channels()):
            _examine(s, problem, i, channel, out, verdict)
            total += verdict[2]
            if s.status != Status.INVALID_DATA.value:
                total += verdict[1]
                for j in range(parameters()):
                    total += out[1 + j] * out[1 + j]
        for k in range(WIDTH):
            if not finite(lane(total, k)):
                s.culprit = i + k
                return
