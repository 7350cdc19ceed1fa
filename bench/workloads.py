"""Seeded fitting problems on which solvers are timed: `WORKLOADS[name]()` builds one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.inexact]


@dataclass(frozen=True, eq=False)
class Workload:
    """Many curves of one model on one x. `ys`, `starts` and `truths` have a row for each fit."""

    name: str
    model: Callable[..., Array]
    x: Array  # (points,) or (predictors, points)
    sigma: float  # of a real number, or of each part of a complex one
    ys: Array
    starts: Array
    truths: Array
    scales: Array  # for each parameter, a change that alters the curve markedly

    def first(self, fits: int) -> Workload:
        return replace(self, ys=self.ys[:fits], starts=self.starts[:fits], truths=self.truths[:fits])


def as_real(values: Array) -> Array:
    """For solvers of real problems: along the last axis, the real parts and then the imaginary ones."""
    return np.concatenate([values.real, values.imag], axis=-1) if np.iscomplexobj(values) else values


def decay(x: Array, a: float, tau: float, c: float) -> Array:
    return a * np.exp(-x / tau) + c


def gauss(x: Array, a: float, m: float, s: float, c: float) -> Array:
    return _peak(x, a, m, s) + c


def lorentz(x: Array, a: float, m: float, g: float, c: float) -> Array:
    return a / (1 + ((x - m) / g) ** 2) + c


def ring(x: Array, a: float, tau: float, w: float, phi: float, c: float) -> Array:
    return a * np.exp(-x / tau) * np.cos(w * x + phi) + c


def spot(x: Array, a: float, mx: float, my: float, s: float, c: float) -> Array:
    return a * np.exp(-((x[0] - mx) ** 2 + (x[1] - my) ** 2) / (2 * s**2)) + c


def power_law(x: Array, a: float, b: float, c: float) -> Array:
    return a * x**b + c


def resonator(x: Array, f0: float, q: float, a_re: float, a_im: float, b_re: float, b_im: float) -> Array:
    return b_re + 1j * b_im + (a_re + 1j * a_im) / (1 + 2j * q * (x / f0 - 1))


# fmt: off
def three_peaks(
    x: Array,
    a1: float, m1: float, s1: float, a2: float, m2: float, s2: float, a3: float, m3: float, s3: float,
    c: float,
) -> Array:
    return _peak(x, a1, m1, s1) + _peak(x, a2, m2, s2) + _peak(x, a3, m3, s3) + c


def eight_peaks(
    x: Array,
    a1: float, m1: float, s1: float, a2: float, m2: float, s2: float, a3: float, m3: float, s3: float,
    a4: float, m4: float, s4: float, a5: float, m5: float, s5: float, a6: float, m6: float, s6: float,
    a7: float, m7: float, s7: float, a8: float, m8: float, s8: float,
    c: float,
) -> Array:
    return (
        _peak(x, a1, m1, s1) + _peak(x, a2, m2, s2) + _peak(x, a3, m3, s3) + _peak(x, a4, m4, s4)
        + _peak(x, a5, m5, s5) + _peak(x, a6, m6, s6) + _peak(x, a7, m7, s7) + _peak(x, a8, m8, s8) + c
    )
# fmt: on


def _peak(x: Array, a: float, m: float, s: float) -> Array:
    return a * np.exp(-(((x - m) / s) ** 2) / 2)


def simulate(
    name: str,
    model: Callable[..., Array],
    x: Array,
    truth: ArrayLike,
    sigma: float,
    *,
    fits: int = 1000,
    scales: ArrayLike | None = None,
    spread: ArrayLike = 0.0,
    near: ArrayLike | None = None,
) -> Workload:
    """Noisy curves whose parameters lie evenly within `spread` of `truth`.

    Each start is 10-20% of `scales` (by default the truth) from its own truth, or from `near`.
    """
    rng = np.random.default_rng(list(name.encode()))
    shape = (fits, np.size(truth))
    scales = np.abs(np.array(truth if scales is None else scales, float))
    truths = np.array(truth) + np.array(spread) * rng.uniform(-1, 1, shape)
    offsets = scales * rng.uniform(0.1, 0.2, shape) * rng.choice([-1, 1], shape)
    ys = np.array([model(x, *values) for values in truths])
    parts = ys.view(float)
    parts += rng.normal(0, sigma, parts.shape)
    starts = (truths if near is None else np.array(near)) + offsets
    return Workload(name, model, x, sigma, ys, starts, truths, scales)


def _peaks(name: str, model: Callable[..., Array], count: int, points: int) -> Workload:
    """Unequal peaks, about four widths apart. A centre's scale is its peak's width."""
    k = np.arange(count)
    heights, centres, widths = 6.0 + 2 * (k % 3), 4.0 * (k + 1), 0.9 + 0.2 * (k % 2)
    truth = np.append(np.column_stack([heights, centres, widths]), 1)
    scales = np.append(np.column_stack([heights, widths, widths]), 1)
    return simulate(name, model, np.linspace(0, 4 * (count + 1), points), truth, 0.2, fits=300, scales=scales)


_DECAY = (5, 1.3, 0.5)
_GAUSS = (10, 0.3, 1.1, 1)
_PIXELS = np.indices((7, 7), float).reshape(2, -1)

WORKLOADS: dict[str, Callable[[], Workload]] = {
    build.args[0]: build
    for build in [
        partial(simulate, "decay", decay, np.linspace(0, 5, 64), _DECAY, 0.05),
        partial(simulate, "gauss", gauss, np.linspace(-5, 5, 128), _GAUSS, 0.2),
        partial(simulate, "lorentz", lorentz, np.linspace(-5, 5, 256), (4, 0.2, 0.6, 1), 0.1),
        partial(
            simulate,
            "ring",
            ring,
            np.linspace(0, 10, 200),
            (1, 4, 3, 0.4, 0.5),
            0.03,
            scales=(1, 4, 0.6, 0.4, 0.5),  # the frequency starts 2-4% off
        ),
        partial(
            simulate, "spot", spot, _PIXELS, (100, 3, 3, 1.2, 10), 4, fits=20_000, spread=(0, 0.5, 0.5, 0, 0)
        ),
        partial(simulate, "gauss-100k", gauss, np.linspace(-5, 5, 100_000), _GAUSS, 0.2, fits=10),
        partial(simulate, "power-law", power_law, np.geomspace(0.1, 10, 100), (2, 1.5, 1), 0.1),
        partial(_peaks, "peaks-10", three_peaks, 3, 256),
        partial(_peaks, "peaks-25", eight_peaks, 8, 512),
        partial(
            simulate,
            "resonator",
            resonator,
            np.linspace(4.997, 5.003, 201),
            (5, 5000, -0.6, 0.3, 0.9, 0.2),
            0.01,
            scales=(0.001, 5000, 0.6, 0.3, 0.9, 0.2),  # the scale of f0 is the line width, f0 / q
        ),
        partial(simulate, "eight-points", decay, np.linspace(0, 5, 8), _DECAY, 0.05),
        partial(simulate, "poor-start", gauss, np.linspace(-5, 5, 128), _GAUSS, 0.2, near=(30, 1.5, 2.5, 0)),
    ]
}
