"""Faddeeva's function w(z) = exp(−z²) erfc(−iz), of which the Voigt profile is the real part.

It is the trapezoidal rule for (i/π) ∫ exp(−t²)/(z − t) dt, plus the residue at t = z (Matta and Reichel).
Of two interleaved grids, each lane takes the one whose nodes are further from x. Above the real axis every
node adds to the real part, so the wings of a profile keep their digits.
"""

import math

from ...jit.kernels import kernel, unrolled
from ...jit.lanes import Lanes, fma, greater, rarely, some, spread, where
from .coefficients import FADDEEVA_WEIGHTS, SQRT_PI
from .exponential import exp, exp_of_sum
from .format import FRACTION_BITS, LEAST_POWER, ROUNDER
from .trigonometric import cos, sin

STEP = 0.5  # the rule errs by exp(−π²/STEP²)
NODES = len(FADDEEVA_WEIGHTS) // 2
FAR = 2.0 ** (FRACTION_BITS // 2 + 1)  # from here on, w is i/(√π z) to rounding

Parts = tuple[Lanes, Lanes, Lanes, Lanes]  # the real and imaginary parts of w, and those of its derivative


@kernel
def _node(k: int, midpoints: Lanes, a: Lanes, b: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Its weight, t², and |z² − t²|² for z² = a + ib."""
    whole, half = STEP * k, STEP * (k + 0.5)
    square = where(midpoints, half * half, whole * whole)
    weight = where(midpoints, FADDEEVA_WEIGHTS[2 * k + 1], FADDEEVA_WEIGHTS[2 * k])
    return weight, square, fma(a - square, a - square, b * b)


@unrolled
def _rule(x: Lanes, y: Lanes, midpoints: Lanes) -> Parts:
    """The derivative is the rule for 2t exp(−t²). As 2i/√π − 2zw, it would cancel far from 0."""
    a, b, norm = (x - y) * (x + y), 2.0 * x * y, fma(x, x, y * y)
    s0, s1, s2 = spread(0.0), spread(0.0), spread(0.0)  # the sums of weight × 1, t² and t⁴ over |z² − t²|²
    for pair in range(NODES // 2):  # two nodes share a division
        weight, square, distance = _node(NODES - 1 - 2 * pair, midpoints, a, b)
        inner_weight, inner_square, inner_distance = _node(NODES - 2 - 2 * pair, midpoints, a, b)
        both = 1.0 / (distance * inner_distance)
        term, inner_term = weight * inner_distance * both, inner_weight * distance * both
        s0 = s0 + term + inner_term
        term, inner_term = term * square, inner_term * inner_square
        s1, s2 = s1 + term + inner_term, fma(inner_term, inner_square, fma(term, square, s2))
    return y * fma(norm, s0, s1), x * fma(norm, s0, -s1), -2.0 * b * s1, 2.0 * fma(-a, s1, s2)


@kernel
def _residue(x: Lanes, y: Lanes, midpoints: Lanes, offset: Lanes) -> tuple[Lanes, Lanes]:
    """2 exp(−z²)/(1 ± exp(−2πiz/STEP)), where x is `offset` steps from a whole one."""
    across, along = x * x, y * y
    exponent = along - across
    lost = where(along > across, along - exponent - across, along - (exponent + across))
    size = 2.0 * exp_of_sum(exponent, lost + (fma(y, y, -along) - fma(x, x, -across)))
    turn, phase, ripple = 2.0 * x * y, math.tau * offset, exp(math.tau / STEP * y)
    ripple = where(midpoints, ripple, -ripple)
    real, imag = fma(ripple, cos(phase), 1.0), ripple * sin(phase)  # the conjugate of the divisor
    size, cosine, sine = size / fma(real, real, imag * imag), cos(turn), sin(turn)
    return size * fma(cosine, real, sine * imag), size * fma(cosine, imag, -sine * real)


@kernel
def _far(x: Lanes, y: Lanes) -> Parts:
    scale = greater(abs(x), abs(y))
    u, v = x / scale, y / scale
    factor = 1.0 / SQRT_PI / fma(u, u, v * v) / scale
    real, imag = where(factor > 0.0, v * factor, 1.0 / scale), where(factor > 0.0, u * factor, 1.0 / scale)
    return real, imag, -2.0 * SQRT_PI * real * imag, SQRT_PI * (real - imag) * (real + imag)


@kernel
def faddeeva(x: Lanes, y: Lanes) -> Parts:
    """At z = x + iy."""
    steps = x * (1 / STEP)
    offset = steps - (steps + ROUNDER - ROUNDER)
    midpoints = abs(offset) < 0.25
    real, imag, slope_real, slope_imag = _rule(x, y, midpoints)
    far = (abs(x) > FAR) | (abs(y) > FAR)
    if rarely(far):
        other = _far(x, y)
        real, imag = where(far, other[0], real), where(far, other[1], imag)
        slope_real, slope_imag = where(far, other[2], slope_real), where(far, other[3], slope_imag)
    # Below e⁻⁵⁰ the residue shows only in the real part, and only beside the axis.
    near = (y < math.pi / STEP) & ((x - y) * (x + y) < where(abs(y) < 2.0**-16, LEAST_POWER, 50.0))
    if some(near):
        u, v = _residue(x, y, midpoints, offset)
        real, imag = where(near, real + u, real), where(near, imag + v, imag)
        slope_real = where(near, fma(-2.0 * x, u, fma(2.0 * y, v, slope_real)), slope_real)
        slope_imag = where(near, fma(-2.0 * x, v, fma(-2.0 * y, u, slope_imag)), slope_imag)
    return real, imag, slope_real, slope_imag
