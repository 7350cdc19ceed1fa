"""A user's model, called on whole arrays of numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np

# How NumPy and numba complain when a function of single points is given an array.
_WANTS_NUMBERS = (
    "truth value of an array",
    "to Python scalars",
    "Failed in nopython",
    "No matching definition",
)


def _at_point(model: Callable[..., Any], point: Any, values: tuple[float, ...]) -> Any:
    try:
        return model(point, *values)
    except ArithmeticError:
        return np.nan
    except ValueError as error:
        if str(error).startswith(("math domain error", "expected a ")):  # the second since Python 3.14
            return np.nan
        raise


def by_points(model: Callable[..., Any], x: np.ndarray, values: tuple[float, ...]) -> np.ndarray:
    return np.array([_at_point(model, point, values) for point in x.T.copy()])


class Curve:
    """Gives one number for each point. The model gets a copy of x, which it is free to change."""

    def __init__(self, model: Callable[..., Any]) -> None:
        self.model, self.takes_arrays = model, True

    def __call__(self, x: np.ndarray, *values: float) -> np.ndarray:
        if not self.takes_arrays:
            return by_points(self.model, x, values)
        try:
            y = np.asarray(self.model(x.copy(), *values))
        except Exception as error:
            if not any(complaint in str(error) for complaint in _WANTS_NUMBERS):
                raise
            try:
                y = by_points(self.model, x, values)
            except Exception as other:
                raise other from error
            self.takes_arrays = False
        return y if y.ndim else np.full(x.shape[-1], y)
