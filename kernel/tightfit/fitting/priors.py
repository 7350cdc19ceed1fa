"""`priors=`: Gaussian beliefs about some of the parameters."""

import math
from typing import Any

import numpy as np

from ..compiler.front.roles import Roles
from .options import number
from .parameters import Limits, Names, index, is_result, items, members, two
from .weights import LARGEST, SMALLEST


class Priors:
    """`packed` is as `core.priors` has them, for a model of `count` parameters."""

    def __init__(self, count: int, places: tuple[int, ...], mean: np.ndarray, covariance: np.ndarray) -> None:
        self.count, self.places, self.mean, self.covariance = count, places, mean, covariance
        self.errors = errors = np.sqrt(np.diag(covariance))
        self.root = np.linalg.inv(np.linalg.cholesky(covariance / errors / errors[:, None])) / errors
        rows, chosen = np.zeros((2 + count, count)), list(places)
        rows[:2, chosen], rows[2:][np.ix_(chosen, chosen)] = (mean, errors), self.root
        self.packed = np.concatenate([*rows[:2], rows[2:][np.tril_indices(count)]])

    def about(self, mean: np.ndarray) -> Priors:
        return Priors(self.count, self.places, mean, self.covariance)

    def among(self, places: set[int]) -> Priors | None:
        chosen = [k for k, j in enumerate(self.places) if j in places]
        kept = tuple(self.places[k] for k in chosen)
        return (
            Priors(self.count, kept, self.mean[chosen], self.covariance[np.ix_(chosen, chosen)])
            if kept
            else None
        )

    def residuals(self, values: np.ndarray) -> np.ndarray:
        return self.root @ (self.mean - values[list(self.places)])

    def roles(self, roles: Roles) -> Roles:
        """A prior tells a value from its mirror image, and from that a period away."""
        others = ~members(self.places)
        return roles._replace(even=roles.even & others, periodic=roles.periodic & others)


def priors_of(names: Names, limits: Limits, given: Any) -> Priors | None:
    if is_result(given):
        return _of_result(names, limits, given)
    found = {}
    for name, pair in items("priors", given, "{'offset': (0.05, 0.01)}"):
        j, argument = index(names, name, "priors"), f"priors[{name!r}]"
        mean, error = two(argument, pair, "mean, standard error")
        mean, error = found[j] = number(argument, mean), number(argument, error)
        if not (math.isfinite(mean) and SMALLEST < error < LARGEST):
            raise ValueError(f"{argument} is {pair!r}; it needs a finite mean, and a positive, finite error")
        if not limits.free[j]:
            raise ValueError(
                f"{name} is {'tied' if j in limits.tied else 'fixed'}, so it cannot have a prior"
            )
    if not found:
        return None
    means, errors = np.transpose([found[j] for j in sorted(found)])
    return Priors(len(names), tuple(sorted(found)), means, np.diag(errors**2))


def _of_result(names: Names, limits: Limits, result: Any) -> Priors:
    """For each parameter that is free in both fits. The result's others are marginalised."""
    if np.ndim(result.ok):
        raise TypeError("priors is a batch: pick one fit, as in results[0]")
    if not result.ok or not np.isfinite(result.errors).all():
        raise ValueError(f"priors must be a result that is ok and has errors. {result.message}")
    theirs = {name: k for k, name in enumerate(result.names) if result.information[k, k] > 0}
    places = tuple(j for j, name in enumerate(names) if name in theirs and limits.free[j])
    if not places:
        raise ValueError(
            f"priors is a result for {', '.join(theirs)}, and none of those is a free parameter here"
        )
    chosen = [theirs[names[j]] for j in places]
    try:
        return Priors(len(names), places, result.values[chosen], result.covariance[np.ix_(chosen, chosen)])
    except np.linalg.LinAlgError:
        raise ValueError(
            "the parameters of priors are too nearly perfectly correlated; give a dict"
        ) from None
