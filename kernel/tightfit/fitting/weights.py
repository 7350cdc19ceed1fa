"""From `sigma` or `trials` to the weights of the points."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..core.layout import LARGEST_SIGMA
from ..core.precision import EPSILON
from .arrays import Predictors, fits_shape, numbers, place
from .options import Options

SMALLEST, LARGEST = 1 / LARGEST_SIGMA, LARGEST_SIGMA
NOISE_OF = {
    "normal": "sigma",
    "binomial": "trials",
    "poisson": "read_variance",
}  # the argument that each takes
NOISE = (*NOISE_OF.values(), "sigma_x")


class Weights(NamedTuple):
    """Point i has the variance unit/each[i] or unit/common; that many trials; or 1/each[i] of read noise."""

    given: bool = False
    unit: float = 1.0
    common: float = 1.0
    each: np.ndarray | None = None  # 0 for a point that is left out
    covariance: np.ndarray | None = None  # of correlated data
    whitener: np.ndarray | None = None  # C⁻ᵗ, where C Cᵗ = covariance/unit
    of_all: Weights | None = None  # before `without`
    camera: bool = False
    sigma_x: np.ndarray | None = None

    def without(self, missing: np.ndarray) -> Weights:
        each = np.where(missing, 0.0, self.common if self.each is None else self.each)
        whitener = None if self.covariance is None else _whitener(self.covariance / self.unit, each > 0)
        return self._replace(each=each, whitener=whitener, of_all=self.of_all or self)

    def scaled(self, variance: float) -> Weights:
        """With every variance so many times as large, and known."""
        sigma_x = None if self.sigma_x is None else self.sigma_x * math.sqrt(variance)
        covariance = None if self.covariance is None else self.covariance * variance
        of_all = self.of_all and self.of_all.scaled(variance)
        return self._replace(
            given=True, unit=self.unit * variance, sigma_x=sigma_x, covariance=covariance, of_all=of_all
        )


UNKNOWN = Weights()


def weights(
    options: Options,
    x: Predictors,
    sigma: Any = None,
    trials: Any = None,
    read_variance: Any = None,
    sigma_x: Any = None,
) -> Weights:
    if sigma is not None and options.noise != "normal":
        raise ValueError(
            f"noise={options.noise!r} takes no sigma: the spread of counts follows from their mean"
        )
    if (trials is None) == (options.noise == "binomial"):
        raise ValueError("noise='binomial' and trials= go together")
    if read_variance is not None and options.noise != "poisson":
        raise ValueError("read_variance= goes with noise='poisson'")
    if trials is not None:
        result = _of_trials(trials, options, x)
    elif read_variance is not None:
        result = _of_camera(read_variance, options, x)
    else:
        result = UNKNOWN if sigma is None else _of_sigma(sigma, options, x)
    if sigma_x is not None:
        result = _with_sigma_x(result, sigma_x, options, x)
    return result if x.missing is None else result.without(x.missing)


def _per_point(name: str, values: np.ndarray, mask: Any, options: Options, x: Predictors) -> Any:
    """The values, and which of them to leave out. A single value is for all points."""
    if values.size == 1:
        return (values if mask is None else values * np.nan).reshape(()), np.False_
    count = x.values.shape[-1]
    if not fits_shape(values.shape, x):
        forms = "a number, one for each point" + ", or their covariance matrix" * (name == "sigma")
        raise ValueError(f"{name} has shape {values.shape} and x has {count} points; give {forms}")
    values = values.reshape(count)
    skipped = np.isnan(values) if options.skip_nan else np.zeros(count, bool)
    return values, skipped if mask is None else skipped | mask.reshape(count)


def _of_sigma(sigma: Any, options: Options, x: Predictors) -> Weights:
    if type(sigma) is float and SMALLEST < sigma < LARGEST:
        return Weights(True, sigma * sigma)
    values, mask = numbers("sigma", sigma)
    count = x.values.shape[-1]
    if values.shape == (count, count) and count > 1:
        if mask is not None:
            raise ValueError(
                "sigma is a covariance matrix with masked entries; mask those points of y instead"
            )
        given = np.asarray(sigma).dtype
        return _correlated(
            values, max(float(np.finfo(given if given.kind == "f" else float).eps), EPSILON), options
        )
    values, skipped = _per_point("sigma", values, mask, options, x)
    wrong = ~((values > SMALLEST) & (values < LARGEST) | skipped)
    if wrong.any():
        first, hint = values[wrong].flat[0], ""
        if values.ndim and np.isnan(first):
            hint = ". skip_nan=True leaves such points out"
        elif values.ndim and first == 0:
            hint = ". If y is counts, give noise='poisson' in place of sigma"
        raise ValueError(
            f"{place('sigma', wrong, values)}; it must be positive and finite, from 1e-150 to 1e150{hint}"
        )
    if values.ndim == 0:
        return Weights(True, float(values * values))
    each = np.where(skipped, math.inf, values)
    return Weights(True, each=np.reciprocal(np.square(each, each), each))


def _of_trials(trials: Any, options: Options, x: Predictors) -> Weights:
    values, skipped = _per_point("trials", *numbers("trials", trials), options, x)
    if values.ndim:
        skipped |= values == 0
    wrong = ~((values > 0) & (values < LARGEST) | skipped)
    if wrong.any():
        raise ValueError(f"{place('trials', wrong, values)}; it must be positive and finite")
    return (
        Weights(True, common=float(values))
        if values.ndim == 0
        else Weights(True, each=np.where(skipped, 0.0, values))
    )


def _of_camera(read_variance: Any, options: Options, x: Predictors) -> Weights:
    values, skipped = _per_point("read_variance", *numbers("read_variance", read_variance), options, x)
    if (wrong := ~((values > SMALLEST) & (values < LARGEST) | skipped)).any():
        raise ValueError(f"{place('read_variance', wrong, values)}; it must be positive and finite")
    return Weights(True, each=np.ones(x.values.shape[-1]) / np.where(skipped, math.inf, values), camera=True)


def _with_sigma_x(of_y: Weights, sigma_x: Any, options: Options, x: Predictors) -> Weights:
    if options.noise != "normal" or not of_y.given or of_y.covariance is not None:
        raise ValueError(
            "sigma_x needs normal, independent noise, and sigma for the errors of y. "
            "If you know only their ratio, give scale_errors=True too"
        )
    if x.values.ndim > 1:
        raise ValueError(f"sigma_x needs one predictor, but x has {len(x.values)}")
    values, skipped = _per_point("sigma_x", *numbers("sigma_x", sigma_x), options, x)
    if (wrong := ~((values >= 0) & (values < LARGEST) | skipped)).any():
        raise ValueError(f"{place('sigma_x', wrong, values)}; it must be finite, and 0 or more")
    found = of_y._replace(sigma_x=np.where(skipped, 0.0, values) + np.zeros(len(x.values)))
    return (
        found.without(skipped | (False if found.each is None else found.each == 0))._replace(of_all=None)
        if skipped.any()
        else found
    )


def _correlated(covariance: np.ndarray, epsilon: float, options: Options) -> Weights:
    if options.loss:
        raise ValueError("a robust loss needs independent points, but sigma is a covariance matrix")
    wrong = ~np.isfinite(covariance) | np.diag(np.diag(covariance) <= 0)
    if wrong.any():
        raise ValueError(
            f"{place('sigma', wrong, covariance)}; a covariance is finite, with a positive diagonal"
        )
    deviations = np.sqrt(np.diag(covariance))
    wrong = abs(covariance - covariance.T) > 1e-6 * np.outer(deviations, deviations)
    if wrong.any():
        raise ValueError(
            f"{place('sigma', wrong, covariance)}, unlike its mirror image; a covariance is symmetric"
        )
    unit, covariance = float(np.median(deviations)) ** 2, (covariance + covariance.T) / 2
    _check_rank(covariance / np.outer(deviations, deviations), epsilon)
    whitener = _whitener(covariance / unit, np.ones(len(covariance), bool))
    return Weights(True, unit, covariance=covariance, whitener=whitener)


def _check_rank(correlation: np.ndarray, epsilon: float) -> None:
    """Cholesky with pivoting reveals the rank. Without it, rounding can pass for a small variance."""
    from scipy.linalg import lapack

    count = len(correlation)
    rounding = 16 * max(count * EPSILON, math.sqrt(count) * epsilon)
    rank = lapack.dpstrf(correlation, rounding)[2]
    if rank == count:
        return
    if (least := np.linalg.eigvalsh(correlation)[0]) < -count * rounding:
        raise ValueError(f"sigma is not positive definite: its correlations have the eigenvalue {least:.3g}")
    raise ValueError(
        f"sigma is not positive definite: its rank is {rank}, for {count} points. A covariance that is "
        f"estimated from samples needs more than {count} of them; or leave out points that follow from others"
    )


def _whitener(covariance: np.ndarray, kept: np.ndarray) -> np.ndarray:
    from scipy.linalg import cholesky, lapack

    block, whitener = np.ix_(kept, kept), np.zeros(covariance.shape)
    if kept.any():
        whitener[block] = lapack.dtrtri(cholesky(covariance[block], check_finite=False))[0]
    return whitener
