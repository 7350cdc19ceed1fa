"""Whether a compiled model is the user's function.

They are compared at parameters drawn from the scales of x, of which none is 0 or 1, so that every term shows.
The start has no part in it.
"""

import random
import sys
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np

from ..compiler.front import Model
from .arrays import Predictors
from .curves import curve
from .problem import Problem
from .weights import UNKNOWN

PROBES, FEWEST_PROBES = 32, 8
POINTS = {"traced": 512, "pointwise": 48}  # a pointwise model is slow in Python
MOST_WORK = 1 << 18  # points times probes, where the model holds arrays and so needs all its points
MOST_LINES = 20_000  # that Python runs for one point
REMEMBERED = 4096

_confirmed: set[Hashable] = set()


def identity(model: Model, x: np.ndarray) -> Hashable:
    """All that the verdict depends on. Unless there is a doubt, the compiled code is a record of the call."""
    if model.doubt is None:
        return model.key
    return model.key, model.doubt, hash((x.tobytes(), model.constants.tobytes(), model.columns.tobytes()))


def agrees(problem: Problem) -> bool:
    key = identity(problem.model, problem.parts.x.values)
    if key not in _confirmed:
        with np.errstate(all="ignore"):
            if not _compare(problem):
                return False
        if len(_confirmed) >= REMEMBERED:
            _confirmed.clear()
        _confirmed.add(key)
    return True


def _compare(problem: Problem) -> bool:
    model, largest, excesses = problem.model.detached(), 0.0, []
    for sample, values in _probes(problem):
        x = sample.parts.x.values
        shake = 1 + 2.0**-50 * np.resize([3, -2, 5, -4], len(values))
        try:
            if model.point:
                _briefly(model.function, x[..., [0, -1]], *values)
            theirs = np.ravel(model.function(x, *values))
            shaken = np.ravel(model.function(x * (1 + 2**-50), *values * shake))
            finite = np.isfinite(theirs) & np.isfinite(shaken)
        except Exception:  # the function is free to refuse such values
            continue
        if theirs.size != sample.count:
            return False
        miss, size, noise = (
            float(abs(a[finite]).max(initial=0))
            for a in (curve(sample, values) - theirs, theirs, shaken * 1.0 - theirs)
        )
        largest = max(largest, size)
        if not miss <= 1e-8 * size + 100 * noise:
            # Far in a tail such as that of 1 + erf(x), all that is left is the rounding of larger numbers.
            if not miss <= 1e-13 * abs(values).max(initial=1) * np.fmax.reduce(
                abs(model.constants), initial=1
            ):
                return False
            excesses.append(miss)
    if not largest:  # the function gave no curve to compare with
        return model.doubt is None and not excesses
    return max(excesses, default=0) <= 1e-6 * largest


def _probes(problem: Problem) -> Iterator[tuple[Problem, np.ndarray]]:
    """Some of the points, or as many that reach beyond them, and parameters for each."""
    model, x, draw = problem.model, problem.parts.x.values, random.Random(0)
    rows = [row[np.isfinite(row)] for row in np.atleast_2d(x)]
    ranges = [(row.min(), np.ptp(row) or 1.0) if len(row) else (0.0, 1.0) for row in rows]
    near = problem
    if not (len(model.columns) or problem.code.recipe.rewrites) and problem.count > POINTS[model.kind]:
        x = x[..., np.linspace(0, problem.count - 1, POINTS[model.kind]).astype(int)].copy()
        near = problem.changed(x=Predictors(x, x.shape[-1:], None), weights=UNKNOWN)
    middles = np.reshape([low + span / 2 for low, span in ranges], (*x.shape[:-1], 1))
    far = near if model.tied else near.changed(x=near.parts.x._replace(values=middles + 7.3 * (x - middles)))

    def value(default: float, scaled: bool, signed: bool) -> float:
        (low, span), u = draw.choice(ranges), draw.uniform(0.1, 0.9)
        choices = (default or 1) * (0.3 + 2 * u), low + span * u, span * u / 2, 20 * u / span
        return (draw.choice(choices) if scaled else choices[0]) * (
            -1 if signed and draw.random() < 0.3 else 1
        )

    for k in range(min(PROBES, max(FEWEST_PROBES, MOST_WORK // max(near.count, 1)))):
        pairs = zip(model.defaults, problem.limits.free, strict=True)  # a fixed one may be a number of terms
        values = [value(default, free and k % 4 > 0, k % 3 == 2) for default, free in pairs]
        yield far if k % 5 == 4 else near, np.array(values)


def _briefly(function: Callable[..., Any], *arguments: Any) -> None:
    """Call it, or raise if it runs on, as `while x > period: x -= period` does for a negative period."""
    lines, earlier = iter(range(2 * MOST_LINES)), sys.gettrace()

    def count(*event: Any) -> Any:
        if next(lines, None) is None:
            raise TimeoutError
        return count

    sys.settrace(count)
    try:
        function(*arguments)
    finally:
        sys.settrace(earlier)
