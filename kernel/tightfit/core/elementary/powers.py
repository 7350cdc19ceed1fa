"""x^y = exp(y log x). The exponential magnifies an error in log x by y, hence logarithms in two parts."""

import math

from ...jit.kernels import kernel, outlined
from ...jit.lanes import Lanes, copysign, fma, rarely, where
from .exponential import exp_of_sum
from .format import FRACTION_BITS
from .logarithm import is_normal, log_parts, long_log

INTEGERS_ONLY = 2.0**FRACTION_BITS  # no float from here on has a fraction
MODEST = 6.0  # up to this exponent, `log_parts` is good enough


@kernel
def _is_integer(y: Lanes) -> Lanes:
    size = abs(y)
    return (size >= INTEGERS_ONLY) | (size + INTEGERS_ONLY - INTEGERS_ONLY == size)


@kernel
def _raised(high: Lanes, low: Lanes, y: Lanes) -> Lanes:
    product = y * high
    return exp_of_sum(product, fma(y, low, fma(y, high, -product)))


@outlined
def _in_general(x: Lanes, y: Lanes) -> tuple[Lanes, Lanes]:
    high, low = long_log(abs(x))
    result, integer = where((y == 0.0) | (high == 0.0), 1.0, _raised(high, low, y)), _is_integer(y)
    result = where(integer & ~_is_integer(0.5 * y), copysign(result, x), result)
    result = where(~integer & (x < 0.0) & (x > -math.inf), math.nan, result)
    return result, where(x > 0.0, high + low, where(x == 0.0, 0.0, math.nan))


@kernel
def power_and_log(x: Lanes, y: Lanes) -> tuple[Lanes, Lanes]:
    """x^y, and the log x of its derivative by y. That is taken as 0 at x = 0, where the power is flat."""
    log, low = log_parts(x)
    usual = is_normal(x) & (abs(y) <= MODEST)
    result = _raised(log, low, y)
    if rarely(~usual):
        other = _in_general(x, y)
        return where(usual, result, other[0]), where(usual, log, other[1])
    return result, log


@kernel
def power(x: Lanes, y: Lanes) -> Lanes:
    return power_and_log(x, y)[0]
