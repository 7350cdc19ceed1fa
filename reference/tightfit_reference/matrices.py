"""Vectors as lists of floats, and matrices as lists of rows."""

import math
import sys
from collections.abc import Iterable, Sequence

Vector = list[float]
Matrix = list[Vector]

EPSILON = sys.float_info.epsilon


def total(terms: Iterable[float]) -> float:
    """A sum with a single rounding. It overflows to infinity or NaN and does not raise."""
    terms = list(terms)
    try:
        return math.fsum(terms)
    except OverflowError, ValueError:
        return sum(terms)


def dot(u: Vector, v: Vector) -> float:
    return total(a * b for a, b in zip(u, v, strict=True))


def norm(v: Vector) -> float:
    return math.hypot(*v)


def subtract(u: Vector, v: Vector) -> Vector:
    return [a - b for a, b in zip(u, v, strict=True)]


def diagonal(v: Vector) -> Matrix:
    return [[value if j == k else 0.0 for k in range(len(v))] for j, value in enumerate(v)]


def identity(size: int) -> Matrix:
    return diagonal([1.0] * size)


def transpose(A: Matrix) -> Matrix:
    return [list(column) for column in zip(*A, strict=True)]


def apply(A: Matrix, v: Vector) -> Vector:
    """A v."""
    return [dot(row, v) for row in A]


def multiply(A: Matrix, B: Matrix) -> Matrix:
    """A B."""
    columns = transpose(B)
    return [apply(columns, row) for row in A]


def transform(U: Matrix, A: Matrix) -> Matrix:
    """U A Uᵗ."""
    return multiply(multiply(U, A), transpose(U))


def submatrix(A: Matrix, indices: Sequence[int]) -> Matrix:
    return [[A[j][k] for k in indices] for j in indices]


def cholesky(A: Matrix) -> Matrix:
    """The lower triangular L with L Lᵗ = A, for a symmetric positive definite A."""
    if any(len(row) != len(A) for row in A):
        raise ValueError("the matrix is not square")
    L = diagonal([0.0] * len(A))
    for j, row in enumerate(L):
        for k in range(j):
            row[k] = (A[j][k] - dot(row[:k], L[k][:k])) / L[k][k]
        pivot = A[j][j] - dot(row, row)
        if not pivot > len(A) * EPSILON * abs(A[j][j]):
            raise ValueError(f"the matrix is not positive definite, at row {j}")
        row[j] = math.sqrt(pivot)
    return L


def solve_lower(L: Matrix, v: Vector) -> Vector:
    """L⁻¹ v for a lower triangular L, by forward substitution."""
    x: Vector = []
    for j, (row, value) in enumerate(zip(L, v, strict=True)):
        x.append((value - dot(row[:j], x)) / row[j])
    return x


def solve_transposed(L: Matrix, v: Vector) -> Vector:
    """(Lᵗ)⁻¹ v for a lower triangular L: forward substitution with the order of the unknowns reversed."""
    return solve_lower([column[::-1] for column in transpose(L)[::-1]], v[::-1])[::-1]


def invert_lower(L: Matrix) -> Matrix:
    return transpose([solve_lower(L, unit) for unit in identity(len(L))])


def invert(A: Matrix) -> Matrix:
    """A⁻¹ = (L⁻¹)ᵗ L⁻¹, for a symmetric positive definite A = L Lᵗ."""
    inverse = invert_lower(cholesky(A))
    return multiply(transpose(inverse), inverse)


def gram_schmidt(columns: Matrix, errors: Vector) -> tuple[Matrix, list[int], set[int]]:
    """The Cholesky factor L of AᵗA, from the columns of A, without the digits lost in forming AᵗA.

    A column is left out if the earlier ones explain it to within their relative `errors`.
    Returns L, the indices of the columns that it covers, and those involved in any dependence.
    """
    basis: Matrix = []
    L: Matrix = []
    kept: list[int] = []
    dependent: set[int] = set()
    sizes = [norm(column) for column in columns]
    for k, rest in enumerate(columns):
        row = []
        for unit in basis:
            row.append(dot(unit, rest))
            rest = [a - row[-1] * b for a, b in zip(rest, unit, strict=True)]
        shares = {j: abs(c) * sizes[j] for j, c in zip(kept, solve_transposed(L, row), strict=True)}
        shares[k] = sizes[k]
        doubt = 4 * total(share * (errors[j] + EPSILON) for j, share in shares.items())
        length = norm(rest)
        if length > doubt:
            basis.append([a / length for a in rest])
            L = [[*earlier, 0.0] for earlier in L] + [[*row, length]]
            kept.append(k)
        else:
            dependent |= {k} | {j for j, share in shares.items() if share > math.sqrt(doubt * sizes[k])}
    return L, kept, dependent
