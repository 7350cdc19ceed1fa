"""x^y = exp(y log x). The exponential magnifies an error in log x up to 745 times, hence the long form."""

import math

from ..jit import kernel
from ..lanes import Lanes, copysign, fma, rarely, where
from .binary64 import FRACTION_BITS
from .exponential import exp_of_sum
from .logarithm import long_log

INTEGERS_ONLY = 2.0**FRACTION_BITS  # no float from here on has a fraction


@kernel
def _is_integer(y: Lanes) -> Lanes:
    size = abs(y)
    return (size >= INTEGERS_ONLY) | (size + INTEGERS_ONLY - INTEGERS_ONLY == size)


@kernel
def power_and_log(x: Lanes, y: Lanes) -> tuple[Lanes, Lanes]:
    """x^y, and the log x of its derivative by y. That is taken as 0 at x = 0, where the power is flat."""
    high, low = long_log(abs(x))
    product = y * high
    result = exp_of_sum(product, fma(y, low, fma(y, high, -product)))
    log = high + low
    if rarely(~(x > 0.0) | (product != product)):
        result = where((y == 0.0) | (high == 0.0), 1.0, result)
        integer = _is_integer(y)
        result = where(integer & ~_is_integer(0.5 * y), copysign(result, x), result)
        result = where(~integer & (x < 0.0) & (x > -math.inf), math.nan, result)
        log = where(x > 0.0, log, where(x == 0.0, 0.0, math.nan))
    return result, log


@kernel
def power(x: Lanes, y: Lanes) -> Lanes:
    return power_and_log(x, y)[0]
