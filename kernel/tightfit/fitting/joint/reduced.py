"""The problem of the shared parameters alone: their bounds, priors and roles, from those of every group."""

import math
import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from ...compiler.front import Model
from ...compiler.front.roles import Roles
from ...compiler.front.signature import check_count
from ..arrays import Predictors
from ..options import Options
from ..parameters import Limits, Names, members
from ..priors import Priors, priors_of
from ..problem import Parts, Problem
from ..weights import Weights
from .groups import Group


class _Shared(Model):
    known: Roles

    @property
    def roles(self) -> Roles:
        return self.known


def reduced(groups: Sequence[Group], earlier: Any = None) -> Problem:
    """A name that several groups share is one parameter. `earlier` is a result that gives their priors."""
    names = tuple(dict.fromkeys(group.problem.names[j] for group in groups for j in group.shared))
    check_count(len(names))
    limits = _limits(groups, names)
    priors = _priors(groups, names) if earlier is None else priors_of(names, limits, earlier)
    count, options, key = len(names) + 2, groups[0].problem.options, ("shared", len(names))
    model = _Shared(
        reduced, names, (1.0,) * len(names), "python", "", key, np.empty(0), np.empty((0, count)), False
    )
    model.known, points = _roles(groups, names), Predictors(np.zeros(count), (count,), None)
    options = Options(tolerance=options.tolerance, max_evaluations=options.max_evaluations)
    return Problem(Parts(model, points, Weights(True), limits, options, 1, priors=priors, role="shared"))


def places(group: Group, names: Names) -> dict[int, int]:
    """For each shared parameter of its model, the place among these."""
    return {j: names.index(group.problem.names[j]) for j in group.shared}


def _roles(groups: Sequence[Group], names: Names) -> Roles:
    """A parameter has a role if it has it in every model."""
    periods, owners = dict[int, float](), [0] * len(names)
    sets = dict.fromkeys(["linear", "divisors", "even", "periodic", "smooth"], (1 << len(names)) - 1)
    for group in groups:
        roles, own = group.problem.model.roles, places(group, names)
        among_shared = lambda chosen, own=own: members([k for j, k in own.items() if chosen >> j & 1])
        for name in sets:
            sets[name] &= ~among_shared(~getattr(roles, name))
        for j, k in own.items():
            sets["periodic"] &= ~((periods.setdefault(k, roles.periods[j]) != roles.periods[j]) << k)
            owners[k] |= among_shared(roles.owners[j])
    amplitudes = reduce(operator.or_, owners) & sets["linear"]
    in_order = tuple(periods[k] for k in range(len(names)))
    return Roles(in_order, tuple(owners), True, amplitudes=amplitudes, **sets)


def _limits(groups: Sequence[Group], names: Names) -> Limits:
    lower, upper = [-math.inf] * len(names), [math.inf] * len(names)
    for group in groups:
        own = group.problem.limits
        for j, k in places(group, names).items():
            lower[k], upper[k] = max(lower[k], own.lower[j]), min(upper[k], own.upper[j])
            if not lower[k] < upper[k]:
                raise ValueError(f"the curves' bounds leave no room for {names[k]}")
    return Limits(tuple(lower), tuple(upper))


def _priors(groups: Sequence[Group], names: Names) -> Priors | None:
    """That of a shared parameter counts once, however many curves have it."""
    count = len(names)
    means, covariance, found = np.zeros(count), np.zeros((count, count)), set[int]()
    for group in groups:
        if (every := group.problem.parts.priors) and (priors := every.among(set(group.shared))):
            inside = np.isin(every.places, priors.places)
            if every.covariance[np.ix_(inside, ~inside)].any():
                raise ValueError(
                    "priors cannot correlate a shared parameter with a curve's own; give them as a dict"
                )
            chosen = [places(group, names)[j] for j in priors.places]
            if any(
                k in found and (means[k], covariance[k, k]) != (priors.mean[m], priors.covariance[m, m])
                for m, k in enumerate(chosen)
            ):
                raise ValueError("two curves have different priors for one shared parameter; give it one")
            means[chosen], covariance[np.ix_(chosen, chosen)] = priors.mean, priors.covariance
            found.update(chosen)
    chosen = sorted(found)
    return Priors(count, tuple(chosen), means[chosen], covariance[np.ix_(chosen, chosen)]) if chosen else None
