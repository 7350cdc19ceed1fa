"""Among parameters that give one curve, the preferred ones. Each function says whether it changed any."""

from math import pi, tau

from tightfit.jit.kernels import kernel
from tightfit.jit.lanes import fma

from .across import Array, nearest


@kernel
def _positive(values: Array, index: int) -> bool:
    negative = values[index] < 0
    if negative:
        values[index] = -values[index]
    return negative


@kernel
def sort_groups(values: Array, size: int) -> bool:
    """Order the groups of `size` values by their second. The last value or few are a baseline, and stay."""
    changed = False
    for last in range(size, len(values) - size, size):
        for group in range(last, 0, -size):
            if values[group + 1] < values[group + 1 - size]:
                changed = True
                for i in range(group, group + size):
                    values[i], values[i - size] = values[i - size], values[i]
    return changed


@kernel
def _peaks(values: Array, size: int) -> bool:
    changed = sort_groups(values, size)
    for group in range(0, len(values) - size, size):
        changed |= _positive(values, group + 2)
    return changed


@kernel
def peaks_of_3(values: Array) -> bool:
    return _peaks(values, 3)


@kernel
def peaks_of_4(values: Array) -> bool:
    return _peaks(values, 4)


@kernel
def double_exponential(values: Array) -> bool:
    return sort_groups(values, 2)


@kernel
def peak(values: Array) -> bool:
    return _positive(values, 2)


@kernel
def rabi(values: Array) -> bool:
    return _positive(values, 2) | _positive(values, 3)


@kernel
def spot(values: Array) -> bool:
    return _positive(values, 3) | _positive(values, 4)


@kernel
def step(values: Array) -> bool:
    changed = _positive(values, 2)
    if changed:  # s(-u) = 1 - s(u)
        values[3] += values[0]
        values[0] = -values[0]
    return changed


@kernel
def sine(values: Array) -> bool:
    phase = values[2]
    backwards, inverted = _positive(values, 1), _positive(values, 0)
    if backwards:
        phase = pi - phase
    if inverted:
        phase += pi
    outside = phase > pi or phase <= -pi
    if outside:
        phase = fma(-tau, nearest(phase / tau), phase)
        if phase > pi:
            phase -= tau
        elif phase <= -pi:
            phase += tau
    values[2] = phase
    return backwards | inverted | outside
