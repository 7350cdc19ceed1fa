"""An answer checked against the reference."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import tightfit_reference as reference

from ..fitting.problem import Parts
from ..fitting.ties import Ties
from .audit import Audit
from .propagation import known, root_of_covariance
from .report import Report, Reported, rounded

ALL_DIGITS = 16.0
AT_EDGE = (
    "Some mean counts are almost 0. At that edge the likelihood gives no covariance to check the errors "
    "against: use profile intervals."
)
QUADRATIC = 0.1  # the most by which a nominal standard error may be off, for 4.28 to count as holding


@dataclass(frozen=True, eq=False, repr=False)
class Verification(Reported):
    """How an answer compares with the reference's. It is true if they agree, and `problems` says why not."""

    names: tuple[str, ...]
    values: np.ndarray  # the reference's
    covariance: np.ndarray
    chi_square: float
    shifts: np.ndarray  # the values under test less the reference's, in standard errors
    distance: float  # the same for all together, √(βᵗBβ)
    value_digits: np.ndarray
    error_digits: np.ndarray
    covariance_error: float  # the worst relative difference in the error of any combination of parameters
    rise: np.ndarray  # in −2 ln 𝓛, where 4.28 says 1: with each parameter an error below, and above
    profile_rise: np.ndarray  # the same with the others refitted. Both are NaN beyond a bound
    problems: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def ok(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok

    @property
    def errors(self) -> np.ndarray:
        return np.sqrt(np.diag(self.covariance))

    @property
    def quadratic(self) -> bool:
        """Whether 4.28 holds at one sigma, so that ellipses and propagated errors can be trusted."""
        return bool(self._holds(self.rise).all() and self.symmetric.all())

    @property
    def symmetric(self) -> np.ndarray:
        """For each parameter, whether value ± error is within a tenth of its profile interval."""
        return self._holds(self.profile_rise)

    def _holds(self, rise: np.ndarray) -> np.ndarray:
        return (abs(np.sqrt(abs(rise)) - 1) <= QUADRATIC).all(axis=1) | (self.errors == 0)

    def _report(self) -> Report:
        def sides(rise: np.ndarray) -> str:
            return " ".join("-" if np.isnan(side) else f"{side:.2f}" for side in rise)

        rows = [
            (
                name,
                rounded(self.values[j], self.errors[j]),
                f"{self.shifts[j]:+z.1e}",
                f"{self.value_digits[j]:.1f}, {self.error_digits[j]:.1f}",
                sides(self.rise[j]),
                sides(self.profile_rise[j]),
            )
            for j, name in enumerate(self.names)
            if self.errors[j]
        ]
        heading = "Verified." if self.ok else " ".join(["NOT verified.", *self.problems])
        columns = "parameter", "reference", "shift/error", "digits", "rise", "refitted"
        agreement = f"Optimum within {self.distance:.2g} standard errors"
        agreement += f", and covariance within {self.covariance_error:.2g}."
        return Report(heading, columns, rows, [agreement, *self.notes, *self._shape()])

    def _shape(self) -> list[str]:
        if np.isnan(self.rise).all() and (self.notes or not known(self.errors).any()):
            return []
        if self.quadratic:
            return ["The likelihood is quadratic at one sigma: the symmetric errors can be trusted."]
        if self.symmetric.all():
            return ["The symmetric errors can be trusted, but the likelihood is curved: prefer contours."]
        doubtful = ", ".join(name for name, good in zip(self.names, self.symmetric, strict=True) if not good)
        return [f"The likelihood is not quadratic at one sigma: use profile intervals for {doubtful}."]


def digits(given: np.ndarray, right: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        count = np.nan_to_num(-np.log10(abs(given - right) / abs(right)), nan=0.0)
    return np.where(given == right, ALL_DIGITS, np.clip(count, 0, ALL_DIGITS) + 0.0)


def covariance_error(given: np.ndarray, right: np.ndarray) -> float:
    """The largest relative difference of √(gᵗCg) over all g. Infinite unless the same errors are known."""
    variances, chosen = np.diag(given), known(np.diag(right))
    block = np.ix_(chosen, chosen)
    if not ((variances == np.diag(right)) | chosen).all() or not np.isfinite(given[block]).all():
        return math.inf
    if given[np.diag(right) == 0].any():
        return math.inf
    errors = np.sqrt(np.diag(right)[chosen])
    entries = (given[block] - right[block]) / errors / errors[:, None]
    worst = abs(entries).max(initial=0) / 2
    if (root := root_of_covariance(right)) is None or not chosen.any():
        return float(worst)  # no matrix of float64 holds the narrowest direction
    inverse = np.linalg.inv(root[chosen] / errors[:, None])
    ratios = 1 + np.linalg.eigvalsh(inverse @ ((entries + entries.T) / 2) @ inverse.T)
    return float(max(worst, abs(np.sqrt(np.maximum(ratios, 0)) - 1).max()))


def judged(distance: float, difference: float, allowed: tuple[float, float]) -> Iterator[str]:
    if not distance <= allowed[0]:
        yield f"The values are {distance:.3g} standard errors from the optimum."
    if not difference <= allowed[1]:
        amount = f" by {difference:.1%} in an error" * (difference < math.inf)
        yield f"The covariance differs{amount}."


def _of_ties(
    ties: Ties, values: np.ndarray, given: np.ndarray, p: list[float], covariance: np.ndarray
) -> tuple[float, float]:
    """How far the tied values are from their formulas, in their errors; and their covariance from G C Gᵗ."""
    tied = np.isin(np.arange(len(p)), ties.places)

    def every(q: list[float]) -> list[float]:
        return np.where(tied, ties.model.function(np.arange(len(q)) * 1.0, *np.array(q)), q).tolist()

    right = np.array(reference.propagated(every, p, covariance.tolist()))
    errors = np.sqrt(np.diag(right))
    scale = np.maximum(errors, 1e-12 * abs(values) + 1e-150)
    return float((abs(values - every(p)) / scale)[tied].max()), float(
        (abs(given - right) / scale / scale[:, None])[tied].max() / 2
    )


def verify(
    parts: Parts,
    y: np.ndarray,
    answer: tuple[np.ndarray, np.ndarray, float | None],
    start: np.ndarray | None,
    allowed: tuple[float, float],
) -> Verification:
    """`answer` is values, covariance and χ²; `allowed` is a distance and a relative error of the errors."""
    audit, (values, given, chi_square), names = Audit(parts, y, answer[0]), answer, parts.model.names
    whole, free = given, np.outer(parts.limits.free, parts.limits.free)
    given = np.where(free, given, 0) if parts.ties else given
    at, converged, _ = audit.optimum(values, start)
    covariance, variance, beta = audit.covariance(at), audit.variance(at), values - at.p
    errors, problems, notes = np.sqrt(np.diag(covariance)), [], []
    floor = max(audit.noise.rounding, 1e-140)  # for data that are all 0
    scatter = math.hypot(*at.likelihood.residuals(at.f)) * getattr(at.likelihood, "s", 1.0)
    exact = audit.estimated and scatter <= 10 * floor
    weighed, edge = at.f, at.likelihood.off_edge(at.f) != at.f
    if edge and (own := np.sqrt(abs(np.diag(given)))).max() < math.inf and (own > 1.1 * errors).any():
        # The weight 1/f of an empty bin has collapsed the reference's errors.
        weighed, covariance, errors = at.likelihood.off_edge(at.f), given, own
        notes.append(AT_EDGE)
    move = math.hypot(*at.likelihood.whiten(weighed, (beta @ np.array(at.J)).tolist()))
    if exact:
        unit = 1e3 * floor / getattr(at.likelihood, "s", 1.0)
        notes.append("The model fits to within rounding, so the errors are only checked to be as small.")
    else:
        unit = math.sqrt(variance)
    shifts = np.divide(beta, errors, out=np.zeros_like(beta), where=known(errors) & (not exact))
    distance = max(move / unit if move else 0.0, abs(shifts).max())
    difference = covariance_error(given, covariance)
    if exact and at.dof > 0:
        difference = 0.0 if (np.diag(given) <= np.square(np.multiply(at.E1, unit))).all() else math.inf
    if at.undetermined:
        problems.append(f"The data do not determine {', '.join(names[j] for j in at.undetermined)}.")
    elif not converged:
        problems.append("The reference finds no optimum near these values.")
    if parts.ties and known(errors)[parts.limits.free].all() and not exact:
        miss, wrong = _of_ties(parts.ties, values, whole, at.p, covariance)
        distance, difference = max(distance, miss), max(difference, wrong)
    problems += judged(distance, difference, allowed)
    cost = at.cost * getattr(at.likelihood, "s", 1.0) ** 2
    slack = (allowed[0] * unit) ** 2 + 1e-3 * (cost if parts.options.loss else variance) + 2 * floor * scatter
    there = at.cost_at(values.tolist()) if edge else cost  # there it rises at first order in the distance
    if (
        chi_square is not None
        and not exact
        and not min(abs(chi_square - cost), abs(chi_square - there)) <= slack
    ):
        problems.append(f"Chi-square is {cost:.6g}, not {chi_square:.6g}.")
    if parts.options.loss:
        notes.append(
            "A robust loss is not a likelihood, so its shape is not judged; simulate the fit instead."
        )
    rises: Any = np.full((2, len(names), 2), np.nan) if notes else audit.rises(at, covariance)
    notes += [AT_EDGE] * (edge and bool(problems) and AT_EDGE not in notes)
    with np.errstate(invalid="ignore"):
        agreeing = digits(values, np.array(at.p)), digits(np.sqrt(np.diag(given)), errors)
    return Verification(
        *(names, np.array(at.p), covariance, cost, shifts, float(distance), *agreeing, difference),
        *(rises[0], rises[1], tuple(problems), tuple(notes)),
    )
