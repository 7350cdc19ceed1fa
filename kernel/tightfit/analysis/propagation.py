"""Errors of quantities that follow from the parameters: σ² = gᵗCg = ‖gᵗR‖², where C = R Rᵗ.

Working with the root R keeps twice the digits that C does, which nearly perfect correlations need.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.precision import EPSILON
from ..fitting import curves
from ..fitting.parameters import Limits
from ..fitting.problem import Problem
from .noise import Noise, channels, joined

WEAKEST = 1e-11  # an eigenvalue of the correlations that rounding leaves four digits of
SETTLED = 1e-9  # two slopes that agree so well need no narrower step
RUNG = 4.3  # the ratio of successive steps; not a whole number, so that rounding errors do not repeat


def known(errors: np.ndarray) -> np.ndarray:
    """The parameters that are neither fixed nor of unknown error."""
    return (errors > 0) & (errors < np.inf)


def root_of_covariance(covariance: np.ndarray) -> np.ndarray | None:
    """R, with a column for each known parameter and zero rows for the others. None if C has lost it."""
    errors = np.sqrt(np.diag(covariance))
    chosen = known(errors)
    scale = errors[chosen]
    correlation = covariance[np.ix_(chosen, chosen)] / scale / scale[:, None]
    if np.linalg.eigvalsh(correlation).min(initial=1) < WEAKEST:
        return None
    root = np.zeros((len(errors), len(scale)))
    root[chosen] = scale[:, None] * np.linalg.cholesky(correlation)
    return root


def root_of_data(problem: Problem, noise: Noise, values: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """R afresh from the QR factors of √w J, scaled to the fit's own errors."""
    free = errors > 0
    if not known(errors)[free].all():
        raise ValueError("the correlations are almost perfect; fix the undetermined parameters")
    f, slopes = curves.curve(problem, values), jacobian(problem, values, errors)
    rows = np.hstack(list(channels(noise.whiten(f[noise.kept], slopes[free][:, noise.kept]))))
    inverse = np.linalg.inv(np.linalg.qr((rows * errors[free, None]).T, mode="r"))
    root = np.zeros((len(errors), len(inverse)))
    root[free] = inverse * (errors[free] / np.linalg.norm(inverse, axis=1))[:, None]
    return root


def propagate(slopes: np.ndarray, root: np.ndarray) -> np.ndarray:
    """The standard error, from a row of slopes for each parameter. A complex one is that of each part."""
    terms = channels(np.tensordot(root.T, slopes, 1))
    return joined(np.hypot.reduce(terms, axis=1, initial=0.0))


def unknown_error(value: np.ndarray) -> np.ndarray:
    return joined(np.full_like(channels(value), np.inf))


def gradient(function: Callable[..., Any], values: np.ndarray, errors: np.ndarray, limits: Limits) -> Any:
    """∂function/∂p by central differences, a row for each parameter; zeros unless its error is known.

    For many fits at once, `values` and `errors` have a further axis, the last of the function's value.
    """
    with np.errstate(all="ignore"):
        centre = np.asarray(function(values))
        rows = np.zeros((len(values), *centre.shape), centre.dtype)
        for j, (error, *bounds) in enumerate(zip(errors, *limits, strict=True)):
            if known(error).any():
                slope = _slope(function, values, j, np.where(known(error), error, 1.0), bounds, centre)
                rows[j] = np.where(known(error), slope, 0)
    return rows


def _slope(
    function: Callable[..., Any],
    values: np.ndarray,
    j: int,
    error: np.ndarray,
    bounds: Any,
    centre: np.ndarray,
) -> np.ndarray:
    """From a ladder of steps, the slope that agrees best with that of the step before.

    A fit's own differences cannot serve: they size each step by a whole curve and its noise.
    """

    def at(node: np.ndarray) -> np.ndarray:
        moved = values.copy()
        moved[j] = node
        try:
            return np.asarray(function(moved), centre.dtype)
        except ArithmeticError, ValueError:
            return np.full_like(centre, np.nan)

    size, room = abs(values[j]), np.minimum(error, bounds[1] - bounds[0])
    step, shortest = np.maximum(room, 1e-5 * size), np.maximum(1e-5 * room, 8 * EPSILON * size)
    best = previous = np.full_like(centre, np.nan)
    least = np.full(centre.shape, np.inf)
    while (going := RUNG * step >= shortest).any() and not (least < SETTLED).all():
        below, above = np.clip([values[j] - step, values[j] + step], *bounds)
        slope = (at(above) - at(below)) / (above - below)
        doubt = np.where(going, (abs(slope - previous) + EPSILON * abs(centre) / step) / abs(slope), np.nan)
        better = (doubt < least) & (least >= SETTLED) | (least == np.inf) & np.isfinite(slope) & going
        best, least = np.where(better, slope, best), np.fmin(doubt, least)
        previous, step = slope, step / RUNG
    return best


def jacobian(problem: Problem, values: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """The gradient of the model's curve, exact if the fit's was."""
    if problem.code.recipe.central:
        return gradient(lambda p: curves.curve(problem, p), values, errors, problem.limits)
    return np.where(known(errors)[:, None], curves.jacobian(problem, values), 0.0)
