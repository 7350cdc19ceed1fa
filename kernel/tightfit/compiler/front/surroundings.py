"""All that a model reaches outside itself, through its helpers and objects, and what their code may do."""

import dis
from collections import deque
from collections.abc import Hashable, Iterable
from functools import lru_cache, partial
from itertools import pairwise
from operator import attrgetter
from types import BuiltinFunctionType, CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from .captures import captured, is_library, is_users, names_used, python_source
from .symbols import Points, Symbol

CONTAINERS = (list, tuple, dict, set, deque)
_NUMBERS = frozenset([float, int, bool, complex, str, type(None), *np.sctypeDict.values()])
UNCHANGING = _NUMBERS | {np.ufunc, BuiltinFunctionType, type(np.where)}
_INERT = UNCHANGING | {np.ndarray, Symbol, Points}
_MOST = 500  # objects. Past that many, a model has led into some library
_GLANCE = 4  # levels of helpers
_CONTENTS = attrgetter("cell_contents")
_PRYING = {"isinstance", "type", "hasattr", "getattr", "isscalar", "__class__", "random"}
_STORES = {"STORE_SUBSCR", "STORE_SLICE"}
_MUTATORS = {"append", "appendleft", "extend", "insert", "add", "update", "setdefault", "put"}


class _Habits(NamedTuple):
    names: tuple[str, ...]  # of globals
    attributes: frozenset[str]
    pries: bool  # it may take another path for symbols than for numbers
    mutates: bool  # it may change a container, which is often its own array
    rebinds: bool  # it assigns to a global, an attribute or a variable of its closure


@lru_cache(maxsize=1024)
def _habits(code: CodeType) -> _Habits:
    steps, (names, attributes) = list(dis.get_instructions(code)), names_used(code)
    inner = [_habits(item) for item in code.co_consts if isinstance(item, CodeType)]
    ops, words = [step.opname for step in steps], {*names, *attributes}
    catches = any(a == "PUSH_EXC_INFO" and b != "WITH_EXCEPT_START" for a, b in pairwise(ops))
    outer = any(step.opname == "STORE_DEREF" and step.argval in code.co_freevars for step in steps)
    return _Habits(
        names,
        frozenset(attributes),
        bool(words & _PRYING) or catches or "MATCH_CLASS" in ops or any(h.pries for h in inner),
        bool(words & _MUTATORS or _STORES.intersection(ops)) or any(h.mutates for h in inner),
        outer
        or "STORE_GLOBAL" in ops
        or "STORE_ATTR" in ops
        or "setattr" in words
        or any(h.rebinds for h in inner),
    )


def is_plain(model: Any, depth: int = _GLANCE) -> bool:
    """Whether a glance shows that a model has no doubt and no side effect. It is asked at every fit."""
    if type(model) is not FunctionType or not depth:
        parts = (model.func, *model.args, *model.keywords.values()) if type(model) is partial else ()
        return bool(parts) and depth > 0 and all(type(p) in _INERT or is_plain(p, depth - 1) for p in parts)
    if model.__dict__.get("ready_code") is model.__code__:  # ours, and not a wrapper that copied the mark
        return True
    names, _, pries, mutates, rebinds = _habits(model.__code__)
    if pries or rebinds or (mutates and (model.__defaults__ or model.__kwdefaults__)):
        return False
    values: Iterable[Any] = map(model.__globals__.get, names)
    if model.__closure__:
        try:
            values = [*values, *map(_CONTENTS, model.__closure__)]
        except ValueError:  # a variable that was never assigned
            return False
    holds = helped = False
    for value in values:
        if value is np or (kind := type(value)) in _INERT or (kind is ModuleType and is_library(value)):
            continue
        if kind in CONTAINERS and not _items(value):
            holds = True
        elif not is_plain(value, depth - 1) or (mutates and value.__dict__):
            return False
        else:
            helped = True
    return not (holds and (mutates or helped or depth < _GLANCE))  # something might write into a container


def _items(container: Any) -> Iterable[Any]:
    """What it holds, or nothing if that is numbers alone."""
    items = container.values() if isinstance(container, dict) else container
    return () if _NUMBERS.issuperset(map(type, items)) else items


def members(holder: Any, names: Iterable[str]) -> dict[str, Any]:
    """Those of these attributes that a module, a class or an object has, found without running its code."""
    classes = (holder if isinstance(holder, type) else type(holder)).__mro__
    found = {}
    for owner in (*classes[-2::-1], None):  # the last is `object`
        if owner is None or not is_library(owner):
            scope = getattr(holder, "__dict__", {}) if owner is None else vars(owner)
            for name in scope.keys() & names:
                slot = type(scope[name]) is MemberDescriptorType
                found[name] = getattr(holder, name, None) if slot else scope[name]
    return found


class Surroundings:
    def __init__(self, model: Any) -> None:
        self.reached: dict[int, Any] = {}  # by id
        self.attributes = {"__call__"}  # all that the code names
        self._habits: list[_Habits] = []
        self._holders: list[Any] = []
        self._opaque = False  # whether it calls on an object whose workings are not seen
        waiting = deque([model])
        while waiting and len(self.reached) < _MOST:
            if id(value := waiting.popleft()) not in self.reached:
                self.reached[id(value)] = value
                waiting += self._parts(value)
        self._opaque |= bool(waiting)

    def _parts(self, value: Any) -> Iterable[Any]:
        if type(value) in _INERT or (
            isinstance(value, ModuleType | type | FunctionType) and is_library(value)
        ):
            return ()
        if isinstance(value, CONTAINERS):
            return _items(value)
        if isinstance(value, partial):
            return value.func, value.args, value.keywords
        if isinstance(value, MethodType):
            return value.__func__, value.__self__
        if isinstance(value, property | staticmethod | classmethod):
            return [value.fget if isinstance(value, property) else value.__func__]
        if (source := python_source(value)) is not value:
            return [source]
        self._holders.append(value)
        if not is_users(value):
            self._opaque |= is_library(type(value)) and not hasattr(value, "__dict__")
            return *members(value, self.attributes).values(), *type(value).__mro__[1:-1]  # bases, for `super`
        self._habits.append(habits := _habits(value.__code__))
        self.attributes |= habits.attributes
        named = [part for holder in self._holders for part in members(holder, habits.attributes).values()]
        return *captured(value).values(), value.__defaults__, value.__kwdefaults__, *named

    @property
    def writes(self) -> bool:
        """Whether the model may have side effects."""
        if any(habits.rebinds for habits in self._habits):
            return True
        mutates = any(habits.mutates for habits in self._habits)
        return mutates and any(
            isinstance(value, list | dict | set | deque) for value in self.reached.values()
        )

    @property
    def doubt(self) -> Hashable:
        """None if a call on symbols surely does what one on numbers does. Else all that could decide that."""
        if not (self._opaque or self.writes or any(habits.pries for habits in self._habits)):
            return None
        return hash(tuple(map(_mark, self.reached.values())))


def _mark(value: Any) -> Any:
    if type(value) is FunctionType:
        return value.__code__
    if type(value) is np.ndarray:
        return value.tobytes()
    if isinstance(value, CONTAINERS):
        return repr(
            [
                item
                for item in (value.values() if isinstance(value, dict) else value)
                if type(item) in _NUMBERS
            ]
        )
    return repr(value) if type(value) in _NUMBERS else type(value)
