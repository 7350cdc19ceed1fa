"""Facts about the format of the real type."""

from ..precision import REAL, SINGLE

FRACTION_BITS, SIGN_BIT, BIAS = int(REAL.nmant), REAL.bits - 1, REAL.maxexp - 1

# Adding this rounds a number below half its power of two to an integer, which the sum's low bits then hold.
ROUNDER = 1.5 * 2.0**FRACTION_BITS

# Within ±NORMAL_POWER, e^x is a normal number. It is 0 below −LEAST_POWER, and infinite above GREATEST_POWER.
NORMAL_POWER, LEAST_POWER, GREATEST_POWER = (87.0, 104.0, 89.0) if SINGLE else (708.0, 746.0, 710.0)
