"""The rare, careful sweep. It takes J one row at a time, and so can do what sums on lanes cannot.

Besides the sums, it leaves the factors of B by Givens rotations, and the first point that is not finite. It
also measures each column in its parameter's unit.
"""

from ..jit.kernels import outlined
from ..jit.lanes import lane, spread, where
from ..jit.memory import as_floats
from ..jit.records import WIDTH
from .data import measured, weights
from .differences import jacobian, measure_steps
from .layout import Problem, State
from .likelihoods import settle, terms
from .matrices import absorb, at, has
from .plugs import (
    call_block,
    central,
    channels,
    new_factors,
    new_outputs,
    new_partial_sums,
    new_vector,
    outputs,
    parameters,
    sums_length,
)
from .sums import finite
from .sweep import as_lanes, clear, reduce


@outlined
def careful_sweep(s: State, problem: Problem) -> None:
    n, out, row, sums, factors = parameters(), new_outputs(), new_vector(), new_partial_sums(), new_factors()
    clear(as_lanes(sums))
    measure_steps(s, factors)
    for k in range(at(n, 0)):
        s.next_root[k] = 0.0
    invalid = s.culprit = -1
    for i in range(0, problem.count, WIDTH):
        call_block(problem.block, s, problem, i, out)
        weight = weights(problem, i)
        kept, total = weight > 0.0, spread(0.0)
        for channel in range(channels()):
            first = channel * (outputs() >> channels() - 1)
            jacobian(factors, out, first)
            y = where(kept, measured(problem.y, problem.count - i, i, channel), 0.0)
            w, force = terms(s, problem.settings, where(kept, out[first], 0.0), y, weight, sums)
            sums.points += where(kept, 1.0, 0.0)
            for j in range(n):
                out[j] = where(kept, out[first + 1 + j] * s.axes.unit[j], 0.0)
                sums.gradient[j] += force * out[j]
                for k in range(j + 1):
                    sums.curvature[at(j, k)] += w * out[j] * out[k]
                if central():
                    bend = where(kept, out[first + 1 + n + j] * s.axes.unit[j], 0.0)
                    sums.bend[j] += w * bend * bend
                if not has(s.fixed | s.differences.blind, j):
                    total += out[j] * out[j]
            for k in range(WIDTH):
                for j in range(n):
                    row[j] = 0.0 if has(s.fixed | s.differences.blind, j) else lane(out[j], k)
                absorb(n, s.next_root, row, lane(w, k))
        for k in range(WIDTH):
            if invalid < 0 and not finite(lane(sums.size, k)):
                invalid = i + k
            if s.culprit < 0 and not finite(lane(total + sums.cost, k)):
                s.culprit = i + k
    settle(s, problem.settings, sums)
    s.culprit = invalid if invalid >= 0 else s.culprit
    reduce(as_lanes(sums), as_floats(s.there), sums_length())
