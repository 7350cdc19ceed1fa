"""Where the descent ends, nudge each parameter that is in doubt. Most fits have none.

A nudge that lowers the cost shows a saddle, and the descent goes on from there. One that changes the
parameter's own column of J, although the data can hardly see it, shows that its error would be false.
"""

from collections.abc import Iterator

from ..jit.kernels import kernel, outlined
from ..jit.lanes import sqrt
from ..jit.memory import copy
from ..jit.records import Members
from ..jit.resumable import resumable
from .axes import faint, moved, size
from .bounds import clip, move
from .factors import factorise_independent
from .layout import NUDGE, POINT, Settings, State
from .matrices import at, forward, has
from .newton import solve_active_set
from .plugs import new_vector, parameters
from .precision import FAINT, GENTLE, NEAR, POOR, SLACK
from .projection import solve_linear
from .stopping import negligible
from .sums import everyone, sound


@resumable
def probe(s: State, settings: Settings) -> Iterator[None]:
    s.probe.escaped = s.probe.lost = s.probe.hidden = s.probe.edge = 0
    s.probe.twice = s.level.idle
    s.probe.waiting = _suspects(s)
    while s.probe.waiting and not s.probe.escaped:
        _nudge(s, settings)
        yield
        _conclude(s, settings)
    while s.probe.edge and not s.probe.escaped and _slide(s, settings):
        yield
        s.probe.escaped = sound(s.there) and s.here.cost - s.there.cost > POOR * s.newton.distance
        s.newton.distance *= 0.25


@outlined
def _slide(s: State, settings: Settings) -> bool:
    """The edge has stopped the other parameters too. Try their own step, and then ever less of it."""
    going = s.newton.distance > NEAR * s.level.variance
    for j in range(parameters()):
        s.newton.step[j] = s.newton.step[j] * (1.0 if s.task == NUDGE else 0.25) if going else 0.0
    s.task = POINT
    move(s, settings, s.newton.step, s.trial)
    return going


@kernel
def _suspects(s: State) -> Members:
    """Those with no effect or hardly any, those that never left their start, and all at the model's edge."""
    level, weak, unmoved = s.level, 0, 0
    for j in range(parameters()):
        if not has(s.axes.linear, j):
            diagonal, travel = s.here.curvature[at(j, j)], (s.point[j] - s.start[j]) * s.axes.per_unit[j]
            weak |= faint(s, j) << j
            unmoved |= (diagonal * travel * travel <= FAINT * FAINT * level.variance) << j
    s.probe.vague = 0 if s.progress.arrived else _vague(s) & ~weak
    s.probe.faint = (weak | s.probe.vague) & ~s.axes.linear
    unmoved = unmoved & ~s.newton.held if level.variance * GENTLE > SLACK * level.resolution else 0
    return (-1 if _at_edge(s) else level.idle | s.probe.faint | unmoved) & ~s.fixed & everyone()


@kernel
def _at_edge(s: State) -> bool:
    return s.progress.edge != 0 and not s.progress.arrived


@outlined
def _vague(s: State) -> Members:
    """After a stall: those that the others could all but replace, as when several run away together."""
    members, axis = 0, new_vector()
    factorise_independent(s, s.level.idle)
    for j in range(parameters()):
        for k in range(parameters()):
            axis[k] = 1.0 if k == j else 0.0
        variance = s.level.variance * forward(parameters(), s.factor, axis)
        members |= (s.point[j] != 0.0 and NEAR * variance > size(s, j) * size(s, j)) << j
    return members


@outlined
def _nudge(s: State, settings: Settings) -> None:
    """Move the first that waits, by a step that suits the doubt about it.

    It turns back at a bound, unless it is to find the model's edge, which may lie on that bound.
    """
    j = 0
    while not has(s.probe.waiting, j):
        j += 1
    outwards = _at_edge(s) and s.progress.outside[j] != 0.0
    if outwards:
        step, s.factors.careful = 2.0 * s.progress.outside[j], 1
    elif not has(s.level.idle | s.probe.faint, j):
        step = sqrt(GENTLE * s.level.variance / s.here.curvature[at(j, j)])
    else:
        step = settings.period[j] / 32.0 if has(settings.periodic, j) else size(s, j) / 3.0 or 2.0**-10
    step = -step if has(s.level.idle & ~s.probe.twice, j) else step
    copy(parameters(), s.point, s.trial)
    end = moved(s, settings, j, step)
    onwards = outwards or clip(settings, j, end) == end
    s.trial[j] = clip(settings, j, end if onwards else moved(s, settings, j, -step))
    s.task, s.probe.cursor, s.probe.waiting = NUDGE, j, s.probe.waiting & (s.probe.twice | ~(1 << j))
    s.probe.twice &= ~(1 << j)


@outlined
def _conclude(s: State, settings: Settings) -> None:
    probe, j, fall = s.probe, s.probe.cursor, s.here.cost - s.there.cost
    before, after = s.here.curvature[at(j, j)], s.there.curvature[at(j, j)]
    gain = solve_linear(s, settings, s.there, s.trial, new_vector()) if has(s.level.idle, j) else 0.0
    if fall + gain > 100.0 * negligible(s) and sound(s.there) and not has(probe.nudged, j):
        probe.nudged, probe.escaped = probe.nudged | 1 << j, 1
        return
    if (_at_edge(s) and not sound(s.there)) or has(s.differences.broken & s.differences.blind, j):
        probe.edge, probe.culprit = probe.edge | 1 << j, s.culprit
    elif has(s.level.idle, j):
        probe.hidden |= (has(s.level.awake, j) or not abs(fall) <= s.level.resolution) << j
    elif has(probe.faint, j) and not _at_edge(s) and not 0.9 * before < after < 1.1 * before:
        probe.lost, probe.hidden = probe.lost | 1 << j, probe.hidden | probe.vague & 1 << j
    if not probe.waiting:
        copy(parameters(), s.point, s.trial)
        if probe.lost | probe.edge:  # how far are the others from their optimum?
            solve_active_set(s, settings, probe.lost | probe.edge)
