"""From a problem to a start, and to the significance that noise could have reached in the search."""

from math import inf

from ...core.layout import Problem
from ...core.matrices import has
from ...core.plugs import channels, correlated, new_vector
from ...jit.kernels import kernel, outlined
from ...jit.lanes import fma, lesser, sqrt
from ...jit.memory import Pointer, copy
from ..forms import Guess
from . import form
from .arranging import arrange
from .decays import finish_decay, finish_power
from .evidence import chances, noise_gain, noise_variance, prominent
from .form import akin, baseline, firsts, in_model, members, new_search, new_table, parameters, robust
from .peaks import finish_peak
from .pursuit import seat, several, single
from .resonances import finish_resonance
from .squares import FINE, choose, measure, propose, refine
from .units import conversion, release, survey, tell
from .waves import finish_wave


@kernel
def guess(problem: Problem, start: Pointer) -> float:
    s = new_search()
    s.bins = new_table()
    survey(s, problem)
    if form.others():
        copy(parameters(), s.point, s.base)
        propose(s)
        choose(s)
    if robust() or form.others():
        if form.asymmetries():
            release(s, baseline())
        refine(s, FINE)
        tell(s, baseline())
        copy(parameters(), s.point, s.flat)
        s.flat_knee = s.knee
    if form.alone():
        single(s)
    else:
        several(s)
    threshold = _least_significance(s)
    _finish(s)
    for j in range(parameters()):
        zero, unit = conversion(s, j)
        start[in_model(j)] = fma(s.point[j], unit, zero)
    arrange(s, problem, start)
    return threshold


@kernel
def level(problem: Problem, start: Pointer) -> float:
    """The first step of a polynomial is exact from anywhere, so any constant will do that counts can have."""
    for j in range(parameters()):
        start[j] = 0.0
    start[0] = 0.5
    return 0.0


@kernel
def _finish(s: Guess) -> None:
    """Go from the parameters of the search to those of the model, but for their units."""
    for first in range(baseline()):
        if has(form.waves(), first):
            finish_wave(s, first)
        elif has(form.decays() & ~form.anchored(), first):
            finish_decay(s, first)
        elif has(form.powers(), first):
            finish_power(s, first)
        elif has(form.peaks(), first):
            finish_peak(s, first)
        elif has(form.resonances(), first):
            finish_resonance(s)
    for first in range(baseline(), parameters() if channels() == 1 else 0):  # Horner's scheme, to x = 0
        for j in range(parameters() - 2, first - 1, -1):
            s.point[j] -= s.low / s.span * s.point[j + 1]


@kernel
def _least_significance(s: Guess) -> float:
    """What the solver's must be: 0 if nothing was sought, and more than any if a part fails by itself.

    That significance is the gain over a constant, which speaks only for a single part with no outliers.
    """
    s.binned, tries = 0, 1.0
    for first in range(baseline()):
        tries *= chances(s, first) if has(firsts(), first) else 1.0
    settled = s.proven or correlated() or (form.alone() and not robust() and not form.delays())
    if not (settled or _each_stands_out(s)):
        return inf
    return sqrt(noise_gain(s, tries)) if tries > 1 else 0.0


@outlined
def _each_stands_out(s: Guess) -> bool:
    """Whether each part that was sought gains more than noise would, over the best fit without it.

    In that fit a part of another shape may be the `heir` of its feature.
    """
    found, tolerance, stands = new_vector(), lesser(FINE, 0.5 / s.points), True
    cost = refine(s, tolerance)
    if form.alone() and not robust() and prominent(s, cost):
        return True
    copy(parameters(), s.point, found)
    knee = s.knee
    cost = measure(s, knee)
    for first in range(baseline()):
        tries = chances(s, first) if has(firsts(), first) else 1.0
        for heir in range(baseline() if tries > 1 else 0):
            if stands and (heir == first or (akin(first, heir) and not form.ordered())):
                s.placed = ~(members(first) | members(heir)) | form.delays()
                refine(s, tolerance)
                if heir != first:
                    seat(s, heir, 0.0)
                    s.binned = 0
                    refine(s, tolerance)
                stands = not measure(s, knee) - cost < noise_gain(s, tries) * noise_variance(s, cost)
                copy(parameters(), found, s.point)
    return stands
