"""Cauchy's loss: ψ = u/(1 + (u/k)²). Its cost is a sum of logarithms, so one of a product."""

import math

from ...jit.kernels import kernel
from ...jit.lanes import Lanes, fma, rarely, spread, where
from ...jit.linking import only_if
from ..elementary import log1p
from ..layout import PartialSums, Settings, State
from ..precision import EPSILON
from .robust import add


@only_if("cauchy")
@kernel
def terms(
    s: State, settings: Settings, f: Lanes, y: Lanes, weight: Lanes, sums: PartialSums
) -> tuple[Lanes, Lanes]:
    r, square = y - f, settings.loss_scale * settings.loss_scale
    before = weight * r * r * (1.0 / (square * s.noise.ceiling))
    ratio = weight * r * r * (1.0 / (square * s.noise.following))
    sums.growth = fma(sums.growth, before, sums.growth + before)
    sums.regrowth = fma(sums.regrowth, ratio, sums.regrowth + ratio)
    if rarely(~(sums.growth + sums.regrowth < 1.0 / EPSILON)):
        settle(s, settings, sums)
    share = where(ratio < math.inf, 1.0 / (1.0 + ratio), 1.0)
    return add(s, y, r, weight, share, share * (share + share - 1.0), sums)


@only_if("cauchy")
@kernel
def settle(s: State, settings: Settings, sums: PartialSums) -> None:
    square = settings.loss_scale * settings.loss_scale
    sums.cost += square * s.noise.ceiling * log1p(sums.growth)
    sums.recast += square * s.noise.following * log1p(sums.regrowth)
    sums.growth = sums.regrowth = spread(0.0)
