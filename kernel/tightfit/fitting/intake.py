"""The data and the start of a fit, from the forms in which users give them."""

from typing import Any

import numpy as np

from ..core.layout import UNGIVEN
from .arrays import filled, fits_shape, numbers
from .parameters import as_start, by_name, check_start, index, plain_start
from .problem import Problem


def take_data(problem: Problem, y: Any, many: bool = False) -> tuple[Problem, np.ndarray]:
    """Clean data, which may be the caller's own array, and the problem that suits them.

    Points to leave out are NaN, and the problem skips those. Then any other NaN becomes inf, to stay invalid.
    """
    name, x, in_python = "ys" if many else "y", problem.parts.x, problem.model.kind == "python"
    if many and isinstance(y, np.ndarray) and y.dtype.kind in "iuf" and type(y) in (np.ndarray, np.memmap):
        values, mask = np.asarray(y), None  # a batch converts it a chunk at a time
    else:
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
    for rank in (len(shape), 1, 2) if many else ():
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


def take_start(problem: Problem, start: Any, y: np.ndarray, fixed: Any = None) -> np.ndarray | None:
    """One start for all, or one for each curve. The guess or the defaults give what a dict leaves out.

    It also carries the values of the parameters that the problem holds.
    """
    names, leading = problem.model.names, y.shape[:-1]
    argument, start = "starts" if leading else "start", plain_start(names, problem.parts.introduced, start)
    if start is None and not fixed:
        return None
    named = [(argument, start)] * by_name(start) + [("fixed", fixed)] * bool(fixed)
    values = (
        np.full(len(names), UNGIVEN).view(float)
        if start is None or by_name(start)
        else as_start(names, start, argument)
    )
    if values.shape[:-1] not in ((), leading):
        raise ValueError(f"{argument} has shape {values.shape}, not {(*leading, len(names))}")
    for source, name, given in [(source, *item) for source, each in named for item in each.items()]:
        j, value = index(names, name, source), filled(f"{source}[{name!r}]", given)
        if value.shape not in ((), leading):
            raise ValueError(f"{source}[{name!r}] has shape {value.shape}, not {leading}")
        if not value.shape:
            check_start(
                names,
                problem.limits,
                np.where(np.arange(len(names)) == j, value, np.clip(0.0, *problem.limits)),
                argument,
            )
        values = np.broadcast_to(values, (*(value.shape or values.shape[:-1]), len(names))).copy()
        values[..., j] = value
    return values
