"""Where a new measurement will lie: the error of the curve, and the noise about it."""

import numpy as np

from .noise import channels, joined


def of_normal(
    f: np.ndarray, error: np.ndarray, sigma: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    width = joined(reach * np.hypot(channels(error), sigma))
    return f - width, f + width


def of_counts(
    f: np.ndarray, error: np.ndarray, trials: np.ndarray | None, probability: float
) -> tuple[np.ndarray, np.ndarray]:
    """Quantiles, with a gamma or a beta distribution for the mean. Successes come as fractions."""
    from scipy import stats

    tails, tiny = np.reshape([(1 - probability) / 2, (1 + probability) / 2], (2,) + (1,) * f.ndim), 1e-12
    with np.errstate(all="ignore"):
        if trials is None:
            mean = np.maximum(f, error + tiny)  # a mean at the edge is not known to be there
            shape = np.clip((mean / error) ** 2, tiny, 1e9 * mean)
            lower, upper = stats.nbinom.ppf(tails, shape, shape / (shape + mean))
            return np.where(error < np.inf, lower, 0.0), np.where(error < np.inf, upper, np.inf)
        margin = np.clip(error, tiny, 0.5)
        mean, whole = np.clip(f, margin, 1 - margin), np.round(trials)
        size = np.clip(mean * (1 - mean) / error**2 - 1, 1, 1e6 * whole)
        lower, upper = stats.betabinom.ppf(tails, whole, mean * size, (1 - mean) * size) / whole
        return np.where(error < np.inf, lower, 0.0), np.where(error < np.inf, upper, 1.0)
