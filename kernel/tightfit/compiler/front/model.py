"""Which of the three kinds a model is, and what identifies its code."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from types import FunctionType
from typing import Any

import numpy as np

from . import pointwise
from .captures import in_python, is_jitted
from .curve import Curve
from .detaching import detached
from .emit import Emitted, emit
from .formula import Formula, parse
from .signature import Parameters, parameters
from .snapshot import Uncompilable
from .surroundings import Surroundings, is_plain
from .symbols import NeedsNumbers, Symbol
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
    doubt: Hashable = None  # see `Surroundings.doubt`

    @cached_property
    def function(self) -> Curve:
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

    def demoted(self, x: np.ndarray) -> Model:
        """The next kind, for a model whose compiled form has proved not to be its function."""
        declared, differs = (self.names, self.defaults), "gives another curve than the function does"
        if self.point:
            return _python(
                self.source, declared, x.shape[-1], f"{self.reason}, and its compiled form {differs}"
            )
        return _pointwise(self.source, declared, x, f"the model's traced form {differs}")

    def detached(self) -> Model:
        """With a function that goes on computing what it does now, whatever becomes of its globals."""
        twin = replace(self)
        twin.function = Curve(detached(self.function.model))
        return twin


def _python(source: Callable[..., Any], declared: Parameters, count: int, reason: str) -> Model:
    key = "python", len(declared[0])
    return Model(source, *declared, "python", reason, key, _NO_CONSTANTS, _no_columns(count), False)


def _traced(
    source: Callable[..., Any], declared: Parameters, count: int, found: Trace, doubt: Hashable = None
) -> Model:
    tape, numbers, arrays, is_complex = found
    names, defaults = declared
    columns = np.array(arrays, float) if arrays else _no_columns(count)
    constants = np.array(numbers, float) if numbers else _NO_CONSTANTS
    return Model(source, names, defaults, "traced", "", tape, constants, columns, is_complex, None, doubt)


def _pointwise(source: Callable[..., Any], declared: Parameters, x: np.ndarray, reason: str) -> Model:
    count = x.shape[-1]
    try:
        key, point = pointwise.examine(source, x, declared[1])
    except Uncompilable as error:
        return _python(source, declared, count, f"{reason}, and it {error}")
    captured = _NO_CONSTANTS, _no_columns(count)
    doubt = None if is_plain(source) else Surroundings(source).doubt
    return Model(source, *declared, "pointwise", reason, key, *captured, point.is_complex, point, doubt)


@lru_cache(maxsize=256)
def _formula(text: str, rows: tuple[int, ...]) -> tuple[Formula, Trace]:
    formula = parse(text, rows[0] if rows else 1)
    if not formula.has_x and len(text.strip()) > 1:  # more often a model's name, or a variable such as t
        raise ValueError(
            f"the formula {text[:60]!r} has no x. Call the independent variable x, or add 0*x to a constant; "
            "for a ready model, pass the function itself, such as tightfit.models.gaussian"
        )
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
        if is_plain(model):
            return _traced(model, declared, count, trace(model, x.shape, len(declared[0])))
        around = Surroundings(model)
        subject = detached(model) if around.writes else model  # no symbol may get into the user's variables
        found = trace(subject, x.shape, len(declared[0]))
        if around.writes and any(isinstance(v, Symbol) for v in Surroundings(subject).reached.values()):
            raise Untraceable("keeps values from one call to the next")
        return _traced(model, declared, count, found, around.doubt)
    except NeedsNumbers as error:
        return _pointwise(model, declared, x, f"the model {error}")
    except Untraceable as error:
        return _python(model, declared, count, f"the model {error}")
    except Exception as error:
        if type(error).__module__.startswith("numba."):
            return _pointwise(model, declared, x, "the model calls a function compiled by numba")
        if _fails_on_numbers(detached(model), x, declared[1], error):
            raise
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        return _python(model, declared, count, f"the model takes nothing but arrays of numbers ({cause})")
