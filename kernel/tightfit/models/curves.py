"""The ready models of a fixed size. They name their kernels by path, so numba is not imported with them."""

from typing import Any

import numpy as np

from .guessing import with_guess

Values = Any  # a number, an array, or a symbol while the model is traced


def guessed(guess: str, canonical: str | None = None) -> Any:
    return with_guess(f"{__package__}.{guess}", canonical and f"{__package__}.canonical:{canonical}")


@guessed("survey:level")
def line(x: Values, intercept: float, slope: float) -> Values:
    """intercept + slope x"""
    return intercept + slope * x


@guessed("decay_guesses:exponential")
def exponential(x: Values, amplitude: float, tau: float, offset: float) -> Values:
    """amplitude exp(-x/tau) + offset. A negative tau is growth."""
    return amplitude * np.exp(-x / tau) + offset


@guessed("decay_guesses:double_exponential", "double_exponential")
def double_exponential(
    x: Values, amplitude1: float, tau1: float, amplitude2: float, tau2: float, offset: float
) -> Values:
    """amplitude1 exp(-x/tau1) + amplitude2 exp(-x/tau2) + offset, with tau1 <= tau2."""
    return amplitude1 * np.exp(-x / tau1) + amplitude2 * np.exp(-x / tau2) + offset


@guessed("decay_guesses:stretched_exponential")
def stretched_exponential(x: Values, amplitude: float, tau: float, beta: float, offset: float) -> Values:
    """amplitude exp(-(x/tau)^beta) + offset, for x >= 0."""
    return amplitude * np.exp(-((x / tau) ** beta)) + offset


@guessed("peak_guesses:gaussian", "peak")
def gaussian(x: Values, amplitude: float, center: float, width: float, offset: float) -> Values:
    """A Gaussian of height `amplitude` above `offset`. The width is its standard deviation."""
    return amplitude * np.exp(-0.5 * ((x - center) / width) ** 2) + offset


@guessed("peak_guesses:lorentzian", "peak")
def lorentzian(x: Values, amplitude: float, center: float, width: float, offset: float) -> Values:
    """A Lorentzian of height `amplitude` above `offset`. The width is its half width at half maximum."""
    return amplitude / (1 + ((x - center) / width) ** 2) + offset


@guessed("peak_guesses:pseudo_voigt", "peak")
def pseudo_voigt(
    x: Values, amplitude: float, center: float, width: float, fraction: float, offset: float
) -> Values:
    """A Lorentzian by `fraction`, and a Gaussian for the rest. `width` is the half width at half maximum."""
    square = ((x - center) / width) ** 2
    return amplitude * (fraction / (1 + square) + (1 - fraction) * np.exp(-np.log(2) * square)) + offset


@guessed("rabi_guess:rabi", "rabi")
def rabi(
    x: Values, amplitude: float, center: float, rabi_frequency: float, duration: float, offset: float
) -> Values:
    """After a square pulse: amplitude (R/W)² sin²(π W duration) + offset, with W² = R² + (x - center)².

    x and R, the Rabi frequency, are in cycles per unit of duration. A π pulse has R duration = 1/2.
    """
    square = rabi_frequency**2 + (x - center) ** 2
    return amplitude * rabi_frequency**2 / square * np.sin(np.pi * duration * np.sqrt(square)) ** 2 + offset


@guessed("peak_guesses:step", "step")
def step(x: Values, amplitude: float, center: float, width: float, offset: float) -> Values:
    """A logistic step: amplitude / (1 + exp(-(x - center)/width)) + offset."""
    return 0.5 * amplitude * (1 + np.tanh(0.5 * (x - center) / width)) + offset  # exp would overflow


@guessed("wave_guesses:sine", "sine")
def sine(x: Values, amplitude: float, frequency: float, phase: float, offset: float) -> Values:
    """amplitude sin(2π frequency x + phase) + offset"""
    return amplitude * np.sin(2 * np.pi * frequency * x + phase) + offset


@guessed("wave_guesses:damped_sine", "sine")
def damped_sine(
    x: Values, amplitude: float, frequency: float, phase: float, offset: float, tau: float
) -> Values:
    """amplitude exp(-x/tau) sin(2π frequency x + phase) + offset"""
    return amplitude * np.exp(-x / tau) * np.sin(2 * np.pi * frequency * x + phase) + offset


@guessed("spot_guess:spot", "spot")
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
    square = ((x - center_x) / width_x) ** 2 + ((y - center_y) / width_y) ** 2
    return amplitude * np.exp(-0.5 * square) + offset


@guessed("resonator_guess:resonator")
def resonator(
    x: Values,
    amplitude_real: float,
    amplitude_imag: float,
    center: float,
    quality: float,
    offset_real: float,
    offset_imag: float,
) -> Values:
    """amplitude / (1 + 2i quality (x/center - 1)) + offset, for complex data.

    The quality is negative if the data go round their circle the other way, as with the convention exp(-iωt).
    """
    detuning = 2 * quality / center * (x - center)
    return (amplitude_real + 1j * amplitude_imag) / (1 + 1j * detuning) + (offset_real + 1j * offset_imag)
