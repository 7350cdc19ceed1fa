"""The start, the bounds and the solver's keywords of a call to `curve_fit`, in tightfit's terms."""

import math
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from ..compiler.front.signature import arguments_of, parameters

UNBOUNDED = (-math.inf, math.inf)
# For each of SciPy's methods: its default tolerance, and keywords that steer the search but not its goal.
_MINPACK = 1.49012e-8, {"maxfev", "col_deriv", "factor", "diag"}
_TRUST = 1e-8, {"maxfev", "max_nfev", "x_scale", "f_scale", "tr_solver", "tr_options", "jac_sparsity"}
_METHODS = {"lm": _MINPACK, "trf": _TRUST, "dogbox": _TRUST}
_TOLERANCES = ("ftol", "xtol", "gtol")
_IDLE = {"loss": "linear", "verbose": 0, "diff_step": None, "callback": None, "workers": None}


class Untranslatable(Exception):
    """Only SciPy can run this call, or say what is wrong with it."""


def translate(
    f: Callable[..., Any], p0: Any, bounds: Any, method: str | None, jac: Any, keywords: dict[str, Any]
) -> tuple[Any, str, dict[str, Any]]:
    """The start, the method that SciPy would use, and the options for `fit`."""
    options: dict[str, Any] = {}
    count = _count(f) if p0 is None else None
    if bounds is not UNBOUNDED:
        count = np.size(p0) if count is None else count
        lower, upper = _sides(bounds, count)
        pairs = zip(parameters(f, count)[0], zip(lower, upper, strict=True), strict=True)
        if limited := {name: pair for name, pair in pairs if pair != UNBOUNDED}:
            options["bounds"] = limited
    if p0 is None and not hasattr(f, "guess"):
        p0 = tuple(map(_inside, lower, upper, strict=True)) if options else (1.0,) * (count or 0)
    method = ("trf" if options else "lm") if method is None else method
    schemes = () if method == "lm" else ("2-point", "3-point", "cs")
    if method not in _METHODS or (options and method == "lm"):
        raise Untranslatable
    if not (jac is None or callable(jac) or jac in schemes):
        raise Untranslatable
    return p0, method, options | _stopping(method, keywords) if keywords else options


def _count(f: Callable[..., Any]) -> int:
    """Without a start, SciPy fits every positional argument but the first, even one with a default."""
    if type(f) is FunctionType and not f.__dict__:
        return f.__code__.co_argcount - 1
    return sum(p.kind <= p.POSITIONAL_OR_KEYWORD for p in arguments_of(f).values()) - 1


def _sides(bounds: Any, count: int) -> tuple[list[float], list[float]]:
    given = (bounds.lb, bounds.ub) if hasattr(bounds, "lb") else bounds
    lower, upper = (np.asarray(side, float).ravel().tolist() for side in given)
    lower, upper = (side * count if len(side) == 1 else side for side in (lower, upper))
    if not all(low < high for low, high in zip(lower, upper, strict=True)):
        raise Untranslatable
    return lower, upper


def _inside(low: float, high: float) -> float:
    """SciPy's start between two bounds."""
    if low == -math.inf:
        return 1.0 if high == math.inf else high - 1
    return low + 1 if high == math.inf else (low + high) / 2


def _stopping(method: str, keywords: dict[str, Any]) -> dict[str, Any]:
    usual, steering = _METHODS[method]
    idle = {"epsfcn": None} if method == "lm" else _IDLE
    others = keywords.keys() - steering - {*_TOLERANCES}
    if any(name not in idle or keywords[name] != idle[name] for name in others):
        raise Untranslatable
    options: dict[str, Any] = {}
    if most := keywords.get("max_nfev") or keywords.get("maxfev"):
        options["max_evaluations"] = most
    if any((keywords[name] or 0) < usual for name in _TOLERANCES if name in keywords):
        options["tolerance"] = 0
    return options
