"""A whole joint fit: who takes part, with what noise, and the errors of the shared parameters."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from ...compiler.front.signature import check_count
from ...core import layout
from ...core.status import Cause, Status
from ...jit import records
from ..parameters import Limits, Names, members
from ..priors import Priors, priors_of
from .groups import Group, fields
from .reduced import combined, descend, reduced
from .starts import first_values

MOST_ROUNDS = 30
RARITY = 7.0  # as in `core.tracker`


class Solution(NamedTuple):
    names: Names  # the shared parameters
    outcome: Any  # of them. Its χ² and dof are those of all curves and priors together
    limits: Limits
    priors: Priors | None
    wholes: list[np.ndarray]  # for each group, what `Curves.outcomes` takes


class Survey:
    """Each curve fitted at these shared values, with what the errors need; and the noise that they show."""

    def __init__(self, groups: Sequence[Group], values: np.ndarray, priors: Priors | None) -> None:
        self.groups = groups
        self.totals, changes = zip(*(group.survey(values[group.places]) for group in groups), strict=True)
        self.blocks = [
            fields(total, layout.Block, len(group.pick))
            for group, total in zip(groups, self.totals, strict=True)
        ]
        own = sum(float(block["dof"]) for block in self.blocks)
        self.changed, self.dof = any(changes), own - len(values) + len(priors.places if priors else ())
        noises = [
            group.noise(block, block["dof"] * self.dof / max(own, 1))
            for group, block in zip(groups, self.blocks, strict=True)
        ]
        self.to_fit_with, self.variances = zip(*noises, strict=True)
        self.scales = [
            group.variance / variance for group, variance in zip(groups, self.variances, strict=True)
        ]

    @property
    def settled(self) -> bool:
        """The size of the noise moves the optimum only if it shapes the loss, or weighs against another."""
        for group, variance in zip(self.groups, self.to_fit_with, strict=True):
            options, priors = group.problem.options, group.problem.parts.priors
            matters = len(self.groups) > 1 or options.loss or priors
            allowed = min(max(options.tolerance, 1e-8), 1e-2) if matters else math.log(10)
            if abs(math.log(variance / group.variance)) > allowed:
                return False
        return not self.changed

    def total(self, field: str, scales: Iterable[float]) -> float:
        return sum(float(block[field]) * scale for block, scale in zip(self.blocks, scales, strict=False))

    def noise_could_give(self, shared: int) -> float:
        """The square of that significance: the tail of χ², with a try for each point of a curve."""
        points, dof, curves = (self.total(field, repeat(1.0)) for field in ("points", "dof", "curves"))
        free, rarity = max(points - dof - curves, 0) + shared, RARITY + math.log(points / curves)
        return free + 2 * math.sqrt(free * rarity) + 2 * rarity


def solve(groups: Sequence[Group], earlier: Any = None) -> Solution:
    """A name that several groups share is one parameter. `earlier` is a result that gives their priors."""
    names = tuple(dict.fromkeys(group.problem.names[j] for group in groups for j in group.shared))
    check_count(len(names))
    for group in groups:
        group.join(names)
    limits = _limits(groups, names)
    priors = _priors(groups, len(names)) if earlier is None else priors_of(names, limits, earlier)
    make, (values, sought) = partial(reduced, groups, names, limits, priors), first_values(groups, limits)
    problem = make() if groups[1:] or earlier is not None else groups[0].problem.variant(names, make)
    survey, passes = Survey(groups, values, priors), 0
    for _ in range(MOST_ROUNDS):
        outcome = descend(problem, groups, values, combined(groups, survey.totals))
        values, passes = outcome["values"].copy(), passes + int(outcome["evaluations"]) + 1
        survey = Survey(groups, values, priors)
        if survey.settled or (outcome["status"] != Status.CONVERGED and not survey.changed):
            break
        for group, variance in zip(groups, survey.to_fit_with, strict=True):
            group.variance = variance
        survey = Survey(groups, values, priors)
    else:
        _fail(outcome, Status.STALLED, Cause.NONE)
    outcome["evaluations"], outcome["dof"] = passes, survey.dof
    outcome["chi_square"] = survey.total("cost", (group.variance for group in groups))
    outcome["chi_square"] += (
        np.sum(priors.residuals(values) ** 2)
        if priors and all(group.problem.absolute for group in groups)
        else 0
    )
    outcome["significance"] = math.sqrt(survey.total("significance", survey.scales))
    if not survey.total("curves", repeat(1.0)):
        _fail(outcome, Status.TOO_FEW_POINTS, Cause.NO_CURVE)
    elif sought and outcome["significance"] ** 2 < survey.noise_could_give(len(names)):
        _fail(outcome, Status.UNDETERMINED, Cause.NO_FEATURE)
    totals = [total * scale for total, scale in zip(survey.totals, survey.scales, strict=True)]
    _write_errors(outcome, combined(groups, totals).curvature, priors)
    wholes = [_for_group(outcome, *each) for each in zip(groups, survey.variances, strict=True)]
    return Solution(names, outcome, limits, priors, wholes)


def _fail(outcome: Any, status: Status, cause: Cause) -> None:
    outcome["status"], outcome["cause"] = status, cause


def _write_errors(outcome: Any, information: np.ndarray, priors: Priors | None) -> None:
    if priors:
        information[np.ix_(priors.places, priors.places)] += priors.root.T @ priors.root
    scale = np.sqrt(np.fmax(information.diagonal(), 0))
    if outcome["status"] == Status.CONVERGED and not (scale > 0).all():
        _fail(outcome, Status.UNDETERMINED, Cause.NO_ERROR)
        lost = records.to_words(members(np.flatnonzero(~(scale > 0)).tolist()), len(scale))
        outcome["blamed"] = outcome["undetermined"] = np.squeeze(lost)
    if outcome["status"] == Status.CONVERGED:
        outcome["covariance"] = _inverse(information)
    else:
        outcome["covariance"], information = np.diag(np.full(len(scale), np.inf)), np.zeros_like(information)
    outcome["errors"], outcome["information"] = np.sqrt(outcome["covariance"].diagonal()), information


def _for_group(outcome: Any, group: Group, variance: float) -> np.ndarray:
    """The same Outcome, with the parameters where this group's model has them."""
    whole, own = records.blank(layout.Outcome, len(group.pick)), group.places
    for name in "status", "cause", "evaluations", "distance":
        whole[name] = outcome[name]
    for name in "at_bound", "blamed", "undetermined":
        mine = group.among_own(records.from_words(outcome[name]))
        whole[name] = np.squeeze(records.to_words(mine, len(group.pick)))
    whole["variance"], whole["errors"][group.shared,] = variance, outcome["errors"][own]
    if outcome["status"] == Status.CONVERGED:
        pick, information = group.pick, outcome["information"]
        whole["covariance"] = pick @ outcome["covariance"] @ pick.T
        if len(own) < len(information):  # the others are marginalised
            pick, information = pick[:, own], _inverse(outcome["covariance"][np.ix_(own, own)])
        whole["information"] = pick @ information @ pick.T
    return whole.reshape(1).view(float)


def _inverse(matrix: np.ndarray) -> np.ndarray:
    scale = np.sqrt(matrix.diagonal())
    return np.linalg.inv(matrix / scale / scale[:, None]) / scale / scale[:, None]


def _limits(groups: Sequence[Group], names: Names) -> Limits:
    lower, upper = [-math.inf] * len(names), [math.inf] * len(names)
    for group in groups:
        own = group.problem.limits
        for j, k in zip(group.shared, group.places, strict=True):
            lower[k], upper[k] = max(lower[k], own.lower[j]), min(upper[k], own.upper[j])
            if not lower[k] < upper[k]:
                raise ValueError(f"the curves' bounds leave no room for {names[k]}")
    return Limits(tuple(lower), tuple(upper))


def _priors(groups: Sequence[Group], count: int) -> Priors | None:
    """That of a shared parameter counts once, however many curves have it."""
    means, covariance, found = np.zeros(count), np.zeros((count, count)), set[int]()
    for group in groups:
        if (every := group.problem.parts.priors) and (priors := every.among(set(group.shared))):
            inside = np.isin(every.places, priors.places)
            if every.covariance[np.ix_(inside, ~inside)].any():
                raise ValueError(
                    "priors cannot correlate a shared parameter with a curve's own; give them as a dict"
                )
            chosen = [group.places[group.shared.index(j)] for j in priors.places]
            if any(
                k in found and (means[k], covariance[k, k]) != (priors.mean[m], priors.covariance[m, m])
                for m, k in enumerate(chosen)
            ):
                raise ValueError("two curves have different priors for one shared parameter; give it one")
            means[chosen], covariance[np.ix_(chosen, chosen)] = priors.mean, priors.covariance
            found.update(chosen)
    chosen = sorted(found)
    return Priors(count, tuple(chosen), means[chosen], covariance[np.ix_(chosen, chosen)]) if chosen else None
