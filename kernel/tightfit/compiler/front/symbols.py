"""Stand-ins for x and the parameters, which write what is done to them on a tape.

A model is traced at every fit, so this is kept quick: an operation appends a tuple and nothing more.
Whatever could mix points is left to NumPy if it depends on no parameter, and else refused.
"""

import operator
import sys
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NoReturn

import numpy as np

from . import steady
from .tape import MAX_OPERATIONS, OPERATIONS, Untraceable

_CONSTANT, _COLUMN = ("constants",), ("column",)
_EXPONENTS = frozenset([*range(-32, 33), *(k + 0.5 for k in range(-5, 5))])
_NUMBERS = (float, int, np.floating, np.integer)
_CASTS = {np.dtype(float): "float", np.dtype(complex): "complex", np.dtype(bool): "bool"}

# Filled by `array_functions`. Each takes the recorder first, and gives NotImplemented if it would mix points.
ARRAY_FUNCTIONS: dict[Any, Callable[..., Any]] = {}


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
    """The tape of one call, and all that its entries stand for."""

    tied = False  # whether NumPy has worked on the values of x, so that the tape holds for no other x
    measured = False  # whether the model asked for the number of points
    by_points = False  # whether it did to x what Python can do only to a single number
    failure: Untraceable | None = None  # kept in case the model catches it

    def __init__(self, x: np.ndarray, parameters: int, grid: tuple[int, ...]) -> None:
        self.x, self.count, self.grid = x, x.shape[-1], grid
        self.rows = len(x) if x.ndim == 2 else 1
        self.entries: list[tuple[Any, ...]] = [("predictor",)] * self.rows + [("trial",)] * parameters
        self.constants: list[Any] = []
        self.columns: list[np.ndarray] = []
        self.tables: list[np.ndarray] = []
        self.known: dict[int, tuple[int, Any]] = {}  # by id. Holding the object keeps its id its own
        self.written: dict[int, tuple[Points, np.ndarray]] = {}  # arrays that were the `out` of a ufunc
        self.lent: dict[int, Points] = {}  # by id: those whose numbers NumPy may hold a view of
        self.values: dict[int, Any] = {}  # by position: those that `numbers` has needed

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

    def at(self, position: int, is_array: bool) -> Any:
        result = Points() if is_array else Symbol()
        result.recorder, result.position = self, position
        return result

    def literal(self, number: Any) -> Symbol:
        return self.symbol(Symbol, ("literal", float(number)))

    def undefined(self) -> int:
        """NaN is written as text, so that a tape equals its copy."""
        return self.append("literal", "nan")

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

    def column(self, array: np.ndarray) -> int:
        self.columns.append(array)
        return self.append(*_COLUMN)

    def table(self, array: np.ndarray) -> Symbol:
        """Numbers for the operation "entry" to look up. They are stored after the constants."""
        table = self.symbol(Symbol, ("table", self.constant(sum(map(len, self.tables)), False)))
        self.tables.append(np.array(array, float))
        self.values[table.position] = self.tables[-1]
        return table

    def result(self, call: Callable[[], Any]) -> int:
        """The position of the model's value."""
        value: Any = call()
        if type(value) is Points and value.recorder is self:
            return value.position
        if type(value) in (tuple, list) and Points in map(type, value):
            self.refuse("has several outputs")
        return self.operand(self.call(np.ravel, (value,), {}) if isinstance(value, Array) else value)[0]

    def decide(self, condition: Symbol) -> bool:
        self.refuse("branches on a value", NeedsNumbers)

    def convert(self, array: Traced) -> np.ndarray:
        self.refuse("converts the points to an array", NeedsArray)

    def steady(self, position: int) -> Any:
        """The value of an entry, or None if it depends on a parameter."""
        leaves: dict[str, Any] = {
            "predictor": np.atleast_2d(self.x),
            "constants": self.constants,
            "column": self.columns,
        }
        for op, values in leaves.items() if position not in self.values else ():
            places = (k for k, entry in enumerate(self.entries) if entry[0] == op)
            self.values.update(zip(places, values, strict=True))
        return steady.evaluate(self.entries, position, self.values)

    def numbers(self, value: Any, reason: str) -> Any:
        """The value with numbers in place of symbols. It is refused if it depends on a parameter."""
        if type(value) in (list, tuple):
            return type(value)(self.numbers(item, reason) for item in value)
        if type(value) is np.ndarray and value.dtype == object:
            return np.array(self.numbers(value.tolist(), reason))
        return value.numbers(reason) if isinstance(value, Traced) else value

    def call(self, function: Any, args: tuple[Any, ...], options: dict[str, Any], name: str = "") -> Any:
        """A function of arrays: traced if it keeps the points apart, and else run on numbers."""
        result = (
            ARRAY_FUNCTIONS[function](self, *args, **options)
            if function in ARRAY_FUNCTIONS
            else NotImplemented
        )
        if result is not NotImplemented:
            return result
        reason = name or f"calls {function.__name__}, which may mix points"
        options = {key: self.numbers(option, reason) for key, option in options.items()}
        return function(*self.numbers(args, reason), **options)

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
        array = array.ravel() if array.shape == self.grid else array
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
            positions = [self.column(part) for part in parts]
            if array.dtype.kind in "bc":
                positions = [self.append("bool" if array.dtype.kind == "b" else "pair", *positions)]
            earlier = self.known[id(value)] = positions[0], (value, array)
        return earlier[0], True

    def apply(self, op: str, *values: Any) -> Any:
        if op == "power" and isinstance(values[1], _NUMBERS) and values[1] in _EXPONENTS:
            values = values[0], self.literal(values[1])
        entry, kind = [op], Symbol
        for value in values:
            if isinstance(value, _ARRAYS) and self._has_other_axes(value, values):
                return ARRAY_FUNCTIONS[np.broadcast](self, op, values)
            position, is_array = self.operand(value)
            entry.append(position)  # type: ignore[arg-type]
            kind = Points if is_array else kind
        return self.symbol(kind, tuple(entry))

    def _has_other_axes(self, value: Any, values: tuple[Any, ...]) -> bool:
        """Whether an array has an axis that is not that of the points, as in `a * np.arange(3)`."""
        if isinstance(value, Traced):
            return True
        array = np.asarray(value)
        if array.shape in ((self.count,), self.grid) and array.dtype != object:
            return False
        return array.ndim > any(type(other) is Points for other in values)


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


class Traced:
    """What NumPy asks of any stand-in."""

    __slots__ = ("recorder",)
    recorder: Recorder

    def numbers(self, reason: str) -> Any:
        raise NotImplementedError

    def overwrite(self, value: Any) -> Any:
        self.recorder.refuse("writes into a parameter")

    def __array_function__(self, function: Any, types: Any, args: Any, options: dict[str, Any]) -> Any:
        return self.recorder.call(function, args, options)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        recorder, op = self.recorder, ufunc.__name__
        if not _is_library(ufunc):  # numba's vectorize makes ufuncs
            recorder.refuse(f"calls {op}, which cannot be traced", NeedsNumbers)
        if method != "__call__":
            return recorder.call(getattr(ufunc, method), inputs, options, f"mixes points with {op}.{method}")
        if op in OPERATIONS and not options:
            if len(inputs) == 1 and isinstance(self, Symbol):
                return recorder.symbol(type(self), (op, self.position))
            return recorder.apply(op, *inputs)
        if op not in OPERATIONS or not options.keys() <= {"out", "where"}:
            reason = f"calls {op}{' with options' * (op in OPERATIONS)}, which cannot be traced"
            return recorder.call(ufunc, inputs, options, reason)
        (out,), chosen, result = (
            options.get("out", (None,)),
            options.get("where", True),
            recorder.apply(op, *inputs),
        )
        if type(out) is np.ndarray and out.shape == (recorder.count,) and out.dtype in _CASTS:
            stand_in = recorder.symbol(Points, (_CASTS[out.dtype], recorder.operand(out)[0]))
            out = recorder.written.setdefault(id(out), (stand_in, out))[0]
        if not isinstance(out, Traced):
            recorder.refuse(f"calls {op} with an output that does not hold the points")
        return out.overwrite(result if chosen is True else recorder.apply("where", chosen, result, out))

    def copy(self) -> Any:
        return self.recorder.apply("copy", self)

    def astype(self, dtype: Any, copy: bool = True) -> Any:
        if np.dtype(dtype) in _CASTS:
            return self.recorder.apply(_CASTS[np.dtype(dtype)], self)
        return self.numbers(f"converts values to {np.dtype(dtype)}").astype(dtype)

    def clip(self, min: Any = None, max: Any = None) -> Any:
        return np.clip(self, min, max)  # type: ignore[call-overload]


class Array(Traced):
    """A stand-in with more axes than that of the points, or with others: see `bundles`."""

    __slots__ = ()


_ARRAYS = (np.ndarray, list, tuple, Array)


class Symbol(Traced):
    """One number that depends on the parameters."""

    __slots__ = ("position",)
    position: int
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
    __float__ = __complex__ = _needs_numbers("converts a value to a plain number, as math's functions do")
    __int__ = __index__ = __round__ = __trunc__ = _needs_numbers("converts a value to an integer")

    def __pow__(self, exponent: Any) -> Any:
        if type(exponent) is int and exponent == 2:
            return self.recorder.symbol(type(self), ("square", self.position))
        return self.recorder.apply("power", self, exponent)

    def __bool__(self) -> bool:
        return self.recorder.decide(self)

    def numbers(self, reason: str) -> Any:
        value = self.recorder.steady(self.position)
        return self.recorder.refuse(reason) if value is None else value


for _name in OPERATIONS - {"real", "imag"}:  # a ufunc of an object array calls the method of its name
    setattr(Symbol, _name, _method(_name))


def _in_place(op: str) -> Callable[..., Any]:
    return lambda self, other: self.overwrite(self.recorder.apply(op, self, other))


def _is_everything(key: Any) -> bool:
    return key is Ellipsis or (isinstance(key, slice) and key == slice(None))


class Chosen:
    """What `np.where(mask)` gives. It serves only as an index, as the mask does."""

    def __init__(self, mask: Points) -> None:
        self.mask = mask


def _mask(key: Any) -> Any:
    """The mask that an index stands for, or None."""
    key = key[0] if type(key) is tuple and len(key) == 1 else key
    if type(key) is Chosen:
        return key.mask
    return key if type(key) is Points or (isinstance(key, np.ndarray) and key.dtype == bool) else None


class Points(Symbol):
    """An array with one number for each point."""

    __slots__ = ()
    ndim = 1

    __iadd__, __isub__, __ipow__ = _in_place("add"), _in_place("subtract"), _in_place("power")
    __imul__, __itruediv__, __imod__ = _in_place("multiply"), _in_place("divide"), _in_place("remainder")
    __iand__, __ior__, __ixor__ = _in_place("bitwise_and"), _in_place("bitwise_or"), _in_place("bitwise_xor")
    __ifloordiv__ = _in_place("floor_divide")
    __matmul__, __rmatmul__ = lambda a, b: np.matmul(a, b), lambda a, b: np.matmul(b, a)

    def numbers(self, reason: str) -> np.ndarray:
        """They are read-only, since a change would not reach the tape."""
        value, recorder = super().numbers(reason), self.recorder
        recorder.tied, recorder.lent[id(self)] = True, self
        return np.broadcast_to(value, np.shape(value) or recorder.count)

    def _become(self, other: Points) -> Points:
        if id(self) in self.recorder.lent:
            self.recorder.refuse("changes an array of which it may hold a view")
        self.position = other.position
        return self

    def overwrite(self, value: Any) -> Points:
        return self._become(self.recorder.apply("cast_like", value, self))

    def __len__(self) -> int:
        self.recorder.measured = True
        return self.recorder.count

    size = property(__len__)
    shape = property(lambda self: (len(self),))

    def __getitem__(self, key: Any) -> Any:
        if _is_everything(key):
            return self
        if (mask := _mask(key)) is not None:
            return self.recorder.apply("subset", self, mask)
        return self.recorder.call(operator.getitem, (self, key), {}, "picks points by their position")

    def __setitem__(self, key: Any, value: Any) -> None:
        if _is_everything(key):
            self.overwrite(value)
            return
        if (mask := _mask(key)) is None:
            mask, self.recorder.tied = np.zeros(self.recorder.count, bool), True
            mask[key] = True
        self._become(self.recorder.apply("assign", self, mask, value))

    def __iter__(self) -> Iterator[Any]:
        return iter(self.numbers("loops over the points"))

    def __index__(self) -> NoReturn:
        raise NeedsNumbers("converts a value to an integer")  # NumPy tries this on any index, and goes on

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.recorder.convert(self), dtype, copy=copy)
