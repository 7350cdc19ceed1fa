"""Running a problem on one clean curve."""

from typing import Any, NoReturn

import numpy as np

from ..core import layout
from ..jit.records import blank
from .calls.addresses import address
from .curves import fill
from .parameters import check_start
from .problem import Problem


def run(problem: Problem, y: np.ndarray, start: np.ndarray | None, out: np.ndarray) -> None:
    """Fit one clean curve, and write its Outcome."""
    if problem.code.recipe.correlated and problem.options.skip_nan and np.isnan(y).any():
        problem = problem.changed(weights=problem.parts.weights.without(np.isnan(y)))
    if problem.model.kind == "python":
        done = _call_back(problem, y, start, out)
    else:
        done = problem.code.builtins.fit(problem.plan, y, start, None, out, new_table(problem), None, None)
    if not done:
        refuse(problem, start, "start")


def refuse(problem: Problem, start: Any, argument: str) -> NoReturn:
    """Of clean arguments, compiled code refuses only a bad start."""
    check_start(problem.names, problem.limits, start, argument)
    raise AssertionError("the compiled fit refused arguments that were checked")


def new_table(problem: Problem) -> np.ndarray | None:
    return np.zeros(problem.workspace) if problem.code.tabled else None


def begin(problem: Problem, y: np.ndarray, start: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    state, record = blank(layout.State, len(problem.model.names)), problem.record()
    record["y"] = address(y)
    problem.code.solver.begin(address(state), address(record), address(start))
    return state, record


def first_points(problem: Problem, ys: np.ndarray, starts: np.ndarray) -> None:
    """Write the solver's own start for each row of `ys` into that of `starts`."""
    state, record = blank(layout.State, len(problem.names)), problem.record()
    point, y, guess = state["point"], record["y"], problem.code.solver.begin
    places, first, size = (address(state), address(record), 0), address(ys), problem.count * ys.itemsize
    for k in range(len(ys)):
        y[()] = first + k * size
        guess(*places)
        starts[k] = point


def _call_back(problem: Problem, y: np.ndarray, start: np.ndarray | None, out: np.ndarray) -> bool:
    """The same solver, one pass at a time, with the model in Python."""
    (state, record), table, solver = (
        begin(problem, y, start),
        np.zeros(problem.workspace),
        problem.code.solver,
    )
    if state["culprit"] == layout.BAD_START:
        return False
    record["table"], places, phase = address(table), (address(state), address(record)), state["phase"]
    points, lenient = (state["trial"], state["differences"]["above"], state["differences"]["below"]), False
    with np.errstate(all="ignore"):
        while phase != layout.DONE:
            fill(problem, table, *points, lenient)
            solver.iterate(*places)
            lenient = True
    solver.report(places[0], address(problem.settings), address(out))
    return True
