"""Among parameters that give one curve, the preferred ones."""

from math import pi, tau

from ...core.matrices import has
from ...jit.kernels import kernel
from ...jit.lanes import fma
from ...jit.memory import Pointer, shifted
from . import form
from .form import akin, baseline, common, members
from .on_lanes import nearest


@kernel
def canonical(values: Pointer) -> bool:
    """Rewrite the values, and say whether any changed."""
    changed = False
    for j in range(form.offset()):
        if has(form.waves(), j):
            changed |= _wave(shifted(values, j))
        elif has(form.steps(), j) and values[j + 2] < 0:  # s(−u) = 1 − s(u)
            values[j], values[form.offset()] = -values[j], values[form.offset()] + values[j]
        elif has(form.asymmetries(), j + 3):
            changed |= _fano(shifted(values, j), shifted(values, form.offset()))
        elif has(form.angles(), j):
            changed |= _turned(shifted(values, j - 2))
        elif has(form.positive(), j):
            changed |= _positive(values, j)
    return (form.ordered() != 0 and sort(values)) | changed


@kernel
def sort(values: Pointer) -> bool:
    """Put the parts that are akin in the order of their second parameters."""
    changed = False
    for first in range(baseline()):
        for other in range(first + 1, baseline()):
            if akin(first, other) and values[other + 1] < values[first + 1]:
                changed = True
                trade(values, first, other)
    return changed


@kernel
def trade(values: Pointer, first: int, other: int) -> None:
    k = 0
    while has(members(first), first + k):
        if common(first, other, k):
            values[first + k], values[other + k] = values[other + k], values[first + k]
        k += 1


@kernel
def _positive(values: Pointer, j: int) -> bool:
    negative, values[j] = values[j] < 0, abs(values[j])
    return negative


@kernel
def _fano(values: Pointer, level: Pointer) -> bool:
    """(q + u)² + (1 − q u)² = (1 + q²)(1 + u²), so the amplitude can be positive."""
    mirrored, amplitude = _positive(values, 2), values[0]
    values[3] = q = -values[3] if mirrored else values[3]
    if amplitude < 0 and q != 0:
        values[0], values[3], level[0] = -amplitude * q * q, -1 / q, level[0] + amplitude * (1 + q * q)
    return mirrored or values[0] != amplitude


@kernel
def _turned(values: Pointer) -> bool:
    """Two widths and an angle. A quarter of a turn trades the widths."""
    quarters = nearest(values[2] / (0.5 * pi))
    if quarters != 2 * nearest(0.5 * quarters):
        values[0], values[1] = values[1], values[0]
    values[2] = fma(-0.5 * pi, quarters, values[2])
    return quarters != 0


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
