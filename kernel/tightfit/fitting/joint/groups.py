"""Curves that have one model and one size of noise, and what they add to the fit of the shared parameters."""

import ctypes
import math
from abc import ABC, abstractmethod
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...compiler.programs import c_function, entries
from ...core import layout
from ...core.shares import BARRED, Verdict
from ...jit.records import slots
from ..batches import run_many
from ..calls.addresses import address
from ..problem import Problem
from ..stacks import Stack

GOLDEN = (math.sqrt(5) - 1) / 2


@lru_cache(maxsize=64)
def scattered(count: int, size: int) -> np.ndarray:
    """About so many places among these. They have no period, so no row or column of a map holds them all."""
    return (
        np.arange(count) if count <= size else np.unique((np.arange(size) * GOLDEN % 1 * count).astype(int))
    )


def noiseless(problem: Problem, ys: np.ndarray) -> np.ndarray:
    """Which curves are constant, as a dead or saturated pixel is, and so show nothing of normal noise."""
    if problem.options.noise != "normal":
        return np.zeros(len(ys), bool)
    found = ~(abs(ys[:, 1:3] - ys[:, :1]) > 0).any(axis=1)  # these first points clear nearly all
    if found.any():
        found[found] = np.fmax.reduce(ys[found], axis=1) == np.fmin.reduce(ys[found], axis=1)
    return found


class Arrow(NamedTuple):
    """The kernels of `core.arrow`."""

    aim: Any
    add_up: Any
    conclude: Any


@cache
def kernels(parameters: int) -> Arrow:
    place, count = ctypes.c_void_p, ctypes.c_int64
    plugs = {name: f"core.arrow:{name}" for name in Arrow._fields}
    found = entries(("arrow", parameters), plugs, {"parameters": parameters})
    rows = place, count, place
    return Arrow(
        c_function(found["aim"], *rows, count, place, place, place, count, place, place),
        c_function(found["add_up"], *rows, count, place, returns=count),
        c_function(found["conclude"], *rows, place, ctypes.c_double, place),
    )


class Group(ABC):
    """`problem` is the user's. The curves are fitted as if their noise were known to have `variance`.

    The driver reads and writes the arrays: see `core.shares.Share`.
    """

    def __init__(self, problem: Problem, shared: tuple[int, ...]) -> None:
        self.problem, self.shared, self.variance, n = problem, shared, 1.0, len(problem.names)
        self.values, self.total = np.zeros(n), np.zeros(slots(layout.Block, n))
        self.verdict = np.zeros(slots(Verdict, n))

    @abstractmethod
    def sample(self, size: int) -> Stack:
        """About so many of the curves."""

    @abstractmethod
    def fit(self, task: int) -> bool:
        """Fit the curves at the values, and sum their blocks. True if that changes which of them count."""

    def held(self) -> Problem:
        """For one curve, with the shared parameters held at its start. Their priors belong to the whole."""
        return self.problem.variant(("joint", self.shared, self.variance), self._held)

    def _held(self) -> Problem:
        parts, own = self.problem.parts, set(range(len(self.problem.names))) - set(self.shared)
        return self.problem.changed(
            limits=parts.limits.holding(self.shared),
            weights=parts.weights if self.problem.absolute else parts.weights.scaled(self.variance),
            options=parts.options._replace(scale_errors=False),
            priors=parts.priors and parts.priors.among(own),
            shared=self.shared,
            role="joint",
        )


class Curves(Group):
    """In memory. Each fit starts from the best pass so far."""

    def __init__(
        self, problem: Problem, shared: tuple[int, ...], stack: Stack, threads: int | None = None
    ) -> None:
        super().__init__(problem, shared)
        n, count = len(problem.names), len(stack.ys)
        self.stack, self.threads, self.count, self.kernels = stack, threads, count, kernels(n)
        self.rows, self.standing = np.empty((count, problem.length + len(self.total))), np.zeros(count)
        if not problem.absolute:
            self.standing[noiseless(problem, stack.ys)] = BARRED
        self._anchors = np.empty(count * n * (n + 1))
        self._aimed = Stack(stack.ys, np.empty((count, n)), stack.x, stack.noise)
        self._given = given = None if stack.starts is None else np.ascontiguousarray(stack.starts, float)
        step = n if given is not None and given.ndim > 1 else 0
        self._rows = address(self.rows), count, address(self.standing)  # arguments of the kernels
        self._starts = (
            address(self.values),
            address(given),
            step,
            *map(address, (self._anchors, self._aimed[1])),
        )

    def sample(self, size: int) -> Stack:
        return self.stack.rows(scattered(self.count, size))

    def fit(self, task: int) -> bool:
        problem = self.held()
        self.kernels.aim(*self._rows, task, address(problem.settings), *self._starts)
        run_many(problem, self._aimed, self.threads, self.rows)
        return self.kernels.add_up(*self._rows, task, address(self.total)) != 0

    def outcomes(self) -> np.ndarray:
        """From the last pass and the verdict."""
        found = np.empty((self.count, self.problem.length))
        self.kernels.conclude(*self._rows, address(self.verdict), self.variance, address(found))
        return found
