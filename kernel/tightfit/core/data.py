"""The data, a block of lanes at a time."""

from ..jit.kernels import kernel
from ..jit.lanes import Lanes, evens, first_lanes, lane, load, load_some, odds, where
from ..jit.memory import Pointer, present
from ..jit.records import FOLDS, WIDTH
from .layout import Problem
from .plugs import channels


@kernel
def measured(y: Pointer, left: int, i: int, channel: int) -> Lanes:
    """The real or imaginary part of y, from point i on, with that many points left."""
    if channels() == 1:
        return load(y, i) if left >= WIDTH else load_some(y, i, first_lanes(left), 0.0)
    first = load_some(y, 2 * i, first_lanes(2 * left), 0.0)
    second = load_some(y, 2 * i + WIDTH, first_lanes(2 * left - WIDTH), 0.0)
    return odds(first, second) if channel else evens(first, second)


@kernel
def is_plain(problem: Problem) -> bool:
    """Whether every weight is 1."""
    return problem.settings.weight == 1.0 and not present(problem.weights) and not problem.settings.skip_nan


@kernel
def weights(problem: Problem, i: int) -> Lanes:
    """The weights from point i on, with 0 for each that is left out."""
    left = problem.count - i
    if not present(problem.weights):
        weight = where(first_lanes(left), problem.settings.weight, 0.0)
    elif left >= WIDTH:
        weight = load(problem.weights, i)
    else:
        weight = load_some(problem.weights, i, first_lanes(left), 0.0)
    if problem.settings.skip_nan:
        real, imaginary = measured(problem.y, left, i, 0), measured(problem.y, left, i, channels() - 1)
        weight = where((real == real) & (imaginary == imaginary), weight, 0.0)
    return weight


@kernel
def pairs(a: Lanes, b: Lanes) -> Lanes:
    return evens(a, b) + odds(a, b)


@kernel
def total(values: Lanes) -> float:
    """The sum of the lanes, as a tree in a fixed order."""
    for _ in range(FOLDS):
        values = pairs(values, values)
    return lane(values, 0)
