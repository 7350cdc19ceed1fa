"""The ready models that come in sizes."""

import inspect
import operator
from collections.abc import Callable, Sequence
from functools import cache, reduce

from ..core.layout import MAX_PARAMETERS
from .curves import Values, gaussian, lorentzian, pseudo_voigt
from .forms import LEVEL, linkages, own_names
from .guessing import with_guess

SHAPES: dict[str, Callable[..., Values]] = {
    "gaussian": gaussian,
    "lorentzian": lorentzian,
    "pseudo_voigt": pseudo_voigt,
}
BASELINE = ["offset", "slope", "curvature"]


def polynomial(degree: int) -> Callable[..., Values]:
    """The model c0 + c1 x + ... + c<degree> x^degree."""
    return _polynomial(_whole("degree", degree, 0, MAX_PARAMETERS - 1))


def peaks(count: int, shape: str = "gaussian", baseline: int = 0) -> Callable[..., Values]:
    """The model of `count` peaks, or of as many dips, on a polynomial of degree `baseline`, at most 2.

    `shape` is "gaussian", "lorentzian" or "pseudo_voigt". The parameters are that model's, numbered from
    left to right (amplitude1, center1, width1, amplitude2, ...), and then offset, slope and curvature.
    """
    if shape not in SHAPES:
        raise ValueError(f"shape must be one of {', '.join(SHAPES)}, not {shape!r}")
    baseline = _whole("baseline", baseline, 0, len(BASELINE) - 1)
    most = (MAX_PARAMETERS - baseline - 1) // len(own_names(SHAPES[shape]))
    return _peaks(_whole("count", count, 1, most), shape, baseline)


vars(polynomial)["family_example"], vars(peaks)["family_example"] = "polynomial(3)", "peaks(2)"


@cache
def _polynomial(degree: int) -> Callable[..., Values]:
    names = [f"c{power}" for power in range(degree + 1)]
    curve = _horner if degree else lambda x, values: values[0] + 0 * x
    model = _named(f"polynomial{degree}", f"A polynomial of degree {degree}: c0 + c1 x + ...", names, curve)
    return with_guess(LEVEL)(model)


@cache
def _peaks(count: int, shape: str, baseline: int) -> Callable[..., Values]:
    own = own_names(SHAPES[shape])
    size = len(own)

    def curve(x: Values, values: Sequence[Values]) -> Values:
        total = _horner(x, values[count * size :])
        for first in range(0, count * size, size):
            total = SHAPES[shape](x, *values[first : first + size], total)
        return total

    names = [f"{name}{number}" for number in range(1, count + 1) for name in own] + BASELINE[: baseline + 1]
    name = f"peaks{count}" + f"_{shape}" * (shape != "gaussian") + f"_baseline{baseline}" * (baseline > 0)
    model = _named(name, f"{count} {shape} peaks on a polynomial of degree {baseline}.", names, curve)
    return with_guess(*linkages([SHAPES[shape]] * count, baseline + 1, count * size))(model)


def _horner(x: Values, coefficients: Sequence[Values]) -> Values:
    return reduce(lambda total, coefficient: total * x + coefficient, reversed(coefficients))


def _named(name: str, doc: str, names: list[str], curve: Callable[..., Values]) -> Callable[..., Values]:
    """`curve(x, values)`, as a function of x and of parameters with these names."""
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature([inspect.Parameter(each, kind) for each in ["x", *names]])

    def model(*arguments: Values, **keywords: Values) -> Values:
        x, *values = signature.bind(*arguments, **keywords).args
        return curve(x, values)

    model.__name__ = model.__qualname__ = name
    model.__doc__ = doc
    vars(model)["__signature__"] = signature
    return model


def _whole(name: str, value: int, least: int, most: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, not {value!r}") from None
    if not least <= number <= most:
        raise ValueError(f"{name} must be from {least} to {most}, not {number}")
    return number
