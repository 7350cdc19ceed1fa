"""Orthogonal matching pursuit: add one part at a time from the residuals, and fit all that are placed."""

from math import inf

from ...core.layout import NORMAL
from ...core.matrices import has
from ...core.plugs import likelihood, new_vector
from ...jit.kernels import kernel, outlined
from ...jit.lanes import copysign, lesser
from ...jit.linking import only_if
from ...jit.memory import Pointer, copy, shifted
from ..forms import Guess
from . import form
from .bins import condense
from .boxes import BOX, WIDE, remains
from .canonical import sort
from .decays import decay, power
from .evidence import prominent
from .form import akin, baseline, common, counted, firsts, members, parameters, robust, second, shared
from .on_lanes import SLIGHT, whole
from .peaks import peak, step
from .pulses import rabi
from .resonances import resonator
from .squares import FAIR, FINE, LARGEST_PART, ONCE, ROUGH, improve, refine
from .units import allowed, bounded, leeway, put, release, rows, tell
from .waves import sine

BOLDNESS = 3.0, 9.0  # factors for the knee
STRUCTURE = 24.0  # the gain of a box, in variances, that shows something to be left in the residuals


@shared
@outlined
def seat(s: Guess, first: int, sign: float) -> float:
    """Add a part to `s.point`, where the residuals call for it.

    A peak has this sign, unless that is 0. If the other might do as well, that is returned.
    """
    best, cost, other = new_vector(), s.cost, 0.0
    for j in range(parameters()):
        best[j], s.base[j] = s.best[j], s.flat[j] if has(members(first), j) else s.point[j]
        s.point[j] = s.chosen[j] = s.base[j]
    s.cost = inf
    if has(form.peaks(), first):
        other = peak(s, first, sign)
    elif has(form.steps(), first):
        step(s, first)
    elif has(form.pulses(), first):
        other = rabi(s, first, sign)
    elif has(form.decays(), first):
        decay(s, first)
    elif has(form.powers(), first):
        power(s, first)
    elif has(form.waves(), first):
        sine(s, first)
    else:
        resonator(s)
    copy(parameters(), best, s.best)
    s.cost = cost
    return other


@kernel
def _restart(s: Guess, boldness: float) -> None:
    copy(parameters(), s.flat, s.point)
    s.placed = 0
    s.knee = s.first_knee = boldness * s.flat_knee


@kernel
def single(s: Guess) -> None:
    """The solver is quick to fit a plain peak from its box. A wide one is also tried with the other sign."""
    _restart(s, 1.0)
    other = seat(s, 0, 0.0)
    if other and form.peaks():
        s.placed = 0
        condense(s, s.box.u, s.box.length)
        s.placed = members(0)
    if other or (form.peaks() and likelihood() != NORMAL):
        improve(s, FINE, 1.0)
    elif form.steps() | form.decays() | form.waves():
        refine(s, ROUGH)
    if other:
        _restart(s, 1.0)
        seat(s, 0, other)
        improve(s, FINE, 1.0)


@kernel
def _tether(s: Guess, first: int) -> None:
    """The center of a peak that has a start may move a little, so as to leave no false peaks behind."""
    center = first + 1
    if has(form.peaks(), first) and not second() and s.given[center] == s.given[center]:
        s.lower[center] = s.given[center] - 1.5 * s.point[center + 1]
        s.upper[center] = s.given[center] + 1.5 * s.point[center + 1]


@kernel
def _next(s: Guess, backwards: bool) -> int:
    """Peaks come after what they stand on. A part with little leeway comes early, to get its feature."""
    found, lowest = 0, inf
    for first in range(baseline()):
        if has(firsts() & ~s.placed, first):
            late = 4.0 if has(form.peaks(), first) else 0.0
            rank = (leeway(s, first + 1, -1.0, 2.0) + late + SLIGHT * first) * (-1.0 if backwards else 1.0)
            if rank < lowest or has(s.placed, found):
                found, lowest = first, rank
    return found


@outlined
def _move(s: Guess, first: int, other: int, point: Pointer) -> None:
    """Give a part the values that another has at this point, as far as it may have them."""
    s.point[first] = bounded(s, first, point[other])
    for k in range(1, LARGEST_PART):
        if common(first, other, k):
            put(s, first + k, point[other + k])
    _tether(s, first)


@kernel
def _split(s: Guess, new: int) -> None:
    """If the new peak is on the flank of another, take that one for a blend of two, and share it out."""
    p, half, olds = s.point, new_vector(), s.placed & form.peaks() & ~members(new)
    for old in range(baseline()):
        if has(olds, old) and abs(p[new + 1] - p[old + 1]) < 2.5 * p[old + 2]:
            copy(parameters(), p, half)
            side, own = copysign(0.7 * p[old + 2], p[new + 1] - p[old + 1]), shifted(half, old)
            own[1], own[2] = own[1] + side, 0.5 * own[2]
            _move(s, new, old, half)
            own[1] -= 2 * side
            _move(s, old, old, half)
            break


@outlined
def _pursue(s: Guess, sign: float, split: bool, backwards: bool, boldness: float, tolerance: float) -> None:
    """A robust fit takes a tall feature for outliers, and a baseline of counts sinks into a deep dip.

    So with some `boldness` the knee is raised by that factor, and counts are not weighed until the end.
    """
    _restart(s, boldness)
    s.bold = 1 if boldness > 1 else 0
    while firsts() & ~s.placed:
        if s.placed or (parameters() > baseline() + 1 and not form.others()):
            refine(s, FINE if tolerance == FINE else ONCE)
            s.knee *= boldness
        first = _next(s, backwards)
        seat(s, first, sign)
        _tether(s, first)
        if split and has(form.peaks(), first) and not second():
            _split(s, first)
    s.bold = 0
    improve(s, tolerance, 1.001)


@outlined
def _pursue_all(s: Guess) -> None:
    """In several ways. Then seek each part again, now that the others are known."""
    s.cost, s.proven = inf, 0
    improve(s, FINE, 1.0)
    for k in range(6 if form.peaks() else 1):
        _pursue(s, (0.0, 1.0, -1.0)[k >> 1], k & 1 != 0, False, 1.0, FINE)
    if firsts() != form.peaks() or form.skews():
        _pursue(s, 0.0, False, True, 1.0, FINE)
    for k in range(len(BOLDNESS) if robust() else 1 if counted() else 0):
        _pursue(s, 0.0, False, False, BOLDNESS[k], FINE)
    s.first_knee = s.flat_knee
    for first in range(baseline() if firsts() != 1 else 0):
        if has(firsts(), first):
            s.placed &= ~members(first)
            refine(s, FINE)
            seat(s, first, 0.0)
            improve(s, FINE, 1.001)


@kernel
def _doubtful(s: Guess) -> bool:
    """Whether parts may be standing in for each other, or a peak may have been missed."""
    if robust() or form.others() or not prominent(s, s.cost):
        return True
    if firsts() != form.peaks() or form.skews() or second():
        return firsts() != form.decays()
    lowest, finest = inf, 0.5 / whole(rows(s)) if s.binned else 0.0
    for first in range(baseline()):
        if has(firsts(), first):
            lowest = lesser(abs(s.best[first]), lowest)
            if s.best[first] * s.best[0] < 0 or not finest < s.best[first + 2] < WIDE / BOX:
                return True
    return remains(s, STRUCTURE, 0.1 * lowest)


@kernel
def _untold() -> int:
    """How many parameters are first sought freely. A Fano line adds to the level, so the offset is too."""
    return baseline() + (1 if form.asymmetries() else 0)


@kernel
def _assign(s: Guess) -> None:
    """Hand out the features from left to right. If the fit is told otherwise, search again as it is told."""
    if sort(s.best) and form.skews():  # such a shape must be sought anew, in its new place
        for first in range(baseline()):
            if has(form.peaks(), first):
                s.lower[first + 1] = s.best[first + 1] - 1.5 * s.best[first + 2]
                s.upper[first + 1] = s.best[first + 1] + 1.5 * s.best[first + 2]
        copy(parameters(), s.best, s.point)
        _pursue_all(s)
    copy(parameters(), s.best, s.point)
    told = False
    for j in range(_untold()):
        tell(s, j)
        told |= allowed(s, j, s.best[j]) != s.best[j]
    for first in range(baseline() if told else 0):
        if has(firsts(), first):
            _move(s, first, first, s.best)
    if told:
        _pursue_all(s)
    for first in range(baseline() if told else 0):
        for other in range(first + 1, baseline()):
            if akin(first, other):
                _move(s, first, other, s.best)
                _move(s, other, first, s.best)
                improve(s, FINE, 1.01)


@only_if("form_several")
@kernel
def several(s: Guess) -> None:
    """Find the parts as if nothing were said of them: on bins, on the data, and then in every way."""
    for j in range(_untold()):
        if not has(form.own(), j):
            release(s, j)
    if form.peaks():
        condense(s, 0.0, 1e3)
    for _ in range(2 if form.peaks() and s.binned else 1):
        if not s.proven:
            s.cost = inf
            _pursue(s, 0.0, False, False, 1.0, ROUGH if form.peaks() else FAIR)
            s.proven = 0 if _doubtful(s) else 1
        s.binned = 0 if form.peaks() else s.binned
    if not s.proven:
        _pursue_all(s)
    _assign(s)
