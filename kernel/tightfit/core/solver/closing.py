"""At the optimum: put it in its preferred form, make sure of it, and prepare the errors."""

import math

from ...jit.kernels import kernel, outlined
from ...jit.records import Members
from ..layout import ARRIVE, CLOSE, DONE, PLAN, PROBE, TRIANGULATE, Problem, Settings, State
from ..matrices import at, copy, has
from ..plugs import call_canonical, observe, parameters, retune, review
from ..status import Status
from .factors import factor_independent
from .stalls import MOST_STALLS
from .steps import clip, faint


@kernel
def close(s: State, problem: Problem) -> int:
    """Each part that needs another sweep returns here after it."""
    settings = problem.settings
    copy(parameters(), s.point, s.trial)
    if not s.settled:
        if problem.canonical and not s.tidied and _tidy(s, problem):
            return ARRIVE
        if retune(s, settings, True):
            return ARRIVE
        if s.lost and s.lost & ~faint(s):
            return _release(s)
    if not s.reviewed:
        phase = review(s, settings)
        s.settled = phase != ARRIVE
        if phase != DONE:
            s.radius = math.inf
            return phase
        s.reviewed = 1
    doubtful = faint(s) & ~s.trusted & ~s.lost
    if doubtful:
        return _probe(s, settings, doubtful)
    if s.omitted != s.idle and not factor_independent(s, s.idle):  # bounds play no part in the errors
        return TRIANGULATE
    s.status = Status.CONVERGED.value
    return observe(s, settings)


@outlined
def _tidy(s: State, problem: Problem) -> bool:
    s.tidied = 1
    changed = call_canonical(problem.canonical, s.trial)
    for j in range(parameters()):
        changed &= clip(problem.settings, j, s.trial[j]) == s.trial[j]
    if not changed:
        copy(parameters(), s.point, s.trial)
        return False
    s.lost = s.trusted = 0
    for j in range(parameters()):
        s.scale[j] = 0.0
    return True


@outlined
def _release(s: State) -> int:
    """A parameter that was given up has an effect again."""
    s.stalls += 1
    if s.stalls > MOST_STALLS:
        s.status = Status.STALLED.value
        return DONE
    s.lost, s.last_distance = s.lost & faint(s), math.inf
    return PLAN


@outlined
def _probe(s: State, settings: Settings, doubtful: Members) -> int:
    """Move the first faint parameter, to see whether it is merely small."""
    j = 0
    while not has(doubtful, j):
        j += 1
    larger = 1.5 * s.point[j]
    s.cursor, s.trial[j] = (
        j,
        larger if clip(settings, j, larger) == larger else clip(settings, j, larger / 2.25),
    )
    return PROBE


@outlined
def probed(s: State) -> int:
    """A parameter whose own derivative changes over a move that the data cannot see has no valid error."""
    j = s.cursor
    if 0.9 < s.there.curvature[at(j, j)] / s.here.curvature[at(j, j)] < 1.1:
        s.trusted |= 1 << j
    else:
        s.lost |= 1 << j
    return CLOSE
