"""One curve of a joint fit. Its own parameters are fitted with the shared ones held, and then eliminated.

B of all curves together is an arrow matrix. With l for a curve's own parameters and s for the shared
ones, it adds b_s − B_sl B_ll⁻¹ b_l and B_ss − B_sl B_ll⁻¹ B_ls to the sums of a fit of the shared ones alone.
"""

import math

from ..jit.kernels import kernel, outlined
from ..jit.lanes import fma
from ..jit.linking import only_if
from ..jit.memory import Pointer, RecordType, as_floats, caster, copy, shifted, zero_from
from .factors import factorise_independent
from .layout import HUBER, NORMAL, Block, Outcome, Problem, Settings, State
from .matrices import at, backward, forward, has
from .plugs import (
    call_tie,
    central,
    likelihood,
    new_vector,
    orthogonal,
    outcome_length,
    parameters,
    sums_length,
)
from .status import Status
from .sums import erase, everyone
from .ties import combined

as_block = caster(RecordType(Block))


@only_if("joint")
@kernel
def open_block(problem: Problem, out: Outcome) -> None:
    """It follows the outcome."""
    problem.eliminated = as_block(shifted(as_floats(out), outcome_length()))
    zero_from(problem.eliminated, "cost")
    problem.eliminated.cost = math.inf


@only_if("joint")
@kernel
def set_aside(s: State, settings: Settings) -> None:
    """Keep the sums at the point whole, and leave the solver those of the curve's own parameters."""
    copy(sums_length(), as_floats(s.here), as_floats(s.whole))
    erase(s.here, settings.shared)


@only_if("joint")
@kernel
def is_quadratic(s: State, settings: Settings) -> bool:
    """Whether the cost is, in the curve's own parameters. It often is, as the nonlinear ones are shared."""
    plain = likelihood() == NORMAL and not (central() or orthogonal() or s.walled & ~s.fixed)
    return plain and s.axes.linear | s.fixed == everyone()


@only_if("joint")
@kernel
def whole_diagonal(s: State, j: int) -> float:
    return s.whole.curvature[at(j, j)]


@kernel
def _entry(s: State, j: int, k: int) -> float:
    return s.whole.curvature[at(max(j, k), min(j, k))]


@only_if("joint")
@kernel
def eliminate_for_step(s: State, problem: Problem) -> None:
    """At the curve's optimum. A parameter that presses on a bound stays there."""
    block, here, per_unit, left = problem.eliminated, s.here, 1.0 / problem.settings.unit, s.newton.step
    arrived = s.progress.arrived
    block.cost = (here.cost - (s.newton.distance if arrived else 0.0)) * per_unit
    block.size, block.dof, block.points = here.size * per_unit, s.level.dof, here.points
    if likelihood() != NORMAL:
        block.pearson = here.pearson * per_unit
    if likelihood() >= HUBER:
        block.inside, block.outside, block.influence = (
            here.inside * per_unit,
            here.outside,
            here.influence * per_unit,
        )
        block.slope, block.slope_square = here.slope, here.slope_square
    for k in range(parameters()):
        if has(problem.settings.shared, k):
            pull = s.whole.gradient[k]
            for j in range(parameters() if arrived else 0):
                pull = fma(-_entry(s, j, k), left[j], pull)
            block.gradient[k] = pull * per_unit
    if s.factors.omitted != s.newton.held or s.factors.damped:
        factorise_independent(s, s.newton.held)
    _complement(s, problem, block.curvature)


@only_if("joint")
@kernel
def eliminate_for_errors(s: State, problem: Problem, out: Outcome) -> None:
    """From the factors that gave the curve's own errors. A tied parameter follows the others."""
    n, settings, block, slopes = parameters(), problem.settings, problem.eliminated, new_vector()
    if out.status == Status.CONVERGED.value:
        _complement(s, problem, block.information)
        block.curves, block.significance = 1.0, out.significance * out.significance * out.variance
        for j in range(n if settings.tied else 0):
            if has(settings.tied, j):
                call_tie(problem.tie, problem.tie_constants, out.values, j, slopes)
                for k in range(n):
                    block.coupling[j * n + k] = combined(slopes, block.coupling, k)


@outlined
def _complement(s: State, problem: Problem, matrix: Pointer) -> None:
    n, shared, block, column = parameters(), problem.settings.shared, problem.eliminated, new_vector()
    per_unit = 1.0 / problem.settings.unit
    for k in range(n):
        if has(shared, k):
            for j in range(n):
                column[j] = -_entry(s, j, k)
            forward(n, s.factor, column)
            backward(n, s.factor, column)
            column[k], block.whole[k] = 1.0, _entry(s, k, k) * per_unit
            for m in range(n):
                total = 0.0
                for j in range(n if has(shared, m) else 0):
                    total = fma(_entry(s, m, j), column[j], total)
                matrix[m * n + k] = total * per_unit
                block.coupling[m * n + k] = column[m] * s.axes.unit[m]
