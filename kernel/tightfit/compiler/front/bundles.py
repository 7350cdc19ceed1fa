"""Arrays with short axes, such as `x[:, None] - centers`, as a symbol for each entry of those axes."""

import operator
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.lib.mixins import NDArrayOperatorsMixin

from . import steady
from .symbols import Array, Points, Recorder, Symbol, Traced

MOST_ITEMS = 1024


def objects(items: Iterable[Any]) -> np.ndarray:
    """A vector of them, which NumPy makes without looking inside."""
    return np.fromiter(items, object)


class Bundle(Array, NDArrayOperatorsMixin):
    """The points run along `axis`, which is counted from the end, and on which `items` has the length 1.

    With an axis of None it is a short array of single numbers, such as `np.array([a, b])`.
    """

    def __init__(self, recorder: Recorder, items: np.ndarray, axis: int | None) -> None:
        self.recorder, self.items, self.axis, self.ndim = recorder, items, axis, items.ndim

    real = property(lambda self: self.recorder.apply("real", self))
    imag = property(lambda self: self.recorder.apply("imag", self))
    size = property(lambda self: int(np.prod(self.shape)))

    @property
    def shape(self) -> tuple[int, ...]:
        self.recorder.measured |= self.axis is not None
        return self._with(self.recorder.count)

    def _with(self, count: int) -> tuple[int, ...]:
        return tuple(count if k == self.axis else n for k, n in enumerate(self.items.shape, -self.ndim))

    def __len__(self) -> int:
        return self.shape[0] if self.axis == -self.ndim else len(self.items)

    def __iter__(self) -> Iterator[Any]:
        if self.axis == -self.ndim:
            return iter(self.numbers("loops over the points"))
        return map(self.__getitem__, range(len(self.items)))

    def __getitem__(self, key: Any) -> Any:
        if type(key) is int and self.axis != -self.ndim:
            return _unwrapped(self.recorder, self.items[key, ...], self.axis)
        return self.recorder.call(operator.getitem, (self, key), {}, "picks points by their position")

    def __setitem__(self, key: Any, value: Any) -> None:
        if self.axis is None:
            self.items[key] = lift(self.recorder, value).items[()]
        elif isinstance(key, Traced) and np.ndim(value) == 0:
            self.overwrite(self.recorder.apply("where", key, value, self))
        elif _copies(key) or holds_symbols(key):
            self.recorder.refuse("assigns to entries that it picks by an array")
        else:
            self[key].overwrite(value)

    def overwrite(self, value: Any) -> Bundle:
        new = lift(self.recorder, self.recorder.apply("cast_like", value, self)).items
        if self.axis is None:
            self.items[...] = new
        for old, item in zip(self.items.flat, new.flat, strict=True) if self.axis else ():
            old.overwrite(item)
        return self

    def numbers(self, reason: str) -> np.ndarray:
        rows = np.array([self.recorder.numbers(item, reason) for item in self.items.flat])
        rows.flags.writeable = False
        if self.axis is None:
            return rows.reshape(self.items.shape)
        return np.swapaxes(rows.reshape(*self.items.shape, -1), self.axis - 1, -1)[..., 0]

    def __bool__(self) -> bool:
        return bool(self.numbers("branches on an array"))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.items if self.axis is None else self.recorder.convert(self), dtype, copy=copy)


def _unwrapped(recorder: Recorder, items: np.ndarray, axis: int | None) -> Any:
    return items.item() if items.ndim == (axis is not None) else Bundle(recorder, items, axis)


def holds_symbols(value: Any) -> bool:
    return any(map(holds_symbols, value)) if type(value) in (list, tuple) else isinstance(value, Traced)


def lift(recorder: Recorder, value: Any, axes: Iterable[int] = (-1, -2)) -> Bundle:
    """Anything as a bundle. The points of plain numbers are on the first of `axes` that has their length."""
    if type(value) in (list, tuple) and holds_symbols(value):
        value = _rearranged(recorder, lambda *parts: np.array(parts), *value)
    if isinstance(value, Bundle):
        return value
    if isinstance(value, Symbol):
        return Bundle(recorder, objects([value]).reshape((1,) * value.ndim), -value.ndim or None)
    array = np.asarray(value)
    long = [
        k for k in axes if -k <= array.ndim and array.shape[k] == recorder.count and array.dtype != object
    ]
    if isinstance(value, np.ma.MaskedArray) or array.size > MOST_ITEMS * (recorder.count if long else 1):
        recorder.refuse(
            f"uses a {type(value).__name__} of shape {array.shape} beside {recorder.count} points"
        )
    if not long:
        return Bundle(recorder, array.astype(object), None)
    rows = [array] if array.ndim == 1 else np.moveaxis(array, long[0], -1).reshape(-1, recorder.count)
    items = objects(recorder.at(recorder.operand(row)[0], True) for row in rows)
    return Bundle(recorder, items.reshape(Bundle(recorder, array, long[0])._with(1)), long[0])


def _axes(values: Iterable[Any]) -> set[int]:
    """Those on which the points of these values lie."""
    axes = (value.axis if type(value) is Bundle else -1 * (type(value) is Points) for value in values)
    return set(filter(None, axes))


def _broadcast(recorder: Recorder, op: str, values: tuple[Any, ...]) -> Any:
    """An operation on each entry."""
    axes = _axes(values)
    parts = [lift(recorder, value, axes or (-1, -2)) for value in values] if len(axes) < 2 else []
    axes |= _axes(parts)
    axis = min(axes, default=None)
    if len(axes) > 1 or (axis and any(-axis <= part.ndim and part.items.shape[axis] > 1 for part in parts)):
        return recorder.call(steady.function(op), recorder.numbers(values, "combines different points"), {})
    items = np.frompyfunc(partial(recorder.apply, op), len(parts), 1)(*(part.items for part in parts))
    return _unwrapped(recorder, items, axis) if axis or Bundle in map(type, values) else items


def _picked(recorder: Recorder, pool: list[Any], choices: np.ndarray) -> Points:
    """At each point, the item that `choices` names."""
    first, *others = np.unique(choices).tolist()
    result = pool[first]
    column = others and recorder.at(recorder.column(choices), True)
    for choice in others:
        result = recorder.apply("where", column == choice, pool[choice], result)
    recorder.measured |= type(result) is not Points  # it is repeated to the length of x
    return recorder.at(recorder.operand(result)[0], True) if type(result) is not Points else result


def _rearranged(recorder: Recorder, function: Callable[..., Any], *values: Any) -> Any:
    """A function that only moves entries about. It runs on labels: an item's number + i × a point's."""
    pool, labels, count = list[Any](), [], recorder.count
    order = lambda axis: np.arange(1, count + 1).reshape(-1, *[1] * (-1 - axis))
    for part in (lift(recorder, value) for value in values):
        numbers = len(pool) + np.arange(part.items.size).reshape(part.items.shape)
        labels.append(numbers + 1j * (order(part.axis) if part.axis else 0))
        pool += part.items.flat
    found = np.asarray(function(*labels))
    choices, points = found.real.astype(int), found.imag
    for axis in range(-1, -1 - found.ndim, -1) if points.any() or count > len(pool) else ():
        if found.shape[axis] == count and ((points == order(axis)) | (points == 0)).all():
            rows = np.moveaxis(choices, axis, -1).reshape(-1, count)
            items = objects(_picked(recorder, pool, row) for row in rows)
            return _unwrapped(recorder, items.reshape(Bundle(recorder, found, axis)._with(1)), axis)
    if points.any():
        return NotImplemented
    return _unwrapped(recorder, objects(pool)[choices.ravel()].reshape(found.shape), None)


def _copied(value: Any) -> Any:
    return value.copy() if isinstance(value, Traced) else value


def _copies(key: Any) -> bool:
    """Whether an index gives a copy, and not a view."""
    return any(isinstance(each, list | np.ndarray) for each in (key if type(key) is tuple else [key]))


def _getitem(recorder: Recorder, array: Any, key: Any) -> Any:
    keys = recorder.numbers(key if type(key) is tuple else (key,), "indexes by what depends on a parameter")
    ends = [end for each in keys if isinstance(each, slice) for end in (each.start, each.stop) if end]
    recorder.tied |= any(abs(end) >= recorder.count for end in ends)  # of a longer x it would take a part
    result = _rearranged(recorder, lambda labels: labels[keys], array)
    return _copied(result) if _copies(keys) else result


def _viewing(function: Callable[..., Any]) -> Callable[..., Any]:
    def view(recorder: Recorder, array: Any, *args: Any, **options: Any) -> Any:
        return _rearranged(recorder, lambda labels: function(labels, *args, **options), array)

    return view


def _joining(function: Callable[..., Any]) -> Callable[..., Any]:
    def join(recorder: Recorder, arrays: Any, *args: Any, **options: Any) -> Any:
        return _copied(_rearranged(recorder, lambda *parts: function(parts, *args, **options), *arrays))

    return join


def _take(recorder: Recorder, array: Any, indices: Any, axis: int | None = None) -> Any:
    indices = recorder.numbers(indices, "indexes by what depends on a parameter")
    return _copied(_rearranged(recorder, lambda labels: np.take(labels, indices, axis), array))


def _reducing(op: str, first: float | None = None, mean: bool = False) -> Callable[..., Any]:
    def fold(
        recorder: Recorder, array: Any, axis: Any = None, *rest: Any, keepdims: bool = False, **more: Any
    ) -> Any:
        part = lift(recorder, array)
        axes = [
            k - part.ndim for k in normalize_axis_tuple(range(part.ndim) if axis is None else axis, part.ndim)
        ]
        if part.axis in axes or rest or any(option is not None for option in more.values()):
            return NotImplemented
        shape = [1 if k in axes else n for k, n in enumerate(part.items.shape, -part.ndim)]
        rows = np.moveaxis(part.items, axes, range(-len(axes), 0)).reshape(int(np.prod(shape)), -1)
        start = [] if first is None else [recorder.literal(first)]
        totals = (reduce(partial(recorder.apply, op), [*start, *row]) for row in rows)
        items = objects(total / rows.shape[1] if mean else _copied(total) for total in totals).reshape(shape)
        if keepdims or not axes:
            return _unwrapped(recorder, items, part.axis)
        return _unwrapped(
            recorder, items.squeeze(tuple(axes)), part.axis and part.axis + sum(k > part.axis for k in axes)
        )

    return fold


def _norm(recorder: Recorder, x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    if ord is not None or (lift(recorder, x).axis and axis is None):
        return NotImplemented
    return np.sqrt(np.sum(np.real(x) ** 2 + np.imag(x) ** 2, axis=axis, keepdims=keepdims))


def _matmul(recorder: Recorder, a: Any, b: Any) -> Any:
    a, b = (lift(recorder, v) if holds_symbols(v) else np.asarray(v) for v in (a, b))
    if not {a.ndim, b.ndim} <= {1, 2} or -1 in _axes([a]) or -b.ndim in _axes([b]):
        return NotImplemented
    free = not _axes([a, b])
    a, b = lift(recorder, a, [-2] * free), lift(recorder, b, [-1] * (free and b.ndim == 2))
    return np.sum((a[..., None] if b.ndim == 2 else a) * b, axis=-b.ndim)


def _outer(op: str) -> Callable[..., Any]:
    def outer(recorder: Recorder, a: Any, b: Any) -> Any:
        if np.ndim(a) != 1 or np.ndim(b) != 1:
            return NotImplemented
        return recorder.apply(op, lift(recorder, a)[:, None], b)

    return outer


_VIEWS = "transpose reshape ravel squeeze swapaxes"
_FOLDS = {"add": ("sum", 0), "multiply": ("prod", 1), "maximum": ("max", None), "minimum": ("min", None)}
_FOLDS |= {"logical_or": ("any", 0), "logical_and": ("all", 1)}
FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.broadcast: _broadcast,
    operator.getitem: _getitem,
    **{
        getattr(np, name): _viewing(getattr(np, name))
        for name in f"{_VIEWS} moveaxis expand_dims atleast_2d".split()
    },
    **{getattr(np.ndarray, name): _viewing(getattr(np.ndarray, name)) for name in _VIEWS.split()},
    **{join: _joining(join) for join in (np.stack, np.vstack, np.hstack, np.column_stack, np.concatenate)},
    **{getattr(np, name): _reducing(op, first) for op, (name, first) in _FOLDS.items()},
    **{getattr(np, op).outer: _outer(op) for op in ("add", "subtract", "multiply", "divide", "power")},
    np.mean: _reducing("add", 0, mean=True),
    np.take: _take,
    np.outer: _outer("multiply"),
    np.linalg.norm: _norm,
    np.matmul: _matmul,
    np.dot: _matmul,
}


def _attribute(name: str) -> property:
    """That of an ndarray: a function above, or else one of the numbers."""
    function = getattr(np.ndarray if name in _VIEWS.split() else np, name, None)
    if function in FUNCTIONS:
        return property(lambda self: lambda *args, **more: self.recorder.call(function, (self, *args), more))
    return property(lambda self: getattr(self.numbers(f"uses .{name}, which may mix points"), name))


for _kind in Points, Bundle:
    _kind.T = property(np.transpose)  # type: ignore[union-attr]
    _kind.flatten = lambda self: _copied(self.ravel())  # type: ignore[union-attr]
    for _name in set(dir(np.ndarray)) - {*dir(_kind), "ndim"}:
        if not _name.startswith("_"):
            setattr(_kind, _name, _attribute(_name))
