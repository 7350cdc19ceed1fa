"""The rotation that removes the correlation between parameters: equations 4.37 and 4.48."""

import math
from typing import Any

from numba import njit

from ..jit.arguments import OPTIONS, Array, fault, guarded
from ..jit.kernels import kernel
from ..jit.memory import Pointer, stack, view
from .layout import MAX_PARAMETERS
from .precision import EPSILON

SCRATCH = MAX_PARAMETERS * MAX_PARAMETERS
MAX_SWEEPS = 60  # convergence is quadratic, and takes about ten


@njit(nogil=True, **OPTIONS)
def rotation_angle(H: Array) -> float:
    """θ of equation 4.37 for a 2×2 information matrix: the best-determined direction, in radians from a1."""
    return _angle(H)


@njit(nogil=True, **OPTIONS)
def diagonalize(H: Array, h: Array, U: Array) -> None:
    """Write h and U of equation 4.48, U H Uᵗ = diag(h), for the symmetric part of H, of size up to 128.

    The largest h comes first, the rows of U are the principal axes, and det U = +1. U may be H itself.
    If H is not finite, or so large that h overflows, h and U are NaN.
    """
    _jacobi(H, h, U)


@kernel
def principal_axes(H: Pointer, h: Pointer, U: Pointer, n: int) -> float:
    """Both of the above, for the cache of object code. It gives the angle if n is 2."""
    _jacobi(view(H, (n, n)), view(h, (n,)), view(U, (n, n)))
    return _angle(view(H, (n, n))) if n == 2 else 0.0


@guarded(lambda H: fault("H", H, 2))
def _angle(H: Array) -> float:
    if H.shape[0] != 2 or H.shape[1] != 2:
        raise ValueError("H must be 2×2")
    return 0.5 * math.atan2(0.5 * H[0, 1] + 0.5 * H[1, 0], 0.5 * H[0, 0] - 0.5 * H[1, 1])


@guarded(lambda H, h, U: fault("H", H, 2) or fault("h", h, 1, output=True) or fault("U", U, 2, output=True))
def _jacobi(H: Array, h: Array, U: Array) -> None:
    n = H.shape[0]
    if H.shape[1] != n or n > MAX_PARAMETERS:
        raise ValueError("H must be square, and at most 128×128")
    if h.shape[0] != n:
        raise ValueError("h must have one element for each row of H")
    if U.shape[0] != n or U.shape[1] != n:
        raise ValueError("U must have the shape of H")
    A = stack(SCRATCH)  # U H Uᵗ, row by row
    for j in range(n):
        for k in range(n):
            A[j * n + k] = 0.5 * H[j, k] + 0.5 * H[k, j]
    for j in range(n):  # only now that all of H is read, for the outputs may share its memory
        h[j] = math.nan
    for j in range(n):
        for k in range(n):
            U[j, k] = j == k
    for j in range(n):
        if not math.isnan(h[j]):
            raise ValueError("h and U must not share memory")
    converged = False
    for _ in range(MAX_SWEEPS):
        converged = _sweep(A, U)
        if converged:
            break
    for j in range(n):
        h[j] = A[j * n + j]
        converged &= math.isfinite(h[j])
    _sort(h, U)
    if not converged:
        for j in range(n):
            h[j] = math.nan
            for k in range(n):
                U[j, k] = math.nan


@njit(**OPTIONS)
def _sweep(A: Any, U: Array) -> bool:
    """Rotate each pair of axes to remove its cross term. True if every one was negligible already."""
    n, diagonal = len(U), True
    for j in range(n):
        for k in range(j + 1, n):
            cross = A[j * n + k]
            if abs(cross) <= EPSILON * math.sqrt(abs(A[j * n + j])) * math.sqrt(abs(A[k * n + k])):
                continue
            diagonal = False
            # t = tan θ for the root of 4.37 with |θ| ≤ 45°, which keeps the digits of a small h.
            gap = 0.5 * A[j * n + j] - 0.5 * A[k * n + k]
            t = 0.5 * cross / (0.5 * gap + math.copysign(0.5 * math.hypot(gap, cross), gap))
            c = 1 / math.sqrt(1 + t * t)
            s = t * c
            for i in range(n):  # 4.31 and 4.32
                U[j, i], U[k, i] = c * U[j, i] + s * U[k, i], c * U[k, i] - s * U[j, i]
                if i != j and i != k:
                    a, b = A[j * n + i], A[k * n + i]
                    A[j * n + i] = A[i * n + j] = c * a + s * b
                    A[k * n + i] = A[i * n + k] = c * b - s * a
            A[j * n + j] += t * cross  # 4.38, simplified by 4.36
            A[k * n + k] -= t * cross
            A[j * n + k] = A[k * n + j] = 0.0
    return diagonal


@njit(**OPTIONS)
def _sort(h: Array, U: Array) -> None:
    """Put the largest h first. Each exchange is a quarter turn, so U stays a rotation."""
    for j in range(len(h)):
        for k in range(j + 1, len(h)):
            if h[k] > h[j]:
                h[j], h[k] = h[k], h[j]
                for i in range(len(h)):
                    U[j, i], U[k, i] = U[k, i], -U[j, i]
