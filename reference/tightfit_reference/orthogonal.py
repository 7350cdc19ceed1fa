"""Errors in x. Each point costs min over δ of (y − f(x + δ))²/σ_y² + δ²/σ_x², its squared distance."""

import math
from collections.abc import Callable

from .differences import Curve
from .matrices import Vector

Model = Callable[[Vector, Vector], Vector]  # f(x, p) at every x
STEP, CLOSE, MOST_STEPS = 1e-3, 1e-7, 100  # the first two in σ_x


def distances(model: Model, p: Vector, x: Vector, y: Vector, sigma_x: Vector, sigma_y: Vector) -> Vector:
    """From each point to the first minimum downhill of it, by Newton's method. The sign is that of y − f."""

    def residuals(u: Vector, side: float = 0.0) -> Vector:
        f = model(
            [place + (shift + side) * sigma for place, shift, sigma in zip(x, u, sigma_x, strict=True)], p
        )
        return [(value - curve) / sigma for value, curve, sigma in zip(y, f, sigma_y, strict=True)]

    u, best, least = [0.0] * len(x), [0.0] * len(x), [math.inf] * len(x)
    signs = here = residuals(u)
    for _ in range(MOST_STEPS):
        for i, (r, up, down) in enumerate(zip(here, residuals(u, STEP), residuals(u, -STEP), strict=True)):
            if r * r + u[i] * u[i] <= least[i]:
                slope, bend = (up - down) / (2 * STEP), (up - 2 * r + down) / STEP**2
                best[i], least[i] = u[i], r * r + u[i] * u[i]
                u[i] -= (r * slope + u[i]) / max(1 + slope * slope + r * bend, (1 + slope * slope) / 10)
            else:
                u[i] = (u[i] + best[i]) / 2
        if not any(abs(trial - taken) > CLOSE for trial, taken in zip(u, best, strict=True)):
            break
        here = residuals(u)
    return [math.copysign(math.sqrt(cost), r) for cost, r in zip(least, signs, strict=True)]


def seen(model: Model, x: Vector, y: Vector, sigma_x: Vector, sigma_y: Vector) -> Curve:
    """The curve whose ordinary residuals, with σ_y, are those distances."""

    def curve(p: Vector) -> Vector:
        found = distances(model, p, x, y, sigma_x, sigma_y)
        return [value - sigma * distance for value, sigma, distance in zip(y, sigma_y, found, strict=True)]

    return curve
