"""The observed information H of 4.29, from differences of b.

With B = L D Lᵗ, the differences go along the columns of L⁻ᵗ, in which B is diagonal. They give L⁻¹ H L⁻ᵗ,
which is well conditioned however strongly the parameters are correlated.
"""

from ...jit.kernels import kernel, outlined
from ...jit.lanes import fma, greater, sqrt
from ...jit.memory import Pointer
from ..layout import DONE, OBSERVE, Settings, State
from ..matrices import at, backward, copy, factorise, forward, has
from ..plugs import new_vector, parameters
from .steps import clip
from .sums import sound


@outlined
def observe(s: State, settings: Settings) -> int:
    """`cursor` counts the sweeps: up, then down, along each direction. `beyond` gathers the change in b."""
    n = parameters()
    if s.phase != OBSERVE:
        s.cursor = -1
    elif sound(s.there):
        _gather(s)
    while True:
        if s.cursor >= 0 and s.cursor & 1:
            _finish_column(s, s.cursor >> 1)
        s.cursor += 1
        if s.cursor == 2 * n:
            _replace_factor(s)
            return DONE
        if not s.cursor & 1:
            s.length = 0.0
            for j in range(n):
                s.beyond[j] = 0.0
        if not has(s.omitted, s.cursor >> 1):  # a side beyond a bound is left out, unless the other is too
            other = _aim(s, settings, s.cursor ^ 1)
            if _aim(s, settings, s.cursor) or not other:
                return OBSERVE


@outlined
def _aim(s: State, settings: Settings, cursor: int) -> bool:
    """Put the trial a thousandth of a standard error away, well clear of rounding. True if within bounds."""
    n, k, inside = parameters(), cursor >> 1, True
    reach = greater(1e-6 * s.variance, greater(1e12 * s.rounding, 100.0 * s.floor))
    s.slope = (-1.0 if cursor & 1 else 1.0) * sqrt(greater(reach, 1e-200)) * sqrt(s.factor[at(k, k)])
    for j in range(n):
        s.step[j] = s.slope if j == k else 0.0
    backward(n, s.factor, s.step)
    for j in range(n):
        s.trial[j] = s.point[j] + s.step[j]
        inside &= clip(settings, j, s.trial[j]) == s.trial[j]
    return inside


@kernel
def _gather(s: State) -> None:
    """Add the fall of b over this step, less what B gives for the rounding of the step."""
    n, sign = parameters(), -1.0 if s.cursor & 1 else 1.0
    s.length += abs(s.slope)
    for j in range(n):
        fall = s.here.gradient[j] - s.there.gradient[j]
        for k in range(n):
            slip = s.trial[k] - s.point[k] - s.step[k]
            fall = fma(-s.here.curvature[at(max(j, k), min(j, k))], slip, fall)
        s.beyond[j] = fma(sign, fall, s.beyond[j])


@kernel
def _finish_column(s: State, k: int) -> None:
    forward(parameters(), s.factor, s.beyond)
    for j in range(k, parameters()):
        out = has(s.omitted, j) or has(s.omitted, k)
        s.observed[at(j, k)] = 0.0 if out else s.beyond[j] / s.factor[at(j, j)] / s.length


@kernel
def _entry(factor: Pointer, j: int, k: int) -> float:
    return 1.0 if j == k else factor[at(j, k)]


@kernel
def _replace_factor(s: State) -> None:
    """With L⁻¹ H L⁻ᵗ = M E Mᵗ, H has the factors L M and E. If it is not positive, no error is known."""
    n, row = parameters(), new_vector()
    copy(at(n, 0), s.observed, s.root)
    positive = factorise(n, s.root, s.omitted, 1e-9, s.observed)
    for j in range(n):
        positive &= has(s.omitted, j) or s.observed[at(j, j)] > 0.0
        for k in range(j):
            row[k] = 0.0
            for m in range(k, j + 1):
                row[k] = fma(_entry(s.factor, j, m), _entry(s.observed, m, k), row[k])
        for k in range(j + 1):
            s.factor[at(j, k)] = row[k] if k < j else s.observed[at(j, j)]
        for k in range(j + 1):
            total = 0.0
            for m in range(k + 1):
                if not has(s.omitted, m):
                    total += _entry(s.factor, j, m) * _entry(s.factor, k, m) / s.factor[at(m, m)]
            s.here.curvature[at(j, k)] = total
    if not positive:
        s.tangled = (1 << n) - 1
