"""The error function and its complement."""

from ...jit.kernels import kernel
from ...jit.lanes import Lanes, copysign, fma, lesser, polynomial, some, where
from .coefficients import ERF, ERFC, SQRT_PI
from .exponential import exp_of_sum


@kernel
def _centre(x: Lanes) -> Lanes:
    """erf x, for |x| ≤ 1."""
    return fma(x, polynomial(x * x, ERF), x)


@kernel
def _tail(x: Lanes) -> Lanes:
    """erfc x, for ½ ≤ x ≤ 28."""
    square = x * x
    return exp_of_sum(-square, fma(-x, x, square)) / fma(x, SQRT_PI, polynomial((x - 2.0) / (x + 2.0), ERFC))


@kernel
def erf(x: Lanes) -> Lanes:
    size = lesser(6.0, abs(x))  # erf 6 rounds to 1
    y = where(size > 1.0, 1.0, _centre(size))
    between = (size > 1.0) & (size < 6.0)
    if some(between):
        y = where(between, 1.0 - _tail(size), y)
    return copysign(y, x)


@kernel
def erfc(x: Lanes) -> Lanes:
    y = _tail(lesser(where(x < 0.0, 6.0, 28.0), abs(x)))  # erfc(-6) rounds to 2, and erfc 28 to 0
    y = where(x < 0.0, 2.0 - y, y)
    central = abs(x) < 0.5
    if some(central):
        y = where(central, 1.0 - _centre(x), y)
    return y
