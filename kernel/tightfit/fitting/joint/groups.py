"""Curves that have one model and one size of noise, and what they add to the fit of the shared parameters."""

import ctypes
import math
from abc import ABC, abstractmethod
from functools import cache
from typing import Any

import numpy as np

from ...compiler.programs import c_function, entries
from ...core import layout
from ...core.precision import EPSILON, SLACK, TINY
from ...core.status import Status
from ...jit import records
from ..batches import run_many
from ..calls.addresses import address
from ..parameters import Names, members
from ..problem import Problem
from ..stacks import Stack

SAMPLE = 16  # curves that are fitted by themselves, for a start
MOST_STRIKES = 3  # a curve that fails so often stays out


@cache
def kernels(parameters: int) -> dict[str, Any]:
    """Those of `core.arrow`."""
    place = ctypes.c_void_p
    last: dict[str, list[Any]] = {
        "add_up": [place],
        "predict": [place] * 3,
        "conclude": [place, ctypes.c_double, place],
    }
    found = entries(
        ("arrow", parameters), {name: f"core.arrow:{name}" for name in last}, {"parameters": parameters}
    )
    return {name: c_function(found[name], place, ctypes.c_int64, place, *last[name]) for name in last}


def fields(rows: np.ndarray, record: type, parameters: int) -> Any:
    """The record with which each row begins."""
    return rows[..., : records.slots(record, parameters)].view(records.dtype(record, parameters))[..., 0]


class Group(ABC):
    """`problem` is the user's. The curves are fitted as if their noise were known to have `variance`."""

    def __init__(self, problem: Problem, shared: tuple[int, ...]) -> None:
        self.problem, self.shared, self.variance = problem, shared, 1.0

    @abstractmethod
    def sample(self) -> Stack:
        """A few of the curves."""

    @abstractmethod
    def survey(self, values: np.ndarray) -> tuple[np.ndarray, bool]:
        """The sum of the blocks, for errors; and whether it is over other curves than the last."""

    @abstractmethod
    def sweep(self, values: np.ndarray) -> np.ndarray:
        """The sum of the blocks, for a step, over the curves of the last survey."""

    def keep(self) -> None:  # noqa: B027
        """The last sweep was the best so far."""

    def held(self, role: str) -> Problem:
        """For one curve, with the shared parameters held at its start. Their priors belong to the whole."""
        return self.problem.variant((role, self.shared, self.variance), lambda: self._held(role))

    def _held(self, role: str) -> Problem:
        parts, own = self.problem.parts, set(range(len(self.problem.names))) - set(self.shared)
        return self.problem.changed(
            limits=parts.limits.holding(self.shared),
            weights=parts.weights if self.problem.absolute else parts.weights.scaled(self.variance),
            options=parts.options._replace(scale_errors=False),
            priors=parts.priors and parts.priors.among(own),
            shared=self.shared,
            role=role,
        )

    def join(self, names: Names) -> None:
        """`places` are those of its shared parameters among these; `pick` takes a row to them."""
        self.places = [names.index(self.problem.names[j]) for j in self.shared]
        self.pick = np.zeros((len(self.problem.names), len(names)))
        self.pick[self.shared, self.places] = 1

    def among_shared(self, own: int) -> int:
        """A set of the model's parameters, as one of the shared ones."""
        return members([k for j, k in zip(self.shared, self.places, strict=True) if own >> j & 1])

    def among_own(self, shared: int) -> int:
        return members([j for j, k in zip(self.shared, self.places, strict=True) if shared >> k & 1])

    def noise(self, total: Any, dof: float) -> tuple[float, float]:
        """From a survey: the variance to fit with, and that of the errors. A robust loss has two."""
        options, known = self.problem.options, self.problem.absolute
        if dof <= 0 or not total["points"]:
            return self.variance, 1.0 if known else math.inf
        least = SLACK**4 * EPSILON**2 * total["size"] / total["points"] + TINY / self.variance
        if not options.loss:
            ratio = (
                1.0 if known else max(total["cost" if options.noise == "normal" else "pearson"] / dof, least)
            )
            return ratio * self.variance, ratio * self.variance
        from ...core.likelihoods import robust

        scale = 1.0 if known else max(robust.next_scale(total["inside"], total["outside"], dof, 1.0), least)
        errors = robust.variance_of(
            total["influence"], total["slope"], total["slope_square"], total["points"], dof
        )
        return scale * self.variance, max(errors, 1.0 if known else least) * self.variance


class Curves(Group):
    """In memory. Each fit starts from the best pass so far."""

    def __init__(
        self, problem: Problem, shared: tuple[int, ...], stack: Stack, threads: int | None = None
    ) -> None:
        super().__init__(problem, shared)
        self.stack, self.threads, self.count, n = stack, threads, len(stack.ys), len(problem.names)
        self.kernels, self.kept, self.strikes = (
            kernels(n),
            np.zeros(self.count),
            np.zeros(self.count, np.int8),
        )
        self.rows, self.best = np.empty(
            (2, self.count, records.slots(layout.Outcome, n) + records.slots(layout.Block, n))
        )
        self._starts, self._values = np.empty((self.count, n)), np.zeros(n)

    def sample(self) -> Stack:
        return self.stack.rows(slice(None, None, -(-self.count // SAMPLE) or 1))

    def survey(self, values: np.ndarray) -> tuple[np.ndarray, bool]:
        """A curve that is left out gets a fresh start, in case its failure came from poor shared values."""
        before = self.kept > 0
        self._fit(values, "errors", ~before)
        good = fields(self.rows, layout.Outcome, len(self._values))["status"] == Status.CONVERGED
        self.strikes += before & ~good
        self.kept[:] = good = good & (self.strikes < MOST_STRIKES)
        total = self.total()
        self.keep()
        return total, bool((good != before).any())

    def sweep(self, values: np.ndarray) -> np.ndarray:
        self._fit(values, "step", None)
        return self.total()

    def keep(self) -> None:
        self.rows, self.best = self.best, self.rows

    def afresh(self, values: np.ndarray, role: str) -> None:
        self._fit(values, role, np.ones(self.count, bool))

    def total(self) -> np.ndarray:
        total = np.zeros(records.slots(layout.Block, len(self._values)))
        self.kernels["add_up"](address(self.rows), self.count, address(self.kept), address(total))
        return total

    def outcomes(self, whole: np.ndarray) -> np.ndarray:
        """From the last survey, and an Outcome of the whole: see `core.arrow.conclude`."""
        found = np.empty((self.count, self.problem.length))
        self.kernels["conclude"](
            address(self.best), self.count, address(self.kept), address(whole), self.variance, address(found)
        )
        return found

    def _fit(self, values: np.ndarray, role: str, fresh: np.ndarray | None) -> None:
        problem, starts, given = self.held(role), self._starts, self.stack.starts
        self._values[self.shared,] = values
        arguments = map(address, (self.kept, problem.settings, self._values, starts))
        if fresh is None or not fresh.all():
            self.kernels["predict"](address(self.best), self.count, *arguments)
        if fresh is not None and fresh.any():
            np.copyto(
                starts, np.array(layout.UNGIVEN).view(float) if given is None else given, where=fresh[:, None]
            )
            starts[:, self.shared] = values
        run_many(problem, self.stack._replace(starts=starts), self.threads, self.rows)
