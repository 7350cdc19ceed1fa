"""Sine and cosine, from x = k π/2 + r with |r| ≤ π/4, and the arctangent."""

import math

from ...jit.kernels import kernel, outlined
from ...jit.lanes import (
    Lanes,
    bits,
    copysign,
    fma,
    from_bits,
    lane,
    lane_count,
    libm,
    polynomial,
    rarely,
    where,
    with_lane,
)
from ..precision import SINGLE
from .coefficients import ARCTAN, COS, HALF_PI_PARTS, SIN
from .format import ROUNDER, SIGN_BIT

HALF_PI_HIGH, HALF_PI_MIDDLE, HALF_PI_LOW = HALF_PI_PARTS
TWO_OVER_PI = 2 / math.pi
HUGE = 2.0**20 if SINGLE else 2.0**30  # beyond this, three parts of π/2 are too few

_libm_sin, _libm_cos = libm("sin"), libm("cos")


@outlined
def _mend_huge(x: Lanes, quarters: int, y: Lanes) -> Lanes:
    for i in range(lane_count()):
        angle = lane(x, i)
        if abs(angle) > HUGE:
            y = with_lane(y, i, _libm_cos(angle) if quarters else _libm_sin(angle))
    return y


@kernel
def _sine(x: Lanes, quarters: int) -> Lanes:
    """sin(x + quarters π/2), for 0 or 1 quarters. Once inlined, the two share all but the last choice."""
    rounded = fma(x, TWO_OVER_PI, ROUNDER)
    k = rounded - ROUNDER
    r = fma(k, -HALF_PI_LOW, fma(k, -HALF_PI_MIDDLE, fma(k, -HALF_PI_HIGH, x)))
    z = r * r
    sine = fma(r, fma(z, polynomial(z, SIN), 0.0), r)  # adding 0 keeps sin(-0) = -0
    cosine = fma(z, fma(z, polynomial(z, COS), -0.5), 1.0)
    quadrant = bits(rounded) + quarters
    y = from_bits(bits(where(quadrant & 1 == 0, sine, cosine)) ^ ((quadrant & 2) << SIGN_BIT - 1))
    if SINGLE:  # so large an angle is not known to a tenth of a radian
        return where(abs(x) > HUGE, math.nan, y)
    if rarely(abs(x) > HUGE):
        return _mend_huge(x, quarters, y)
    return y


@kernel
def sin(x: Lanes) -> Lanes:
    return _sine(x, 0)


@kernel
def cos(x: Lanes) -> Lanes:
    return _sine(x, 1)


@kernel
def arctan(x: Lanes) -> Lanes:
    """arctan |x| = k π/2 + arctan t, with k = 0, ½ or 1 so that |t| ≤ ½."""
    size = abs(x)
    small, large = size < 0.5, size > 2.0
    k = where(small, 0.0, where(large, 1.0, 0.5))
    t = where(small, size, where(large, -1.0, size - 1.0)) / where(small, 1.0, where(large, size, size + 1.0))
    z = t * t
    return copysign(fma(k, HALF_PI_HIGH, t) + fma(t * z, polynomial(z, ARCTAN), k * HALF_PI_MIDDLE), x)
