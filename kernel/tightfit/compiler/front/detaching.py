"""A copy of a model with its own surroundings: it changes nothing outside, and nothing outside changes it."""

import builtins
import copy
from abc import ABCMeta
from collections import deque
from collections.abc import Callable
from functools import partial
from types import CellType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from .captures import captured, is_jitted, is_library, is_users, names_used, python_source
from .surroundings import UNCHANGING, Surroundings, members


def detached(
    model: Any, replace: Callable[[Any], Any] = lambda value: value, around: Surroundings | None = None
) -> Any:
    """`replace` may give another thing in place of any that the model reaches, Python's builtins included."""
    return _Copier(around or Surroundings(model), replace)(model)


def in_python(model: Any) -> Any:
    """A model with its numba functions, and those that it calls, replaced by their Python sources."""
    return detached(model, lambda value: python_source(value) if is_jitted(value) else value)


class _Copier:
    """As `copy.deepcopy`, but it enters functions, and follows only the attributes that their code names."""

    def __init__(self, surroundings: Surroundings, replace: Callable[[Any], Any]) -> None:
        self.replace = replace
        self.reached, self.attributes = surroundings.reached, surroundings.attributes
        self.copies: dict[int, Any] = {}
        self.subclasses: dict[type, type] = {}

    def __call__(self, value: Any) -> Any:
        if id(value) not in self.copies and id(value) in self.reached:
            other = self.replace(value)
            self.copies[id(value)] = self._copy(value) if other is value else self(other)
        return self.copies.get(id(value), value)

    def _begin(self, value: Any, twin: Any) -> Any:
        """Noted before it is filled, since its parts may lead back to it."""
        self.copies[id(value)] = twin
        return twin

    def _copy(self, value: Any) -> Any:
        kind = type(value)
        if kind in UNCHANGING:
            return value
        if is_users(value):
            return self._function(value)
        if isinstance(value, list | deque | dict):
            twin = self._begin(value, copy.copy(value))
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                if id(item) in self.reached:
                    twin[key] = self(item)
            return twin
        if isinstance(value, tuple):
            return getattr(kind, "_make", tuple)(map(self, value))
        if kind is partial:
            bound = partial(self(value.func), *self(value.args), **self(value.keywords))
            vars(bound).update(vars(value))
            return bound
        if kind is MethodType:
            return MethodType(self(value.__func__), self(value.__self__))
        if kind is np.vectorize:
            options = {name: getattr(value, name) for name in ("otypes", "excluded", "cache", "signature")}
            return np.vectorize(self(value.pyfunc), **options)
        if kind is set or (hasattr(kind, "__array__") and hasattr(kind, "copy")):
            return value.copy()
        if kind in (property, staticmethod, classmethod):
            return value.getter(self(value.fget)) if kind is property else kind(self(value.__func__))
        if isinstance(value, type):
            return self._subclass(value) if self._is_namespace(value) else value
        if kind is SimpleNamespace or (kind is ModuleType and not is_library(value)) or _is_ordinary(kind):
            return self._object(value)
        return value

    def _function(self, function: FunctionType) -> FunctionType:
        code, scope = function.__code__, function.__globals__.copy()
        for name in filter(vars(builtins).__contains__, names_used(code)[0]):
            scope.setdefault(name, self.replace(getattr(builtins, name)))
        cells = {name: CellType() for name in code.co_freevars}
        twin = self._begin(
            function, FunctionType(code, scope, function.__name__, None, tuple(cells.values()))
        )
        for name, value in captured(function).items():
            if name in cells:
                cells[name].cell_contents = self(value)
            else:
                scope[name] = self(value)
        twin.__defaults__, twin.__kwdefaults__ = self(function.__defaults__), self(function.__kwdefaults__)
        vars(twin).update({name: self(value) for name, value in vars(function).items()})
        return twin

    def _object(self, value: Any) -> Any:
        kind: Any = self._subclass(type(value)) if _is_ordinary(type(value)) else type(value)
        twin = self._begin(value, kind.__new__(kind))
        state: Any = object.__getstate__(value) if _is_ordinary(type(value)) else vars(value)
        for part in state if isinstance(state, tuple) else [state]:  # its dict, and its slots
            for name, member in (part or {}).items():
                object.__setattr__(twin, name, self(member) if name in self.attributes else member)
        return twin

    def _is_namespace(self, kind: type) -> bool:
        """Whether a class only holds data. `super` and `isinstance` need any other to stay itself."""
        if not _is_ordinary(kind) or any(kind in type(value).__mro__ for value in self.reached.values()):
            return False
        named = members(kind, self.attributes).values()
        return bool(named) and not any(hasattr(type(member), "__get__") for member in named)

    def _subclass(self, kind: type) -> type:
        if kind not in self.subclasses:
            bases = (
                kind,
                *map(self._subclass, filter(_is_ordinary, kind.__bases__)),
            )  # where `super` looks next
            self.subclasses[kind] = twin = type(kind)(kind.__name__, bases, {"__slots__": ()})
            for name, member in members(kind, self.attributes).items():
                if not name.startswith("__") or name == "__call__":
                    setattr(twin, name, self(member))
        return self.subclasses[kind]


def _is_ordinary(kind: type) -> bool:
    """Whether a class is the user's, and runs nothing when it is subclassed or an object comes or goes."""
    hooks = members(kind, ("__del__", "__init_subclass__"))
    return (
        type(kind) in (type, ABCMeta) and kind.__new__ is object.__new__ and not (is_library(kind) or hooks)
    )
