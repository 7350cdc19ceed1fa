"""The data of a call to `curve_fit`, read as SciPy reads them, except that masks count."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..fitting.arrays import predictors, unit_of, unmasked
from ..fitting.options import DEFAULTS
from ..fitting.weights import weights

_FLOAT = np.dtype(float)


class Data(NamedTuple):
    x: Any  # an array of floats, or any object that the model understands
    y: np.ndarray  # masked where a point is left out
    sigma: np.ndarray | None

    @property
    def kept(self) -> np.ndarray:
        return ~np.ma.getmaskarray(self.y)

    def compressed(self) -> tuple[np.ndarray, np.ndarray | None]:
        """y and sigma at the points that are kept."""
        return np.asarray(self.y)[self.kept], _select(self.sigma, self.kept)

    def check_sigma(self) -> None:
        """Refuse a sigma of 0 or NaN, or a covariance that is not symmetric. SciPy would fit with them."""
        y, sigma = self.compressed()
        weights(DEFAULTS, predictors(np.zeros(y.size), False), sigma)


def read(xdata: Any, ydata: Any, sigma: Any, check_finite: bool | None, nan_policy: str | None) -> Data:
    plain = type(xdata) is type(ydata) is np.ndarray and xdata.dtype is ydata.dtype is _FLOAT and ydata.size
    if plain and sigma is nan_policy is None and _finite(xdata) and _finite(ydata):
        return Data(xdata, ydata, None)
    x = np.asarray(xdata, float) if isinstance(xdata, (np.ndarray, list, tuple)) else xdata
    y, deviations = np.asarray(ydata), None if sigma is None else np.asarray(sigma, float)
    y = y.astype(complex if y.dtype.kind == "c" else float, copy=False)
    if y.size == 0:
        raise ValueError("`ydata` must not be empty!")
    left_out = None
    if not (x is xdata and y is ydata and deviations is sigma):
        left_out = _masked(y.shape, xdata if type(x) is np.ndarray else None, ydata, sigma)
        _check_units(ydata, sigma)
    if deviations is not None and (deviations.ndim < 2 or deviations.size == 1):
        deviations = np.abs(deviations)  # only its square matters, and 0.1 * y is a common choice
        if deviations.shape == y.shape and np.count_nonzero(weightless := deviations == math.inf):
            left_out = weightless if left_out is None else left_out | weightless
    if left_out is not None:
        y = np.ma.array(np.where(left_out, 0, y), mask=left_out)
        if deviations is not None and deviations.shape == y.shape:
            deviations = np.where(left_out, 1, deviations)
    if check_finite or (check_finite is None and nan_policy is None):
        if not (_finite(y if left_out is None else y.data) and (type(x) is not np.ndarray or _finite(x))):
            raise ValueError("array must not contain infs or NaNs")
    elif nan_policy is not None:
        return _without_nan(Data(x, y, deviations), nan_policy)
    return Data(x, y, deviations)


def _finite(values: Any) -> bool:
    return 0 not in np.isfinite(values).tobytes()  # a microsecond sooner than `all`


def _check_units(y: Any, sigma: Any) -> None:
    """SciPy drops units, which does no harm while they are the same."""
    if sigma is None or type(sigma) is np.ndarray:
        return
    unit, own = unit_of(sigma), unit_of(y)
    if unit is not None and own is not None and unit != (own * own if np.ndim(sigma) == 2 else own):
        raise ValueError(f"`sigma` is in {unit} and `ydata` in {own}; convert one to suit the other")


def _masked(shape: tuple[int, ...], x: Any, y: Any, sigma: Any) -> np.ndarray | None:
    """The points at which any of the arguments is masked."""
    masks = [mask for part in (x, y, sigma) if part is not None and (mask := unmasked(part)[1]) is not None]
    if not masks:
        return None
    count = math.prod(shape)
    if any(mask.shape[-1:] != (count,) and mask.size != count for mask in masks):
        raise ValueError("a masked array must have one entry for each point along its last axis")
    return np.reshape(np.vstack([mask.reshape(-1, count) for mask in masks]).any(axis=0), shape)


def _without_nan(data: Data, policy: str) -> Data:
    if policy == "propagate":
        raise ValueError("`nan_policy='propagate'` is not supported by this function.")
    if policy not in ("raise", "omit"):
        raise ValueError("nan_policy must be one of {None, 'raise', 'omit'}")
    x = np.asarray(data.x)
    x_gaps, y_gaps = np.isnan(x) if x.dtype.kind == "f" else np.zeros(1, bool), np.isnan(np.asarray(data.y))
    if not (x_gaps.any() or y_gaps.any()):
        return data
    if policy == "raise":
        raise ValueError("The input contains nan values")
    kept = ~(x_gaps.reshape(-1, x_gaps.shape[-1]).any(axis=0) | y_gaps)
    return Data(x[..., kept], data.y[kept], _select(data.sigma, kept))


def _select(sigma: np.ndarray | None, kept: np.ndarray) -> np.ndarray | None:
    if sigma is None or sigma.size == 1:
        return sigma
    if sigma.shape not in ((kept.size,), (kept.size, kept.size)):
        raise ValueError("`sigma` has incorrect shape.")
    return sigma[np.ix_(*[kept.ravel()] * sigma.ndim)]
