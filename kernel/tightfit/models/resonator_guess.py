"""The guess for a resonator: find the peak in one projection of the data, then move its pole."""

from typing import NamedTuple

from tightfit.jit.kernels import kernel, outlined
from tightfit.jit.lanes import Lanes, evens, fma, greater, odds, spread, sqrt, where
from tightfit.jit.memory import address, stack

from ..jit.records import WIDTH
from .across import Array, at_most, total
from .bins import CELLS
from .locate import bump, locate
from .survey import Frame, Trace, eight, survey, usable

Complex = tuple[Lanes, Lanes]


class Line(NamedTuple):
    """y - mean ≈ offset + residue/(position - pole). The pole that it came from lowered Σ|r|² by `gain`."""

    gain: float
    pole: complex
    residue: complex
    offset: complex


@kernel
def _read_complex(trace: Trace, i: int) -> tuple[Lanes, Complex]:
    length, x, y = trace[0], eight(trace[1], i, trace[0]), trace[2]
    first, second = eight(y, 2 * i, 2 * length), eight(y, 2 * i + WIDTH, 2 * length)
    real = usable(x, usable(odds(first, second), evens(first, second)))
    return x, (real, usable(real, odds(first, second)))


@kernel
def _read_projection(trace: Trace, i: int) -> tuple[Lanes, Lanes]:
    x, y = _read_complex(trace, i)
    return x, y[0] * trace[3].real + y[1] * trace[3].imag


@outlined
def _survey(trace: Trace, direction: complex) -> Frame:
    return survey(_read_projection, (trace[0], trace[1], trace[2], direction))


@kernel
def _square(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@kernel
def _divide(a: complex, b: complex) -> complex:
    return a * b.conjugate() * (1 / _square(b))


@kernel
def _direction(trace: Trace, mean: complex) -> complex:
    """From the mean to the farthest point: a diameter of the circle, along which the line is a peak."""
    reals = imaginaries = squares = spread(0.0)
    for i in range(0, trace[0], WIDTH):
        y = _read_complex(trace, i)[1]
        real, imaginary = y[0] - mean.real, y[1] - mean.imag
        square = fma(real, real, imaginary * imaginary)
        reals, imaginaries = (
            where(square > squares, real, reals),
            where(square > squares, imaginary, imaginaries),
        )
        squares = greater(square, squares)
    farthest = complex(at_most(squares, reals), at_most(squares, imaginaries))
    return farthest * (1 / sqrt(_square(farthest))) if _square(farthest) > 0 else 1 + 0j


@kernel
def _add(sums: Complex, a: Complex, b: Complex) -> Complex:
    """sums + conj(a) b"""
    return fma(a[0], b[0], fma(a[1], b[1], sums[0])), fma(a[0], b[1], fma(-a[1], b[0], sums[1]))


@kernel
def _total(sums: Complex) -> complex:
    return complex(total(sums[0]), total(sums[1]))


@outlined
def _move(trace: Trace, frame: Frame, mean: complex, pole: complex) -> Line:
    """A better line, from a rough pole.

    With g = 1/(position - the old pole) and d the pole's move, that is y = b + a g + d g y, which is linear.
    It is solved against 1, g and g², free of noise, so the fixed point is the least-squares optimum.
    """
    zero = spread(0.0), spread(0.0)
    s_g = s_h = s_e = gg = hg = ge = he = gy = hy = zero  # h = g² and e = g y
    for i in range(0, trace[0], WIDTH):
        x, y = _read_complex(trace, i)
        good, distance = y[0] == y[0], (x - frame.low) * (1 / frame.span) - pole.real
        scale = 1.0 / fma(distance, distance, pole.imag * pole.imag)
        g = where(good, distance * scale, 0.0), where(good, pole.imag * scale, 0.0)
        y = where(good, y[0] - mean.real, 0.0), where(good, y[1] - mean.imag, 0.0)
        h = g[0] * g[0] - g[1] * g[1], 2.0 * g[0] * g[1]
        e = g[0] * y[0] - g[1] * y[1], g[0] * y[1] + g[1] * y[0]
        s_g, s_h, s_e = _plus(s_g, g), _plus(s_h, h), _plus(s_e, e)
        gg, ge, gy = _add(gg, g, g), _add(ge, g, e), _add(gy, g, y)
        hg, he, hy = _add(hg, h, g), _add(he, h, e), _add(hy, h, y)
    mean_g, mean_e = _total(s_g) * (1 / frame.points), _total(s_e) * (1 / frame.points)
    sum_g, sum_h = _total(s_g).conjugate(), _total(s_h).conjugate()
    m11, m12 = _total(gg) - sum_g * mean_g, _total(ge) - sum_g * mean_e
    m21, m22 = _total(hg) - sum_h * mean_g, _total(he) - sum_h * mean_e
    d = _divide(m11 * _total(hy) - m21 * _total(gy), m11 * m22 - m12 * m21)
    a = _divide(_total(gy) - m12 * d, m11)
    b = -a * mean_g - d * mean_e
    line = Line(_square(_total(gy)) / m11.real, pole + d, a + b * d, b)
    return line if _square(line.pole) < 1e6 else Line(0.0, pole, 0j, 0j)  # the test fails on NaN too


@kernel
def _plus(a: Complex, b: Complex) -> Complex:
    return a[0] + b[0], a[1] + b[1]


@kernel
def resonator(x: Array, y: Array, start: Array) -> None:
    trace = len(y), address(x), address(y)
    mean = complex(_survey(trace, 1 + 0j).mean, _survey(trace, 1j).mean)
    direction = _direction(trace, mean)
    frame = _survey(trace, direction)
    peak = locate(_read_projection, (trace[0], trace[1], trace[2], direction), frame, bump, stack(CELLS))[0]
    clockwise = _move(trace, frame, mean, complex(peak.center, 1 / peak.rate))
    counter = _move(trace, frame, mean, complex(peak.center, -1 / peak.rate))
    _, pole, residue, offset = clockwise if clockwise.gain >= counter.gain else counter
    amplitude = residue * 1j * (1 / pole.imag)
    center = fma(pole.real, frame.span, frame.low)
    start[0], start[1], start[2] = amplitude.real, amplitude.imag, center
    start[3] = 0.5 * center / (pole.imag * frame.span)
    start[4], start[5] = mean.real + offset.real, mean.imag + offset.imag
