"""Random traces for the ready models, over wide ranges of scale and position.

Each maker draws a truth for x from 0 to 1 and a signal of about 1. `draw` then changes the units of both, and
adds noise of a tenth of the signal (of the weakest part, where there are several).
"""

import inspect
import re
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

import tightfit as tf
from tightfit import models
from tightfit.models.names import from_text

SAME_OPTIMUM = 0.01  # in chi-square: a tenth of a standard error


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


def rabi(rng, units, long=False):
    area, duration = rng.uniform(0.3, 1.5), between(rng, 5, units.count / 6) / units.span
    if long:
        units.count = max(units.count, 100)
        units.u, area = positions(rng, units.count), rng.uniform(1.5, 3.5)
        duration = between(rng, 4 * area, units.count / 6) / units.span
    center = units.at(rng.uniform(0.3, 0.7))
    height = models.rabi(np.linspace(0, 3, 75), 1, 0, area, 1, 0).max()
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
        if shape == "voigt":
            truth[-1:] = 0.6 * truth[-1], 0.5 * truth[-1]
    floor = np.polynomial.Polynomial(rng.uniform(-1, 1, baseline + 1), domain=units.at(np.array([0, 1])))
    return [*truth, *(floor.convert().coef * units.gain + np.eye(baseline + 1)[0] * units.offset)]


def blend(rng, units):
    """A shoulder on a strong peak, and further off a peak or a dip that may be thirty times weaker."""
    units.count = max(units.count, 200)
    units.u = positions(rng, units.count)
    width, side, height = between(rng, 4 / units.count, 0.04), sign(rng), between(rng, 3, 30)
    main = 0.5 + side * rng.uniform(0.1, 0.25)
    centers = main, main + sign(rng) * width * rng.uniform(2.3, 3.5), 0.5 - side * rng.uniform(0.15, 0.4)
    heights = height, height * rng.uniform(0.2, 1), sign(rng) * between(rng, 1, height)
    widths = [units.span * width * between(rng, 0.8, 1.25) for _ in range(3)]
    parts = sorted(zip(units.at(np.array(centers)), units.gain * np.array(heights), widths, strict=True))
    return [*(value for center, a, width in parts for value in (a, center, width)), units.offset]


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
    level = units.offset or units.gain * rng.uniform(0.1, 1)  # with none, the delay is not determined
    amplitude, offset = np.array([units.gain, level]) * np.exp(2j * np.pi * rng.uniform(size=2))
    return [
        amplitude.real,
        amplitude.imag,
        center,
        sign(rng) * center / (2 * width),
        offset.real,
        offset.imag,
        rng.choice([0, rng.uniform(-2, 2), rng.uniform(-0.1, 0.1) * units.count]) / units.span,
    ]


def voigt(rng, units):
    amplitude, center, width, offset = peak(rng, units, 0.12)
    share = rng.uniform(0.2, 0.8)
    return [amplitude, center, share * width, (1 - share) * 1.5 * width, offset]


def exponential_gaussian(rng, units):
    amplitude, _, width, offset = peak(rng, units, 0.05)
    center, ratio = units.at(rng.uniform(0.25, 0.75)), sign(rng) * between(rng, 0.7, 4)
    height = models.exponential_gaussian(np.linspace(-3, 3, 61), 1, 0, 1, ratio, 0).max()
    return [amplitude / height, center, width, ratio * width, offset]


def fano(rng, units):
    _, center, width, offset = peak(rng, units, 0.1)
    asymmetry = sign(rng) * between(rng, 0.1, 5)
    return [units.gain / (1 + asymmetry**2), center, width, asymmetry, offset]


def power_law(rng, units):
    first = between(rng, 0.003, 0.3)
    if rng.uniform() < 0.3:
        units.u = (np.geomspace(first, 1 + first, units.count) - first).clip(0, 1)
    exponent = sign(rng) * between(rng, 0.3, 3)
    units.keep_near_zero(0 if exponent > 0 and rng.uniform() < 0.5 else first)
    curve = np.sort(units.at(units.u) ** exponent)
    return [sign(rng) * units.gain / np.ptp(curve[2:-2]), exponent, units.offset]


def randomized_benchmarking(rng, units):
    units.span, units.low = units.count * between(rng, 1, 100), rng.choice([0, 1])
    return [
        sign(rng) * units.gain,
        np.exp(-1 / (units.span * between(rng, 3 / units.count, 1))),
        units.offset,
    ]


def rotated_spot(rng, units):
    *line, _, _, offset = spot(rng, units)
    narrow = units.span * between(rng, 0.07, 0.12)
    widths = rng.permutation([narrow, narrow * rng.uniform(1.3, 3)])
    return [*line, *widths, rng.uniform(-np.pi / 4, np.pi / 4), offset]


def pixel_spot(rng, units):
    side = rng.integers(7, 30)
    units.span, units.low, units.u = side - 1, rng.choice([0, 500]), grid("spot", side * side)
    centers, widths = units.at(rng.uniform(0.2, 0.8, 2)), [between(rng, 0.6, 0.2 * side) for _ in range(2)]
    return [sign(rng) * 1.5 * units.gain, *centers, *widths, units.offset]


def sum_of(rng, units, parts):
    """Peaks from left to right, on whatever else. `parts` has a letter for each term."""
    units.count = max(units.count, 200)
    units.u = positions(rng, units.count)
    units.keep_near_zero(rng.choice([0, rng.uniform(-0.2, 0.2)]))
    centers, truth = iter(np.linspace(0, 1, 2 * sum(map(parts.count, "gsf")) + 1)[1::2]), []
    frequencies = iter(np.cumsum(rng.uniform(3, 30, 2)))
    for part in parts:
        size = sign(rng) * units.gain * between(rng, 1, 5)
        if part in "gsf":
            truth += [
                size,
                units.at(next(centers) + rng.uniform(-0.1, 0.1)),
                units.span * between(rng, 0.012, 0.04),
            ]
        if part == "f":
            truth[-3] = 0.5 * abs(size)
            truth += [sign(rng) * between(rng, 0.5, 2)]
        elif part == "e":
            truth += [3 * size, units.span * between(rng, 0.1, 0.5)]
        elif part == "w":
            truth += [abs(size), next(frequencies) / units.span, rng.uniform(-3, 3)]
        elif part == "x":
            truth += [3 * size / units.span]
    return [*truth, units.offset, *[rng.uniform(-5, 5) * units.gain / units.span] * ("l" in parts)]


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
    "rabi, long pulses": partial(rabi, long=True),
    "step": step,
    "sine": sine,
    "damped_sine": damped_sine,
    "spot": spot,
    "resonator": resonator,
    "voigt": voigt,
    "exponential_gaussian": exponential_gaussian,
    "fano": fano,
    "power_law": power_law,
    "randomized_benchmarking": randomized_benchmarking,
    "rotated_spot": rotated_spot,
    "pixel_spot": pixel_spot,
    "peaks2_voigt": partial(peaks, count=2, shape="voigt", baseline=0),
    "gaussian + lorentzian + line": partial(sum_of, parts="ggl"),
    "gaussian + exponential": partial(sum_of, parts="ge"),
    "gaussian + a*x": partial(sum_of, parts="gx"),
    "gaussian + fano": partial(sum_of, parts="gf"),
    "sine + sine": partial(sum_of, parts="ww"),
    "sine + exponential": partial(sum_of, parts="we"),
    "step + step": partial(sum_of, parts="ss"),
    "peaks2": partial(peaks, count=2, shape="gaussian", baseline=0),
    "peaks3, blended": blend,
    "peaks3_lorentzian_baseline1": partial(peaks, count=3, shape="lorentzian", baseline=1),
    "peaks2_pseudo_voigt_baseline2": partial(peaks, count=2, shape="pseudo_voigt", baseline=2),
}


TESTED = [
    name for name in MAKERS if name not in ("peaks2_voigt", "gaussian + fano")
]  # `bench` takes them all


def model_of(name):
    return from_text(name.partition(",")[0])


def draw(name, seed):
    """x, y, the truth and the noise."""
    rng = np.random.default_rng(seed)
    units = Units(rng)
    truth = np.array(MAKERS[name](rng, units))
    x, noise = units.at(units.u), 0.1 * units.gain
    y = model_of(name)(x, *truth)
    y = y + noise * rng.standard_normal(len(y))
    if np.iscomplexobj(y):
        y += 1j * noise * rng.standard_normal(len(y))
    return x, y, truth, noise


_drawn = lru_cache(maxsize=300)(draw)  # each case serves for several kinds of noise


@cache
def names_of(name):
    return tuple(inspect.signature(model_of(name)).parameters)[1:]


def observe(name, seed, noise):
    """x, y, the truth and the options of a fit, for a kind of noise in NOISES."""
    x, y, truth, sigma = _drawn(name, seed)
    rng, names, curve = np.random.default_rng([seed, 1]), names_of(name), model_of(name)(x, *truth)
    wild = rng.uniform(size=len(y)) < 0.03
    jumps = wild * sigma * rng.uniform(30, 1000, len(y)) * rng.choice([-1, 1, 1], len(y))
    if noise == "normal":
        return x, y, truth, {}
    if noise == "sigma":
        scale = np.exp(rng.uniform(-1, 0.5, len(y))) + abs(jumps) / sigma
        return x, curve + (y - curve) * scale, truth, {"sigma": sigma * scale}
    if noise in ("huber", "cauchy"):
        return x, y + jumps, truth, {"loss": noise} | ({"sigma": sigma} if seed % 2 else {})
    ratio = np.ptp(curve) / sigma
    floor, rise = (between(rng, 0.5, 50), 2 * ratio**2) if noise == "poisson" else (0.05, 0.9)
    factor = rise / np.ptp(curve)
    truth = truth * [
        factor if each.startswith(("amplitude", "offset", "slope", "curv")) or each == "a" else 1
        for each in names
    ]
    truth[names.index("offset")] += floor - factor * curve.min()
    mean = model_of(name)(x, *truth)
    if noise == "poisson":
        return x, rng.poisson(mean), truth, {"noise": noise}
    trials = np.ceil(ratio**2 * np.exp(rng.uniform(-1.5, 0.5, len(y))))
    return x, rng.binomial(trials.astype(int), mean), truth, {"noise": noise, "trials": trials}


NOISES = "normal", "sigma", "poisson", "binomial", "huber", "cauchy"


def tell(name, seed, x, truth):
    """Random bounds about the truth, fixed values, and a partial start."""
    rng, bounds, fixed, start = np.random.default_rng([seed, 2]), {}, {}, {}
    for each, value in zip(names_of(name), truth, strict=True):
        lot, (below, above) = rng.uniform(), np.exp(rng.uniform(np.log(0.3), np.log(10), 2))
        if lot < 0.1:
            fixed[each] = value
        elif lot < 0.2:
            start[each] = value
        elif lot < 0.5 and each.startswith("center"):
            bounds[each] = value - 0.2 * below * np.ptp(x), value + 0.2 * above * np.ptp(x)
        elif lot < 0.5 and each.startswith(("phase", "angle")):
            bounds[each] = value - below, value + above
        elif lot < 0.5 and value:
            ends = (0, np.inf) if lot < 0.3 else (1 / (1 + below), 1 + above)
            bounds[each] = tuple(sorted(value * end for end in ends))
    return {"bounds": bounds, "fixed": fixed}, start


def noises_of(name):
    """Counts are real, and a polynomial has no offset to lift it above 0."""
    return [noise for noise in NOISES if "offset" in names_of(name) or noise not in ("poisson", "binomial")]


def reaches(name, seed, noise, told):
    """Whether the fit with no start finds the optimum that the truth leads to. None if there is none."""
    x, y, truth, options = observe(name, seed, noise)
    limits, start = tell(name, seed, x, truth) if told else ({"fixed": {}}, {})
    if len(limits["fixed"]) == len(truth):
        return None
    fitter, sigma = tf.Fitter(model_of(name), x, **options, **limits), _drawn(name, seed)[3]
    best, result = fitter.fit(y, truth), fitter.fit(y, start or None)
    if not (best.ok and result.ok):
        return False if best.ok else None
    if "loss" in options and "sigma" not in options:  # the costs have different scales
        return bool(np.abs(result.curve() - best.curve()).max() < 0.5 * sigma)
    return result.chi_square < best.chi_square + SAME_OPTIMUM * (sigma**2 if noise == "normal" else 1)


def outcomes(name, noise, told, cases):
    found = (reaches(name, seed, noise, told) for seed in range(cases))
    return [each for each in found if each is not None]


class Case(NamedTuple):
    """x runs from 0 to 1. A good start is off by 10 to 20% of `scales`: a place by that much of its width."""

    truth: tuple[float, ...]
    scales: tuple[float, ...]
    sizes: tuple[int, int] = (50, 1000)


TYPICAL = {
    "line": Case((1, 2), (1, 2)),
    "polynomial3": Case((1, 2, -3, 2), (1, 2, 3, 2)),
    "exponential": Case((1, 0.25, 0.5), (1, 0.25, 0.5)),
    "double_exponential": Case((2, 0.04, 2, 0.3, 0.5), (2, 0.04, 2, 0.3, 0.5), (100, 1000)),
    "stretched_exponential": Case((1, 0.2, 0.8, 0.5), (1, 0.2, 0.8, 0.5)),
    "gaussian": Case((1, 0.45, 0.07, 0.5), (1, 0.07, 0.07, 0.5)),
    "lorentzian": Case((1, 0.45, 0.07, 0.5), (1, 0.07, 0.07, 0.5)),
    "pseudo_voigt": Case((1, 0.45, 0.07, 0.5, 0.5), (1, 0.07, 0.07, 0.5, 0.5)),
    "rabi": Case((2, 0.45, 0.09, 8, 0.5), (2, 0.04, 0.09, 8, 0.5)),
    "step": Case((1, 0.45, 0.05, 0.5), (1, 0.05, 0.05, 0.5)),
    "sine": Case((1, 5.3, 1, 0.5), (1, 1, 1, 0.5)),
    "damped_sine": Case((1, 5.3, 1, 0.5, 0.5), (1, 1, 1, 0.5, 0.5)),
    "spot": Case((1, 0.45, 0.55, 0.15, 0.18, 0.5), (1, 0.15, 0.18, 0.15, 0.18, 0.5), (7 * 7, 32 * 32)),
    "resonator": Case((0.8, 0.6, 0.45, 3, 0.5, 0.5, 0.2), (0.8, 0.6, 0.075, 3, 0.5, 0.5, 0.2)),
    "voigt": Case((1, 0.45, 0.05, 0.04, 0.5), (1, 0.07, 0.05, 0.04, 0.5)),
    "exponential_gaussian": Case((2, 0.4, 0.05, 0.1, 0.5), (2, 0.05, 0.05, 0.1, 0.5)),
    "fano": Case((0.5, 0.45, 0.05, 1.5, 0.5), (0.5, 0.05, 0.05, 1.5, 0.5)),
    "power_law": Case((1, 2, 0.5), (1, 2, 0.5)),
    "randomized_benchmarking": Case((1, 0.02, 0.5), (1, 0.02, 0.5)),
    "rotated_spot": Case(
        (1, 0.45, 0.55, 0.24, 0.12, 0.4, 0.5), (1, 0.15, 0.15, 0.24, 0.12, 1, 0.5), (7 * 7, 32 * 32)
    ),
    "pixel_spot": Case((1.5, 3.2, 2.9, 1.1, 1.3, 0.5), (1.5, 1, 1, 1.1, 1.3, 0.5), (7 * 7, 32 * 32)),
    "peaks2": Case((1, 0.3, 0.05, 2, 0.7, 0.06, 0.5), (1, 0.05, 0.05, 2, 0.06, 0.06, 0.5), (100, 1000)),
    "peaks3_lorentzian_baseline1": Case(
        (1, 0.2, 0.03, 2, 0.5, 0.04, 1.5, 0.8, 0.03, 0.5, 0.5),
        (1, 0.03, 0.03, 2, 0.04, 0.04, 1.5, 0.03, 0.03, 0.5, 0.5),
        (100, 1000),
    ),
}


def grid(name, count):
    if name.endswith("spot"):
        if name == "pixel_spot":
            return np.indices((round(count**0.5),) * 2, float).reshape(2, -1)
        side = np.linspace(0, 1, round(count**0.5))
        return np.reshape(np.meshgrid(side, side), (2, -1))
    return np.linspace(0, 1, count)


def _noise(name, count, traces):
    """x, a typical curve, and noise of 1 for it."""
    x = grid(name, count)
    curve = model_of(name)(x, *TYPICAL[name].truth)
    z = np.random.default_rng(0).standard_normal((2, traces, len(curve)))
    return x, curve, z[0] + 1j * z[1] if np.iscomplexobj(curve) else z[0]


def false_alarms(name, count, traces, **options):
    x, _, noise = _noise(name, count, traces)
    return tf.Fitter(model_of(name), x, **options).fit_many(3 + noise).ok.mean()


def _rest(name, x, curve):
    """The nearest curve that lacks the feature, or one of several."""
    if name == "resonator":  # a cable alone is no feature
        cables = np.exp(2j * np.pi * np.linspace(-1, 1, 401)[:, None] * x)
        return max((cable * np.mean(curve / cable) for cable in cables), key=np.linalg.norm)
    truth, names = TYPICAL[name].truth, names_of(name)
    others = [np.array(names) != each for each in names if re.fullmatch("amplitude[0-9]", each)]
    misses = [least_squares(lambda p, k=k: model_of(name)(x, *p * k) - curve, truth).fun for k in others]
    return curve + min(misses, key=np.linalg.norm) if misses else curve.mean()


def is_undetermined(name, x, y, starts):
    """Whether SciPy's best optimum from these starts leaves some parameter free over many times its size."""
    with np.errstate(all="ignore"):
        miss = lambda p: (model_of(name)(x, *p) - y).view(float)
        fits = [least_squares(miss, start, method="lm", ftol=1e-12, max_nfev=2000) for start in starts]
    best = min(fits, key=lambda fit: fit.cost)
    return np.linalg.svd(best.jac * abs(starts[0]), compute_uv=False)[-1] < 1 / 30


def at_eight_sigmas(name, count, traces):
    """The shares of traces that are not taken for noise, that are ok, and that no fit could determine.

    Where there are several features, the weakest has 8 sigmas.
    """
    x, curve, noise = _noise(name, count, traces)
    gain = 8 / np.linalg.norm(curve - _rest(name, x, curve))
    factors = [gain if each.startswith(("amplitude", "offset", "slope")) else 1 for each in names_of(name)]
    ys, truth = gain * curve + noise, np.multiply(TYPICAL[name].truth, factors)
    results = tf.Fitter(model_of(name), x).fit_many(ys)
    found = [k for k in np.flatnonzero(~results.ok) if "No feature" not in results[k].message]
    hopeless = sum(is_undetermined(name, x, ys[k], [truth, results.values[k]]) for k in found)
    return results.ok.mean() + len(found) / traces, results.ok.mean(), hopeless / traces
