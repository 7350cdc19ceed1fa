"""Gaussian priors. Each is one more point, whose residual is a row of R (μ − p), with Rᵗ R their information.

`problem.priors` holds μ, the standard error of each, and the lower triangle R. A row of zeros is no prior.
"""

import math

from ..jit.kernels import kernel
from ..jit.lanes import fma, greater, lesser
from ..jit.linking import only_if
from ..jit.memory import Pointer, shifted
from .bounds import clip
from .layout import HUBER, NORMAL, Problem, Settings, State
from .matrices import absorb, at, has
from .plugs import likelihood, new_vector, parameters
from .precision import SLACK, TINY, USUAL_ERROR
from .sums import finite

REACH = 5.0  # standard errors about μ, within which a guess searches


@kernel
def row_of(problem: Problem, j: int) -> Pointer:
    return shifted(problem.priors, 2 * parameters() + at(j, 0))


@kernel
def residual_of(problem: Problem, j: int, p: Pointer) -> float:
    total = 0.0
    for k in range(j + 1):
        total = fma(row_of(problem, j)[k], problem.priors[k] - p[k], total)
    return total


@only_if("priors")
@kernel
def has_prior(problem: Problem, j: int) -> bool:
    return row_of(problem, j)[j] > 0.0


@only_if("priors")
@kernel
def narrow(told: Settings, problem: Problem) -> None:
    """The bounds that a guess is told."""
    for j in range(parameters()):
        if row_of(problem, j)[j] > 0.0 and not has(told.kept, j):
            mean, reach = problem.priors[j], REACH * problem.priors[parameters() + j]
            told.lower[j], told.upper[j] = clip(told, j, mean - reach), clip(told, j, mean + reach)


@only_if("priors")
@kernel
def add_priors(s: State, problem: Problem) -> None:
    """To the sums of a sweep, whose unit is the variance of the noise."""
    n, sums, noise, slopes = parameters(), s.there, s.noise, new_vector()
    if likelihood() >= HUBER:
        alone = noise.final and not problem.settings.shared  # a joint fit scales all of a curve's B at once
        noise.prior_weight = noise.variance if alone and 0.0 < noise.variance < math.inf else noise.ceiling
    elif s.evaluations == 1:
        noise.prior_weight = (
            problem.settings.unit if problem.settings.absolute else _floored(s, sums.cost / sums.points)
        )
    weight, noise.priors = noise.prior_weight, 0.0
    for j in range(n):
        if row_of(problem, j)[j] > 0.0:
            residual = residual_of(problem, j, s.trial)
            noise.priors += 1.0
            sums.cost = fma(weight * residual, residual, sums.cost)
            if likelihood() != NORMAL:
                sums.pearson = fma(weight * residual, residual, sums.pearson)
            for k in range(n):
                slopes[k] = row_of(problem, j)[k] * s.axes.unit[k] if k <= j and not has(s.fixed, k) else 0.0
                sums.gradient[k] = fma(weight * residual, slopes[k], sums.gradient[k])
                for m in range(k + 1):
                    sums.curvature[at(k, m)] = fma(weight * slopes[k], slopes[m], sums.curvature[at(k, m)])
            if s.factors.careful:
                absorb(n, s.next_root, slopes, weight)


@kernel
def _floored(s: State, variance: float) -> float:
    least = SLACK * s.level.epsilon * s.level.epsilon * s.there.size / s.there.points + TINY
    return greater(variance, least) if finite(variance + least) else 1.0


@only_if("priors")
@kernel
def review_priors(s: State, problem: Problem) -> bool:
    """At an optimum, estimate the noise anew, and say whether that changes the priors' weight.

    It is χ²/dof, with the priors' χ² counted up to their number: a wrong prior is not to pass for noise.
    """
    noise, settings, pull = s.noise, problem.settings, 0.0
    if settings.absolute or likelihood() >= HUBER or s.level.dof <= 0.0:
        return False
    for j in range(parameters()):
        pull += residual_of(problem, j, s.point) ** 2
    misfit = (s.here.cost if likelihood() == NORMAL else s.here.pearson) - noise.prior_weight * pull
    noise.variance = _floored(s, misfit / greater(s.level.dof - lesser(pull, noise.priors), 1.0))
    allowed = greater(lesser(settings.tolerance, 1e-2), USUAL_ERROR) * noise.variance + s.level.resolution
    if abs(noise.variance - noise.prior_weight) <= allowed:
        return False
    noise.prior_weight = noise.variance
    return True
