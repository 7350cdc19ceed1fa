"""log |Γ(x)| and its derivative: by recurrence up to Stirling's series, and by reflection below 0."""

import math

from ...jit.kernels import kernel, unrolled
from ...jit.lanes import Lanes, fma, polynomial, some, spread, where
from ..stirling import LARGE, STIRLING
from .coefficients import LOG_GAMMA
from .format import ROUNDER
from .logarithm import log
from .trigonometric import cos, sin

STIRLING_SLOPE = tuple(-(2 * k + 1) * term for k, term in enumerate(STIRLING))
LOG_PI, HALF_LOG_TAU = math.log(math.pi), math.log(math.tau) / 2


@kernel
def _fraction(x: Lanes) -> Lanes:
    """x less the nearest integer."""
    return where(abs(x) < ROUNDER / 3, x - (x + ROUNDER - ROUNDER), 0.0)


@unrolled
def _of_positive(x: Lanes) -> Lanes:
    """Γ(x) is Γ(2 + t) times or over a few factors t + k. Near its zeros, the logarithm keeps its digits."""
    t = _fraction(x)
    factors = where(x <= 0.5, fma(x, x, x), where(x < 1.5, x, 1.0))  # ½ rounds to 0, and 1½ to 2
    for k in range(2, LARGE):
        factors = where(x - t > k, factors * (t + k), factors)
    logarithm = log(where(x < LARGE, factors, x))
    small = fma(t, polynomial(t, LOG_GAMMA), where(x < 1.5, -logarithm, logarithm))
    rest = polynomial(1.0 / (x * x), STIRLING) / x + (HALF_LOG_TAU - 0.5)
    return where(x < LARGE, small, fma(x - 0.5, logarithm - 1.0, rest))


@kernel
def log_gamma(x: Lanes) -> Lanes:
    y = _of_positive(abs(x))
    if some(x < 0.0):  # Γ(x) Γ(−x) = −π/(x sin πx)
        y = where(x < 0.0, LOG_PI - log(abs(sin(math.pi * _fraction(x)))) - log(-x) - y, y)
    return where(abs(x) == math.inf, x, y)


@unrolled
def digamma(x: Lanes) -> Lanes:
    shifted, total = where(x < 0.0, 1.0 - x, x), spread(0.0)
    for k in range(LARGE):
        total = total + 1.0 / (shifted + (LARGE - 1 - k))
    inverse = 1.0 / (shifted + LARGE)
    square = inverse * inverse
    y = log(shifted + LARGE) - total + fma(square, polynomial(square, STIRLING_SLOPE), -0.5 * inverse)
    if some(x < 0.0):
        angle = math.pi * _fraction(x)
        y = where(x < 0.0, y - math.pi * cos(angle) / sin(angle), y)
    return y
