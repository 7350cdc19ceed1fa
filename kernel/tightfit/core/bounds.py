"""Bounds, by an active set. A step keeps its direction, and ends on the first wall in its way."""

from ..jit.kernels import kernel, outlined
from ..jit.lanes import greater, lesser
from ..jit.memory import Pointer
from ..jit.records import Members
from .axes import faint, moved
from .layout import Settings, State
from .matrices import has
from .plugs import parameters


@kernel
def clip(settings: Settings, j: int, value: float) -> float:
    return lesser(settings.upper[j], greater(settings.lower[j], value))


@kernel
def walls(s: State, settings: Settings) -> tuple[Members, Members]:
    """Those that can go no lower, and no higher. Infinity is a wall for a divisor that cannot pass it."""
    down = up = 0
    for j in range(parameters()):
        far = has(settings.divisors, j) & faint(s, j)
        down |= ((s.point[j] <= settings.lower[j]) | far & (s.point[j] < 0.0)) << j
        up |= ((s.point[j] >= settings.upper[j]) | far & (s.point[j] > 0.0)) << j
    return down & s.walled, up & s.walled


@kernel
def on_a_wall(s: State, settings: Settings) -> bool:
    down, up = walls(s, settings)
    return (down | up) & ~s.fixed != 0


@outlined
def pressed(s: State, settings: Settings, direction: Pointer) -> Members:
    (down, up), members = walls(s, settings), 0
    for j in range(parameters()):
        members |= (has(down, j) & (direction[j] < 0.0) | has(up, j) & (direction[j] > 0.0)) << j
    return members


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
