"""The user's own part of a sum. It is the model itself, with the amplitude of every ready part at 0."""

from ...core.data import weights
from ...core.layout import GUESS
from ...core.matrices import has
from ...core.plugs import call_block, call_watcher, central, new_outputs, new_state, parameters
from ...core.precision import SINGLE
from ...jit.kernels import kernel, outlined
from ...jit.lanes import LanePointer, Lanes, where
from ...jit.linking import only_if
from ..forms import Guess
from . import form

NUDGE = 1e-3 if SINGLE else 1e-6  # of forward differences


@kernel
def _harmless(s: Guess, j: int) -> float:
    """A value at which a ready part is finite, and so vanishes."""
    if has(form.lengths() & ~form.bases(), j):
        return abs(s.low) + s.span
    return 0.0 if has(form.linear(), j) else s.low if has(form.places(), j) else 1.0


@only_if("form_others")
@outlined
def own_part(s: Guess, i: int, slopes: LanePointer) -> Lanes:
    """A model that runs in Python fills its table when the watcher asks."""
    problem, state, out = s.problem, new_state(), new_outputs()
    nodes, kept = state.differences, weights(problem, i) > 0.0
    state.task, stale = GUESS, False
    for j in range(parameters()):
        state.trial[j] = nodes.below[j] = p = s.point[j] if has(form.own(), j) else _harmless(s, j)
        nodes.above[j] = p + NUDGE * (abs(p) if p else 1.0) if has(form.own(), j) else p
        stale, s.tabled[j] = stale or s.tabled[j] != p, p
    if stale and problem.watcher and not problem.source:
        call_watcher(problem.watcher, state, problem)
    call_block(problem.source if problem.source else problem.block, state, problem, i, out)
    for j in range(parameters()):
        if has(form.own(), j):
            slope = (out[1 + j] - out[0]) / (nodes.above[j] - state.trial[j]) if central() else out[1 + j]
            slopes[j] = where(kept, slope / s.height, 0.0)
    return where(kept, out[0] / s.height, 0.0)
