"""The curves of a batch, with whatever each of them has for itself."""

import contextlib
import math
from typing import Any, NamedTuple

import numpy as np

from .arrays import filled, fits_shape, numbers
from .intake import take_data, take_start
from .parameters import index, items
from .problem import Problem
from .setup import with_data
from .weights import NOISE_OF, Weights


class Stack(NamedTuple):
    """A row for each curve, of any real type. None leaves a thing to the problem."""

    ys: np.ndarray
    starts: np.ndarray | None = None  # or one for all
    x: np.ndarray | None = None
    noise: np.ndarray | None = None  # sigma or its like: one in a row, or one for each point

    def rows(self, chosen: Any) -> Stack:
        return Stack(*[a if a is None or a.ndim == 1 else a[chosen] for a in self])  # type: ignore[arg-type]

    def clean(self) -> list[Any]:
        """As compiled code takes them."""
        return [a if a is None else numbers("a batch", a, None)[0] for a in self]

    def one(self, problem: Problem, k: int) -> tuple[Problem, np.ndarray, np.ndarray | None]:
        """A curve's problem, data and start. With a bad x or sigma, its data are invalid."""
        (y,), starts, x, noise = self.rows(slice(k, k + 1)).clean()
        name, unit = NOISE_OF[problem.options.noise], problem.parts.weights.unit
        try:
            if x is not None or noise is not None:
                points = (
                    x
                    if x is None
                    else x.reshape(problem.parts.x.values.shape)[
                        ..., : problem.count // problem.model.outputs
                    ]
                )
                problem = with_data(problem, points, {} if noise is None else {name: noise[0]})
            if noise is not None and unit != 1:
                problem = problem.changed(
                    weights=problem.parts.weights._replace(unit=unit * problem.parts.weights.unit)
                )
        except ValueError:
            problem = problem.changed(weights=problem.parts.weights._replace(common=math.inf, each=None))
        return problem, y, starts if starts is None or starts.ndim == 1 else starts[0]


def varying(problem: Problem, x: bool, noise: Any, fixed: Any) -> Problem:
    """For calls that bring their own x, the noise of this name, or the values of these parameters."""
    parts, own = problem.parts, NOISE_OF[problem.options.noise]
    for name in noise:
        if name != own:
            raise ValueError(f"noise={problem.options.noise!r} takes {own}=, and no {name}=")
        parts = parts._replace(
            weights=Weights(True, camera=name == "read_variance", sigma_x=parts.weights.sigma_x)
        )
    held = [index(problem.names, name, "fixed") for name, _ in items("fixed", fixed, "{'offset': 0.3}")]
    for j in {*held} & {*parts.limits.tied}:
        raise ValueError(f"{problem.names[j]} is tied, so it cannot be fixed")
    if not (x or noise or held):
        return problem
    varied = (*["x"] * x, *noise)
    make = lambda: Problem(parts._replace(limits=parts.limits.holding(held), varied=varied))
    return problem.variant((varied, frozenset(held)), make)


def take_stack(
    problem: Problem, ys: Any, starts: Any, x: Any, fixed: Any, noise: dict[str, Any]
) -> tuple[Problem, Stack, tuple[int, ...]]:
    """The problem that suits the curves, and their leading axes. What all share goes into the problem."""
    if x is not None:
        problem, x = _take_x(problem, x, np.shape(ys))
    plain, data = take_data(problem, ys, many=True)
    leading, fits, each = data.shape[:-1], math.prod(data.shape[:-1]), None
    problem = varying(plain, x is not None, noise, fixed)
    for name, value in noise.items():
        if (each := _take_noise(problem, name, value, leading)) is None:
            problem = with_data(problem, None, {name: value})
    data, first = data.reshape(fits, problem.count), take_start(problem, starts, data, fixed)
    if x is not None:
        x = np.broadcast_to(x, (*leading, *x.shape[-2:])).reshape(fits, -1)
        if problem.options.skip_nan and (gaps := np.isnan(x)).any():
            data = np.where(gaps.reshape(fits, -1, problem.count).any(axis=1), np.nan, data)
    first = first if first is None or first.ndim == 1 else first.reshape(fits, len(problem.names))
    return problem, Stack(data, first, x, each), leading


def _as_given(name: str, value: Any) -> np.ndarray:
    return value if type(value) is np.ndarray and value.dtype.kind in "iuf" else filled(name, value)


def _take_x(problem: Problem, x: Any, shape: tuple[int, ...]) -> tuple[Problem, np.ndarray | None]:
    """One for each curve has the shape of the data; for several predictors, it is a tuple of those."""
    several = problem.parts.x.values.ndim > 1
    rows = [_as_given("x", row) for row in (x if several else [x])]
    rank = len(problem.parts.x.shape) - (problem.model.outputs > 1)
    if all(row.ndim <= rank for row in rows):
        return with_data(problem, x, {}), None
    if several and len(rows) != len(problem.parts.x.values):
        raise ValueError(
            f"x has {len(rows)} predictors, not {len(problem.parts.x.values)}; give a tuple of them"
        )
    try:
        rows = [
            np.broadcast_to(row[..., None, :] if problem.model.outputs > 1 else row, shape) for row in rows
        ]
    except ValueError:
        raise ValueError(
            f"x has shape {rows[0].shape}, which is neither one curve's nor that of ys, {shape}"
        ) from None
    leading = shape[: len(shape) - len(problem.parts.x.shape)]
    if math.prod(shape[len(leading) :]) != problem.count:
        ramp = np.arange(float(math.prod(shape[len(shape) - rank :]))).reshape(shape[len(shape) - rank :])
        problem = with_data(problem, (ramp,) * len(rows) if several else ramp, {})
    flat = [row.reshape(*leading, 1, problem.count) for row in rows]
    return problem, np.concatenate(flat, axis=-2) if several else flat[0]


def _take_noise(problem: Problem, name: str, value: Any, leading: tuple[int, ...]) -> np.ndarray | None:
    """A row for each curve, or None if all share it. It broadcasts against ys, or has their leading axes."""
    values, points, fits = _as_given(name, value), problem.parts.x, math.prod(leading)
    if np.ma.is_masked(value) and not problem.options.skip_nan and not fits_shape(values.shape, points):
        raise ValueError(f"{name} has masked entries; mask those points of ys, or give skip_nan=True")
    lone = (
        leading and fits == 1 and values.shape[: len(leading)] == leading
    )  # such as the last chunk of a map
    for_points = not lone and (
        values.size == 1 or (fits_shape(values.shape, points) and values.shape[-1] > 1)
    )
    if for_points and values.shape == leading and values.size > 1:
        raise ValueError(
            f"{name} has shape {values.shape}, which could be for each point or for each curve; "
            f"give {name}[None] for the points, or {name}[..., None] for the curves"
        )
    if for_points:
        return None
    if values.shape[: len(leading)] == leading and values.size == fits:
        return values.reshape(fits, 1)
    for curve in points.shape, (problem.count,):
        with contextlib.suppress(ValueError):
            return np.broadcast_to(values, (*leading, *curve)).reshape(fits, problem.count)
    raise ValueError(
        f"{name} has shape {values.shape}, for {leading} curves of {problem.count} points; give one number, "
        "one for each point, one for each curve, or the shape of ys. A covariance matrix goes to the Fitter"
    )
