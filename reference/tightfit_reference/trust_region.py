"""The step of a trust region (Moré, 1978): the best within a radius, in a diagonal metric D."""

import math

from .expansion import Expansion
from .matrices import Vector, apply, cholesky, dot, solve_lower, solve_transposed

POOR, GOOD = 0.25, 0.75


def length(step: Vector, metric: Vector) -> float:
    """√(Δpᵗ D Δp)."""
    return math.sqrt(dot(metric, [change * change for change in step]))


def damped_step(at: Expansion, metric: Vector, damping: float) -> Vector:
    """The Δp that solves (B + λ D) Δp = b."""
    matrix = at.B
    for j, row in enumerate(matrix):
        row[j] += damping * metric[j]
    L = cholesky(matrix)
    return solve_transposed(L, solve_lower(L, at.b))


def damping_for(at: Expansion, metric: Vector, radius: float) -> float:
    """The λ at which that step is as long as the radius, by bisection; 0 if Gauss-Newton's is shorter."""
    low, high = 0.0, length(at.b, [1 / entry for entry in metric]) / radius
    if length(at.step(), metric) <= radius:
        return low
    for _ in range(60):
        middle = (low + high) / 2
        too_long = length(damped_step(at, metric, middle), metric) > radius
        low, high = (middle, high) if too_long else (low, middle)
    return high


def predicted_fall(at: Expansion, step: Vector) -> float:
    """Of the cost, by 4.27: 2 b·Δp − Δp·B·Δp."""
    return 2 * dot(at.b, step) - dot(step, apply(at.B, step))


def straightened(at: Expansion, step: Vector, amplitude: int, shaping: list[int]) -> Vector:
    """Gauss-Newton's step for the shape of a term, at the norm that the step gives that term."""
    row, size = at.B[amplitude], at.p[amplitude] * at.B[amplitude][amplitude]
    growth = 1 + sum(row[j] * step[j] for j in [amplitude, *shaping]) / size
    return [
        change / growth if j in shaping and 1 / 4 < growth < 4 else change for j, change in enumerate(step)
    ]


def next_radius(at: Expansion, step: Vector, metric: Vector, radius: float, fall: float) -> float:
    """After a damped step. A poor one shrinks it to the minimum of a parabola along that step."""
    ratio, slope = fall / predicted_fall(at, step), dot(at.b, step)
    if ratio >= GOOD:
        return 2 * length(step, metric)
    if ratio >= POOR:
        return radius
    share = min(max(slope / (2 * slope - fall), 0.1), 0.5) if math.isfinite(fall) else 0.25
    return share * min(radius, length(step, metric))
