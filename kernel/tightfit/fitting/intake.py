"""The data and the start of a fit, from the forms in which users give them."""

from typing import Any

import numpy as np

from ..core.layout import UNGIVEN
from .arrays import filled, fits_shape, numbers
from .parameters import as_start, by_name, index
from .problem import Problem


def take_data(problem: Problem, y: Any, many: bool = False) -> tuple[Problem, np.ndarray]:
    """Clean data, which may be the caller's own array, and the problem that suits them.

    Points to leave out are NaN, and the problem skips those. Then any other NaN becomes inf, to stay invalid.
    """
    name, x, in_python = "ys" if many else "y", problem.parts.x, problem.model.kind == "python"
    values, mask = numbers(name, y, None if problem.parts.channels == 2 or in_python else float)
    if problem.parts.channels == 1 and values.dtype.kind == "c":
        problem = problem.changed(channels=2)
    if problem.parts.channels == 2 and values.dtype.kind != "c":
        raise TypeError(
            f"the model is complex and {name} is real; fit the model's real part or its magnitude"
        )
    shape = (*_leading(problem, name, values.shape, many), problem.count)
    values = values.reshape(shape)
    if mask is None and x.missing is None:
        return problem, values
    left_out = (False if mask is None else mask.reshape(shape)) | (False if x.missing is None else x.missing)
    if not problem.options.skip_nan:
        values = np.where(np.isnan(values), np.inf, values)
        problem = problem.changed(options=problem.options._replace(skip_nan=True))
    return problem, np.where(left_out, np.nan, values)


def _leading(problem: Problem, name: str, given: tuple[int, ...], many: bool) -> tuple[int, ...]:
    shape, count = problem.parts.x.shape, problem.count
    if not many and (given == (count,) or fits_shape(given, problem.parts.x)):
        return ()
    for rank in dict.fromkeys((len(shape), 1, 2) if many else ()):
        if len(given) >= rank and fits_shape(given[-rank:], problem.parts.x):
            return given[:-rank]
    x = problem.parts.x.values
    if x.ndim == 2 and given[-1:] == (len(x),):
        hint = "; give one row to each predictor, as x.T does"
    elif given[-1:] == (count - 1,):
        hint = "; if x holds the edges of bins, give their centres"
    elif many:
        hint = "; its last axis must run over the points"
    else:
        hint = "; use fit_many for several curves" * (given[-1:] == (count,))
    rows = f" in each of its {len(x)} rows" if x.ndim > 1 else ""
    raise ValueError(f"{name} has shape {given}, but x has {count} points{rows}{hint}")


def take_start(problem: Problem, start: Any, y: np.ndarray) -> np.ndarray | None:
    """One start for all, or one for each curve. The guess or the defaults give what a dict leaves out."""
    names, leading = problem.model.names, y.shape[:-1]
    argument = "starts" if leading else "start"
    if start is None:
        return None
    if by_name(start):
        given = {
            index(names, name, argument): filled(f"{argument}[{name!r}]", v) for name, v in start.items()
        }
        start = np.full((*leading, len(names)), UNGIVEN).view(float)
        for j, value in given.items():
            if value.shape not in ((), leading):
                raise ValueError(f"{argument}[{names[j]!r}] has shape {value.shape}, not {leading}")
            start[..., j] = value
    values = as_start(names, start, argument)
    if values.shape[:-1] not in ((), leading):
        raise ValueError(f"{argument} has shape {values.shape}, not {(*leading, len(names))}")
    return values
