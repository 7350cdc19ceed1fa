"""Normal noise: the cost is χ²."""

from ...jit.kernels import kernel
from ...jit.lanes import Lanes, fma
from ..layout import PartialSums


@kernel
def terms(f: Lanes, y: Lanes, weight: Lanes, sums: PartialSums) -> tuple[Lanes, Lanes]:
    residual = y - f
    force = weight * residual
    sums.cost = fma(force, residual, sums.cost)
    sums.size = fma(weight * y, y, sums.size)
    return weight, force
