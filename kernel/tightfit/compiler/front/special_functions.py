"""The functions of scipy.special that rest on those of Faddeeva, Bessel and Γ, by name."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from ...core.stirling import LARGE, STIRLING
from .complex_functions import FUNCTIONS as OF_COMPLEX
from .complex_functions import Pair, choose
from .graph import Node, Operand, apply, equal, where
from .real_functions import exp, log

_ROOT_HALF, _ROOT_PI = math.sqrt(0.5), math.sqrt(math.pi)

log_gamma, log1p, floor = (partial(apply, name) for name in ("log_gamma", "log1p", "floor"))


def _wofz(real: Operand, imag: Operand) -> Pair:
    return Pair(apply("w_real", real, imag), apply("w_imag", real, imag))


def _voigt_profile(x: Node, sigma: Node, gamma: Node) -> Node:
    """Where σ is far below the rest, a series in σ² keeps the derivative by σ, and allows σ = 0."""
    square = x * x + gamma * gamma
    narrow = sigma * sigma <= 1e-8 * square
    inverse = 1.0 / where(narrow, square, 1.0)
    series = gamma * inverse / math.pi * (1.0 + sigma * sigma * inverse * (4.0 * x * x * inverse - 1.0))
    scale = _ROOT_HALF / where(equal(sigma, 0.0), 1.0, sigma)
    return where(narrow, series, _wofz(x * scale, gamma * scale).real * (scale / _ROOT_PI))


def _log_ndtr(a: Node) -> Node:
    scaled = 0.5 * _wofz(0.0, where(a < 0.0, -a, a) * _ROOT_HALF).real
    return where(a < 0.0, log(scaled) - 0.5 * a * a, log1p(-scaled * exp(-0.5 * a * a)))


def _gamma_sign(a: Node) -> Node:
    whole = floor(a)
    negative = where(equal(whole, a), math.nan, where(equal(floor(0.5 * whole), 0.5 * whole), 1.0, -1.0))
    return where(a < 0.0, negative, apply("copysign", 1.0, a))


def _stirling(inverse: Any, number: Callable[[float], Any] = float) -> Any:
    """What log Γ(1/inverse) has beyond its leading terms."""
    square = inverse * inverse
    return inverse * reduce(lambda rest, term: square * rest + term, map(number, reversed(STIRLING)))


def _log_beta(a: Node, b: Node) -> Node:
    """For a large argument, the leading terms of two of the logarithms are cancelled by hand."""
    low, high, total = where(a < b, a, b), where(a < b, b, a), a + b
    rest = _stirling(1.0 / high) - _stirling(1.0 / total)
    ratio = low - (high - 0.5) * log1p(low / high) - low * log(total) + rest
    return log_gamma(low) + where((high > LARGE) & (total > LARGE), ratio, log_gamma(high) - log_gamma(total))


def _complex_log_gamma(z: Pair) -> Pair:
    """By recurrence and Stirling's series on the right, and by reflection on the left."""
    number = lambda value: Pair.of(z.real.graph.literal(value))
    logarithm: Callable[..., Any] = OF_COMPLEX["log"]
    left = z.real < 0.0
    right = choose(left, number(1) + -z, z)
    far = right + number(LARGE)
    y = (far + number(-0.5)) * logarithm(far) + -far + _stirling(number(1) / far, number)
    y = y + number(math.log(math.tau) / 2)
    for k in range(0, LARGE, 2):  # the angles of two factors add up to less than π
        y = y + -logarithm((right + number(k)) * (right + number(k + 1)))
    # With s the sign of Im z, sin πz = exp(−iπsz) (1 − exp(2πisz)) is/2.
    side = apply("copysign", 1.0, z.imag)
    turn = Pair(-math.pi * side * z.imag, math.pi * side * z.real)
    rest = logarithm(number(1) + -Pair.of(OF_COMPLEX["exp"](turn + turn)))
    return choose(
        left, Pair(z.real.graph.literal(math.log(math.tau)), -0.5 * math.pi * side) + turn + -rest + -y, y
    )


REAL: dict[str, Callable[..., Any]] = {
    **{name: partial(apply, name) for name in ("j0", "j1", "i0e", "i1e")},
    "i0": lambda a: apply("i0e", a) * exp(abs(a)),
    "i1": lambda a: apply("i1e", a) * exp(abs(a)),
    "wofz": lambda a: _wofz(a, 0.0),
    "erfcx": lambda a: _wofz(0.0, a).real,
    "dawsn": lambda a: _wofz(a, 0.0).imag * (_ROOT_PI / 2),
    "voigt_profile": _voigt_profile,
    "log_ndtr": _log_ndtr,
    "gammaln": log_gamma,
    "loggamma": lambda a: where(a < 0.0, math.nan, log_gamma(a)),
    "gamma": lambda a: _gamma_sign(a) * exp(log_gamma(a)),
    "betaln": _log_beta,
    "beta": lambda a, b: _gamma_sign(a) * _gamma_sign(b) * _gamma_sign(a + b) * exp(_log_beta(a, b)),
}
COMPLEX: dict[str, Callable[..., Any]] = {
    "wofz": lambda z: _wofz(z.real, z.imag),
    "erfcx": lambda z: _wofz(-z.imag, z.real),
    "loggamma": _complex_log_gamma,
}
