"""Running a fit: `start.begin`, then `step` while it is going, then `verdict.report`."""

from ..jit.kernels import kernel
from ..jit.memory import Pointer, assign, caster, shifted
from . import plugs
from .careful import careful_sweep
from .differences import place_nodes
from .factors import factorise_independent
from .gauss_newton import maximise
from .joint import open_block
from .layout import STEP, Outcome, Problem, State
from .likelihoods import aim
from .orthogonal import project_points
from .plugs import call_sweep, call_watcher, new_memo, new_problem, new_state, outcome_length
from .priors import add_priors
from .projection import foresee
from .start import begin
from .status import Status
from .sums import erase
from .table import whiten
from .verdict import report

as_outcome = caster(plugs.outcome)


@kernel
def step(s: State, problem: Problem) -> None:
    """Make one pass over the data, and work out where the next goes."""
    s.evaluations += 1
    if s.factors.careful or not foresee(s, problem.settings):
        whiten(s, problem)
        project_points(s, problem)
        if s.factors.careful:
            careful_sweep(s, problem)
        else:
            call_sweep(problem.sweep, s, problem)
    add_priors(s, problem)
    if s.fixed:
        erase(s.there, s.fixed & ~problem.settings.shared)
    paused = bool(maximise(s, problem, problem.settings))
    s.going = paused & (s.evaluations < problem.settings.max_evaluations)
    if paused and not s.going and s.task == STEP:  # the cap has ended it, perhaps near enough for errors
        factorise_independent(s, s.level.idle)
    aim(s)
    place_nodes(s, problem.settings)


@kernel
def drive(s: State, problem: Problem, start: Pointer, out: Outcome) -> int:
    """The one driving loop. It gives the status, which is NOT_RUN if the watcher abandoned the fit."""
    open_block(problem, out)
    begin(s, problem, start)
    while True:
        if problem.watcher and not call_watcher(problem.watcher, s, problem):
            return Status.NOT_RUN.value
        if not s.going:
            break
        step(s, problem)
    report(s, problem, out)
    return out.status


@kernel
def run(problem: Problem, start: Pointer, out: Outcome) -> int:
    return drive(new_state(), problem, start, out)


@kernel
def solve(template: Problem, x: Pointer, y: Pointer, count: int, start: Pointer, out: Pointer) -> int:
    """A fit of these data. `out` takes an `Outcome`, followed by the table if the problem needs one."""
    problem = new_problem()
    assign(problem, template)
    problem.x, problem.y, problem.count, problem.table = x, y, count, shifted(out, outcome_length())
    problem.memo = new_memo()
    return plugs.run(problem, start, as_outcome(out))
