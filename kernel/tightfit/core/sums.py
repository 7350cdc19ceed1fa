"""Small operations on the sums of a sweep."""

import math

from ..jit.kernels import kernel, outlined
from ..jit.records import Members
from .layout import Sums
from .matrices import at, has
from .plugs import parameters


@kernel
def everyone() -> Members:
    return ~(-1 << parameters())


@kernel
def finite(value: float) -> bool:
    return abs(value) < math.inf


@kernel
def sound(sums: Sums) -> bool:
    """Whether all is finite. The cost and the diagonal of B bound the other sums."""
    total = sums.cost
    for j in range(parameters()):
        total += sums.curvature[at(j, j)]
    return finite(total)


@outlined
def erase(sums: Sums, members: Members) -> None:
    """Forget the derivatives by these parameters, which may be NaN."""
    for j in range(parameters()):
        if has(members, j):
            sums.gradient[j] = 0.0
            for k in range(parameters()):
                sums.curvature[at(max(j, k), min(j, k))] = 0.0
