"""The options of a fit, checked."""

import difflib
import math
import operator
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..core.precision import MOST_EVALUATIONS, TOLERANCE

LOSS_SCALES = {"huber": 1.345, "cauchy": 2.385}  # 95% as efficient as least squares, on normal noise
CHOICES = {
    "noise": ("normal", "poisson", "binomial"),
    "loss": (None, *LOSS_SCALES),
    "derivatives": ("auto", "exact", "central"),
    "information": ("expected", "observed"),
}


class Options(NamedTuple):
    """Those that do not depend on the model or on x."""

    noise: str = "normal"
    loss: str | None = None
    loss_scale: float | None = None
    derivatives: str = "auto"
    information: str = "expected"
    tolerance: float = TOLERANCE
    max_evaluations: int = MOST_EVALUATIONS
    scale_errors: bool = False
    skip_nan: bool = False


DEFAULTS = Options()
KNOWN = (
    *Options._fields,
    "sigma",
    "trials",
    "read_variance",
    "sigma_x",
    "bounds",
    "fixed",
    "tied",
    "priors",
    "start",
)
FOREIGN = {  # the keywords of other fitting libraries
    "p0": "give the first values as start",
    "yerr": "give the errors of y as sigma",
    "xerr": "give the errors of x as sigma_x",
    "weights": "give the errors of y as sigma",
    "absolute_sigma": "sigma is absolute, unless scale_errors=True",
    "maxfev": "the cap is max_evaluations",
    "nan_policy": "skip_nan=True leaves out points with NaN",
}


def checked(given: Mapping[str, Any], base: Options = DEFAULTS) -> Options:
    if not given:
        return base
    for name in given.keys() - Options._fields:
        raise TypeError(f"there is no option {name!r}; {_advice(name)}")
    options = base._replace(**{name: _value(name, value) for name, value in given.items()})
    if options.loss is None and options.loss_scale is not None:
        raise ValueError("loss_scale needs a loss: 'huber' or 'cauchy'")
    if options.loss and options.noise != "normal":
        raise ValueError(f"a robust loss needs normal noise, not noise={options.noise!r}")
    if options.loss and options.information == "observed":
        raise ValueError("a robust loss has its own errors, and cannot take information='observed'")
    return options


def _advice(name: str) -> str:
    close = difflib.get_close_matches(name, KNOWN, 1)
    known = f"did you mean {close[0]!r}?" if close else f"the options are {', '.join(KNOWN)}"
    return FOREIGN.get(name, known)


def _value(name: str, value: Any) -> Any:
    if name in CHOICES:
        if not isinstance(value, str | None) or value not in CHOICES[name]:
            raise ValueError(f"{name} must be one of {', '.join(map(repr, CHOICES[name]))}, not {value!r}")
        return value
    if name in ("scale_errors", "skip_nan"):
        if value not in (True, False):
            raise TypeError(f"{name} must be True or False, not {value!r}")
        return bool(value)
    if name == "loss_scale" and value is None:
        return None
    result = number(name, value)
    if name == "max_evaluations":
        if not result >= 1 or (result < math.inf and result % 1):
            raise ValueError(f"max_evaluations must be a whole number, 1 or more, not {value!r}")
        return int(min(result, 2**62))
    compare, words = (operator.le, "0 or more") if name == "tolerance" else (operator.lt, "positive")
    if not (compare(0, result) and result < math.inf):
        raise ValueError(f"{name} must be finite and {words}, not {value!r}")
    return result


def number(name: str, value: Any) -> float:
    try:
        if isinstance(value, str | bytes | complex):
            raise TypeError
        return float(value)
    except TypeError, ValueError:
        raise TypeError(f"{name} must be a real number, not {value!r}") from None
