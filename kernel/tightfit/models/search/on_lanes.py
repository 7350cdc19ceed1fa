"""NumPy's functions as a guess needs them: on lanes, and quick rather than exact. And a few across lanes."""

from math import factorial, pi
from typing import Any

import numpy as np

from ...core import elementary
from ...core.data import pairs
from ...core.elementary.coefficients import ERFC, SQRT_PI
from ...core.elementary.format import ROUNDER
from ...core.precision import SINGLE
from ...jit import lanes
from ...jit.kernels import kernel, outlined
from ...jit.lanes import Lanes, copysign, fma, greater, lane, polynomial, spread, with_lane
from ...jit.records import FOLDS, WIDTH

minimum, sqrt, where = lanes.lesser, lanes.sqrt, lanes.where  # a ready curve may ask `np` for these too

whole: Any = np.int32  # a 32-bit processor converts and divides these without a library
SLIGHT = 1e-5 if SINGLE else 1e-9  # beside 1, and yet well above rounding
_SINE = tuple((-1) ** k / factorial(2 * k + 1) for k in range(5))
_COSINE = tuple((-1) ** k / factorial(2 * k) for k in range(6))


@kernel
def exp(x: Lanes) -> Lanes:
    """(e^(x/32))³², to 1e-5 if x < 1."""
    value = greater(fma(fma(fma(x, 1 / 196608, 1 / 2048), x, 1 / 32), x, 1.0), 0.0)
    return square(square(square(square(square(value)))))


@kernel
def square(x: Lanes) -> Lanes:
    return x * x


@kernel
def power(x: Lanes, exponent: float) -> Lanes:
    return exp(exponent * elementary.log(greater(x, 1e-30)))


@kernel
def tanh(x: Lanes) -> Lanes:
    return 1.0 - 2.0 / (1.0 + exp(minimum(x + x, 40.0)))


@kernel
def phasor(turns: Lanes) -> tuple[Lanes, Lanes]:
    """The cosine and sine of 2π turns, to 1e-5. Unlike the exact ones they never call the C library."""
    half = pi * (turns - nearest(turns))
    sine, cosine = half * polynomial(half * half, _SINE), polynomial(half * half, _COSINE)
    return fma(-2.0 * sine, sine, 1.0), 2.0 * sine * cosine


@kernel
def sin(x: Lanes) -> Lanes:
    return phasor(x * (0.5 / pi))[1]


@kernel
def cos(x: Lanes) -> Lanes:
    return phasor(x * (0.5 / pi))[0]


@kernel
def sign(x: Lanes) -> Lanes:
    return copysign(1.0, x)


@kernel
def erfcx(x: Lanes) -> Lanes:
    """For x ≥ 0. The core's polynomial is meant for x ≥ ½, but keeps four digits down to 0."""
    return 1.0 / fma(x, SQRT_PI, polynomial((x - 2.0) / (x + 2.0), ERFC))


@outlined
def voigt_profile(x: Lanes, sigma: float, gamma: float) -> Lanes:
    scale = 0.5**0.5 / sigma
    return elementary.faddeeva(spread(0.0) + x * scale, spread(gamma * scale))[0] * (scale / SQRT_PI)


@kernel
def within(value: Lanes, low: Lanes, high: Lanes) -> Lanes:
    """The nearest number from `low` to `high`. NaN gives `low`."""
    return minimum(greater(value, low), high)


@kernel
def nearest(value: Lanes) -> Lanes:
    """The nearest whole number."""
    return (value + ROUNDER) - ROUNDER


@kernel
def ladder() -> Lanes:
    result = spread(0.0)
    for i in range(WIDTH):
        result = with_lane(result, i, whole(i))
    return result


@kernel
def totals(a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> tuple[float, float, float, float]:
    if WIDTH == 1:
        return lane(a, 0), lane(b, 0), lane(c, 0), lane(d, 0)
    halves = pairs(pairs(a, b), pairs(c, d))
    four = pairs(halves, halves)
    return lane(four, 0), lane(four, 1), lane(four, 2), lane(four, 3)


@kernel
def least(values: Lanes) -> float:
    for _ in range(FOLDS):
        values = minimum(lanes.evens(values, values), lanes.odds(values, values))
    return lane(values, 0)
