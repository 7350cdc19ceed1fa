"""The rule of equal accuracy: the peer is timed at the loosest tolerance that is accurate enough."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from workloads import Array, Workload, as_real

DISTANCE = 1e-3  # from the optimum, in standard errors
SHARE = 0.99  # of the fits
TOLERANCES = np.logspace(6, -14, 81)  # four to a decade


@dataclass(frozen=True, eq=False)
class Optimum:
    """The best values and their standard errors, a row for each fit."""

    values: Array
    errors: Array

    def share_reached(self, values: Array) -> float:
        """The share of fits with every parameter close enough. Rows beyond the optimum's are ignored."""
        close = np.abs(values[: len(self.values)] - self.values) <= DISTANCE * self.errors
        return float(close.all(axis=1).mean())


def find_optimum(workload: Workload) -> Optimum:
    """Fit each curve with SciPy, from its truth and as tightly as rounding allows."""
    values, errors = zip(*(_fit(workload, i) for i in range(len(workload.ys))), strict=True)
    return Optimum(np.array(values), np.array(errors))


def loosest_tolerance(solve: Callable[[float], Array], optimum: Optimum) -> float:
    """The first of `TOLERANCES` at which the values from `solve(tolerance)` are accurate enough."""
    best = 0.0
    for tolerance in TOLERANCES.tolist():
        best = max(best, optimum.share_reached(solve(tolerance)))
        if best >= SHARE:
            return tolerance
    raise ValueError(f"at best {best:.1%} of the fits end within {DISTANCE} standard errors of the optimum")


def _fit(workload: Workload, index: int) -> tuple[Array, Array]:
    truth, scales, y = workload.truths[index], workload.scales, workload.ys[index]

    # In units of the scales, SciPy's difference step suits even a narrow line on a large carrier.
    def residuals(u: Array) -> Array:
        return as_real(workload.model(workload.x, *(truth + scales * u)) - y) / workload.sigma

    fit = least_squares(residuals, np.zeros_like(truth), "3-point", ftol=1e-15, xtol=1e-15, gtol=1e-15)
    if not fit.success:
        raise RuntimeError(f"SciPy fails on curve {index} of {workload.name}: {fit.message}")
    return truth + scales * fit.x, scales * np.sqrt(np.diag(np.linalg.inv(fit.jac.T @ fit.jac)))
