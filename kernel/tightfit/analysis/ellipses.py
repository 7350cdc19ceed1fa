"""Regions of joint probability, and the axes along which errors are independent: equations 4.30 to 4.54."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from ..compiler import programs
from ..fitting.arrays import numbers
from ..fitting.calls.addresses import address
from ..fitting.parameters import by_name


def triangle(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """L and Q with rows = L Qᵗ and a positive diagonal. For rows of a root, L Lᵗ is their own covariance."""
    Q, upper = np.linalg.qr(rows.T)
    signs = np.sign(np.diag(upper))
    return upper.T * signs, Q * signs


def circle(points: int) -> np.ndarray:
    """Rows of (cos, sin), the last the same as the first."""
    if points < 4:
        raise ValueError(f"points must be 4 or more, not {points}")
    turn = np.arange(points) % (points - 1) * (math.tau / (points - 1))
    return np.column_stack([np.cos(turn), np.sin(turn)])


def _diagonalized(H: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """h, U and, for two parameters, θ."""
    H, h, U = np.ascontiguousarray(H), np.empty(len(H)), np.empty(H.shape)
    return h, U, programs.principal_axes()(address(H), address(h), address(U), len(H))


def _offsets(names: tuple[str, ...], centre: np.ndarray, point: Any) -> np.ndarray:
    """β = a − a*."""
    if by_name(point):
        if absent := [name for name in names if name not in point]:
            raise ValueError(f"the point has no value for {', '.join(absent)}")
        point = np.stack(np.broadcast_arrays(*(point[name] for name in names)), axis=-1)
    values = np.atleast_1d(numbers("the point", point)[0])
    if values.shape[-1] != len(names):
        raise ValueError(f"the point has shape {values.shape}; its last axis must hold {', '.join(names)}")
    return values - centre


@dataclass(frozen=True, eq=False)
class Ellipse:
    """The joint region βᵗHβ ≤ radius² of two parameters, whatever the others may be.

    y is the best-determined direction, at `angle` from the axis of the first parameter, and z lies across it.
    These depend on the units of the parameters; the region does not.
    """

    names: tuple[str, ...]
    center: np.ndarray
    probability: float
    radius: float
    _factor: np.ndarray = field(repr=False)  # lower triangular, with H⁻¹ = L Lᵗ

    @property
    def covariance(self) -> np.ndarray:
        return self._factor @ self._factor.T

    @property
    def information(self) -> np.ndarray:
        """H of 4.30."""
        inverse = solve_triangular(self._factor, np.eye(2), lower=True)
        return inverse.T @ inverse

    @property
    def angle(self) -> float:
        """θ of 4.37, in radians."""
        return _diagonalized(self.information)[2]

    @property
    def sigma_y(self) -> float:
        """4.39: the standard error along the short axis."""
        return 1 / math.sqrt(_diagonalized(self.information)[0][0])

    @property
    def sigma_z(self) -> float:
        """4.40: that along the long axis. A rotation keeps σ_y σ_z, even where H has lost its smaller h."""
        return float(self._factor[0, 0] / self.sigma_y * self._factor[1, 1])

    @property
    def semi_axes(self) -> tuple[float, float]:
        """A and B of 4.34: the short one and the long one."""
        return self.radius * self.sigma_y, self.radius * self.sigma_z

    @property
    def axes(self) -> np.ndarray:
        """The unit vectors of y and z, as rows. They keep the digits that cos θ loses near 90°."""
        U = _diagonalized(self.information)[1]
        return U * math.copysign(1, U[0] @ (math.cos(self.angle), math.sin(self.angle)))

    def outline(self, points: int = 101) -> np.ndarray:
        """A closed line, with a row for each point."""
        return self.center + self.radius * circle(points) @ self._factor.T

    def contains(self, point: Any) -> Any:
        """Whether a pair of values lies inside. It may be a dict by name, or many pairs as rows."""
        beta, L = _offsets(self.names, self.center, point), self._factor
        first = beta[..., 0] / L[0, 0]
        inside = np.hypot(first, (beta[..., 1] - L[1, 0] * first) / L[1, 1]) <= self.radius
        return inside if inside.ndim else bool(inside)


@dataclass(frozen=True, eq=False)
class PrincipalAxes:
    """U H Uᵗ = diag(h), of 4.48, for the free parameters. The rows of U are the axes, the shortest first."""

    names: tuple[str, ...]
    center: np.ndarray
    U: np.ndarray
    h: np.ndarray

    @property
    def errors(self) -> np.ndarray:
        """4.52: the standard errors along the axes, which are independent."""
        return 1 / np.sqrt(self.h)

    def coordinates(self, point: Any) -> np.ndarray:
        """γ = Uβ, of 4.45. The point is a sequence or a dict by name, or many as rows."""
        return _offsets(self.names, self.center, point) @ self.U.T

    def likelihood(self, point: Any) -> Any:
        """𝓛/𝓛_max = exp(−½ βᵗHβ) = exp(−½ γᵗhγ), of 4.44 and 4.46."""
        return np.exp(-0.5 * np.square(self.coordinates(point) / self.errors).sum(axis=-1))


def principal_axes(names: tuple[str, ...], centre: np.ndarray, rows: np.ndarray) -> PrincipalAxes:
    """From those parameters' rows of a root. A second rotation recovers what forming H rounded away."""
    U = np.eye(len(names))
    inverse = solve_triangular(triangle(rows)[0], U, lower=True)
    for _ in range(2):
        turned = inverse @ U.T
        h, rotation, _ = _diagonalized(turned.T @ turned)
        U = rotation @ U
    return PrincipalAxes(names, centre, U, h)
