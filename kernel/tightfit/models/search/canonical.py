"""Among parameters that give one curve, the preferred ones."""

from math import pi, tau

from ...core.matrices import has
from ...jit.kernels import kernel
from ...jit.lanes import fma
from ...jit.memory import Pointer, shifted
from .on_lanes import nearest
from .plugs import akin, baseline, common, members, offset, positive, steps, waves


@kernel
def canonical(values: Pointer) -> bool:
    """Rewrite the values, and say whether any changed."""
    changed = False
    for j in range(offset()):
        if has(waves(), j):
            changed |= _wave(shifted(values, j))
        elif has(steps(), j) and values[j + 2] < 0:  # s(−u) = 1 − s(u)
            values[j], values[offset()] = -values[j], values[offset()] + values[j]
        elif has(positive(), j):
            changed |= _positive(values, j)
    return sort(values) | changed


@kernel
def sort(values: Pointer) -> bool:
    """Put the parts that are akin in the order of their second parameters."""
    changed = False
    for first in range(baseline()):
        for other in range(first + 1, baseline()):
            if akin(first, other) and values[other + 1] < values[first + 1]:
                changed, k = True, 0
                while has(members(first), first + k):
                    if common(first, other, k):
                        values[first + k], values[other + k] = values[other + k], values[first + k]
                    k += 1
    return changed


@kernel
def _positive(values: Pointer, j: int) -> bool:
    negative, values[j] = values[j] < 0, abs(values[j])
    return negative


@kernel
def _wave(values: Pointer) -> bool:
    backwards, inverted = _positive(values, 1), _positive(values, 0)
    phase = (pi - values[2] if backwards else values[2]) + (pi if inverted else 0.0)
    outside = phase > pi or phase <= -pi
    if outside:
        phase = fma(-tau, nearest(phase / tau), phase)
        phase += -tau if phase > pi else tau if phase <= -pi else 0.0
    values[2] = phase
    return backwards | inverted | outside
