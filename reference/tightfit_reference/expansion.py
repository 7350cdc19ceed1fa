"""The likelihood about one point: L ≈ c − b·Δp + ½ Δp·B·Δp, and the errors that follow from it."""

import math
from collections.abc import Sequence

from .differences import UNBOUNDED, Bounds, Curve, central_differences, choose_steps, evaluate
from .likelihoods import Likelihood
from .matrices import (
    EPSILON,
    Matrix,
    Vector,
    apply,
    diagonal,
    dot,
    gram_schmidt,
    invert,
    invert_lower,
    multiply,
    norm,
    solve_lower,
    solve_transposed,
    submatrix,
    subtract,
    transform,
    transpose,
)


def checked_bounds(p: Vector, bounds: Bounds | None) -> Bounds:
    if bounds is None:
        bounds = [UNBOUNDED] * len(p)
    if len(bounds) != len(p):
        raise ValueError(f"there are {len(bounds)} bounds for {len(p)} parameters")
    for j, (lower, upper) in enumerate(bounds):
        if not (math.isfinite(p[j]) and lower <= p[j] <= upper):
            raise ValueError(f"parameter {j} is {p[j]}; it must be finite and within [{lower}, {upper}]")
    return bounds


class Expansion:
    """A model and a likelihood at the point p. Equal bounds fix a parameter.

    `f` is the curve, `J` its derivatives (a list for each parameter), and b = Jᵗ w (y − f) = ∂W/∂p.
    """

    def __init__(
        self, curve: Curve, likelihood: Likelihood, p: Sequence[float], bounds: Bounds | None = None
    ) -> None:
        self.curve, self.p = curve, [float(value) for value in p]
        self.bounds = checked_bounds(self.p, bounds)
        self.free = [j for j, (lower, upper) in enumerate(self.bounds) if lower < upper]
        self.f = curve(list(self.p))
        if len(self.f) != len(likelihood.y):
            raise ValueError(f"the curve has {len(self.f)} points and the data have {len(likelihood.y)}")
        if not math.isfinite(likelihood.cost(self.f)):
            raise ValueError(f"the curve is not finite, or makes the data impossible, at {self.p}")
        self.dof = len(self.f) - len(self.free)
        self.likelihood = likelihood.rescaled(self.f, self.dof)
        self.cost = self.likelihood.cost(self.f)
        self.steps = choose_steps(curve, self.p, self.bounds)
        self.J = central_differences(curve, self.p, [step.size for step in self.steps], self.bounds)
        self.b = apply(self.J, self.likelihood.score(self.f))

    @property
    def B(self) -> Matrix:
        """B = Jᵗ w J, the expected information."""
        columns = [self.likelihood.whiten(self.f, column) for column in self.J]
        return multiply(columns, transpose(columns))

    @property
    def H(self) -> Matrix:
        """4.29: H = −∂²W/∂p∂p = −Jᵗ (∂²W/∂f²) J − Σ (∂W/∂f) ∂²f/∂p∂p, the observed information."""
        rows = zip(self._curvature(self.J), self._bending(), strict=True)
        return [subtract(first, second) for first, second in rows]

    def _curvature(self, columns: Matrix) -> Matrix:
        return [[self.likelihood.curvature(self.f, u, v) for v in columns] for u in columns]

    def _bending(self) -> Matrix:
        """Σ (∂W/∂f) ∂²f/∂p∂p, the term of 4.29 that Gauss-Newton leaves out."""
        # With a rounding error e, first differences want steps of e^⅓ and err by e^⅔. Second ones want e^¼.
        steps = [
            h / 2 if straight else h / min(max(error, EPSILON), 1) ** 0.125
            for h, error, straight in self.steps
        ]
        score = self.likelihood.score(self.f)
        gradient = lambda p: apply(central_differences(self.curve, p, steps, self.bounds), score)
        T = central_differences(gradient, self.p, steps, self.bounds)
        return [[(T[j][k] + T[k][j]) / 2 for k in range(len(T))] for j in range(len(T))]

    def _factorise(
        self, likelihood: Likelihood, indices: list[int], f: Vector | None = None
    ) -> tuple[Matrix, list[int], list[int]]:
        """L with L Lᵗ = B, the parameters that it covers, and those that the data do not determine."""
        columns = [likelihood.whiten(f or self.f, self.J[j]) for j in indices]
        L, kept, dependent = gram_schmidt(columns, [self.steps[j].error for j in indices])
        return L, [indices[k] for k in kept], [indices[k] for k in sorted(dependent)]

    @property
    def undetermined(self) -> list[int]:
        """The parameters that have no effect, or whose effect others can undo."""
        return self._factorise(self.likelihood, self.free)[2]

    def _inward(self, indices: list[int], direction: Vector) -> list[int]:
        """Those parameters that `direction` does not push against a bound that they are on."""
        return [j for j in indices if self.p[j] != self.bounds[j][direction[j] > 0]]

    def step(self, f: Vector | None = None) -> Vector:
        """The Δp that solves B Δp = b, holding each parameter that b or Δp presses against its bound.

        The weights in B are those of the curve `f`, if it is given.
        """
        moving = self._inward(self.free, self.b)
        while True:
            L, kept, _ = self._factorise(self.likelihood, moving, f)
            solution = dict(
                zip(kept, solve_transposed(L, solve_lower(L, [self.b[j] for j in kept])), strict=True)
            )
            step = [solution.get(j, 0.0) for j in range(len(self.p))]
            if (inward := self._inward(moving, step)) == moving:
                return step
            moving = inward

    def cost_at(self, p: Vector) -> float:
        """The cost at another point, which is infinite where the model is not defined."""
        f = evaluate(self.curve, p) if all(map(math.isfinite, p)) else None
        return math.inf if f is None else self.likelihood.cost(f)

    def escape(self) -> Vector | None:
        """A clearly better point, if the huge weight of an empty bin with a mean near 0 is hiding one."""
        if (f := self.likelihood.off_edge(self.f)) == self.f:
            return None
        moves = zip(self.p, self.step(f), self.bounds, strict=True)
        p = [min(max(value + change, lower), upper) for value, change, (lower, upper) in moves]
        return p if self.cost_at(p) < self.cost - math.sqrt(EPSILON) * (1 + self.cost) else None

    def gain(self) -> float:
        """bᵗB⁻¹b, the fall in cost that a step promises, over the parameters that no bound holds."""
        if not all(map(math.isfinite, self.b)):
            return math.inf
        L, kept, _ = self._factorise(self.likelihood, self._inward(self.free, self.b))
        z = solve_lower(L, [self.b[j] for j in kept])
        return dot(z, z)

    def distance(self) -> float:
        """√(bᵗB⁻¹b), scaled by the noise if that is estimated: the way to the optimum in standard errors."""
        gain, variance = self.gain(), self.likelihood.variance(self.f, self.dof)
        return math.sqrt(gain / variance if 0 < variance < math.inf else gain and math.inf)

    def is_optimum(self, tolerance: float) -> bool:
        """Whether the optimum is within `tolerance` standard errors, or too near for float64 to tell."""
        sizes = [self.f] + [
            [value * slope for slope in column] for value, column in zip(self.p, self.J, strict=True)
        ]
        rounding = 4 * EPSILON * sum(norm(self.likelihood.whiten(self.f, size)) for size in sizes)
        near = self.distance() <= tolerance or math.sqrt(self.gain()) <= rounding
        return near and not ((p := self.escape()) and self.cost - self.cost_at(p) > 2 * tolerance**2)

    def covariance(self, observed: bool = False) -> Matrix:
        """4.54: B⁻¹, or H⁻¹ if `observed`, scaled for the noise. A robust loss has one form for both.

        Bounds are ignored. A fixed parameter's variance is 0, and one that is not known is infinite.
        """
        likelihood, factor = self.likelihood.error_model(self.f, self.dof)
        return self._inverse(likelihood, factor, observed and likelihood is self.likelihood)

    def _inverse(self, likelihood: Likelihood, factor: float, observed: bool) -> Matrix:
        L, kept, undetermined = self._factorise(likelihood, self.free)
        T = invert_lower(L)  # T B Tᵗ = 1, so T H Tᵗ is well conditioned even where H is not
        middle = diagonal([1.0] * len(kept))
        if observed:
            first = self._curvature(multiply(T, [self.J[j] for j in kept]))
            second = transform(T, submatrix(self._bending(), kept))
            middle = invert([subtract(u, v) for u, v in zip(first, second, strict=True)])
        unknown = self.free if factor == math.inf else undetermined
        result = diagonal([math.inf if j in unknown else 0.0 for j in range(len(self.p))])
        for j, row in zip(kept, transform(transpose(T), middle), strict=True):
            for k, value in zip(kept, row, strict=True):
                if j not in unknown and k not in unknown:
                    result[j][k] = factor * value
        return result

    @property
    def E1(self) -> Vector:
        """E1 = √diag(B⁻¹): the errors if the weights are right as given."""
        return errors(self._inverse(self.likelihood, 1.0, observed=False))

    @property
    def E2(self) -> Vector:
        """E2 = E1 √(χ²/dof): the errors if the scatter of the residuals is the noise."""
        factor = self.cost / self.dof if self.dof > 0 else math.inf
        return errors(self._inverse(self.likelihood, factor, observed=False))


def errors(covariance: Matrix) -> Vector:
    """The standard errors, √diag(C)."""
    return [math.sqrt(row[j]) for j, row in enumerate(covariance)]


def correlation(covariance: Matrix) -> Matrix:
    """C_jk/(σ_j σ_k). A parameter whose error is 0 or unknown correlates only with itself."""
    sigma = errors(covariance)
    return [
        [1.0 if j == k else value and value / sigma[j] / sigma[k] for k, value in enumerate(row)]
        for j, row in enumerate(covariance)
    ]


def propagated(function: Curve, p: Vector, covariance: Matrix) -> Matrix:
    """G C Gᵗ: the covariance of functions of the parameters, such as ties, to first order."""
    steps = [
        min(1e-3 * error, 1e-6 * abs(value) or math.inf)
        for value, error in zip(p, errors(covariance), strict=True)
    ]
    return transform(transpose(central_differences(function, p, steps)), covariance)
