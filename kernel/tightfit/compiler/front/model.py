"""Which of the three kinds a model is, and what identifies its code."""

import traceback
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from types import FunctionType
from typing import Any

import numpy as np

from ...jit import UNCOMPILED
from . import pointwise
from .captures import is_jitted
from .curve import Curve
from .detaching import detached, in_python
from .emit import Emitted, emit, table_rows
from .formula import Formula, parse
from .roles import Roles, roles
from .signature import Parameters, parameters
from .snapshot import Uncompilable
from .surroundings import Surroundings, is_plain
from .symbols import NeedsNumbers
from .tape import Untraceable
from .tracing import Trace, trace, trace_on_numbers

_DISABLED = "NUMBA_DISABLE_JIT is set"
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
    grid: tuple[int, ...] = ()  # the shape that the points came in, if they were a grid
    tied: bool = False  # whether its constants and columns hold for this x alone, as `x.mean()` does
    outputs: int = 1  # how many curves it gives. Its x is repeated as often

    @cached_property
    def function(self) -> Curve:
        """The user's model, as f(x, *values) on whole arrays."""
        return Curve(in_python(self.source) if self.point else self.source, self.grid, self.outputs)

    @property
    def roles(self) -> Roles:
        if self.kind == "traced" or (self.reason == _DISABLED and self.key[0] != "python"):  # type: ignore[index]
            return roles(self.key, self.constants)  # type: ignore[arg-type]
        return Roles((0.0,) * len(self.names), (-1,) * len(self.names))

    def emit(self, central: bool, channels: int, group: int = 0) -> Emitted:
        """The IR. For each channel it gives f, then ∂f/∂p, or f with each parameter above and then below."""
        if self.is_complex and channels == 1:
            raise ValueError("the model is complex, but the data are real")
        if self.point and central:
            return pointwise.emit(self.point, channels)
        if self.kind != "traced":
            raise ValueError(f"exact derivatives need a model that can be traced, but {self.reason}")
        return emit(self.key, central, channels, group)  # type: ignore[arg-type]

    def table_rows(self, central: bool, channels: int) -> int:
        """Of the workspace that its code needs."""
        return table_rows(self.key, central, channels) if self.kind == "traced" else 0

    def demoted(self, x: np.ndarray) -> Model:
        """The next kind, for a model whose compiled form has proved not to be its function."""
        differs = "gives another curve than the function does"
        if self.point:
            return self.in_python(x, f"{self.reason}, and its compiled form {differs}")
        return self.by_points(x, f"the model's traced form {differs}")

    def detached(self) -> Model:
        """With a function that goes on computing what it does now, whatever becomes of its globals."""
        twin = replace(self)
        twin.function = Curve(detached(self.function.model), self.grid, self.outputs)
        return twin

    def at(self, x: np.ndarray) -> Model:
        """A tied model for another x. What it captured stays as it was."""
        once = x[..., : x.shape[-1] // self.outputs]
        model = describe(self.function.model, once, len(self.names), self.grid)
        model.names, model.defaults, model.tied = self.names, self.defaults, True
        return model.with_outputs(x, self.outputs) if self.outputs > 1 else model

    def with_outputs(self, x: np.ndarray, outputs: int) -> Model:
        """For x repeated. If it treats each point alone, it is traced: each point picks its own output."""
        model = replace(self, outputs=outputs).in_python(x, self.reason)
        joined = partial(_pick, self.source, np.arange(x.shape[-1]) * outputs // x.shape[-1])
        with suppress(Exception):
            around = Surroundings(joined)
            if not (found := trace(joined, x, len(self.names), (), around)).tied:
                model = _traced(self.source, (self.names, self.defaults), x, (), found, around.doubt)
                return replace(model, outputs=outputs, tied=True).detached()
        return model

    def in_python(self, x: np.ndarray, reason: str) -> Model:
        model = _python(self.source, (self.names, self.defaults), x, self.grid, reason)
        model.outputs, model.tied = self.outputs, self.outputs > 1
        return model

    def by_points(self, x: np.ndarray, reason: str) -> Model:
        """Of the pointwise kind, if numba can compile it."""
        if UNCOMPILED:
            return self.in_python(x, _DISABLED)
        try:
            key, point = pointwise.examine(self.source, x, self.defaults)
        except Uncompilable as error:
            return self.in_python(x, f"{reason}, and it {error}")
        doubt = None if is_plain(self.source) else Surroundings(self.source).doubt
        model = replace(self.in_python(x, reason), kind="pointwise", key=key, doubt=doubt)
        return replace(model, point=point, is_complex=point.is_complex)


def _pick(model: Callable[..., Any], which: np.ndarray, x: Any, *values: Any) -> Any:
    rows = list(model(x, *values))
    return np.select([which == k for k in range(1, len(rows))], rows[1:], rows[0])


def _python(source: Any, declared: Parameters, x: np.ndarray, grid: tuple[int, ...], reason: str) -> Model:
    key, columns = ("python", len(declared[0])), _no_columns(x.shape[-1])
    return Model(source, *declared, "python", reason, key, _NO_CONSTANTS, columns, False, grid=grid)


def _traced(
    source: Any,
    declared: Parameters,
    x: np.ndarray,
    grid: tuple[int, ...],
    found: Trace,
    doubt: Hashable = None,
) -> Model:
    tape, numbers, tables, arrays, is_complex, tied = found
    columns = np.array(arrays, float) if arrays else _no_columns(x.shape[-1])
    constants = np.array(numbers, float) if numbers else _NO_CONSTANTS
    constants = np.concatenate([constants, *tables]) if tables else constants
    kind = ("python", _DISABLED) if UNCOMPILED else ("traced", "")
    model = Model(source, *declared, *kind, tape, constants, columns, is_complex, None, doubt, grid, tied)
    return model.detached() if tied else model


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
            return formula, trace(formula, np.zeros((*rows, 2)), len(formula.names))
    except Untraceable as error:
        raise ValueError(f"the formula {error}") from None


def _fails_on_numbers(model: Model, x: np.ndarray, error: Exception) -> bool:
    """Whether an error in tracing is the model's own, and not the fault of the symbols."""
    try:
        with np.errstate(all="ignore"):
            model.detached().function(x, *np.array(model.defaults))
    except Exception as other:
        return type(other) is type(error) and str(other) == str(error)
    return False


def _library_call(error: Exception) -> str | None:
    """The function of NumPy or SciPy in which the error arose, as the model called it."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        name, home = frame.f_code.co_name, frame.f_globals.get("__name__", "")
        if home.startswith(("numpy.", "scipy.")) and not name.startswith(("_", "<")):
            return name
    return None


def _untraced(model: Model, x: np.ndarray, error: Exception) -> Model:
    """The kind of a model in Python that failed so on symbols, with the reason."""
    if type(error).__module__.startswith("numba."):
        return model.by_points(x, "the model calls a function compiled by numba")
    if not isinstance(error, Untraceable) and _fails_on_numbers(model, x, error):
        raise error
    if called := _library_call(error):
        reason = f"the model calls {called}, which cannot be traced"
    else:
        reason = (
            f"the model {error if isinstance(error, Untraceable) else 'takes nothing but arrays of numbers'}"
        )
    found = model.by_points(x, reason) if isinstance(error, NeedsNumbers) else model
    return found if found.point or (found.reason and not called) else model.in_python(x, reason)


def describe(model: Any, x: np.ndarray, size: int | None = None, shape: tuple[int, ...] = ()) -> Model:
    """Examine a function f(x, *parameters) or a formula.

    `size` is the length of the start, if known, and `shape` that of a curve as the user has it.
    """
    if isinstance(model, str):
        formula, found = _formula(model, x.shape[:-1])
        return _traced(formula, (formula.names, (1.0,) * len(formula.names)), x, (), found)
    if example := getattr(model, "family_example", None):
        raise TypeError(f"{model.__name__} makes models of any size; call it, as in tf.models.{example}")
    declared, grid = parameters(model, size), shape if len(shape) > 1 else ()
    if type(model) is not FunctionType and is_jitted(model):
        return _python(model, declared, x, grid, "").by_points(x, "the model is compiled by numba")
    around = None if is_plain(model) else Surroundings(model)
    doubt = around and around.doubt
    try:
        return _traced(model, declared, x, grid, trace(model, x, len(declared[0]), grid, around), doubt)
    except Exception as error:
        other = _untraced(_python(model, declared, x, grid, ""), x, error)
    if other.point or (around and around.writes):
        return other
    try:
        return _traced(model, declared, x, grid, trace_on_numbers(model, x, len(declared[0]), grid), doubt)
    except Exception:
        return other
