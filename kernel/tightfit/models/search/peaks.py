"""Candidates for peaks and steps."""

from math import inf, pi

from ...core.matrices import has
from ...jit.kernels import kernel
from ...jit.lanes import fma, greater, lesser, sqrt
from ...jit.linking import only_if
from ...jit.memory import copy
from ..forms import Guess
from . import form
from .bins import condense
from .boxes import BOX, locate, other_sign
from .form import baseline, members, parameters, second
from .on_lanes import whole, within
from .squares import FAIR, FINE, FINEST, choose, improve, propose, withdraw
from .units import allowed, bounded, finest, leeway, put, sign_of

FILL = 0.72  # the mean height of a peak in its box
STEPS, ANGLES = 7, 8  # candidates
SKEWS = 0.3, 0.9, 2.5


@kernel
def _is_voigt(first: int) -> bool:
    return members(first) & form.lengths() & ~form.tails() == 12 << first


@kernel
def _in_box(s: Guess, first: int, sign: float) -> None:
    locate(s, first + 1, sign if members(first) & form.asymmetries() else sign_of(s, first, sign))
    box, points = s.box, greater(s.share * s.points, 1.0)
    widening = greater(1 / BOX, 0.6 / (sqrt(points) if second() else points))  # lest it fall between points
    if _is_voigt(first):  # two widths share it
        widening *= 0.6
    for j in range(first + 1, baseline()):
        if has(members(first), j):
            middle, length = (box.v, box.depth) if has(second(), j) else (box.u, box.length)
            value = middle if has(form.places(), j) else length * widening if has(form.lengths(), j) else 0.5
            put(s, j, greater(value, finest(s)) if has(form.lengths(), j) else value)
    s.point[first] = bounded(s, first, s.rise / (FILL * FILL if second() else FILL))
    s.point[baseline()] = bounded(s, baseline(), s.point[baseline()] - 1.15 * s.rise * s.share)
    s.placed |= members(first)


@kernel
def _skew(s: Guess, first: int) -> None:
    """A tail or an asymmetry draws the box away from the center. Only a fit can tell to which side."""
    middle, length, last = s.box.u, s.box.length, first + 3
    withdraw(s, first)
    if form.alone():
        condense(s, middle, length)
    s.placed |= members(first)
    for side in (1.0, -1.0):
        s.knee = s.first_knee
        for skew in SKEWS:
            for width in (0.15, 0.4):
                for shift in (-0.5, 0.0, 0.5):
                    put(s, first + 1, fma(shift, length, middle))
                    put(s, first + 2, width * length)
                    put(s, last, side * skew * (0.5 * length if has(form.tails(), last) else 1.0))
                    propose(s)
        choose(s)
        improve(s, FINE, 1.0)
    mean, width = s.best[first + 1] + s.best[last], s.best[first + 2]
    if has(form.tails(), last) and abs(s.best[last]) < 0.7 * width:
        s.binned, s.cost = 0, inf  # no fit can pass through tau = 0, and bins blur the side of a short tail
        for side in (1.0, -1.0):
            put(s, first + 1, mean - 0.5 * side * width)
            put(s, first + 2, 0.9 * width)
            put(s, last, 0.5 * side * width)
            improve(s, FINEST, 1.0)


@kernel
def _turn(s: Guess, first: int) -> None:
    """A long spot at angles through half a turn. If its shape is limited, it is tried crosswise too."""
    size, last = sqrt(s.point[first + 3] * s.point[first + 4]), first + 5
    low = allowed(s, last, lesser(-0.5 * pi, allowed(s, last, inf) - pi))
    spacing = leeway(s, last, low, low + pi) / ANGLES
    for stretch in (1.5, 1 / 1.5):
        for k in range(ANGLES):
            put(s, first + 3, size * stretch)
            put(s, first + 4, size / stretch)
            s.point[last] = fma(whole(k) + 0.5, spacing, low)
            propose(s)
        choose(s)
        improve(s, FAIR, 1.0)
        if leeway(s, first + 3, 0.0, 9.0) + leeway(s, first + 4, 0.0, 9.0) == 18 and spacing * ANGLES > 3:
            break
    for quarter in (0.5 * pi, -0.5 * pi):
        if allowed(s, last, s.best[last] + quarter) == s.best[last] + quarter and stretch < 1:
            put(s, first + 3, s.best[first + 4])
            put(s, first + 4, s.best[first + 3])
            s.point[last] += quarter
            improve(s, FAIR, 1.0)


@only_if("form_peaks")
@kernel
def peak(s: Guess, first: int, sign: float) -> float:
    _in_box(s, first, sign)
    other = other_sign(s, first)
    if members(first) & form.skews():
        _skew(s, first)
    elif members(first) & form.angles():
        _turn(s, first)
    return other


@kernel
def finish_peak(s: Guess, first: int) -> None:
    """The cost is flat where a Voigt's Gaussian width is 0, so the solver must not begin there."""
    if _is_voigt(first):
        put(s, first + 2, greater(s.point[first + 2], 0.4 * s.point[first + 3]))


@only_if("form_steps")
@kernel
def step(s: Guess, first: int) -> None:
    """A step that is placed has widened to make up for the one that is missing, so it is fitted anew."""
    condense(s, 0.0, 1e3)
    low, high, others = allowed(s, first + 1, 0.0), allowed(s, first + 1, 1.0), s.placed & form.steps()
    count = STEPS if form.alone() or others else 3 * STEPS
    s.placed |= members(first)
    for k in range(count if high > low else 1):
        copy(parameters(), s.base, s.point)
        s.point[first + 1] = fma((whole(k) + 0.5) / count, high - low, low)
        put(s, first + 2, 0.35 / count)
        for j in range(baseline()):
            if has(others, j) and s.point[j + 2] > 0.35 / count:
                put(s, j + 1, within(s.point[j + 1], 0.2, 0.8))
                put(s, j + 2, 0.35 / count)
        propose(s)
        if others:
            choose(s)
            s.knee = s.first_knee
            improve(s, FAIR, 1.0)
    if not others:
        choose(s)
