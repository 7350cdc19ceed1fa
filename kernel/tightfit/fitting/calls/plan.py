"""What the builtins work on."""

from typing import Any, NamedTuple

import numpy as np

from ...core.layout import Problem
from ...jit.records import Code, Floats, Record

REAL, COMPLEX = np.dtype(float).num, np.dtype(complex).num


class Plan(Record):
    """A problem that waits for its y, with what it takes to check arguments that come from Python."""

    problem: Problem
    run: Code  # the solver
    watcher: Code  # that of `bridge`
    predictors: int
    resizable: int  # whether another x may have another length
    workspace: int  # the length of the table
    length: int  # of an outcome, with its block if the fit is joint
    relative: int  # whether a sigma that a call brings is relative
    array_type: int  # the addresses of np.ndarray, of float and of None
    float_type: int
    nothing: int
    data_type: int  # NumPy's number for the type of y
    cancelled: int  # set by one thread of a batch to stop the others


def of_python(channels: int) -> tuple[int, ...]:
    """The fields of a Plan from `array_type` on."""
    return id(np.ndarray), id(float), id(None), COMPLEX if channels == 2 else REAL, 0


class Rows(Record):
    """The curves of a call. A step is from the numbers of one to the next one's, and 0 if all share them."""

    fits: int
    batch: int
    start_step: int
    x_step: int
    noise_step: int
    noise: Floats
    unit: float  # of the plan's settings


class Watch(Record):
    """What lets other threads run, and Ctrl-C through, during a long call."""

    plan: int
    thread: int  # its state, while the GIL is released
    work: int  # points swept since the last look at the clock
    since: int  # the time of the last look at the signals, in nanoseconds
    answer: int


class Method(NamedTuple):
    """The Python objects that `method` works with."""

    plan: np.ndarray
    otherwise: Any  # the function that takes all other calls
    source: Any  # of its results
    result_type: type
    new_buffer: tuple[int]  # the arguments of `empty` for an Outcome,
    new_data: tuple[int, np.dtype]  # and for a copy of y
    offsets: np.ndarray  # in a result, of the attributes that are named below
    memory: np.ndarray | None = None  # of a tracker, which takes the place of every start
    empty: Any = np.empty
    keyword: str = "out"
    buffer_name: str = "_buffer"  # the attributes of a result
    source_name: str = "_source"
    data_name: str = "_y"
