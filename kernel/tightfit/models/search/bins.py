"""Residuals gathered into bins, which frees a guess from the order, spacing and number of the points."""

from ...core.data import total
from ...core.elementary.format import FRACTION_BITS, SIGN_BIT
from ...core.plugs import channels
from ...jit.kernels import kernel, outlined, unrolled
from ...jit.lanes import Lanes, bits, copysign, fma, from_bits, lane, load, some, spread, store, where
from ...jit.memory import Pointer, shifted
from ...jit.records import WIDTH
from ..forms import Guess, Window
from . import form
from .form import baseline, firsts, new_window, robust, second, shared
from .on_lanes import nearest, totals, whole, within
from .squares import residual
from .units import DELAY, read, rows


@kernel
def bin_of(position: Lanes, middle: float, length: float, count: float) -> Lanes:
    return fma(position - middle, count / length, 0.5 * count)


@kernel
def _evenly(u: Lanes, v: Lanes, window: Window, count: float) -> tuple[Lanes, Lanes]:
    """The bins of these points, after an empty first column, and whether they are in the window."""
    column = bin_of(u, window.u, window.length, count - 1e-3)
    inside = abs(column - 0.5 * count) <= 0.5 * count + 1e-9
    if second():
        row = bin_of(v, window.v, window.depth, count - 1e-3)
        inside &= abs(row - 0.5 * count) <= 0.5 * count + 1e-9
        column = fma(nearest(row - 0.4999), count + 1.0, column)
    return where(inside, column + 1.0001, 1.0), inside


@kernel
def _octaves(distance: Lanes, knee: float) -> Lanes:
    """In proportion to ±log₂(1 + |distance|/knee), joined up by straight lines between powers of two."""
    rise = bits(fma(abs(distance), 1 / knee, 1.0)) - bits(1.0)
    return copysign(from_bits(rise >> SIGN_BIT + 1 - FRACTION_BITS | bits(1.0)) - 1.0, distance)


@kernel
def _lengthening(u: Lanes, window: Window, count: float) -> tuple[Lanes, Lanes]:
    """Bins that lengthen away from the window."""
    first, last = _octaves(spread(-window.u), window.length), _octaves(spread(1 - window.u), window.length)
    slot = (_octaves(u - window.u, window.length) - first) * (count / (last - first))
    return within(slot, 0.0, count - 0.5), u == u


@kernel
def gather(s: Guess, window: Window, count: float, even: bool, table: Pointer, room: int) -> float:
    """Fill columns with Σw, the Σw r of each channel and, for uneven bins, Σw u. Give Σw r²."""
    columns = channels() + (1 if even else 2)
    for cell in range(0, columns * room, WIDTH):
        store(table, cell, spread(0.0))
    cost = spread(0.0)
    for i in range(0, rows(s), WIDTH):
        u, v, _, w = read(s, i, 0)
        slot, inside = _evenly(u, v, window, count) if even else _lengthening(u, window, count)
        if some(inside):
            r, w = residual(s, i, 0)[2], where(inside, w, 0.0)
            third = w * (residual(s, i, 1)[2] if channels() == 2 else u)
            cost = fma(w * r, r, cost)
            if WIDTH == 1 or some(abs(slot - lane(slot, 4)) > 0.6):
                for k in range(WIDTH):
                    terms = lane(w, k), lane(w * r, k), lane(third, k), lane(w * u, k)
                    _add(shifted(table, whole(lane(slot, k))), room, columns, terms)
            else:  # close neighbours are joined on lanes, which is much quicker
                terms = totals(w, w * r, third, w * u)
                _add(shifted(table, whole(lane(slot, 4))), room, columns, terms)
    return total(cost)


@unrolled
def _add(cell: Pointer, room: int, columns: int, terms: tuple[float, ...]) -> None:
    for k in range(4):
        if k < columns:
            cell[k * room] += terms[k]


@shared
@outlined
def condense(s: Guess, middle: float, knee: float) -> None:
    """Let bins stand in for the data, if the form has any. They lengthen from `knee` away from `middle`.

    That is not done once a part is placed. A robust fit keeps its points, since a bin would hide an outlier.
    """
    if form.bins() and rows(s) > form.bins() and not s.placed & firsts() and (form.pulses() or not robust()):
        window, table = new_window(), s.bins
        window.u, window.length = middle, knee
        gather(s, window, 1.0 * whole(form.bins()), False, table, form.bins())
        for i in range(0, form.bins(), WIDTH):
            scale = where(load(table, i) > 0.0, 1.0 / load(table, i), 0.0)
            for k in range(channels() + 1):
                level, cell = s.point[baseline() + k] if k < channels() else 0.0, (k + 1) * form.bins() + i
                store(table, cell, fma(load(table, cell), scale, level))
        s.binned, s.turns = form.bins(), s.point[DELAY] if form.delays() else 0.0
