"""Curves, bands, regions and simulations. Nothing here is cached, for `out=` rewrites a result in place."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..analysis.levels import ONE_SIGMA, radius
from ..core.status import Status
from ..fitting import curves
from ..fitting.parameters import index
from ..fitting.problem import Problem
from .outcome import Outcome

if TYPE_CHECKING:
    from ..analysis.ellipses import Ellipse, PrincipalAxes
    from ..analysis.history import History
    from ..analysis.noise import Noise
    from ..analysis.profiles import Contour, Interval, Profile
    from ..analysis.simulation import Simulation


class Band(NamedTuple):
    lower: np.ndarray
    upper: np.ndarray


class Inference(Outcome):
    """What follows from the numbers of a fit, its model and its data."""

    def history(self) -> History:
        """Each pass of the fit: its point, cost, distance and radius, and whether it was taken or why not."""
        from ..analysis.history import history

        return history(self._problem, self._data("history"), self._record)

    def curve(self, x: Any = None) -> np.ndarray:
        """The fitted model at `x`, or at the points of the fit. For binomial noise it is a probability."""
        problem, shape = self._at(x)
        rows = [curves.curve(problem, values) for values in self.values.reshape(-1, len(self.names))]
        return np.reshape(rows, self.shape + shape)[()]

    def band(self, x: Any = None, probability: float = ONE_SIGMA) -> Band:
        """The limits that hold the true curve with this probability, at each point by itself."""
        self._single("band")
        f, width = self.curve(x), self._half_width(x, probability)
        return Band(f - width, f + width)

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

    @property
    def E1(self) -> np.ndarray:
        """The errors if the weights are right as given, or are all 1 without sigma."""
        self._likelihood_only("E1")
        with np.errstate(all="ignore"):
            return self._scaled_errors(1 / np.asarray(self._number("variance")))

    @property
    def E2(self) -> np.ndarray:
        """E1 √(χ²/dof): the errors if the scatter of the residuals is the noise."""
        self._likelihood_only("E2")
        with np.errstate(all="ignore"):
            ratio = np.divide(self.chi_square, self.dof) / self._number("variance")
            return self._scaled_errors(np.where(self.dof > 0, ratio, np.inf))

    @property
    def log_likelihood(self) -> float:
        """ln 𝓛 at the optimum, with all its constants."""
        self._likelihood_only("the likelihood")
        noise, estimated = self._model_of_data("the likelihood"), not self._problem.absolute
        return noise.log_likelihood(self.chi_square, estimated)

    @property
    def aic(self) -> float:
        """2k − 2 ln 𝓛, where k counts the free parameters, and the noise if it was estimated."""
        return -2 * self.log_likelihood + 2 * self._unknowns()

    @property
    def bic(self) -> float:
        """k ln N − 2 ln 𝓛, for N points."""
        points = self.dof + self._problem.limits.free.sum()
        return -2 * self.log_likelihood + self._unknowns() * math.log(points)

    def correlated_values(self) -> dict[str, Any]:
        """The parameters by name, as numbers of the `uncertainties` package that keep their correlations."""
        from uncertainties import ufloat

        self._single("correlated_values")
        root = self._root()
        causes = [ufloat(0, 1) for _ in root.T]
        return {
            name: ufloat(value, error) if error == math.inf else sum(map(operator.mul, row, causes), value)
            for name, value, error, row in zip(
                self.names, self.values.tolist(), self.errors.tolist(), root.tolist(), strict=True
            )
        }

    def ellipse(self, first: str, second: str, probability: float = ONE_SIGMA) -> Ellipse:
        """The joint region of two parameters, with the others marginalised."""
        from ..analysis.ellipses import Ellipse, triangle

        pair = self._known("ellipse", first, second)
        factor, reach = triangle(self._root(pair)[pair])[0], self._radius(probability, 2)
        return Ellipse((first, second), self.values[pair], probability, reach, factor)

    def principal_axes(self) -> PrincipalAxes:
        """U and h of 4.48 for the free parameters, and the likelihood of 4.44."""
        from ..analysis.ellipses import principal_axes

        names = self._free()
        free = self._known("principal_axes", *names)
        return principal_axes(names, self.values[free], self._root()[free])

    def interval(self, name: str, probability: float = ONE_SIGMA) -> Interval:
        """The profile-likelihood interval: the values that the data allow, with the others refitted."""
        j, profile = index(self.names, name, "interval"), self._profile("interval", probability, 1)
        if self[name].error == 0:
            raise ValueError(f"interval needs a free parameter, but {name} is fixed")
        return profile.interval(j)

    def intervals(self, probability: float = ONE_SIGMA) -> dict[str, Interval]:
        """The interval of each free parameter, by name."""
        profile, (lower, upper) = self._profile("intervals", probability, 1), self._problem.limits
        return {name: profile.interval(j) for j, name in enumerate(self.names) if lower[j] < upper[j]}

    def contour(self, first: str, second: str, probability: float = ONE_SIGMA, points: int = 101) -> Contour:
        """The profile-likelihood region of two parameters, along rays from the optimum."""
        from ..analysis.ellipses import circle, triangle

        pair, profile = self._known("contour", first, second), self._profile("contour", probability, 2)
        root = self._root()
        ways = circle(points) @ (root @ triangle(root[pair])[1]).T
        return profile.contour(pair, ways)

    def simulate(self, n: int = 1000, *, seed: Any = None, probability: float = ONE_SIGMA) -> Simulation:
        """Fit n data sets drawn about the fitted curve, and report bias, pulls and coverage."""
        from ..analysis.simulation import refits, tally

        noise, truth = self._model_of_data("simulate"), self.values.copy()
        self._known("simulate", *self._free())
        if not (n >= 2 and n % 1 == 0):
            raise ValueError(f"n must be a whole number, 2 or more, not {n}")
        radii = self._radius(probability, 1), self._radius(probability, 2)
        outcomes = refits(
            self._problem, noise, truth, self._noise_scale(), int(n), np.random.default_rng(seed)
        )
        return tally(self._problem, truth, outcomes, probability, radii)

    def _single(self, what: str) -> None:
        if self.shape:
            raise TypeError(f"{what} is for one fit, and this is a batch: pick one, as in results[0]")

    def _at_optimum(self, what: str) -> None:
        if not self.ok and self.status != Status.UNDETERMINED:
            raise ValueError(f"{what} needs an optimum. {self.status.name}: {self.message}")

    def _likelihood_only(self, what: str) -> None:
        if self._problem.options.loss:
            raise ValueError(f"{what} has no meaning under a robust loss, whose cost is not a likelihood")

    def _free(self) -> tuple[str, ...]:
        return tuple(name for name, free in zip(self.names, self._problem.limits.free, strict=True) if free)

    def _unknowns(self) -> int:
        return len(self._free()) + (not self._problem.absolute)

    def _known(self, what: str, *names: str) -> list[int]:
        """The places of these parameters, which must be different, free, and of known error."""
        self._single(what)
        chosen = [index(self.names, name, what) for name in names]
        if not chosen or len(set(chosen)) < len(chosen):
            raise ValueError(f"{what} needs different free parameters, not {', '.join(names) or 'none'}")
        for name in names:
            if self[name].error == 0:
                raise ValueError(f"{what} needs free parameters, but {name} is fixed")
            if self[name].error == math.inf:
                raise ValueError(f"{what} needs the error of {name}, which is not known. {self.message}")
        return chosen

    def _scaled_errors(self, ratio: np.ndarray) -> np.ndarray:
        errors = self.errors
        return np.where((errors == 0) | (errors == np.inf), errors, errors * np.sqrt(ratio)[..., None])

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

    def _model_of_data(self, what: str) -> Noise:
        """The noise, where it is a complete account of how the data came about."""
        noise = self._noise(what)
        self._at_optimum(what)
        if noise.kind != "normal" and not self._problem.absolute:
            raise ValueError(f"{what} needs the distribution of the counts, which scale_errors leaves open")
        return noise

    def _profile(self, what: str, probability: float, dimensions: int) -> Profile:
        from ..analysis.profiles import Profile

        y = self._data(what)
        self._at_optimum(what)
        self._likelihood_only("a profile")
        return Profile(self._problem, y, self._buffer, self._radius(probability, dimensions))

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

    def _root(self, needed: list[int] | None = None) -> np.ndarray:
        """R of covariance = R Rᵗ, right at least in the rows that are needed."""
        from ..analysis.propagation import root_of_covariance, root_of_data

        wanted = [needed is None or j in needed for j in range(len(self.names))]
        root = root_of_covariance(np.where(np.outer(wanted, wanted), self.covariance, 0))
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
