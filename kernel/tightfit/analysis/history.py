"""The passes of a fit, from making it again while Python watches. A fit itself records nothing."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..core import layout
from ..fitting.problem import Problem
from ..fitting.running import run
from ..jit import records

STEPS = {
    layout.NEWTON: "Gauss-Newton",
    layout.DAMPED: "damped",
    layout.LINEAR: "linear",
    layout.SPLIT: "split",
}


class Pass(NamedTuple):
    point: np.ndarray  # where the sweep went
    cost: float
    distance: float  # to the optimum in standard errors, from the best point after this pass
    radius: float  # of the trust region, after this pass
    kind: str  # "start", a kind of step, "projection", "again", "nudge" or "errors"
    taken: bool  # whether the point became the best so far
    remark: str  # why not, for a step


class History(list[Pass]):
    def __init__(self, names: tuple[str, ...]) -> None:
        self.names = names

    def __repr__(self) -> str:
        rows = [("pass", "kind", *self.names, "cost", "distance", "radius", "")]
        for k, each in enumerate(self, 1):
            numbers = *(f"{value:.7g}" for value in (*each.point, each.cost)), f"{each.distance:.2g}"
            rows.append(
                (str(k), each.kind, *numbers, f"{each.radius:.2g}", "taken" if each.taken else each.remark)
            )
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in rows)


def states(problem: Problem, y: np.ndarray, outcome: Any) -> list[Any]:
    """The solver's State before each pass and after the last. The fit must end on this Outcome again."""
    seen: list[Any] = []
    again = records.blank(layout.Outcome, len(problem.names))
    run(problem, y, outcome["start"].copy(), again.reshape(1).view(float), lambda s: seen.append(s.copy()))
    if not np.array_equal(again["values"], outcome["values"], equal_nan=True):
        raise ValueError("the fit does not come out the same again; has a value that the model uses changed?")
    return seen


def history(problem: Problem, y: np.ndarray, outcome: Any) -> History:
    passes, unit = History(problem.names), problem.parts.weights.unit
    for before, after in pairwise(states(problem, y, outcome)):
        kind, level = _kind(before), after["level"]
        taken = kind != "errors" and (after["point"] == before["trial"]).all()
        taken &= kind != "nudge" or bool((before["point"] != before["trial"]).any())
        with np.errstate(all="ignore"):
            distance = float(np.sqrt(after["newton"]["distance"] / level["variance"]))
        cost = float(after["there"]["cost"] / unit)
        radius = float(after["region"]["radius"] / math.sqrt(unit))
        remark = "" if taken or kind in ("nudge", "errors") else _remark(before, after)
        passes.append(Pass(before["trial"].copy(), cost, distance, radius, kind, bool(taken), remark))
    return passes


def _kind(state: Any) -> str:
    """Of the pass that the solver waits for."""
    if state["task"] == layout.STEP:
        return "projection" if state["step"]["projections"] else STEPS[int(state["step"]["kind"])]
    return {layout.NUDGE: "nudge", layout.ERRORS: "errors"}.get(
        int(state["task"]), "again" if state["evaluations"] else "start"
    )


def _remark(before: Any, after: Any) -> str:
    if after["step"]["projections"] > before["step"]["projections"]:
        return "the linear parameters are off"
    ratio = after["region"]["ratio"]
    return "not finite" if ratio != ratio else "a column collapsed" if ratio == -math.inf else "the cost rose"
