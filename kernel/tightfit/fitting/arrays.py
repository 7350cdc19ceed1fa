"""Whatever users pass as numbers, as clean arrays."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

MOST_PREDICTORS = 64
FLOAT = np.dtype(float)
_PLAIN = frozenset([float, int, bool, complex, *np.sctypeDict.values()])
_REMEDIES = {  # by the kind of a dtype
    "c": "; pass its real and imaginary parts as two predictors",
    "m": "; divide it by a unit, such as np.timedelta64(1, 's')",
    "M": "; subtract an origin, and divide by a unit such as np.timedelta64(1, 's')",
}


def unit_of(value: Any) -> Any:
    """The unit of a quantity of astropy, pint or their kind, also within xarray or pandas; else None."""
    for holder in value, getattr(value, "dtype", None), value.data if hasattr(value, "dims") else None:
        for name in "unit", "units":
            declared = hasattr(type(holder), name) or name in getattr(holder, "__dict__", ())
            unit = getattr(holder, name) if declared else None
            if not isinstance(unit, str | None) and str(unit) not in ("", "dimensionless"):
                return unit
    return None


def unmasked(value: Any, look: Callable[[Any], None] = lambda part: None) -> tuple[Any, np.ndarray | None]:
    """An array, and its mask if it has one, from lists of any depth. `look` sees each foreign part."""
    if type(value) is np.ndarray and value.dtype.kind == "O":
        value = value.tolist()
    if isinstance(value, tuple | list) and not _PLAIN.issuperset(map(type, value)):
        parts = [unmasked(part, look) for part in value]
        values = np.array([part for part, _ in parts])
        if all(mask is None for _, mask in parts):
            return values, None
        return values, np.array([np.zeros(a.shape, bool) if mask is None else mask for a, mask in parts])
    if type(value) in (*_PLAIN, np.ndarray, tuple, list):
        return np.asarray(value), None
    look(value)
    masked = hasattr(value, "filled") and np.any(value.mask)
    return np.asarray(value), np.asarray(value.mask) if masked else None


def numbers(name: str, value: Any, dtype: type | None = float) -> tuple[np.ndarray, np.ndarray | None]:
    """A C-contiguous array, which may be the caller's own, and its mask if it has one.

    With a `dtype` of None it is real or complex, as it comes.
    """

    if type(value) is np.ndarray and value.dtype is FLOAT and dtype is not complex and value.flags.carray:
        return value, None

    def refuse_units(part: Any) -> None:
        if (unit := unit_of(part)) is not None:
            raise TypeError(
                f"{name} has the unit {unit}, and a fit knows no units. Give plain numbers, with y and sigma "
                "in one unit, as from astropy's .to_value('V') or pint's .m_as('V')"
            )

    mask = None
    if type(value) is not np.ndarray or value.dtype.kind == "O":
        try:
            value, mask = unmasked(value, refuse_units)
        except ValueError:
            raise ValueError(f"the parts of {name} do not have the same shape") from None
    dtype = dtype or (complex if value.dtype.kind == "c" else float)
    if value.dtype.kind not in ("biufcO" if dtype is complex else "biufO"):
        hint = _REMEDIES.get(value.dtype.kind, "") * (name == "x" or value.dtype.kind != "c")
        raise TypeError(f"{name} must hold {'real ' * (dtype is float)}numbers, not {value.dtype}{hint}")
    try:
        clean = value.astype(dtype, order="C", copy=not value.flags.aligned)
        return clean.view(dtype), mask  # an equal dtype may be spelt otherwise
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must hold numbers: {error}") from None


def filled(name: str, value: Any, dtype: type | None = float) -> np.ndarray:
    """As `numbers`, with NaN for what is masked."""
    values, mask = numbers(name, value, dtype)
    return values if mask is None else np.where(mask, np.nan, values)


def place(name: str, wrong: np.ndarray, values: np.ndarray) -> str:
    """The first entry that is wrong, as in "sigma[5] is 0.0"."""
    index = np.unravel_index(np.argmax(wrong), wrong.shape)
    return f"{name}{[int(i) for i in index] or ''} is {values[index]}"


class Predictors(NamedTuple):
    values: np.ndarray  # our own copy, of shape (N,) or (k, N)
    shape: tuple[int, ...]  # of one curve as the user has it, such as that of an image
    missing: np.ndarray | None  # the points that are left out

    def repeated(self, outputs: int) -> Predictors:
        """For a model with so many outputs."""
        if outputs == 1:
            return self
        missing = None if self.missing is None else np.tile(self.missing, outputs)
        return Predictors(np.tile(self.values, outputs), (outputs, *self.shape), missing)


def predictors(x: Any, skip_nan: bool) -> Predictors:
    values, mask = numbers("x", x)
    if values.ndim == 0:
        raise ValueError(f"x must be an array with a value for each point, not {x!r}")
    if values.ndim == 2 and values.shape[1] == 1 and not isinstance(x, tuple):
        values = values[:, 0]
    shape = values.shape[values.ndim > 1 :]
    if values.ndim > 1 and not 0 < len(values) <= MOST_PREDICTORS:
        raise ValueError(
            f"x has shape {values.shape}, which means {len(values)} predictors; "
            f"the limit is {MOST_PREDICTORS}. Give one row to each predictor"
        )
    values = values.reshape(len(values), -1).copy() if values.ndim > 2 else values.copy()
    gaps = np.isnan(values)
    if mask is None and not np.count_nonzero(gaps):
        return Predictors(values, shape, None)
    mask = np.zeros_like(gaps) if mask is None else mask.reshape(values.shape)
    if not skip_nan and (gaps & ~mask).any():
        raise ValueError(f"{place('x', gaps & ~mask, values)}; pass skip_nan=True to leave such points out")
    return Predictors(values, shape, np.asarray(np.atleast_2d(gaps | mask).any(axis=0)))


def fits_shape(given: tuple[int, ...], x: Predictors) -> bool:
    """Whether an array of this shape has a value for each point. An image may go with a flattened grid."""
    if given == x.shape:
        return True
    squeezed, count = tuple(length for length in given if length != 1), x.values.shape[-1]
    if squeezed in (tuple(length for length in x.shape if length != 1), (count,)):
        return True
    return x.values.ndim == 2 and len(x.shape) == 1 and math.prod(given) == count
