"""What the workers do for `fit_stack`, one chunk at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..api.fitter import Fitter
from ..api.joint import places_of
from ..api.result import Result
from ..fitting.joint.groups import Curves, Group
from ..fitting.joint.solving import solve
from ..fitting.problem import Problem
from ..fitting.stacks import Stack, take_stack

PARAMETER, OTHER = "parameter", "other_parameter"
# The variables of the Dataset: the field of the Result, its dimensions and its type.
VARIABLES: dict[str, tuple[str, list[str], type]] = {
    "value": ("values", [PARAMETER], float),
    "error": ("errors", [PARAMETER], float),
    "covariance": ("covariance", [PARAMETER, OTHER], float),
    "at_bound": ("at_bound", [PARAMETER], bool),
    "chi_square": ("chi_square", [], float),
    "dof": ("dof", [], np.int64),
    "p_value": ("p_value", [], float),
    "evaluations": ("evaluations", [], np.int64),
    "status": ("status", [], np.int64),
    "ok": ("ok", [], bool),
}
Role = tuple[str, Any]  # of an argument of a task: such as ("ys", None), ("x", 0) or ("fixed", "offset")
SAMPLED = 3  # chunks, for a start
PER_POINT = "ys", "x", "sigma", "trials", "read_variance"


@dataclass(frozen=True)
class Task:
    """Its arguments are the data and whatever differs between curves, as `roles` says."""

    fitter: Fitter
    rank: int  # of one curve
    roles: tuple[Role, ...]
    threads: int | None
    shared: tuple[str, ...] = ()
    solved: tuple[np.ndarray, float, np.ndarray] | None = None  # the shared values, the variance, the whole

    __name__ = "fit_stack"  # of the tasks in Dask's graph

    @property
    def dtype(self) -> np.dtype:
        count = len(self.fitter.names)
        fields = [(name, dtype, (count,) * len(core)) for name, (_, core, dtype) in VARIABLES.items()]
        return np.dtype(fields, align=True)

    def arguments(self, arrays: Sequence[np.ndarray]) -> dict[str, Any]:
        """Those of `fit_many`."""
        ranks = [self.rank * (name in PER_POINT) for name, _ in self.roles]
        shape = np.broadcast_shapes(
            *(np.shape(a)[: np.ndim(a) - rank] for a, rank in zip(arrays, ranks, strict=True))
        )
        found: dict[str, Any] = {}
        for (name, key), array, rank in zip(self.roles, arrays, ranks, strict=True):
            array = (
                np.broadcast_to(array, shape + np.shape(array)[np.ndim(array) - rank :])
                if np.ndim(array)
                else array
            )
            found[name] = array if key is None else found.get(name, {}) | {key: array}
        if "x" in found:
            found["x"] = tuple(found["x"].values()) if len(found["x"]) > 1 else found["x"][0]
        return found

    def __call__(self, *arrays: np.ndarray) -> np.ndarray:
        if self.solved is None:
            results = self.fitter.fit_many(**self.arguments(arrays), shared=self.shared, threads=self.threads)
        else:
            values, variance, whole = self.solved
            curves, leading = self.curves(arrays, variance)
            curves.survey(values)
            results = Result(curves.problem, curves.outcomes(whole).reshape(*leading, -1))
        records = np.zeros(results.shape, self.dtype)
        for name, (field, _, _) in VARIABLES.items():
            records[name] = getattr(results, field)
        return records

    def stack(self, arrays: Sequence[np.ndarray]) -> tuple[Problem, Stack, tuple[int, ...]]:
        given = self.arguments(arrays)
        own = (given.pop(name, None) for name in ("ys", "starts", "x", "fixed"))
        return take_stack(self.fitter._problem, next(own), next(own), next(own), next(own), given)

    def curves(self, arrays: Sequence[np.ndarray], variance: float) -> tuple[Curves, tuple[int, ...]]:
        problem, stack, leading = self.stack(arrays)
        curves = Curves(problem, places_of(problem, self.shared), stack, self.threads)
        curves.variance = variance
        return curves, leading


def _sample(task: Task, arrays: Sequence[np.ndarray]) -> tuple[Problem, Stack]:
    curves = task.curves(arrays, 1.0)[0]
    return curves.problem, curves.sample()


def _survey(
    task: Task, arrays: Sequence[np.ndarray], variance: float, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    curves = task.curves(arrays, variance)[0]
    return curves.survey(values)[0], curves.kept > 0


def _sweep(
    task: Task, arrays: Sequence[np.ndarray], variance: float, values: np.ndarray, kept: np.ndarray
) -> np.ndarray:
    curves = task.curves(arrays, variance)[0]
    curves.kept[:] = kept
    curves.afresh(values, "step")
    return curves.total()


class Chunks(Group):
    """Curves that Dask holds. Each pass is a reduction, in which every curve is fitted afresh.

    All that lasts from pass to pass is a byte for each curve, which says whether it counts.
    """

    def __init__(self, task: Task, chunks: list[list[Any]]) -> None:
        import dask

        self.task, self.chunks, self.kept = dask.delayed(task), chunks, None
        spread = chunks[:: -(-len(chunks) // SAMPLED)]
        problems, samples = zip(
            *dask.compute(*(dask.delayed(_sample)(self.task, each) for each in spread)), strict=True
        )
        joined = (
            each[0] if each[0] is None or each[0].ndim == 1 else np.concatenate(each)
            for each in zip(*samples, strict=True)
        )
        self._sample = Stack._make(joined)
        super().__init__(problems[0], places_of(problems[0], task.shared))

    def sample(self) -> Stack:
        return self._sample

    def _reduced(self, function: Any, values: np.ndarray, *each: Any) -> Any:
        import dask

        tasks = (
            dask.delayed(function)(self.task, chunk, self.variance, values, *own)
            for chunk, *own in zip(self.chunks, *each, strict=True)
        )
        return dask.compute(*tasks)

    def survey(self, values: np.ndarray) -> tuple[np.ndarray, bool]:
        totals, kept = zip(*self._reduced(_survey, values), strict=True)
        changed, self.kept = self.kept is None or not all(map(np.array_equal, kept, self.kept)), kept  # type: ignore[assignment]
        return np.sum(totals, axis=0), changed

    def sweep(self, values: np.ndarray) -> np.ndarray:
        return np.sum(self._reduced(_sweep, values, self.kept), axis=0)


def solved(task: Task, chunks: list[list[Any]]) -> tuple[np.ndarray, float, np.ndarray] | None:
    group = Chunks(task, chunks)
    if not group.shared:
        return None
    solution = solve([group])
    return solution.outcome["values"].copy(), group.variance, solution.wholes[0]
