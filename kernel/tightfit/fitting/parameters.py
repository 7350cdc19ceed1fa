"""Bounds, fixed values and starts, from the forms in which users give them."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.layout import UNGIVEN
from .arrays import filled
from .options import number

Names = tuple[str, ...]


@dataclass(frozen=True)
class Limits:
    """Equal bounds fix a parameter. It unpacks as the two bounds."""

    lower: tuple[float, ...]
    upper: tuple[float, ...]
    held: tuple[int, ...] = ()  # fixed too, at the value that each start gives
    tied: tuple[int, ...] = ()

    def __iter__(self) -> Iterator[tuple[float, ...]]:
        return iter((self.lower, self.upper))

    @property
    def free(self) -> np.ndarray:
        free = np.less(self.lower, self.upper)
        if self.held or self.tied:
            free[[*self.held, *self.tied]] = False
        return free

    def holding(self, held: Iterable[int]) -> Limits:
        """One that was fixed for good may now have any value."""
        places = tuple(sorted({*self.held, *held}))
        loose = [j in places and self.lower[j] == self.upper[j] for j in range(len(self.lower))]
        sides = (
            tuple(far if free else near for near, free in zip(side, loose, strict=True))
            for side, far in zip(self, (-math.inf, math.inf), strict=True)
        )
        return Limits(next(sides), next(sides), places, self.tied)

    def pinned(self, values: np.ndarray) -> Limits:
        """With equal bounds, at these values, for all that are not free."""
        lower, upper = (tuple(np.where(self.free, side, values).tolist()) for side in self)
        return Limits(lower, upper)


def members(places: Iterable[int]) -> int:
    """As the kernels have a set of parameters."""
    return sum(1 << j for j in places) if places else 0


def index(names: Names, name: Any, argument: str) -> int:
    if name not in names:
        raise ValueError(f"{argument} names {name!r}, but the parameters are {', '.join(names)}")
    return names.index(name)


def by_name(value: Any) -> bool:
    """Whether it is a dict, or a pandas Series with names for its index."""
    return hasattr(value, "keys") and (
        isinstance(value, Mapping) or all(isinstance(key, str) for key in value.keys())  # noqa: SIM118
    )


def is_result(value: Any) -> bool:
    return hasattr(type(value), "information")


def plain_start(names: Names, introduced: int, start: Any) -> Any:
    """By name, if it is an earlier result or leaves out the parameters that ties bring in."""
    if is_result(start):
        found = {name: start.values[..., j] for j, name in enumerate(start.names) if name in names}
        if not found:
            raise ValueError(
                f"start is a result for {', '.join(start.names)}, but the parameters are {', '.join(names)}"
            )
        return found
    if introduced and start is not None and not by_name(start):
        values = np.atleast_1d(filled("start", start))
        if values.shape[-1] == len(names) - introduced:
            return dict(zip(names, np.moveaxis(values, -1, 0), strict=False))
    return start


def items(argument: str, value: Any, example: str) -> Any:
    if value is not None and not by_name(value):
        raise TypeError(f"{argument} must be a dict by name, such as {example}, not {type(value).__name__}")
    return () if value is None else value.items()


def two(argument: str, pair: Any, meaning: str) -> tuple[Any, Any]:
    try:
        first, second = pair
    except TypeError, ValueError:
        raise ValueError(f"{argument} must be a pair ({meaning}), not {pair!r}") from None
    return first, second


def limits(names: Names, bounds: Any, fixed: Any, tied: tuple[int, ...] = ()) -> Limits:
    lower, upper = [-math.inf] * len(names), [math.inf] * len(names)
    for name, pair in items("bounds", bounds, "{'tau': (0, None)}"):
        j, argument = index(names, name, "bounds"), f"bounds[{name!r}]"
        low, high = two(argument, pair, "lower, upper")
        lower[j] = -math.inf if low is None else number(argument, low)
        upper[j] = math.inf if high is None else number(argument, high)
        if not (lower[j] <= upper[j] and lower[j] < math.inf and upper[j] > -math.inf):
            raise ValueError(f"{argument} is {pair!r}, which no number lies within")
    for name, given in items("fixed", fixed, "{'offset': 0.3}"):
        j, value = index(names, name, "fixed"), number(f"fixed[{name!r}]", given)
        if not (lower[j] <= value <= upper[j] and math.isfinite(value)):
            raise ValueError(
                f"fixed[{name!r}] is {value}; it must be finite and within ({lower[j]}, {upper[j]})"
            )
        lower[j] = upper[j] = value
    for j in tied:
        if lower[j] > -math.inf or upper[j] < math.inf:
            raise ValueError(
                f"{names[j]} is tied, so it cannot be fixed or bounded; do that to what it is tied to"
            )
    return Limits(tuple(lower), tuple(upper), (), tied)


def as_start(names: Names, start: Any, argument: str = "start") -> np.ndarray:
    """A sequence, or several as rows."""
    values = np.atleast_1d(filled(argument, start))
    if values.shape[-1] != len(names):
        hint = f"; for a vector of parameters, write the model as f(x, *{names[0]})" * (len(names) == 1)
        raise ValueError(
            f"{argument} has {values.shape[-1]} values, but the parameters are {', '.join(names)}{hint}"
        )
    return values


def check_start(names: Names, bounds: Limits, start: np.ndarray, argument: str = "start") -> None:
    inside = np.isfinite(start) & (start >= bounds.lower) & (start <= bounds.upper)
    inside |= np.equal(*bounds) | (start.view(np.int64) == UNGIVEN)
    inside[..., list(bounds.tied)] = True
    if not inside.all():
        *row, j = (int(i) for i in np.argwhere(~inside)[0])
        value = start[(*row, j)]
        cause = (
            f"outside its bounds ({bounds.lower[j]}, {bounds.upper[j]})"
            if np.isfinite(value)
            else "not finite"
        )
        if j in bounds.held:
            raise ValueError(f"fixed[{names[j]!r}] is {value}, which is {cause}")
        raise ValueError(f"{argument}{[*row, j]}, for {names[j]}, is {value}, which is {cause}")


def named_start(names: Names, bounds: Limits, start: Any) -> dict[int, float]:
    """A dict of single numbers, checked, by the places of its parameters."""
    given = {index(names, name, "start"): value for name, value in start.items()}
    values = np.clip(0.0, *bounds)
    for j, value in given.items():
        values[j] = single(f"start[{names[j]!r}]", value)
    check_start(names, bounds, values)
    return {j: float(values[j]) for j in given}


def single(argument: str, value: Any) -> float:
    values = filled(argument, value)
    if values.size != 1:
        raise ValueError(f"{argument} must be one number, not an array of shape {values.shape}")
    return values.item()
