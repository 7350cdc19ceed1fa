"""Joint fits. B of all curves together is an arrow matrix, and each curve's own parameters are eliminated."""

from collections.abc import Sequence
from typing import NamedTuple

from .matrices import Matrix, Vector, apply, diagonal, dot, invert, multiply, submatrix, transform, transpose


class Block(NamedTuple):
    """B and b of one curve, over its own parameters and then all the shared ones."""

    B: Matrix
    b: Vector


class Eliminated(NamedTuple):
    C: Matrix  # B_ll⁻¹, with l for the curve's own parameters and s for the shared
    K: Matrix  # −B_ll⁻¹ B_ls, and then the identity: how all its parameters follow the shared ones
    S: Matrix  # Kᵗ B K = B_ss − B_sl B_ll⁻¹ B_ls
    g: Vector  # Kᵗ b = b_s − B_sl B_ll⁻¹ b_l
    gain: float  # b_lᵗ B_ll⁻¹ b_l


def eliminate(block: Block, shared: int) -> Eliminated:
    own = len(block.b) - shared
    C = invert(submatrix(block.B, range(own))) if own else []
    K = [[-dot(row, block.B[own + k][:own]) for k in range(shared)] for row in C] + diagonal([1.0] * shared)
    gain = dot(block.b[:own], apply(C, block.b[:own]))
    return Eliminated(C, K, transform(transpose(K), block.B), apply(transpose(K), block.b), gain)


def shared_covariance(parts: Sequence[Eliminated]) -> Matrix:
    """Σ = (Σ S)⁻¹."""
    return invert(
        [
            [sum(column) for column in zip(*rows, strict=True)]
            for rows in zip(*(part.S for part in parts), strict=True)
        ]
    )


def shared_step(parts: Sequence[Eliminated]) -> tuple[Vector, float]:
    """Δp_s = Σ g, and the fall in cost that the whole step promises: bᵗB⁻¹b of the arrow matrix."""
    g = [sum(column) for column in zip(*(part.g for part in parts), strict=True)]
    step = apply(shared_covariance(parts), g)
    return step, dot(g, step) + sum(part.gain for part in parts)


def kept_information(Sigma: Matrix, estimated: Sequence[tuple[Eliminated, int]]) -> float:
    """1 − 4 Σ w (1 − w)/dof over the curves that each have their own estimate of the noise (Meier, 1953).

    A curve's share w is the mean of the diagonal of Σ S. Σ is to be divided by the answer.
    """
    shares = [(sum(map(dot, Sigma, part.S, strict=True)) / len(Sigma), dof) for part, dof in estimated]
    return 1 - 4 * sum(w * (1 - w) / dof for w, dof in shares)


def marginal_covariance(part: Eliminated, Sigma: Matrix) -> Matrix:
    """C + K Σ Kᵗ."""
    spread, own = multiply(multiply(part.K, Sigma), transpose(part.K)), len(part.C)
    return [
        [value + (part.C[j][k] if max(j, k) < own else 0.0) for k, value in enumerate(row)]
        for j, row in enumerate(spread)
    ]
