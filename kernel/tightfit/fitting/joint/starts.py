"""A start for the shared parameters, from fits of a few curves by themselves."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core import layout
from ...core.status import Cause, Status
from ..batches import run_many
from ..parameters import Limits
from ..stacks import Stack
from .groups import Curves, Group, fields

RIVALS = 3
AGREEING = 5.0  # standard errors


class Start(NamedTuple):
    values: np.ndarray
    sought: bool  # whether it comes from a guess that found no feature in most curves


def first_values(groups: Sequence[Group], limits: Limits) -> Start:
    """It also gives each group a first variance.

    Where the curves agree it is their median. Else they may differ by a sign or a turn, or some have gone
    astray, so it is whichever fits them all best: the median, a clear curve's values, or the plain start.
    """
    samples = [group.sample() for group in groups]
    found = [_alone(group, sample) for group, sample in zip(groups, samples, strict=True)]
    values, errors, starts, status, cause, significance = map(np.concatenate, zip(*found, strict=True))
    ok, plain = status == Status.CONVERGED, _or_else(_median(starts), np.ones(len(limits.lower)))
    sought = bool(np.mean(cause == Cause.NO_FEATURE) >= 0.5)
    middle = _or_else(_median(values[ok]), plain)
    if ok.all() and not (abs(values - middle) > AGREEING * errors).any():
        return Start(np.clip(middle, *limits), sought)
    clearest = np.lexsort((-significance, ~ok))[:RIVALS]
    rivals = np.clip([middle, *(_or_else(values[k], middle) for k in clearest), plain], *limits)
    costs = np.hstack([_costs(group, sample, rivals) for group, sample in zip(groups, samples, strict=True)])
    return Start(rivals[costs[:, np.isfinite(costs).any(axis=0)].sum(axis=1).argmin()], sought)


def _alone(group: Group, sample: Stack) -> tuple[np.ndarray, ...]:
    """A row for each curve, with NaN for a shared parameter that its model does not have."""
    fits = fields(run_many(group.problem, sample, 1), layout.Outcome, len(group.problem.names))
    table = np.full((3, len(fits), group.pick.shape[1]), np.nan)
    for rows, name in zip(table, ("values", "errors", "start"), strict=True):
        rows[:, group.places] = fits[name][:, group.shared]
    if not group.problem.absolute:
        usable = fits["variance"][
            (fits["variance"] > 0) & (fits["variance"] < np.inf) & (fits["chi_square"] < np.inf)
        ]
        group.variance = float(_median(usable[:, None])[0]) if len(usable) else 1.0
    return *table, fits["status"], fits["cause"], fits["significance"]


def _median(rows: np.ndarray) -> np.ndarray:
    """Of each column, without its NaN. It is one of the values, never a mean of two."""
    middle = (np.count_nonzero(rows == rows, axis=0) - 1) // 2
    return (
        np.sort(rows, axis=0)[middle, np.arange(rows.shape[1])]
        if len(rows)
        else np.full(rows.shape[1], np.nan)
    )


def _or_else(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), values, others)


def _costs(group: Group, sample: Stack, rivals: np.ndarray) -> np.ndarray:
    """A row for each rival, and a column for each curve."""
    curves, costs = Curves(group.problem, group.shared, sample, 1), []
    curves.variance = group.variance
    for values in rivals[:, group.places]:
        curves.afresh(values, "step")
        costs.append(curves.rows[:, group.problem.length].copy())
    return np.array(costs)
