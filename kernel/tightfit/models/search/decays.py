"""Candidates for decays and power laws, on bins that lengthen with x."""

from math import inf

from ...core.elementary import exp, log
from ...core.elementary.format import NORMAL_POWER
from ...core.matrices import has
from ...jit.kernels import kernel
from ...jit.lanes import copysign, greater, lane, lesser, spread
from ...jit.linking import only_if
from ...jit.memory import copy
from ..forms import Guess
from . import form
from .bins import condense
from .form import baseline, members, parameters
from .squares import ONCE, ROUGH, choose, enter, improve, propose, refine
from .units import allowed, first_gap, put

RUNG = 3.5  # from one time constant to the next
EXPONENTS = 0.3, 1.0, 2.0, 4.0


@kernel
def _gap(s: Guess) -> float:
    return greater(lesser(first_gap(s), 1 / s.points), 1e-9)


@kernel
def _climb(s: Guess, first: int, tau: float, longest: float) -> None:
    """Try the time constants from `tau` to `longest`, of either sign, as far as they are allowed.

    A decay that is placed has made up for the one that is missing, so it must be free to move.
    """
    tau, longest = allowed(s, first + 1, tau), allowed(s, first + 1, longest)
    others = s.placed & form.decays() & ~(1 << first)
    while tau != 0:
        copy(parameters(), s.base, s.point)
        s.point[first + 1], distinct = tau, True
        if has(form.anchored(), first):
            put(s, first + 2, 1.0)
        for j in range(baseline()):
            distinct &= not (has(others, j) and 0.7 < tau / s.point[j + 1] < 1.4)
        if not others:
            propose(s)
        elif distinct or s.score == inf:
            enter(s, refine(s, ONCE) * (1.0 if distinct else 1e9))
        if not abs(1.5 * tau) < abs(longest):
            break
        tau = allowed(s, first + 1, RUNG * tau)


@only_if("form_decays")
@kernel
def decay(s: Guess, first: int) -> None:
    gap = _gap(s)
    origin = abs(s.low / s.span) if has(form.anchored(), first) else 0.0
    last = form.decays() & ~s.placed == 1 << first  # a growth that came sooner would stand in for two decays
    growing = not has(form.anchored(), first) and (last or allowed(s, first + 1, inf) <= 0)
    condense(s, 0.0, 4 * gap)
    s.placed |= members(first)
    _climb(s, first, 1.5 * gap + 0.2 * origin, 1.0 + origin)
    if growing:
        _climb(s, first, -0.15, -0.5)
    choose(s)


@only_if("form_powers")
@kernel
def power(s: Guess, first: int) -> None:
    """No fit can pass through an exponent of 0, so each side has its own."""
    condense(s, 0.0, 4 * _gap(s))
    s.placed |= members(first)
    for side in (1.0, -1.0):
        s.knee = s.first_knee
        if side > 0 or s.low > 0:
            for exponent in EXPONENTS:
                put(s, first + 1, side * exponent)
                propose(s)
            choose(s)
            improve(s, ROUGH, 1.0)


@kernel
def finish_power(s: Guess, first: int) -> None:
    s.point[first] *= lane(exp(-s.point[first + 1] * log(spread(s.span))), 0)


@kernel
def finish_decay(s: Guess, first: int) -> None:
    move_origin(s, first, first + 1)
    if has(form.bases(), first + 1):
        s.point[first + 1] = lane(exp(spread(-1 / (s.span * s.point[first + 1]))), 0) / s.span


@kernel
def move_origin(s: Guess, amplitude: int, tau: int) -> None:
    """The amplitude of the search refers to the first point, and that of the model to x = 0.

    A rough tau may be so short that this amplitude would leave the range of the floats, and is lengthened.
    """
    shortest = abs(s.low / s.span) / (0.8 * NORMAL_POWER)
    s.point[tau] = copysign(greater(shortest, abs(s.point[tau])), s.point[tau])
    s.point[amplitude] *= lane(exp(spread(s.low / (s.span * s.point[tau]))), 0)
