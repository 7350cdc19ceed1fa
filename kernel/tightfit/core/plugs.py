"""What the kernels leave open, for `tightfit.compiler` to fill in when it links a fit.

Sizes become constants and functions are inlined, so a fit pays nothing for the options it does not use.
"""

from typing import Any

from numba import types
from numba.types import boolean, float64, int64, none

from ..jit.lanes import lanes, mask
from ..jit.memory import RecordType, allocator, constant, external, floats, indirect, set_constant
from . import layout

parameters = constant("parameters")
channels = constant("channels")  # 2 for complex data
central = constant("central")  # whether derivatives are central differences
correlated = constant("correlated")  # whether the data have a covariance matrix
orthogonal = constant("orthogonal")  # whether they have errors in x
observed = constant("observed")  # whether errors come from H, which is wanted at the very optimum
likelihood = constant("likelihood")
outputs = constant("outputs")  # of the model, in all channels: f, then J or f at the nodes of differences
group = constant("group")  # how many blocks the model works on at once
tile = constant("tile")  # its edge, or 0 if the sums are few; see `products`
waiting = constant("waiting")  # the most blocks whose rows are kept
real_zeros, imaginary_zeros = set_constant("real_zeros"), set_constant("imaginary_zeros")  # columns of J
memo_row = constant("memo_row")  # 0 if the model has nothing to remember
sums_length = constant("sums")  # of those in use, in whole sets of lanes
state_length, outcome_length = constant("State"), constant("Outcome")

state, problem, outcome = RecordType(layout.State), RecordType(layout.Problem), RecordType(layout.Outcome)
settings, partial_sums = RecordType(layout.Settings), RecordType(layout.Sums, lanes)
lane_pointer = types.CPointer(lanes)

new_state = allocator(state, "State")
new_problem = allocator(problem, "Problem")
new_settings = allocator(settings, "Settings")
new_outcome = allocator(outcome, "Outcome")
new_partial_sums = allocator(partial_sums, "Sums")
new_vector = allocator(floats, "parameters")
new_triangle = allocator(floats, "triangle")
new_square = allocator(floats, "square")
new_factors = allocator(floats, "factors")
new_hoisted = allocator(floats, "hoisted")
new_group = allocator(lane_pointer, "group_outputs")
new_memo = allocator(floats, "memo")
new_rows = allocator(lane_pointer, "rows")
new_strip, new_tile = allocator(lane_pointer, "strip"), allocator(lane_pointer, "tile_area")
new_outputs = allocator(lane_pointer, "outputs")

# The model: see `compiler.front.emit`.
SIGNATURES = {
    "prepare": boolean(floats, floats, floats, floats, floats),
    "evaluate": none(floats, floats, floats, floats, int64, int64, mask, lane_pointer),
    "evaluate_group": boolean(floats, floats, floats, floats, int64, int64, lane_pointer),
    "remember": none(floats, floats, floats, floats, int64, int64),
    # Code that a `Problem` points to, and the solver's own entries.
    "sweep": none(state, problem),
    "block": none(state, problem, int64, lane_pointer),
    "guess": float64(problem, floats),
    "canonical": boolean(floats),
    "tie": float64(floats, floats, int64, floats),
    "watcher": boolean(state, problem),
    "run": int64(problem, floats, outcome),
    "solve": int64(problem, floats, floats, int64, floats, floats),
}


def _plug(name: str) -> Any:
    return external(f"tightfit.{name}", SIGNATURES[name])


prepare, evaluate, evaluate_group = _plug("prepare"), _plug("evaluate"), _plug("evaluate_group")
remember, run = _plug("remember"), _plug("run")

call_sweep, call_block = indirect(SIGNATURES["sweep"]), indirect(SIGNATURES["block"])
call_run, call_watcher = indirect(SIGNATURES["run"]), indirect(SIGNATURES["watcher"])
call_tie = indirect(SIGNATURES["tie"])
call_guess, call_canonical = indirect(SIGNATURES["guess"]), indirect(SIGNATURES["canonical"])
