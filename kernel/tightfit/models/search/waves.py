"""Candidates for sines: from a periodogram, scored by least squares, which a part of a period cannot mislead.

The search has the amplitude of a sine, the frequency, the amplitude of a cosine, and any tau.
"""

from math import inf, pi, tau

from ...core.elementary import arctan
from ...core.matrices import has
from ...jit.kernels import kernel
from ...jit.lanes import Lanes, copysign, fma, greater, lane, lesser, spread, sqrt, where
from ...jit.linking import only_if
from ...jit.memory import Pointer, shifted
from ..forms import Guess
from .decays import move_origin
from .form import members
from .on_lanes import exp, nearest, phasor, whole, within
from .periodogram import sample, strongest
from .squares import FINE, choose, propose, refine, withdraw
from .units import allowed, put

SINE, FREQUENCY, COSINE, TAU = range(4)
CYCLES = 256.0  # of the band in a window that one pass of the periodogram can search
PLAIN = 0.1  # the share of the variance that leaves no doubt of a frequency, in so long a window


@kernel
def wave(first: int, u: Lanes, v: Lanes, p: Pointer) -> Lanes:
    cosine, sine = phasor(u * p[FREQUENCY])
    return fma(sine, p[SINE], cosine * p[COSINE])


@kernel
def damped_wave(first: int, u: Lanes, v: Lanes, p: Pointer) -> Lanes:
    return wave(first, u, v, p) * exp(u * (-1 / p[TAU]))


@kernel
def is_damped(first: int) -> bool:
    return has(members(first), first + TAU)


@kernel
def band(s: Guess, first: int) -> tuple[float, float]:
    """It ends at the Nyquist frequency, unless the bounds ask for more."""
    lower, upper = allowed(s, first + FREQUENCY, -inf), allowed(s, first + FREQUENCY, inf)
    low, high = greater(greater(lower, -upper), 0.0), greater(upper, -lower)
    return low, 0.5 * s.rate if high > s.rate and low < 0.5 * s.rate else lesser(high, low + s.rate)


@kernel
def _try(s: Guess, first: int, frequency: float, lifetime: float) -> None:
    j = first + FREQUENCY
    put(s, j, copysign(frequency, allowed(s, j, inf) - 1e-9))
    if is_damped(first):
        put(s, first + TAU, lifetime)
    s.placed |= members(first)
    propose(s)


@only_if("form_waves")
@kernel
def sine(s: Guess, first: int) -> None:
    """Windows begin where the trace does and grow fourfold, since a damped sine may last for any of them."""
    damped, on_grid, chosen = is_damped(first), sample(s), shifted(s.chosen, first)
    (low, high), rate = band(s, first), s.rate
    length, frequency, share = 1.0, low, 0.0
    while length * rate > 48 if damped else length * (high - low) > CYCLES:
        length *= 0.25
    while length <= 1:
        reach = 4 / length if share > PLAIN and length * (high - low) > 2 * CYCLES else inf
        withdraw(s, first)
        below, above = greater(low, frequency - reach), lesser(high, frequency + reach)
        frequency, share = strongest(s, length, below, above)
        alias = abs(frequency - rate * nearest(frequency / rate))
        frequency = alias if on_grid and alias >= low else frequency
        if damped or length == 1:
            _try(s, first, greater(frequency, 0.3 / length), 0.6 * length)
        length *= 4
    if damped:
        frequency, lifetime = abs(chosen[FREQUENCY]), chosen[TAU]
        for factor in (0.45, 2.2, 8.0):
            _try(s, first, frequency, factor * lifetime)
        _try(s, first, frequency, -0.7)
    frequency, lifetime = abs(chosen[FREQUENCY]), chosen[TAU]
    width = greater(0.25 / lifetime, 0.3) if damped else 0.3
    near = lesser(frequency, abs(0.5 * rate - frequency)) < 5 * width  # its mirror image pulls the peak
    for k in range(-2 if near else 0, 3 if near else 0):
        _try(s, first, fma(whole(k), width, frequency), lifetime)
    choose(s)
    lower, upper = _phases(s, first)
    if upper - lower < inf:  # the phase at x = 0 needs a precise frequency
        refine(s, FINE)


@kernel
def _phases(s: Guess, first: int) -> tuple[float, float]:
    settings, j = s.problem.settings, first + COSINE
    if has(settings.kept, j):
        return settings.default[j], settings.default[j]
    return settings.lower[j], settings.upper[j]


@only_if("form_waves")
@kernel
def finish_wave(s: Guess, first: int) -> None:
    """a sin θ + b cos θ = ±√(a² + b²) sin(θ + φ), with the sign and the turn that suit the bounds best.

    What a bound takes from the phase is given to the frequency, so that the wave stays where the data are.
    """
    settings, p, origin = s.problem.settings, shifted(s.point, first), s.low / s.span
    (lower, upper), a, b = _phases(s, first), p[SINE], p[COSINE]
    angle = lane(arctan(spread(where(b == 0, 0.0, b / a))), 0) + where(a < 0, pi, 0.0)
    angle -= tau * p[FREQUENCY] * origin
    middle = 0.5 * (lower + upper)
    middle = within(0.0, lesser(middle, lower + pi), greater(middle, upper - pi))
    miss, given = inf, settings.default[first] if has(settings.kept, first) else 0.0
    for sign in (1.0, -1.0):
        phase = angle - tau * nearest((angle - middle) / tau)
        excess = phase - within(phase, lower, upper)
        room = greater(sign * settings.lower[first], sign * settings.upper[first])
        if room > 0 and sign * given >= 0 and abs(excess) < abs(miss):
            p[SINE], p[COSINE], miss = sign * sqrt(a * a + b * b), (phase - excess) / s.height, excess
        angle += pi
    center = origin + (within(0.5 * p[TAU], 0.0, 0.5) if is_damped(first) and p[TAU] > 0 else 0.5)
    if abs(center) > 0.25 and abs(miss) < inf:
        p[FREQUENCY] += miss / (tau * center)
    if is_damped(first):
        move_origin(s, first, first + TAU)
