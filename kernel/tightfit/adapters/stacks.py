"""Fit every curve of an xarray stack. One that Dask holds is fitted lazily, chunk by chunk."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..api.fitter import Fitter
from ..api.once import Model
from ..core.status import Status
from ..fitting.parameters import as_start, index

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

    x is the coordinate of `dim`, unless it is given. Several dimensions, as of an image, are its rows.
    `start` is a sequence, a dict of numbers and DataArrays, or a DataArray with a "parameter" dimension, such
    as an earlier `value`. The options are those of `Fitter`, and `sigma` may differ between curves.
    """
    import xarray as xr

    if not isinstance(data, xr.DataArray):
        raise TypeError(f"data must be an xarray.DataArray, not {type(data).__name__}")
    dims = list(dim) if isinstance(dim, list | tuple) else [dim]
    if not dims or not set(dims) <= set(data.dims):
        raise ValueError(f"dim is {dim!r}, but the data have the dimensions {data.dims}")
    if taken := {PARAMETER, OTHER, *VARIABLES} & {*data.dims, *data.coords} - set(dims):
        raise ValueError(f"the results need the name {taken.pop()!r}; rename it in the data")
    if x is None and (bare := [d for d in dims if d not in data.coords]):
        raise ValueError(f"the data have no coordinate {bare[0]!r}; assign one, or give x")

    curve = xr.DataArray(np.zeros([data.sizes[d] for d in dims]), [data[d] for d in dims], dims)
    own_sigma = isinstance(options.get("sigma"), xr.DataArray) and not {*options["sigma"].dims} <= {*dims}
    sigma = [options["sigma"].broadcast_like(curve)] if own_sigma else []
    options = {
        name: _on(curve, name, 1.0 if own_sigma and name == "sigma" else v) for name, v in options.items()
    }
    rows = [data[d] for d in dims] if x is None else x if isinstance(x, tuple) else [x]
    rows = [_on(curve, "x", row) for row in rows]
    sequence = None if isinstance(start, Mapping | xr.DataArray) else start
    fitter = Fitter(model, rows[0] if len(rows) == 1 else tuple(rows), start=sequence, **options)
    starts = {} if sequence is not None else _by_name(fitter.names, start)

    arrays = [_whole_curves(array, dims) for array in (data, *sigma)]
    lazy = any(getattr(array, "chunks", None) for array in (*arrays, *starts.values()))
    found = xr.apply_ufunc(
        _FitChunk(fitter, len(dims), tuple(starts), own_sigma, threads or (1 if lazy else None)),
        *arrays,
        *starts.values(),
        input_core_dims=[dims] * len(arrays) + [[]] * len(starts),
        output_core_dims=[core for _, core, _ in VARIABLES.values()],
        output_dtypes=[dtype for _, _, dtype in VARIABLES.values()],
        dask="parallelized",
        dask_gufunc_kwargs={"output_sizes": dict.fromkeys((PARAMETER, OTHER), len(fitter.names))},
        keep_attrs="drop_conflicts",
    )
    results = xr.Dataset(
        {name: array.drop_attrs(deep=False) for name, array in zip(VARIABLES, found, strict=True)}
    )
    results["status"].attrs.update(
        flag_values=[int(status) for status in Status],
        flag_meanings=" ".join(status.name for status in Status),
    )
    return results.assign_coords({PARAMETER: list(fitter.names), OTHER: list(fitter.names)})


def _on(curve: "xr.DataArray", name: str, value: Any) -> Any:
    """A DataArray as a number for each point of a curve, matched by label. Anything else stays as it is."""
    import xarray as xr

    if not isinstance(value, xr.DataArray):
        return value
    if not {*value.dims} <= {*curve.dims}:
        raise ValueError(f"{name} has the dimensions {value.dims}, but must be the same for every curve")
    return xr.align(value, curve, join="exact")[0].broadcast_like(curve).transpose(*curve.dims).to_numpy()


def _by_name(names: tuple[str, ...], start: Any) -> dict[str, Any]:
    if start is not None and not isinstance(start, Mapping):
        if PARAMETER not in start.coords:
            raise ValueError(f"a DataArray of starts needs the names in a coordinate {PARAMETER!r}")
        start = {name: start.sel({PARAMETER: name}, drop=True) for name in start[PARAMETER].values.tolist()}
    for name, value in (start or {}).items():
        index(names, name, "start")
        if not hasattr(value, "dims"):
            as_start((name,), value, f"start[{name!r}]")
    return dict(start or {})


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

    def __call__(self, *arrays: np.ndarray) -> tuple[np.ndarray, ...]:
        split = 1 + self.own_sigma
        curves = [a.reshape(*a.shape[: -self.rank], self.fitter._problem.count) for a in arrays[:split]]
        shape = np.broadcast_shapes(*(a.shape[:-1] for a in curves), *map(np.shape, arrays[split:]))
        ys, *sigma = (np.broadcast_to(a, (*shape, a.shape[-1])) for a in curves)
        starts = {
            name: np.broadcast_to(a, shape) for name, a in zip(self.started, arrays[split:], strict=True)
        }
        if not sigma:
            results = self.fitter.fit_many(ys, starts or None, threads=self.threads)
            return tuple(np.array(getattr(results, field), dtype) for field, _, dtype in VARIABLES.values())
        count = len(self.fitter.names)
        found: tuple[np.ndarray, ...] = tuple(
            np.empty(shape + (count,) * len(core), dtype) for _, core, dtype in VARIABLES.values()
        )
        for place in np.ndindex(shape):
            start = {name: values[place] for name, values in starts.items()} or None
            result = self.fitter.fit(ys[place], start, sigma=sigma[0][place])
            for array, (field, _, _) in zip(found, VARIABLES.values(), strict=True):
                array[place] = getattr(result, field)
        return found
