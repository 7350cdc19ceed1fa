"""Logarithms, from x = 2^k (1 + f) with √½ ≤ 1 + f < √2, and log(1 + f) = 2 artanh s with s = f/(2 + f)."""

import math

from ...jit.kernels import kernel
from ...jit.lanes import Lanes, bits, fma, from_bits, polynomial, rarely, spread, where
from ..precision import SMALLEST
from .coefficients import LN2_PARTS, LOG, LONG_LOG, TWO_THIRDS_PARTS
from .format import FRACTION_BITS, ROUNDER

LN2 = math.log(2)
LN2_HIGH, LN2_LOW = LN2_PARTS
TWO_THIRDS, TWO_THIRDS_LOW = TWO_THIRDS_PARTS
SQRT_HALF = math.sqrt(0.5)
FRACTION, HALF = 2**FRACTION_BITS - 1, 2 ** (FRACTION_BITS - 1)


@kernel
def _reduce(x: Lanes) -> tuple[Lanes, Lanes]:
    """k and f. Where the logarithm is not finite, k is that logarithm."""
    offset = spread(ROUNDER)
    if rarely(~is_normal(x)):
        offset = where(x > 0.0, where(x < math.inf, offset, -x), where(x == 0.0, math.inf, math.nan))
        subnormal = x < SMALLEST
        offset = where(subnormal, offset + 54.0, offset)
        x = where(subnormal, x * 2.0**54, x)
    return _split(x, offset)


@kernel
def is_normal(x: Lanes) -> Lanes:
    return (x >= SMALLEST) & (x < math.inf)


@kernel
def _split(x: Lanes, offset: Lanes) -> tuple[Lanes, Lanes]:
    above = bits(x) - bits(SQRT_HALF)
    k = from_bits((above >> FRACTION_BITS) + bits(ROUNDER)) - offset
    return k, from_bits((above & FRACTION) + bits(SQRT_HALF)) - 1.0


@kernel
def _series(f: Lanes, addend: Lanes) -> Lanes:
    """log(1 + f) - f + addend. Since 2 s = f - s f, the rounding of s touches only second-order terms."""
    s = f / (f + 2.0)
    z = s * s
    return fma(s, fma(z, polynomial(z, LOG), -f), addend)


@kernel
def log(x: Lanes) -> Lanes:
    k, f = _reduce(x)
    return fma(k, LN2, _series(f, f))


@kernel
def log_ratio(a: Lanes, b: Lanes) -> Lanes:
    """log(a/b) to 1e-14, for a normal a > 0 and b ≥ 0. Their bits give the power of 2, without a division."""
    k = (bits(a) - bits(b) + HALF) >> FRACTION_BITS
    near = from_bits(bits(b) + k * (2 * HALF))
    s = (a - near) / (a + near)
    z = s * s
    return fma(from_bits(k + bits(ROUNDER)) - ROUNDER, LN2, fma(s * z, polynomial(z, LOG), s + s))


@kernel
def log1p(x: Lanes) -> Lanes:
    rounded = x + 1.0
    k, f = _reduce(rounded)
    lost = (x - (rounded - 1.0)) / rounded
    y = fma(k, LN2_HIGH, f + _series(f, fma(k, LN2_LOW, lost)))
    return where(abs(k) < math.inf, where(x == 0.0, x, y), k)


@kernel
def log_parts(x: Lanes) -> tuple[Lanes, Lanes]:
    """log x as a sum of two parts, to about 2e-17, where x is normal."""
    k, f = _split(x, spread(ROUNDER))
    head = fma(k, LN2_HIGH, f)
    rest = _series(f, fma(k, LN2_LOW, fma(k, LN2_HIGH, -head) + f))
    high = head + rest
    return high, head - high + rest


@kernel
def long_log(x: Lanes) -> tuple[Lanes, Lanes]:
    """log x as a sum of two parts, good to about 63 bits. Each `_low` is what its namesake lacks."""
    k, f = _reduce(x)
    reciprocal = 1.0 / (f + 2.0)
    s = f * reciprocal
    twice = s + s
    s_low = fma(-s, f, f - twice) * reciprocal
    z = s * s
    cube = s * z
    cube_low = fma(s, fma(s, s, -z), fma(s, z, -cube))
    rest = polynomial(z, LONG_LOG)
    factor = fma(z, rest, TWO_THIRDS)
    factor_low = fma(z, rest, TWO_THIRDS - factor) + TWO_THIRDS_LOW
    series = fma(cube, factor, twice)
    series_low = fma(cube, factor_low, fma(cube_low, factor, fma(cube, factor, twice - series)))
    series_low = fma(s_low + s_low, fma(z, z, z) + 1.0, series_low)  # the slope of artanh is 1/(1 - z)
    total = fma(k, LN2_HIGH, series)
    return total, fma(k, LN2_LOW, fma(k, LN2_HIGH, -total) + series + series_low)
