"""Candidates for a resonance in complex data. For a quality, the search has 1/half width."""

from ...jit.kernels import kernel
from ...jit.lanes import Lanes, fma, where
from ...jit.linking import only_if
from ...jit.memory import Pointer
from ..forms import Guess
from .bins import condense
from .boxes import locate
from .squares import choose, propose
from .units import allowed, impose

REAL, IMAGINARY, CENTER, QUALITY = range(4)


@kernel
def resonance(first: int, u: Lanes, channel: Lanes, p: Pointer) -> Lanes:
    detuning = (u - p[CENTER]) * p[QUALITY]
    real, imaginary = fma(p[IMAGINARY], detuning, p[REAL]), fma(-p[REAL], detuning, p[IMAGINARY])
    return where(channel > 0.0, imaginary, real) / fma(detuning, detuning, 1.0)


@only_if("form_resonances")
@kernel
def resonator(s: Guess) -> None:
    locate(s, CENTER, 0.0)
    middle, length = s.box.u, s.box.length
    impose(s, QUALITY, 0.0, 0.5 * abs(allowed(s, CENTER, middle) + s.low / s.span))
    condense(s, middle, length)
    s.placed = -1
    for shift in (-0.5, 0.0, 0.5):
        for sense in (2.5, -2.5):
            s.point[CENTER] = allowed(s, CENTER, fma(shift, length, middle))
            s.point[QUALITY] = allowed(s, QUALITY, sense / length)
            propose(s)
    choose(s)


@kernel
def finish_resonance(s: Guess) -> None:
    s.point[QUALITY] *= 0.5 * (s.point[CENTER] + s.low / s.span)
