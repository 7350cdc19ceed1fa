"""Ready models: plain NumPy functions that carry a guess, and so need no start."""

from .curves import (
    damped_sine,
    double_exponential,
    exponential,
    gaussian,
    line,
    lorentzian,
    pseudo_voigt,
    rabi,
    resonator,
    sine,
    spot,
    step,
    stretched_exponential,
)
from .families import peaks, polynomial
from .guessing import with_guess
from .names import NAMES, by_name

__all__ = [
    "NAMES",
    "by_name",
    "damped_sine",
    "double_exponential",
    "exponential",
    "gaussian",
    "line",
    "lorentzian",
    "peaks",
    "polynomial",
    "pseudo_voigt",
    "rabi",
    "resonator",
    "sine",
    "spot",
    "step",
    "stretched_exponential",
    "with_guess",
]
