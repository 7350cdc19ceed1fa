"""Errors in x, by orthogonal distance regression (Boggs, Byrd and Schnabel, 1987).

Each point moves by u of its σ_x, to the foot at which w r² + u² is least. With g = σ_x ∂f/∂x there, the
table is rewritten so that the residual is (r + g u)/√(1 + w g²), and J is divided by the same root. That
eliminates every u from the normal equations. Each sweep seeks the feet afresh, so the cost depends on the
parameters alone.
"""

import math

from ..jit.kernels import kernel, outlined
from ..jit.lanes import Lanes, first_lanes, fma, greater, load, load_some, some, spread, sqrt, store, where
from ..jit.linking import only_if
from ..jit.memory import Pointer, shifted
from ..jit.records import WIDTH
from .banded import stride
from .data import measured, total, weights
from .layout import NOTHING, SLOPES, VALUES, Problem, State
from .plugs import call_watcher, central, outputs
from .precision import EPSILON, SLACK
from .table import tabulate

MOVED, SHIFT, BEST, LEAST, ABOVE, BELOW = range(
    6
)  # rows: x; u, the best u so far and its cost; f on each side
MOST_STEPS = 30
POOR = 9.0  # the χ² of a point, at a start
CLOSE = 1e-10  # a distance to the foot, squared


@kernel
def _row(problem: Problem, which: int) -> Pointer:
    return shifted(problem.table, (outputs() + which) * stride(problem.count))


@only_if("orthogonal")
@kernel
def project_points(s: State, problem: Problem) -> None:
    """A poor start first gets an ordinary fit: with errors in x, even a straight line has false optima."""
    if not s.noise.ordinary:
        _find_feet(s, problem)
        first = s.evaluations == 1 and problem.settings.max_evaluations > 1
        s.noise.ordinary = first and _cost(problem) > POOR * problem.count
    if s.noise.ordinary:
        _clear(problem)
    if s.noise.ordinary or not problem.source:
        _look(s, problem, 0.0, SLOPES, problem.table)
    if not s.noise.ordinary:
        _rewrite(s, problem)


@only_if("orthogonal")
@kernel
def review_points(s: State) -> bool:
    """At an optimum. True if it was that of the ordinary fit."""
    ordinary, s.noise.ordinary = s.noise.ordinary != 0, 0
    return ordinary


@kernel
def _cost(problem: Problem) -> float:
    cost = spread(0.0)
    for i in range(0, problem.count, WIDTH):
        cost += where(weights(problem, i) > 0.0, load(_row(problem, LEAST), i), 0.0)
    return total(cost)


@kernel
def _clear(problem: Problem) -> None:
    for i in range(0, problem.count, WIDTH):
        store(_row(problem, SHIFT), i, spread(0.0))
        store(_row(problem, BEST), i, spread(0.0))
        store(_row(problem, LEAST), i, spread(math.inf))


@kernel
def _find_feet(s: State, problem: Problem) -> None:
    _clear(problem)
    for step in range(MOST_STEPS):
        _look(s, problem, 1.0, VALUES, _row(problem, ABOVE))
        _look(s, problem, -1.0, VALUES, _row(problem, BELOW))
        _look(s, problem, 0.0, VALUES, problem.table)
        if step == MOST_STEPS - 1 or not _advance(s, problem):
            break


@kernel
def _place(s: State, problem: Problem, i: int, side: float) -> tuple[Lanes, Lanes, Lanes]:
    """x, where a point has moved to or a small step beside that, and σ_x."""
    live = first_lanes(problem.count - i)
    x, sigma = load_some(problem.x, i, live, 0.0), load_some(problem.sigma_x, i, live, 0.0)
    nudge = where(
        sigma > 0.0, greater(math.sqrt(math.sqrt(s.level.epsilon)) * sigma, SLACK * EPSILON * abs(x)), 0.0
    )
    return x, fma(side, nudge, fma(load(_row(problem, SHIFT), i), sigma, x)), sigma


@outlined
def _look(s: State, problem: Problem, side: float, wanted: int, f: Pointer) -> None:
    """Fill the table at the moved points, and keep its first row."""
    x = problem.x
    for i in range(0, problem.count, WIDTH):
        store(_row(problem, MOVED), i, _place(s, problem, i, side)[1])
    problem.x, s.noise.wanted = _row(problem, MOVED), wanted
    if problem.source:
        tabulate(s, problem)
    else:
        call_watcher(problem.watcher, s, problem)
    problem.x, s.noise.wanted = x, NOTHING
    for i in range(0, problem.count, WIDTH):
        store(f, i, load(problem.table, i))


@kernel
def _local(s: State, problem: Problem, i: int) -> tuple[Lanes, Lanes, Lanes, Lanes, Lanes]:
    """w, r, u as rounding has left it, and the first and second derivatives of f by u."""
    x, middle, sigma = _place(s, problem, i, 0.0)
    f, w = load(problem.table, i), weights(problem, i) * (1.0 / problem.settings.unit)
    up = (_place(s, problem, i, 1.0)[1] - middle) / sigma
    down = (middle - _place(s, problem, i, -1.0)[1]) / sigma
    above, below = (load(_row(problem, ABOVE), i) - f) / up, (f - load(_row(problem, BELOW), i)) / down
    moves = (sigma > 0.0) & (w > 0.0)
    u, g = where(moves, (middle - x) / sigma, 0.0), where(moves, 0.5 * (above + below), 0.0)
    return w, measured(problem.y, problem.count - i, i, 0) - f, u, g, where(moves, (above - below) / up, 0.0)


@outlined
def _advance(s: State, problem: Problem) -> bool:
    """Newton's step for each point, or half the way back if its cost rose. True if any is not at its foot."""
    going = False
    for i in range(0, problem.count, WIDTH):
        w, r, u, g, bend = _local(s, problem, i)
        best, least, cost = load(_row(problem, BEST), i), load(_row(problem, LEAST), i), fma(w * r, r, u * u)
        stiffness, better = fma(w * g, g, 1.0), cost <= least
        step = where(
            better, (w * r * g - u) / greater(stiffness - w * r * bend, 0.25 * stiffness), 0.5 * (best - u)
        )
        f = load(problem.table, i) * (SLACK * s.level.epsilon)
        far = step * step * stiffness > fma(w * f, f, CLOSE * (1.0 + where(better, cost, least)))
        going |= some(far)
        store(_row(problem, BEST), i, where(better, u, best))
        store(_row(problem, LEAST), i, where(better, cost, least))
        store(_row(problem, SHIFT), i, where(far, u + step, load(_row(problem, SHIFT), i)))
    return going


@kernel
def _rewrite(s: State, problem: Problem) -> None:
    for i in range(0, problem.count, WIDTH):
        w, r, u, g, _ = _local(s, problem, i)
        share, before = 1.0 / sqrt(fma(w * g, g, 1.0)), load(problem.table, i)
        after = measured(problem.y, problem.count - i, i, 0) - share * fma(g, u, r)
        store(problem.table, i, after)
        for k in range(1, outputs()):
            place = k * stride(problem.count) + i
            entry = load(problem.table, place)
            store(problem.table, place, fma(share, entry - before, after) if central() else share * entry)
