"""Whether given data are those that a result came from."""

import math
from typing import Any

import numpy as np

from ..core import layout
from ..core.status import Status
from ..fitting.options import DEFAULTS
from ..fitting.problem import Problem
from ..fitting.running import run
from ..jit import records
from .noise import Noise


def refit(problem: Problem, y: np.ndarray, buffer: np.ndarray, **options: Any) -> np.ndarray:
    """The Outcome of a fit that starts from the values of another."""
    options, again = {"max_evaluations": DEFAULTS.max_evaluations} | options, np.zeros(len(buffer))
    start, data = buffer[: len(problem.model.names)].astype(float), y.astype(y.dtype.type)
    run(problem.changed(options=problem.options._replace(**options)), data, start, again)
    return again


def reproduces(problem: Problem, y: np.ndarray, buffer: np.ndarray) -> bool:
    """Whether a fit of y, from the values of this Outcome, stays there and has its χ²."""
    outcome = buffer.view(records.dtype(layout.Outcome, len(problem.model.names)))[0]
    cost, optimal = float(outcome["chi_square"]), outcome["status"] in (Status.CONVERGED, Status.UNDETERMINED)
    if not math.isfinite(cost):
        return False
    again = refit(problem, y, buffer, **{} if optimal else {"max_evaluations": 1}).view(outcome.dtype)[0]
    variance = 1.0 if problem.absolute else cost / max(outcome["dof"], 1)
    floor, tolerance = Noise(problem.parts, y).rounding, max(problem.options.tolerance / 10, 1e-4)
    slack = (1e-3 + 10 * tolerance**2) * variance + floor * (floor + 2 * math.sqrt(cost))
    if problem.options.loss:  # its cost moves with its scale, which is found only to the tolerance
        slack += 10 * min(tolerance, 1e-2) * cost
    steady = (abs(again["values"] - outcome["values"]) <= 100 * tolerance * outcome["errors"]).all()
    close = abs(again["chi_square"] - cost) <= slack and again["dof"] == outcome["dof"]
    return bool(close and (steady or cost <= (1e3 * floor) ** 2))
