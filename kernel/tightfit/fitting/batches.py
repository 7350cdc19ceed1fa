"""Running a problem on many curves, in threads."""

import contextlib
import math
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

import numpy as np

from ..core import layout
from ..jit import records
from .calls.plan import Plan
from .parameters import check_start
from .problem import Problem
from .running import new_table, refuse, run

POINTS_PER_THREAD, POINTS_PER_CHUNK = 1 << 15, 1 << 14
PATIENCE = 0.1  # seconds. On Windows, Ctrl-C does not end a wait


def run_many(problem: Problem, ys: np.ndarray, starts: np.ndarray | None, threads: int | None) -> np.ndarray:
    """The Outcome of each curve. They do not depend on the number of threads."""
    n, leading = len(problem.model.names), ys.shape[:-1]
    outcomes, fits = np.empty((*leading, records.slots(layout.Outcome, n))), math.prod(leading)
    if starts is not None and (starts.ndim == 1 or not fits):
        check_start(problem.model.names, problem.limits, starts, "starts")
    rows, results = ys.reshape(fits, problem.count), outcomes.reshape(fits, outcomes.shape[-1])
    each = None if starts is None or starts.ndim == 1 else starts.reshape(fits, n)
    if problem.in_python or (problem.code.recipe.correlated and problem.options.skip_nan):
        for k in range(fits):
            run(problem, rows[k], starts if each is None else each[k], results[k])
        return outcomes
    shares = ys.size // POINTS_PER_THREAD
    threads = min(threads or (min(_processors(), shares) if shares > 1 else 1), fits)
    if not _fit_rows(problem, rows, starts if each is None else each, results, threads):
        refuse(problem, starts, "starts")
    return outcomes


def _fit_rows(problem: Problem, ys: np.ndarray, starts: Any, outcomes: np.ndarray, threads: int) -> bool:
    """False if a start is refused."""
    fit = problem.code.builtins.fit
    if threads <= 1:
        return not len(ys) or fit(problem.plan, ys, starts, None, outcomes, new_table(problem), None, None)
    size = max(1, min(POINTS_PER_CHUNK // max(problem.count, 1), -(-len(ys) // threads)))
    chunks, turn, plan = iter(range(0, len(ys), size)), threading.Lock(), problem.plan.copy()
    cancelled = plan.view(records.dtype(Plan, len(problem.names)))["cancelled"]

    def take() -> int | None:
        with turn:
            return next(chunks, None)

    def work() -> None:
        table = new_table(problem)
        for first in iter(take, None):
            part = slice(first, first + size)
            start = starts[part] if np.ndim(starts) == 2 else starts
            if cancelled[0] or not fit(plan, ys[part], start, None, outcomes[part], table, None, None):
                cancelled[0] = 1
                return

    _share(work, threads, cancelled)
    return not cancelled[0]


def _processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _share(work: Callable[[], None], threads: int, cancelled: np.ndarray) -> None:
    """This thread works too, and is the one that sees Ctrl-C. An exception in any thread stops them all."""

    def guarded(job: Callable[[], None]) -> None:
        try:
            job()
        except BaseException:
            cancelled[0] = 1
            raise

    def lead() -> None:
        with contextlib.suppress(RuntimeError):  # no thread can start, as after the main one has ended
            for _ in range(threads - 1):
                others.append(pool.submit(guarded, work))
        work()
        while wait(others, PATIENCE).not_done:
            pass

    others: list[Future[None]] = []
    with ThreadPoolExecutor(threads - 1) as pool:
        guarded(lead)
    for other in others:
        other.result()
