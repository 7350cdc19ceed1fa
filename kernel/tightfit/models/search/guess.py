"""From a problem to a start, and to the significance that noise could have reached in the search."""

from math import inf

from ...core.layout import Problem
from ...core.matrices import copy, has
from ...core.plugs import channels, correlated, new_vector, parameters
from ...jit.kernels import kernel
from ...jit.lanes import fma, greater, sqrt
from ...jit.memory import Pointer
from ...jit.records import Members
from ..forms import Guess
from .decays import finish_decay, finish_power
from .on_lanes import whole
from .plugs import (
    alone,
    anchored,
    asymmetries,
    baseline,
    decays,
    delays,
    firsts,
    in_model,
    linear,
    members,
    new_search,
    new_table,
    others,
    peaks,
    powers,
    pulses,
    resonances,
    robust,
    second,
    steps,
    waves,
)
from .pursuit import several, single
from .resonances import finish_resonance
from .squares import FINE, ONCE, ROUGH, choose, measure, propose, refine
from .units import conversion, leeway, release, survey, tell
from .waves import band, finish_wave, is_damped

RARITY = 100.0  # noise is to pass once in so many searches


@kernel
def guess(problem: Problem, start: Pointer) -> float:
    s = new_search()
    s.bins = new_table()
    survey(s, problem)
    if others():
        copy(parameters(), s.point, s.base)
        propose(s)
        choose(s)
    if robust() or others():
        if asymmetries():
            release(s, baseline())
        refine(s, FINE)
        tell(s, baseline())
        copy(parameters(), s.point, s.flat)
        s.first_knee = s.knee
    if alone():
        single(s)
    else:
        several(s)
    sought = peaks() if peaks() else firsts()  # whatever else is in a sum with peaks is their background
    flat = sought == firsts() and not others() and parameters() == baseline() + 1
    threshold = _threshold(s, sought)
    if not (flat or correlated() or _stands_out(s, sought, threshold)):
        threshold = inf
    _finish(s)
    for j in range(parameters()):
        zero, unit = conversion(s, j)
        start[in_model(j)] = fma(s.point[j], unit, zero)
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
        if has(waves(), first):
            finish_wave(s, first)
        elif has(decays() & ~anchored(), first):
            finish_decay(s, first)
        elif has(powers(), first):
            finish_power(s, first)
        elif has(resonances(), first):
            finish_resonance(s)
    for first in range(baseline(), parameters() if channels() == 1 else 0):  # Horner's scheme, to x = 0
        for j in range(parameters() - 2, first - 1, -1):
            s.point[j] -= s.low / s.span * s.point[j + 1]


@kernel
def _chances(s: Guess, first: int) -> float:
    """The number of independent tries that the search for a part amounts to. The factors are measured."""
    searched = False
    for j in range(baseline()):
        searched |= has(members(first) & ~linear(), j) and leeway(s, j, -inf, inf) > 0
    center = first + channels()
    sites = s.points * leeway(s, center, 0.0, 1.0) * (leeway(s, center + 1, 0.0, 1.0) if second() else 1.0)
    if not searched:
        return 1.0
    if has(waves(), first):
        low, high = band(s, first)
        return 2 + (high - low) * (9.0 if is_damped(first) else 3.0)
    if has(decays() | powers(), first):
        return 5.0 if has(anchored(), first) else 3.0
    if has(steps(), first):
        return 2 + 3 * sqrt(sqrt(sites))
    if has(peaks(), first):
        return 2 + sites * (0.5 if members(first) >> center + (4 if second() else 2) == 0 else 2.0)
    return 2 + sites * (20.0 if has(pulses(), first) else 5.0)


@kernel
def _stands_out(s: Guess, sought: Members, threshold: float) -> bool:
    """From a background that is not flat, and so could make a fit significant by itself."""
    found = new_vector()
    copy(parameters(), s.point, found)
    dof, settings = s.points * channels() - whole(parameters()), s.problem.settings
    s.binned = 0
    cost = noise = greater(refine(s, ONCE), 0.0)
    if robust():
        cost, noise = measure(s)
    knee = s.knee
    variance = settings.unit / (s.height * s.height) if settings.absolute else noise / dof
    if sought == firsts():
        copy(parameters(), s.flat, s.point)
    for first in range(baseline()):
        s.placed &= ~members(first) | delays() if has(sought, first) else -1
    gain = refine(s, ROUGH if sought == firsts() else FINE) - cost
    if robust():  # costs compare only at one knee
        s.knee = knee
        gain = measure(s)[0] - cost
    copy(parameters(), found, s.point)
    return not gain < threshold * threshold * variance


@kernel
def _threshold(s: Guess, sought: Members) -> float:
    """The significance that noise seldom reaches, or 0 if nothing was sought.

    Twice the logarithm of the likelihood ratio is z² if the noise is known, and dof log(1 + z²/dof) if not.
    """
    chances = 1.0
    for first in range(baseline()):
        chances *= _chances(s, first) if has(sought, first) else 1.0
    root, dof = RARITY * chances, greater(s.points * channels() - whole(parameters()), 1.0)
    for _ in range(8):
        root = sqrt(root)
    ratio = 256 * (root - 1 / root)  # 2 log, as 2 sinh of a 256th of it
    if not s.problem.settings.absolute:
        t = ratio / dof
        ratio *= 1 + t / 2 * (1 + t / 3 * (1 + t / 4 * (1 + t / 3)))
    return sqrt(ratio) if chances > 1 else 0.0
