"""Which of the three kinds a model is, and what identifies its code."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from .curve import Curve
from .emit import Emitted, emit
from .formula import Formula, parse
from .signature import Parameters, parameters
from .symbols import NeedsNumbers
from .tape import Untraceable
from .tracing import Trace, trace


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

    @cached_property
    def function(self) -> Callable[..., np.ndarray]:
        """The user's model, as f(x, *values) on whole arrays."""
        return Curve(self.source)

    def emit(self, central: bool, channels: int) -> Emitted:
        """The IR. For each channel it gives f, then ∂f/∂p, or f with each parameter above and then below."""
        if self.kind != "traced":
            raise ValueError(f"the model has no compiled form: {self.reason}")
        return emit(self.key, central, channels)  # type: ignore[arg-type]

    def as_python(self, reason: str) -> Model:
        return _python(self.source, (self.names, self.defaults), self.columns.shape[1], reason)


def _python(source: Callable[..., Any], declared: Parameters, count: int, reason: str) -> Model:
    key = "python", len(declared[0])
    return Model(source, *declared, "python", reason, key, np.empty(0), np.empty((0, count)), False)


def _traced(source: Callable[..., Any], declared: Parameters, count: int, found: Trace) -> Model:
    constants = np.array(found.constants, dtype=float)
    columns = np.array(found.columns, dtype=float) if found.columns else np.empty((0, count))
    return Model(source, *declared, "traced", "", found.tape, constants, columns, found.is_complex)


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
    declared = parameters(model, size)
    try:
        return _traced(model, declared, count, trace(model, x.shape, len(declared[0])))
    except Untraceable as error:
        reason = f"the model {error}"
    except Exception as error:
        if _fails_on_numbers(model, x, declared[1], error):
            raise
        reason = f"the model cannot take symbols ({type(error).__name__}: {str(error).partition(chr(10))[0]})"
    return _python(model, declared, count, reason)
