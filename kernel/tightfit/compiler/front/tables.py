"""Measured curves at any argument: `np.interp` and SciPy's splines, as polynomials between knots."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .bundles import holds_symbols
from .symbols import Points, Recorder, Symbol, Traced

_MOVING = "interpolates in a table that depends on a parameter"


def _entry(table: np.ndarray, index: Any) -> Any:
    if table.dtype.kind == "c":
        return index.recorder.apply("pair", _entry(table.real, index), _entry(table.imag, index))
    return index.recorder.apply("entry", index.recorder.table(table), index)


def _piece(u: Any, knots: np.ndarray) -> Any:
    """The number of inner knots up to u: from a grid of equal cells, then by bisection within the cell.

    Whatever u is, NaN included, no index leaves its table.
    """
    cells, inner = 2 * len(knots), knots[1:-1]

    def cell(value: Any) -> Any:
        place = (value - knots[0]) * (cells / (knots[-1] - knots[0]))
        return np.where(place > 0, np.where(place < cells, place, cells), 0)  # an index drops its fraction

    before = np.searchsorted(cell(inner), np.arange(cells + 2))
    steps = int(np.diff(before).max()).bit_length()
    piece, padded = _entry(before, cell(u)), np.append(inner, np.full(2**steps, np.nan))
    for step in 2 ** np.arange(steps)[::-1]:
        piece = piece + np.where(_entry(padded[step - 1 :], piece) <= u, step, 0)
    return piece


def _piecewise(u: Any, knots: np.ndarray, terms: list[np.ndarray], outside: Any) -> Any:
    """`terms` are Taylor's coefficients at the left end of each piece, the constant first.

    `outside` is the two values beyond the knots, or "periodic", or None to go on with the outer pieces.
    """
    if isinstance(outside, str):
        u, outside = knots[0] + (u - knots[0]) % (knots[-1] - knots[0]), None
    piece = _piece(u, knots)
    offset, value = u - _entry(knots, piece), _entry(terms[-1], piece)
    for term in terms[-2::-1]:
        value = value * offset + _entry(term, piece)
    if outside is None:
        return value
    return np.where(u < knots[0], outside[0], np.where(u > knots[-1], outside[1], value))


def _lines(u: Any, knots: np.ndarray, values: np.ndarray, outside: Any) -> Any:
    widths = np.diff(knots)
    if len(knots) < 2 or not ((widths >= 0).all() and widths[-1] > 0 and np.isfinite(values).all()):
        return NotImplemented
    return _piecewise(u, knots, [values, np.diff(values) / np.where(widths > 0, widths, 1)], outside)


def _unshifted(recorder: Recorder, u: Any, knots: Any) -> tuple[Any, Any]:
    """A table at u whose knots are k + s is one at u − s whose knots are k."""

    def is_single(position: int) -> bool:
        op, *args = recorder.entries[position]
        return op in ("trial", "constants", "literal") or (bool(args) and all(map(is_single, args)))

    whole = type(knots) is Points
    if not (whole or (np.asarray(knots).dtype == object and all(type(knot) is Symbol for knot in knots))):
        return u, knots
    entries = [recorder.entries[knot.position] for knot in ([knots] if whole else knots)]
    op = entries[0][0]
    for k, s in {"add": [(1, 2), (2, 1)], "subtract": [(1, 2)]}.get(op, []):
        shift = recorder.at(entries[0][s], False)
        shared = all(entry[0] == op and entry[s] == shift.position for entry in entries)
        if shared and is_single(shift.position) and recorder.steady(shift.position) is None:
            rest = [recorder.at(entry[k], whole) for entry in entries]
            return _unshifted(recorder, u - shift if op == "add" else u + shift, rest[0] if whole else rest)
    return u, knots


def interp(
    recorder: Recorder, x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None
) -> Any:
    x, xp = _unshifted(recorder, x, xp)
    knots = np.asarray(recorder.numbers(xp, _MOVING), float)
    if type(fp) is not Points and (holds_symbols(fp) or np.asarray(fp).dtype == object):
        if left is right is None:  # a parameter for each knot
            return sum(
                p * np.interp(x, knots, hat, period=period)
                for p, hat in zip(fp, np.eye(len(fp)), strict=True)
            )
        return NotImplemented
    values = np.asarray(recorder.numbers(fp, _MOVING)) * np.float64(1)
    if period is not None or not isinstance(x, Traced) or values.shape != knots.shape:
        return NotImplemented
    ends = values[0] if left is None else left, values[-1] if right is None else right
    return _lines(x, knots, values, ends)


def _taylor(u: Any, spline: Callable[..., Any], knots: np.ndarray, degree: int, nu: int, outside: Any) -> Any:
    if not degree or knots[0] >= knots[-1] or np.size(spline(knots[0], 0)) != 1:
        return NotImplemented
    knots, orders = np.unique(knots), range(max(degree - nu, 0) + 1)
    return _piecewise(
        u, knots, [np.ravel(spline(knots[:-1], nu + k)) / math.factorial(k) for k in orders], outside
    )


def _of_fitpack(u: Any, spline: Callable[..., Any], knots: np.ndarray, degree: int, nu: int, ext: int) -> Any:
    outside = [None, (0, 0), (math.nan, math.nan), spline(knots[[0, -1]], nu)][ext]
    return _taylor(u, spline, knots, degree, nu, outside)


def _splev(u: Any, tck: Any, der: int = 0, ext: int = 0) -> Any:
    from scipy.interpolate import splev

    knots, _, degree = getattr(tck, "tck", tck)
    return _of_fitpack(
        u, lambda at, nu: splev(at, tck, nu), knots[degree : len(knots) - degree], degree, der, ext
    )


def spline_at(spline: Any, u: Any, *args: Any, **options: Any) -> Any:
    """An interpolator of SciPy's at symbols, or NotImplemented."""
    from scipy import interpolate

    if spline is interpolate.splev:
        return _splev(u, *args, **options)
    nu, *others = [*args, *options.values()] or [0]
    if others or options.keys() - {"nu"}:
        return NotImplemented
    if isinstance(spline, interpolate.UnivariateSpline):
        knots = spline.get_knots()
        return _of_fitpack(u, spline, knots, len(spline.get_coeffs()) - len(knots) + 1, nu, spline.ext)
    outside: Any
    if isinstance(spline, interpolate.interp1d) and spline.y.ndim == 1:  # SciPy has frozen this class
        fill = (math.nan, math.nan) if spline.bounds_error else spline.fill_value
        outside = None if isinstance(fill, str) else fill if isinstance(fill, tuple) else (fill, fill)
        if spline._kind == "linear":
            return _lines(u, spline.x * np.float64(1), spline.y * np.float64(1), outside)
        spline = getattr(spline, "_spline", None)
    elif isinstance(spline, interpolate.PPoly | interpolate.BPoly | interpolate.BSpline):
        outside = {True: None, False: (math.nan, math.nan)}.get(spline.extrapolate, "periodic")
    if isinstance(spline, interpolate.BSpline):
        knots = spline.t[spline.k : len(spline.t) - spline.k]
        return _taylor(u, partial(spline, extrapolate=True), knots, spline.k, nu, outside)
    if isinstance(spline, interpolate.PPoly | interpolate.BPoly):
        return _taylor(u, partial(spline, extrapolate=True), spline.x, len(spline.c) - 1, nu, outside)
    return NotImplemented
