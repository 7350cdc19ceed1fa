"""Candidates for a Rabi line. Beyond a pulse of 1.4π it has several lobes, and any may be the highest.

A pulse's area is its Rabi frequency times its duration, in cycles. Lines whose areas differ by whole cycles
are alike at the center, so a search of the first cycles is followed by a climb through the later ones.
"""

from math import inf, pi

from ...core.data import total
from ...jit.kernels import kernel, outlined
from ...jit.lanes import fma, greater, lesser, spread, sqrt, where
from ...jit.linking import only_if
from ...jit.memory import copy, shifted
from ...jit.records import WIDTH
from ..forms import Guess
from .bins import condense
from .boxes import locate, other_sign, remains
from .form import members, parameters, robust
from .on_lanes import whole
from .squares import FAIR, ONCE, choose, enter, improve, propose, refine, residual, withdraw
from .units import allowed, rows, sign_of

AMPLITUDE, CENTER, FREQUENCY, DURATION = range(4)
LARGEST = 3.7  # area
# Areas, and the ratio of the Rabi frequency to the deviation that `_moments` gives. They make two rounds.
AREAS = 0.4, 0.6, 0.72, 0.85, 1.0, 1.2, 1.4, 1.6
RATIOS = 2.1, 3.2, 1.6, 0.85, 0.96, 1.58, 2.9, 3.0
ROUNDS = 3  # of the thorough search, at most
EXPLAINED = 0.2  # the share of the cost that a wrong line leaves at least, unless it is of the wrong cycle
FAINT = 60.0  # the gain of a whole line, in variances
HINT, STRUCTURE = 11.0, 17.0  # gains of a box, in variances, that suggest and that show a lobe left over


@kernel
def _moments(s: Guess, middle: float, length: float, height: float) -> tuple[float, float]:
    """The center and the standard deviation of the top of a line, of which the box may hold one lobe."""
    mass = first = second = spread(0.0)
    for i in range(0, rows(s), WIDTH):
        u, _, r, w = residual(s, i, 0)
        top, distance = greater(r * (1 / height) - 0.25 + 0.5 * length, 0.0), u - middle
        weight = where(abs(distance) < 5 * length, w * top * top, 0.0)
        mass, first = mass + weight, fma(weight, distance, first)
        second = fma(weight * distance, distance, second)
    shift = total(first) / total(mass)
    variance = total(second) / total(mass) - shift * shift
    return (middle + shift, greater(sqrt(variance), 0.2 * length)) if variance > 0 else (middle, 0.3 * length)


@outlined
def _pulse(s: Guess, first: int, center: float, area: float, duration: float) -> None:
    """Propose a line. If a bound holds one factor of the area, the other makes up for it."""
    p = shifted(s.point, first)
    p[CENTER] = allowed(s, first + CENTER, center)
    p[FREQUENCY] = allowed(s, first + FREQUENCY, area / allowed(s, first + DURATION, duration))
    p[DURATION] = allowed(s, first + DURATION, area / p[FREQUENCY])
    s.placed, s.knee = s.placed | members(first), inf if s.binned else s.first_knee  # bins are clipped
    s.redescending = 1
    propose(s)
    s.redescending = 0


@kernel
def _settle(s: Guess, slack: float) -> None:
    """Fit the best candidate, unless it is behind the answer by more than this.

    With no limit the search is a thorough one. It fits the data, whose fringes and outliers bins would blur.
    """
    promising, binned = s.score < s.cost + slack, s.binned
    choose(s)
    if slack == inf:
        s.binned, s.knee = 0, s.first_knee
    if promising:
        improve(s, FAIR, 1.0)
    s.binned = binned


@outlined
def _climb(s: Guess, first: int, slack: float) -> None:
    """Add or drop a cycle while that pays. The first lobes stay in place if duration² goes as area + ½."""
    best = shifted(s.best, first)
    for _ in range(4):
        center, area, duration = best[CENTER], best[FREQUENCY] * best[DURATION], best[DURATION]
        for other in (area - 1.0, area + 1.03):
            for factor in (0.9, 0.96, 1.04):
                stretch = sqrt((other + 0.5) / (area + 0.5)) * (factor if other > area else 1 / factor)
                if 0.3 < other < LARGEST:
                    _pulse(s, first, center, other, duration * stretch)
            _settle(s, slack)
        if abs(best[FREQUENCY] * best[DURATION] - area) < 0.5:
            break
    copy(parameters(), s.best, s.point)


@outlined
def _first_cycles(s: Guess, first: int, center: float, deviation: float, slack: float) -> None:
    for k in range(len(AREAS)):
        for factor in (0.74, 0.96, 1.24):
            _pulse(s, first, center, AREAS[k], AREAS[k] / (factor * RATIOS[k] * deviation))
        if k == 2 or k == len(AREAS) - 1:
            _settle(s, slack)
    _climb(s, first, slack)


@kernel
def _all_cycles(s: Guess, first: int, middle: float, length: float, points: float, center: float) -> None:
    """Try every area, with a box of so many points on any lobe or on several, and at the center too."""
    for k in range(2, 19):
        area, fringes = 0.2 * whole(k), 0.5  # to the box
        while fringes < lesser(2 + 6 * area, greater(0.4 * points, 1.0)):
            duration, reach = fringes / length, 4 + k // 3 if fringes < 2 else 3
            _pulse(s, first, center, area, duration)
            for shift in range(-reach, reach + 1):
                _pulse(s, first, middle + 0.27 * whole(shift) / duration, area, duration)
            fringes *= 1.05 + 0.1 / area
        _settle(s, inf)
    _climb(s, first, inf)


@kernel
def _bin(s: Guess, first: int, middle: float, length: float) -> None:
    """Take the line out, and bin the rest. A robust fit clips at twice its height, to keep its shape."""
    p = shifted(s.point, first)
    top = abs(p[AMPLITUDE]) * lesser(pi * p[FREQUENCY] * p[DURATION], 1.0) ** 2
    s.binned, s.knee = 0, greater(2 * top * sqrt(s.weight / s.points), s.flat_knee)
    s.first_knee = s.knee
    withdraw(s, first)
    s.redescending = 1
    condense(s, middle, length)
    s.redescending = 0
    s.knee = inf if s.binned else s.knee


@only_if("form_pulses")
@kernel
def rabi(s: Guess, first: int, sign: float) -> float:
    locate(s, first + CENTER, sign_of(s, first, sign))
    middle, length, height, points = s.box.u, s.box.length, s.rise, s.share * s.points
    p, other = shifted(s.point, first), other_sign(s, first)
    p[AMPLITUDE], p[CENTER], p[FREQUENCY], p[DURATION] = height, middle, 0.5 * length, 1 / length
    _bin(s, first, middle, length)
    (center, deviation), flat = _moments(s, middle, length, height), refine(s, ONCE)
    _first_cycles(s, first, center, deviation, inf if robust() else 0.25 * flat)
    faint = (flat - s.cost) * lesser(s.points, whole(rows(s))) < FAINT * s.cost  # its lobes are lost in noise
    if not (robust() or faint or remains(s, HINT if s.cost > EXPLAINED * flat else STRUCTURE, 0.0)):
        return 0.0
    enter(s, 0.0)
    s.cost = inf
    _settle(s, inf)
    for _ in range(ROUNDS):
        _bin(s, first, middle, length)
        _all_cycles(s, first, middle, length, points, center)
        s.binned, s.knee = 0, s.least_knee
        if not remains(s, HINT, 0.0):
            break
        center = p[CENTER]  # the line may reach from here to the lobe that is left over
        middle, length = 0.5 * (s.box.u + center), abs(s.box.u - center) + s.box.length
        points = length * s.points
    return other
