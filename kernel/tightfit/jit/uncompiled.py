"""What the kernels are built on, in plain Python, so that a debugger can step through a fit.

With `NUMBA_DISABLE_JIT=1`, each of `TWINS` replaces its namesake in `lanes` and `memory`. Lanes are
arrays of eight, and records and pointers are views of the same bytes that compiled code would use.
"""

import ctypes
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from typing import Any

import numpy as np

from . import records
from .records import WIDTH

functions: dict[int, Callable[..., Any]] = {}  # by the numbers that stand for their addresses


class _Call(threading.local):
    """The call that is running in this thread."""

    program: Any = None

    def __init__(self) -> None:
        self.stack: deque[np.ndarray] = deque(maxlen=64)  # for building blocks, which are in no program
        self.paused: dict[int, Iterator[None]] = {}


_call = _Call()


def substitute(module: dict[str, Any]) -> None:
    module |= {name: twin for name, twin in TWINS.items() if name in module}


class Program:
    """Kernels with their plugs and sizes, as the linker would join them."""

    def __init__(self, plugs: Mapping[str, Any], sizes: Mapping[str, int]) -> None:
        self.plugs, self.sizes = plugs, records.places(sizes["parameters"]) | dict(sizes)

    def address(self, name: str) -> int:
        function = self.plugs[name]

        def enter(*arguments: Any) -> Any:
            outer = vars(_call).copy()
            _call.program, _call.stack, _call.paused = self, deque(), {}
            try:
                with np.errstate(all="ignore"):
                    return function(
                        *map(_argument, function.__annotations__.values(), arguments, strict=False)
                    )
            finally:
                vars(_call).update(outer)

        functions[id(enter)] = enter
        return id(enter)


def _argument(kind: Any, value: Any) -> Any:
    if records.is_record(kind):
        return _Record(location(value), kind)
    return _Pointer(location(value)) if kind == records.Floats else value


class _Lanes(np.ndarray):
    """A value, like a number: `+=` makes a new one."""

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        options.pop("out", None)
        return _value(getattr(ufunc, method)(*map(np.asarray, inputs), **options))


def _value(numbers: Any) -> Any:
    return np.array(numbers).view(_Lanes) if np.ndim(numbers) else np.asarray(numbers)[()]


class _Pointer:
    def __init__(self, place: int, item: Any = float) -> None:
        self.place, self.item = place, np.dtype(item)

    def array(self, first: int, count: int) -> np.ndarray:
        room: Any = ctypes.c_char * int(count * self.item.itemsize)
        return np.frombuffer(room.from_address(self.place + int(first) * self.item.itemsize), self.item)

    def __getitem__(self, k: int) -> Any:
        value = _value(self.array(k, 1)[0])
        return int(value) if self.item == np.int64 else value

    def __setitem__(self, k: int, value: Any) -> None:
        self.array(k, 1)[0] = value

    def __repr__(self) -> str:
        return f"{self.array(0, _call.program.sizes['parameters'])} ..." if self.place else "null"


class _Record:
    def __init__(self, place: int, kind: Any, item: Any = float) -> None:
        vars(self).update(place=place, _kind=kind, _item=np.dtype(item))

    def _slot(self, name: str) -> tuple[_Pointer, Any]:
        if name not in self._kind.__annotations__:
            raise AttributeError(name)
        kind, offset = self._kind.__annotations__[name], _call.program.sizes[f"{self._kind.__name__}.{name}"]
        whole = kind in (int, records.Members, records.Sets) or getattr(kind, "__metadata__", ()) == (
            "pointer",
        )
        return _Pointer(self.place + offset * self._item.itemsize, np.int64 if whole else self._item), kind

    def __getattr__(self, name: str) -> Any:
        slot, kind = self._slot(name)
        if kind in (int, float):
            return slot[0]
        if kind in (records.Members, records.Sets):
            n, words = _call.program.sizes["parameters"], _call.program.sizes["set_words"]
            sets = slot.array(0, words * (n if kind == records.Sets else 1)).reshape(-1, words)
            return list(map(records.from_words, sets)) if kind == records.Sets else records.from_words(sets)
        if records.is_record(kind):
            return _Record(slot.place, kind)
        if slot.item != np.int64:
            return slot
        return _Record(slot[0], kind.__origin__) if records.is_record(kind.__origin__) else _Pointer(slot[0])

    def __setattr__(self, name: str, value: Any) -> None:
        slot, kind = self._slot(name)
        if kind == records.Members:
            words = records.to_words(int(value), _call.program.sizes["parameters"])
            slot.array(0, len(words))[:] = words
        else:
            slot[0] = getattr(value, "place", value)

    def __dir__(self) -> list[str]:
        return list(self._kind.__annotations__)


def _typed(kind: Any, place: int) -> Any:
    """A pointer or a record of one of numba's types."""
    name = str(kind.item if hasattr(kind, "record") else kind.dtype)
    item = np.dtype((float, WIDTH) if name == "lanes" else name)
    return _Record(place, kind.record, item) if hasattr(kind, "record") else _Pointer(place, item)


def _room(count: int) -> int:
    _call.stack.append(np.zeros(count * WIDTH))
    return _call.stack[-1].ctypes.data


def location(pointer: Any) -> int:
    return int(getattr(pointer, "place", pointer or 0))


def external(name: str, signature: Any) -> Callable[..., Any]:
    """A plug, which does nothing if it is empty; or a function of Python's own C interface."""
    if name.startswith("tightfit."):
        plug = name.removeprefix("tightfit.")
        return lambda *arguments: (_call.program.plugs[plug] or (lambda *_: 0))(*arguments)
    kind = ctypes.PYFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * len(signature.args))
    return kind((name, ctypes.pythonapi))


def only_if(option: str, function: Callable[..., Any]) -> Callable[..., Any]:
    nothing = () if isinstance(function, type) else 0  # a resumable kernel has no steps
    return lambda *arguments: function(*arguments) if _call.program.sizes[option] else nothing


def resumable(generator: Callable[..., Iterator[None]]) -> Callable[..., Any]:
    class Running:
        """Under `yield from` it is the generator. Asked whether it is true, it runs to the next pause."""

        def __init__(self, record: Any, *arguments: Any) -> None:
            self.record, self.steps = record, generator(record, *arguments)

        def __iter__(self) -> Iterator[None]:
            return self.steps

        def __bool__(self) -> bool:
            self.record.resume = next(_call.paused.setdefault(self.record.place, self.steps), False) is None
            return bool(self.record.resume or not _call.paused.pop(self.record.place))

    return Running


def _load_some(pointer: _Pointer, index: int, wanted: Any, otherwise: Any) -> Any:
    return _value([pointer[index + k] if wanted[k] else np.full(WIDTH, otherwise)[k] for k in range(WIDTH)])


def _slots(record: _Record, first: str | None = None) -> np.ndarray:
    sizes, name = _call.program.sizes, record._kind.__name__
    return _Pointer(record.place, np.int64).array(0, sizes[name])[sizes[f"{name}.{first}"] if first else 0 :]


def _each(value: Any) -> Any:
    return _value(np.full(WIDTH, value, float))


def _picker(picks: tuple[int, ...]) -> Callable[..., Any]:
    return lambda a, b: _value(np.concatenate([_each(a), _each(b)]).take(picks))


TWINS: dict[str, Callable[..., Any]] = {
    "spread": _each,
    "fma": lambda a, b, c: np.multiply(a, b) + c,
    "sqrt": np.sqrt,
    "copysign": np.copysign,
    "where": lambda condition, yes, no: _value(np.where(condition, yes, no)),
    "lesser": lambda a, b: _value(np.where(a < b, a, np.float64(1) * b)),
    "greater": lambda a, b: _value(np.where(a > b, a, np.float64(1) * b)),
    "bits": lambda value: _each(value).view(np.int64),
    "from_bits": lambda value: _value(np.full(WIDTH, value, np.int64)).view(float),
    "rough_root": lambda a, b: np.sqrt(a) * np.sqrt(b),
    "some": np.any,
    "rarely": np.any,
    "keep_branch": lambda: None,
    "lane": lambda value, index: _each(value)[index],
    "lane_count": lambda: WIDTH,
    "with_lane": lambda value, index, number: _value(np.where(np.arange(WIDTH) == index, number, value)),
    "first_lanes": lambda count: _value(np.arange(WIDTH) < count),
    **{name: _picker(picks) for name, picks in records.PICKS.items()},
    "load": lambda pointer, index: _value(pointer.array(index, WIDTH)),
    "store": lambda pointer, index, value: np.copyto(pointer.array(index, WIDTH), value),
    "load_some": _load_some,
    "polynomial": lambda x, terms: reduce(lambda total, term: total * x + term, reversed(terms)),
    **dict.fromkeys(["constant", "set_constant"], lambda name: lambda: _call.program.sizes[name]),
    "allocator": lambda kind, size: lambda: _typed(kind, _room(_call.program.sizes[size])),
    "assign": lambda target, source: np.copyto(_slots(target), _slots(source)),
    "zero_from": lambda record, field: _slots(record, field).fill(0),
    "caster": lambda kind: lambda pointer: _typed(kind, location(pointer)),
    "as_floats": lambda pointer: _Pointer(location(pointer)),
    "as_words": lambda pointer: _Pointer(location(pointer), np.int64),
    "stack": lambda count: _Pointer(_room(count)),
    "address": lambda array: _Pointer(array.ctypes.data),
    "view": lambda pointer, shape: pointer.array(0, np.prod(shape)).reshape(shape),
    "shifted": lambda pointer, count: _Pointer(
        pointer.place + int(count) * pointer.item.itemsize, pointer.item
    ),
    "prefetch": lambda pointer: None,
    "location": location,
    "present": lambda pointer: pointer.place != 0,
    "external": external,
    "indirect": lambda signature: lambda place, *arguments: functions[place](*arguments),
}
