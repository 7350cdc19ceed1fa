"""NumPy's and SciPy's ufuncs of real numbers, by name, in terms of the graph's own operations."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from .graph import Node, Operand, apply, equal, require, where

exp, log, sqrt, sin, cos = (partial(apply, name) for name in ("exp", "log", "sqrt", "sin", "cos"))


def is_nan(a: Node) -> Node:
    return ~equal(a, a)


def is_inf(a: Node) -> Node:
    return equal(abs(a), math.inf)


def sign(a: Node) -> Node:
    return where(a > 0.0, 1.0, where(a < 0.0, -1.0, where(is_nan(a), math.nan, 0.0)))


def whole_power(base: Any, exponent: int) -> Any:
    """A positive power of a real or complex value, by repeated squaring."""
    result = base
    for bit in f"{exponent:b}"[1:]:
        result = result * result * base if bit == "1" else result * result
    return result


def fixed_power(base: Node, exponent: float) -> Node:
    """A power whose exponent is a multiple of ½."""
    whole, half = divmod(abs(exponent), 1)
    result = whole_power(base, int(whole)) if whole else base.graph.literal(1.0)
    if half:
        result = result * sqrt(base)
    return 1.0 / result if exponent < 0 else result


def square_sum(a: Node, b: Node) -> Node:
    """a² + b², for the fast graph, which gives up where the squares near overflow or underflow."""
    total = a * a + b * b
    return require(total, apply("moderate", total))


def hypot(a: Node, b: Node) -> Node:
    return apply("hypot", a, b) if a.graph.careful else sqrt(square_sum(a, b))


def _sinc(a: Node) -> Node:
    """Near 0 by its series, since the derivative of the quotient cancels there."""
    angle = math.pi * a
    series: Operand = 0.0
    for k in reversed(range(7)):
        series = (angle * angle) * series + (-1) ** k / math.factorial(2 * k + 1)
    return where(abs(angle) < 0.25, series, sin(angle) / angle)


def _logaddexp(a: Node, b: Node) -> Node:
    high, low = where(a > b, a, b), where(a > b, b, a)
    return where(is_inf(high) & ~is_nan(low), high, high + apply("log1p", exp(low - high)))


def _remainder(a: Node, b: Node) -> Node:
    rest = apply("fmod", a, b)
    return where((rest < 0.0) & (b > 0.0) | (rest > 0.0) & (b < 0.0), rest + b, rest)


def _floor_divide(a: Node, b: Node) -> Node:
    rest = apply("fmod", a, b)
    whole = apply("rint", (a - rest) / b)
    whole = where((rest < 0.0) & (b > 0.0) | (rest > 0.0) & (b < 0.0), whole - 1.0, whole)
    return where(equal(b, 0.0), apply("floor", a / b), whole)


def _times_log(name: str) -> Callable[[Node, Node], Node]:
    def product(a: Node, b: Node) -> Node:
        logarithm = apply(name, b)
        return where(equal(a, 0.0) & ~(abs(logarithm) < math.inf) & ~is_nan(b), 0.0, a * logarithm)

    return product


_SAME = "exp expm1 log log1p sqrt cbrt sin cos arctan sinh cosh tanh erf erfc floor ceil trunc rint fmod"
_RENAMED = {"arcsin": "asin", "arccos": "acos", "arctan2": "atan2", "float_power": "power", "power": "power"}
_RENAMED |= {"arcsinh": "asinh", "arccosh": "acosh", "arctanh": "atanh"}

FUNCTIONS: dict[str, Callable[..., Node]] = {
    **{name: partial(apply, name) for name in _SAME.split()},
    **{name: partial(apply, op) for name, op in _RENAMED.items()},
    **dict.fromkeys(["positive", "conjugate", "real"], lambda a: a),
    **dict.fromkeys(["absolute", "fabs"], operator.abs),
    **dict.fromkeys(["deg2rad", "radians"], lambda a: a * (math.pi / 180)),
    **dict.fromkeys(["rad2deg", "degrees"], lambda a: a * (180 / math.pi)),
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "remainder": _remainder,
    "floor_divide": _floor_divide,
    "fixed_power": fixed_power,
    "square": lambda a: a * a,
    "reciprocal": lambda a: 1.0 / a,
    "imag": lambda a: a.graph.literal(0.0),
    "angle": lambda a: apply("atan2", 0.0, a),
    "sign": sign,
    "copysign": lambda a, b: abs(a) * apply("copysign", 1.0, b),
    "heaviside": lambda a, b: where(a > 0.0, 1.0, where(a < 0.0, 0.0, where(is_nan(a), math.nan, b))),
    "maximum": lambda a, b: where((a >= b) | is_nan(a), a, b),
    "minimum": lambda a, b: where((a <= b) | is_nan(a), a, b),
    "fmax": lambda a, b: where((a >= b) | is_nan(b), a, b),
    "fmin": lambda a, b: where((a <= b) | is_nan(b), a, b),
    "hypot": hypot,
    "tan": lambda a: sin(a) / cos(a),
    "sinc": _sinc,
    "exp2": lambda a: apply("power", 2.0, a),
    "exp10": lambda a: apply("power", 10.0, a),
    "log2": lambda a: log(a) * (1 / math.log(2)),
    "log10": lambda a: log(a) * math.log10(math.e),
    "logaddexp": _logaddexp,
    "expit": lambda a: 1.0 / (1.0 + exp(-a)),
    "logit": lambda a: log(a / (1.0 - a)),
    "ndtr": lambda a: 0.5 * apply("erfc", -a * math.sqrt(0.5)),
    "xlogy": _times_log("log"),
    "xlog1py": _times_log("log1p"),
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "equal": equal,
    "not_equal": lambda a, b: ~equal(a, b),
    "isnan": is_nan,
    "isinf": is_inf,
    "isfinite": lambda a: abs(a) < math.inf,
}
