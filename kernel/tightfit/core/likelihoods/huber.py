"""Huber's loss: ψ is u, clipped to the knee."""

from ...jit.kernels import kernel
from ...jit.lanes import Lanes, sqrt, where
from ...jit.linking import only_if
from ..layout import PartialSums, Settings, State
from .robust import add


@only_if("huber")
@kernel
def terms(
    s: State, settings: Settings, f: Lanes, y: Lanes, weight: Lanes, sums: PartialSums
) -> tuple[Lanes, Lanes]:
    r, knee = y - f, settings.loss_scale * sqrt(s.noise.ceiling)
    u = sqrt(weight) * abs(r)
    far = u > knee
    loss = where(far, knee * (u + u - knee), u * u), where(far, knee / u, 1.0), where(far, 0.0, 1.0)
    return add(s, y, r, weight, loss, sums)
