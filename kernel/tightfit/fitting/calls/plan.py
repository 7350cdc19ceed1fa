"""What the builtins work on."""

from typing import Any, NamedTuple

import numpy as np

from ...core.layout import Problem
from ...jit.records import Code, Record
from .addresses import dtype_word

REAL, COMPLEX = dtype_word(float), dtype_word(complex)


class Plan(Record):
    """A problem that waits for its y, with what it takes to check arguments that come from Python."""

    problem: Problem
    run: Code  # the solver
    watcher: Code  # that of `bridge`
    predictors: int
    resizable: int  # whether another x may have another length
    workspace: int  # the length of the table
    reweighable: int  # whether a call may bring its own sigma,
    relative: int  # and whether that is then relative
    array_type: int  # the addresses of np.ndarray, of float and of None
    float_type: int
    nothing: int
    real_type: int  # the words that describe two dtypes
    data_type: int
    cancelled: int  # set by one thread of a batch to stop the others


def of_python(channels: int) -> tuple[int, ...]:
    """The fields of a Plan from `array_type` on."""
    return id(np.ndarray), id(float), id(None), REAL, COMPLEX if channels == 2 else REAL, 0


class Watch(Record):
    """What lets other threads run, and Ctrl-C through, during a long call."""

    plan: int
    thread: int  # its state, while the GIL is released
    work: int  # points swept since the last look at the clock
    since: int  # the time of the last look at the signals
    answer: int


class Method(NamedTuple):
    """The Python objects that `method` works with. A function's arguments stand together, in their order."""

    plan: np.ndarray
    otherwise: Any  # the function that takes all other calls
    keyword: str  # "out"
    source: Any  # of its results
    places: np.ndarray  # of a result's buffer, source and data, in words from its address
    create: Any  # object.__new__
    result_type: type
    empty: Any  # np.empty
    slots: int  # of an Outcome
    points: int
    dtype: np.dtype  # of y
