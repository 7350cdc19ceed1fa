"""The information at the optimum, left as factors: B with the weights that suit errors, or H of 4.29.

With B = L D Lᵗ, H comes from differences of b along the columns of L⁻ᵗ, in which B is diagonal. They give
L⁻¹ H L⁻ᵗ, which is well conditioned however strongly the parameters are correlated.
"""

from collections.abc import Iterator

from ..jit.kernels import kernel, outlined
from ..jit.lanes import fma, greater, sqrt
from ..jit.linking import only_if
from ..jit.memory import Pointer, copy
from ..jit.resumable import resumable
from .bounds import clip
from .factors import factorise_fresh, factorise_independent
from .joint import set_aside
from .layout import ERRORS, Settings, State
from .likelihoods import reweigh, takes_weights
from .matrices import at, backward, factorise, forward, has
from .plugs import new_vector, parameters
from .precision import FAINT, NO_PIVOT, TINY, USUAL_ERROR
from .sums import erase, sound


@resumable
def prepare_errors(s: State, settings: Settings) -> Iterator[None]:
    s.task = ERRORS
    if reweigh(s, settings):
        yield
        while takes_weights(s) and not _adopt_curvature(s, settings):
            yield
    if s.factors.omitted != s.level.idle or s.factors.damped or s.factors.orthogonal:
        factorise_independent(s, s.level.idle)  # bounds play no part in the errors
    yield from observe(s, settings)


@outlined
def _adopt_curvature(s: State, settings: Settings) -> bool:
    copy(parameters(), s.there.gradient, s.here.gradient)
    copy(at(parameters(), 0), s.there.curvature, s.here.curvature)
    erase(s.here, s.differences.blind)
    set_aside(s, settings)
    return factorise_fresh(s)


@only_if("observed")
@resumable
def observe(s: State, settings: Settings) -> Iterator[None]:
    """The cursor counts the sides: up, then down, along each direction."""
    while s.observed.cursor < 2 * parameters():
        if _wants_side(s, settings):
            yield
            _gather(s)
        if s.observed.cursor & 1:
            _finish_column(s, s.observed.cursor >> 1)
        s.observed.cursor += 1
    _replace_factor(s)


@outlined
def _wants_side(s: State, settings: Settings) -> bool:
    """A side beyond a bound is left out, unless the other is too."""
    cursor = s.observed.cursor
    other = _aim(s, settings, cursor ^ 1)
    return not has(s.factors.omitted, cursor >> 1) and (_aim(s, settings, cursor) or not other)


@outlined
def _aim(s: State, settings: Settings, cursor: int) -> bool:
    """Put the trial a thousandth of a standard error away, well clear of rounding. True if within bounds."""
    n, k, level, step, inside = parameters(), cursor >> 1, s.level, s.observed.step, True
    reach = greater(FAINT * level.variance, greater(level.rounding / NO_PIVOT, 100.0 * level.floor))
    s.observed.reach = sqrt(greater(reach, sqrt(TINY))) * sqrt(s.factor[at(k, k)])
    for j in range(n):
        step[j] = (-s.observed.reach if cursor & 1 else s.observed.reach) if j == k else 0.0
    backward(n, s.factor, step)
    for j in range(n):
        s.trial[j] = fma(step[j], s.axes.unit[j], s.point[j])
        inside &= clip(settings, j, s.trial[j]) == s.trial[j]
    return inside


@kernel
def _gather(s: State) -> None:
    """Add the fall of b over this step, less what B gives for the rounding of the step."""
    n, observed = parameters(), s.observed
    for j in range(n if sound(s.there) else 0):
        fall = s.here.gradient[j] - s.there.gradient[j]
        for k in range(n):
            slip = (s.trial[k] - s.point[k]) * s.axes.per_unit[k] - observed.step[k]
            fall = fma(-s.here.curvature[at(max(j, k), min(j, k))], slip, fall)
        observed.fall[j] += -fall if observed.cursor & 1 else fall
    observed.length += observed.reach if sound(s.there) else 0.0


@kernel
def _finish_column(s: State, k: int) -> None:
    forward(parameters(), s.factor, s.observed.fall)
    for j in range(parameters()):
        if j >= k:
            out = has(s.factors.omitted, j) or has(s.factors.omitted, k)
            s.hessian[at(j, k)] = 0.0 if out else s.observed.fall[j] / s.factor[at(j, j)] / s.observed.length
        s.observed.fall[j] = 0.0
    s.observed.length = 0.0


@kernel
def _entry(factor: Pointer, j: int, k: int) -> float:
    return 1.0 if j == k else factor[at(j, k)]


@kernel
def _replace_factor(s: State) -> None:
    """With L⁻¹ H L⁻ᵗ = M E Mᵗ, H has the factors L M and E."""
    n, row, omitted = parameters(), new_vector(), s.factors.omitted
    copy(at(n, 0), s.hessian, s.root)
    s.observed.indefinite = not factorise(n, s.root, omitted, USUAL_ERROR, s.hessian)
    for j in range(n):
        s.observed.indefinite |= not (has(omitted, j) or s.hessian[at(j, j)] > 0.0)
        for k in range(j):
            row[k] = 0.0
            for m in range(k, j + 1):
                row[k] = fma(_entry(s.factor, j, m), _entry(s.hessian, m, k), row[k])
        for k in range(j + 1):
            s.factor[at(j, k)] = row[k] if k < j else s.hessian[at(j, j)]
        for k in range(j + 1):
            total = 0.0
            for m in range(k + 1):
                if not has(omitted, m):
                    total += _entry(s.factor, j, m) * _entry(s.factor, k, m) / s.factor[at(m, m)]
            s.here.curvature[at(j, k)] = total
