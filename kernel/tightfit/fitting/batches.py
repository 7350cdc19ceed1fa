"""Running a problem on many curves, in threads."""

import contextlib
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait

import numpy as np

from ..jit import records
from .calls.plan import Plan
from .parameters import check_start
from .problem import Problem
from .running import attempt, refuse
from .stacks import Stack

POINTS_PER_THREAD, POINTS_PER_CHUNK = 1 << 15, 1 << 14
PATIENCE = 0.1  # seconds. On Windows, Ctrl-C does not end a wait


def run_many(
    problem: Problem, stack: Stack, threads: int | None = None, out: np.ndarray | None = None
) -> np.ndarray:
    """A row with the Outcome of each curve. They do not depend on the number of threads."""
    fits, starts = len(stack.ys), stack.starts
    outcomes = np.empty((fits, problem.length)) if out is None else out
    if starts is not None and starts.ndim == 1 and not (fits and problem.self_contained):
        check_start(problem.names, problem.limits, starts, "starts")
    if not problem.compiled or (stack.x is not None and problem.model.tied):
        for k in range(fits):
            own, y, start = stack.one(problem, k)
            attempt(own, y, start, outcomes[k])
        return outcomes
    if stack.ys.size <= POINTS_PER_CHUNK and threads in (None, 1):
        # Most need no cleaning and no scratch, and compiled code refuses the others at once.
        fit, plan, (ys, _, x, noise) = problem.code.builtins.fit, problem.plan, stack
        fitted = not fits or fit(plan, ys, starts, x, outcomes, None, None, noise)
        fitted = fitted or _fit(problem, plan, stack, outcomes, _scratch(problem))
    else:
        shares = max(stack.ys.size // POINTS_PER_THREAD, 1)
        fitted = not fits or _fit_chunks(problem, stack, outcomes, threads or min(_processors(), shares))
    if not fitted:
        refuse(problem, starts, "starts")
    return outcomes


def _scratch(problem: Problem) -> np.ndarray:
    return np.zeros(problem.workspace + problem.stride)


def _fit_chunks(problem: Problem, stack: Stack, outcomes: np.ndarray, threads: int) -> bool:
    """False if a start that all share is refused."""
    threads = min(threads, len(outcomes))
    size = max(1, min(POINTS_PER_CHUNK // max(problem.count, 1), -(-len(outcomes) // threads)))
    chunks, turn, plan = iter(range(0, len(outcomes), size)), threading.Lock(), problem.plan.copy()
    cancelled = plan.view(records.dtype(Plan, len(problem.names)))["cancelled"]

    def take() -> int | None:
        with turn:
            return next(chunks, None)

    def work() -> None:
        scratch = _scratch(problem)
        for first in iter(take, None):
            part = slice(first, first + size)
            if cancelled[0] or not _fit(problem, plan, stack.rows(part), outcomes[part], scratch):
                cancelled[0] = 1
                return

    _share(work, threads, cancelled) if threads > 1 else work()
    return not cancelled[0]


def _fit(problem: Problem, plan: np.ndarray, stack: Stack, outcomes: np.ndarray, scratch: np.ndarray) -> bool:
    ys, starts, x, noise = stack.clean()
    return problem.code.builtins.fit(plan, ys, starts, x, outcomes, scratch, None, noise)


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
