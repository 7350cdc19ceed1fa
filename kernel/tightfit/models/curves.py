"""The ready models of a fixed size. They name their kernels by path, so numba is not imported with them.

A guess runs these same functions on lanes, with `on_lanes` for `np` and so with no `**`. It knows what each
parameter is by its name: see `forms`.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .forms import LEVEL, linkages, names_of
from .guessing import Model, with_guess

Values = Any  # a number, an array, or a symbol while the model is traced
LN2 = math.log(2)


def ready(kind: str, *traits: str) -> Callable[[Model], Model]:
    """Give a model the guess for its kind of curve, one of `forms.KINDS`, and its canonical form."""

    def attach(model: Model) -> Model:
        vars(model).update(kind=kind, traits=traits)
        offsets = [j for j, name in enumerate(names_of(model)) if name.startswith("offset")]
        return with_guess(*linkages([model], len(offsets), offsets[0]))(model)

    return attach


@with_guess(LEVEL)
def line(x: Values, intercept: float, slope: float) -> Values:
    """intercept + slope x"""
    return intercept + slope * x


@ready("decays")
def exponential(x: Values, amplitude: float, tau: float, offset: float) -> Values:
    """amplitude exp(-x/tau) + offset. A negative tau is growth."""
    return amplitude * np.exp(-x / tau) + offset


@with_guess(*linkages([exponential] * 2, 1, 4))
def double_exponential(
    x: Values, amplitude1: float, tau1: float, amplitude2: float, tau2: float, offset: float
) -> Values:
    """amplitude1 exp(-x/tau1) + amplitude2 exp(-x/tau2) + offset, with tau1 <= tau2."""
    return amplitude1 * np.exp(-x / tau1) + amplitude2 * np.exp(-x / tau2) + offset


@ready("decays", "anchored")
def stretched_exponential(x: Values, amplitude: float, tau: float, beta: float, offset: float) -> Values:
    """amplitude exp(-(x/tau)^beta) + offset, for x >= 0."""
    return amplitude * np.exp(-np.power(x / tau, beta)) + offset


@ready("peaks")
def gaussian(x: Values, amplitude: float, center: float, width: float, offset: float) -> Values:
    """A Gaussian of height `amplitude` above `offset`. The width is its standard deviation."""
    return amplitude * np.exp(-0.5 * np.square((x - center) / width)) + offset


@ready("peaks")
def lorentzian(x: Values, amplitude: float, center: float, width: float, offset: float) -> Values:
    """A Lorentzian of height `amplitude` above `offset`. The width is its half width at half maximum."""
    return amplitude / (1 + np.square((x - center) / width)) + offset


@ready("peaks")
def pseudo_voigt(
    x: Values, amplitude: float, center: float, width: float, fraction: float, offset: float
) -> Values:
    """A Lorentzian by `fraction`, and a Gaussian for the rest. `width` is the half width at half maximum."""
    square = np.square((x - center) / width)
    return amplitude * (fraction / (1 + square) + (1 - fraction) * np.exp(-LN2 * square)) + offset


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


@ready("peaks")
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


@ready("resonances")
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
