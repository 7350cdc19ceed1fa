"""Random traces for the ready models, over wide ranges of scale and position.

Each maker draws a truth for x from 0 to 1 and a signal of about 1. `draw` then changes the units of both, and
adds noise of a tenth of the signal (of the weakest part, where there are several).
"""

from functools import partial

import numpy as np

from tightfit import models


def between(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def sign(rng):
    return rng.choice([-1.0, 1.0])


def positions(rng, count):
    """`count` distinct values, even or not; then some are repeated, and some shuffled or reversed."""
    kind = rng.integers(4)
    u = np.linspace(0, 1, count)
    if kind == 1:
        u = u + rng.uniform(-0.5, 0.5, count) / count
    elif kind == 2:
        u = np.sort(rng.uniform(0, 1, count))
    u = np.repeat((u - u[0]) / (u[-1] - u[0]), rng.choice([1, 1, 1, 3]))
    return [u, u[::-1].copy(), rng.permutation(u)][rng.integers(3)]


class Units:
    """x = low + span u, and y is multiplied by `gain`."""

    def __init__(self, rng):
        self.span, self.gain = between(rng, 1e-9, 1e9), between(rng, 1e-12, 1e12)
        self.low = self.span * rng.choice([0, -0.5, sign(rng) * between(rng, 1, 1e6)])
        self.offset = self.gain * rng.choice([0, sign(rng) * between(rng, 0.1, 100)])
        self.count = int(between(rng, 50, 1000))
        self.u = positions(rng, self.count)

    def at(self, u):
        return self.low + self.span * u

    def keep_near_zero(self, low):
        """For models whose parameters refer to x = 0."""
        self.low = self.span * low


def polynomial(rng, units, degree):
    units.keep_near_zero(rng.uniform(-2, 2))
    return [units.gain * rng.normal() / units.span**power for power in range(degree + 1)]


def peak(rng, units, widest=0.25):
    width = between(rng, 2 / units.count, widest)
    return [sign(rng) * units.gain, units.at(rng.uniform(0.05, 0.95)), units.span * width, units.offset]


def pseudo_voigt(rng, units):
    *line, offset = peak(rng, units, 0.15)
    return [*line, rng.uniform(0, 1), offset]


def step(rng, units):
    amplitude, _, width, offset = peak(rng, units, 0.12)
    return [amplitude, units.at(rng.uniform(0.1, 0.9)), width, offset]


def rabi(rng, units):
    area, duration = rng.uniform(0.3, 1.5), between(rng, 5, units.count / 6) / units.span
    center = units.at(rng.uniform(0.3, 0.7))
    height = models.rabi(np.linspace(0, 2, 50), 1, 0, area, 1, 0).max()
    return [sign(rng) * units.gain / height, center, area / duration, duration, units.offset]


def exponential(rng, units):
    tau = between(rng, 3 / units.count, 1)
    if rng.uniform() < 0.2:
        units.u, tau = np.geomspace(1e-4, 1, units.count), between(rng, 1e-3, 1)
    elif rng.uniform() < 0.2:
        tau = -between(rng, 0.1, 1)
    units.keep_near_zero(abs(tau) * rng.choice([0, rng.uniform(-3, 3)]))
    amplitude = units.gain / np.ptp(np.exp(-units.at(units.u) / (tau * units.span)))
    return [sign(rng) * amplitude, tau * units.span, units.offset]


def double_exponential(rng, units):
    units.count = max(units.count, 150)
    units.u = positions(rng, units.count)
    units.keep_near_zero(0)
    slow = between(rng, 0.12, 0.4)
    fast = between(rng, 3 / units.count, slow / 5)
    first, second = (units.gain * sign(rng) * between(rng, 1, 3) for _ in range(2))
    return [first, fast * units.span, second, slow * units.span, units.offset]


def stretched_exponential(rng, units):
    tau = between(rng, 5 / units.count, 0.3)
    if rng.uniform() < 0.3:
        units.u, tau = np.geomspace(1e-5, 1, units.count), between(rng, 1e-3, 0.1)
    units.keep_near_zero(0)
    return [sign(rng) * units.gain, tau * units.span, between(rng, 0.5, 2), units.offset]


def sine(rng, units):
    units.keep_near_zero(rng.choice([0, -0.5, between(rng, 1, 1000)]))
    periods = rng.choice([between(rng, 0.5, 0.48 * units.count), rng.uniform(0.5, 0.48 * units.count)])
    return [units.gain, periods / units.span, rng.uniform(-np.pi, np.pi), units.offset]


def damped_sine(rng, units):
    tau = between(rng, 10 / units.count, 2)
    units.keep_near_zero(tau * rng.choice([0, rng.uniform(-2, 2)]))
    periods = between(rng, max(0.8, 0.4 / tau), 0.45 * units.count)
    amplitude = units.gain * np.exp(units.low / (tau * units.span))
    return [amplitude, periods / units.span, rng.uniform(-np.pi, np.pi), units.offset, tau * units.span]


def peaks(rng, units, count, shape, baseline):
    """Neighbours are at least 1.6 times the sum of their half widths apart."""
    units.count = max(units.count, 60 * count)
    units.u = positions(rng, units.count)
    units.keep_near_zero(rng.uniform(-5, 5))
    widths = np.array([between(rng, 2.5 / units.count, 0.18 / count) for _ in range(count)])
    gaps = 1.6 * (np.r_[widths[0], widths] + np.r_[widths, widths[-1]]) * np.r_[0.8, np.ones(count - 1), 0.8]
    centers = np.cumsum(gaps + (1 - gaps.sum()) * rng.dirichlet(np.ones(count + 1)))
    side, truth = sign(rng), []
    for center, width in zip(centers, widths / (1.1774 if shape == "gaussian" else 1), strict=False):
        truth += [side * units.gain * between(rng, 1, 4), units.at(center), units.span * width]
        truth += [rng.uniform(0, 1)] * (shape == "pseudo_voigt")
    floor = np.polynomial.Polynomial(rng.uniform(-1, 1, baseline + 1), domain=units.at(np.array([0, 1])))
    return [*truth, *(floor.convert().coef * units.gain + np.eye(baseline + 1)[0] * units.offset)]


def spot(rng, units):
    columns, rows = rng.integers(10, 48, 2)
    grid = np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, 1, rows))
    units.u = np.reshape(grid, (2, -1))
    if rng.uniform() < 0.25:
        units.u = rng.uniform(0, 1, units.u.shape)
    centers = units.at(rng.uniform(0.1, 0.9, 2))
    widths = [units.span * between(rng, 1 / side, 0.25) for side in (columns, rows)]
    return [sign(rng) * units.gain, *centers, *widths, units.offset]


def resonator(rng, units):
    units.keep_near_zero(between(rng, 2, 1e6))
    center, width = units.at(rng.uniform(0.1, 0.9)), units.span * between(rng, 2 / units.count, 0.4)
    amplitude, offset = np.array([units.gain, units.offset]) * np.exp(2j * np.pi * rng.uniform(size=2))
    return [
        amplitude.real,
        amplitude.imag,
        center,
        sign(rng) * center / (2 * width),
        offset.real,
        offset.imag,
    ]


MAKERS = {
    "line": partial(polynomial, degree=1),
    "polynomial4": partial(polynomial, degree=4),
    "exponential": exponential,
    "double_exponential": double_exponential,
    "stretched_exponential": stretched_exponential,
    "gaussian": peak,
    "lorentzian": peak,
    "pseudo_voigt": pseudo_voigt,
    "rabi": rabi,
    "step": step,
    "sine": sine,
    "damped_sine": damped_sine,
    "spot": spot,
    "resonator": resonator,
    "peaks2": partial(peaks, count=2, shape="gaussian", baseline=0),
    "peaks3_lorentzian_baseline1": partial(peaks, count=3, shape="lorentzian", baseline=1),
    "peaks2_pseudo_voigt_baseline2": partial(peaks, count=2, shape="pseudo_voigt", baseline=2),
}


def draw(name, seed):
    """x, y, the truth and the noise."""
    rng = np.random.default_rng(seed)
    units = Units(rng)
    truth = np.array(MAKERS[name](rng, units))
    x, noise = units.at(units.u), 0.1 * units.gain
    y = models.by_name(name)(x, *truth)
    y = y + noise * rng.standard_normal(len(y))
    if np.iscomplexobj(y):
        y += 1j * noise * rng.standard_normal(len(y))
    return x, y, truth, noise
