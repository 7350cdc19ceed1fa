"""Candidates for a resonance in complex data.

The search has 1/half width for a quality, and its delay turns the data about the middle of the trace.
"""

from math import inf, pi

from ...jit.kernels import kernel
from ...jit.lanes import Lanes, fma, lane, lesser, spread, where
from ...jit.linking import only_if
from ...jit.memory import Pointer, copy, shifted
from ..forms import Guess
from . import form
from .bins import condense
from .boxes import locate
from .form import baseline, parameters
from .on_lanes import phasor
from .periodogram import sample, strongest
from .squares import FAIR, FINE, ROUGH, choose, improve, propose, refine
from .units import DELAY, allowed, impose, leeway, put

REAL, IMAGINARY, CENTER, QUALITY = range(4)
FEW_TURNS = 8.0  # over the trace
PLAIN = 0.5  # the share of the power that leaves no doubt of a delay


@kernel
def resonance(first: int, u: Lanes, channel: Lanes, p: Pointer) -> Lanes:
    detuning = (u - p[CENTER]) * p[QUALITY]
    real, imaginary = fma(p[IMAGINARY], detuning, p[REAL]), fma(-p[REAL], detuning, p[IMAGINARY])
    return where(channel > 0.0, imaginary, real) / fma(detuning, detuning, 1.0)


@kernel
def _unwind(s: Guess) -> None:
    """The cable turns the background at a steady rate, which is the strongest frequency in the data."""
    s.point[baseline()] = s.point[baseline() + 1] = s.point[DELAY] = delay = share = 0.0
    middle = allowed(s, DELAY, 0.0)
    sample(s)
    for reach in (lesser(FEW_TURNS, 0.45 * s.rate), 0.45 * s.rate):
        low, high = allowed(s, DELAY, middle - reach), allowed(s, DELAY, middle + reach)
        if high <= low + 1:
            delay, share = 0.5 * (low + high), 1.0
        elif share < PLAIN:
            frequency, share = strongest(s, 1.0, -high, -low)
            delay = allowed(s, DELAY, -frequency)
    s.point[DELAY], s.placed = delay, form.delays()
    propose(s)
    choose(s)
    refine(s, ROUGH)
    s.first_knee = s.knee
    copy(parameters(), s.point, s.flat)
    copy(parameters(), s.point, s.base)


@kernel
def _twin(s: Guess) -> None:
    """To first order, a delay does as an offset does. So a small offset may be turned into its opposite."""
    p, offset = s.point, shifted(s.point, baseline())
    power = p[REAL] * p[REAL] + p[IMAGINARY] * p[IMAGINARY]
    delay, change = p[DELAY], (offset[0] * p[REAL] + offset[1] * p[IMAGINARY]) / power * p[QUALITY] / pi
    if 4 * (offset[0] * offset[0] + offset[1] * offset[1]) < power and leeway(s, DELAY, -inf, inf) > 0:
        s.binned, s.cost = s.binned if abs(change) < 1 else 0, inf
        improve(s, FINE, 1.0)
        for other in (change, -change):
            p[DELAY] = allowed(s, DELAY, delay + other)
            propose(s)
            choose(s)
            improve(s, FINE, 1.0)


@only_if("form_resonances")
@kernel
def resonator(s: Guess) -> None:
    """A resonance adds up to a turn of its own, so delays to both sides are tried."""
    _unwind(s)
    locate(s, CENTER, 0.0)
    middle, length = s.box.u, s.box.length
    impose(s, QUALITY, 0.0, 0.5 * abs(allowed(s, CENTER, middle) + s.low / s.span))
    condense(s, middle, length)
    s.placed = -1
    for turns in (0.0, 0.4, -0.4, 0.9, -0.9):
        delay, s.knee = allowed(s, DELAY, s.base[DELAY] + turns), s.first_knee
        if turns == 0 or delay != s.base[DELAY]:
            for shift in (-0.5, 0.0, 0.5):
                for sense in (2.5, -2.5):
                    put(s, CENTER, fma(shift, length, middle))
                    put(s, DELAY, delay)
                    put(s, QUALITY, sense / length)
                    propose(s)
            choose(s)
            improve(s, FAIR, 1.0)
    _twin(s)


@kernel
def finish_resonance(s: Guess) -> None:
    p = s.point
    p[QUALITY] *= 0.5 * (p[CENTER] + s.low / s.span)
    cosines, sines = phasor(spread(p[DELAY] * (0.5 - p[CENTER])))
    cosine, sine = lane(cosines, 0), lane(sines, 0)
    for j in range(0, parameters(), baseline()):  # the amplitude and the offset
        p[j], p[j + 1] = p[j] * cosine - p[j + 1] * sine, p[j] * sine + p[j + 1] * cosine
