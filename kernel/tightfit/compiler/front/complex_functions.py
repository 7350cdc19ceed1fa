"""NumPy's ufuncs of complex numbers, by name, on pairs of real nodes."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass

from .graph import Node, apply, equal, where
from .real_functions import cos, exp, hypot, log, sin, sqrt, square_sum, whole_power


@dataclass(frozen=True)
class Pair:
    real: Node
    imag: Node

    @staticmethod
    def of(value: Node | Pair) -> Pair:
        return value if isinstance(value, Pair) else Pair(value, value.graph.literal(0.0))

    def __neg__(self) -> Pair:
        return Pair(-self.real, -self.imag)

    def __add__(self, other: Pair) -> Pair:
        return Pair(self.real + other.real, self.imag + other.imag)

    def __mul__(self, other: Pair) -> Pair:
        a, b, c, d = self.real, self.imag, other.real, other.imag
        return Pair(a * c - b * d, a * d + b * c)

    def __truediv__(self, other: Pair) -> Pair:
        c, d = other.real, other.imag
        if d.equals(0):
            return self.over(c)
        if c.equals(0):
            return Pair(self.imag, -self.real).over(d)
        if not c.graph.careful:
            return (self * Pair(c, -d)).over(square_sum(c, d))
        scale = apply("detach", where(abs(c) > abs(d), abs(c), abs(d)))  # the quotient does not depend on it
        c, d = (where(abs(part) < math.inf, part / scale, apply("copysign", 1.0, part)) for part in (c, d))
        return (self * Pair(c, -d)).over(c * c + d * d).over(scale)

    def over(self, divisor: Node) -> Pair:
        return Pair(*(part if part.equals(0) else part / divisor for part in (self.real, self.imag)))


def choose(condition: Node, yes: Pair, no: Pair) -> Pair:
    return Pair(where(condition, yes.real, no.real), where(condition, yes.imag, no.imag))


def _number(value: float, like: Pair) -> Pair:
    return Pair.of(like.real.graph.literal(value))


def _equal(z: Pair, w: Pair) -> Node:
    return equal(z.real, w.real) & equal(z.imag, w.imag)


def _absolute(z: Pair) -> Node:
    return abs(z.imag) if z.real.equals(0) else hypot(z.real, z.imag)


def _angle(z: Pair) -> Node:
    return apply("atan2", z.imag, z.real)


def _exp(z: Pair) -> Pair:
    turn = Pair(cos(z.imag), sin(z.imag))
    return turn if z.real.equals(0) else Pair.of(exp(z.real)) * turn


def _log(z: Pair) -> Pair:
    return Pair(log(_absolute(z)), _angle(z))


def _sqrt(z: Pair) -> Pair:
    """The larger part is √((|z| + |Re z|)/2), which does not cancel, and the other follows from Im z."""
    right, side = z.real >= 0.0, apply("copysign", 1.0, z.imag)
    large = sqrt(0.5 * _absolute(z) + 0.5 * where(right, z.real, -z.real))
    small = where(equal(large, 0.0), 0.0, 0.5 * z.imag / large)
    return choose(right, Pair(large, small), Pair(side * small, side * large))


def _power(z: Pair, w: Pair) -> Pair:
    zero = _number(0.0, z)
    at_zero = choose(w.real > 0.0, zero, choose(_equal(w, zero), _number(1.0, z), _number(math.nan, z)))
    return choose(_equal(z, zero), at_zero, _exp(w * _log(z)))


def _fixed_power(z: Pair, exponent: float) -> Pair:
    whole, half = divmod(abs(exponent), 1)
    result = whole_power(z, int(whole)) if whole else _number(1.0, z)
    if half:
        result = result * _sqrt(z)
    return _number(1.0, z) / result if exponent < 0 else result


def _sinh(z: Pair) -> Pair:
    return Pair(apply("sinh", z.real) * cos(z.imag), apply("cosh", z.real) * sin(z.imag))


def _cosh(z: Pair) -> Pair:
    return Pair(apply("cosh", z.real) * cos(z.imag), apply("sinh", z.real) * sin(z.imag))


def _tanh(z: Pair) -> Pair:
    t, s, c = apply("tanh", z.real), sin(z.imag), cos(z.imag)
    return Pair(t * c, s) / Pair(c, t * s)


def _times_i(z: Pair) -> Pair:
    return Pair(-z.imag, z.real)


FUNCTIONS: dict[str, Callable[..., Node | Pair]] = {
    "add": operator.add,
    "subtract": lambda z, w: z + -w,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "positive": lambda z: z,
    "square": lambda z: z * z,
    "reciprocal": lambda z: _number(1.0, z) / z,
    "real": lambda z: z.real,
    "imag": lambda z: z.imag,
    "conjugate": lambda z: Pair(z.real, -z.imag),
    "absolute": _absolute,
    "angle": _angle,
    "exp": _exp,
    "log": _log,
    "log10": lambda z: _log(z) * _number(math.log10(math.e), z),
    "sqrt": _sqrt,
    "power": _power,
    "fixed_power": _fixed_power,
    "sinh": _sinh,
    "cosh": _cosh,
    "tanh": _tanh,
    "sin": lambda z: -_times_i(_sinh(_times_i(z))),
    "cos": lambda z: _cosh(_times_i(z)),
    "tan": lambda z: -_times_i(_tanh(_times_i(z))),
    "equal": _equal,
    "not_equal": lambda z, w: ~_equal(z, w),
}
