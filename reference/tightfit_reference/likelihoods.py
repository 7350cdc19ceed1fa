"""Kinds of noise. Each holds the data y, and says how likely they are given the model's curve f."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from numbers import Real

from .matrices import Matrix, Vector, cholesky, dot, solve_lower, solve_transposed, subtract, total

EDGE = 1e-3  # a mean count below this is at the edge of what is possible


def per_point(name: str, values: float | Iterable[float], count: int) -> Vector:
    """One positive number for each point, from a single number or a sequence."""
    result = [float(values)] * count if isinstance(values, Real | float) else [float(v) for v in values]
    if len(result) != count:
        raise ValueError(f"{name} has {len(result)} values for {count} points")
    for i, value in enumerate(result):
        if not 0 < value < math.inf:
            raise ValueError(f"{name}[{i}] is {value}; it must be positive and finite")
    return result


class Likelihood(ABC):
    scale_errors = False  # whether the size of the noise is estimated from the residuals

    def __init__(self, y: Iterable[float]) -> None:
        self.y = [float(value) for value in y]
        for i, value in enumerate(self.y):
            if not math.isfinite(value):
                raise ValueError(f"y[{i}] is {value}")

    @abstractmethod
    def log_likelihood(self, f: Vector) -> float:
        """W = ln 𝓛 = Σ ln P(y, f)."""

    @abstractmethod
    def cost(self, f: Vector) -> float:
        """−2W, less its value for a perfect fit. It is infinite if f is impossible."""

    @abstractmethod
    def score(self, f: Vector) -> Vector:
        """∂W/∂f = w (y − f)."""

    @abstractmethod
    def whiten(self, f: Vector, v: Vector) -> Vector:
        """√w v."""

    def curvature(self, f: Vector, u: Vector, v: Vector) -> float:
        """−uᵗ (∂²W/∂f²) v. For normal noise that is uᵗ w v."""
        return dot(self.whiten(f, u), self.whiten(f, v))

    def residuals(self, f: Vector) -> Vector:
        """√w (y − f). For counts these are Pearson's."""
        return self.whiten(f, subtract(self.y, f))

    def variance(self, f: Vector, dof: int) -> float:
        """The variance of the noise, in units of 1/w: χ²/dof if it is estimated, else 1."""
        if not self.scale_errors:
            return 1.0
        return self.cost(f) / dof if dof > 0 else math.inf

    def off_edge(self, f: Vector) -> Vector:
        """f, moved away from values at which w is infinite."""
        return f

    def rescaled(self, f: Vector, dof: int) -> Likelihood:
        """This likelihood, with any scale that shapes it estimated afresh from the residuals."""
        return self

    def error_model(self, f: Vector, dof: int) -> tuple[Likelihood, float]:
        """A likelihood and a factor, such that the covariance is the factor times that likelihood's B⁻¹."""
        return self, self.variance(f, dof)


class Normal(Likelihood):
    """Independent normal noise: w = 1/σ². Without `sigma`, or with `scale_errors`, its size is estimated."""

    def __init__(
        self, y: Iterable[float], sigma: float | Iterable[float] | None = None, scale_errors: bool = False
    ) -> None:
        super().__init__(y)
        self.sigma = per_point("sigma", 1.0 if sigma is None else sigma, len(self.y))
        self.scale_errors = scale_errors or sigma is None

    def log_likelihood(self, f: Vector) -> float:
        return -self.cost(f) / 2 - total(math.log(math.sqrt(math.tau) * sigma) for sigma in self.sigma)

    def cost(self, f: Vector) -> float:
        """χ² = Σ w (y − f)²."""
        return total(r * r for r in self.residuals(f))

    def score(self, f: Vector) -> Vector:
        return self.whiten(f, self.residuals(f))

    def whiten(self, f: Vector, v: Vector) -> Vector:
        return [value / sigma for value, sigma in zip(v, self.sigma, strict=True)]


class Correlated(Normal):
    """Normal noise with an N×N covariance C = L Lᵗ: w = C⁻¹, and L⁻¹ stands for √w."""

    def __init__(self, y: Iterable[float], covariance: Matrix, scale_errors: bool = False) -> None:
        self.L = cholesky([[float(value) for value in row] for row in covariance])
        super().__init__(y, [row[i] for i, row in enumerate(self.L)], scale_errors)  # √det C = Π L_ii

    def score(self, f: Vector) -> Vector:
        return solve_transposed(self.L, self.residuals(f))

    def whiten(self, f: Vector, v: Vector) -> Vector:
        return solve_lower(self.L, v)


def _deviance(y: float, f: float) -> float:
    """2 (f − y + y ln(y/f)), for y counts of mean f."""
    if f < 0 or (f == 0 and y > 0):
        return math.inf
    if y == 0:
        return 2 * f
    logarithm = math.log1p((y - f) / f) if f / 2 < y < 2 * f else math.log(y) - math.log(f)
    return 2 * (f - y + y * logarithm)


def _log_power(base: float, exponent: float) -> float:
    """ln(base^exponent), with 0⁰ = 1."""
    return exponent * math.log(base) if exponent else 0.0


def _ratio(a: float, b: float) -> float:
    """a/b, or 0 for a point whose outcome is certain: that has no spread to weigh it by."""
    return a / b if b else 0.0


class Poisson(Likelihood):
    """Counts of mean f: w = 1/f."""

    def __init__(self, y: Iterable[float]) -> None:
        super().__init__(y)
        for i, value in enumerate(self.y):
            if value < 0:
                raise ValueError(f"y[{i}] is {value}; counts cannot be negative")

    def log_likelihood(self, f: Vector) -> float:
        if self.cost(f) == math.inf:
            return -math.inf
        return total(_log_power(m, y) - m - math.lgamma(y + 1) for y, m in zip(self.y, f, strict=True))

    def cost(self, f: Vector) -> float:
        """2 Σ (f − y + y ln(y/f))."""
        return total(_deviance(y, m) for y, m in zip(self.y, f, strict=True))

    def score(self, f: Vector) -> Vector:
        return [_ratio(y, m) - 1 for y, m in zip(self.y, f, strict=True)]

    def whiten(self, f: Vector, v: Vector) -> Vector:
        return [_ratio(value, math.sqrt(m)) for value, m in zip(v, f, strict=True)]

    def curvature(self, f: Vector, u: Vector, v: Vector) -> float:
        return total(y * _ratio(a, m) * _ratio(b, m) for y, m, a, b in zip(self.y, f, u, v, strict=True))

    def off_edge(self, f: Vector) -> Vector:
        return [max(m, EDGE) for m in f]


class Binomial(Likelihood):
    """y successes in n trials. The curve is the probability q, so the mean is n q and w = n/(q (1 − q)).

    Successes and failures each add a Poisson term, of means n q and n (1 − q).
    """

    def __init__(self, y: Iterable[float], trials: float | Iterable[float]) -> None:
        super().__init__(y)
        self.trials = per_point("trials", trials, len(self.y))
        for i, (value, n) in enumerate(zip(self.y, self.trials, strict=True)):
            if not 0 <= value <= n:
                raise ValueError(f"y[{i}] is {value}; successes must lie between 0 and the {n} trials")

    def _points(self, f: Vector) -> Iterable[tuple[float, float, float]]:
        return zip(self.y, self.trials, f, strict=True)

    def log_likelihood(self, f: Vector) -> float:
        if self.cost(f) == math.inf:
            return -math.inf
        ways = total(
            math.lgamma(n + 1) - math.lgamma(y + 1) - math.lgamma(n - y + 1) for y, n, _ in self._points(f)
        )
        return ways + total(_log_power(q, y) + _log_power(1 - q, n - y) for y, n, q in self._points(f))

    def cost(self, f: Vector) -> float:
        """2 Σ (y ln(y/(n q)) + (n − y) ln((n − y)/(n − n q)))."""
        return total(_deviance(y, n * q) + _deviance(n - y, n * (1 - q)) for y, n, q in self._points(f))

    def score(self, f: Vector) -> Vector:
        return [_ratio(y, q) - _ratio(n - y, 1 - q) for y, n, q in self._points(f)]

    def whiten(self, f: Vector, v: Vector) -> Vector:
        return [_ratio(a, math.sqrt(q * (1 - q) / n)) for a, n, q in zip(v, self.trials, f, strict=True)]

    def curvature(self, f: Vector, u: Vector, v: Vector) -> float:
        weights = [_ratio(y, q**2) + _ratio(n - y, (1 - q) ** 2) for y, n, q in self._points(f)]
        return total(a * w * b for a, w, b in zip(u, weights, v, strict=True))

    def off_edge(self, f: Vector) -> Vector:
        return [min(max(q, EDGE / n), 1 - EDGE / n) for _, n, q in self._points(f)]

    def residuals(self, f: Vector) -> Vector:
        return self.whiten(f, [y / n - q for y, n, q in self._points(f)])


class Camera(Likelihood):
    """Counts with a read variance v: w = 1/(f + v), with f counted as 0 where it is negative."""

    def __init__(self, y: Iterable[float], read_variance: float | Iterable[float]) -> None:
        super().__init__(y)
        self.read = per_point("read_variance", read_variance, len(self.y))

    def log_likelihood(self, f: Vector) -> float:
        """Wedderburn's quasi-likelihood, up to a constant."""
        return -self.cost(f) / 2

    def cost(self, f: Vector) -> float:
        """2 Σ ∫ w(t) (y − t) dt, from f to y."""

        def integral(y: float, v: float, t: float) -> float:
            return (y + v) * math.log1p(t / v) - t if t > 0 else (y - t / 2) * t / v

        points = zip(self.y, self.read, f, strict=True)
        return 2 * total(integral(y, v, y) - integral(y, v, m) for y, v, m in points)

    def score(self, f: Vector) -> Vector:
        return self.whiten(f, self.residuals(f))

    def whiten(self, f: Vector, v: Vector) -> Vector:
        return [value / math.sqrt(max(m, 0) + read) for value, m, read in zip(v, f, self.read, strict=True)]

    def curvature(self, f: Vector, u: Vector, v: Vector) -> float:
        points = zip(self.y, self.read, f, u, v, strict=True)
        return total(
            a * b * ((y + read) / (m + read) ** 2 if m > 0 else 1 / read) for y, read, m, a, b in points
        )
