"""The exponential function and its relatives, from e^x = 2^k e^r with |r| ≤ ln(2)/2."""

import math

from ...jit.kernels import kernel
from ...jit.lanes import (
    Lanes,
    bits,
    copysign,
    fma,
    from_bits,
    greater,
    lesser,
    polynomial,
    rarely,
    spread,
    where,
)
from ..precision import EPSILON
from .coefficients import EXP, LN2_PARTS
from .format import BIAS, FRACTION_BITS, GREATEST_POWER, LEAST_POWER, NORMAL_POWER, ROUNDER

LOG2_E = 1 / math.log(2)
LN2_HIGH, LN2_LOW = LN2_PARTS
BIASED = ROUNDER + BIAS  # the last bits of its sum with k are the exponent of 2^k


@kernel
def _reduce(x: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The bits of 2^k, which wrap beyond the normal numbers; r; and what r lost in rounding."""
    rounded = fma(x, LOG2_E, BIASED)
    minus_k = BIASED - rounded
    exact = fma(minus_k, LN2_HIGH, x)
    r = fma(minus_k, LN2_LOW, exact)
    return bits(rounded) << FRACTION_BITS, r, fma(minus_k, LN2_LOW, exact - r)


@kernel
def _rise(r: Lanes) -> Lanes:
    return fma(r * r, polynomial(r, EXP), r)


@kernel
def exp_of_sum(x: Lanes, tail: Lanes) -> Lanes:
    """exp(x + tail), for a tail below 1e-9. Where x is far out of range the tail may be anything."""
    power, r, _ = _reduce(x)
    rise = _rise(r + tail)
    if rarely(~(abs(x) < NORMAL_POWER)):  # bring the power into range; a product may underflow or overflow
        scale = where(x < 0.0, 2.0 ** (3 - BIAS), 2.0 ** (BIAS - 3))
        inside = from_bits(power - bits(scale) + bits(1.0))
        return where(abs(x) < LEAST_POWER, fma(inside, rise, inside), greater(0.0, x)) * scale
    return fma(from_bits(power), rise, from_bits(power))


@kernel
def exp(x: Lanes) -> Lanes:
    return exp_of_sum(x, spread(-0.0))  # adding -0 compiles to nothing


@kernel
def expm1(x: Lanes) -> Lanes:
    """(2^k - 1 + 2^k r) + 2^k (e^r - 1 - r), in halves because 2^k may overflow."""
    power, r, lost = _reduce(lesser(GREATEST_POWER, greater(-40.0, x)))
    half = from_bits(power - bits(1.0) + bits(0.5))
    y = fma(half, fma(r * r, polynomial(r, EXP), lost), fma(half, r, half - 0.5))
    return where(abs(x) > EPSILON / 4, y + y, x)


@kernel
def tanh(x: Lanes) -> Lanes:
    rise = expm1(lesser(40.0, abs(x + x)))
    return copysign(rise / (rise + 2.0), x)
