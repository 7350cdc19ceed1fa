"""Least squares of y ≈ a f + b g + offset, for eight candidate pairs (f, g) at a time. y has mean 0."""

from typing import NamedTuple

from tightfit.jit.kernels import kernel
from tightfit.jit.lanes import Lanes, fma, greater, lane, spread

from .bins import RIDGE, winner

Sums = tuple[Lanes, ...]  # of f, g, f², f g, g², f y and g y


class Pair(NamedTuple):
    """`first` and `second` are the two numbers that describe the candidate. It lowers Σr² by `gain`."""

    gain: float
    first: float
    second: float
    a: float
    b: float
    offset: float


NO_PAIR = Pair(-1.0, 1.0, 2.0, 0.0, 0.0, 0.0)


@kernel
def no_sums() -> Sums:
    zero = spread(0.0)
    return zero, zero, zero, zero, zero, zero, zero


@kernel
def add(sums: Sums, f: Lanes, g: Lanes, weight: float, y: float) -> Sums:
    """Take in `weight` points whose y add up to `y`."""
    wf, wg = weight * f, weight * g
    squares = fma(wf, f, sums[2]), fma(wf, g, sums[3]), fma(wg, g, sums[4])
    return (
        sums[0] + wf,
        sums[1] + wg,
        squares[0],
        squares[1],
        squares[2],
        fma(f, y, sums[5]),
        fma(g, y, sums[6]),
    )


@kernel
def solve(sums: Sums, points: float, first: Lanes, second: Lanes, best: Pair) -> Pair:
    """The best of the candidates, or `best` if that is better."""
    f, g, ff, fg, gg, fy, gy = sums
    mean_f, mean_g = f * (1.0 / points), g * (1.0 / points)
    ff, fg, gg = ff - f * mean_f + RIDGE, fg - f * mean_g, gg - g * mean_g + RIDGE
    scale = 1.0 / (ff * gg - fg * fg)
    a, b = (gg * fy - fg * gy) * scale, (ff * gy - fg * fy) * scale
    gain = greater(a * fy + b * gy, 0.0)
    i = winner(gain)
    if lane(gain, i) <= best.gain:
        return best
    offset = -lane(a * mean_f + b * mean_g, i)
    return Pair(lane(gain, i), lane(first, i), lane(second, i), lane(a, i), lane(b, i), offset)
