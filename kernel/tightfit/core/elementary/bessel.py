"""Bessel's functions of the orders 0 and 1. Each is a polynomial in x² near 0, and beyond that one in 1/x."""

import math

from ...jit.kernels import kernel
from ...jit.lanes import Lanes, copysign, fma, polynomial, some, sqrt, where
from .coefficients import I0_FAR, I0_NEAR, I1_FAR, I1_NEAR, J0_NEAR, J0_P, J0_Q, J1_NEAR, J1_P, J1_Q
from .exponential import exp
from .trigonometric import cos, sin

J_BORDER, I_BORDER = 8.0, 16.0
ROOT_PI = math.sqrt(math.pi)


@kernel
def bessel_j(x: Lanes) -> tuple[Lanes, Lanes]:
    """J₀ and J₁. Far out they take Hankel's form, √(2/πx) (P cos χ − Q sin χ) with χ = x − π/4 − nπ/2."""
    size, t = abs(x), fma(x * x, 2 / J_BORDER**2, -1.0)
    j0, j1 = fma(x * x, polynomial(t, J0_NEAR), 1.0), x * polynomial(t, J1_NEAR)
    far = size > J_BORDER
    if some(far):
        u, scale = J_BORDER / size, 1.0 / (ROOT_PI * sqrt(size))
        plus, minus, z = scale * (sin(size) + cos(size)), scale * (sin(size) - cos(size)), u * u
        j0 = where(far, fma(polynomial(z, J0_P), plus, -u * polynomial(z, J0_Q) * minus), j0)
        j1 = where(
            far, copysign(1.0, x) * fma(polynomial(z, J1_P), minus, u * polynomial(z, J1_Q) * plus), j1
        )
    return j0, j1


@kernel
def bessel_i(x: Lanes) -> tuple[Lanes, Lanes]:
    """I₀ and I₁, each times exp(−|x|)."""
    size, square = abs(x), x * x
    decay = exp(-size)
    i0, i1 = decay * polynomial(square, I0_NEAR), x * decay * polynomial(square, I1_NEAR)
    far = size > I_BORDER
    if some(far):
        u, scale = I_BORDER / size, 1.0 / sqrt(size)
        i0 = where(far, scale * polynomial(u, I0_FAR), i0)
        i1 = where(far, copysign(scale, x) * polynomial(u, I1_FAR), i1)
    return i0, i1
