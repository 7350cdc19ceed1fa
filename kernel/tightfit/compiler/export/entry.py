"""A fit that stands alone, for C programs. `describe` is generated, and points at read-only data and code.

The caller's state is a `State`, the number of points, and the table if there is one. It holds no address, so
it may be copied: each call builds the `Problem` anew.
"""

from numba import types

from ...core import plugs
from ...core.driver import step
from ...core.layout import BAD_COUNT, Outcome, Problem, State
from ...core.plugs import SIGNATURES, new_problem, state_length
from ...core.start import begin
from ...core.verdict import report
from ...jit.kernels import kernel
from ...jit.memory import Pointer, as_floats, as_words, external, shifted

describe = external("tightfit.describe", types.none(plugs.problem))
sweep = external("tightfit.sweep", SIGNATURES["sweep"])


@kernel
def _attach(problem: Problem, s: State, x: Pointer, y: Pointer) -> None:
    describe(problem)
    problem.x, problem.y, problem.table = x, y, shifted(as_floats(s), state_length() + 1)
    problem.count, problem.guess = as_words(s)[state_length()], 0


@kernel
def c_begin(s: State, x: Pointer, y: Pointer, count: int, start: Pointer) -> None:
    """`describe` gives the only count that is allowed, or −1 for any."""
    problem = new_problem()
    describe(problem)
    valid = count >= 0 and (problem.count < 0 or problem.count == count)
    problem.x, problem.y, problem.count = x, y, count if valid else 0
    as_words(s)[state_length()] = problem.count
    begin(s, problem, start)
    if not valid:
        s.going, s.culprit = 0, BAD_COUNT


@kernel
def c_step(s: State, x: Pointer, y: Pointer) -> bool:
    problem = new_problem()
    _attach(problem, s, x, y)
    if s.going:
        step(s, problem)
    return s.going != 0


@kernel
def c_sweep(s: State, given: Problem) -> None:
    """With the settings in sight, the optimiser drops the branches that they rule out."""
    problem = new_problem()
    _attach(problem, s, given.x, given.y)
    sweep(s, problem)


@kernel
def c_result(s: State, out: Outcome) -> int:
    """A fit under way has the status NOT_RUN. The state is left as it was."""
    problem = new_problem()
    describe(problem)
    report(s, problem, out)
    return out.status
