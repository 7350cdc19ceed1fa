"""Profile likelihood: how far parameters can move, with the others refitted, before the cost rises too much."""

import math
from typing import NamedTuple

import numpy as np

from ..core.status import Status
from ..fitting.problem import Problem
from .noise import Noise
from .refitting import OPTIMAL, PLACES, Refit, reproduces, rounding

CROSSING, BOUND, EDGE, OPEN = "crossing", "bound", "edge", "open"
FARTHEST = 1e6  # standard errors; a profile that is still low there is open
CLOSE = 1e-3  # a last correction of this fraction is applied without a refit, and errs by far less
LOWER = 0.02  # a fall in cost that is not the solver's tolerance, in units of the variance
MOST_REFITS = 300


class Interval(NamedTuple):
    """Each side ends at a "crossing" of the level, at a "bound", or at the "edge" of where the model is valid.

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


class Profile:
    """About one optimum. The level is a rise in cost of radius² times the variance of a weighted residual."""

    def __init__(self, problem: Problem, y: np.ndarray, outcome: np.ndarray) -> None:
        if problem.model.kind == "python" and not reproduces(problem, y, outcome):
            raise ValueError("the model no longer gives this result; has a value that it uses changed?")
        numbers, n = outcome.tolist(), len(problem.model.names)
        self.refit, self.problem, self.values = Refit(problem, y), problem, numbers[:n]
        self.cost, self.variance = numbers[PLACES["chi_square"]], numbers[PLACES["variance"]]
        if problem.options.tolerance > CLOSE:
            _, self.cost, self.values = self.refit(self.values, ())
        if any(0 < numbers[n + j] < 1e-10 * abs(numbers[j]) for j in range(n)):  # perhaps exact data
            self.variance = max(
                self.variance, rounding(Noise(problem.parts, y)) ** 2 * (not problem.absolute)
            )

    def interval(self, j: int, covariances: list[float], radius: float) -> Interval:
        """`covariances` is row j of the covariance. Over σ_j, it is the way along the floor of the valley."""
        error = math.sqrt(covariances[j])
        if error == math.inf:
            way = [(k == j) * (abs(self.values[j]) / 4 or 1.0) for k in range(len(covariances))]
        else:
            way = [value / error for value in covariances]
        (lower,), lower_end = self.reach((j,), [-value for value in way], radius)
        (upper,), upper_end = self.reach((j,), way, radius)
        return Interval(lower, upper, lower_end, upper_end)

    def contour(self, pair: tuple[int, ...], ways: np.ndarray, radius: float) -> Contour:
        """`ways` has a row for each ray, and ends with the first again."""
        found = [self.reach(pair, way, radius) for way in ways[:-1].tolist()]
        places, ends = zip(*found, found[0], strict=True)
        return Contour(np.where(np.equal(ends, OPEN)[:, None], np.nan, places), ends)

    def reach(self, held: tuple[int, ...], way: list[float], radius: float) -> tuple[list[float], str]:
        """Where the held parameters stop, on the ray values + t way, and why."""
        values, (lower, upper), room, wall = self.values, self.problem.limits, math.inf, (0, 0.0)
        for j in held:
            bound = upper[j] if way[j] > 0 else lower[j]
            if way[j] and (bound - values[j]) / way[j] < room:
                room, wall = (bound - values[j]) / way[j], (j, bound)
        if room > 0 and radius < math.inf:
            t, end = self._search(held, way, radius, room)
        else:
            t, end = room, BOUND if room < math.inf else OPEN
        return [wall[1] if end == BOUND and j == wall[0] else values[j] + t * way[j] for j in held], end

    def _search(
        self, held: tuple[int, ...], way: list[float], radius: float, room: float
    ) -> tuple[float, str]:
        """Solve z(t) = radius by secants. z is the root of the rise in cost, so under 4.28 it is just t."""
        inner, outer, nearest = 0.0, math.inf, self.values  # the bracket, and the optimum at its inner end
        last, last_z, last_values, slope = 0.0, 0.0, self.values, way
        t, stride = min(radius, room), math.inf
        for _ in range(MOST_REFITS):
            guess = [value + (t - last) * rate for value, rate in zip(last_values, slope, strict=True)]
            for j in held:
                guess[j] = self.values[j] + t * way[j]
            status, z, found = self._rise(guess, held, radius)
            if not z < radius * (1.5 + CLOSE):  # the guess may be to blame, rather than the held values
                cautious = [guess[j] if j in held else value for j, value in enumerate(nearest)]
                status, z, found = min((status, z, found), self._rise(cautious, held, radius), key=_height)
            if z == math.inf:
                stride = (t - inner) / 2
                if stride < CLOSE / 10 * max(inner, CLOSE * radius):
                    return inner, self._edge(status, held, guess)
                t = inner + stride
                continue
            if z >= radius:
                outer = t
            elif t == room:
                return t, BOUND
            elif t > FARTHEST * radius and room == math.inf:
                return math.inf, OPEN
            else:
                inner, nearest, stride = t, found, 2 * stride
            ahead = t + (radius - z) * (t - last) / (z - last_z) if z != last_z else math.inf
            if abs(ahead - t) < CLOSE * t and abs(z - radius) < 10 * CLOSE * radius:
                return (ahead, CROSSING) if ahead < room else (room, BOUND)
            if outer - inner < CLOSE / 10 * inner:  # the profile jumps
                return outer, CROSSING
            if not inner < ahead < outer:
                ahead = (inner + outer) / 2
            slope = [(new - old) / (t - last) for new, old in zip(found, last_values, strict=True)]
            last, last_z, last_values = t, z, found
            t = min(ahead, 2 * t if t < FARTHEST * radius else t * t, room, inner + stride)
        raise RuntimeError(f"the profile did not settle near {self._place(held, guess)}")

    def _rise(
        self, start: list[float], held: tuple[int, ...], radius: float
    ) -> tuple[int, float, list[float]]:
        """The status, z and values. A failed refit tells nothing, unless it is inside the level already."""
        status, cost, found = self.refit(start, held)
        rise = (cost - self.cost) / self.variance
        if status not in OPTIMAL and not (rise < radius**2 and self.problem.options.noise == "normal"):
            return status, math.inf, found
        if rise < -LOWER:
            place = self._place(tuple(range(len(found))), found)
            raise RuntimeError(
                f"the profile found a better optimum than the fit's, near {place}; start there"
            )
        return status, math.sqrt(rise) if rise > 0 else 0.0, found

    def _edge(self, status: int, held: tuple[int, ...], values: list[float]) -> str:
        if status != Status.NOT_FINITE and self.problem.options.noise == "normal":
            raise RuntimeError(
                f"the profile's refit ends {Status(status).name} at {self._place(held, values)}"
            )
        return EDGE

    def _place(self, chosen: tuple[int, ...], values: list[float]) -> str:
        return ", ".join(f"{self.problem.model.names[j]} = {values[j]:.10g}" for j in chosen)


def _height(trial: tuple[int, float, list[float]]) -> float:
    return trial[1]
