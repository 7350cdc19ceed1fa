"""Cauchy's loss: ψ = u/(1 + (u/k)²)."""

import math

from ...jit.kernels import kernel
from ...jit.lanes import Lanes, where
from ...jit.linking import only_if
from ..elementary import log1p
from ..layout import PartialSums, Settings, State
from .robust import add


@only_if("cauchy")
@kernel
def terms(
    s: State, settings: Settings, f: Lanes, y: Lanes, weight: Lanes, sums: PartialSums
) -> tuple[Lanes, Lanes]:
    r, knee = y - f, settings.loss_scale * settings.loss_scale * s.noise.ceiling
    ratio = weight * r * r * (1.0 / knee)
    share = where(ratio < math.inf, 1.0 / (1.0 + ratio), 1.0)
    return add(s, y, r, weight, (knee * log1p(ratio), share, share * (share + share - 1.0)), sums)
