"""Losses that give outliers less weight than χ² does, in terms of u = (y − f)/(σ s)."""

import copy
import math
from abc import abstractmethod
from collections.abc import Iterable
from statistics import fmean, pvariance

from .likelihoods import Likelihood, Normal
from .matrices import EPSILON, Vector, norm, total

CLIPPED_VARIANCE = 1 - 2 * math.exp(-0.5) / math.sqrt(math.tau)  # E[min(z², 1)] for a standard normal z


def robust_scale(residuals: Vector, dof: int) -> float:
    """The s that solves Σ min((r/s)², 1) = dof E[min(z², 1)]; 0 if too few residuals differ from 0."""
    inside, remainder = sorted(map(abs, residuals)), dof * CLIPPED_VARIANCE
    while inside[-1] > (s := norm(inside) / math.sqrt(remainder)):
        inside.pop()  # the largest is clipped, so it adds exactly 1
        remainder -= 1
    return s


class Robust(Likelihood):
    """W = −Σ ρ(u). The scale s is 1 if `sigma` is absolute, and is otherwise estimated along with the fit."""

    DEFAULT_LOSS_SCALE: float  # 95% as efficient as least squares, when the noise is normal

    def __init__(
        self,
        y: Iterable[float],
        sigma: float | Iterable[float] | None = None,
        scale_errors: bool = False,
        loss_scale: float | None = None,
    ) -> None:
        super().__init__(y)
        self.normal = Normal(self.y, sigma, scale_errors)
        self.k = self.DEFAULT_LOSS_SCALE if loss_scale is None else loss_scale
        self.s = 1.0
        if not 0 < self.k < math.inf:
            raise ValueError(f"loss_scale is {self.k}; it must be positive and finite")

    @abstractmethod
    def rho(self, u: float) -> float:
        """The loss, which is u²/2 for small u."""

    @abstractmethod
    def weight(self, u: float) -> float:
        """ψ(u)/u."""

    @abstractmethod
    def psi_slope(self, u: float) -> float:
        """ψ′(u)."""

    def psi(self, u: float) -> float:
        """ψ = ρ′."""
        return u * self.weight(u)

    def _scaled(self, f: Vector, v: Vector) -> Vector:
        return [value / self.s for value in self.normal.whiten(f, v)]

    def residuals(self, f: Vector) -> Vector:
        """u."""
        return [r / self.s for r in self.normal.residuals(f)]

    def log_likelihood(self, f: Vector) -> float:
        """Up to a constant."""
        return -self.cost(f) / 2

    def cost(self, f: Vector) -> float:
        return 2 * total(map(self.rho, self.residuals(f)))

    def score(self, f: Vector) -> Vector:
        return self._scaled(f, [self.psi(u) for u in self.residuals(f)])

    def whiten(self, f: Vector, v: Vector) -> Vector:
        """w = ψ(u)/(u σ² s²), so that Gauss-Newton is iteratively reweighted least squares."""
        points = zip(self.residuals(f), self._scaled(f, v), strict=True)
        return [math.sqrt(self.weight(u)) * value for u, value in points]

    def curvature(self, f: Vector, u: Vector, v: Vector) -> float:
        points = zip(self.residuals(f), self._scaled(f, u), self._scaled(f, v), strict=True)
        return total(a * self.psi_slope(r) * b for r, a, b in points)

    def rescaled(self, f: Vector, dof: int) -> Robust:
        if not self.normal.scale_errors or dof <= 0:
            return self
        rounding = EPSILON * fmean(map(abs, self.normal.whiten(f, self.y)))  # s of exact data would be 0
        result = copy.copy(self)
        result.s = max(robust_scale(self.normal.residuals(f), dof), rounding) or self.s
        return result

    def correction(self, f: Vector, dof: int) -> float:
        """Huber's c = K² (Σψ²/dof)/m², with m the mean of ψ′ and K = 1 + (P/n) var(ψ′)/m².

        It is at least 1 when σ is absolute.
        """
        u = self.residuals(f)
        if dof <= 0:
            return math.inf if self.normal.scale_errors else 1.0
        slopes = [self.psi_slope(value) for value in u]
        m = fmean(slopes)
        if m <= 0:
            return math.inf
        K = 1 + (len(u) - dof) / len(u) * pvariance(slopes) / m**2
        c = K**2 * total(self.psi(value) ** 2 for value in u) / dof / m**2
        return c if self.normal.scale_errors else max(c, 1.0)

    def error_model(self, f: Vector, dof: int) -> tuple[Likelihood, float]:
        """The covariance is c s² (Jᵗ J/σ²)⁻¹."""
        return self.normal, self.correction(f, dof) * self.s**2


class Huber(Robust):
    """ψ = u, clipped to ±k."""

    DEFAULT_LOSS_SCALE = 1.345

    def rho(self, u: float) -> float:
        return u * u / 2 if abs(u) <= self.k else self.k * (abs(u) - self.k / 2)

    def weight(self, u: float) -> float:
        return self.k / max(abs(u), self.k)

    def psi_slope(self, u: float) -> float:
        return float(abs(u) <= self.k)


class Cauchy(Robust):
    """ψ = u/(1 + (u/k)²)."""

    DEFAULT_LOSS_SCALE = 2.385

    def rho(self, u: float) -> float:
        return self.k**2 / 2 * math.log1p(u * u / self.k**2)

    def weight(self, u: float) -> float:
        return 1 / (1 + u * u / self.k**2)

    def psi_slope(self, u: float) -> float:
        return self.weight(u) * (2 * self.weight(u) - 1)
