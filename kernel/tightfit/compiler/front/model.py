"""Which of the three kinds a model is, and what identifies its code."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from types import FunctionType
from typing import Any

import numpy as np

from . import pointwise
from .captures import in_python, is_jitted
from .curve import Curve
from .emit import Emitted, emit
from .formula import Formula, parse
from .signature import Parameters, parameters
from .snapshot import Uncompilable
from .symbols import NeedsNumbers
from .tape import Untraceable
from .tracing import Trace, trace

_NO_CONSTANTS = np.empty(0)
_no_columns = lru_cache(maxsize=64)(lambda count: np.empty((0, count)))


@dataclass(eq=False)
class Model:
    source: Callable[..., Any]
    names: tuple[str, ...]
    defaults: tuple[float, ...]
    kind: str  # "traced", "pointwise" or "python"
    reason: str  # why it is not traced
    key: Hashable  # equal keys give the same code
    constants: np.ndarray  # the captured numbers
    columns: np.ndarray  # the captured arrays with a number for each point, as rows
    is_complex: bool
    point: pointwise.Point | None = None

    @cached_property
    def function(self) -> Callable[..., np.ndarray]:
        """The user's model, as f(x, *values) on whole arrays."""
        return Curve(in_python(self.source) if self.point else self.source)

    def emit(self, central: bool, channels: int, group: int = 0) -> Emitted:
        """The IR. For each channel it gives f, then ∂f/∂p, or f with each parameter above and then below."""
        if self.is_complex and channels == 1:
            raise ValueError("the model is complex, but the data are real")
        if self.point and central:
            return pointwise.emit(self.point, channels)
        if self.kind != "traced":
            raise ValueError(f"exact derivatives need a model that can be traced, but {self.reason}")
        return emit(self.key, central, channels, group)  # type: ignore[arg-type]

    def as_python(self, reason: str) -> Model:
        return _python(self.source, (self.names, self.defaults), self.columns.shape[1], reason)


def _python(source: Callable[..., Any], declared: Parameters, count: int, reason: str) -> Model:
    key = "python", len(declared[0])
    return Model(source, *declared, "python", reason, key, _NO_CONSTANTS, _no_columns(count), False)


def _traced(source: Callable[..., Any], declared: Parameters, count: int, found: Trace) -> Model:
    tape, numbers, arrays, is_complex = found
    names, defaults = declared
    columns = np.array(arrays, float) if arrays else _no_columns(count)
    constants = np.array(numbers, float) if numbers else _NO_CONSTANTS
    return Model(source, names, defaults, "traced", "", tape, constants, columns, is_complex)


def _pointwise(source: Callable[..., Any], declared: Parameters, x: np.ndarray, reason: str) -> Model:
    count = x.shape[-1]
    try:
        key, point = pointwise.examine(source, x, declared[1])
    except Uncompilable as error:
        return _python(source, declared, count, f"{reason}, and it {error}")
    captured = _NO_CONSTANTS, _no_columns(count)
    return Model(source, *declared, "pointwise", reason, key, *captured, point.is_complex, point)


@lru_cache(maxsize=256)
def _formula(text: str, rows: tuple[int, ...]) -> tuple[Formula, Trace]:
    formula = parse(text, rows[0] if rows else 1)
    try:
        with np.errstate(all="ignore"):
            return formula, trace(formula, (*rows, 2), len(formula.names))
    except Untraceable as error:
        raise ValueError(f"the formula {error}") from None


def _fails_on_numbers(model: Any, x: np.ndarray, defaults: tuple[float, ...], error: Exception) -> bool:
    """Whether an error in tracing is the model's own, and not the fault of the symbols."""
    try:
        with np.errstate(all="ignore"):
            model(x.copy(), *np.array(defaults))
    except Exception as other:
        return type(other) is type(error) and str(other) == str(error)
    return False


def describe(model: Any, x: np.ndarray, size: int | None = None) -> Model:
    """Examine a function f(x, *parameters) or a formula. `size` is the length of the start, if known."""
    count = x.shape[-1]
    if isinstance(model, str):
        formula, found = _formula(model, x.shape[:-1])
        return _traced(formula, (formula.names, (1.0,) * len(formula.names)), count, found)
    if example := getattr(model, "family_example", None):
        raise TypeError(f"{model.__name__} makes models of any size; call it, as in tf.models.{example}")
    declared = parameters(model, size)
    if type(model) is not FunctionType and is_jitted(model):
        return _pointwise(model, declared, x, "the model is compiled by numba")
    try:
        return _traced(model, declared, count, trace(model, x.shape, len(declared[0])))
    except NeedsNumbers as error:
        return _pointwise(model, declared, x, f"the model {error}")
    except Untraceable as error:
        return _python(model, declared, count, f"the model {error}")
    except Exception as error:
        if type(error).__module__.startswith("numba."):
            return _pointwise(model, declared, x, "the model calls a function compiled by numba")
        if _fails_on_numbers(model, x, declared[1], error):
            raise
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        return _python(model, declared, count, f"the model takes nothing but arrays of numbers ({cause})")
