"""Stand-ins for x and the parameters, which write what is done to them on a tape.

A model is traced at every fit, so this is kept quick: an operation appends a tuple and nothing more.
Whatever could mix points is refused.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NoReturn

import numpy as np

from .tape import MAX_OPERATIONS, OPERATIONS, Untraceable

_CONSTANT, _COLUMN = ("constants",), ("column",)
_EXPONENTS = frozenset([*range(-32, 33), *(k + 0.5 for k in range(-5, 5))])
_NUMBERS = (float, int, np.floating, np.integer)
_CASTS = {np.dtype(float): "float", np.dtype(complex): "complex", np.dtype(bool): "bool"}

ARRAY_FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {}  # filled by `array_functions`


@lru_cache(maxsize=256)
def _is_library(ufunc: np.ufunc) -> bool:
    """Whether a ufunc is NumPy's or SciPy's own, rather than a namesake."""
    return any(
        getattr(home, ufunc.__name__, None) is ufunc for home in (np, sys.modules.get("scipy.special"))
    )


class NeedsNumbers(Untraceable):
    """The model branches on a value or converts it, as a function of single points may."""


class NeedsArray(NeedsNumbers):
    """The model converts its points to an ndarray, as `np.asarray` and `np.vectorize` do."""


class Recorder:
    __slots__ = ("columns", "constants", "count", "entries", "failure", "known", "measured", "written")

    def __init__(self, entries: list[tuple[Any, ...]], count: int) -> None:
        self.entries, self.count = entries, count
        self.constants: list[Any] = []
        self.columns: list[np.ndarray] = []
        self.known: dict[int, tuple[int, Any]] = {}  # by id. Holding the object keeps its id its own
        self.written: dict[int, tuple[Points, np.ndarray]] = {}  # arrays that were the `out` of a ufunc
        self.measured = False  # whether the model asked for the number of points
        self.failure: Untraceable | None = None  # kept in case the model catches it

    def refuse(self, reason: str, kind: type[Untraceable] = Untraceable) -> NoReturn:
        self.failure = self.failure or kind(reason)
        raise kind(reason)

    def append(self, *entry: Any) -> int:
        self.entries.append(entry)
        return len(self.entries) - 1

    def symbol(self, kind: type[Symbol], entry: tuple[Any, ...]) -> Any:
        result, entries = kind(), self.entries
        result.recorder = self
        result.position = position = len(entries)
        entries.append(entry)
        if position > MAX_OPERATIONS:
            self.refuse(f"has more than {MAX_OPERATIONS} operations")
        return result

    def literal(self, number: Any) -> Symbol:
        return self.symbol(Symbol, ("literal", float(number)))

    def constant(self, number: Any, shared: bool) -> int:
        """Numbers are told apart by identity, never by value, so the tape does not depend on them."""
        if shared and id(number) in self.known:
            return self.known[id(number)][0]
        position = len(self.entries)
        self.entries.append(_CONSTANT)
        self.constants.append(number)
        if shared:
            self.known[id(number)] = position, number
        return position

    def operand(self, value: Any) -> tuple[int, bool]:
        """The position of a value on the tape, and whether it is an array."""
        if type(value) is Points or type(value) is Symbol:
            if value.recorder is not self:
                self.refuse("keeps values from one call to the next")
            return value.position, type(value) is Points
        if isinstance(value, bool | np.bool_):
            return self.append("bool", self.constant(value, False)), False
        if isinstance(value, _NUMBERS):
            return self.constant(value, True), False
        if isinstance(value, complex | np.complexfloating):
            if id(value) not in self.known:
                real = self.constant(value.real, False) if value.real else self.literal(0).position
                self.known[id(value)] = self.append("pair", real, self.constant(value.imag, False)), value
            return self.known[id(value)][0], False
        if id(value) in self.written:
            return self.written[id(value)][0].position, True
        return self._array(value)

    def _array(self, value: Any) -> tuple[int, bool]:
        array = np.asarray(value)
        numeric = array.dtype.kind in "biufc"
        if array.size == 1 and array.ndim <= 1 and (numeric or isinstance(array.item(), Symbol)):
            return self.operand(array.item())[0], array.ndim == 1
        if not numeric or array.shape != (self.count,) or isinstance(value, np.ma.MaskedArray):
            self.refuse(f"uses a {type(value).__name__} of shape {array.shape} beside {self.count} points")
        if self.measured and (array == array[0]).all():  # such as np.ones(len(x))
            return self.operand(array[0].item())[0], True
        earlier = self.known.get(id(value))
        if earlier is None or not np.array_equal(earlier[1][1], array):
            array = array.copy()
            parts = [array.real, array.imag] if array.dtype.kind == "c" else [array]
            self.columns += parts
            positions = [self.append(*_COLUMN) for _ in parts]
            if array.dtype.kind in "bc":
                positions = [self.append("bool" if array.dtype.kind == "b" else "pair", *positions)]
            earlier = self.known[id(value)] = positions[0], (value, array)
        return earlier[0], True

    def apply(self, op: str, *values: Any) -> Any:
        if op == "power" and isinstance(values[1], _NUMBERS) and values[1] in _EXPONENTS:
            values = values[0], self.literal(values[1])
        entry, kind = [op], Symbol
        for value in values:
            if type(value) in (np.ndarray, list) and self._is_coefficients(value, values):
                return self._apply_to_each(op, values)
            position, is_array = self.operand(value)
            entry.append(position)  # type: ignore[arg-type]
            kind = Points if is_array else kind
        return self.symbol(kind, tuple(entry))

    def _is_coefficients(self, value: Any, values: tuple[Any, ...]) -> bool:
        """Whether this is a short array that meets parameters alone, as in `a * np.arange(3)`."""
        array = np.asarray(value)
        per_point = array.shape == (self.count,) and array.dtype != object
        return array.ndim > 0 and not per_point and not any(type(other) is Points for other in values)

    def _apply_to_each(self, op: str, values: tuple[Any, ...]) -> Any:
        boxed = [np.array(value, dtype=object) for value in values]
        return np.frompyfunc(lambda *items: self.apply(op, *items), len(values), 1)(*boxed)


def _arithmetic(op: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """An operator and its reflection, with short cuts for symbols and plain numbers."""

    def forward(self: Symbol, other: Any) -> Any:
        recorder, kind = self.recorder, type(other)
        if (kind is Symbol or kind is Points) and other.recorder is recorder:
            entry = op, self.position, other.position
            return recorder.symbol(kind if kind is Points else type(self), entry)
        if kind is float or kind is int:  # equal small ints are one object, so they are not shared
            return recorder.symbol(type(self), (op, self.position, recorder.constant(other, kind is float)))
        return recorder.apply(op, self, other)

    def reflected(self: Symbol, other: Any) -> Any:
        recorder, kind = self.recorder, type(other)
        if kind is float or kind is int:
            return recorder.symbol(type(self), (op, recorder.constant(other, kind is float), self.position))
        return recorder.apply(op, other, self)

    return forward, reflected


def _method(op: str) -> Callable[..., Any]:
    return lambda self, *others: self.recorder.apply(op, self, *others)


def _reflected(op: str) -> Callable[..., Any]:
    return lambda self, other: self.recorder.apply(op, other, self)


def _unary(op: str) -> Callable[..., Any]:
    return lambda self: self.recorder.symbol(type(self), (op, self.position))


def _needs_numbers(reason: str) -> Callable[..., Any]:
    return lambda self, *rest: self.recorder.refuse(reason, NeedsNumbers)


class Symbol:
    """One number that depends on the parameters."""

    __slots__ = ("position", "recorder")
    position: int
    recorder: Recorder
    ndim = 0

    __add__, __radd__ = _arithmetic("add")
    __sub__, __rsub__ = _arithmetic("subtract")
    __mul__, __rmul__ = _arithmetic("multiply")
    __truediv__, __rtruediv__ = _arithmetic("divide")
    __mod__, __rmod__ = _arithmetic("remainder")
    __floordiv__, __rfloordiv__ = _arithmetic("floor_divide")
    __and__, __rand__ = _arithmetic("bitwise_and")
    __or__, __ror__ = _arithmetic("bitwise_or")
    __xor__, __rxor__ = _arithmetic("bitwise_xor")
    __rpow__ = _reflected("power")
    __lt__, __le__, __eq__ = _method("less"), _method("less_equal"), _method("equal")
    __gt__, __ge__, __ne__ = _method("greater"), _method("greater_equal"), _method("not_equal")
    __neg__, __pos__, __abs__ = _unary("negative"), _unary("positive"), _unary("absolute")
    __invert__, conj = _unary("invert"), _unary("conjugate")
    real, imag = property(_unary("real")), property(_unary("imag"))
    __bool__ = _needs_numbers("branches on a value")
    __float__ = __complex__ = _needs_numbers("converts a value to a plain number, as math's functions do")
    __int__ = __index__ = __round__ = __trunc__ = _needs_numbers("converts a value to an integer")

    def __pow__(self, exponent: Any) -> Any:
        if type(exponent) is int and exponent == 2:
            return self.recorder.symbol(type(self), ("square", self.position))
        return self.recorder.apply("power", self, exponent)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        recorder, op = self.recorder, ufunc.__name__
        if method != "__call__":
            recorder.refuse(f"mixes points with {op}.{method}")
        if op not in OPERATIONS or not _is_library(ufunc):
            kind = Untraceable if _is_library(ufunc) else NeedsNumbers  # numba's vectorize makes ufuncs
            recorder.refuse(f"calls {op}, which cannot be traced", kind)
        if not options:
            if len(inputs) == 1:
                return recorder.symbol(type(self), (op, self.position))
            return recorder.apply(op, *inputs)
        (out,), chosen = options.pop("out", (None,)), options.pop("where", True)
        if options or out is None:
            recorder.refuse(f"calls {op} with options")
        result = recorder.apply(op, *inputs)
        if type(out) is np.ndarray and out.shape == (recorder.count,) and out.dtype in _CASTS:
            stand_in = recorder.symbol(Points, (_CASTS[out.dtype], recorder.operand(out)[0]))
            out = recorder.written.setdefault(id(out), (stand_in, out))[0]
        if type(out) is not Points:
            recorder.refuse(f"calls {op} with an output that does not hold the points")
        return out.overwrite(result if chosen is True else recorder.apply("where", chosen, result, out))

    def __array_function__(self, function: Any, types: Any, args: Any, options: dict[str, Any]) -> Any:
        if function not in ARRAY_FUNCTIONS:
            self.recorder.refuse(f"calls {function.__name__}, which may mix points")
        return ARRAY_FUNCTIONS[function](self.recorder, *args, **options)

    def copy(self) -> Any:
        return self.recorder.symbol(type(self), ("copy", self.position))

    def astype(self, dtype: Any, copy: bool = True) -> Any:
        if np.dtype(dtype) not in _CASTS:
            self.recorder.refuse(f"converts values to {np.dtype(dtype)}")
        return self.recorder.symbol(type(self), (_CASTS[np.dtype(dtype)], self.position))

    def clip(self, min: Any = None, max: Any = None) -> Any:
        return np.clip(self, min, max)  # type: ignore[call-overload]


for _name in OPERATIONS - {"real", "imag"}:  # a ufunc of an object array calls the method of its name
    setattr(Symbol, _name, _method(_name))


def _in_place(op: str) -> Callable[..., Any]:
    return lambda self, other: self.overwrite(self.recorder.apply(op, self, other))


def _is_everything(key: Any) -> bool:
    return key is Ellipsis or (isinstance(key, slice) and key == slice(None))


class Points(Symbol):
    """An array with one number for each point."""

    __slots__ = ()
    ndim = 1

    __iadd__, __isub__, __ipow__ = _in_place("add"), _in_place("subtract"), _in_place("power")
    __imul__, __itruediv__, __imod__ = _in_place("multiply"), _in_place("divide"), _in_place("remainder")
    __iand__, __ior__, __ixor__ = _in_place("bitwise_and"), _in_place("bitwise_or"), _in_place("bitwise_xor")
    __ifloordiv__ = _in_place("floor_divide")
    flatten = Symbol.copy

    def overwrite(self, value: Any) -> Points:
        self.position = self.recorder.apply("cast_like", value, self).position
        return self

    def __len__(self) -> int:
        self.recorder.measured = True
        return self.recorder.count

    size = property(__len__)
    shape = property(lambda self: (len(self),))

    def ravel(self) -> Points:
        return self

    def _mask(self, key: Any) -> Any:
        if type(key) is not Points and not (isinstance(key, np.ndarray) and key.dtype == bool):
            self.recorder.refuse("picks points by their position")
        return key

    def __getitem__(self, key: Any) -> Any:
        return self if _is_everything(key) else self.recorder.apply("subset", self, self._mask(key))

    def __setitem__(self, key: Any, value: Any) -> None:
        if _is_everything(key):
            self.overwrite(value)
        else:
            self.position = self.recorder.apply("assign", self, self._mask(key), value).position

    def __iter__(self) -> NoReturn:
        self.recorder.refuse("loops over the points")

    def __array__(self, *args: Any, **options: Any) -> NoReturn:
        self.recorder.refuse("converts the points to an array", NeedsArray)


def _refused(name: str) -> property:
    return property(lambda self: self.recorder.refuse(f"uses .{name}, which may mix points"))


for _name in set(dir(np.ndarray)) - set(dir(Points)):
    if not _name.startswith("_"):
        setattr(Points, _name, _refused(_name))


class Predictors:
    """An x of shape (k, N), which may be taken apart into rows."""

    ndim = 2

    def __init__(self, rows: list[Points]) -> None:
        self.rows, self.recorder = rows, rows[0].recorder

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Points]:
        return iter(self.rows)

    shape = property(lambda self: (len(self.rows), len(self.rows[0])))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple) and len(key) == 2 and _is_everything(key[1]):
            key = key[0]
        if isinstance(key, slice):
            return Predictors(self.rows[key])
        if not isinstance(key, int | np.integer):
            self.recorder.refuse("indexes x by something other than a row")
        return self.rows[key]

    def copy(self) -> Predictors:
        return Predictors([row.copy() for row in self.rows])

    def __array__(self, *args: Any, **options: Any) -> NoReturn:
        self.recorder.refuse("uses its predictors as one array", NeedsArray)
