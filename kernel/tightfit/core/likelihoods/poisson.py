"""Poisson noise: w = 1/f."""

from ...jit.kernels import kernel
from ...jit.lanes import Lanes
from ...jit.linking import only_if
from ..layout import PartialSums, State
from .counts import deviance


@only_if("poisson")
@kernel
def terms(s: State, f: Lanes, y: Lanes, weight: Lanes, sums: PartialSums) -> tuple[Lanes, Lanes]:
    return deviance(s, f, y, weight > 0.0, sums)
