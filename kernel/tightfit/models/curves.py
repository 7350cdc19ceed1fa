"""The ready models of a fixed size. They name their kernels by path, so numba is not imported with them.

A guess runs these same functions on lanes, with `on_lanes` for `np` and so with no `**`. It knows what each
parameter is by its name: see `forms`.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..compiler.front.formula import FUNCTIONS
from . import quantities
from .forms import LEVEL, linkages, names_of
from .guessing import with_guess
from .quantities import voigt_profile
from .ready import Ready
from .sums import Function, Part, Values, composed, horner

LN2, ROOT_HALF, ROOT_HALF_PI = math.log(2), math.sqrt(0.5), math.sqrt(0.5 * math.pi)
erf, erfcx = FUNCTIONS["erf"][1], FUNCTIONS["erfcx"][1]  # SciPy's, imported only when they meet numbers


def ready(
    kind: str, *traits: str, like: Ready | None = None, **derived: Function
) -> Callable[[Function], Ready]:
    """Give a curve the guess for its kind, one of `forms.KINDS`, and its canonical form.

    It may be searched `like` a simpler one. Each quantity that is `derived` takes parameters by their names.
    """

    def attach(curve: Function) -> Ready:
        names = names_of(curve)
        offsets = tuple(j for j, name in enumerate(names) if name.startswith("offset"))
        vars(curve).update(kind=kind, traits=traits, searched=(like or curve).__name__, derived=derived)
        parts = (Part(curve.__name__, curve, tuple(range(len(names)))),)
        if len(offsets) == 1:
            places = tuple(None if j in offsets else j for j in range(len(names)))
            parts = Part(curve.__name__, curve, places), Part("baseline", horner, offsets)  # type: ignore[assignment]
        vars(curve).update(ready_parts=parts, ready_code=curve.__code__)
        return Ready(with_guess(*linkages([curve], None, len(offsets), offsets[0], False))(curve))

    return attach


@Ready
@with_guess(LEVEL)
def line(x: Values, intercept: float, slope: float) -> Values:
    """intercept + slope x"""
    return intercept + slope * x


line.function.ready_terms = (("intercept", "slope"),)


@ready("decays")
def exponential(x: Values, amplitude: float, tau: float, offset: float) -> Values:
    """amplitude exp(-x/tau) + offset. A negative tau is growth."""
    return amplitude * np.exp(-x / tau) + offset


_twice: Any = composed("", [exponential.function] * 2, ["offset"], interchangeable=True)


@Ready
@with_guess(_twice.guess, _twice.canonical)
def double_exponential(
    x: Values, amplitude1: float, tau1: float, amplitude2: float, tau2: float, offset: float
) -> Values:
    """amplitude1 exp(-x/tau1) + amplitude2 exp(-x/tau2) + offset, with tau1 <= tau2."""
    return amplitude1 * np.exp(-x / tau1) + amplitude2 * np.exp(-x / tau2) + offset


vars(double_exponential.function).update(ready_parts=_twice.ready_parts, ready_terms=_twice.ready_terms)


@ready("decays", "anchored")
def stretched_exponential(x: Values, amplitude: float, tau: float, beta: float, offset: float) -> Values:
    """amplitude exp(-(x/tau)^beta) + offset, for x >= 0."""
    return amplitude * np.exp(-np.power(x / tau, beta)) + offset


@ready("decays", like=exponential)
def randomized_benchmarking(x: Values, amplitude: float, decay: float, offset: float) -> Values:
    """amplitude decay^x + offset, after x gates."""
    return amplitude * np.power(decay, x) + offset


@ready("powers", "anchored")
def power_law(x: Values, amplitude: float, exponent: float, offset: float) -> Values:
    """amplitude x^exponent + offset, for x >= 0."""
    return amplitude * np.power(x, exponent) + offset


@ready("peaks", area=quantities.gaussian_area, fwhm=lambda width: 2 * math.sqrt(2 * LN2) * abs(width))
def gaussian(x: Values, amplitude: float, center: float, width: float, offset: float) -> Values:
    """A Gaussian of height `amplitude` above `offset`. The width is its standard deviation."""
    return amplitude * np.exp(-0.5 * np.square((x - center) / width)) + offset


@ready("peaks", area=lambda amplitude, width: math.pi * amplitude * abs(width), fwhm=quantities.twice)
def lorentzian(x: Values, amplitude: float, center: float, width: float, offset: float) -> Values:
    """A Lorentzian of height `amplitude` above `offset`. The width is its half width at half maximum."""
    return amplitude / (1 + np.square((x - center) / width)) + offset


@ready("peaks", area=quantities.pseudo_voigt_area, fwhm=quantities.twice)
def pseudo_voigt(
    x: Values, amplitude: float, center: float, width: float, fraction: float, offset: float
) -> Values:
    """A Lorentzian by `fraction`, and a Gaussian for the rest. `width` is the half width at half maximum."""
    square = np.square((x - center) / width)
    return amplitude * (fraction / (1 + square) + (1 - fraction) * np.exp(-LN2 * square)) + offset


@ready("peaks", area=quantities.voigt_area, fwhm=quantities.voigt_fwhm)
def voigt(
    x: Values, amplitude: float, center: float, gaussian_width: float, lorentzian_width: float, offset: float
) -> Values:
    """A Gaussian convolved with a Lorentzian, of height `amplitude`. Each width is that of its own model."""
    top = voigt_profile(0.0, gaussian_width, lorentzian_width)
    return amplitude / top * voigt_profile(x - center, gaussian_width, lorentzian_width) + offset


def _tailed_fwhm(width: float, tau: float) -> float:
    return quantities.full_width(
        lambda x: exponential_gaussian(x, 1, 0, width, tau, 0), abs(width) + abs(tau)
    )


@ready("peaks", area=quantities.gaussian_area, fwhm=_tailed_fwhm)
def exponential_gaussian(
    x: Values, amplitude: float, center: float, width: float, tau: float, offset: float
) -> Values:
    """`gaussian`, convolved with a decay of unit area. Its tail is to the left if tau < 0."""
    ratio, u = abs(width / tau), (x - center) / width * np.sign(width / tau)
    front = np.exp(-0.5 * np.square(u)) * erfcx(ROOT_HALF * abs(ratio - u))  # neither factor can overflow
    tail = 2 * np.exp(np.minimum(ratio * (0.5 * ratio - u), 0.0)) - front
    return amplitude * ROOT_HALF_PI * ratio * np.where(u < ratio, front, tail) + offset


@ready("peaks")
def fano(x: Values, amplitude: float, center: float, width: float, asymmetry: float, offset: float) -> Values:
    """amplitude (asymmetry + u)² / (1 + u²) + offset, with u = (x - center)/width."""
    u = (x - center) / width
    return amplitude * np.square(asymmetry + u) / (1 + np.square(u)) + offset


@ready("pulses")
def rabi(
    x: Values, amplitude: float, center: float, rabi_frequency: float, duration: float, offset: float
) -> Values:
    """After a square pulse: amplitude (R/W)² sin²(π W duration) + offset, with W² = R² + (x - center)².

    x and R, the Rabi frequency, are in cycles per unit of duration. A π pulse has R duration = 1/2.
    """
    square = np.square(rabi_frequency) + np.square(x - center)
    return (
        amplitude * np.square(rabi_frequency) / square * np.square(np.sin(np.pi * duration * np.sqrt(square)))
        + offset
    )


@ready("steps")
def step(x: Values, amplitude: float, center: float, width: float, offset: float) -> Values:
    """A logistic step: amplitude / (1 + exp(-(x - center)/width)) + offset."""
    return 0.5 * amplitude * (1 + np.tanh(0.5 * (x - center) / width)) + offset  # exp would overflow


@ready("waves")
def sine(x: Values, amplitude: float, frequency: float, phase: float, offset: float) -> Values:
    """amplitude sin(2π frequency x + phase) + offset"""
    return amplitude * np.sin(2 * np.pi * frequency * x + phase) + offset


@ready("waves")
def damped_sine(
    x: Values, amplitude: float, frequency: float, phase: float, offset: float, tau: float
) -> Values:
    """amplitude exp(-x/tau) sin(2π frequency x + phase) + offset"""
    return amplitude * np.exp(-x / tau) * np.sin(2 * np.pi * frequency * x + phase) + offset


@ready("peaks", volume=quantities.volume)
def spot(
    xy: Values,
    amplitude: float,
    center_x: float,
    center_y: float,
    width_x: float,
    width_y: float,
    offset: float,
) -> Values:
    """A Gaussian in two dimensions, with its axes along x and y. The widths are standard deviations."""
    x, y = xy
    square = np.square((x - center_x) / width_x) + np.square((y - center_y) / width_y)
    return amplitude * np.exp(-0.5 * square) + offset


@ready("peaks", volume=quantities.volume)
def rotated_spot(
    xy: Values,
    amplitude: float,
    center_x: float,
    center_y: float,
    width_x: float,
    width_y: float,
    angle: float,
    offset: float,
) -> Values:
    """`spot`, turned about its center from x towards y by `angle`, in radians."""
    x, y = xy
    along = (x - center_x) * np.cos(angle) + (y - center_y) * np.sin(angle)
    across = (y - center_y) * np.cos(angle) - (x - center_x) * np.sin(angle)
    return amplitude * np.exp(-0.5 * (np.square(along / width_x) + np.square(across / width_y))) + offset


@ready("peaks", like=spot, volume=quantities.volume)
def pixel_spot(
    xy: Values,
    amplitude: float,
    center_x: float,
    center_y: float,
    width_x: float,
    width_y: float,
    offset: float,
) -> Values:
    """The mean of `spot` over a pixel. x and y are the centers of pixels, whose side is 1."""
    x, y = xy
    return amplitude * _over_pixel(x - center_x, width_x) * _over_pixel(y - center_y, width_y) + offset


def _over_pixel(distance: Values, width: Values) -> Values:
    scale = ROOT_HALF / width
    return ROOT_HALF_PI * width * (erf((distance + 0.5) * scale) - erf((distance - 0.5) * scale))


@ready(
    "resonances",
    notch_internal_quality=quantities.internal_quality,
    notch_coupling_quality=quantities.coupling_quality,
)
def resonator(
    x: Values,
    amplitude_real: float,
    amplitude_imag: float,
    center: float,
    quality: float,
    offset_real: float,
    offset_imag: float,
    delay: float,
) -> Values:
    """(amplitude / (1 + 2i quality (x/center - 1)) + offset) exp(-2πi delay (x - center)), for complex data.

    The quality is negative if the data go round their circle the other way, as with the convention exp(-iωt).
    """
    detuning = 2 * quality / center * (x - center)
    circle = (amplitude_real + 1j * amplitude_imag) / (1 + 1j * detuning) + (offset_real + 1j * offset_imag)
    return circle * np.exp(1j * (-2 * np.pi * delay * (x - center)))
