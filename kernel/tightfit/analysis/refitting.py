"""The same data fitted again and again, with chosen parameters held, at little more than the kernel's cost."""

import math
from collections.abc import Sequence

import numpy as np

from ..core import layout
from ..core.status import Status
from ..fitting.options import DEFAULTS
from ..fitting.problem import Problem
from ..fitting.records import address
from ..fitting.running import run
from .noise import Noise

OPTIMAL = Status.CONVERGED.value, Status.UNDETERMINED.value
TOLERANCE = 3e-3  # in standard errors, so the cost is good to 1e-5
PLACES = {
    name: at - layout.slots(record, 1)
    for record in (layout.Settings, layout.Outcome)
    for name, at in layout.offsets(record, 1).items()
}  # from the end of a record, where the number of parameters does not move them


class Refit:
    """It has its own copy of the problem's settings, and rewrites their bounds in place."""

    def __init__(self, problem: Problem, y: np.ndarray) -> None:
        if problem.code.recipe.correlated and problem.options.skip_nan:
            options = problem.options._replace(skip_nan=False)  # or `run` would leave the points out afresh
            problem = problem.changed(weights=problem.parts.weights.without(np.isnan(y)), options=options)
            y = np.where(np.isnan(y), 0, y)
        n, own = len(problem.model.names), object.__new__(Problem)
        for name in Problem.__slots__:
            setattr(own, name, getattr(problem, name))
        own.settings, own.plan = problem.settings.copy(), problem.plan.copy()
        plan, places = own.plan.data.cast("B").cast("q"), layout.offsets(layout.Problem, n)
        plan[places["settings"]], plan[places["canonical"]] = address(own.settings), 0  # stay on one branch
        self._settings = own.settings.data
        self._settings[PLACES["tolerance"]] = TOLERANCE
        self._settings.cast("B").cast("q")[PLACES["max_evaluations"]] = DEFAULTS.max_evaluations
        self._problem, self._y, self._n = own, y.view(y.dtype.type), n  # unpickling makes another dtype
        self._start, self._out = np.empty(n), np.zeros(layout.slots(layout.Outcome, n))
        self._numbers = self._out.data
        self._words = self._numbers.cast("B").cast("q")

    def __call__(self, start: list[float], held: Sequence[int]) -> tuple[int, float, list[float]]:
        """The status, χ² and values. The start is moved inside the bounds, and is where `held` stay."""
        n, settings, (lower, upper), first = self._n, self._settings, self._problem.limits, self._start.data
        for j, value in enumerate(start):
            first[j] = lower[j] if value < lower[j] else upper[j] if value > upper[j] else value
        for j in held:
            settings[j] = settings[n + j] = first[j]
        try:
            run(self._problem, self._y, self._start, self._out)
        except (ArithmeticError, ValueError):  # a Python model refuses this start
            return Status.NOT_FINITE.value, math.inf, start
        finally:
            for j in held:
                settings[j], settings[n + j] = lower[j], upper[j]
        numbers = self._numbers
        return self._words[PLACES["status"]], numbers[PLACES["chi_square"]], numbers[:n].tolist()


def rounding(noise: Noise) -> float:
    """A generous limit on what rounding adds to √χ²."""
    return 1e-13 * float(np.linalg.norm(noise.whiten(noise.y, noise.y))) if noise.kind == "normal" else 0.0


def reproduces(problem: Problem, y: np.ndarray, buffer: np.ndarray) -> bool:
    """Whether a fit of y, from the values of this Outcome record, stays there and has its χ²."""
    outcome = buffer.view(layout.dtype(layout.Outcome, len(problem.model.names)))[0]
    values, optimal = outcome["values"].copy(), outcome["status"] in OPTIMAL
    if not np.isfinite(outcome["chi_square"]):
        return False
    passes = DEFAULTS.max_evaluations if optimal else 1
    buffer = np.zeros(len(buffer))
    run(problem.changed(options=problem.options._replace(max_evaluations=passes)), y, values, buffer)
    again, cost = buffer.view(outcome.dtype)[0], float(outcome["chi_square"])
    variance = 1.0 if problem.absolute else cost / max(outcome["dof"], 1)
    floor = rounding(Noise(problem.parts, y))
    tolerance = max(problem.options.tolerance, 1e-4)
    slack = (1e-3 + 10 * tolerance**2) * variance + floor * (floor + 2 * math.sqrt(cost))
    if problem.options.loss:  # its cost moves with its scale, which is found only to the tolerance
        slack += 10 * min(tolerance, 1e-2) * cost
    steady = (abs(again["values"] - values) <= 100 * tolerance * outcome["errors"]).all()
    close = abs(again["chi_square"] - cost) <= slack and again["dof"] == outcome["dof"]
    return bool(close and (steady or cost <= (1e3 * floor) ** 2))
