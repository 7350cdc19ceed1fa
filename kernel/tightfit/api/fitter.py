"""`Fitter`: many curves of one model."""

import operator
import os
import threading
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..fitting.batches import run_many
from ..fitting.calls.plan import Method
from ..fitting.intake import take_data, take_start
from ..fitting.problem import Problem
from ..fitting.setup import set_up, settled, with_data, with_start
from ..fitting.shortcuts import Deferred, attempt
from .once import Model, blank, fit_once, own_copy
from .result import Result


class Fitter:
    """A model, its x and its options, checked and compiled once. Threads may share it.

    sigma            a number, one for each point, or their covariance matrix. Given, it is absolute; absent,
                     the noise is estimated from the residuals
    scale_errors     treat sigma as relative
    noise            "normal", "poisson", or "binomial" with `trials`
    loss             "huber" or "cauchy", with `loss_scale` in sigmas
    bounds, fixed    dicts by name: {"tau": (0, None)}, {"offset": 0.3}
    start            the start of fits that are given none
    derivatives      "auto", "exact" or "central"
    information      "expected" or "observed"
    tolerance        the distance left to the optimum, in standard errors: 1e-4. At 0, rounding ends the fit
    max_evaluations  the most passes over the data: 5000
    skip_nan         leave out points with NaN. Masked points are always left out
    """

    def __init__(self, model: Model, x: Any, *, start: Any = None, **options: Any) -> None:
        problem = set_up(model, x, start, **options)
        self.__setstate__(problem if start is None else with_start(problem, start))

    def __getstate__(self) -> Problem:
        return self._problem

    def __setstate__(self, problem: Problem) -> None:
        self._attach(problem)
        if problem.self_contained and not problem.workspace and type(self).fit is Fitter.fit:
            twin = object.__new__(Fitter)  # a method of this one would make a cycle, and delay freeing x
            twin._attach(problem)
            data = problem.count, np.dtype(complex if problem.parts.channels == 2 else float)
            method = _Method(problem.plan, twin.fit, problem, Result, (self._length,), data)
            vars(self)["fit"] = problem.code.builtins.bind(method)

    def _attach(self, problem: Problem) -> None:
        self._problem, self._plan, self._length = problem, problem.plan, len(blank(problem))
        self._direct: Callable[..., Any] = problem.code.builtins.fit
        if not problem.self_contained:
            self._direct = lambda *arguments: False
        elif problem.workspace:
            self._direct = _with_table(problem)

    @property
    def names(self) -> tuple[str, ...]:
        return self._problem.model.names

    @property
    def kind(self) -> str:
        """How the model runs: "traced", "pointwise" or "python"."""
        return self._problem.model.kind

    @property
    def reason(self) -> str:
        """Why the model is not traced, if it is not."""
        return self._problem.model.reason

    def __repr__(self) -> str:
        because = f" because {self.reason}" * bool(self.reason)
        return f"<Fitter of {', '.join(self.names)} on {self._problem.count} points, {self.kind}{because}>"

    def fit(
        self, y: Any, start: Any = None, *, x: Any = None, sigma: Any = None, out: Result | None = None
    ) -> Result:
        """Fit one curve. Bad data give a status, not an exception: test `result.ok`.

        `x` and `sigma` replace the Fitter's own for this fit. `out` is an earlier result to overwrite; with
        contiguous float64 arrays and no `sigma`, that fit uses no heap memory.
        """
        if out is not None and not isinstance(out, Result):
            raise TypeError(f"out must be a Result, not {type(out).__name__}")
        problem, buffer = self._problem, np.empty(self._length) if out is None else out._buffer
        source: Problem | Deferred = problem
        if sigma is not None or (x is not None and out is None):
            x, sigma = own_copy(x), own_copy(sigma)
            source = Deferred(problem.names, with_data, (problem, x, sigma))
        traced_again = x is not None and problem.model.tied
        if traced_again or not attempt(self._direct, self._plan, y, start, x, buffer, None, sigma):
            return self._convert_and_fit(y, start, x, sigma, out)
        if out is None:
            return Result(source, buffer, y.flatten())
        out._source, out._y = source, None
        return out

    def _convert_and_fit(self, y: Any, start: Any, x: Any, sigma: Any, out: Result | None) -> Result:
        if out is not None and out._buffer.shape != (self._length,):
            raise ValueError(f"out must be the result of a single fit with {len(self.names)} parameters")
        problem = self._problem if x is None and sigma is None else with_data(self._problem, x, sigma)
        result = fit_once(problem, y, start)
        if out is None:
            return result
        out._buffer[:], out._source, out._y = result._buffer, result._source, None
        return out

    def fit_many(self, ys: Any, starts: Any = None, *, threads: int | None = None) -> Result:
        """Fit each curve along the last axis of `ys`, from one start or from one each.

        The result's fields have the leading axes of `ys`. By default a large batch uses every processor.
        """
        if threads is not None and operator.index(threads) < 1:
            raise ValueError(f"threads must be 1 or more, not {threads}")
        problem, data = take_data(self._problem, ys, many=True)
        outcomes = run_many(problem, data, take_start(problem, starts, data), threads)
        return Result(settled(problem), outcomes)

    @cached_property
    def kernel(self) -> Any:
        """`kernel(x, y, start, state) -> status`, the same fit for `@njit` code. `start` may be None.

        `state` comes from `new_state`, one for each thread. After a fit it holds the values, then the errors,
        then the covariance row by row.
        """
        from ..fitting.kernel import kernel

        return kernel(self._problem)

    def new_state(self) -> np.ndarray:
        return np.zeros(self._length + self._problem.workspace)

    def result(self, state: np.ndarray) -> Result:
        """A copy of what `kernel` left in `state`."""
        if np.shape(state) != (self._length + self._problem.workspace,):
            raise ValueError("state must come from this Fitter's new_state()")
        return Result(self._problem, np.array(state[: self._length], float))

    def export(
        self,
        folder: str | os.PathLike[str],
        *,
        name: str = "model",
        target: str = "host",
        precision: str = "float64",
        samples: str | None = None,
        y: Any = None,
        start: Any = None,
    ) -> tuple[Path, ...]:
        """Write this fit for a C program, and give the paths: its header, its code, its self-test and more.

        `target` is "c" for C source, or "host" or "aarch64-linux" for an object file. C source may have the
        `precision` "float32", and take y as `samples` of "int16", "uint16" or "int32".

        The self-test fits `y` from `start`. Without `y` it simulates the curve of `start`, or else of the
        Fitter's start or the defaults. That fit must converge, and in float32 give the answer of float64.
        """
        from .export import export

        return export(self._problem, Path(folder), name, target, precision, samples, y, start)

    @cached_property
    def address(self) -> int:
        """The function that `export` calls `name`_fit, compiled into this process and never unloaded.

            int fit(const double *x, const double *y, size_t count, const double *start, double *state)

        It gives the status and does not need the GIL. `start` may be NULL. `state` is as for `kernel`.
        """
        from .export import address

        return address(self._problem)


class _Method(Method):
    """The `self` of the builtin `fit`. It unpickles as a Fitter, so that `fitter.fit` pickles."""

    def __reduce__(self) -> tuple[Any, ...]:
        return object.__new__, (Fitter,), self.source


def _with_table(problem: Problem) -> Callable[..., Any]:
    """The compiled fit, with a workspace for each thread."""
    own = threading.local()

    def direct(plan: Any, y: Any, start: Any, x: Any, out: Any, _: Any, constants: Any, sigma: Any) -> Any:
        if not hasattr(own, "table"):
            own.table = np.zeros(problem.workspace)
        return problem.code.builtins.fit(plan, y, start, x, out, own.table, constants, sigma)

    return direct
