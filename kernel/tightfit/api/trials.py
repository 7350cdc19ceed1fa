"""The fits of an export's self-test. They also show whether the export will do."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..analysis.history import history
from ..analysis.noise import Noise
from ..compiler.c.program import Translation
from ..compiler.export.selftest import Trial
from ..core import layout
from ..core.precision import NEAR
from ..core.status import Status
from ..fitting.curves import curve
from ..fitting.description import description
from ..fitting.intake import take_data, take_start
from ..fitting.parameters import plain_start
from ..fitting.problem import Problem
from ..fitting.running import run
from ..fitting.setup import example_values
from ..jit.records import blank
from .messages import message

NOISE = 0.01  # of the simulated curve's range, where no sigma is given


def defaults(problem: Problem) -> np.ndarray:
    return np.clip(problem.defaults, *problem.limits)


def _fitted(problem: Problem, y: np.ndarray, start: np.ndarray | None) -> np.ndarray:
    outcome = blank(layout.Outcome, len(problem.names))
    run(problem, y, start, outcome.reshape(1).view(float))
    return outcome


def main_trial(problem: Problem, y: Any, start: Any, samples: str | None) -> tuple[np.ndarray, Trial]:
    """The data, and the fit that C would make: of y as it is, with NaN the only way to leave a point out."""
    if not problem.count:
        raise ValueError("the self-test needs data, but the Fitter's x is empty")
    if np.ma.is_masked(y):
        raise ValueError("C has no masked arrays; put NaN in y, and give the Fitter skip_nan=True")
    advice = "Give y= and start= for a trace that is like the real ones"
    given = y if y is not None else (np.round if samples else np.asarray)(_simulated(problem, start))
    data = take_data(problem.changed(x=problem.parts.x._replace(missing=None)), given)[1]
    with np.errstate(invalid="ignore"):
        if samples and (data.view(float).astype(samples) != data.view(float)).any():
            raise ValueError(f"y has values that are not {samples}. {advice}")
    first = take_start(problem, start, data)
    outcome = _fitted(problem, data, first)
    if first is not None and np.isnan(first).any():  # C takes a whole start or none
        return main_trial(problem, data, outcome["start"].copy(), samples)
    if outcome["status"] != Status.CONVERGED:
        raise ValueError(f"the fit of the self-test fails. {message(description(problem), outcome)} {advice}")
    return data, Trial("The trace of the export.", first, {}, outcome)


def _simulated(problem: Problem, start: Any) -> np.ndarray:
    """The model's curve with noise of the right kind and size. It is seeded, for the sake of equal files."""
    truth = defaults(problem)
    if start is not None:
        truth = example_values(problem.model, plain_start(problem.names, problem.parts.introduced, start))
        truth = np.where(problem.limits.free, truth, problem.limits.lower)
    mean = np.nan_to_num(curve(problem, truth), posinf=0, neginf=0)
    noise, random = Noise(problem.parts, mean), np.random.RandomState(0)  # its stream is frozen
    scale = 1.0 if problem.parts.weights.given else NOISE * (abs(mean - mean[0]).max() or 1.0)
    mean[noise.kept] = noise.draw(mean[noise.kept], scale, 1, random)[0]
    return mean


def _alike(found: np.ndarray, wanted: np.ndarray) -> bool:
    errors = wanted["errors"]
    close = (found["values"] - wanted["values"]) ** 2 <= NEAR * errors**2
    close |= (errors == 0) | (errors == np.inf)
    return bool(
        found["status"] == wanted["status"] and close.all() and np.allclose(found["errors"], errors, 0.02, 0)
    )


def trials(problem: Problem, fit: Translation, y: np.ndarray, main: Trial) -> list[Trial]:
    """With the answers of the C itself. It is refused unless that of the main fit is the desktop's."""
    x, best = problem.parts.x.values, main.outcome
    found = [main._replace(outcome=fit.fit(x, y, main.start))]
    if not _alike(found[0].outcome, best):
        raise ValueError(f"{fit.real.__name__} cannot carry this fit. {_advice(problem, y, best)}")
    for start in _far_starts(problem, y, best):
        if _alike(outcome := fit.fit(x, y, start), best):
            found.append(Trial("A start so far off that a step is refused.", start, {}, outcome))
            break
    j, lower = np.argmax(problem.limits.free), np.array(problem.limits.lower)
    lower[j] = min(
        best["values"][j] + min(best["errors"][j], abs(best["values"][j])), problem.limits.upper[j]
    )
    start = np.maximum(best["values"], lower)
    found.append(
        Trial("An optimum on a bound.", start, {"lower": lower}, fit.fit(x, y, start, {"lower": lower}))
    )
    start, cap = np.clip(best["values"] * 1.01, *problem.limits), {"max_evaluations": 1}
    found.append(Trial("A fit that its cap ends.", start, dict(cap), fit.fit(x, y, start, cap)))
    cap = {"max_evaluations": 10}
    if (outcome := fit.fit(x, np.zeros_like(y), start, cap))["status"] != Status.CONVERGED:
        found.append(Trial("A blank trace, which fails.", start, dict(cap), outcome, True))
    return found


def _far_starts(problem: Problem, y: np.ndarray, best: np.ndarray) -> Iterator[np.ndarray]:
    """Those from which the desktop has a step refused, and yet reaches the optimum."""
    random = np.random.RandomState(0)
    for factor in np.repeat([1.1, 1.5, 3, 10], 10):
        start = np.clip(best["values"] * factor ** random.uniform(-1, 1, len(problem.names)), *problem.limits)
        outcome = _fitted(problem, y, start)
        if _alike(outcome, best) and any(each.remark for each in history(problem, y, outcome)):
            yield start


def _advice(problem: Problem, y: np.ndarray, best: np.ndarray) -> str:
    """What to subtract or rescale."""
    for name, values in [
        *(("x", row) for row in np.atleast_2d(problem.parts.x.values)),
        ("y", y.view(float)),
    ]:
        middle, spread = np.nanmedian(values), np.nanstd(values)
        if abs(middle) > 30 * spread > 0:
            return f"Subtract {middle:.9g} from {name}, before it is rounded, and fit what is left"
        if spread and not 1e-7 < spread < 1e7:
            return f"Divide {name} by {spread:.0e}, and fit in that unit"
    with np.errstate(all="ignore"):
        j = np.argmax(np.nan_to_num(abs(best["values"]) / best["errors"], posinf=0))
    name, value, error = problem.names[j], best["values"][j], best["errors"][j]
    return (
        f"{name} is {value:.9g} ± {error:.2g}. Fit its difference from a nominal value, "
        "choose parameters that are less correlated, or use precision='float64'"
    )
