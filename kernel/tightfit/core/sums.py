"""Small operations on the sums of a sweep."""

import math

from ..jit.kernels import kernel, outlined
from ..jit.lanes import load, store
from ..jit.memory import as_floats, copy
from ..jit.records import WIDTH, Members
from .layout import Sums
from .matrices import at, has
from .plugs import parameters, sums_length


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


@kernel
def adopt(source: Sums, target: Sums) -> None:
    copy(sums_length() if WIDTH == 1 else 0, as_floats(source), as_floats(target))
    for k in range(0, sums_length() if WIDTH > 1 else 0, WIDTH):
        store(as_floats(target), k, load(as_floats(source), k))


@outlined
def erase(sums: Sums, members: Members) -> None:
    """Forget the derivatives by these parameters, which may be NaN."""
    for j in range(parameters()):
        if has(members, j):
            sums.gradient[j] = 0.0
            for k in range(parameters()):
                sums.curvature[at(max(j, k), min(j, k))] = 0.0
