"""What follows from the parameters of a ready curve."""

import math
from collections.abc import Callable

import numpy as np

from ..compiler.front.formula import FUNCTIONS
from .sums import Values

wofz = FUNCTIONS["wofz"][1]


def voigt_profile(x: Values, sigma: float, gamma: float) -> Values:
    """Of unit area. Unlike SciPy's it is smooth through gamma = 0, where a fit may well end."""
    scale = math.sqrt(0.5) / abs(sigma)
    return np.real(wofz(x * scale + 1j * (gamma * scale))) * (scale / math.sqrt(math.pi))


def twice(width: float) -> float:
    return 2 * abs(width)


def gaussian_area(amplitude: float, width: float) -> float:
    return math.sqrt(math.tau) * amplitude * abs(width)


def pseudo_voigt_area(amplitude: float, width: float, fraction: float) -> float:
    return amplitude * abs(width) * (fraction * math.pi + (1 - fraction) * math.sqrt(math.pi / math.log(2)))


def voigt_area(amplitude: float, gaussian_width: float, lorentzian_width: float) -> float:
    return amplitude / voigt_profile(0.0, gaussian_width, lorentzian_width)


def voigt_fwhm(gaussian_width: float, lorentzian_width: float) -> float:
    reach = abs(gaussian_width) + abs(lorentzian_width)
    return full_width(lambda x: voigt_profile(x, gaussian_width, lorentzian_width), reach)


def full_width(peak: Callable[[float], float], reach: float) -> float:
    """At half maximum, of a curve with one maximum. That lies within `reach` of 0."""
    from scipy.optimize import brentq, minimize_scalar

    if not 0 < reach < math.inf:
        return math.nan
    top = minimize_scalar(lambda u: -peak(u * reach), bounds=(-1, 1), options={"xatol": 1e-10})
    left, right = (brentq(lambda u: peak(u * reach) + top.fun / 2, top.x, end, xtol=1e-15) for end in (-4, 4))
    return (right - left) * reach


def volume(amplitude: float, width_x: float, width_y: float) -> float:
    return math.tau * amplitude * abs(width_x * width_y)


def coupling_quality(
    amplitude_real: float, amplitude_imag: float, quality: float, offset_real: float, offset_imag: float
) -> float:
    """A notch has amplitude/offset = −Q/Q̂, and 1/Qc is the real part of 1/Q̂ (Khalil and others, 2012)."""
    depth = -np.divide(complex(amplitude_real, amplitude_imag), complex(offset_real, offset_imag))
    return abs(quality) / depth.real if 0 < depth.real < 2 else math.nan  # else it is no notch


def internal_quality(
    amplitude_real: float, amplitude_imag: float, quality: float, offset_real: float, offset_imag: float
) -> float:
    coupling = coupling_quality(amplitude_real, amplitude_imag, quality, offset_real, offset_imag)
    return 1 / (1 / abs(quality) - 1 / coupling)
