"""Guesses for the models with one feature: an amplitude, a center and a width, and last an offset."""

from math import log
from math import sqrt as root

from tightfit.jit.kernels import kernel
from tightfit.jit.lanes import Lanes, fma, spread
from tightfit.jit.memory import stack

from .across import Array, each, within
from .bins import CELLS, NO_MATCH, Match, Shape, match
from .locate import bump, locate
from .survey import Frame, plain, read_plain, survey

SIGMA = 1 / root(2 * log(2))  # of a Gaussian, in half widths


@kernel
def write(frame: Frame, best: Match, unit: float, start: Array) -> None:
    start[0] = best.amplitude
    start[1] = fma(best.center, frame.span, frame.low)
    start[2] = unit * frame.span / best.rate
    start[len(start) - 1] = frame.mean + best.offset


@kernel
def _find(x: Array, y: Array, shape: Shape, unit: float, start: Array) -> None:
    trace = plain(x, y)
    frame = survey(read_plain, trace)
    write(frame, locate(read_plain, trace, frame, shape, stack(CELLS))[0], unit, start)


@kernel
def gaussian(x: Array, y: Array, start: Array) -> None:
    _find(x, y, bump, SIGMA, start)


@kernel
def _ramp(u: Lanes, form: Lanes) -> Lanes:
    """The logistic function of 2.4 u within 3%: a cubic, from 0 at u = -1.4 to 1 at u = 1.4."""
    v = within(u * (1 / 1.4), -1.0, 1.0)
    return fma(v, fma(v * v, -0.25, 0.75), 0.5)


@kernel
def step(x: Array, y: Array, start: Array) -> None:
    _find(x, y, _ramp, 1 / 2.4, start)


@kernel
def _voigt(u: Lanes, fraction: Lanes) -> Lanes:
    return fraction / fma(u, u, 1.0) + (1.0 - fraction) * bump(u, fraction)


@kernel
def _find_with_tails(x: Array, y: Array, fraction: float, start: Array) -> None:
    """Search with the cheap shape, and take the width, the height and the offset from the true one."""
    trace = plain(x, y)
    frame = survey(read_plain, trace)
    rough, bins = locate(read_plain, trace, frame, bump, stack(CELLS))
    rates = rough.rate * each((0.65, 0.8, 0.9, 1.0, 1.1, 1.2, 1.35, 1.6))
    write(frame, match(bins, _voigt, spread(rough.center), rates, spread(fraction), NO_MATCH), 1.0, start)


@kernel
def lorentzian(x: Array, y: Array, start: Array) -> None:
    _find_with_tails(x, y, 1.0, start)


@kernel
def pseudo_voigt(x: Array, y: Array, start: Array) -> None:
    _find_with_tails(x, y, 0.5, start)
    start[3] = 0.5
