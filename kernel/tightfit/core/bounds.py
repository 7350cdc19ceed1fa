"""Bounds, by an active set. A step keeps its direction, and ends on the first wall in its way."""

from ..jit.kernels import kernel, outlined
from ..jit.lanes import greater, lesser
from ..jit.memory import Pointer
from ..jit.records import Members
from .axes import moved
from .layout import Settings, State
from .matrices import has
from .plugs import parameters


@kernel
def clip(settings: Settings, j: int, value: float) -> float:
    return lesser(settings.upper[j], greater(settings.lower[j], value))


@kernel
def on_a_wall(s: State, settings: Settings) -> bool:
    found = 0
    for j in range(parameters()):
        found |= ((s.point[j] <= settings.lower[j]) | (s.point[j] >= settings.upper[j])) << j
    return found & s.walled & ~s.fixed != 0


@outlined
def pressed(s: State, settings: Settings, direction: Pointer) -> Members:
    members = 0
    for j in range(parameters()):
        down, up = s.point[j] <= settings.lower[j], s.point[j] >= settings.upper[j]
        members |= (down & (direction[j] < 0.0) | up & (direction[j] > 0.0)) << j
    return members & s.walled


@kernel
def move(s: State, settings: Settings, step: Pointer, end: Pointer) -> float:
    """Write where a step from the point ends, and give the fraction of it that the bounds allow."""
    outside = False
    for j in range(parameters()):
        end[j] = moved(s, settings, j, step[j])
    for j in range(parameters() if s.walled else 0):
        outside |= (end[j] < settings.lower[j]) | (end[j] > settings.upper[j])
    return _stop_at_wall(s, settings, step, end) if outside else 1.0


@outlined
def _stop_at_wall(s: State, settings: Settings, step: Pointer, end: Pointer) -> float:
    fraction, first = 1.0, -1
    for j in range(parameters()):
        room = (clip(settings, j, end[j]) - s.point[j]) / (end[j] - s.point[j])
        if has(s.walled, j) and clip(settings, j, end[j]) != end[j] and room <= fraction:
            fraction, first = room, j
    for j in range(parameters()):
        end[j] = clip(settings, j, end[j] if j == first else moved(s, settings, j, fraction * step[j]))
    return fraction
