"""When no step makes progress."""

import math

from ...jit.kernels import kernel, outlined
from ...jit.lanes import fma, greater, lesser
from ..layout import CLOSE, DONE, PLAN, State
from ..matrices import copy, dot, forward, has
from ..plugs import new_vector, parameters
from ..status import Status
from .factors import refactor
from .steps import NEAR, faint, near

MOST_STALLS = 40


@outlined
def rescue(s: State) -> int:
    """Accept a point that is as good as rounding allows. Otherwise try what is left, and then give up."""
    if near(s):
        s.distance = 0.0
        return CLOSE
    progress = s.here.cost < s.stall_cost - s.resolution
    runaway = faint(s) & ~s.lost & ~s.trusted
    s.stalls += 1
    s.radius = s.last_distance = math.inf
    if s.stalls <= MOST_STALLS:
        if runaway:
            s.lost |= runaway
            return PLAN
        beside = s.beyond_distance <= greater(NEAR * s.variance, 1e3 * s.resolution)
        if beside and not s.orthogonal and _straddle_kink(s):  # a very narrow valley can pass for a kink
            return PLAN
        if progress:  # the scale may remember a point far away
            s.stall_cost = s.here.cost
            for j in range(parameters()):
                s.scale[j] = 0.0
            return PLAN
        if s.orthogonal and not s.doubt:  # several parameters may be running away together
            s.doubt = 1e-9
            return PLAN
    s.status = Status.STALLED.value
    return DONE


@kernel
def _straddle_kink(s: State) -> bool:
    """If b jumps just beside this point, replace it by the shortest mixture of the two: that runs along
    the kink, and vanishes at a minimum on it."""
    n, jump, solved = parameters(), new_vector(), new_vector()
    s.beyond_distance = math.inf
    refactor(s, s.held, 0.0)
    for j in range(n):
        jump[j] = 0.0 if has(s.held, j) else s.beyond[j] - s.here.gradient[j]
    copy(n, jump, solved)
    size = forward(n, s.factor, solved)
    share = lesser(1.0, -dot(n, jump, s.newton) / size)
    if not share * share * size > 1e-3 * s.distance or share < 0.0:
        return False
    for j in range(n):
        s.here.gradient[j] = fma(share, jump[j], s.here.gradient[j])
    return True
