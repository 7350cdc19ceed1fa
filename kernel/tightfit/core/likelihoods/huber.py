"""Huber's loss: ψ is u, clipped to the knee."""

from ...jit.kernels import kernel
from ...jit.lanes import Lanes, lesser, sqrt, where
from ...jit.linking import only_if
from ..layout import PartialSums, Settings, State
from .robust import add


@only_if("huber")
@kernel
def terms(
    s: State, settings: Settings, f: Lanes, y: Lanes, weight: Lanes, sums: PartialSums
) -> tuple[Lanes, Lanes]:
    r, knee = y - f, settings.loss_scale * sqrt(s.noise.following)
    u = sqrt(weight) * abs(r)
    sums.cost += _loss(u, settings.loss_scale * sqrt(s.noise.ceiling))
    sums.recast += _loss(u, knee)
    far = u > knee
    return add(s, y, r, weight, where(far, knee / u, 1.0), where(far, 0.0, 1.0), sums)


@kernel
def _loss(u: Lanes, knee: float) -> Lanes:
    clipped = lesser(knee, u)
    return clipped * (u + u - clipped)
