"""NumPy's functions that are not ufuncs, for symbols. Only those that keep the points apart are here."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from . import bundles, convolving, tables
from .symbols import ARRAY_FUNCTIONS, Chosen, Points, Recorder, Symbol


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


def _where(recorder: Recorder, condition: Any, *choices: Any) -> Any:
    if choices:
        return recorder.apply("where", condition, *choices)
    return (Chosen(condition.astype(bool)),) if type(condition) is Points else NotImplemented


def _isclose(recorder: Recorder, a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    return (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b) | (a == b)


def _round(recorder: Recorder, a: Any, decimals: int = 0) -> Any:
    scale = 10.0 ** abs(decimals)
    return np.rint(a * scale) / scale if decimals >= 0 else np.rint(a / scale) * scale


def _atleast_1d(recorder: Recorder, value: Any) -> Any:
    return value if value.ndim else recorder.symbol(Points, ("copy", value.position))


ARRAY_FUNCTIONS.update(
    {
        np.where: _where,
        np.real: lambda recorder, z: z.real,
        np.imag: lambda recorder, z: z.imag,
        np.sinc: lambda recorder, x: recorder.apply("sinc", x),
        np.copy: lambda recorder, x: x.copy(),
        np.atleast_1d: _atleast_1d,
        np.ndim: lambda recorder, x: x.ndim,
        np.shape: lambda recorder, x: x.shape if x.ndim else (),
        np.size: lambda recorder, x: x.size if x.ndim else 1,
        np.zeros_like: _filled(0),
        np.empty_like: _filled(0),
        np.ones_like: _filled(1),
        np.full_like: _full_like,
        np.clip: _clip,
        np.select: _select,
        np.piecewise: _piecewise,
        np.polyval: _polyval,
        np.angle: _angle,
        np.isclose: _isclose,
        np.round: _round,
        np.around: _round,
        np.i0: lambda recorder, x: recorder.apply("i0", x),
        np.convolve: convolving.convolve,
        np.interp: tables.interp,
        **bundles.FUNCTIONS,
    }
)
