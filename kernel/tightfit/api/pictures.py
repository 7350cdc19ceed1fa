"""What the plots of a result show."""

from itertools import combinations
from typing import Any

import numpy as np

from ..analysis import plots
from .inference import Inference
from .parts import curves

SMOOTH = 500  # points along a curve


def plot(result: Inference, probability: float, labels: tuple[Any, Any, Any], figure: Any) -> Any:
    problem, noise = result._problem, result._noise("plot")
    x, f, residuals = problem.parts.x.values, result.curve().ravel(), result.residuals.ravel()
    title = labels[2] if labels[2] is not None else "" if result.ok else result.status.name
    in_turn = x.ndim > 1 or problem.model.outputs > 1
    if x.shape[:-1] == (2,) and problem.model.outputs == 1 and not np.iscomplexobj(f):
        maps = noise.spread_out(noise.measured), f, residuals
        names = labels[0] or "x[0]", labels[1] or "x[1]", title
        return plots.draw_maps(figure, x.reshape(2, *problem.parts.x.shape), maps, names)
    along = np.arange(problem.count) if in_turn else x
    # Between the points, only a model of x alone is sure to be the same function.
    if x.ndim == 1 and result.kind != "python" and not len(problem.model.columns) and noise.kept.any():
        finite = x[np.isfinite(x)]
        grid = np.union1d(finite, np.linspace(finite.min(), finite.max(), SMOOTH))
        line = plots.Line(
            grid, result.curve(grid), result._half_width(grid, probability), _parts(result, grid)
        )
    else:
        line = plots.Line(along, f, result._half_width(None, probability).ravel(), _parts(result, None))
    errors = noise.deviations(f[noise.kept]) * result._noise_scale()
    points = plots.Points(along[noise.kept], noise.measured, errors, residuals[noise.kept])
    fraction = problem.options.noise == "binomial"
    names = labels[0] or ("point" if in_turn else "x"), labels[1] or "y" + " / trials" * fraction, title
    return plots.draw_curve(figure, points, line, f"{100 * probability:.3g}% band", names)


def _parts(result: Inference, x: Any) -> dict[str, np.ndarray]:
    """Each on the baseline, as the eye sees it. One curve on a constant is the fit itself."""
    parts = {name: part.ravel() for name, part in curves(result, x).items()}
    baseline = parts.pop("baseline", None)
    if baseline is None or not parts or (len(parts) == 1 and not np.ptp(baseline)):
        return {}
    return {name: part + baseline for name, part in parts.items()} | {"baseline": baseline}


def corner(
    result: Inference, names: tuple[str, ...], probabilities: tuple[float, ...], profiles: bool, figure: Any
) -> Any:
    chosen = np.ravel(names).tolist() or [
        name for name in result.names if 0 < result[name].error < np.inf and name not in result._facts.tied
    ]
    if len(chosen) < 2 or not probabilities:
        raise ValueError("a corner plot needs a probability, and two free parameters whose errors are known")
    pairs = {}
    for (j, first), (k, second) in combinations(enumerate(chosen), 2):
        ellipses = [result.ellipse(first, second, probability) for probability in probabilities]
        contours = [result.contour(first, second, p).points for p in probabilities if profiles]
        outer = max(ellipses, key=lambda ellipse: ellipse.radius)
        arms = outer.axes * np.array(outer.semi_axes)[:, None]
        diameters = outer.center + np.stack([-arms, arms], axis=1)
        pairs[j, k] = plots.Pair(
            outer.center, [ellipse.outline() for ellipse in ellipses], contours, diameters
        )
    return plots.draw_corner(figure, chosen, pairs, probabilities)
