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
from .curves import fill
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
    if problem.code.recipe.correlated and problem.options.skip_nan and np.isnan(y).any():
        problem = problem.changed(weights=problem.parts.weights.without(np.isnan(y)))
    if problem.in_python or observer:
        done = _with_python(problem, y, start, out, observer)
    else:
        done = problem.code.builtins.fit(problem.plan, y, start, None, out, new_table(problem), None, None)
    if not done:
        refuse(problem, start, "start")


def refuse(problem: Problem, start: Any, argument: str) -> NoReturn:
    """Of clean arguments, compiled code refuses only a bad start."""
    check_start(problem.names, problem.limits, start, argument)
    raise AssertionError("the compiled fit refused arguments that were checked")


def new_table(problem: Problem) -> np.ndarray | None:
    return np.zeros(problem.workspace) if problem.workspace else None


@cache
def _watcher() -> int:
    return entries("callback", {"watcher": "fitting.calls.callback:watcher"}, Recipe(1).sizes())["watcher"]


def _with_python(
    problem: Problem, y: np.ndarray, start: np.ndarray | None, out: np.ndarray, observer: Observer | None
) -> bool:
    """The same solver, which calls back before each pass."""
    n, record, table = len(problem.names), problem.record(), np.zeros(problem.workspace)
    kind = records.dtype(layout.State, n)
    room: Any = ctypes.c_char * kind.itemsize
    views: list[np.ndarray] = []

    def watch(place: int) -> None:
        if first := not views:
            state = np.frombuffer(room.from_address(place), kind).reshape(())
            nodes = state["differences"]
            if state["task"] == layout.GUESS:  # the fit's first pass will raise whatever the model does
                with contextlib.suppress(Exception):
                    fill(problem, table, state["trial"], nodes["above"], nodes["below"], True)
                return
            views.extend([state, state["trial"], nodes["above"], nodes["below"]])
        if problem.model.kind == "python" and views[0]["going"]:
            fill(problem, table, views[1], views[2], views[3], not first)
        if observer:
            observer(views[0])

    with np.errstate(all="ignore"):
        settings = _guessed(problem, y, start) if problem.python_guess else problem.settings
        record["settings"], record["y"], record["table"] = address(settings), address(y), address(table)
        record["watcher"], record["watch"] = _watcher(), id(watch)
        problem.code.solver.call(address(record), address(start), address(out))
    return bool(
        out[: records.slots(layout.Outcome, n)].view(records.dtype(layout.Outcome, n))["culprit"]
        != layout.BAD_START
    )


def _guessed(problem: Problem, y: np.ndarray, start: np.ndarray | None) -> np.ndarray:
    """The settings, with the answer of a guess in Python as their defaults."""
    settings = problem.settings.copy()
    if start is None or np.isnan(start).any():
        defaults = settings.view(records.dtype(layout.Settings, len(problem.names)))[0]["default"]
        guessed = defaults.copy()
        problem.python_guess(problem.parts.x.values.copy(), y.copy(), guessed)
        guessed[list(problem.parts.kept)] = np.nan
        np.copyto(defaults, guessed, where=np.isfinite(guessed))
    return settings
