"""A copy of a model with its own surroundings: it changes nothing outside, and nothing outside changes it."""

import copy
from collections import deque
from functools import partial
from types import CellType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from .captures import captured, is_library, is_users
from .surroundings import Surroundings, members


def detached(model: Any) -> Any:
    copier = _Copier(Surroundings(model))
    is_object = not isinstance(model, type) and is_users(type(model).__call__)
    return copier(MethodType(type(model).__call__, model), True) if is_object else copier(model)


class _Copier:
    """As `copy.deepcopy`, but it enters functions, and follows only the attributes that their code names."""

    def __init__(self, surroundings: Surroundings) -> None:
        self.reached, self.attributes = surroundings.reached, surroundings.attributes
        self.copies: dict[int, Any] = {}

    def __call__(self, value: Any, wanted: bool = False) -> Any:
        if id(value) not in self.copies and (wanted or id(value) in self.reached):
            self.copies[id(value)] = self._copy(value)
        return self.copies.get(id(value), value)

    def _begin(self, value: Any, twin: Any) -> Any:
        """Noted before it is filled, since its parts may lead back to it."""
        self.copies[id(value)] = twin
        return twin

    def _copy(self, value: Any) -> Any:
        kind = type(value)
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
            return partial(self(value.func), *self(value.args), **self(value.keywords))
        if kind is MethodType:
            return MethodType(self(value.__func__), self(value.__self__))
        if kind is np.vectorize:
            options = {name: getattr(value, name) for name in ("otypes", "excluded", "cache", "signature")}
            return np.vectorize(self(value.pyfunc), **options)
        if kind is set or (hasattr(kind, "__array__") and hasattr(kind, "copy")):
            return value.copy()
        if kind is type and not is_library(value):
            return self._class(value)
        is_ordinary = (
            kind.__new__ is object.__new__ and not is_library(kind) and not hasattr(kind, "__slots__")
        )
        if kind is SimpleNamespace or (kind is ModuleType and not is_library(value)) or is_ordinary:
            return (
                value if hasattr(kind, "__del__") else self._object(value)
            )  # a copy would close what it holds
        return value

    def _function(self, function: FunctionType) -> FunctionType:
        code, scope = function.__code__, function.__globals__.copy()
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
        kind: Any = type(value)
        twin = self._begin(value, kind.__new__(kind))
        vars(twin).update(vars(value))
        for name, member in members(value, self.attributes).items():
            if name in vars(value) or not hasattr(type(member), "__get__"):
                vars(twin)[name] = self(member)
            elif is_users(member):
                vars(twin)[name] = MethodType(self(member), twin)
        return twin

    def _class(self, kind: type) -> type:
        """Only one that serves as a namespace is copied. Objects must keep their classes."""
        data = {n: v for n, v in members(kind, self.attributes).items() if not hasattr(type(v), "__get__")}
        if not data or any(isinstance(value, kind) for value in self.reached.values()):
            return kind
        self._begin(kind, kind)
        return type(kind.__name__, (kind,), {name: self(value) for name, value in data.items()})
