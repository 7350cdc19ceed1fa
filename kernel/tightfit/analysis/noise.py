"""The noise that a fit assumed: its size at each point, its likelihood, and draws from it."""

import math
from typing import Any

import numpy as np

from ..fitting.problem import Parts


def channels(values: np.ndarray) -> np.ndarray:
    """A leading axis for the real and imaginary parts; of length 1 for real values."""
    return np.stack([values.real, values.imag]) if np.iscomplexobj(values) else np.asarray(values)[None]


def joined(parts: np.ndarray) -> np.ndarray:
    """The inverse of `channels`. It does not multiply by i, which would make NaN of an infinity."""
    if len(parts) == 1:
        return parts[0]
    values = np.array(parts[0], complex)
    values.imag = parts[1]
    return values


class Noise:
    """Its methods take and give the points of the fit alone, which `kept` picks from all."""

    def __init__(self, parts: Parts, y: np.ndarray) -> None:
        weights, self.kind = parts.weights, parts.options.noise
        each = np.full(len(y), weights.common) if weights.each is None else weights.each
        self.kept = np.isfinite(y) & (each > 0)
        self.y = y[self.kept]
        self.trials = each[self.kept] if self.kind == "binomial" else np.ones(len(self.y))
        self.sigma = np.sqrt(weights.unit / each[self.kept])
        self.read = 1 / each[self.kept] if weights.camera else None  # its variance
        self.x, self.sigma_x = parts.x.values, weights.sigma_x
        self.covariance = self.factor = None
        if weights.covariance is not None:
            self.covariance = weights.covariance[np.ix_(self.kept, self.kept)]
            self.sigma, self.factor = np.sqrt(np.diag(self.covariance)), np.linalg.cholesky(self.covariance)

    @property
    def measured(self) -> np.ndarray:
        """y in the units of the model: for binomial noise, the fraction of successes."""
        return self.y / self.trials if self.kind == "binomial" else self.y

    @property
    def rounding(self) -> float:
        """A generous limit on what rounding adds to √χ²."""
        return 1e-13 * float(np.linalg.norm(self.whiten(self.y, self.y))) if self.kind == "normal" else 0.0

    def deviations(self, f: np.ndarray) -> np.ndarray:
        """The standard deviation of each measured value about the curve f."""
        if self.kind == "normal":
            return self.sigma
        if self.read is not None:
            return np.sqrt(np.maximum(f, 0) + self.read)
        return np.sqrt(np.maximum(f if self.kind == "poisson" else f * (1 - f) / self.trials, 0))

    def whiten(self, f: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """√w times each row. A point whose outcome is certain gives 0."""
        if self.factor is not None:
            from scipy.linalg import solve_triangular

            return solve_triangular(self.factor, rows.T, lower=True, check_finite=False).T
        deviations = self.deviations(f)
        return rows / np.where(deviations == 0, np.inf, deviations)

    def residuals(self, f: np.ndarray) -> np.ndarray:
        """√w (y − f), which for counts are Pearson's."""
        return self.whiten(f, self.measured - f)

    def log_likelihood(self, chi_square: float, estimated: bool) -> float:
        """ln 𝓛 of a fit with this χ² or deviance. A scale that was estimated takes its most likely value."""
        from scipy.special import gammaln, xlogy

        def perfect(counts: np.ndarray) -> float:
            return float(np.sum(xlogy(counts, counts) - counts - gammaln(counts + 1)))

        if self.kind == "poisson":
            return perfect(self.y) - chi_square / 2
        if self.kind == "binomial":
            return perfect(self.y) + perfect(self.trials - self.y) - perfect(self.trials) - chi_square / 2
        widths = self.sigma if self.factor is None else np.diag(self.factor)
        parts = len(channels(self.y))
        count, constant = parts * len(widths), parts * float(np.log(math.sqrt(math.tau) * widths).sum())
        if not estimated:
            return -constant - chi_square / 2
        return -constant - count / 2 * (math.log(chi_square / count) + 1) if chi_square else math.inf

    def draw(self, f: np.ndarray, scale: float, sets: int, rng: Any) -> np.ndarray:
        """Data about the curve f, a row for each set. Normal noise is `scale` times its σ."""
        shape = sets, len(f)
        if self.kind == "poisson":
            counts = rng.poisson(np.maximum(f, 0), shape).astype(float)
            return counts if self.read is None else rng.normal(counts + np.minimum(f, 0), np.sqrt(self.read))
        if self.kind == "binomial":
            if (self.trials % 1).any():
                raise ValueError("binomial data can be drawn only for whole numbers of trials")
            return rng.binomial(self.trials.astype(int), np.clip(f, 0, 1), shape).astype(float)
        z = rng.standard_normal((sets, len(f) * len(channels(self.y)))).view(self.y.dtype)
        if self.factor is None:
            z *= scale * self.sigma
        else:
            z = z @ (scale * self.factor.T)
        z += f
        return z

    def draw_x(self, scale: float, sets: int, rng: Any) -> np.ndarray | None:
        """The x that is recorded for each set, if it has errors. Unlike the data, it is for all points."""
        if self.sigma_x is None:
            return None
        return self.x + scale * self.sigma_x * rng.standard_normal((sets, len(self.x)))

    def spread_out(self, values: np.ndarray) -> np.ndarray:
        """Back among all the points, with NaN for those left out."""
        if self.kept.all():
            return values
        whole = np.full((*values.shape[:-1], len(self.kept)), np.nan, values.dtype)
        whole[..., self.kept] = values
        return whole
