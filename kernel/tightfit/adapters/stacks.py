"""Fit every curve of an xarray stack. One that Dask holds is fitted lazily, chunk by chunk."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..api.fitter import Fitter
from ..api.once import Model
from ..core.status import Status
from ..fitting.parameters import by_name, index, single

if TYPE_CHECKING:
    import xarray as xr

PARAMETER, OTHER = "parameter", "other_parameter"
# The variables of the Dataset: the field of the Result, its dimensions and its type.
VARIABLES: dict[str, tuple[str, list[str], type]] = {
    "value": ("values", [PARAMETER], float),
    "error": ("errors", [PARAMETER], float),
    "covariance": ("covariance", [PARAMETER, OTHER], float),
    "at_bound": ("at_bound", [PARAMETER], bool),
    "chi_square": ("chi_square", [], float),
    "dof": ("dof", [], np.int64),
    "p_value": ("p_value", [], float),
    "evaluations": ("evaluations", [], np.int64),
    "status": ("status", [], np.int64),
    "ok": ("ok", [], bool),
}


def fit_stack(
    model: Model,
    data: "xr.DataArray",
    dim: Hashable | Sequence[Hashable],
    start: Any = None,
    *,
    x: Any = None,
    threads: int | None = None,
    **options: Any,
) -> "xr.Dataset":
    """Fit the curves that run along `dim`. The Dataset has the other dimensions, with their coordinates.

    x is an array or a coordinate's name, by default `dim`. Several dimensions, as of an image, are its rows.
    `start` is a sequence, a dict of numbers and DataArrays, or a DataArray with a "parameter" dimension, such
    as an earlier `value`. The options are those of `Fitter`, and `sigma` may differ between curves.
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
    own_sigma = isinstance(options.get("sigma"), xr.DataArray) and not {*options["sigma"].dims} <= {*dims}
    sigma = [options["sigma"].broadcast_like(curve)] if own_sigma else []
    options = {
        name: _on(curve, name, 1.0 if own_sigma and name == "sigma" else v) for name, v in options.items()
    }
    rows = dims if x is None else x if isinstance(x, tuple) else [x]
    rows = [
        _on(curve, "x", _coordinate(data, row) if x is None or isinstance(row, str) else row) for row in rows
    ]
    labelled = isinstance(start, xr.DataArray) or by_name(start)
    fitter = Fitter(
        model, rows[0] if len(rows) == 1 else tuple(rows), start=None if labelled else start, **options
    )
    if fitter._problem.count != curve.size:
        raise ValueError(
            f"x has {fitter._problem.count} points, but the curves along {dim!r} have {curve.size}"
        )
    starts = _by_name(fitter.names, start, dims) if labelled else {}

    arrays = [_whole_curves(array, dims) for array in (data, *sigma)]
    lazy = any(getattr(array, "chunks", None) for array in (*arrays, *starts.values()))
    task = _FitChunk(fitter, len(dims), tuple(starts), own_sigma, 1 if lazy and threads is None else threads)
    # One array of records costs xarray and Dask far less than an array for each variable.
    records = xr.apply_ufunc(
        task,
        *arrays,
        *starts.values(),
        input_core_dims=[dims] * len(arrays) + [[]] * len(starts),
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


def _coordinate(data: "xr.DataArray", name: Hashable) -> "xr.DataArray":
    if name not in data.coords:
        raise ValueError(f"the data have no coordinate {name!r}; assign one, or give x")
    return data[name]


def _on(curve: "xr.DataArray", name: str, value: Any) -> Any:
    """A DataArray as a number for each point of a curve, matched by label. Anything else stays as it is."""
    import xarray as xr

    if not isinstance(value, xr.DataArray):
        return value
    if not {*value.dims} <= {*curve.dims}:
        raise ValueError(f"{name} has the dimensions {value.dims}, but must be the same for every curve")
    return xr.align(value, curve, join="exact", copy=False)[0].variable.set_dims(curve.sizes).compute().data


def _by_name(names: tuple[str, ...], start: Any, dims: list[Hashable]) -> dict[str, Any]:
    if hasattr(start, "data_vars") and "value" in start:
        start = start["value"]
    if not by_name(start):
        if PARAMETER not in start.coords:
            raise ValueError(f"a DataArray of starts needs the names in a coordinate {PARAMETER!r}")
        start = {name: start.sel({PARAMETER: name}, drop=True) for name in start[PARAMETER].values.tolist()}
    for name, value in start.items():
        index(names, name, "start")
        if not hasattr(value, "dims") and np.size(value) != 1:
            raise ValueError(f"start[{name!r}] must be a number, or a DataArray with one for each curve")
        if along := {*getattr(value, "dims", ())} & {*dims}:
            raise ValueError(f"start[{name!r}] runs along {along.pop()!r}, but a curve has only one start")
    return {
        name: value if hasattr(value, "dims") else single(f"start[{name!r}]", value)
        for name, value in start.items()
    }


def _whole_curves(array: "xr.DataArray", dims: list[Hashable]) -> "xr.DataArray":
    """Join the chunks that cut a curve, and split the other dimensions to keep Dask's usual size."""
    if array.chunks is None or all(len(array.chunksizes[d]) == 1 for d in dims):
        return array
    return array.chunk({d: -1 if d in dims else "auto" for d in array.dims})


@dataclass(frozen=True)
class _FitChunk:
    """The task for a worker. Its arguments are the data, their sigma if each has its own, and the starts."""

    fitter: Fitter
    rank: int  # of one curve
    started: tuple[str, ...]
    own_sigma: bool
    threads: int | None

    __name__ = "fit_stack"  # of the tasks in Dask's graph

    @property
    def dtype(self) -> np.dtype:
        count = len(self.fitter.names)
        fields = [(name, dtype, (count,) * len(core)) for name, (_, core, dtype) in VARIABLES.items()]
        return np.dtype(fields, align=True)

    def __call__(self, *arrays: np.ndarray) -> np.ndarray:
        split = 1 + self.own_sigma
        curves = [a.reshape(*a.shape[: -self.rank], self.fitter._problem.count) for a in arrays[:split]]
        shape = np.broadcast_shapes(*(a.shape[:-1] for a in curves), *map(np.shape, arrays[split:]))
        ys, *sigma = (np.broadcast_to(a, (*shape, a.shape[-1])) for a in curves)
        starts = {
            name: np.broadcast_to(a, shape) if np.ndim(a) else a
            for name, a in zip(self.started, arrays[split:], strict=True)
        }
        results = self.fitter.fit_many(
            ys, starts or None, sigma=sigma[0] if sigma else None, threads=self.threads
        )
        records = np.zeros(shape, self.dtype)
        for name, (field, _, _) in VARIABLES.items():
            records[name] = getattr(results, field)
        return records
