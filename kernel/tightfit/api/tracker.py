"""`Tracker`: one fit after another, each from the last good one."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..core import layout
from ..fitting.calls.plan import Method
from ..fitting.intake import take_data, take_start
from ..fitting.parameters import check_start
from ..fitting.problem import Problem
from ..fitting.running import run
from ..fitting.setup import settled, with_data
from ..jit import records
from .once import blank, builtin, check_out, delivered
from .result import Result


class Tracker:
    """From `Fitter.track`. It accepts a fit that converged, is significant, and is no worse than recent ones.

    In doubt it fits once more, from the model's guess or else from the first start. It serves one thread.
    """

    def __init__(self, problem: Problem, start: Any) -> None:
        parts, n = problem.parts, len(problem.names)
        guesses = hasattr(problem.model.source, "guess")
        if guesses and not parts.guessing:  # the guess is wanted after a jump
            start, problem = parts.start if start is None else start, problem.changed(start=None)
        memory = records.blank(layout.Tracker, n)
        memory["guessing"] = guesses or start is None
        if (first := take_start(problem, start, np.empty(problem.count))) is not None:
            check_start(problem.names, problem.limits, first)
            memory["first"], memory["last"], memory["started"] = first, first, 1
        self.__setstate__((problem, memory.reshape(1).view(float)))

    def __getstate__(self) -> tuple[Problem, np.ndarray]:
        return self._source, self._memory.copy()

    def __setstate__(self, state: tuple[Problem, np.ndarray]) -> None:
        self._source, self._memory = state
        self._problem, self._head = self._source.changed(role="tracking"), self._memory[: len(self.names)]
        twin = object.__new__(Tracker)  # a method of this one would make a cycle
        vars(twin).update(vars(self))
        vars(self)["update"] = builtin(Method, self._problem, twin.update, self._source, self._head)

    @property
    def names(self) -> tuple[str, ...]:
        return self._source.names

    def __repr__(self) -> str:
        return f"<Tracker of {', '.join(self.names)} on {self._source.count} points>"

    def update(self, y: Any, *, x: Any = None, out: Result | None = None, **noise: Any) -> Result:
        """Fit the next trace. One that is not accepted is not `ok`, and its values are not remembered.

        The other arguments are those of `Fitter.fit`. With `out` alone and a contiguous float64 `y`, it uses
        no heap memory.
        """
        if out is not None:
            check_out(out)
        problem = self._problem if x is None and not noise else with_data(self._problem, x, noise)
        problem, data = take_data(problem, y)
        data, buffer = data.copy(), blank(problem)
        run(problem, data, self._head, buffer)
        return delivered(Result(settled(problem.changed(role="")), buffer, data), out)

    @cached_property
    def kernel(self) -> Any:
        """`kernel(x, y, state) -> status`, an update for `@njit` code. Its memory is in `state`."""
        from ..fitting.kernel import tracking_kernel

        return tracking_kernel(self._problem)

    def new_state(self) -> np.ndarray:
        """It begins as a Fitter's does, and ends with a copy of what this tracker now remembers."""
        return np.concatenate([np.zeros(self._problem.length + self._problem.workspace), self._memory])

    def result(self, state: np.ndarray) -> Result:
        """A copy of what `kernel` left in `state`."""
        if np.shape(state) != self.new_state().shape:
            raise ValueError("state must come from this tracker's new_state()")
        return Result(self._source, np.array(state[: self._problem.length], float))

    def export(
        self,
        folder: str | os.PathLike[str],
        *,
        name: str = "model",
        precision: str = "float64",
        samples: str | None = None,
        y: Any = None,
        start: Any = None,
    ) -> tuple[Path, ...]:
        """As `Fitter.export` with target="c". The files also have `name`_track and `name`_update."""
        from .export import export

        if (
            start is None
            and (memory := self._memory.view(records.dtype(layout.Tracker, len(self.names)))[0])["started"]
        ):
            start = memory["first"].copy()
        return export(self._source, Path(folder), name, "c", precision, samples, y, start, tracking=True)
