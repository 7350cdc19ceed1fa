"""Counts with read noise: the variance is f + v, and no less than the read variance v. y may be negative.

The cost is the quasi-deviance 2 ∫ (y − t)/variance(t) dt from f to y (Wedderburn, 1974). Where both are
positive it is Poisson's deviance of y + v about f + v.
"""

from ...jit.kernels import kernel
from ...jit.lanes import Lanes, fma, greater, lesser, where
from ...jit.linking import only_if
from ..elementary import log
from ..layout import PartialSums


@only_if("camera")
@kernel
def terms(f: Lanes, y: Lanes, weight: Lanes, sums: PartialSums) -> tuple[Lanes, Lanes]:
    """The weight is 1/v."""
    read = where(weight > 0.0, 1.0 / weight, 1.0)
    mean, count = greater(0.0, f), greater(0.0, y)
    w = where(weight > 0.0, 1.0 / (mean + read), 0.0)
    ratio = where(weight > 0.0, (count + read) * w, 1.0)
    above = fma(y + read, log(ratio), fma(-ratio, mean + read, count + read)) - (count - mean)
    below = (y - lesser(0.0, f)) * (y - lesser(0.0, f)) - count * count
    sums.cost += fma(weight, below, above + above)
    sums.pearson = fma(w * (y - f), y - f, sums.pearson)
    sums.size += fma(weight, 0.0, abs(y) + read)  # not finite if the weight is not
    return w, w * (y - f)
