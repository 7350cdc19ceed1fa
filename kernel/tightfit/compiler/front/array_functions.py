"""NumPy's functions that are not ufuncs, for symbols. Only those that keep the points apart are here."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import add
from types import ModuleType
from typing import Any

import numpy as np

from .symbols import ARRAY_FUNCTIONS, Points, Predictors, Recorder, Symbol


def _full_like(recorder: Recorder, like: Any, fill_value: Any, dtype: Any = None) -> Any:
    return recorder.apply("cast_like", fill_value, like if dtype is None else like.astype(dtype))


def _filled(number: float) -> Callable[..., Any]:
    return lambda recorder, like, dtype=None: _full_like(recorder, like, recorder.literal(number), dtype)


def _clip(recorder: Recorder, value: Any, a_min: Any = None, a_max: Any = None, **limits: Any) -> Any:
    for op, limit in ("maximum", limits.pop("min", a_min)), ("minimum", limits.pop("max", a_max)):
        value = value if limit is None else recorder.apply(op, value, limit)
    if limits:
        recorder.refuse("calls clip with options")
    return value.copy()


def _select(recorder: Recorder, condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = recorder.apply("where", condition, choice, default)
    return default


def _piecewise(recorder: Recorder, x: Any, condlist: Any, funclist: Any, *args: Any, **options: Any) -> Any:
    conditions = [condlist] if isinstance(condlist, Symbol) else list(condlist)
    pieces = [piece(x.copy(), *args, **options) if callable(piece) else piece for piece in funclist]
    default = pieces.pop() if len(pieces) == len(conditions) + 1 else recorder.literal(0)
    return _full_like(
        recorder, x, _select(recorder, conditions[::-1], pieces[::-1], default)
    )  # the last wins


def _polyval(recorder: Recorder, p: Any, x: Any) -> Any:
    first, *rest = p
    return reduce(lambda y, coefficient: y * x + coefficient, rest, _filled(1)(recorder, x, float) * first)


def _angle(recorder: Recorder, z: Any, deg: bool = False) -> Any:
    angle = recorder.apply("angle", z)
    return np.rad2deg(angle) if deg else angle


def _atleast_1d(recorder: Recorder, value: Any) -> Any:
    return value if type(value) is Points else recorder.symbol(Points, ("copy", value.position))


ARRAY_FUNCTIONS.update(
    {
        np.where: lambda recorder, condition, yes, no: recorder.apply("where", condition, yes, no),
        np.real: lambda recorder, z: z.real,
        np.imag: lambda recorder, z: z.imag,
        np.sinc: lambda recorder, x: recorder.apply("sinc", x),
        np.copy: lambda recorder, x: x.copy(),
        np.ravel: _atleast_1d,
        np.atleast_1d: _atleast_1d,
        np.ndim: lambda recorder, x: x.ndim,
        np.shape: lambda recorder, x: (len(x),) * x.ndim if x.ndim else (),
        np.size: lambda recorder, x: len(x) if x.ndim else 1,
        np.zeros_like: _filled(0),
        np.empty_like: _filled(0),
        np.ones_like: _filled(1),
        np.full_like: _full_like,
        np.clip: _clip,
        np.select: _select,
        np.piecewise: _piecewise,
        np.polyval: _polyval,
        np.angle: _angle,
    }
)


def _conversion(original: Callable[..., Any], copies: bool) -> Callable[..., Any]:
    def convert(value: Any, dtype: Any = None, **options: Any) -> Any:
        if not isinstance(value, Points | Predictors) or options:
            return original(value, dtype, **options)
        if dtype is not None and np.dtype(dtype) != float:
            return value.astype(dtype)  # type: ignore[union-attr]
        if dtype is not None and isinstance(value, Points):
            cast = value.astype(float)
            return value if value.recorder.entries[value.position] == ("predictor",) and not copies else cast
        return value.copy() if copies else value

    return convert


def _sum(terms: Any, *args: Any, **options: Any) -> Any:
    across = args == (0,) or (not args and options == {"axis": 0})
    if across and isinstance(terms, list | tuple | Predictors) and all(type(t) is Points for t in terms):
        return reduce(add, terms, 0.0)
    return np.sum(terms, *args, **options)


_STAND_INS: dict[Any, Any] = {
    np.array: _conversion(np.array, copies=True),
    np.asarray: _conversion(np.asarray, copies=False),
    np.asanyarray: _conversion(np.asanyarray, copies=False),
    np.ascontiguousarray: _conversion(np.ascontiguousarray, copies=False),
    np.sum: _sum,
}


class _Numpy(ModuleType):
    def __getattr__(self, name: str) -> Any:
        return stand_in(getattr(np, name))


def stand_in(value: Any) -> Any:
    """`np.asarray` and its kind cannot return a symbol. This gives, for them and for `np`, forms that can."""
    if value is np:
        return _Numpy("numpy")
    return next((other for original, other in _STAND_INS.items() if value is original), value)
