"""Call a model on symbols, and keep the tape with the numbers and arrays that it captured."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .array_functions import stand_in
from .captures import substituted
from .symbols import NeedsArray, Points, Predictors, Recorder, Symbol
from .tape import Tape, Untraceable, review

_PREDICTOR, _PARAMETER = [("predictor",)], [("trial",)]
_MANY = 100_003  # points, to see whether a model depends on their number


Trace = tuple[Tape, list[Any], list[np.ndarray], bool]  # with the constants, the columns, and whether complex


def _record(model: Callable[..., Any], shape: tuple[int, ...], parameters: int) -> Recorder:
    predictors = shape[0] if len(shape) == 2 else 1
    recorder = Recorder(_PREDICTOR * predictors + _PARAMETER * parameters, shape[-1])
    symbols: list[Any] = []
    for position in range(predictors + parameters):
        symbol = Points() if position < predictors else Symbol()
        symbol.recorder = recorder
        symbol.position = position
        symbols.append(symbol)
    if len(shape) == 2:
        symbols[:predictors] = [Predictors(symbols[:predictors])]
    try:
        recorder.entries.append(("result", recorder.operand(model(*symbols))[0]))
    except Exception:
        if recorder.failure is None:
            raise
    if recorder.failure is not None:
        raise recorder.failure
    return recorder


def _check_any_length(model: Callable[..., Any], shape: tuple[int, ...], size: int, first: Recorder) -> None:
    """A model that reads len(x) is traced only if that leaves no mark, since a fitter may get another x."""
    try:
        others = [_record(model, (*shape[:-1], count), size) for count in (1, shape[-1] + _MANY)]
        same = all(other.entries == first.entries and other.constants == first.constants for other in others)
    except Exception:
        same = False
    if not same or first.columns or any(entry[0] == "subset" for entry in first.entries):
        raise Untraceable("depends on the number of points")


def trace(model: Callable[..., Any], shape: tuple[int, ...], parameters: int) -> Trace:
    """Raises `Untraceable`, or whatever the model raises."""
    try:
        recorder = _record(model, shape, parameters)
    except NeedsArray:
        model = substituted(model, stand_in)
        recorder = _record(model, shape, parameters)
    if recorder.measured:
        _check_any_length(model, shape, parameters, recorder)
    tape = tuple(recorder.entries)
    verdict = review(tape)
    if isinstance(verdict, str):
        raise Untraceable(verdict)
    return tape, recorder.constants, recorder.columns, verdict
