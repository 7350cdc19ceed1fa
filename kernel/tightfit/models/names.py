import re
from collections.abc import Callable

from . import curves
from .families import SHAPES, peaks, polynomial

_FIXED = {name: model for name, model in vars(curves).items() if hasattr(model, "guess")}
NAMES = (*_FIXED, "polynomialN", "peaksN[_lorentzian|_pseudo_voigt][_baselineN]")


def by_name(name: str) -> Callable[..., curves.Values] | None:
    """The ready model with this name, or None. `NAMES` lists the forms; a size out of range is a ValueError.

    Models with a size have names such as "polynomial3", "peaks2" and "peaks3_lorentzian_baseline1".
    """
    if found := re.fullmatch("polynomial([0-9]+)", name):
        return polynomial(int(found[1]))
    if found := re.fullmatch(f"peaks([0-9]+)(?:_({'|'.join(SHAPES)}))?(?:_baseline([0-9]+))?", name):
        return peaks(int(found[1]), found[2] or "gaussian", int(found[3] or 0))
    return _FIXED.get(name)
