"""Errors in x. Each point costs min over δ of (y − f(x + δ))²/σ_y² + δ²/σ_x², its squared distance."""

import math
from collections.abc import Callable

from .differences import Curve
from .matrices import Vector

Model = Callable[[Vector, Vector], Vector]  # f(x, p) at every x
GOLDEN = (3 - math.sqrt(5)) / 2
STRIDE, SECTIONS = 0.05, 45  # in σ_x; and enough to narrow that to 1e-10


def distances(model: Model, p: Vector, x: Vector, y: Vector, sigma_x: Vector, sigma_y: Vector) -> Vector:
    """From each point to the first minimum downhill of it, by golden sections. Its sign is that of y − f."""

    def residuals(u: Vector) -> Vector:
        f = model([place + shift * sigma for place, shift, sigma in zip(x, u, sigma_x, strict=True)], p)
        return [(value - curve) / sigma for value, curve, sigma in zip(y, f, sigma_y, strict=True)]

    def costs(u: Vector) -> Vector:
        return [
            r * r + shift * shift if r == r else math.inf for r, shift in zip(residuals(u), u, strict=True)
        ]

    zero = [0.0] * len(x)
    middle, least, here = list(zero), costs(zero), residuals(zero)
    strides = [
        STRIDE if up < down else -STRIDE
        for up, down in zip(costs([1e-6] * len(x)), costs([-1e-6] * len(x)), strict=True)
    ]
    walking = True
    while walking:
        walking = False
        for i, cost in enumerate(costs([u + stride for u, stride in zip(middle, strides, strict=True)])):
            if cost < least[i]:
                middle[i], least[i], walking = middle[i] + strides[i], cost, True
    ends = [[u - STRIDE, u + STRIDE] for u in middle]
    for _ in range(SECTIONS):
        trials = [
            u + GOLDEN * (max(pair, key=lambda end: abs(end - u)) - u)
            for u, pair in zip(middle, ends, strict=True)
        ]
        for i, (trial, cost) in enumerate(zip(trials, costs(trials), strict=True)):
            if cost < least[i]:
                ends[i][trial < middle[i]], middle[i], least[i] = middle[i], trial, cost
            else:
                ends[i][trial > middle[i]] = trial
    return [math.copysign(math.sqrt(cost), r) for cost, r in zip(least, here, strict=True)]


def seen(model: Model, x: Vector, y: Vector, sigma_x: Vector, sigma_y: Vector) -> Curve:
    """The curve whose ordinary residuals, with σ_y, are those distances."""

    def curve(p: Vector) -> Vector:
        found = distances(model, p, x, y, sigma_x, sigma_y)
        return [value - sigma * distance for value, sigma, distance in zip(y, sigma_y, found, strict=True)]

    return curve
