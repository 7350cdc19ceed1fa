"""Where a fit begins, and the model's preferred form of where it ends."""

import math

from ..jit.kernels import kernel, outlined
from ..jit.linking import only_if
from ..jit.memory import Pointer, as_words, assign, copy, present, zero_from
from ..jit.records import Members
from .bounds import clip
from .differences import place_nodes
from .layout import BAD_START, POINT, UNGIVEN, Problem, Settings, State
from .likelihoods import prime
from .matrices import has
from .plugs import (
    call_canonical,
    call_guess,
    new_settings,
    parameters,
)
from .priors import has_prior, narrow
from .sums import finite
from .ties import introduce


@kernel
def begin(s: State, problem: Problem, start: Pointer) -> None:
    """Ask for the first sweep. `start` may be null."""
    n, settings = parameters(), problem.settings
    zero_from(s, "resume")
    s.going, s.culprit, s.level.epsilon, s.here.cost = 1, -1, settings.epsilon, math.inf
    plain = present(start) and not _ungiven(start)
    if plain:
        copy(n, start, s.trial)
    else:
        _merge(s, problem, start)
    for j in range(n):
        s.start[j] = s.point[j] = s.trial[j]
        s.axes.unit[j] = s.axes.per_unit[j] = 1.0
        plain &= (settings.lower[j] == -math.inf) & (settings.upper[j] == math.inf) & finite(s.trial[j])
    if not plain or settings.held | settings.tied:
        _confine(s, settings)
    s.axes.linear, s.axes.amplitudes = settings.linear & ~s.fixed, settings.amplitudes & ~s.fixed
    s.axes.curved = settings.divisors | settings.even | settings.periodic
    prime(s, problem)
    place_nodes(s, settings)


@only_if("partial")
@kernel
def _ungiven(start: Pointer) -> Members:
    members = 0
    for j in range(parameters()):
        members |= (as_words(start)[j] == UNGIVEN) << j
    return members


@outlined
def _merge(s: State, problem: Problem, start: Pointer) -> None:
    """Each value is that of the start, else of the settings' own start, else the guess, else the default."""
    n, settings, told = parameters(), problem.settings, new_settings()
    assign(told, settings)
    for j in range(n if present(start) else 0):
        if not has(_ungiven(start), j):
            told.default[j], told.kept = start[j], told.kept | 1 << j
    copy(n, told.default, s.trial)
    for j in range(n if settings.held else 0):
        if has(settings.held, j):
            told.lower[j] = told.upper[j] = told.default[j]
    if problem.guess and problem.count:
        narrow(told, problem)
        problem.settings = told
        s.least_significance = call_guess(problem.guess, problem, s.trial)
        problem.settings = settings
    for j in range(n):
        guessed = clip(settings, j, s.trial[j] if finite(s.trial[j]) else told.default[j])
        s.trial[j] = told.default[j] if has(told.kept, j) else guessed
    introduce(problem, told.kept, s.trial)


@outlined
def _confine(s: State, settings: Settings) -> None:
    """Bounds that are a whole period apart are no wall."""
    for j in range(parameters()):
        p, lower, upper = s.trial[j], settings.lower[j], settings.upper[j]
        wraps = has(settings.periodic, j) and upper - lower >= settings.period[j]
        s.fixed |= (lower == upper or has(settings.held | settings.tied, j)) << j
        s.walled |= ((lower > -math.inf or upper < math.inf) and not wraps) << j
        if lower == upper or has(settings.tied, j):
            s.start[j] = s.point[j] = s.trial[j] = lower if lower == upper else 0.0
        elif not (finite(p) and lower <= p <= upper):
            s.going, s.culprit = 0, BAD_START


@kernel
def make_canonical(s: State, problem: Problem) -> bool:
    """Put the point in the trial; once, in the preferred form if the bounds allow. True if that differs."""
    s.task = POINT
    copy(parameters(), s.point, s.trial)
    if not problem.canonical or s.canonical:
        return False
    s.canonical, changed = 1, call_canonical(problem.canonical, s.trial)
    for j in range(parameters()):
        changed &= clip(problem.settings, j, s.trial[j]) == s.trial[j]
        changed &= s.trial[j] == s.point[j] or not (has(s.fixed, j) or has_prior(problem, j))
    if not changed:
        copy(parameters(), s.point, s.trial)
    return changed
