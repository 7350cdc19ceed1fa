"""Fit every curve of an xarray stack. One that Dask holds is fitted lazily, chunk by chunk."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..api.fitter import Fitter
from ..api.once import Model
from ..core.status import Status
from ..fitting.parameters import by_name, index, items, single
from ..fitting.weights import NOISE_OF
from .chunks import OTHER, PARAMETER, PER_POINT, VARIABLES, Role, Task, solved

if TYPE_CHECKING:
    import xarray as xr


def fit_stack(
    model: Model,
    data: xr.DataArray,
    dim: Hashable | Sequence[Hashable],
    start: Any = None,
    *,
    x: Any = None,
    shared: Iterable[str] = (),
    threads: int | None = None,
    **options: Any,
) -> xr.Dataset:
    """Fit the curves that run along `dim`. The Dataset has the other dimensions, with their coordinates.

    x is an array or a coordinate's name, by default `dim`. Several dimensions, as of an image, are its rows.
    `start` is a sequence, a dict of numbers and DataArrays, or a DataArray with a "parameter" dimension, such
    as an earlier `value`. The options are those of `Fitter`. As DataArrays, x, `sigma`, `trials`,
    `read_variance` and the values in `fixed` may differ between curves. `shared` is as for `fit_many`.
    Points with NaN, as xarray pads with, are left out unless `skip_nan` is false.
    """
    import xarray as xr

    if not isinstance(data, xr.DataArray):
        raise TypeError(f"data must be an xarray.DataArray, not {type(data).__name__}")
    dims = list(dim) if isinstance(dim, list | tuple) else [dim]
    if not dims or not set(dims) <= set(data.dims):
        raise ValueError(f"dim is {dim!r}, but the data have the dimensions {data.dims}")
    if taken := {PARAMETER, OTHER, *VARIABLES} & {*data.dims, *data.coords} - set(dims):
        raise ValueError(f"the results need the name {taken.pop()!r}; rename it in the data")

    units = [getattr(array, "attrs", {}).get("units") for array in (data, options.get("sigma"))]
    if all(units) and units[0] != units[1]:
        raise ValueError(
            f"the data are in {units[0]} and sigma in {units[1]}; convert one to the other's unit"
        )

    options.setdefault("skip_nan", True)
    curve = xr.DataArray(np.zeros([data.sizes[d] for d in dims]), [data[d] for d in dims], dims)
    varies = lambda value: isinstance(value, xr.DataArray) and not {*value.dims} <= {*dims}
    own: dict[Role, Any] = {("ys", None): data}
    for name in NOISE_OF.values():
        if varies(options.get(name)):
            own[name, None], options[name] = options[name].broadcast_like(curve), 1.0
    rows = dims if x is None else x if isinstance(x, tuple) else [x]
    rows = [_coordinate(data, row) if x is None or isinstance(row, str) else row for row in rows]
    if any(map(varies, rows)):
        own |= {
            ("x", k): (row if isinstance(row, xr.DataArray) else curve.copy(data=row)).broadcast_like(curve)
            for k, row in enumerate(rows)
        }
        rows = [curve.copy(data=np.arange(1.0, curve.size + 1).reshape(curve.shape))] * len(rows)
    along, fixed = len(own), dict(items("fixed", options.get("fixed"), "{'offset': 0.3}"))
    options["fixed"] = {name: value for name, value in fixed.items() if not varies(value)}
    options = {name: _on(curve, name, v) for name, v in options.items()}
    rows = [_on(curve, "x", row) for row in rows]
    labelled = isinstance(start, xr.DataArray) or by_name(start)
    fitter = Fitter(
        model, rows[0] if len(rows) == 1 else tuple(rows), start=None if labelled else start, **options
    )
    if fitter._problem.count != curve.size:
        raise ValueError(
            f"x has {fitter._problem.count} points, but the curves along {dim!r} have {curve.size}"
        )
    starts = _by_name(fitter.names, start, dims) if labelled else {}
    own |= {("starts", name): value for name, value in starts.items()}
    own |= {
        ("fixed", name): value
        for name, value in _by_name(
            fitter.names, {k: v for k, v in fixed.items() if varies(v)}, dims, "fixed"
        ).items()
    }

    arrays = [_whole_curves(array, dims) if role[0] in PER_POINT else array for role, array in own.items()]
    lazy = any(getattr(array, "chunks", None) for array in arrays)
    shared = (shared,) if isinstance(shared, str) else tuple(shared)
    task = Task(fitter, len(dims), tuple(own), 1 if lazy and threads is None else threads, shared)
    if lazy and shared:
        task = replace(task, solved=solved(task, _chunks(arrays, dims, along)))
    # One array of records costs xarray and Dask far less than an array for each variable.
    records = xr.apply_ufunc(
        task,
        *arrays,
        input_core_dims=[dims] * along + [[]] * (len(arrays) - along),
        output_dtypes=[task.dtype],
        dask="parallelized",
        keep_attrs="drop_conflicts",
    )
    variables = {
        name: ((*records.dims, *core), records.data[name].copy()) for name, (_, core, _) in VARIABLES.items()
    }
    names = np.array(fitter.names)
    results = xr.Dataset(variables | {PARAMETER: (PARAMETER, names), OTHER: (OTHER, names)}, records.coords)
    results["status"].attrs.update(
        flag_values=[int(status) for status in Status],
        flag_meanings=" ".join(status.name for status in Status),
    )
    return results


def _coordinate(data: xr.DataArray, name: Hashable) -> xr.DataArray:
    if name not in data.coords:
        raise ValueError(f"the data have no coordinate {name!r}; assign one, or give x")
    return data[name]


def _on(curve: xr.DataArray, name: str, value: Any) -> Any:
    """A DataArray as a number for each point of a curve, matched by label. Anything else stays as it is."""
    import xarray as xr

    if not isinstance(value, xr.DataArray):
        return value
    if not {*value.dims} <= {*curve.dims}:
        raise ValueError(f"{name} has the dimensions {value.dims}, but must be the same for every curve")
    return xr.align(value, curve, join="exact", copy=False)[0].variable.set_dims(curve.sizes).compute().data


def _by_name(names: tuple[str, ...], start: Any, dims: list[Hashable], what: str = "start") -> dict[str, Any]:
    if hasattr(start, "data_vars") and "value" in start:
        start = start["value"]
    if not by_name(start):
        if PARAMETER not in start.coords:
            raise ValueError(f"a DataArray of starts needs the names in a coordinate {PARAMETER!r}")
        start = {name: start.sel({PARAMETER: name}, drop=True) for name in start[PARAMETER].values.tolist()}
    for name, value in start.items():
        index(names, name, what)
        if not hasattr(value, "dims") and np.size(value) != 1:
            raise ValueError(f"start[{name!r}] must be a number, or a DataArray with one for each curve")
        if along := {*getattr(value, "dims", ())} & {*dims}:
            raise ValueError(
                f"{what}[{name!r}] runs along {along.pop()!r}, but a curve has only one such value"
            )
    return {
        name: value if hasattr(value, "dims") else single(f"start[{name!r}]", value)
        for name, value in start.items()
    }


def _whole_curves(array: xr.DataArray, dims: list[Hashable]) -> xr.DataArray:
    """Join the chunks that cut a curve, and split the other dimensions to keep Dask's usual size."""
    if array.chunks is None or all(len(array.chunksizes[d]) == 1 for d in dims):
        return array
    return array.chunk({d: -1 if d in dims else "auto" for d in array.dims})


def _chunks(arrays: list[Any], dims: list[Hashable], along: int) -> list[list[Any]]:
    """For each chunk, the delayed arguments of a task. The first so many arrays run along the curves."""
    import xarray as xr

    labelled = [k for k, array in enumerate(arrays) if isinstance(array, xr.DataArray)]
    aligned = xr.align(*(arrays[k] for k in labelled), join="exact", copy=False)
    spread = xr.unify_chunks(*(array.chunk() for array in xr.broadcast(*aligned, exclude=dims)))
    others, columns = [d for d in spread[0].dims if d not in dims], {}
    for k, array in zip(labelled, spread, strict=True):
        columns[k] = array.transpose(*others, *dims * (k < along)).data.to_delayed().ravel()
    return [
        [columns[k][c] if k in columns else a for k, a in enumerate(arrays)] for c in range(len(columns[0]))
    ]
