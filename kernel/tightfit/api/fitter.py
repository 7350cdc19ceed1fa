"""`Fitter`: many curves of one model."""

import importlib
import operator
import os
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..fitting.batches import run_many
from ..fitting.calls.plan import Method
from ..fitting.parameters import items
from ..fitting.problem import Problem
from ..fitting.setup import set_up, settled, with_data, with_start
from ..fitting.shortcuts import Deferred, Route
from ..fitting.stacks import take_stack, varying
from .once import Model, builtin, check_out, delivered, fit_once, own_copy
from .result import Result

if TYPE_CHECKING:
    from .tracker import Tracker


class Fitter:
    """A model, its x and its options, checked and compiled once. Threads may share it.

    sigma            a number, one for each point, or their covariance matrix. Given, it is absolute; absent,
                     the noise is estimated from the residuals
    scale_errors     treat sigma as relative
    noise            "normal", "poisson", or "binomial" with `trials`
    read_variance    of a camera's counts, for noise="poisson": a number, or one for each point
    sigma_x          the errors of x: a number, or one for each point
    loss             "huber" or "cauchy", with `loss_scale` in sigmas
    bounds, fixed    dicts by name: {"tau": (0, None)}, {"offset": 0.3}
    tied             formulas by name: {"center2": "center1 + split"}. A new name is a new parameter
    priors           a mean and an error by name, {"offset": (0.05, 0.01)}, or an earlier Result
    start            the start of fits that are given none
    derivatives      "auto", "exact" or "central"
    information      "expected" or "observed"
    tolerance        the distance left to the optimum, in standard errors: 1e-3. At 0, rounding ends the fit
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
        if type(self).fit is Fitter.fit:
            twin = object.__new__(Fitter)  # a method of this one would make a cycle, and delay freeing x
            twin._attach(problem)
            vars(self)["fit"] = builtin(_Method, problem, twin.fit, problem)

    def _attach(self, problem: Problem) -> None:
        self._problem, self._length = problem, problem.length
        self._routes: dict[Any, Route] = {}  # by the names of the noise and the fixed values of a call
        self._latest: list[Route | None] = [None] * 8  # for each set of noise arguments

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
        self,
        y: Any,
        start: Any = None,
        *,
        x: Any = None,
        sigma: Any = None,
        trials: Any = None,
        read_variance: Any = None,
        fixed: Any = None,
        out: Result | None = None,
    ) -> Result:
        """Fit one curve. Bad data give a status, not an exception: test `result.ok`.

        `x`, `sigma`, `trials`, `read_variance` and the values in `fixed` replace the Fitter's own for this
        fit. `start` may be a Result. `out` is an earlier result to overwrite; with contiguous float64
        arrays, that fit uses no heap memory.
        """
        if out is not None:
            check_out(out)
        # Up to the first return, this makes no Python object that is not on a free list.
        kind = (sigma is not None) + 2 * (trials is not None) + 4 * (read_variance is not None)
        route = self._latest[kind]
        if route is None or not route.suits(fixed):
            route = self._latest[kind] = self._route(_noise(sigma, trials, read_variance), fixed)
        if type(start) is Result and start.names == route.problem.names:
            start = start.values
        buffer = np.empty(self._length) if out is None else out._buffer
        done = route.attempt(
            y, start, x, fixed, buffer, sigma if kind == 1 else trials if kind == 2 else read_variance
        )
        if done and out is not None:
            out._source, out._y = route.problem, None
            return out
        if done and x is None and not kind:
            return Result(route.problem, buffer, y.flatten())
        noise = _noise(own_copy(sigma), own_copy(trials), own_copy(read_variance))
        if done:
            return Result(
                Deferred(self.names, with_data, (route.problem, own_copy(x), noise)), buffer, y.flatten()
            )
        problem = route.problem if x is None and not kind else with_data(route.problem, x, noise)
        return delivered(fit_once(problem, y, start, fixed), out)

    def _route(self, noise: dict[str, Any], fixed: Any) -> Route:
        key = tuple(noise), frozenset(name for name, _ in items("fixed", fixed, "{'offset': 0.3}"))
        if key not in self._routes:
            self._routes[key] = Route(varying(self._problem, False, noise, fixed))
        return self._routes[key]

    def fit_many(
        self,
        ys: Any,
        starts: Any = None,
        *,
        x: Any = None,
        sigma: Any = None,
        trials: Any = None,
        read_variance: Any = None,
        fixed: Any = None,
        shared: Iterable[str] = (),
        threads: int | None = None,
    ) -> Result:
        """Fit each curve along the last axis of `ys`. The result's fields have the leading axes of `ys`.

        `starts`, `x`, `sigma`, `trials`, `read_variance` and each value in `fixed` are for all curves, or for
        each. The parameters named in `shared` have one value for all curves, which are then fitted jointly.
        By default a large batch uses every processor.
        """
        if threads is not None and operator.index(threads) < 1:
            raise ValueError(f"threads must be 1 or more, not {threads}")
        problem, stack, leading = take_stack(
            self._problem, ys, starts, x, fixed, _noise(sigma, trials, read_variance)
        )
        shared = (shared,) if isinstance(shared, str) else () if shared is None else tuple(shared)
        if shared and (places := _joint().places_of(problem, shared)) and len(stack.ys):
            return _joint().fit_shared(problem, stack, leading, places, threads)
        return Result(settled(problem), run_many(problem, stack, threads).reshape(*leading, problem.length))

    def track(self, start: Any = None) -> Tracker:
        """For a feedback loop: fits that start from the last good one, and cannot be led astray."""
        from .tracker import Tracker

        return Tracker(self._problem, start)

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


@cache
def _joint() -> Any:
    """Most programs never import it, and an import statement takes microseconds."""
    return importlib.import_module(".joint", __package__)


def _noise(sigma: Any, trials: Any, read_variance: Any) -> dict[str, Any]:
    """Those that are given."""
    noise = {} if sigma is None else {"sigma": sigma}
    if trials is not None:
        noise["trials"] = trials
    if read_variance is not None:
        noise["read_variance"] = read_variance
    return noise
