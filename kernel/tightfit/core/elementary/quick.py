"""The exponential of a sweep's common path, from e^x = 2^(k/n) e^r with |r| ≤ ln(2)/2n.

Its argument is a rounded product, so it spends nothing on digits below that rounding. Lanes have n = 1.
One number at a time takes 2^(k/n) from a table, and needs a far shorter polynomial.
"""

import math

from ...jit.kernels import kernel
from ...jit.lanes import Lanes, bits, fma, from_bits, polynomial, where
from ...jit.records import WIDTH
from ..precision import SINGLE
from .coefficients import SHORT_EXP
from .format import BIAS, FRACTION_BITS, NORMAL_POWER, ROUNDER

CUT = -80.0 if SINGLE else -600.0
STEP_BITS = 6 if WIDTH == 1 else 0
STEPS = 2**STEP_BITS
STEP, PER_STEP = math.log(2) / STEPS, STEPS / math.log(2)
ORIGIN = ROUNDER + BIAS * (WIDTH > 1)  # the last bits of its sum with k make the exponent
TERMS = SHORT_EXP if WIDTH > 1 else (1 / 2,) if SINGLE else (1 / 2, 1 / 6, 1 / 24, 1 / 120)
# The bits of 2^(j/n), less those that j adds when k is shifted into the exponent
ROOTS = tuple((2 ** (j / STEPS) - j / STEPS + 1) / 2 for j in range(STEPS))


@kernel
def _parts(x: Lanes) -> tuple[Lanes, Lanes]:
    """k, in the last bits of a word, and e^r − 1."""
    rounded = fma(x, PER_STEP, ORIGIN)
    r = fma(ORIGIN - rounded, STEP, x)
    return bits(rounded), fma(r * r, polynomial(r, TERMS), r)


@kernel
def _exp_of_lanes(x: Lanes) -> Lanes:
    """With no branch, and so only below NORMAL_POWER."""
    k, rise = _parts(x)
    power = from_bits(k << FRACTION_BITS)
    return where(x < CUT, 0.0, fma(power, rise, power))


@kernel
def _exp_of_number(x: Lanes) -> Lanes:
    if abs(x) > -CUT and not 0.0 < x < NORMAL_POWER:
        return 0.0 if x < 0.0 else math.inf
    k, rise = _parts(x)
    power = from_bits(bits(ROOTS[k & STEPS - 1]) + (k << FRACTION_BITS - STEP_BITS))
    return fma(power, rise, power)


exp_cut = _exp_of_lanes if WIDTH > 1 else _exp_of_number  # `exp`, but 0 below the cut
