"""The exponential function and its relatives, from e^x = 2^k e^r with |r| ≤ ln(2)/2."""

import math

from ..jit import kernel
from ..lanes import Lanes, bits, copysign, fma, from_bits, greater, lesser, polynomial, rarely, spread, where
from .binary64 import FRACTION_BITS, ROUNDER
from .coefficients import EXP, LN2_PARTS

LOG2_E = 1 / math.log(2)
LN2_HIGH, LN2_LOW = LN2_PARTS


@kernel
def _reduce(x: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """k, in the place of a float's exponent; r; and what r lost in rounding."""
    rounded = fma(x, LOG2_E, ROUNDER)
    minus_k = ROUNDER - rounded
    exact = fma(minus_k, LN2_HIGH, x)
    r = fma(minus_k, LN2_LOW, exact)
    return bits(rounded) << FRACTION_BITS, r, fma(minus_k, LN2_LOW, exact - r)


@kernel
def exp_of_sum(x: Lanes, tail: Lanes) -> Lanes:
    """exp(x + tail), for a tail below 1e-9. Where x is far out of range the tail may be anything."""
    exponent, r, _ = _reduce(x)
    r = r + tail
    y = bits(fma(r * r, polynomial(r, EXP), r) + 1.0) + exponent
    if rarely(~(abs(x) < 708.0)):
        # The exponent may have wrapped: bring it back, and let a product underflow or overflow.
        scale = where(x < 0.0, 2.0**-1020, 2.0**1020)
        return where(abs(x) < 746.0, from_bits(y - bits(scale) + bits(1.0)), greater(0.0, x)) * scale
    return from_bits(y)


@kernel
def exp(x: Lanes) -> Lanes:
    return exp_of_sum(x, spread(-0.0))  # adding -0 compiles to nothing


@kernel
def expm1(x: Lanes) -> Lanes:
    """(2^k - 1 + 2^k r) + 2^k (e^r - 1 - r), in halves because k may be 1024."""
    exponent, r, lost = _reduce(lesser(710.0, greater(-40.0, x)))
    half = from_bits(exponent + bits(0.5))
    y = fma(half, fma(r * r, polynomial(r, EXP), lost), fma(half, r, half - 0.5))
    return where(abs(x) > 2.0**-54, y + y, x)


@kernel
def tanh(x: Lanes) -> Lanes:
    rise = expm1(lesser(40.0, abs(x + x)))
    return copysign(rise / (rise + 2.0), x)
