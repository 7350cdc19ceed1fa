"""Candidates for peaks and steps."""

from ...core.matrices import has
from ...jit.kernels import kernel
from ...jit.lanes import fma, greater, sqrt
from ...jit.linking import only_if
from ..forms import Guess
from .bins import condense
from .boxes import BOX, locate, other_sign
from .on_lanes import whole
from .plugs import alone, baseline, lengths, members, places, second
from .squares import choose, propose
from .units import allowed, bounded, sign_of

FILL = 0.72  # the mean height of a peak in its box
STEPS = 7  # candidates


@kernel
def _in_box(s: Guess, first: int, sign: float) -> None:
    locate(s, first + 1, sign_of(s, first, sign))
    box, points = s.box, greater(s.share * s.points, 1.0)
    widening = greater(1 / BOX, 0.6 / (sqrt(points) if second() else points))  # lest it fall between points
    for j in range(first + 1, baseline()):
        if has(members(first), j):
            middle, length = (box.v, box.depth) if has(second(), j) else (box.u, box.length)
            value = middle if has(places(), j) else length * widening if has(lengths(), j) else 0.5
            s.point[j] = allowed(s, j, value)
    s.point[first] = bounded(s, first, s.rise / (FILL * FILL if second() else FILL))
    s.point[baseline()] = bounded(s, baseline(), s.point[baseline()] - 1.15 * s.rise * s.share)
    s.placed |= members(first)


@only_if("form_peaks")
@kernel
def peak(s: Guess, first: int, sign: float) -> float:
    _in_box(s, first, sign)
    return other_sign(s, first)


@only_if("form_steps")
@kernel
def step(s: Guess, first: int) -> None:
    condense(s, 0.0, 1e3)
    low, high, count = allowed(s, first + 1, 0.0), allowed(s, first + 1, 1.0), STEPS if alone() else 3 * STEPS
    s.point[first + 2] = allowed(s, first + 2, 0.35 / count)
    s.placed |= members(first)
    for k in range(count if high > low else 1):
        s.point[first + 1] = fma((whole(k) + 0.5) / count, high - low, low)
        propose(s)
    choose(s)
