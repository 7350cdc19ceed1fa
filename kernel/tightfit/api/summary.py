"""What the printed form of a result says."""

import contextlib
from itertools import combinations

import numpy as np

from ..analysis.noise import Noise
from ..analysis.report import Report, rounded
from ..analysis.structure import chance_of_pattern
from ..core.status import Status
from ..fitting.curves import curve
from ..fitting.description import Description
from .outcome import Outcome

STRONG = 0.7  # a correlation that accounts for half of a variance
MOST_PAIRS = 10
UNLIKELY, CONFLICT = 1e-3, 3.3  # a chance, and the same in sigmas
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
    facts, rows = result._facts, []
    for j, name in enumerate(result.names):
        value, note = result.values[j], _role(facts, j)
        if result.undetermined[j]:
            note = "undetermined"
        elif result.at_bound[j]:
            sides = {facts.limits.lower[j]: "its lower", facts.limits.upper[j]: "its upper"}
            note = f"on {sides.get(value, 'a')} bound"
        rows.append((name, rounded(value, result.errors[j]), note))
    rows += _derived(result)
    heading = result.message if result.ok else f"{result.status.name}: {result.message}"
    notes = [*quality(result), *_conflicts(result), *_noise(result), *_correlations(result), *_model(facts)]
    if result.ok and result.at_bound.any():
        notes.insert(-1, "Errors ignore the bounds; a profile interval respects them.")
    return Report(heading, ("parameter", "value", ""), rows, notes)


def _role(facts: Description, j: int) -> str:
    name = facts.names[j]
    if name in facts.tied:
        return f"= {facts.tied[name]}"
    roles = ["shared"] * (name in facts.shared) + [
        f"prior {rounded(*facts.priors[name])}" for _ in facts.priors.keys() & {name}
    ]
    return ", ".join(roles) if facts.limits.free[j] else "fixed"


def _conflicts(result: Outcome) -> list[str]:
    """Under a true prior, the variance of the way from it to the value is its own less that of the value."""
    found = []
    for name, (mean, width) in result._facts.priors.items() if result.ok else ():
        value, error = result[name]
        if (value - mean) ** 2 > CONFLICT**2 * max(width**2 - error**2, 1e-2 * width**2):
            found.append(f"Poor fit: the data disagree with the prior of {name}.")
    return found


def _derived(result: Outcome) -> list[tuple[str, str, str]]:
    with contextlib.suppress(ValueError):  # their errors may need data that the result does not keep
        found = getattr(result, "derived", {}) if result.ok else {}
        return [(name, rounded(*each), "derived") for name, each in found.items() if np.isfinite(each.value)]
    return []


def quality(result: Outcome) -> list[str]:
    if result.status in (Status.INVALID_DATA, Status.TOO_FEW_POINTS) or not np.isfinite(result.chi_square):
        return []
    facts = result._facts
    name = "Chi-square" if facts.given or facts.absolute else "Sum of squares"
    name = "Robust cost" if facts.options.loss else name if facts.options.noise == "normal" else "Deviance"
    line = f"{name} {result.chi_square:.5g} for {result.dof} degree{'s' * (result.dof != 1)} of freedom"
    chance = result._chance(rough=True) if facts.absolute else np.nan
    if np.isnan(chance):
        return [f"{line}.", *[PATTERN] * _has_pattern(result)]
    lines = [f"{line}, p = {chance:.2g}."]
    if chance < UNLIKELY:
        lines.append("Poor fit: the model misses the data, or the noise is larger than assumed.")
    if chance > 1 - UNLIKELY:
        lines.append("Too good a fit: the noise is smaller than assumed, or the points are not independent.")
    return lines


def _has_pattern(result: Outcome) -> bool:
    if not result.ok or result._y is None or result._facts.options.noise != "normal":
        return False
    problem = result._problem
    noise = Noise(problem.parts, result._y)
    f = curve(problem, result.values)[noise.kept]
    if abs(noise.y - f).max(initial=0) <= max(EXACT, 10 * problem.parts.epsilon) * abs(f).max(initial=0):
        return False
    x, free = problem.parts.x.values[..., noise.kept], int(problem.limits.free.sum())
    return chance_of_pattern(x, noise.residuals(f), free) < UNLIKELY


def _noise(result: Outcome) -> list[str]:
    """An unversioned file does not say."""
    facts = result._facts
    options, given = facts.options, facts.given
    scale = np.nan if result.shape or not result.ok else np.sqrt(result._number("variance"))
    if options.noise != "normal":
        text = "Poisson counts" if options.noise == "poisson" else "binomial counts"
        text += ", with read noise" * ("read_variance" in given)
    elif given:
        text = "given, as " + ("a covariance matrix" if "covariance" in given else " and ".join(given))
    else:
        text = "estimated from the residuals" + f", sigma = {scale:.3g}" * bool(np.isfinite(scale))
    if options.scale_errors and (given or options.noise != "normal"):
        text += "; its scale is estimated from the residuals" + f", {scale:.3g}" * bool(np.isfinite(scale))
    if options.loss:
        text += f"; {options.loss.title()} loss"
    return [f"Noise: {text}."] * bool(facts.kind)


def _correlations(result: Outcome) -> list[str]:
    names, correlation = result.names, result.correlation
    untied = [j for j, name in enumerate(names) if name not in result._facts.tied]
    pairs = [pair for pair in combinations(untied, 2) if abs(correlation[pair]) >= STRONG]
    pairs.sort(key=lambda pair: -abs(correlation[pair]))
    listed = [f"{names[j]} and {names[k]} {correlation[j, k]:+.3f}" for j, k in pairs[:MOST_PAIRS]]
    if len(pairs) > MOST_PAIRS:
        listed.append(f"{len(pairs) - MOST_PAIRS} more")
    return [f"Strong correlations: {', '.join(listed)}."] if listed else []


def _model(facts: Description) -> list[str]:
    because = f", because {facts.reason}" * bool(facts.reason)
    observed = "; errors from the observed information" * (facts.options.information == "observed")
    return [f"Model: {KINDS[facts.kind]}{because}{observed}."] if facts.kind in KINDS else []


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
        rows.append((name, middle, span, ", ".join(filter(None, [_role(result._facts, j), note]))))
    columns = "parameter", "median of converged", "range", ""
    return Report(heading, columns, rows, [*_noise(result), *_model(result._facts)])
