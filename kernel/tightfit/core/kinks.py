"""Optima on a kink of the cost, by the shortest mixture of the gradients on its two sides (Wolfe, 1975)."""

import math

from ..jit.kernels import kernel, outlined
from ..jit.lanes import fma, greater, lesser, sqrt
from ..jit.memory import copy
from .factors import refactor
from .layout import Settings, State
from .matrices import dot, forward, has
from .newton import solve_active_set
from .plugs import new_vector, parameters
from .sums import everyone


@kernel
def straddle_kink(s: State, settings: Settings) -> None:
    """Where the graph has no kink, a jump in b is rounding, as in (eᵃ − eᵇ)/(a − b) when a meets b."""
    if settings.smooth != everyone():
        _mix(s, settings)


@outlined
def _mix(s: State, settings: Settings) -> None:
    """If b jumps within a tiny step, mix it. The mixture runs along the kink, and is 0 at a minimum."""
    n, jump, solved = parameters(), new_vector(), new_vector()
    tiny = greater(sqrt(s.level.goal) * sqrt(s.newton.distance), 4.0 * s.level.goal)
    beside = s.step.predicted <= greater(tiny, 1e3 * s.level.resolution)  # a step within the tolerance
    if not beside or s.factors.orthogonal or s.progress.edge:  # a very narrow valley can pass for a kink
        return
    refactor(s, s.newton.held, 0.0)
    for j in range(n):
        jump[j] = 0.0 if has(s.newton.held, j) else s.there.gradient[j] - s.here.gradient[j]
    copy(n, jump, solved)
    length = forward(n, s.factor, solved)
    share = lesser(1.0, -dot(n, jump, s.newton.step) / length)
    if share > 0.0 and share * share * length > 1e-3 * s.newton.distance > s.step.predicted * 0.1:
        for j in range(n):
            s.here.gradient[j] = fma(share, jump[j], s.here.gradient[j])
        solve_active_set(s, settings, 0)
        s.region.radius = math.inf
