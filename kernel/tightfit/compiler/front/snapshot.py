"""A function of single points with all that it captures, frozen so that numba can compile it.

Each value gives a key, made of plain data, and a way to rebuild it for numba. Keys need no numba.
"""

import hashlib
import inspect
from collections.abc import Callable
from functools import lru_cache, partial
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from .captures import captured, is_users, names_used, python_source, with_captured

Jit = Callable[[FunctionType], Any]

_DEEPEST = 16  # helpers of helpers, or attributes of attributes
_KEEP_POINTS_APART = (np.sinc, np.real, np.imag, np.angle, np.where, np.round)  # besides the ufuncs


class Uncompilable(Exception):
    """The model cannot be compiled point by point. The message completes "it ..."."""


class Frozen(NamedTuple):
    key: Any
    build: Callable[[Jit], Any]


def _digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=16).hexdigest()


@lru_cache(maxsize=1024)
def _code_key(code: CodeType) -> str:
    def plain(item: Any) -> Any:
        if isinstance(item, CodeType):
            return _code_key(item)
        return sorted(map(repr, item)) if isinstance(item, frozenset) else item

    names = code.co_names, code.co_varnames, code.co_freevars, code.co_argcount, code.co_kwonlyargcount
    body = code.co_code, code.co_exceptiontable, [plain(item) for item in code.co_consts]
    return _digest(repr((names, body, code.co_flags & inspect.CO_VARARGS)).encode())


def _named(values: dict[str, Any], attributes: tuple[str, ...], depth: int) -> Frozen:
    parts = {name: _freeze(value, attributes, depth + 1) for name, value in values.items()}
    key = tuple((name, part.key) for name, part in parts.items())
    return Frozen(key, lambda jit: {name: part.build(jit) for name, part in parts.items()})


def _function(function: FunctionType, depth: int) -> Frozen:
    attributes = names_used(function.__code__)[1]
    for name in attributes:
        if name in (
            "mean",
            "sum",
            "prod",
            "std",
            "var",
            "cumsum",
            "cumprod",
            "argmin",
            "argmax",
            "min",
            "max",
        ):
            raise Uncompilable(f"uses .{name}, which may mix points")
    scope = _named(captured(function), attributes, depth)
    defaults = _freeze((function.__defaults__, tuple((function.__kwdefaults__ or {}).items())), (), depth + 1)
    key = _code_key(function.__code__), scope.key, defaults.key
    return Frozen(key, lambda jit: jit(with_captured(function, scope.build(jit))))


def _namespace(value: Any, attributes: tuple[str, ...], depth: int) -> Frozen:
    """A module or an object, as a module with just the attributes that the code names."""
    known = vars(value).__contains__ if isinstance(value, ModuleType) else partial(hasattr, value)
    members = _named({name: getattr(value, name) for name in attributes if known(name)}, attributes, depth)

    def build(jit: Jit) -> ModuleType:
        module = ModuleType("captured")
        vars(module).update(members.build(jit))
        return module

    return Frozen(("namespace", members.key), build)


def _freeze(value: Any, attributes: tuple[str, ...], depth: int) -> Frozen:
    if depth > _DEEPEST:
        raise Uncompilable("calls itself, or nests its helper functions too deeply")
    if value is None or isinstance(value, int | float | complex | str | np.number | np.bool_):
        return Frozen(repr(value), lambda jit: value)
    if isinstance(value, np.ndarray):
        if type(value) is not np.ndarray or value.dtype.kind not in "biufc":
            raise Uncompilable("captures an array that is not one of plain numbers")
        array = value.copy()
        return Frozen((array.dtype.str, array.shape, _digest(array.tobytes())), lambda jit: array)
    if type(value) in (tuple, list):
        items = [_freeze(item, attributes, depth + 1) for item in value]
        return Frozen(("tuple", *(i.key for i in items)), lambda jit: tuple(i.build(jit) for i in items))
    if not callable(value):
        return _namespace(value, attributes, depth)
    if is_users(source := python_source(value)):
        return _function(source, depth)
    home, name = getattr(value, "__module__", None), getattr(value, "__name__", type(value).__name__)
    is_plain = isinstance(value, BuiltinFunctionType | type) and home in ("math", "cmath", "builtins")
    is_numpy = getattr(np, name, None) is value and (
        isinstance(value, np.ufunc | type) or value in _KEEP_POINTS_APART
    )
    if not is_plain and not is_numpy:
        raise Uncompilable(f"calls {name}, which has no compiled form for single points")
    return Frozen((home or "numpy", name), lambda jit: value)


def snapshot(model: Any, parameters: int) -> Frozen:
    """Builds (function, leading, trailing), to be called as function(*leading, x, *parameters, *trailing)."""
    leading: list[Any] = []
    keywords: dict[str, Any] = {}
    while type(model := python_source(model)) is not FunctionType:
        if isinstance(model, partial):
            model, leading, keywords = model.func, [*model.args, *leading], model.keywords | keywords
        elif isinstance(model, MethodType):
            model, leading = model.__func__, [model.__self__, *leading]
        elif is_users(type(model).__call__):
            model = model.__call__
        else:
            raise Uncompilable("is not written in Python")
    code, attributes = model.__code__, names_used(model.__code__)[1]
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    defaults = zip(reversed(names[: code.co_argcount]), reversed(model.__defaults__ or ()), strict=False)
    given = dict(defaults) | (model.__kwdefaults__ or {}) | keywords
    rest = names[len(leading) + 1 + parameters :]
    if not given.keys() >= set(rest) or not set(names) >= keywords.keys():
        raise Uncompilable("takes arguments that cannot be matched with its parameters")
    function = _function(model, 0)
    before = [
        (_namespace if callable(v) and is_users(type(v).__call__) else _freeze)(v, attributes, 1)
        for v in leading
    ]
    after = _freeze([given[name] for name in rest], attributes, 0)
    key = function.key, tuple(item.key for item in before), after.key
    return Frozen(
        key, lambda jit: (function.build(jit), tuple(i.build(jit) for i in before), after.build(jit))
    )
