"""Running a problem on one clean curve."""

import contextlib
import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any, NoReturn

import numpy as np

from ..compiler.programs import entries
from ..compiler.recipe import Recipe
from ..core import layout
from ..jit import records
from .calls.addresses import address
from .curves import fill, fill_first
from .parameters import check_start
from .problem import Problem

Observer = Callable[[np.ndarray], Any]  # of the solver's State, before each pass and after the last


def run(
    problem: Problem,
    y: np.ndarray,
    start: np.ndarray | None,
    out: np.ndarray,
    observer: Observer | None = None,
) -> None:
    """Fit one clean curve, and write its Outcome."""
    if not attempt(problem, y, start, out, observer):
        refuse(problem, start, "start")


def attempt(
    problem: Problem,
    y: np.ndarray,
    start: np.ndarray | None,
    out: np.ndarray,
    observer: Observer | None = None,
    table: np.ndarray | None = None,
) -> bool:
    """False if the start is bad, which the Outcome says too. `table` is for a caller that wants to see it."""
    table = np.zeros(problem.workspace) if table is None else table
    if problem.code.recipe.correlated and problem.options.skip_nan and np.isnan(y).any():
        problem = problem.changed(weights=problem.parts.weights.without(np.isnan(y)))
    if problem.in_python or observer:
        return _with_python(problem, y, start, out, observer, table)
    return problem.code.builtins.fit(problem.plan, y, start, None, out, table, None, None)


def seen_curve(problem: Problem, y: np.ndarray, values: np.ndarray) -> np.ndarray:
    """With errors in x: the curve that lies as many σ from each y as the point does from the model."""
    problem, table = (
        problem.changed(options=problem.options._replace(max_evaluations=1)),
        np.zeros(problem.workspace),
    )
    attempt(problem, y, values.copy(), np.zeros(problem.length), None, table)
    return table[: problem.count]


def refuse(problem: Problem, start: Any, argument: str) -> NoReturn:
    """Of clean arguments, compiled code refuses only a bad start."""
    check_start(problem.names, problem.limits, start, argument)
    raise AssertionError("the compiled fit refused arguments that were checked")


@cache
def _watcher() -> int:
    return entries("callback", {"watcher": "fitting.calls.callback:watcher"}, Recipe(1).sizes())["watcher"]


def _with_python(
    problem: Problem,
    y: np.ndarray,
    start: np.ndarray | None,
    out: np.ndarray,
    observer: Observer | None,
    workspace: np.ndarray,
) -> bool:
    """The same solver, which calls back before each pass."""
    n, record = len(problem.names), problem.record()
    table, moved = workspace, problem
    if problem.code.recipe.orthogonal:
        table, x = np.split(workspace, [problem.code.recipe.outputs * problem.stride])
        moved = problem.changed(x=problem.parts.x._replace(values=x[: problem.count]))
    kind = records.dtype(layout.State, n)
    room: Any = ctypes.c_char * kind.itemsize
    views: list[np.ndarray] = []
    calls_model = problem.model.kind == "python" and problem.parts.role != "shared"
    sparing = calls_model and not (problem.code.recipe.orthogonal or problem.code.recipe.joint)

    def watch(place: int) -> None:
        if first := not views:
            state = np.frombuffer(room.from_address(place), kind).reshape(())
            nodes = state["differences"]
            if state["task"] == layout.GUESS:  # the fit's first pass will raise whatever the model does
                with contextlib.suppress(Exception):
                    fill(problem, table, state["trial"], nodes["above"], nodes["below"], True)
                return
            views.extend([state, state["trial"], nodes["above"], nodes["below"]])
        if problem.code.recipe.orthogonal and (wanted := views[0]["noise"]["wanted"]):
            above, below = views[2:] if wanted == layout.SLOPES else views[1:2] * 2
            fill(moved, table, views[1], above, below, True)
            return
        if first and sparing and views[0]["going"]:
            fill_first(problem, table, y, views[1], nodes)
        elif calls_model and views[0]["going"]:
            fill(problem, table, views[1], views[2], views[3], not first)
        if observer:
            observer(views[0])

    with np.errstate(all="ignore"):
        settings = _guessed(problem, y, start) if problem.python_guess else problem.settings
        record["settings"], record["y"], record["table"] = address(settings), address(y), address(workspace)
        record["watcher"], record["watch"] = _watcher(), id(watch)
        problem.code.solver.call(address(record), address(start), address(out))
    return bool(
        out[: records.slots(layout.Outcome, n)].view(records.dtype(layout.Outcome, n))["culprit"]
        != layout.BAD_START
    )


def _guessed(problem: Problem, y: np.ndarray, start: np.ndarray | None) -> np.ndarray:
    """The settings, with the answer of a guess in Python as their defaults."""
    settings = problem.settings.copy()
    if start is None or np.isnan(start).any() or problem.code.recipe.tracking:
        defaults = settings.view(records.dtype(layout.Settings, len(problem.names)))[0]["default"]
        guessed = defaults.copy()
        problem.python_guess(
            problem.parts.x.values.copy(), y.copy(), guessed[: len(guessed) - problem.parts.introduced]
        )
        guessed[list(problem.parts.kept)] = np.nan
        np.copyto(defaults, guessed, where=np.isfinite(guessed))
    return settings
