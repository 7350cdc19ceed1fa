"""Intervals and contours, from searches along rays."""

import math
from typing import Any, NamedTuple, cast

import numpy as np

from ...core import layout
from ...core.status import Status
from ...fitting.calls.addresses import address
from ...fitting.problem import Problem
from ...fitting.running import run
from ...jit import records
from ..noise import Noise
from ..reproduction import refit, reproduces
from .code import code
from .layout import BETTER, ENDS, GOING, Search

TIGHT = 1e-3  # a fit with a looser tolerance is finished first


class Interval(NamedTuple):
    """Each side ends at a "crossing" of the level, at a "bound", or at the "edge" of the model's validity.

    Or it is "open", and infinite: the data set no limit there.
    """

    lower: float
    upper: float
    lower_end: str
    upper_end: str


class Contour(NamedTuple):
    """A closed line, with a row for each point, and how each ends as for an `Interval`. Open ones are NaN."""

    points: np.ndarray
    ends: tuple[str, ...]


def _with_known_noise(problem: Problem, y: np.ndarray, best: np.ndarray) -> tuple[Problem, np.ndarray]:
    variance = best[records.offsets(layout.Outcome, len(problem.names))["variance"]]
    options = problem.options._replace(scale_errors=False)
    problem = problem.changed(weights=problem.parts.weights.scaled(variance), options=options)
    return problem, refit(problem, y, best)


class Profile:
    """About the optimum in an Outcome, out to a rise in cost of radius² times the variance of the noise."""

    def __init__(self, problem: Problem, y: np.ndarray, best: np.ndarray, radius: float) -> None:
        python, n = problem.model.kind == "python", len(problem.model.names)
        if problem.parts.priors and not problem.absolute:  # their weight is to stay as it is
            problem, best = _with_known_noise(problem, y, best)
        if python and not reproduces(problem, y, best):
            raise ValueError("the model no longer gives this result; has a value that it uses changed?")
        if problem.options.tolerance > TIGHT:
            best = refit(problem, y, best, tolerance=TIGHT)
        if problem.options.skip_nan and problem.code.recipe.correlated:  # leave the points out just once
            weights, options = problem.parts.weights, problem.options._replace(skip_nan=False)
            problem = problem.changed(weights=weights.without(np.isnan(y)), options=options)
            y = np.where(np.isnan(y), 0, y)
        self.problem, self.y, self.best, self.code = problem, y, best, code(n)
        self.state, places = np.zeros(self.code.length + problem.workspace), self.code.places
        self.address = address(self.state)
        self.numbers = cast(Any, self.state.data)
        self.words = self.numbers.cast("B").cast("q")
        self.code.attach(self.address, address(problem.plan), address(y), address(best))
        self.numbers[places["radius"]] = radius
        self.words[places["solve"]] = 0 if python else problem.code.solver.solve
        self.words[places["counts"]] = problem.code.recipe.likelihood in ("poisson", "binomial")
        if not problem.absolute and any(0 < best.item(n + j) < 1e-10 * abs(best.item(j)) for j in range(n)):
            floor = Noise(problem.parts, y).rounding ** 2  # exact data: rounding would drown the level
            self.numbers[places["variance"]] = max(self.numbers[places["variance"]], floor)

    def interval(self, j: int) -> Interval:
        """Row j of the covariance, over σ_j, is the way along the floor of the valley."""
        n, answer = len(self.problem.model.names), self.code.places["start"] + j
        row = address(self.best) + 8 * (records.offsets(layout.Outcome, n)["covariance"] + n * j)
        scale = 1 / self.best.item(n + j)
        if not scale:  # the error is not known
            axis = np.eye(n)[j]
            row, scale = address(axis), abs(self.best.item(j)) / 4 or 1.0
        lower_end, lower = self._follow(row, -scale, j, j), self.numbers[answer]
        upper_end, upper = self._follow(row, scale, j, j), self.numbers[answer]
        return Interval(lower, upper, lower_end, upper_end)

    def contour(self, pair: list[int], ways: np.ndarray) -> Contour:
        """`ways` has a row for each ray, and ends with the first again."""
        answer = np.add(pair, self.code.places["start"])
        rays = np.ascontiguousarray(ways[:-1])
        found = [(self._follow(address(way), 1.0, *pair), self.state[answer]) for way in rays]
        ends, points = zip(*found, found[0], strict=True)
        return Contour(np.where(np.equal(ends, "open")[:, None], np.nan, points), ends)

    def _follow(self, direction: int, scale: float, *held: int) -> str:
        self.code.follow(self.address, direction, scale, *held)
        while (end := self.words[self.code.places["end"]]) == GOING:
            self._refit_in_python()
            self.code.advance(self.address)
        if end >= len(ENDS):
            raise RuntimeError(self._failure(end))
        return ENDS[end]

    def _record(self) -> Any:
        return self.state[: self.code.length].view(records.dtype(Search, len(self.problem.model.names)))[0]

    def _refit_in_python(self) -> None:
        """With a problem whose records are those in the search."""
        own, places, record = self.problem.changed(), self.code.places, self._record()
        own.plan, own.settings = self.state[places["problem"] :], self.state[places["settings"] :]
        try:
            run(own, self.y, record["start"], self.state[places["outcome"] :])
        except ArithmeticError, ValueError:  # the model refuses this start
            record["outcome"]["status"], record["outcome"]["chi_square"] = Status.NOT_FINITE, math.inf

    def _failure(self, end: int) -> str:
        outcome = self._record()["outcome"]
        values = zip(self.problem.model.names, outcome["values"], strict=True)
        place = ", ".join(f"{name} = {value:.10g}" for name, value in values)
        if end == BETTER:
            return f"the profile found a better optimum than the fit's; fit again from {place}"
        status = Status(outcome["status"]).name
        return f"the profile cannot be followed: its last refit ended {status} at {place}; try bounds"
