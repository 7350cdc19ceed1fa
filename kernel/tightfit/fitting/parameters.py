"""Bounds, fixed values and starts, from the forms in which users give them."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..core.layout import UNGIVEN
from .arrays import filled
from .options import number

Names = tuple[str, ...]


class Limits(NamedTuple):
    """Equal bounds fix a parameter."""

    lower: tuple[float, ...]
    upper: tuple[float, ...]

    @property
    def free(self) -> np.ndarray:
        return np.less(self.lower, self.upper)


def index(names: Names, name: Any, argument: str) -> int:
    if name not in names:
        raise ValueError(f"{argument} names {name!r}, but the parameters are {', '.join(names)}")
    return names.index(name)


def by_name(value: Any) -> bool:
    """Whether it is a dict, or a pandas Series with names for its index."""
    return hasattr(value, "keys") and (
        isinstance(value, Mapping) or all(isinstance(key, str) for key in value.keys())  # noqa: SIM118
    )


def _items(argument: str, value: Any, example: str) -> Any:
    if value is not None and not by_name(value):
        raise TypeError(f"{argument} must be a dict by name, such as {example}, not {type(value).__name__}")
    return () if value is None else value.items()


def limits(names: Names, bounds: Any, fixed: Any) -> Limits:
    lower, upper = [-math.inf] * len(names), [math.inf] * len(names)
    for name, pair in _items("bounds", bounds, "{'tau': (0, None)}"):
        j, argument = index(names, name, "bounds"), f"bounds[{name!r}]"
        try:
            low, high = pair
        except (TypeError, ValueError):
            raise ValueError(f"{argument} must be a pair (lower, upper), not {pair!r}") from None
        lower[j] = -math.inf if low is None else number(argument, low)
        upper[j] = math.inf if high is None else number(argument, high)
        if not (lower[j] <= upper[j] and lower[j] < math.inf and upper[j] > -math.inf):
            raise ValueError(f"{argument} is {pair!r}, which no number lies within")
    for name, given in _items("fixed", fixed, "{'offset': 0.3}"):
        j, value = index(names, name, "fixed"), number(f"fixed[{name!r}]", given)
        if not (lower[j] <= value <= upper[j] and math.isfinite(value)):
            raise ValueError(
                f"fixed[{name!r}] is {value}; it must be finite and within ({lower[j]}, {upper[j]})"
            )
        lower[j] = upper[j] = value
    return Limits(tuple(lower), tuple(upper))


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
    inside = np.isfinite(start) & (start >= bounds.lower) & (start <= bounds.upper) | ~bounds.free
    inside |= start.view(np.int64) == UNGIVEN
    if not inside.all():
        *row, j = (int(i) for i in np.argwhere(~inside)[0])
        value = start[(*row, j)]
        cause = (
            f"outside its bounds ({bounds.lower[j]}, {bounds.upper[j]})"
            if np.isfinite(value)
            else "not finite"
        )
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
