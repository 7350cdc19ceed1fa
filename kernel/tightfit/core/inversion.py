"""The inverse of a small symmetric matrix, by the solver's own factorisation."""

import math

from numba import njit

from ..jit.arguments import OPTIONS, Array, fault, guarded
from ..jit.memory import stack
from .layout import MAX_PARAMETERS
from .matrices import at, factorise, invert_factor
from .precision import EPSILON

SQUARE, TRIANGLE = MAX_PARAMETERS**2, MAX_PARAMETERS * (MAX_PARAMETERS + 1) // 2


@njit(nogil=True, **OPTIONS)
def invert(matrix: Array, out: Array) -> bool:
    """Write the inverse of the symmetric part of `matrix`, up to 128×128, to `out`, which may be `matrix`.

    If that is not positive definite by more than rounding, give False and leave `out` as it was.
    """
    return _invert(matrix, out)


@guarded(lambda matrix, out: fault("matrix", matrix, 2) or fault("out", out, 2, output=True))
def _invert(matrix: Array, out: Array) -> bool:
    n = matrix.shape[0]
    if matrix.shape[1] != n or n > MAX_PARAMETERS:
        raise ValueError("matrix must be square, and at most 128×128")
    if out.shape[0] != n or out.shape[1] != n:
        raise ValueError("out must have the shape of matrix")
    triangle, factor, inverse = stack(TRIANGLE), stack(TRIANGLE), stack(SQUARE)
    for j in range(n):
        for k in range(j + 1):
            triangle[at(j, k)] = factor[at(j, k)] = 0.5 * matrix[j, k] + 0.5 * matrix[k, j]
    positive = factorise(n, triangle, 0, 0.0, factor)
    invert_factor(n, factor, 1.0, inverse)
    for j in range(n):  # a pivot can look sound although the matrix is singular; its inverse shows that
        positive &= 0.0 < inverse[j * n + j] * triangle[at(j, j)] < 1.0 / (4 * n * EPSILON)
        positive &= math.isfinite(triangle[at(j, j)])
    for j in range(n if positive else 0):
        for k in range(n):
            out[j, k] = inverse[j * n + k]
    return positive
