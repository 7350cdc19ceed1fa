"""Running a problem on data: one curve or many."""

import math
import os
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..core import layout
from .arrays import fits_shape, numbers
from .curves import fill
from .parameters import as_start, by_name, check_start, index
from .problem import Problem
from .records import address, blank

POINTS_PER_THREAD, POINTS_PER_CHUNK = 1 << 15, 1 << 16


def take_data(problem: Problem, y: Any, many: bool = False) -> tuple[Problem, np.ndarray]:
    """Clean data, which may be the caller's own array, and the problem that suits them.

    Points to leave out are NaN, and the problem skips those. Then any other NaN becomes inf, to stay invalid.
    """
    name, x = "ys" if many else "y", problem.parts.x
    if problem.parts.channels == 1 and problem.model.kind == "python" and np.iscomplexobj(y):
        problem = problem.changed(channels=2)
    values, mask = numbers(name, y, complex if problem.parts.channels == 2 else float)
    if problem.parts.channels == 2 and not np.iscomplexobj(y):
        raise TypeError(
            f"the model is complex and {name} is real; fit the model's real part or its magnitude"
        )
    shape = (*_leading(problem, name, values.shape, many), problem.count)
    values = values.reshape(shape)
    if mask is None and x.missing is None:
        return problem, values
    left_out = (False if mask is None else mask.reshape(shape)) | (False if x.missing is None else x.missing)
    if not problem.options.skip_nan:
        values = np.where(np.isnan(values), np.inf, values)
        problem = problem.changed(options=problem.options._replace(skip_nan=True))
    return problem, np.where(left_out, np.nan, values)


def _leading(problem: Problem, name: str, given: tuple[int, ...], many: bool) -> tuple[int, ...]:
    shape, count = problem.parts.x.shape, problem.count
    if not many and (given == (count,) or fits_shape(given, problem.parts.x)):
        return ()
    for rank in dict.fromkeys((len(shape), 1, 2) if many else ()):
        if len(given) >= rank and fits_shape(given[-rank:], problem.parts.x):
            return given[:-rank]
    x = problem.parts.x.values
    hint = (
        "; its last axis must run over the points"
        if many
        else "; use fit_many for several curves" * (given[-1:] == (count,))
    )
    rows = f" in each of its {len(x)} rows" if x.ndim > 1 else ""
    raise ValueError(f"{name} has shape {given}, but x has {count} points{rows}{hint}")


def take_start(problem: Problem, start: Any, y: np.ndarray) -> np.ndarray | None:
    """One start for all, or one for each curve. What a dict leaves out comes from the guess or the defaults."""
    names, leading = problem.model.names, y.shape[:-1]
    argument = "starts" if leading else "start"
    if start is None and not problem.python_guess:
        return None
    start = {} if start is None else start
    if by_name(start):
        given = {
            index(names, name, argument): numbers(f"{argument}[{name!r}]", v)[0] for name, v in start.items()
        }
        start = np.zeros((*leading, len(names)))
        if any(free and j not in given for j, free in enumerate(problem.limits.free)):
            for place in np.ndindex(leading):
                start[place] = _guess(problem, y[place])
        for j, value in given.items():
            if value.shape not in ((), leading):
                raise ValueError(f"{argument}[{names[j]!r}] has shape {value.shape}, not {leading}")
            start[..., j] = value
    values = as_start(names, start, argument)
    if values.shape[:-1] not in ((), leading):
        raise ValueError(f"{argument} has shape {values.shape}, not {(*leading, len(names))}")
    return values


def _guess(problem: Problem, y: np.ndarray) -> np.ndarray:
    if not problem.python_guess:
        return _begin(problem, y, None)[0]["point"]
    start = np.array(problem.model.defaults)
    with np.errstate(all="ignore"):
        problem.python_guess(problem.parts.x.values.copy(), y.copy(), start)
    return np.clip(np.where(np.isfinite(start), start, problem.model.defaults), *problem.limits)


def run(problem: Problem, y: np.ndarray, start: np.ndarray | None, out: np.ndarray) -> None:
    """Fit one clean curve, and write its Outcome."""
    if problem.code.recipe.correlated and problem.options.skip_nan and np.isnan(y).any():
        problem = problem.changed(weights=problem.parts.weights.without(np.isnan(y)))
    if problem.model.kind == "python":
        done = _call_back(problem, y, start, out)
    else:
        done = problem.code.solver.fit(problem.plan, y, start, None, out, _table(problem), None, None)
    if not done:
        assert start is not None
        check_start(problem.model.names, problem.limits, start)
        raise AssertionError("the compiled fit refused arguments that were checked")


def _table(problem: Problem) -> np.ndarray | None:
    return np.zeros(problem.workspace) if problem.code.tabled else None


def _begin(problem: Problem, y: np.ndarray, start: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    state, record = blank(layout.State, len(problem.model.names)), problem.record()
    record["y"] = address(y)
    problem.code.solver.begin(address(state), address(record), address(start))
    return state, record


def _call_back(problem: Problem, y: np.ndarray, start: np.ndarray | None, out: np.ndarray) -> bool:
    """The same solver, one pass at a time, with the model in Python."""
    (state, record), table, solver = (
        _begin(problem, y, start),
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


def run_many(problem: Problem, ys: np.ndarray, starts: np.ndarray | None, threads: int | None) -> np.ndarray:
    """The Outcome of each curve. They do not depend on the number of threads."""
    n, leading = len(problem.model.names), ys.shape[:-1]
    outcomes, fits = np.zeros((*leading, layout.slots(layout.Outcome, n))), math.prod(leading)
    if starts is not None and (starts.ndim == 1 or not fits):
        check_start(problem.model.names, problem.limits, starts, "starts")
    rows, results = ys.reshape(fits, problem.count), outcomes.reshape(fits, outcomes.shape[-1])
    each = None if starts is None or starts.ndim == 1 else starts.reshape(fits, n)
    if problem.model.kind == "python" or (problem.code.recipe.correlated and problem.options.skip_nan):
        for k in range(fits):
            run(problem, rows[k], starts if each is None else each[k], results[k])
        return outcomes
    threads = threads or max(1, min(_processors(), ys.size // POINTS_PER_THREAD))
    size = (
        max(1, min(POINTS_PER_CHUNK // max(problem.count, 1), -(-fits // threads)))
        if threads > 1
        else max(fits, 1)
    )
    chunks, plan = iter(range(0, fits, size)), problem.plan.copy()
    cancelled = plan.view(layout.dtype(layout.Plan, n))["cancelled"]

    def work(chunks: Iterator[int]) -> None:
        table, fit = _table(problem), problem.code.solver.fit
        for first in chunks:
            part = slice(first, first + size)
            start = starts if each is None else each[part]
            if cancelled[0] or not fit(plan, rows[part], start, None, results[part], table, None, None):
                cancelled[0] = 1
                return

    _share(work, chunks, min(threads, fits), cancelled)
    if cancelled[0]:
        assert starts is not None
        check_start(problem.model.names, problem.limits, starts, "starts")
        raise AssertionError("the compiled fit refused arguments that were checked")
    return outcomes


def _processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _share(work: Any, chunks: Iterator[int], threads: int, cancelled: np.ndarray) -> None:
    """This thread works too, and is the one that sees Ctrl-C."""
    others = [threading.Thread(target=work, args=(chunks,)) for _ in range(threads - 1)]
    try:
        for other in others:
            other.start()
        work(chunks)
        for other in others:
            other.join()
    except BaseException:
        cancelled[0] = 1
        raise
