"""The likelihood near its maximum, and its principal axes: equations 4.27, 4.28 and 4.44 to 4.54.

β = a − a* is the distance from the maximum, and h is the diagonal of UHUᵗ, as a vector.
"""

import math
from itertools import combinations

from .matrices import EPSILON, Matrix, Vector, apply, diagonal, dot, identity, submatrix, transform, transpose
from .rotation import rotate, rotated_information, small_rotation_angle

MAX_SWEEPS = 100  # convergence is quadratic, and takes about ten


def taylor_series(W: float, gradient: Vector, H: Matrix, beta: Vector) -> float:
    """4.27: W(a) = W(a*) + Σ (∂W/∂a_j) δa_j + ½ ΣΣ (∂²W/∂a_j∂a_k) δa_j δa_k, where ∂²W = −H."""
    return W + dot(gradient, beta) - quadratic_form(H, beta) / 2


def quadratic_form(H: Matrix, beta: Vector) -> float:
    """βᵗHβ, of 4.28 and 4.44."""
    return dot(beta, apply(H, beta))


def likelihood_ratio(H: Matrix, beta: Vector) -> float:
    """4.28, 4.44: 𝓛/𝓛_max = exp(−½ βᵗHβ)."""
    return math.exp(-quadratic_form(H, beta) / 2)


def to_principal(U: Matrix, beta: Vector) -> Vector:
    """4.45: γ = Uβ."""
    return apply(U, beta)


def principal_likelihood(h: Vector, gamma: Vector) -> float:
    """4.46, 4.47: 𝓛/𝓛_max = exp(−½ γᵗhγ)."""
    return likelihood_ratio(diagonal(h), gamma)


def principal_information(U: Matrix, H: Matrix) -> Matrix:
    """4.48: h = UHUᵗ, in full. It is diagonal when the rows of U are the principal axes."""
    return transform(U, H)


def from_principal(U: Matrix, gamma: Vector) -> Vector:
    """4.49, 4.50: β = U⁻¹γ = Uᵗγ."""
    return apply(transpose(U), gamma)


def principal_covariance(h: Vector) -> Matrix:
    """4.52: ⟨γγᵗ⟩ = h⁻¹."""
    return diagonal([1 / value for value in h])


def covariance_from_axes(U: Matrix, h: Vector) -> Matrix:
    """4.51, 4.54: ⟨ββᵗ⟩ = Uᵗ⟨γγᵗ⟩U = Uᵗh⁻¹U, which is H⁻¹."""
    return transform(transpose(U), principal_covariance(h))


def information_from_axes(U: Matrix, h: Vector) -> Matrix:
    """4.53: H = UᵗhU."""
    return transform(transpose(U), diagonal(h))


def jacobi(H: Matrix) -> tuple[Vector, Matrix]:
    """h and U of 4.48, by repeating the rotation of 4.37 over pairs. The largest h is first; det U = +1."""
    size = len(H)
    A = [[(H[j][k] + H[k][j]) / 2 for k in range(size)] for j in range(size)]
    U = identity(size)
    for _ in range(MAX_SWEEPS):
        if not any([_rotate_pair(A, U, j, k) for j, k in combinations(range(size), 2)]):  # noqa: C419
            break
    else:
        raise ValueError("Jacobi's method did not converge: H must be finite")
    order = sorted(range(size), key=lambda j: -A[j][j])
    U = [U[j] for j in order]
    if sum(j > k for j, k in combinations(order, 2)) % 2:  # an odd permutation is a reflection
        U[-1] = [-value for value in U[-1]]
    return [A[j][j] for j in order], U


def _rotate_pair(A: Matrix, U: Matrix, j: int, k: int) -> bool:
    """Rotate axes j and k so that their cross term vanishes, unless it is negligible already."""
    if abs(A[j][k]) <= EPSILON * math.sqrt(abs(A[j][j])) * math.sqrt(abs(A[k][k])):
        return False
    pair = submatrix(A, (j, k))
    theta = small_rotation_angle(pair)
    for i in range(len(A)):
        U[j][i], U[k][i] = rotate(U[j][i], U[k][i], theta)
        if i not in (j, k):
            A[j][i], A[k][i] = A[i][j], A[i][k] = rotate(A[j][i], A[k][i], theta)
    A[j][j], A[k][k] = rotated_information(pair, theta)
    A[j][k] = A[k][j] = 0.0
    return True
