"""Refits of synthetic data, which show whether the errors mean what they say."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ..core import layout
from ..core.status import Status
from ..fitting.batches import run_many
from ..fitting.curves import curve
from ..fitting.problem import Problem
from ..fitting.stacks import Stack
from ..jit import records
from .noise import Noise
from .propagation import WEAKEST
from .report import Report, Reported, rounded

POINTS_PER_DRAW = 1 << 17


def refits(
    problem: Problem, noise: Noise, truth: np.ndarray, scale: float, sets: int, rng: np.random.Generator
) -> np.ndarray:
    """The Outcome of each data set. They are drawn a few at a time, and each fit starts from the truth."""
    if problem.parts.priors:
        return _refits_with_priors(problem, noise, truth, scale, sets, rng)
    f, size = curve(problem, truth)[noise.kept], max(POINTS_PER_DRAW // problem.count, 8)
    drawn = (noise.draw(f, scale, min(size, sets - first), rng) for first in range(0, sets, size))
    batches = (Stack(noise.spread_out(ys), truth, noise.draw_x(scale, len(ys), rng)) for ys in drawn)
    return np.concatenate([run_many(problem, stack) for stack in batches])


def _refits_with_priors(
    problem: Problem, noise: Noise, truth: np.ndarray, scale: float, sets: int, rng: np.random.Generator
) -> np.ndarray:
    """A prior is a measurement too, so each set has its own, drawn about the truth."""
    priors, f = problem.parts.priors, curve(problem, truth)[noise.kept]
    assert priors is not None
    found = []
    for mean in rng.multivariate_normal(
        truth[list(priors.places)], priors.covariance, sets, method="cholesky"
    ):
        stack = Stack(noise.spread_out(noise.draw(f, scale, 1, rng)), truth, noise.draw_x(scale, 1, rng))
        found.append(run_many(problem.changed(priors=priors.about(mean)), stack))
    return np.concatenate(found)


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Reported):
    """Arrays cover all parameters. Bias and pulls are of the fits that converged, and 0 for a fixed one.

    Coverage is a fraction of all the fits: one that failed covers nothing.
    """

    names: tuple[str, ...]
    truth: np.ndarray
    probability: float
    values: np.ndarray  # a row for each fit
    errors: np.ndarray
    ok: np.ndarray
    bias: np.ndarray
    covariance: np.ndarray  # of the fitted values: ⟨ββᵗ⟩ of 4.54, about their mean
    pull_mean: np.ndarray  # of (value − truth)/error
    pull_width: np.ndarray
    coverage: np.ndarray  # of the symmetric intervals
    ellipse_coverage: dict[tuple[str, str], float]  # NaN where rounding has lost the short axis

    @property
    def failures(self) -> int:
        return int(np.count_nonzero(~self.ok))

    def _report(self) -> Report:
        sets, p = len(self.ok), self.probability
        doubts = np.sqrt(np.diag(self.covariance) / max(sets - self.failures, 1))
        rows = [
            (name, rounded(self.bias[j], doubts[j]), *pull, f"{self.coverage[j]:.1%}")
            for j, name in enumerate(self.names)
            if self.errors[:, j].any()
            for pull in [(f"{self.pull_mean[j]:+z.3f}", f"{self.pull_width[j]:.3f}")]
        ]
        notes = [f"Coverage should be {p:.1%} ± {100 * np.sqrt(p * (1 - p) / sets):.1f}."]
        pairs = [f"{a} and {b} {share:.1%}" for (a, b), share in self.ellipse_coverage.items()]
        notes += [f"Ellipses cover: {', '.join(pairs)}."] if pairs else []
        columns = "parameter", "bias", "pull mean", "pull width", "coverage"
        return Report(f"{sets} simulated fits, of which {self.failures} failed.", columns, rows, notes)


def tally(
    problem: Problem, truth: np.ndarray, outcomes: np.ndarray, probability: float, radii: tuple[float, float]
) -> Simulation:
    """`radii` are those of an interval and of an ellipse."""
    names, fits = problem.model.names, outcomes.view(records.dtype(layout.Outcome, len(truth)))[:, 0]
    values, errors = fits["values"].T.copy(), fits["errors"].T.copy()
    ok = (fits["status"] == Status.CONVERGED) & (errors < np.inf).all(axis=0)
    if ok.sum() < 2:
        raise RuntimeError(f"only {ok.sum()} of {len(ok)} simulated fits converged")
    good = slice(None) if ok.all() else ok
    beta, sigma = values[:, good] - truth[:, None], errors[:, good]
    pulls, ellipses = beta / np.where(sigma == 0, 1.0, sigma), {}
    for j, k in combinations(np.flatnonzero(problem.limits.free), 2):
        rho = fits["covariance"][good, j, k] / sigma[j] / sigma[k]
        rest = 1 - rho * rho  # 4.30, in pulls
        inside = (pulls[k] - rho * pulls[j]) ** 2 <= rest * (radii[1] ** 2 - pulls[j] ** 2)
        lost = np.count_nonzero(rest < WEAKEST) > len(ok) / 100
        ellipses[names[j], names[k]] = np.nan if lost else np.count_nonzero(inside) / len(ok)
    moments = beta.mean(axis=1), np.atleast_2d(np.cov(beta)), pulls.mean(axis=1), pulls.std(axis=1, ddof=1)
    coverage = np.count_nonzero(abs(pulls) <= radii[0], axis=1) / len(ok)
    return Simulation(names, truth, probability, values.T, errors.T, ok, *moments, coverage, ellipses)
