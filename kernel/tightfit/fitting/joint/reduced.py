"""The fit of the shared parameters alone, as least squares on a few made-up points.

Their rows of J are a root of the summed curvature, and their residuals give the summed gradient and cost.
"""

import math
import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ...compiler.front import Model
from ...compiler.front.roles import Roles
from ...core import layout
from ...core.precision import NO_PIVOT, SLACK
from ..arrays import Predictors
from ..options import Options
from ..parameters import Limits, Names
from ..priors import Priors
from ..problem import Parts, Problem
from ..running import attempt
from ..weights import Weights
from .groups import Group, fields


class Sums(NamedTuple):
    """Those of `layout.Block`, over all groups, for the shared parameters."""

    cost: float
    size: float
    gradient: np.ndarray
    whole: np.ndarray
    curvature: np.ndarray


def combined(groups: Sequence[Group], totals: Sequence[np.ndarray]) -> Sums:
    """Of the sum of each group's blocks."""
    each = []
    for group, total in zip(groups, totals, strict=True):
        block, pick = fields(total, layout.Block, len(group.pick)), group.pick
        cost, size, curvature = block["cost"].item(), block["size"].item(), pick.T @ block["curvature"] @ pick
        each.append(Sums(cost, size, block["gradient"] @ pick, block["whole"] @ pick, curvature))
    return each[0] if len(each) == 1 else Sums._make(map(sum, zip(*each, strict=True)))


def root(sums: Sums) -> tuple[np.ndarray, np.ndarray]:
    """Jᵗ and the residuals. A direction of which elimination has left mere rounding has no slope."""
    scale = np.sqrt(sums.whole) * (sums.curvature.diagonal() > SLACK * NO_PIVOT * sums.whole)
    inverse = 1 / np.where(scale > 0, scale, np.inf)
    sizes, axes = np.linalg.eigh(sums.curvature * inverse * inverse[:, None])
    lengths = np.sqrt(np.where(sizes > SLACK * NO_PIVOT, sizes, 0.0))
    return axes * lengths * scale[:, None], (sums.gradient * inverse) @ axes / np.where(
        lengths > 0, lengths, np.inf
    )


class _Shared(Model):
    known: Roles

    @property
    def roles(self) -> Roles:
        return self.known


def reduced(groups: Sequence[Group], names: Names, limits: Limits, priors: Priors | None) -> Problem:
    count, options, key = len(names) + 2, groups[0].problem.options, ("shared", len(names))
    model = _Shared(
        combined, names, (1.0,) * len(names), "python", "", key, np.empty(0), np.empty((0, count)), False
    )
    model.known, points = _roles(groups, len(names)), Predictors(np.zeros(count), (count,), None)
    options = Options(tolerance=options.tolerance, max_evaluations=options.max_evaluations)
    return Problem(Parts(model, points, Weights(True), limits, options, 1, priors=priors, role="shared"))


def _roles(groups: Sequence[Group], count: int) -> Roles:
    """A parameter has a role if it has it in every model."""
    periods, owners = dict[int, float](), [0] * count
    sets = dict.fromkeys(["linear", "divisors", "even", "periodic"], (1 << count) - 1)
    for group in groups:
        roles = group.problem.model.roles
        for name in sets:
            sets[name] &= ~group.among_shared(~getattr(roles, name))
        for j, k in zip(group.shared, group.places, strict=True):
            sets["periodic"] &= ~((periods.setdefault(k, roles.periods[j]) != roles.periods[j]) << k)
            owners[k] |= group.among_shared(roles.owners[j])
    amplitudes = reduce(operator.or_, owners) & sets["linear"]
    return Roles(tuple(periods[k] for k in range(count)), tuple(owners), True, amplitudes=amplitudes, **sets)


def descend(problem: Problem, groups: Sequence[Group], start: np.ndarray, first: Sums) -> Any:
    """The Outcome. `first` has the sums at the start."""
    n, out = len(start), np.zeros(problem.length)
    y, table = np.zeros(n + 2), np.zeros((n + 1, problem.stride))
    y[-1] = table[0, n + 1] = math.sqrt(first.size)  # so that the solver knows the rounding of the cost
    least = first.cost

    def fill(state: Any) -> None:
        nonlocal least
        if not state["going"]:
            return
        sums = first
        if state["evaluations"]:
            sums = combined(groups, [group.sweep(state["trial"][group.places]) for group in groups])
        if sums.cost < least:
            least = sums.cost
            for group in groups:
                group.keep()
        if not math.isfinite(sums.cost + sums.curvature.sum()):
            table[0, n] = math.nan
            return
        slopes, residuals = root(sums)
        # For counts, B may promise a greater fall than the whole cost. A larger B gives the same b.
        distance = float(residuals @ residuals)
        stiffer = math.sqrt(distance / sums.cost) if distance > sums.cost > 0 else 1.0
        table[1:, :n], table[0, :n] = slopes * stiffer, residuals / -stiffer
        table[0, n] = math.sqrt(max(sums.cost - distance, 0.0))

    attempt(problem, y, start, out, fill, table.reshape(-1))
    return fields(out, layout.Outcome, n)
