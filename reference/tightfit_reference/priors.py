"""Gaussian priors, as further points: the curve goes on with the parameters that have one."""

import copy
import math
from collections.abc import Sequence

from .differences import Curve
from .likelihoods import Correlated, Likelihood
from .matrices import Matrix, Vector, dot
from .robust import Robust


def with_parameters(curve: Curve, places: Sequence[int]) -> Curve:
    return lambda p: [*curve(p), *(p[j] for j in places)]


class WithPriors(Likelihood):
    """The cost is that of the data, plus v (p − μ)ᵗ C⁻¹ (p − μ). v is the variance of a weighted residual."""

    def __init__(
        self, data: Likelihood, means: Vector, covariance: Matrix, scale_errors: bool = False
    ) -> None:
        super().__init__([*data.y, *means])
        self.data, self.prior, self.scale_errors = data, Correlated(means, covariance), scale_errors
        self.v, self.N = 1.0, len(data.y)

    @property
    def s(self) -> float:
        """The scale of a robust loss, whose cost is in that unit already."""
        return getattr(self.data, "s", 1.0)

    def log_likelihood(self, f: Vector) -> float:
        return self.data.log_likelihood(f[: self.N]) + self.prior.log_likelihood(f[self.N :])

    def cost(self, f: Vector) -> float:
        return self.data.cost(f[: self.N]) + self.v * self.prior.cost(f[self.N :])

    def score(self, f: Vector) -> Vector:
        return [*self.data.score(f[: self.N]), *(self.v * each for each in self.prior.score(f[self.N :]))]

    def whiten(self, f: Vector, v: Vector) -> Vector:
        prior = self.prior.whiten(f[self.N :], v[self.N :])
        return [*self.data.whiten(f[: self.N], v[: self.N]), *(math.sqrt(self.v) * each for each in prior)]

    def curvature(self, f: Vector, u: Vector, v: Vector) -> float:
        data = self.data.curvature(f[: self.N], u[: self.N], v[: self.N])
        return data + self.v * self.prior.curvature(f[self.N :], u[self.N :], v[self.N :])

    def residuals(self, f: Vector) -> Vector:
        prior = self.prior.residuals(f[self.N :])
        return [*self.data.residuals(f[: self.N]), *(math.sqrt(self.v) * each for each in prior)]

    def off_edge(self, f: Vector) -> Vector:
        return [*self.data.off_edge(f[: self.N]), *f[self.N :]]

    def variance(self, f: Vector, dof: int) -> float:
        return self.v

    def rescaled(self, f: Vector, dof: int) -> WithPriors:
        """An estimated v is χ²/dof, with the priors' χ² counted up to their number."""
        result = copy.copy(self)
        result.data = self.data.rescaled(f[: self.N], dof)
        if self.scale_errors and not isinstance(self.data, Robust):
            r, pull = self.data.residuals(f[: self.N]), min(self.prior.cost(f[self.N :]), len(self.prior.y))
            result.v = dot(r, r) / max(dof - pull, 1)
        return result

    def error_model(self, f: Vector, dof: int) -> tuple[Likelihood, float]:
        if not isinstance(self.data, Robust):
            return self, self.v
        result = copy.copy(self)
        result.data, result.v = self.data.error_model(f[: self.N], dof)
        return result, result.v
