"""The model's curve and its derivatives at every point, as the solver sees them."""

import math
from typing import Any

import numpy as np

from ..core import layout
from ..core.precision import NOISIEST
from ..jit.records import blank
from .calls.addresses import address
from .problem import Problem

NARROWING = 2.0**-7  # of a first step, if it goes to one side only


def fill(problem: Problem, table: np.ndarray, values: Any, above: Any, below: Any, lenient: bool) -> None:
    """The table of a Python model: f, then f with each parameter above, then below, for each channel.

    If `lenient`, a model that refuses its parameters gives NaN, so that the solver tries others.
    """
    f = _call(problem, list(values), lenient)
    _write(problem, table, [f, *_at_nodes(problem, values, f, above, below)])


def fill_first(problem: Problem, table: np.ndarray, y: np.ndarray, values: Any, nodes: Any) -> None:
    """As `fill`, but with one side only if the start is good and the model smooth.

    One more call, with every parameter moved twice as far, shows the noise and the bend of all columns.
    `nodes` is the solver's `Differences`.
    """
    f, above, below = _call(problem, list(values), False), nodes["above"], nodes["below"]
    nodes["sparing"] = 1
    if _norm(y - f) < 0.5 * _norm(y - y.sum() / len(y)):
        near = values + NARROWING * (above - values)
        sides = _at_nodes(problem, values, f, near)
        rises = [side - f for side in sides if side is not f]
        bend = _call(problem, list(near + (near - values)), True) - f - 2 * sum(rises)
        if _norm(bend) < NOISIEST * min(map(_norm, rises), default=0.0):
            above[:], below[:], nodes["sided"] = near, values, 1
            nodes["width"] *= NARROWING
            _write(problem, table, [f, *sides, *[f] * len(sides)])
            return
    _write(problem, table, [f, *_at_nodes(problem, values, f, above, below)])


def _norm(vector: np.ndarray) -> float:
    return math.sqrt(np.vdot(vector, vector).real)


def _call(problem: Problem, arguments: list[float], lenient: bool) -> np.ndarray:
    try:
        f = problem.model.function(problem.parts.x.values, *arguments)
    except ArithmeticError, ValueError:
        if not lenient:
            raise
        return np.full(problem.count, np.nan)
    if f.size != problem.count:
        raise ValueError(f"the model gives an array of shape {f.shape} for {problem.count} points")
    if problem.parts.channels == 2:
        return f.astype(complex).ravel()
    if f.dtype.kind == "c":  # a real model may stray, as (−1.0)**0.5 does
        f = np.where(f.imag == 0, f.real, np.nan)
    return f.astype(float).ravel()  # a copy, since the model may use its array again


def _at_nodes(problem: Problem, values: Any, f: np.ndarray, *sides: Any) -> list[np.ndarray]:
    """A node at the parameter's own value takes no call."""
    own = list(values)
    return [
        f if node == own[j] else _call(problem, [*own[:j], node, *own[j + 1 :]], True)
        for nodes in sides
        for j, node in enumerate(nodes)
    ]


def _write(problem: Problem, table: np.ndarray, curves: list[np.ndarray]) -> None:
    rows = table.reshape(problem.parts.channels, len(curves), -1)[..., : problem.count]
    rows[:] = (np.real(curves), np.imag(curves)) if len(rows) == 2 else curves


def _outputs(problem: Problem, values: np.ndarray) -> np.ndarray:
    recipe, above, below = problem.code.recipe, values, values
    table = np.zeros((problem.code.table_rows or recipe.outputs, problem.stride))
    if problem.model.kind == "python":
        with np.errstate(all="ignore"):
            fill(problem, table, values, above, below, lenient=False)
    else:
        state, record = blank(layout.State, len(values)), problem.record()
        state["trial"], state["differences"]["above"], state["differences"]["below"] = values, above, below
        record["table"] = address(table)
        problem.code.solver.tabulate(address(state), address(record))
    rows = table[: recipe.outputs].reshape(
        recipe.channels, recipe.outputs // recipe.channels, problem.stride
    )[..., : problem.count]
    return rows[0] + 1j * rows[1] if recipe.channels == 2 else rows[0]


def curve(problem: Problem, values: np.ndarray) -> np.ndarray:
    return _outputs(problem, values)[0].copy()


def jacobian(problem: Problem, values: np.ndarray) -> np.ndarray:
    """The exact ∂f/∂p of a traced model, a row for each parameter."""
    return _outputs(problem, values)[1:]
