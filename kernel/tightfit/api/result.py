"""What a fit gives."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..analysis.levels import ONE_SIGMA
from ..fitting import setup
from ..fitting.intake import take_data
from .inference import Inference
from .outcome import Estimate


class Result(Inference):
    """Values, errors and covariance, and what follows from them.

    A new result keeps a copy of its data. After `out=` or `fit_many` it has none: see `with_data`.
    """

    def __repr__(self) -> str:
        from .summary import summary

        return summary(self).text()

    def _repr_html_(self) -> str:
        from .summary import summary

        return summary(self).html()

    def with_data(self, y: Any, *, x: Any = None, sigma: Any = None) -> Result:
        """A copy that keeps its data. They are refused unless they give this result's values and χ² again.

        Pass `x` and `sigma` too if that fit had its own.
        """
        from ..analysis.reproduction import reproduces

        self._single("with_data")
        problem = self._problem if x is None and sigma is None else setup.with_data(self._problem, x, sigma)
        problem, data = take_data(problem, y)
        if not reproduces(problem, data, self._buffer):
            failed = f"; it ended {self.status.name}, which may leave nothing to check" * (not self.ok)
            raise ValueError(f"these data do not reproduce this result: check y, x and sigma{failed}")
        return Result(problem, self._buffer.copy(), data.copy())

    def parts(self, x: Any = None) -> dict[str, np.ndarray]:
        """The curve of each part of a ready model or a sum, by name. They add up to `curve(x)`."""
        from .parts import curves

        return curves(self, x)

    @property
    def derived(self) -> dict[str, Estimate]:
        """What a ready model reports besides its parameters, such as each peak's `area` and `fwhm`."""
        from .parts import quantities

        return quantities(self)

    def derive(self, function: Callable[..., Any]) -> Estimate:
        """The value of a function whose arguments are named as parameters, and its error to first order.

        It may give a number or an array. The error is +inf if that of any of its arguments is.
        """
        from .derived import derive

        return derive(self, function)

    def plot(
        self,
        *,
        probability: float = ONE_SIGMA,
        xlabel: str | None = None,
        ylabel: str | None = None,
        title: str | None = None,
        figure: Any = None,
    ) -> Any:
        """A matplotlib Figure of the data, the fit with its band, and the residuals; or draw in `figure`."""
        from .pictures import plot

        return plot(self, probability, (xlabel, ylabel, title), figure)

    def corner(
        self,
        *names: str,
        probabilities: tuple[float, ...] = (ONE_SIGMA, 0.95),
        profiles: bool | None = None,
        figure: Any = None,
    ) -> Any:
        """A Figure of each pair's ellipses, principal axes and, with no robust loss, profile contours."""
        from .pictures import corner

        self._single("corner")
        profiles = not self._problem.options.loss if profiles is None else profiles
        return corner(self, names, tuple(np.ravel(probabilities).tolist()), profiles, figure)


class FitError(RuntimeError):
    """`tf.fit` did not converge. `result` holds the best point found, and its status."""

    def __init__(self, result: Result) -> None:
        super().__init__(f"{result.status.name}: {result.message}")
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return FitError, (self.result,)
