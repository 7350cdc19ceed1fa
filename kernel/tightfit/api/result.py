"""What a fit gives. Nothing here is cached, for `out=` rewrites a result in place."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ..analysis.levels import ONE_SIGMA, radius
from ..fitting import curves
from ..fitting.problem import Problem
from .outcome import Outcome

if TYPE_CHECKING:
    from ..analysis.noise import Noise


class Result(Outcome):
    """Values, errors and covariance, and what follows from them.

    A new result keeps a copy of its data. After `out=` or `fit_many` it has none: see `with_data`.
    """

    def __repr__(self) -> str:
        from .summary import summary

        return summary(self).text()

    def _repr_html_(self) -> str:
        from .summary import summary

        return summary(self).html()

    def curve(self, x: Any = None) -> np.ndarray:
        """The fitted model at `x`, or at the points of the fit. For binomial noise it is a probability."""
        problem, shape = self._at(x)
        rows = [curves.curve(problem, values) for values in self.values.reshape(-1, len(self.names))]
        return np.reshape(rows, self.shape + shape)[()]

    @property
    def residuals(self) -> np.ndarray:
        """(y − f)/σ, with σ as given or as estimated, and NaN for a point left out.

        For counts they are Pearson's. Correlated data are whitened, so these are independent.
        """
        noise, scale = self._noise("residuals"), self._noise_scale()
        with np.errstate(all="ignore"):
            residuals = noise.residuals(self.curve().ravel()[noise.kept])
            residuals = residuals / (scale if scale < math.inf else math.nan)
        return noise.spread_out(residuals).reshape(self._problem.parts.x.shape)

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

    def _single(self, what: str) -> None:
        if self.shape:
            raise TypeError(f"{what} is for one fit, and this is a batch: pick one, as in results[0]")

    def _data(self, what: str) -> np.ndarray:
        self._single(what)
        if self._y is None:
            raise ValueError(
                f"{what} needs the data, which a result of out=, fit_many or the kernel does not keep; "
                "call result.with_data(y) first"
            )
        return self._y

    def _noise(self, what: str) -> Noise:
        from ..analysis.noise import Noise

        return Noise(self._problem.parts, self._data(what))

    def _noise_scale(self) -> float:
        """The size of the noise, in units of the σ that was given, or of 1."""
        if self._problem.absolute:
            return 1.0
        variance = self._number("variance")
        return math.sqrt(variance) if variance > 0 else math.inf

    def _radius(self, probability: float, dimensions: int) -> float:
        return radius(probability, dimensions, math.inf if self._problem.absolute else self.dof)

    def _at(self, x: Any) -> tuple[Problem, tuple[int, ...]]:
        from ..analysis.propagation import moved

        if x is not None:
            return moved(self._problem, x)
        if not self.shape and self._y is None:
            raise ValueError("this result does not keep its data, nor know which x they had; pass x")
        return self._problem, self._problem.parts.x.shape

    def _root(self) -> np.ndarray:
        """R of covariance = R Rᵗ."""
        from ..analysis.propagation import root_of_covariance, root_of_data

        root = root_of_covariance(self.covariance)
        if root is None:
            noise = self._noise("with parameters so nearly perfectly correlated, this")
            return root_of_data(self._problem, noise, self.values, self.errors)
        return root

    def _half_width(self, x: Any, probability: float) -> np.ndarray:
        from ..analysis.noise import channels, joined
        from ..analysis.propagation import jacobian, propagate, unknown_error

        (problem, shape), reach = self._at(x), self._radius(probability, 1)
        if np.isinf(self.errors).any():
            return unknown_error(self.curve(x))
        errors = propagate(jacobian(problem, self.values, self.errors), self._root())
        return joined(reach * channels(errors)).reshape(shape)


class FitError(RuntimeError):
    """`tf.fit` did not converge. `result` holds the best point found, and its status."""

    def __init__(self, result: Result) -> None:
        super().__init__(f"{result.status.name}: {result.message}")
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return FitError, (self.result,)
