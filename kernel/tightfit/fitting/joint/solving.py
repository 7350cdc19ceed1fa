"""Running a joint fit: the compiled driver, and the groups that serve it."""

import ctypes
import math
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from ...compiler.programs import c_function, entries
from ...compiler.recipe import Recipe
from ...core import layout
from ...core.shares import Share
from ...jit.records import offsets, slots
from ..calls.addresses import address, packer
from ..parameters import Names
from ..problem import Problem
from .groups import Group
from .reduced import reduced
from .starts import first_values

PACK = packer(Share, 1).pack
LENGTH, VARIANCE, CHANGED = slots(Share, 1), offsets(Share, 1)["variance"], offsets(Share, 1)["changed"]


class Solution(NamedTuple):
    problem: Problem  # of the shared parameters,
    outcome: np.ndarray  # and their Outcome. Its χ² and dof are those of all curves and priors together


@cache
def _driver(parameters: int) -> tuple[Any, int]:
    plugs = {name: f"fitting.joint.driver:{name}" for name in ("drive", "watcher")}
    found = entries(("joint", parameters), plugs, Recipe(parameters).sizes())
    return c_function(found["drive"], *[ctypes.c_int64] * 9), found["watcher"]


def solve(groups: Sequence[Group], earlier: Any = None) -> Solution:
    """It leaves each group its variance and its verdict. `earlier` is a result that gives priors."""
    first, several = groups[0], len(groups) > 1
    if several or earlier is not None:
        problem = reduced(groups, earlier)
    else:
        problem = first.problem.variant(("shared", first.shared), reduced, groups)
    values, sought = first_values(groups, problem)
    places = [_places(group.problem.names, group.shared, problem.names) for group in groups]
    shares = np.frombuffer(bytearray().join(map(_share, groups, places, repeat(several))))

    def serve(task: int) -> None:
        for k, group in enumerate(groups):
            group.variance = shares.item(k * LENGTH + VARIANCE)
            shares[k * LENGTH + CHANGED] = group.fit(task)

    (drive, watcher), out = _driver(len(values)), np.zeros(problem.length)
    out[: len(values)], table = values, np.zeros((len(values) + 2) * problem.stride)
    arguments = address(shares), len(groups), id(serve), problem.code.solver.run, sought
    drive(*arguments, address(problem.plan), watcher, address(table), address(out))
    return Solution(problem, out)


@lru_cache(maxsize=64)
def _places(own: Names, shared: tuple[int, ...], names: Names) -> np.ndarray:
    return np.array([names.index(name) if j in shared else -1 for j, name in enumerate(own)], float)


def _share(group: Group, places: np.ndarray, several: bool) -> bytes:
    """The size of the noise moves the optimum only if it shapes the loss, or weighs against another."""
    problem, options = group.problem, group.problem.options
    matters = several or options.loss or problem.parts.priors
    slack = math.exp(min(max(options.tolerance, 1e-8), 1e-2)) if matters else 10.0
    arrays = map(address, (places, group.values, group.total, group.verdict))
    likelihood = layout.LIKELIHOODS.index(problem.code.recipe.likelihood)
    return PACK(len(places), *arrays, likelihood, problem.absolute, slack, group.variance, 0.0, 0.0, 0.0)
