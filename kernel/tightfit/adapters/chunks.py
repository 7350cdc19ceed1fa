"""What the workers do for `fit_stack`, one chunk at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..api.fitter import Fitter
from ..api.joint import places_of
from ..api.result import Result
from ..core.shares import AFRESH, SURVEY
from ..fitting.joint.groups import Curves, Group, scattered
from ..fitting.joint.solving import solve
from ..fitting.joint.starts import SIZES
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
LEAST_SAMPLED = 4  # curves of a chunk, for a start
PER_POINT = "ys", "x", "sigma", "trials", "read_variance"


@dataclass(frozen=True)
class Task:
    """Its arguments are the data and whatever differs between curves, as `roles` says."""

    fitter: Fitter
    rank: int  # of one curve
    roles: tuple[Role, ...]
    threads: int | None
    shared: tuple[str, ...] = ()
    solved: tuple[float, np.ndarray, np.ndarray] | None = None  # the variance, values and verdict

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
            curves, leading = self.curves(arrays, *self.solved[:2])
            curves.fit(SURVEY)
            curves.verdict = self.solved[2]
            results = Result(curves.problem, curves.outcomes().reshape(*leading, curves.problem.length))
        records = np.zeros(results.shape, self.dtype)
        for name, (field, _, _) in VARIABLES.items():
            records[name] = getattr(results, field)
        return records

    def stack(self, arrays: Sequence[np.ndarray]) -> tuple[Problem, Stack, tuple[int, ...]]:
        given = self.arguments(arrays)
        own = (given.pop(name, None) for name in ("ys", "starts", "x", "fixed"))
        return take_stack(self.fitter._problem, next(own), next(own), next(own), next(own), given)

    def curves(
        self, arrays: Sequence[np.ndarray], variance: float = 1.0, values: Any = 0.0
    ) -> tuple[Curves, tuple[int, ...]]:
        problem, stack, leading = self.stack(arrays)
        curves = Curves(problem, places_of(problem, self.shared), stack, self.threads)
        curves.variance, curves.values[:] = variance, values
        return curves, leading


def _sample(task: Task, arrays: Sequence[np.ndarray], size: int) -> tuple[Problem, Stack]:
    curves = task.curves(arrays)[0]
    return curves.problem, curves.sample(size)


def _fit(
    task: Task, arrays: Sequence[np.ndarray], variance: float, values: np.ndarray, kept: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """A survey, unless it is told which curves count."""
    curves = task.curves(arrays, variance, values)[0]
    if kept is not None:
        curves.standing[:] = kept
    curves.fit(SURVEY if kept is None else AFRESH)
    return curves.total, curves.standing > 0


class Chunks(Group):
    """Curves that Dask holds. Each pass is a reduction, in which every curve is fitted afresh.

    All that lasts from pass to pass is a byte for each curve, which says whether it counts.
    """

    def __init__(self, task: Task, chunks: list[list[Any]]) -> None:
        import dask

        self.task, self.chunks = dask.delayed(task), chunks
        self.kept: Sequence[Any] = ()
        problem, self._first = self._sampled(SIZES[0])
        super().__init__(problem, places_of(problem, task.shared))

    def _sampled(self, size: int) -> tuple[Problem, Stack]:
        import dask

        chosen = [self.chunks[k] for k in scattered(len(self.chunks), size // LEAST_SAMPLED)]
        each = -(-size // len(chosen))
        jobs = (dask.delayed(_sample)(self.task, chunk, each) for chunk in chosen)
        problems, samples = zip(*dask.compute(*jobs), strict=True)
        joined = (
            each[0] if each[0] is None or each[0].ndim == 1 else np.concatenate(each)
            for each in zip(*samples, strict=True)
        )
        return problems[0], Stack._make(joined)

    def sample(self, size: int) -> Stack:
        return self._first if size == SIZES[0] else self._sampled(size)[1]

    def fit(self, task: int) -> bool:
        import dask

        told: Sequence[Any] = [None] * len(self.chunks) if task & SURVEY else self.kept
        fits = (
            dask.delayed(_fit)(self.task, chunk, self.variance, self.values.copy(), own)
            for chunk, own in zip(self.chunks, told, strict=True)
        )
        before, (totals, self.kept) = self.kept, zip(*dask.compute(*fits), strict=True)
        self.total[:] = np.sum(totals, axis=0)
        return not all(map(np.array_equal, before, self.kept, strict=False))


def solved(task: Task, chunks: list[list[Any]]) -> tuple[float, np.ndarray, np.ndarray] | None:
    group = Chunks(task, chunks)
    if not group.shared:
        return None
    solve([group])
    return group.variance, group.values, group.verdict
