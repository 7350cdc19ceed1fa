"""`np.asarray`, `math.exp`, `max` and a spline cannot give a symbol. These are forms of them that can."""

import builtins
import cmath
import math
from collections.abc import Callable
from functools import reduce
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from . import array_functions as array_functions  # it fills ARRAY_FUNCTIONS
from .bundles import FUNCTIONS, holds_symbols, lift
from .captures import is_library
from .convolving import like_scipys
from .symbols import Points, Recorder, Symbol, Traced
from .tables import spline_at
from .tape import OPERATIONS


def _recorder(values: Any) -> Recorder:
    first = next(filter(holds_symbols, values))
    return first.recorder if isinstance(first, Traced) else _recorder(first)


def _as_array(value: Any) -> Any:
    return lift(_recorder(value), value) if type(value) in (list, tuple) and holds_symbols(value) else value


def _conversion(original: Callable[..., Any], copies: bool) -> Callable[..., Any]:
    def convert(value: Any, dtype: Any = None, **options: Any) -> Any:
        if not holds_symbols(value) or options:
            return original(value, dtype, **options)
        array = _as_array(value)
        is_x = type(value) is Points and value.position < value.recorder.rows
        if dtype is not None and not (is_x and np.dtype(dtype) == float) and np.dtype(dtype) != object:
            return array.astype(dtype)
        return array.copy() if copies or array is not value else array

    return convert


def _on_lists(original: Callable[..., Any]) -> Callable[..., Any]:
    """NumPy does not look for symbols inside a list."""
    return lambda *args, **options: original(*map(_as_array, args), **options)


def _on_single_numbers(original: Callable[..., Any], traced: Callable[..., Any]) -> Callable[..., Any]:
    def function(*args: Any, **options: Any) -> Any:
        if options or not any(isinstance(arg, Symbol) for arg in args):
            return original(*args, **options)
        recorder = _recorder(args)
        recorder.by_points |= Points in map(type, args)
        return traced(recorder, *args)

    return function


def _extreme(original: Callable[..., Any], op: str) -> Callable[..., Any]:
    """Python keeps the earlier of two unless the later beats it, and that decides for NaN."""
    choose = lambda recorder, old, new: recorder.apply("where", recorder.apply(op, new, old), new, old)
    better = _on_single_numbers(original, choose)

    def extreme(*args: Any, **options: Any) -> Any:
        items = [] if options else list(args if len(args) > 1 else args[0])
        return reduce(better, items) if items else original(*args, **options)

    return extreme


class _LikeFloat(type):
    """The class of the stand-in for `float`, which also serves in `isinstance` and as a dtype."""

    dtype = np.dtype(float)
    __call__ = staticmethod(_on_single_numbers(float, lambda recorder, value: value.astype(float)))

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, float)


def _of_math(name: str, is_complex: bool) -> Callable[..., Any]:
    def traced(recorder: Recorder, *args: Any) -> Any:
        args = tuple(recorder.apply("complex" if is_complex else "float", arg) for arg in args)
        if name == "log" and len(args) == 2:
            return np.log(args[0]) / np.log(args[1])
        if name == "hypot":
            return reduce(np.hypot, args[1:], abs(args[0]))
        return recorder.apply(_OF_MATH[name], *args)

    return _on_single_numbers(getattr(cmath if is_complex else math, name), traced)


_OF_MATH = {name: name for name in OPERATIONS - {"remainder"}} | {
    "pow": "power",
    "lgamma": "gammaln",
    "phase": "angle",
}
_OF_MATH |= {name.replace("arc", "a"): name for name in OPERATIONS if name.startswith("arc")}
_STAND_INS: dict[Any, Any] = {
    **{f: _on_lists(f) for f in FUNCTIONS if type(f) is type(np.sum)},
    **{f: _conversion(f, f is np.array) for f in (np.array, np.asarray, np.asanyarray, np.ascontiguousarray)},
    **{getattr(math, name): _of_math(name, False) for name in _OF_MATH if hasattr(math, name)},
    **{getattr(cmath, name): _of_math(name, True) for name in _OF_MATH if hasattr(cmath, name)},
    builtins.max: _extreme(max, "greater"),
    builtins.min: _extreme(min, "less"),
    builtins.float: _LikeFloat("float", (), {}),
}
_BY_ID = {id(original): other for original, other in _STAND_INS.items()}


class _Library:
    """A module, or anything of scipy.interpolate, whose attributes and results have their stand-ins."""

    def __init__(self, original: Any) -> None:
        self._original = original

    def __getattr__(self, name: str) -> Any:
        found = vars(self)[name] = stand_in(getattr(self._original, name))
        return found

    def __call__(self, *args: Any, **options: Any) -> Any:
        is_traced = bool(args) and isinstance(args[0], Traced)
        result = spline_at(self._original, *args, **options) if is_traced else NotImplemented
        return stand_in(self._original(*args, **options)) if result is NotImplemented else result


def stand_in(value: Any) -> Any:
    if type(value) is np.vectorize and not (value.signature or value.excluded):
        return value.pyfunc
    if isinstance(value, ModuleType):
        return _Library(value) if is_library(value) else value
    if callable(value) and str(getattr(value, "__module__", "")).startswith("scipy.interpolate"):
        return _Library(value)
    if type(value) is FunctionType and str(value.__module__).startswith("scipy.signal"):
        return like_scipys(value) if value.__name__ in ("convolve", "fftconvolve", "oaconvolve") else value
    return _BY_ID.get(id(value), value)
