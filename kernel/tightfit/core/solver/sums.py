"""Small operations on the sums of a sweep."""

import math

from ...jit.kernels import kernel, outlined
from ...jit.records import Members
from ..layout import State, Sums
from ..matrices import at, copy, has
from ..plugs import parameters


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
        for k in range(j + 1):
            if has(members, j) or has(members, k):
                sums.curvature[at(j, k)] = 0.0


@kernel
def adopt_curvature(s: State) -> None:
    """Take b and B for the errors from the sweep just made at the optimum."""
    copy(parameters(), s.there.gradient, s.here.gradient)
    copy(at(parameters(), 0), s.there.curvature, s.here.curvature)
    erase(s.here, s.blind)
    s.orthogonal, s.omitted = 0, -1
