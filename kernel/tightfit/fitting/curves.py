"""The model's curve and its derivatives at every point, as the solver sees them."""

from typing import Any

import numpy as np

from ..core import layout
from ..jit.records import blank
from .calls.addresses import address
from .problem import Problem


def fill(problem: Problem, table: np.ndarray, values: Any, above: Any, below: Any, lenient: bool) -> None:
    """The table of a Python model: f, then f with each parameter above, then below, for each channel.

    If `lenient`, a model that refuses its parameters gives NaN, so that the solver tries others.
    """
    n, count, x, function = len(values), problem.count, problem.parts.x.values, problem.model.function
    rows, arguments = table.reshape(problem.parts.channels, 1 + 2 * n, -1), list(values)
    for row, node in enumerate([values[0], *above, *below]):
        j = max(row - 1, 0) % n
        if row and node == values[j]:  # a fixed parameter
            continue
        arguments[j] = node
        try:
            f = function(x, *arguments)
        except (ArithmeticError, ValueError):
            if not (lenient or row):
                raise
            f = np.full(count, np.nan)
        arguments[j] = values[j]
        if f.shape != (count,):
            if f.size != count:
                raise ValueError(f"the model gives an array of shape {f.shape} for {count} points")
            f = f.reshape(count)
        if len(rows) == 2:
            rows[0, row, :count], rows[1, row, :count] = f.real, f.imag
        else:  # a real model may stray, as (−1.0)**0.5 does
            rows[0, row, :count] = np.where(f.imag == 0, f.real, np.nan) if f.dtype.kind == "c" else f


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
