"""Two correlated parameters, and the rotation that makes them independent: equations 4.30 to 4.43.

H is the 2×2 information matrix, c = cos θ and s = sin θ.
"""

import math

from .matrices import Matrix


def likelihood_of_two(H: Matrix, da1: float, da2: float) -> float:
    """4.30: 𝓛/𝓛_max = exp(−½ H11 δa1² − ½ H22 δa2² − ½ (H12 + H21) δa1 δa2)."""
    (H11, H12), (H21, H22) = H
    return math.exp(-H11 * da1**2 / 2 - H22 * da2**2 / 2 - (H12 + H21) * da1 * da2 / 2)


def rotate(a1: float, a2: float, theta: float) -> tuple[float, float]:
    """4.31, 4.32: y = a1 c + a2 s and z = −a1 s + a2 c."""
    c, s = math.cos(theta), math.sin(theta)
    return a1 * c + a2 * s, -a1 * s + a2 * c


def contour_constant(H: Matrix, theta: float, dy: float, dz: float) -> float:
    """4.33: the quadratic form that is constant on a contour of 𝓛, in the rotated coordinates."""
    (H11, H12), (H21, H22) = H
    c, s = math.cos(theta), math.sin(theta)
    return (
        H11 * (c * dy - s * dz) ** 2
        + H22 * (s * dy + c * dz) ** 2
        + (H12 + H21) * (c * s * dy**2 + (c**2 - s**2) * dy * dz - c * s * dz**2)
    )


def semi_axes(H: Matrix, theta: float, constant: float) -> tuple[float, float]:
    """4.34: A and B of the ellipse δy²/A² + δz²/B² = 1, with A² = constant/H′11 and B² = constant/H′22."""
    Hyy, Hzz = rotated_information(H, theta)
    return math.sqrt(constant / Hyy), math.sqrt(constant / Hzz)


def cross_term(H: Matrix, theta: float) -> float:
    """4.35, 4.36: the coefficient of δy δz in 4.33, (H22 − H11) sin 2θ + (H12 + H21) cos 2θ."""
    (H11, H12), (H21, H22) = H
    return (H22 - H11) * math.sin(2 * theta) + (H12 + H21) * math.cos(2 * theta)


def rotation_angle(H: Matrix) -> float:
    """4.37, corrected: tan 2θ = (H12 + H21)/(H11 − H22). This root makes y the best-determined direction."""
    (H11, H12), (H21, H22) = H
    return math.atan2(H12 + H21, H11 - H22) / 2


def small_rotation_angle(H: Matrix) -> float:
    """4.37, corrected: the root with |θ| ≤ 45°, whose sine and cosine keep their digits on any scales."""
    (H11, H12), (H21, H22) = H
    sign = 1.0 if H11 >= H22 else -1.0
    return math.atan2(sign * (H12 + H21), abs(H11 - H22)) / 2


def printed_rotation_angle(H: Matrix) -> float:
    """4.37 as misprinted: tan 2θ = (H12 + H21)/(H22 − H11). It does not satisfy 4.36."""
    return -small_rotation_angle(H)


def rotated_information(H: Matrix, theta: float) -> tuple[float, float]:
    """4.38: H′11 = H11 c² + H22 s² + (H12 + H21) cs and H′22 = H11 s² + H22 c² − (H12 + H21) cs."""
    (H11, H12), (H21, H22) = H
    c, s = math.cos(theta), math.sin(theta)
    return H11 * c**2 + H22 * s**2 + (H12 + H21) * c * s, H11 * s**2 + H22 * c**2 - (H12 + H21) * c * s


def rotated_likelihood(H: Matrix, theta: float, dy: float, dz: float) -> float:
    """4.38: 𝓛/𝓛_max = exp(−½ H′11 δy² − ½ H′22 δz²)."""
    Hyy, Hzz = rotated_information(H, theta)
    return math.exp(-Hyy * dy**2 / 2 - Hzz * dz**2 / 2)


def rotated_variances(H: Matrix, theta: float) -> tuple[float, float]:
    """4.39, 4.40: σ_y² = 1/H′11 and σ_z² = 1/H′22."""
    Hyy, Hzz = rotated_information(H, theta)
    return 1 / Hyy, 1 / Hzz


def first_deviation(dy: float, dz: float, theta: float) -> float:
    """4.41: δa1 = δy c − δz s."""
    return dy * math.cos(theta) - dz * math.sin(theta)


def first_variance(H: Matrix, theta: float) -> float:
    """4.42, 4.43: σ²(a1) = c² σ_y² + s² σ_z², since δy and δz are independent."""
    variance_y, variance_z = rotated_variances(H, theta)
    return math.cos(theta) ** 2 * variance_y + math.sin(theta) ** 2 * variance_z
