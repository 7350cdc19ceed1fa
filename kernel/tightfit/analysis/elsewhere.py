"""The fitted model at other points than those of the fit."""

from typing import Any

import numpy as np

from ..fitting import curves
from ..fitting.arrays import numbers, predictors
from ..fitting.problem import Problem
from ..fitting.setup import with_x
from ..fitting.weights import UNKNOWN

# Of a curve's range, by which two of its evaluations may differ. A model in Python may be an ODE's solver.
SLACK, SLACK_IN_PYTHON = 1e-6, 1e-2
SLACK_BETWEEN = 1e-3  # the same, between the points of a grid


def moved(problem: Problem, x: Any) -> tuple[Problem, tuple[int, ...]]:
    """The model at other points, and the shape that they came in."""
    old, (new, mask) = problem.parts.x.values, numbers("x", x)
    rows = old.shape[:-1]
    if new.shape[: len(rows)] != rows:
        raise ValueError(f"x has shape {new.shape}, but the model takes {len(old)} predictors")
    new = new if mask is None else np.where(mask, np.nan, new)
    points = predictors(tuple(new.reshape(*rows, -1)) if rows else new.ravel(), skip_nan=True)
    points = points.repeated(outputs := problem.model.outputs)
    same = points.values.shape == old.shape  # then the weights can stay, and with them the compiled code
    weights = problem.parts.weights if same else UNKNOWN
    return with_x(problem, points, weights), (outputs,) * (outputs > 1) + new.shape[len(rows) :]


def check_same_curve(fitted: Problem, other: Problem, values: np.ndarray) -> None:
    """Refuse a model that depends on x as a whole, if that makes it another curve at the other points.

    It is the same curve if it gives each set of points its own values when it is called on both together,
    or if it runs through the fitted values, as a convolution may on a finer grid.
    """
    model, outputs = fitted.model, fitted.model.outputs
    old, new = (np.split(each.parts.x.values, outputs, axis=-1)[0] for each in (fitted, other))
    if not (model.tied or model.kind == "python") or np.array_equal(old, new, equal_nan=True):
        return
    way = -1 if old.flat[0] > old.flat[old.shape[-1] - 1] else 1  # an ODE may run backwards
    both, places = np.unique(way * np.concatenate([old, new], axis=-1), axis=-1, return_inverse=True)
    try:
        together = curves.curve(moved(fitted, way * both)[0], values).reshape(outputs, -1)
    except Exception:  # such as a model that takes only so many points, of which this shows nothing
        return
    apart = np.hstack([curves.curve(each, values).reshape(outputs, -1) for each in (fitted, other)])
    known = apart[np.isfinite(apart)]
    size = np.abs(known - known[:1]).max(initial=0.0) + SLACK * np.abs(known).max(initial=0.0)
    with np.errstate(invalid="ignore"):
        misses = np.abs(together[:, places.ravel()] - apart)
    if (misses > size * (SLACK_IN_PYTHON if model.kind == "python" else SLACK)).any() and not (
        _runs_through(new, apart[:, old.shape[-1] :], old, apart[:, : old.shape[-1]], SLACK_BETWEEN * size)
    ):
        raise ValueError(
            "the model depends on x as a whole, as through x.mean() or a convolution, so on this x it is "
            "not the fitted curve. Leave x out, or work out such parts before the fit, outside the model"
        )


def _runs_through(x: np.ndarray, f: np.ndarray, points: np.ndarray, values: np.ndarray, slack: float) -> bool:
    if x.ndim > 1 or not x.min() <= points.min() <= points.max() <= x.max():
        return False
    order = np.argsort(x)
    return bool((abs([np.interp(points, x[order], row[order]) for row in f] - values) <= slack).all())
