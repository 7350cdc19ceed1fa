"""A fit from beginning to end: `begin`, then `iterate` while it gives True, then `report`."""

import math

from ...jit.kernels import kernel
from ...jit.memory import Pointer, as_floats, caster, present, shifted
from .. import plugs
from ..layout import (
    ADOPT,
    ARRIVE,
    BAD_START,
    CLOSE,
    DONE,
    LOCATE,
    OBSERVE,
    PLAN,
    PROBE,
    PROPOSE,
    RESCUE,
    TRIANGULATE,
    TRY,
    Outcome,
    Problem,
    Settings,
    State,
)
from ..matrices import copy, has
from ..plugs import (
    blank_from,
    call_guess,
    call_sweep,
    new_memo,
    new_problem,
    new_state,
    observe,
    outcome_length,
    parameters,
    place_nodes,
    prime,
    problem_length,
    state_length,
    whiten,
)
from ..status import Status
from .closing import close, probed
from .passes import locate, triangulate
from .stalls import rescue
from .steps import clip, plan, propose
from .sums import erase, finite
from .trials import adopt, arrive, judge

WEAK_PIVOT = 1e-6  # of the diagonal of B. Cholesky's method leaves ten digits at this size
as_outcome = caster(plugs.outcome)


@kernel
def begin(s: State, problem: Problem, start: Pointer) -> None:
    """Without a start, take the model's guess or else its defaults."""
    n, settings, given = parameters(), problem.settings, present(start)
    for k in range(blank_from(), state_length()):
        as_floats(s)[k] = 0.0
    s.phase, s.culprit, s.weak_pivot = ARRIVE, -1, WEAK_PIVOT
    s.radius = s.stall_cost = s.here.cost = s.here.pearson = math.inf
    s.noise.ceiling = settings.unit if settings.absolute else 1e200
    copy(n, start if given else settings.default, s.trial)
    if not given and problem.guess and problem.count:
        call_guess(problem.guess, problem, s.trial)
        for j in range(n):
            s.trial[j] = settings.default[j] if has(settings.kept, j) else s.trial[j]
    free = True
    for j in range(n):
        s.point[j] = s.trial[j]
        free = (
            free and settings.lower[j] == -math.inf and settings.upper[j] == math.inf and finite(s.trial[j])
        )
    if not free:
        _confine(s, settings, given)
    prime(s, problem.count, not given)
    place_nodes(s, settings)


@kernel
def _confine(s: State, settings: Settings, given: bool) -> None:
    """Note the bounds, and bring the start within them."""
    for j in range(parameters()):
        p, fixed = s.trial[j], settings.lower[j] == settings.upper[j]
        s.fixed |= fixed << j
        s.bounded |= (settings.lower[j] > -math.inf) | (settings.upper[j] < math.inf)
        s.point[j] = s.trial[j] = clip(settings, j, p if finite(p) else settings.default[j])
        if given and not fixed and s.point[j] != p:
            s.phase, s.status, s.culprit = DONE, Status.INVALID_DATA.value, BAD_START


@kernel
def iterate(s: State, problem: Problem) -> bool:
    """Make one pass over the data, and work out the next. False once the fit is over."""
    if s.phase == DONE:
        return False
    settings, phase = problem.settings, _pass(s, problem)
    adopted = phase == ADOPT
    while phase >= ADOPT:
        if phase == ADOPT:
            phase = adopt(s, settings)
        if phase == PLAN:
            phase = plan(s, settings)
        if phase == PROPOSE:
            phase = propose(s, settings)
        if phase == RESCUE:
            phase = rescue(s)
        if phase == CLOSE:
            phase = close(s, problem)
    if phase != DONE and s.evaluations >= settings.max_evaluations:
        phase, s.status = DONE, s.status if phase == LOCATE else Status.MAX_EVALUATIONS.value
    if phase == TRIANGULATE:
        copy(parameters(), s.point, s.trial)
    s.phase = phase
    if not (adopted and phase == TRIANGULATE):  # with other differences than b had, J would not match it
        place_nodes(s, settings)
    return phase != DONE


@kernel
def _pass(s: State, problem: Problem) -> int:
    phase = s.phase
    s.evaluations += 1
    whiten(s, problem)
    if phase == TRIANGULATE:
        triangulate(s, problem)
        return CLOSE if s.settled else PLAN
    if phase == LOCATE:
        locate(s, problem)
        return DONE
    call_sweep(problem.sweep, s, problem)
    if s.fixed:
        erase(s.there, s.fixed)
    if phase == TRY:
        return judge(s)
    if phase == ARRIVE:
        return arrive(s)
    if phase == PROBE:
        return probed(s)
    return observe(s, problem.settings) if phase == OBSERVE else CLOSE


@kernel
def run(problem: Problem, start: Pointer, out: Outcome) -> int:
    """The one driving loop. It gives the status, which is NOT_RUN if the watcher abandoned the fit."""
    s = new_state()
    plugs.begin(s, problem, start)
    while s.phase != DONE:
        if problem.watcher and not plugs.call_watcher(problem.watcher, s, problem):
            return Status.NOT_RUN.value
        plugs.iterate(s, problem)
    plugs.report(s, problem.settings, out)
    return s.status


@kernel
def solve(template: Problem, x: Pointer, y: Pointer, count: int, start: Pointer, out: Pointer) -> int:
    """A whole fit. `out` takes an `Outcome`, followed by the table if the problem needs one."""
    problem = new_problem()
    copy(problem_length(), as_floats(template), as_floats(problem))
    problem.x, problem.y, problem.count, problem.table = x, y, count, shifted(out, outcome_length())
    problem.memo = new_memo()
    return plugs.run(problem, start, as_outcome(out))
