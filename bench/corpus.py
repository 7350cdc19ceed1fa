"""A seeded corpus of everyday fits from good and bad starts, and a check of answers that uses NumPy alone.

A cell is a model, a kind of start, a likelihood, and whether there are bounds. Its fits differ in their
truth, their scale, their noise and their start.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq, least_squares
from scipy.special import xlogy

import tightfit as tf

STARTS = "good", "poor", "ones", "zero amplitude", "symmetric"
LIKELIHOODS = "normal", "poisson", "binomial", "huber", "cauchy"
KNEES, TRIALS, NOISE = {"huber": 1.345, "cauchy": 2.385}, 1000, 0.01
CLIPPED_VARIANCE = 0.5160585509617133  # E[min(z², 1)]
L, exp, sin, cos = np.linspace, np.exp, np.sin, np.cos


class Model(NamedTuple):
    """Its curve lies between 0.1 and 0.9, so that it can be a probability.

    `kinds` has a letter for each parameter: an amplitude, the offset, a scale, or a place. A place is known
    to within its `reach`. In a symmetric start, like terms are alike and angles are 0.
    """

    function: Callable[..., Any]
    x: np.ndarray
    kinds: str
    truth: tuple[float, ...]
    symmetric: tuple[float, ...]
    reach: tuple[float, ...] = ()

    def having(self, kinds: str) -> np.ndarray:
        return np.array([kind in kinds for kind in self.kinds])


def bell(x: Any, m: float, s: float) -> Any:
    return exp(-(((x - m) / s) ** 2) / 2)


def two_peaks(x: Any, a: float, m: float, s: float, b: float, n: float, t: float, c: float) -> Any:
    return a * bell(x, m, s) + b * bell(x, n, t) + c


# fmt: off
MODELS = {
    "decay": Model(lambda x, a, t, c: a * exp(-x / t) + c,
                   L(0, 5, 60), "aso", (0.6, 1.3, 0.15), (0.4, 2.5, 0.4)),
    "two decays": Model(lambda x, a, t, b, u, c: a * exp(-x / t) + b * exp(-x / u) + c,
                        L(0, 10, 150), "asaso", (0.35, 0.4, 0.3, 2.5, 0.12), (0.3, 1, 0.3, 1, 0.1)),
    "Gaussian": Model(lambda x, a, m, s, c: a * bell(x, m, s) + c,
                      L(-5, 5, 80), "apso", (0.6, 0.7, 0.9, 0.15), (0.5, 0, 2, 0.2), (0.9,)),
    "Lorentzian": Model(lambda x, a, m, g, c: a / (1 + ((x - m) / g) ** 2) + c,
                        L(-5, 5, 80), "apso", (0.6, 0.5, 0.7, 0.15), (0.5, 0, 2, 0.2), (0.7,)),
    "logistic": Model(lambda x, a, m, w, c: a / (1 + exp(-(x - m) / w)) + c,
                      L(-5, 5, 80), "apso", (0.6, 0.8, 0.6, 0.15), (0.5, 0, 2, 0.2), (0.6,)),
    "power law": Model(lambda x, a, b, c: a * x**b + c,
                       L(0.05, 1, 60), "aso", (0.6, 1.6, 0.15), (0.4, 0, 0.4)),
    "sine": Model(lambda x, a, w, phi, c: a * sin(w * x + phi) + c,
                  L(0, 10, 80), "appo", (0.3, 1.3, 0.6, 0.5), (0.3, 1.2, 0, 0.5), (0.15, 1)),
    "ring": Model(lambda x, a, t, w, phi, c: a * exp(-x / t) * cos(w * x + phi) + c,
                  L(0, 10, 100), "asppo", (0.3, 4, 2, 0.4, 0.5), (0.3, 10, 1.9, 0, 0.5), (0.2, 1)),
    "stretched": Model(lambda x, a, t, b, c: a * exp(-((x / t) ** b)) + c,
                       L(0.02, 8, 80), "asso", (0.6, 1.4, 0.8, 0.15), (0.4, 4, 1, 0.4)),
    "saturation": Model(lambda x, a, k, c: a * x / (k + x) + c,
                        L(0.1, 10, 40), "aso", (0.6, 1.8, 0.15), (0.4, 5, 0.4)),
    "two peaks": Model(two_peaks, L(-6, 6, 120), "apsapso",
                       (0.6, -1.6, 0.7, 0.4, 1.5, 0.8, 0.15), (0.4, 0, 1.5, 0.4, 0, 1.5, 0.2), (0.7, 0.8)),
    "mixing angle": Model(lambda x, a, t, c: a * (cos(t) ** 2 * exp(-5 * x) + sin(t) ** 2 * exp(-x)) + c,
                          L(0, 2, 60), "apo", (0.6, 0.7, 0.15), (0.5, np.pi / 2, 0.2), (0.7,)),
}
UNTUNED = {  # no threshold of the solver was chosen with these in view
    "Hill": Model(lambda x, a, k, n, c: a / (1 + (k / x) ** n) + c,
                  np.geomspace(0.03, 30, 50), "asso", (0.6, 1.2, 1.7, 0.15), (0.4, 1, 1, 0.4)),
    "gamma pulse": Model(lambda x, a, m, n, c: a * (x / m) ** n * exp(n - n * x / m) + c,
                         L(0.05, 12, 90), "apso", (0.6, 2.5, 3, 0.15), (0.4, 6, 1, 0.2), (1.4,)),
    "dispersion": Model(lambda x, a, m, g, c: a * (x - m) / g / (1 + ((x - m) / g) ** 2) + c,
                        L(-6, 6, 90), "apso", (0.6, 0.4, 0.9, 0.5), (0.5, 0, 2, 0.5), (0.9,)),
}
# fmt: on


class Fit(NamedTuple):
    model: Model
    likelihood: str
    y: np.ndarray
    truth: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    scale: float
    best: np.ndarray  # the optimum that SciPy finds from the truth

    def curve(self, p: np.ndarray) -> np.ndarray:
        return self.model.function(self.model.x, *p)

    def robust_scale(self, p: np.ndarray) -> float:
        r, dof = self.y - self.curve(p), len(self.y) - len(p)
        excess = lambda log: np.minimum((r / exp(log)) ** 2, 1).sum() - dof * CLIPPED_VARIANCE
        return float(exp(brentq(excess, -200, 200))) if self.likelihood in KNEES else 1.0

    def residuals(self, p: np.ndarray, s: float) -> np.ndarray:
        """Their squares add up to the cost. Impossible means are clipped, to give SciPy a way out."""
        f, y = self.curve(p), self.y
        deviance = lambda y, mean: 2 * (mean - y + xlogy(y, y / mean))
        if self.likelihood == "normal":
            return (y - f) / abs(self.scale)
        if self.likelihood == "poisson":
            f = np.maximum(f, 1e-9)
            square = deviance(y, f)
        elif self.likelihood == "binomial":
            f = TRIALS * np.clip(f, 1e-9, 1 - 1e-9)
            square = deviance(y, f) + deviance(TRIALS - y, TRIALS - f)
        else:
            u, k = abs(y - f) / s, KNEES[self.likelihood]
            huber = np.where(u < k, u * u, k * (2 * u - k))
            square = huber if self.likelihood == "huber" else k * k * np.log1p((u / k) ** 2)
        return np.sign(y - f) * np.sqrt(np.maximum(square, 0))

    def cost(self, p: np.ndarray, s: float) -> float:
        return float(np.sum(self.residuals(p, s) ** 2))

    def variance(self, p: np.ndarray) -> float:
        """The rise in cost over one standard error."""
        return self.cost(p, 1) / (len(self.y) - len(p)) if self.likelihood == "normal" else 1.0

    def is_best(self, p: np.ndarray) -> bool:
        s = self.robust_scale(self.best)
        return bool(self.cost(p, s) <= self.cost(self.best, s) + 0.05 * self.variance(self.best))

    def root_of_covariance(self, p: np.ndarray) -> np.ndarray:
        """From derivatives by a complex step, and the singular values of √w J."""
        f, r = self.curve(p), self.y - self.curve(p)
        steps = 1e-30 * np.where(p == 0, 1, abs(p))
        J = np.array([self.curve(p + 1j * step).imag for step in np.diag(steps)]).T / steps
        dof = len(f) - len(p)
        if self.likelihood in KNEES:
            u = r / (KNEES[self.likelihood] * self.robust_scale(p))
            share = 1 / np.maximum(abs(u), 1) if self.likelihood == "huber" else 1 / (1 + u * u)
            slope = abs(u) <= 1 if self.likelihood == "huber" else share * (2 * share - 1)
            K = 1 + len(p) / len(f) * slope.var() / slope.mean() ** 2
            variance = (K / slope.mean()) ** 2 * np.sum((share * r) ** 2) / dof
        else:
            variance = {"normal": r @ r / dof, "poisson": f, "binomial": f * (1 - f) / TRIALS}[
                self.likelihood
            ]
        J = J / np.sqrt(variance + 0 * f)[:, None]
        norms = np.hypot.reduce(J, axis=0)
        _, singular, axes = np.linalg.svd(J / norms, full_matrices=False)
        return axes.T / singular / norms[:, None]

    def passes_check(self, p: np.ndarray, errors: np.ndarray) -> bool:
        """The errors are right to 5%, and no nudge shows an optimum over a twentieth of an error away."""
        try:
            root, s = self.root_of_covariance(p), self.robust_scale(p)
        except np.linalg.LinAlgError, ValueError:
            return False
        if not np.allclose(errors, np.hypot.reduce(root, axis=1), rtol=0.05, atol=0):
            return False
        cost = lambda u: self.cost(np.clip(p + root @ u, self.lower, self.upper), s) / self.variance(p)
        axes = np.eye(len(p))
        slope = np.array([cost(1e-4 * u) - cost(-1e-4 * u) for u in axes])
        pairs = [u + sign * v for j, u in enumerate(axes) for v in axes[:j] for sign in (1, -1)]
        ways = [way / np.linalg.norm(way) for way in [*axes, *pairs, slope + 1e-300]]
        here = cost(0 * slope)
        return not any(cost(reach * way) < here - 0.05**2 for way in ways for reach in (-0.05, 0.05))

    def by_scipy(self, start: np.ndarray, **options: Any) -> tuple[bool, np.ndarray, int]:
        """`least_squares` as `curve_fit` calls it. Under a robust loss it is told the size of the noise."""
        bounds, plain = (self.lower, self.upper), np.isinf(self.lower).all()
        if self.likelihood in KNEES:
            options |= {"loss": self.likelihood, "f_scale": KNEES[self.likelihood]}
            residuals = lambda p: (self.y - self.curve(p)) / (NOISE * abs(self.scale))
        else:
            options |= {"method": "lm" if plain else "trf"}
            residuals = lambda p: self.residuals(p, 1)
        try:
            found = least_squares(residuals, start, bounds=bounds, **options)
        except ValueError, np.linalg.LinAlgError:
            return False, start, 1
        return found.success, found.x, found.njev or found.nfev // (len(start) + 1)


@cache
def draw(model: str, likelihood: str, bounded: bool, seed: int) -> Fit:
    """Robust fits have 5% outliers. Bounds keep amplitudes and scales positive, so the data are too."""
    m, rng = (MODELS | UNTUNED)[model], np.random.default_rng([seed, *f"{model} {likelihood}".encode()])
    truth = m.truth * rng.uniform(0.9, 1.1, len(m.truth))
    scale = {"poisson": 10 ** rng.uniform(3, 5), "binomial": 1.0}.get(likelihood, 10 ** rng.uniform(-4, 4))
    scale *= rng.choice([1, -1]) if likelihood not in ("poisson", "binomial") and not bounded else 1
    truth[m.having("ao")] *= scale
    f = m.function(m.x, *truth)
    if likelihood in ("poisson", "binomial"):
        y = rng.poisson(f) if likelihood == "poisson" else rng.binomial(TRIALS, f)
    else:
        wild = (rng.random(len(f)) < 0.05) & (likelihood in KNEES)
        y = f + NOISE * scale * rng.standard_normal(len(f)) * np.where(wild, 20, 1)
    lower = np.where(m.having("as") & bounded, 0.0, -np.inf)
    fit = Fit(m, likelihood, y.astype(float), truth, lower, np.full(len(truth), np.inf), scale, truth)
    for _ in range(4 if likelihood in KNEES else 1):
        s = fit.robust_scale(fit.best)
        scaled = lambda u, s=s, fit=fit: fit.residuals(u * abs(truth), s)
        found = least_squares(scaled, fit.best / abs(truth), bounds=(lower, np.inf), ftol=1e-12, xtol=1e-12)
        fit = fit._replace(best=found.x * abs(truth))
    return fit


def start_of(fit: Fit, kind: str, seed: int) -> np.ndarray:
    """A poor start has amplitudes and offsets of 1, places within their reach, the rest within 3 times."""
    m, rng = fit.model, np.random.default_rng([seed, *kind.encode()])
    u, places, linear = rng.uniform(-1, 1, len(fit.truth)), m.having("p"), m.having("ao")
    if kind == "ones":
        return np.ones(len(u))
    if kind == "symmetric":
        return np.where(linear, fit.scale, 1) * m.symmetric
    start = fit.truth * (3**u if kind == "poor" else 1 + 0.2 * u)
    start[places] = fit.truth[places] + u[places] * m.reach * (1 if kind == "poor" else 0.2)
    if kind == "poor":
        start[linear] = 1
    if kind == "zero amplitude":
        start[m.having("a")] = 0
    return start


class Tally(NamedTuple):
    best: int = 0  # a success at the best optimum
    local: int = 0  # a success at another, true optimum
    failed: int = 0
    false: int = 0  # a success that fails the check
    passes: int = 0

    def __add__(self, other: Any) -> Tally:
        return Tally(*(a + b for a, b in zip(self, other, strict=True)))

    @property
    def fits(self) -> int:
        return sum(self[:4])


@cache
def fitter(model: str, likelihood: str, bounded: bool, derivatives: str, **options: Any) -> tf.Fitter:
    m = (MODELS | UNTUNED)[model]
    names = m.function.__code__.co_varnames[1:]
    bounds = {name: (0, None) for name, kind in zip(names, m.kinds, strict=True) if bounded and kind in "as"}
    options |= {"loss" if likelihood in KNEES else "noise": likelihood, "derivatives": derivatives}
    return tf.Fitter(
        m.function, m.x, bounds=bounds, trials=TRIALS if likelihood == "binomial" else None, **options
    )


def attempt(solver: str, model: str, start: str, likelihood: str, bounded: bool, seed: int) -> Tally:
    """`solver` is "exact", "central" or "SciPy". SciPy's errors are not checked, only its point."""
    with np.errstate(all="ignore"):
        fit = draw(model, likelihood, bounded, seed)
        first = start_of(fit, start, seed)
        if solver == "SciPy":
            ok, values, passes = fit.by_scipy(first)
            return Tally(*((1, 0, 0) if ok and fit.is_best(values) else (0, ok, not ok)), 0, passes)
        result = fitter(model, likelihood, bounded, solver).fit(fit.y, first)
        if not result.ok:
            return Tally(failed=1, passes=result.evaluations)
        if not fit.passes_check(result.values, result.errors):
            return Tally(false=1, passes=result.evaluations)
        best = fit.is_best(result.values)
        return Tally(best, not best, passes=result.evaluations)


def tally(solver: str, model: str, start: str, likelihood: str, bounded: bool, seeds: int) -> Tally:
    return sum((attempt(solver, model, start, likelihood, bounded, seed) for seed in range(seeds)), Tally())
