"""The ready models that come in sizes."""

import operator
from functools import cache

from ..core.layout import MAX_PARAMETERS
from .curves import exponential_gaussian, gaussian, lorentzian, pseudo_voigt, voigt
from .forms import own_names
from .ready import Ready
from .sums import composed

SHAPES = {
    model.__name__: model.function
    for model in (gaussian, lorentzian, pseudo_voigt, voigt, exponential_gaussian)
}
BASELINE = ["offset", "slope", "curvature"]


def polynomial(degree: int) -> Ready:
    """The model c0 + c1 x + ... + c<degree> x^degree."""
    return _polynomial(_whole("degree", degree, 0, MAX_PARAMETERS - 1))


def peaks(count: int, shape: str = "gaussian", baseline: int = 0) -> Ready:
    """The model of `count` peaks or dips, on a polynomial of degree `baseline`, at most 2.

    `shape` is "gaussian", "lorentzian", "pseudo_voigt", "voigt" or "exponential_gaussian". The parameters are
    that model's, numbered from left to right (amplitude1, center1, width1, amplitude2, ...), and then offset,
    slope and curvature.
    """
    if shape not in SHAPES:
        raise ValueError(f"shape must be one of {', '.join(SHAPES)}, not {shape!r}")
    baseline = _whole("baseline", baseline, 0, len(BASELINE) - 1)
    most = (MAX_PARAMETERS - baseline - 1) // len(own_names(SHAPES[shape]))
    return _peaks(_whole("count", count, 1, most), shape, baseline)


vars(polynomial)["family_example"], vars(peaks)["family_example"] = "polynomial(3)", "peaks(2)"


@cache
def _polynomial(degree: int) -> Ready:
    return Ready(composed(f"polynomial{degree}", [], [f"c{power}" for power in range(degree + 1)]))


@cache
def _peaks(count: int, shape: str, baseline: int) -> Ready:
    name = f"peaks{count}" + f"_{shape}" * (shape != "gaussian") + f"_baseline{baseline}" * (baseline > 0)
    return Ready(composed(name, [SHAPES[shape]] * count, BASELINE[: baseline + 1], interchangeable=True))


def _whole(name: str, value: int, least: int, most: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, not {value!r}") from None
    if not least <= number <= most:
        raise ValueError(f"{name} must be from {least} to {most}, not {number}")
    return number
