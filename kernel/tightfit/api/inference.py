"""Curves, bands, regions and simulations. Nothing here is cached, for `out=` rewrites a result in place."""

import math
import operator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..analysis.levels import ONE_SIGMA, radius
from ..core.status import Status
from ..fitting import curves
from ..fitting.parameters import index
from ..fitting.problem import Problem
from ..fitting.running import seen_curve
from ..fitting.weights import NOISE_OF, UNKNOWN, Weights, weights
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

        self._alone("history")
        y = self._data("history")
        return history(self._problem, y, self._record)

    def curve(self, x: Any = None) -> np.ndarray:
        """The fitted model at `x`, or at the points of the fit. For binomial noise it is a probability."""
        problem, shape = self._at(x)
        rows = [curves.curve(problem, values) for values in self.values.reshape(-1, len(self.names))]
        return np.reshape(rows, self.shape + shape)[()]

    def band(self, x: Any = None, probability: float = ONE_SIGMA) -> Band:
        """The limits that hold the true curve with this probability, at each point by itself."""
        self._single("band")
        f, width = self.curve(x), self._half_width(x, probability)
        return self._confined(f - width, f + width)

    def prediction_band(self, x: Any = None, probability: float = ONE_SIGMA, **noise: Any) -> Band:
        """The limits that hold a new measurement with this probability; for successes, as a fraction.

        If the fit had a sigma or its like for each point, give the one that goes with another x.
        """
        from ..analysis import prediction
        from ..analysis.noise import Noise

        self._single("prediction_band")
        facts, (problem, shape), own = self._facts, self._at(x), NOISE_OF[self._facts.options.noise]
        if noise.keys() - {own} or "sigma_x" in facts.given:
            raise ValueError(f"a prediction band takes {own}=, and no other noise; nor errors in x")
        if noise:
            found = weights(facts.options._replace(loss=None), problem.parts.x, **noise)
        else:
            found = UNKNOWN if not facts.given else self._weights_at(x)
        f, reach = self.curve(x).ravel(), self._radius(probability, 1)
        error = (self._half_width(x, ONE_SIGMA) / self._radius(ONE_SIGMA, 1)).ravel()
        spread = Noise(problem.parts._replace(weights=found, options=facts.options), np.zeros(len(f)))
        if facts.options.noise == "normal" or found.camera or not facts.absolute:
            sigma = spread.spread_out(spread.deviations(f[spread.kept].real)) * self._noise_scale()
            lower, upper = prediction.of_normal(f, error, sigma, reach)
        else:
            trials = spread.spread_out(spread.trials) if facts.options.noise == "binomial" else None
            lower, upper = prediction.of_counts(f, error, trials, probability)
        limits = lower.reshape(shape)[()], upper.reshape(shape)[()]
        return Band(*limits) if found.camera else self._confined(*limits)

    def _weights_at(self, x: Any) -> Weights:
        """The fit's own, where they hold for these points."""
        facts = self._facts
        if not facts.varied and not hasattr(self, "extra"):
            found = self._problem.parts.weights
            found = found.of_all or found
            if x is None or (found.each is None and found.covariance is None):
                return found
        raise ValueError(
            f"a prediction band needs the noise at these points: give {NOISE_OF[facts.options.noise]}="
        )

    def _confined(self, lower: np.ndarray, upper: np.ndarray) -> Band:
        """A mean count is not negative, nor a probability above 1."""
        facts = self._facts
        if facts.options.noise == "normal" or "read_variance" in facts.given:
            return Band(lower, upper)
        most = 1.0 if facts.options.noise == "binomial" else math.inf
        return Band(np.clip(lower, 0.0, most), np.clip(upper, 0.0, most))

    @property
    def residuals(self) -> np.ndarray:
        """(y − f)/σ, with σ as given or as estimated, and NaN for a point left out.

        For counts they are Pearson's. Correlated data are whitened, so these are independent. With errors
        in x, each is the point's distance from the curve.
        """
        noise, scale = self._noise("residuals"), self._noise_scale()
        with np.errstate(all="ignore"):
            f = (
                self.curve().ravel()
                if noise.sigma_x is None
                else seen_curve(self._problem, self._data("residuals"), self.values)
            )
            residuals = noise.residuals(f[noise.kept])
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
        """ln 𝓛 of the data at the optimum, with all its constants and without the priors."""
        self._likelihood_only("the likelihood")
        noise, estimated = self._model_of_data("the likelihood"), not self._problem.absolute
        if noise.sigma_x is not None or noise.read is not None:
            raise ValueError(
                "with sigma_x or read_variance the cost is not a whole likelihood; compare chi_square"
            )
        priors = self._problem.parts.priors
        pull = float(np.sum(priors.residuals(self.values) ** 2)) * self._noise_scale() ** 2 if priors else 0.0
        return noise.log_likelihood(self.chi_square - pull, estimated)

    @property
    def aic(self) -> float:
        """2k − 2 ln 𝓛, where k counts the free parameters, and the noise if it was estimated."""
        return -2 * self.log_likelihood + 2 * self._unknowns()

    @property
    def bic(self) -> float:
        """k ln N − 2 ln 𝓛, for N points."""
        points = self.dof + len(self._free()) - len(self._facts.priors)
        return -2 * self.log_likelihood + self._unknowns() * math.log(points)

    def correlated_values(self) -> dict[str, Any]:
        """The parameters by name, as numbers of the `uncertainties` package that keep their correlations."""
        from uncertainties import ufloat

        self._single("correlated_values")
        root = self._root()
        causes = [ufloat(0, 1) for _ in root.T]
        return {
            name: ufloat(value, error)
            if error == math.inf
            else sum(map(operator.mul, row, causes, strict=True), value)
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
        if name not in self._free():
            raise ValueError(f"interval needs a free parameter, but {name} is {self._unfree(name)}")
        return profile.interval(j)

    def intervals(self, probability: float = ONE_SIGMA) -> dict[str, Interval]:
        """The interval of each free parameter, by name."""
        profile = self._profile("intervals", probability, 1)
        return {name: profile.interval(self.names.index(name)) for name in self._free()}

    def contour(self, first: str, second: str, probability: float = ONE_SIGMA, points: int = 101) -> Contour:
        """The profile-likelihood region of two parameters, along rays from the optimum."""
        from ..analysis.ellipses import circle, triangle

        pair, profile = self._known("contour", first, second), self._profile("contour", probability, 2)
        for name in self._facts.tied.keys() & {first, second}:
            raise ValueError(f"contour needs free parameters, but {name} is tied")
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

    def _alone(self, what: str) -> None:
        self._single(what)
        if self._facts.shared:
            raise ValueError(
                f"{what} is for a curve that was fitted by itself, and this one shares parameters"
            )

    def _unfree(self, name: str) -> str:
        return "tied" if name in self._facts.tied else "fixed"

    def _at_optimum(self, what: str) -> None:
        if not self.ok and self.status != Status.UNDETERMINED:
            raise ValueError(f"{what} needs an optimum. {self.status.name}: {self.message}")

    def _likelihood_only(self, what: str) -> None:
        if self._facts.options.loss:
            raise ValueError(f"{what} has no meaning under a robust loss, whose cost is not a likelihood")

    def _free(self) -> tuple[str, ...]:
        return tuple(name for name, free in zip(self.names, self._facts.limits.free, strict=True) if free)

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
                f"{what} needs the data, which a result of out=, fit_many, the kernel or a file does not "
                "keep; call result.with_data(y) first"
            )
        return self._y

    def _noise(self, what: str) -> Noise:
        from ..analysis.noise import Noise

        y = self._data(what)
        return Noise(self._problem.parts, y)

    def _model_of_data(self, what: str) -> Noise:
        """The noise, where it is a complete account of how the data came about."""
        self._alone(what)
        noise = self._noise(what)
        self._at_optimum(what)
        if noise.kind != "normal" and not self._problem.absolute:
            raise ValueError(f"{what} needs the distribution of the counts, which scale_errors leaves open")
        return noise

    def _profile(self, what: str, probability: float, dimensions: int) -> Profile:
        from ..analysis.profiles import Profile

        self._alone(what)
        y = self._data(what)
        self._at_optimum(what)
        self._likelihood_only("a profile")
        return Profile(self._problem, y, self._buffer, self._radius(probability, dimensions))

    def _noise_scale(self) -> float:
        """The size of the noise, in units of the σ that was given, or of 1."""
        if self._facts.absolute:
            return 1.0
        variance = self._number("variance")
        return math.sqrt(variance) if variance > 0 else math.inf

    def _radius(self, probability: float, dimensions: int) -> float:
        facts = self._facts
        return radius(probability, dimensions, math.inf if facts.absolute or facts.shared else self.dof)

    def _at(self, x: Any) -> tuple[Problem, tuple[int, ...]]:
        from ..analysis.elsewhere import check_same_curve, moved

        if x is not None:
            problem, shape = moved(self._problem, x)
            good = self.values[np.asarray(self.ok)]
            if len(good) and "x" not in self._problem.parts.varied:
                check_same_curve(self._problem, problem, good[0])
            return problem, shape
        if (not self.shape and self._y is None) or "x" in self._problem.parts.varied:
            raise ValueError("this result does not keep its data, nor know which x they had; pass x")
        return self._problem, self._problem.parts.x.shape

    def _root(self, needed: list[int] | None = None) -> np.ndarray:
        """R of covariance = R Rᵗ, right at least in the rows that are needed."""
        from ..analysis.propagation import root_of_covariance, root_of_data

        facts, covariance = self._facts, self.covariance
        wanted = np.array([needed is None or j in needed for j in range(len(self.names))])
        tied = [j for j in facts.limits.tied if wanted[j] and self.errors[j] < math.inf]
        wanted = (wanted | bool(tied)) & facts.limits.free
        root = root_of_covariance(np.where(np.outer(wanted, wanted), covariance, 0))
        if root is None:
            what = "with parameters so nearly perfectly correlated, this"
            if facts.priors or facts.shared or "sigma_x" in facts.given:
                raise ValueError(f"{what} cannot be done; fix one of them, or tie it")
            noise = self._noise(what)
            root = root_of_data(
                self._problem, noise, self.values, np.where(facts.limits.free, self.errors, 0)
            )
        if tied:  # they follow from the others
            rows = np.flatnonzero(root.any(axis=1))
            root[tied] = np.linalg.solve(root[rows], covariance[rows][:, tied]).T
        return root

    def _half_width(self, x: Any, probability: float) -> np.ndarray:
        from ..analysis.noise import channels, joined
        from ..analysis.propagation import jacobian, propagate, unknown_error

        (problem, shape), reach = self._at(x), self._radius(probability, 1)
        if np.isinf(self.errors).any():
            return unknown_error(self.curve(x))
        errors = propagate(jacobian(problem, self.values, self.errors), self._root())
        return joined(reach * channels(errors)).reshape(shape)
