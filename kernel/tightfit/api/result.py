"""What a fit gives."""

import contextlib
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from ..analysis.levels import ONE_SIGMA
from ..analysis.report import Report, Reported
from ..fitting import setup
from ..fitting.intake import take_data
from .inference import Inference
from .outcome import Estimate


class Result(Reported, Inference):
    """Values, errors and covariance, and what follows from them.

    A new result keeps a copy of its data. After `out=` or `fit_many` it has none: see `with_data`.
    """

    def _report(self) -> Report:
        from .summary import summary

        return summary(self)

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain numbers, strings and lists. A status is given by its name."""
        derived = {}
        with contextlib.suppress(ValueError):  # their errors may need data that the result does not keep
            derived = (
                {name: list(pair) for name, pair in self.derived.items()}
                if not self.shape and self.ok
                else {}
            )
        return super().to_dict() | ({"derived": derived} if derived else {})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write strict JSON, for `tf.load`. It has no data. If interrupted, it leaves an old file whole."""
        from .saving import save

        save(self, path)

    def with_data(self, y: Any, *, x: Any = None, **noise: Any) -> Result:
        """A copy that keeps its data. They are refused unless they give this result's values and χ² again.

        Pass `x`, and `sigma` or its like, too if that fit had its own.
        """
        from ..analysis.reproduction import reproduces

        self._alone("with_data")
        noise = {name: value for name, value in noise.items() if value is not None}
        problem = self._problem if x is None and not noise else setup.with_data(self._problem, x, noise)
        if problem.parts.varied:
            raise ValueError(
                f"this fit had its own {' and '.join(problem.parts.varied)}; give with_data that too"
            )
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
        """A Figure of each pair's ellipses, principal axes and, where the fit has them, profile contours."""
        from .pictures import corner

        self._single("corner")
        facts = self._facts
        if profiles is None:
            profiles = not (facts.options.loss or facts.shared or hasattr(self, "extra"))
        return corner(self, names, tuple(np.ravel(probabilities).tolist()), profiles, figure)


class FitError(RuntimeError):
    """`tf.fit` did not converge. `result` holds the best point found, and its status."""

    def __init__(self, result: Result) -> None:
        super().__init__(f"{result.status.name}: {result.message}")
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return FitError, (self.result,)
