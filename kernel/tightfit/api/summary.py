"""What the printed form of a result says."""

import contextlib
from itertools import combinations

import numpy as np

from ..analysis.noise import Noise
from ..analysis.report import Report, rounded
from ..analysis.structure import chance_of_pattern
from ..core.status import Status
from ..fitting.curves import curve
from .outcome import Outcome

STRONG = 0.7  # a correlation that accounts for half of a variance
MOST_PAIRS = 10
UNLIKELY = 1e-3
EXACT = 1e-11  # residuals this small beside the data are the solver's and rounding's, not noise
PATTERN = "Poor fit: the residuals follow a pattern. The model misses the data, or the noise is correlated."
KINDS = {
    "traced": "traced and compiled",
    "pointwise": "compiled point by point",
    "python": "called in Python",
}


def summary(result: Outcome) -> Report:
    return _of_batch(result) if result.shape else _of_one(result)


def _of_one(result: Outcome) -> Report:
    limits, rows = result._problem.limits, []
    for j, name in enumerate(result.names):
        value, note = result.values[j], ""
        if not limits.free[j]:
            note = "fixed"
        elif result.undetermined[j]:
            note = "undetermined"
        elif result.at_bound[j]:
            note = f"on its {'lower' if value == limits.lower[j] else 'upper'} bound"
        rows.append((name, rounded(value, result.errors[j]), note))
    rows += _derived(result)
    heading = result.message if result.ok else f"{result.status.name}: {result.message}"
    notes = [*_quality(result), _noise(result), *_correlations(result), _model(result)]
    if result.ok and result.at_bound.any():
        notes.insert(-1, "Errors ignore the bounds; a profile interval respects them.")
    return Report(heading, ("parameter", "value", ""), rows, notes)


def _derived(result: Outcome) -> list[tuple[str, str, str]]:
    with contextlib.suppress(ValueError):  # their errors may need data that the result does not keep
        found = getattr(result, "derived", {}) if result.ok else {}
        return [(name, rounded(*each), "derived") for name, each in found.items() if np.isfinite(each.value)]
    return []


def _quality(result: Outcome) -> list[str]:
    if result.status in (Status.INVALID_DATA, Status.TOO_FEW_POINTS) or not np.isfinite(result.chi_square):
        return []
    problem = result._problem
    name = "Chi-square" if problem.parts.weights.given else "Sum of squares"
    name = (
        "Robust cost" if problem.options.loss else name if problem.options.noise == "normal" else "Deviance"
    )
    line = f"{name} {result.chi_square:.5g} for {result.dof} degree{'s' * (result.dof != 1)} of freedom"
    chance = result.p_value if problem.absolute else np.nan
    if np.isnan(chance):
        return [f"{line}.", *[PATTERN] * _has_pattern(result)]
    lines = [f"{line}, p = {chance:.2g}."]
    if chance < UNLIKELY:
        lines.append("Poor fit: the model misses the data, or the noise is larger than assumed.")
    if chance > 1 - UNLIKELY:
        lines.append("Too good a fit: the noise is smaller than assumed, or the points are not independent.")
    return lines


def _has_pattern(result: Outcome) -> bool:
    problem = result._problem
    if not result.ok or result._y is None or problem.options.noise != "normal":
        return False
    noise = Noise(problem.parts, result._y)
    f = curve(problem, result.values)[noise.kept]
    if abs(noise.y - f).max(initial=0) <= max(EXACT, 10 * problem.parts.epsilon) * abs(f).max(initial=0):
        return False
    x, free = problem.parts.x.values[..., noise.kept], int(problem.limits.free.sum())
    return chance_of_pattern(x, noise.residuals(f), free) < UNLIKELY


def _noise(result: Outcome) -> str:
    problem = result._problem
    options, weights = problem.options, problem.parts.weights
    scale = np.nan if result.shape or not result.ok else np.sqrt(result._number("variance"))
    if options.noise != "normal":
        text = "Poisson counts" if options.noise == "poisson" else "binomial counts"
    elif weights.given:
        text = "given, as " + ("sigma" if weights.covariance is None else "a covariance matrix")
    else:
        text = "estimated from the residuals" + f", sigma = {scale:.3g}" * bool(np.isfinite(scale))
    if options.scale_errors and (weights.given or options.noise != "normal"):
        text += "; its scale is estimated from the residuals" + f", {scale:.3g}" * bool(np.isfinite(scale))
    if options.loss:
        text += f"; {options.loss.title()} loss"
    return f"Noise: {text}."


def _correlations(result: Outcome) -> list[str]:
    names, correlation = result.names, result.correlation
    pairs = [pair for pair in combinations(range(len(names)), 2) if abs(correlation[pair]) >= STRONG]
    pairs.sort(key=lambda pair: -abs(correlation[pair]))
    listed = [f"{names[j]} and {names[k]} {correlation[j, k]:+.3f}" for j, k in pairs[:MOST_PAIRS]]
    if len(pairs) > MOST_PAIRS:
        listed.append(f"{len(pairs) - MOST_PAIRS} more")
    return [f"Strong correlations: {', '.join(listed)}."] if listed else []


def _model(result: Outcome) -> str:
    because = f", because {result.reason}" * bool(result.reason)
    observed = "; errors from the observed information" * (result._problem.options.information == "observed")
    return f"Model: {KINDS[result.kind]}{because}{observed}."


def _of_batch(result: Outcome) -> Report:
    counts = np.bincount(result.status.ravel(), minlength=len(Status))
    tally = ", ".join(f"{counts[status]} {status.name}" for status in Status if counts[status])
    heading = f"A batch of {' x '.join(map(str, result.shape))} fits" + f": {tally}" * bool(tally) + "."
    values, errors, bound = (field[result.ok] for field in (result.values, result.errors, result.at_bound))
    rows = []
    for j, name in enumerate(result.names if len(values) else ()):
        note = f"{bound[:, j].sum()} on a bound" * bool(bound[:, j].any())
        middle = rounded(np.median(values[:, j]), np.median(errors[:, j]))
        span = f"{values[:, j].min():.6g} to {values[:, j].max():.6g}"
        rows.append((name, middle, span, note if result._problem.limits.free[j] else "fixed"))
    columns = "parameter", "median of converged", "range", ""
    return Report(heading, columns, rows, [_noise(result), _model(result)])
