"""Call a model on symbols, and keep the tape with the numbers and arrays that it captured."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .bundles import Bundle, objects
from .detaching import detached
from .exploring import Explorer
from .stand_ins import stand_in
from .surroundings import Surroundings
from .symbols import NeedsArray, NeedsNumbers, Recorder, Traced
from .tape import Tape, Untraceable, review

_MANY = 100_003  # points, to see whether a model depends on their number


class Trace(NamedTuple):
    tape: Tape
    constants: list[Any]
    tables: list[np.ndarray]
    columns: list[np.ndarray]
    is_complex: bool
    tied: bool


def _record(recorder: Recorder, model: Callable[..., Any]) -> int:
    """The position of the model's value."""
    rows, leaves = recorder.rows, len(recorder.entries)

    def call() -> Any:
        symbols = [recorder.at(position, position < rows) for position in range(leaves)]
        if recorder.x.ndim == 2:
            symbols[:rows] = [Bundle(recorder, objects(symbols[:rows])[:, None], -1)]
        return model(*symbols)

    try:
        position = recorder.result(call)
    except Exception as error:
        if recorder.failure is None:
            raise
        recorder.failure.with_traceback(error.__traceback__)  # it shows what the model called
    if recorder.failure is not None:
        raise recorder.failure
    return position


def _takes_any_length(model: Callable[..., Any], parameters: int, first: Recorder) -> bool:
    """Whether reading len(x) has left no mark on the tape."""
    if first.columns:
        return False
    others = [
        type(first)(np.zeros((*first.x.shape[:-1], n)), parameters, ()) for n in (1, first.count + _MANY)
    ]
    try:
        for other in others:
            _record(other, model)
    except Exception:
        return False
    return all(other.entries == first.entries and other.constants == first.constants for other in others)


def _finish(recorder: Recorder, position: int) -> Trace:
    """A tied model is NaN at any other x, for compiled callers cannot trace it again."""
    if recorder.by_points and (recorder.tied or recorder.measured or recorder.columns):
        raise NeedsNumbers("takes x both as one number and as an array")
    for row, values in enumerate(np.atleast_2d(recorder.x) if recorder.tied else ()):
        same = recorder.append("equal", row, recorder.column(values))
        guard = recorder.append("where", same, recorder.literal(0).position, recorder.undefined())
        position = recorder.append("add", position, guard)
    tape = (*recorder.entries, ("result", position))
    verdict = review(tape)
    if isinstance(verdict, str):
        raise Untraceable(verdict)
    return Trace(tape, recorder.constants, recorder.tables, recorder.columns, verdict, recorder.tied)


def _attempt(recorder: Recorder, model: Callable[..., Any], writes: bool) -> Trace:
    parameters = len(recorder.entries) - recorder.rows
    position = _record(recorder, model)
    if recorder.measured and any(entry[0] == "subset" for entry in recorder.entries):
        raise Untraceable("counts points that a mask may have chosen")
    if recorder.measured and not recorder.tied:
        recorder.tied = not _takes_any_length(model, parameters, recorder)
    if writes and (recorder.tied or any(isinstance(v, Traced) for v in Surroundings(model).reached.values())):
        raise Untraceable("keeps values from one call to the next")
    return _finish(recorder, position)


def trace(
    model: Callable[..., Any],
    x: np.ndarray,
    parameters: int,
    grid: tuple[int, ...] = (),
    around: Surroundings | None = None,
) -> Trace:
    """As the model is, which is quickest; else with stand-ins, along every branch.

    Raises `Untraceable`, or whatever the model raises. No symbol gets into the user's variables.
    """
    writes = around is not None and around.writes
    try:
        return _attempt(Recorder(x, parameters, grid), detached(model) if writes else model, writes)
    except Exception as error:
        first = error
    try:
        return _attempt(Explorer(x, parameters, grid), detached(model, stand_in, around), writes)
    except Untraceable as error:
        if isinstance(first, NeedsNumbers) and not isinstance(first, NeedsArray):
            raise NeedsNumbers(error).with_traceback(error.__traceback__) from None
        raise
    except Exception:
        raise first from None


def trace_on_numbers(
    model: Callable[..., Any], x: np.ndarray, parameters: int, grid: tuple[int, ...]
) -> Trace:
    """With symbols for the parameters alone, for a model that gives x to what takes only an ndarray."""
    recorder, subject = Explorer(x, parameters, grid), detached(model, stand_in)
    recorder.tied = True
    return _finish(recorder, _record(recorder, lambda _, *values: subject(x.copy(), *values)))
