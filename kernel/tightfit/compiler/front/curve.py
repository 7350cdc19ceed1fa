"""A user's model, called on whole arrays of numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np

# How NumPy and numba complain when a function of single points is given an array.
_WANTS_NUMBERS = (
    "truth value of an array",
    "to Python scalars",
    "ndarray doesn't define __",
    "Failed in nopython",
    "No matching definition",
)


def _at_point(model: Callable[..., Any], point: Any, values: tuple[float, ...]) -> Any:
    try:
        return model(point, *values)
    except ArithmeticError:
        return np.nan
    except ValueError as error:
        if str(error).startswith(("math domain error", "expected a ", "expected argument value")):
            return np.nan
        raise


class Curve:
    """Gives one number for each point. The model gets a copy of x, which it is free to change.

    If it cannot take the points as flat arrays, it gets them one by one, or in the shape of their grid.
    For several outputs x is repeated, and they follow one another.
    """

    def __init__(self, model: Callable[..., Any], grid: tuple[int, ...] = (), outputs: int = 1) -> None:
        self.model, self.grid, self.outputs, self.manner = model, grid, outputs, Curve._flat

    def _flat(self, x: np.ndarray, values: tuple[float, ...]) -> np.ndarray:
        return np.asarray(self.model(x.copy(), *values))

    def _by_points(self, x: np.ndarray, values: tuple[float, ...]) -> np.ndarray:
        return np.array([_at_point(self.model, point, values) for point in x.T.copy()])

    def _on_grid(self, x: np.ndarray, values: tuple[float, ...]) -> np.ndarray:
        return self._flat(x.reshape(len(x), *self.grid), values).ravel()

    def __call__(self, x: np.ndarray, *values: float) -> np.ndarray:
        if self.outputs > 1:
            return self._flat(x[..., : x.shape[-1] // self.outputs], values).ravel()
        try:
            y = self.manner(self, x, values)
        except Exception as error:
            single = any(complaint in str(error) for complaint in _WANTS_NUMBERS)
            if self.manner is not Curve._flat or not (single or (self.grid and "broadcast" in str(error))):
                raise
            manner = Curve._by_points if single else Curve._on_grid
            try:
                y, self.manner = manner(self, x, values), manner
            except Exception as other:
                raise other from error
        return y if y.ndim else np.full(x.shape[-1], y)
