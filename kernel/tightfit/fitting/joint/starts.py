"""A start for the shared parameters, from fits of a few curves by themselves."""

import math
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from ...core import layout
from ...core.shares import AFRESH
from ...core.status import Cause, Status
from ...jit.records import offsets
from ..batches import run_many
from ..problem import Problem
from .groups import Curves, Group, noiseless
from .reduced import places

SIZES = 16, 256, 4096  # of a sample, which grows until it has
RIVALS, CLEAR = 3, 6.0  # so many fits of this significance
AGREEING = 5.0  # standard errors
CONVERGED, NO_FEATURE = Status.CONVERGED.value, Cause.NO_FEATURE.value


class Sample:
    """A few curves of a group, each fitted by itself. As a rule they are so few that lists beat arrays."""

    def __init__(self, group: Group, names: tuple[str, ...]) -> None:
        self.group, self.places = group, places(group, names)
        self.offsets = offsets(layout.Outcome, len(group.problem.names))
        for size in SIZES:
            self.stack = group.sample(size)
            self.fits = run_many(group.problem, self.stack, 1)
            self.ok = [status == CONVERGED for status in self.whole("status")]
            ranked = sorted(compress(self.column("significance"), self.ok))
            if len(self.ok) < size // 2 or (len(ranked) >= RIVALS and ranked[-RIVALS] > CLEAR):
                break

    def column(self, field: str, j: int = 0) -> list[float]:
        return self.fits[:, self.offsets[field] + j].tolist()

    def whole(self, field: str) -> list[int]:
        return self.fits[:, self.offsets[field]].view(np.int64).tolist()

    def variance(self) -> float:
        both = zip(self.column("variance"), self.column("chi_square"), strict=True)
        noisy = compress(both, ~noiseless(self.group.problem, self.stack.ys))
        return _median((each for each, cost in noisy if 0 < each < math.inf and cost < math.inf), 1.0)

    def costs(self, rivals: np.ndarray) -> np.ndarray:
        """A row for each rival, and a column for each curve."""
        curves, costs = Curves(self.group.problem, self.group.shared, self.stack, 1), []
        curves.variance = self.group.variance
        for values in rivals:
            curves.values[list(self.places)] = values[list(self.places.values())]
            curves.fit(AFRESH)
            costs.append(curves.rows[:, self.group.problem.length].copy())
        return np.array(costs)


class Start(NamedTuple):
    values: Sequence[float]
    sought: bool  # whether it comes from a guess that found no feature in most curves


def first_values(groups: Sequence[Group], shared: Problem) -> Start:
    """It also gives each group a first variance.

    Where the curves agree it is their median. Else they may differ by a sign or a turn, or some have gone
    astray, so it is whichever fits them all best: the median, a clear curve's values, or the plain start.
    """
    samples = [Sample(group, shared.names) for group in groups]
    values: list[list[float]] = [[] for _ in shared.names]
    errors: list[list[float]] = [[] for _ in shared.names]
    agreed, middle = True, []
    for sample in samples:
        sample.group.variance = 1.0 if sample.group.problem.absolute else sample.variance()
        agreed &= all(sample.ok)
        for j, k in sample.places.items():
            values[k] += compress(sample.column("values", j), sample.ok)
            errors[k] += compress(sample.column("errors", j), sample.ok)
    for each, own, lower, upper in zip(values, errors, shared.limits.lower, shared.limits.upper, strict=True):
        median = _median(each, math.nan)
        agreed &= not [k for k, value in enumerate(each) if abs(value - median) > AGREEING * own[k]]
        middle.append(min(max(median, lower), upper))
    if agreed:
        return Start(middle, False)
    causes = [cause for sample in samples for cause in sample.whole("cause")]
    rivals = np.clip(_rivals(samples, np.array(middle)), *shared.limits)
    costs = np.hstack([sample.costs(rivals) for sample in samples])
    best = costs[:, np.isfinite(costs).any(axis=0)].sum(axis=1).argmin()
    return Start(rivals[best], 2 * causes.count(NO_FEATURE) >= len(causes))


def _rivals(samples: Sequence[Sample], middle: np.ndarray) -> list[np.ndarray]:
    starts: list[list[float]] = [[] for _ in middle]
    ranks, rows = [], []
    for sample in samples:
        values = np.full((len(sample.fits), len(middle)), np.nan)
        for j, k in sample.places.items():
            starts[k] += sample.column("start", j)
            values[:, k] = sample.column("values", j)
        both = zip(sample.ok, sample.column("significance"), strict=True)
        ranks += [(not ok, -significance) for ok, significance in both]
        rows += list(values)
    plain = np.array([_median(filter(math.isfinite, each), 1.0) for each in starts])
    middle = np.where(np.isfinite(middle), middle, plain)
    clearest = sorted(range(len(rows)), key=ranks.__getitem__)[:RIVALS]
    return [middle, *(np.where(np.isfinite(rows[k]), rows[k], middle) for k in clearest), plain]


def _median(values: Iterable[float], otherwise: float) -> float:
    """It is one of the values, never a mean of two."""
    ordered = sorted(values) or [otherwise]
    return ordered[(len(ordered) - 1) // 2]
