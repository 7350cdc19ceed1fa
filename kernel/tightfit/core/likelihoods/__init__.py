"""Kinds of noise: what the solver asks of them. Each part is linked in only where it applies."""

from ...jit.kernels import kernel
from ...jit.lanes import Lanes
from ..layout import BINOMIAL, CAMERA, CAUCHY, HUBER, POISSON, PartialSums, Problem, Settings, State
from ..orthogonal import review_points
from ..plugs import likelihood
from ..precision import EXTREME
from ..priors import review_priors
from . import binomial, camera, cauchy, counts, huber, normal, poisson, robust


@kernel
def terms(
    s: State, settings: Settings, f: Lanes, y: Lanes, weight: Lanes, sums: PartialSums
) -> tuple[Lanes, Lanes]:
    """Add a block of points to the cost and the size, and give their weights w and forces w (y − f).

    Points that are left out come with f = y = weight = 0.
    """
    if likelihood() == POISSON:
        return poisson.terms(s, f, y, weight, sums)
    if likelihood() == BINOMIAL:
        return binomial.terms(s, f, y, weight, sums)
    if likelihood() == CAMERA:
        return camera.terms(f, y, weight, sums)
    if likelihood() == HUBER:
        return huber.terms(s, settings, f, y, weight, sums)
    if likelihood() == CAUCHY:
        return cauchy.terms(s, settings, f, y, weight, sums)
    return normal.terms(f, y, weight, sums)


@kernel
def settle(s: State, settings: Settings, sums: PartialSums) -> None:
    """After the last block: add what `terms` has put off."""
    cauchy.settle(s, settings, sums)


@kernel
def prime(s: State, problem: Problem) -> None:
    """Set `s.noise` for the first sweep."""
    s.noise.ceiling = problem.settings.unit if problem.settings.absolute else EXTREME**4
    counts.prime(s, problem)
    binomial.prime(s, problem)
    robust.prime(s, problem)


@kernel
def rescale(s: State, settings: Settings) -> bool:
    """At each new point. True if the cost has changed."""
    return robust.rescale(s, settings)


@kernel
def aim(s: State) -> None:
    """Before each sweep but the first, choose its weights."""
    robust.aim(s)


@kernel
def smooth(s: State, settings: Settings) -> bool:
    """Whether a last small step can be taken unseen."""
    return not (counts.at_edge(s) or robust.moving(s, settings))


@kernel
def review(s: State, problem: Problem) -> bool:
    """At an optimum. True if the cost has changed."""
    changed = counts.review(s) or robust.review(s, problem.settings)
    return changed or review_points(s) or review_priors(s, problem)


@kernel
def reweigh(s: State, settings: Settings) -> bool:
    """In the end, set the variance. True if errors want other weights than the steps had."""
    return counts.reweigh(s, settings) or robust.reweigh(s, settings)


@kernel
def takes_weights(s: State) -> bool:
    """After a sweep with those weights: whether they will do."""
    return not counts.dominated(s)
