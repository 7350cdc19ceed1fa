"""One problem in the terms of `tightfit_reference`, which calls the user's function and no compiled code."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

import tightfit_reference as reference

from ..fitting.problem import Parts
from .noise import Noise, channels
from .propagation import known

PROFILE_STEPS = 30


class Audit:
    def __init__(self, parts: Parts, y: np.ndarray, values: np.ndarray) -> None:
        self.parts, self.noise, self.limits = parts, Noise(parts, y), parts.limits.pinned(values)
        self.bounds = list(zip(*self.limits, strict=True))
        self.estimated = parts.options.scale_errors or not (
            parts.weights.given or self.noise.kind != "normal"
        )
        self.likelihood, noise, priors = self._likelihood(), self.noise, parts.priors
        self.curve: Callable[[list[float]], list[float]] = partial(self._model, None)
        if noise.sigma_x is not None:
            x, sigma_x = noise.x[noise.kept].tolist(), noise.sigma_x[noise.kept].tolist()
            self.curve = reference.orthogonal.seen(
                self._model, x, noise.y.tolist(), sigma_x, noise.sigma.tolist()
            )
        if priors:
            self.curve = reference.with_parameters(self.curve, priors.places)
            self.likelihood = reference.WithPriors(
                self.likelihood, priors.mean.tolist(), priors.covariance.tolist(), self.estimated
            )

    def _model(self, moved: list[float] | None, p: list[float]) -> list[float]:
        """At the points of the fit, or with them moved to here."""
        x = self.parts.x.values
        if moved is not None:
            x = x.copy()
            x[self.noise.kept] = moved
        with np.errstate(all="ignore"):
            f = np.ravel(self.parts.model.function(x, *np.array(p)))[self.noise.kept]
        if np.iscomplexobj(self.noise.y):
            return channels(f.astype(complex)).ravel().tolist()
        return np.where(f.imag == 0, f.real, np.nan).tolist()

    def _likelihood(self) -> reference.Likelihood:
        noise, options, y = self.noise, self.parts.options, channels(self.noise.y)
        data, sigma = y.ravel().tolist(), noise.sigma.tolist() * len(y)
        if noise.read is not None:
            return reference.Camera(data, noise.read.tolist())
        if noise.kind == "poisson":
            return reference.Poisson(data)
        if noise.kind == "binomial":
            return reference.Binomial(data, noise.trials.tolist())
        if options.loss:
            loss = reference.Huber if options.loss == "huber" else reference.Cauchy
            return loss(data, sigma, self.estimated, options.loss_scale)
        if noise.covariance is None:
            return reference.Normal(data, sigma, self.estimated)
        return reference.Correlated(data, np.kron(np.eye(len(y)), noise.covariance).tolist(), self.estimated)

    def optimum(self, values: np.ndarray, start: np.ndarray | None) -> reference.Fit:
        """From the values under test; or from `start`, if that leads somewhere clearly better."""
        fit = reference.fit(self.curve, self.likelihood, values.tolist(), self.bounds, tolerance=1e-4)
        if start is None:
            return fit
        other = reference.fit(self.curve, self.likelihood, start.tolist(), self.bounds, tolerance=1e-4)
        return other if fit.at.cost_at(other.at.p) < fit.at.cost - 1e-6 * self.variance(fit.at) else fit

    def variance(self, at: reference.Expansion) -> float:
        """Of a weighted residual. The reference does not scale counts, so that is done here, by Pearson's."""
        if self.noise.kind == "normal" or not self.estimated or self.parts.priors:
            return at.likelihood.variance(at.f, at.dof)
        return math.hypot(*at.likelihood.residuals(at.f)) ** 2 / at.dof if at.dof > 0 else math.inf

    def covariance(self, at: reference.Expansion) -> np.ndarray:
        try:
            matrix = np.array(at.covariance(self.parts.options.information == "observed"))
        except ValueError:  # H is not positive definite
            return np.diag(np.where(self.parts.limits.free, np.inf, 0.0))
        return (
            matrix if self.noise.kind == "normal" or self.parts.priors else _times(matrix, self.variance(at))
        )

    def rises(self, at: reference.Expansion, covariance: np.ndarray) -> np.ndarray:
        """Those of `Verification`, at the points of βᵗHβ = 1 that are farthest along each parameter."""
        errors, variance = np.sqrt(np.diag(covariance)), self.variance(at)
        costs, (lower, upper) = np.full((2, len(errors), 2), np.nan), self.limits
        for j in np.flatnonzero(known(errors)):
            for side, sign in enumerate((-1, 1)):
                p = at.p + sign * covariance[j] / errors[j]
                inside = np.clip(p, lower, upper)
                if inside[j] == p[j]:
                    costs[0, j, side] = at.cost_at(p.tolist()) if (inside == p).all() else np.nan
                    costs[1, j, side] = self._profile(at, int(j), inside.tolist(), variance)
        return (costs - at.cost) / variance

    def _profile(self, best: reference.Expansion, j: int, p: list[float], variance: float) -> float:
        if best.cost_at(p) == math.inf:
            p = [*best.p[:j], p[j], *best.p[j + 1 :]]
        if best.cost_at(p) == math.inf:
            return math.inf
        bounds = [*self.bounds[:j], (p[j], p[j]), *self.bounds[j + 1 :]]
        at = reference.Expansion(self.curve, self.likelihood, p, bounds)
        for _ in range(PROFILE_STEPS):
            if at.gain() < 1e-3 * variance or not (better := reference.iterate(at)):
                break
            at = better
        return at.cost


def _times(matrix: np.ndarray, factor: float) -> np.ndarray:
    return np.multiply(matrix, factor, out=np.zeros_like(matrix), where=matrix != 0)
