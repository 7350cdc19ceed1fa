"""Sums of ready curves, a polynomial, and functions of the user's."""

import inspect
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np

from ..compiler.front import describe
from ..compiler.front.formula import Formula
from ..compiler.front.roles import constant_terms
from ..compiler.front.signature import check_count, parameters
from .forms import LEVEL, linkages, names_of
from .guessing import with_guess

Values = Any  # a number, an array, or a symbol while the model is traced
Function = Callable[..., Values]


class Part(NamedTuple):
    """A term of a model: its function takes x, the values at `places`, and 0 in place of each None."""

    name: str
    function: Function
    places: tuple[int | None, ...]

    def arguments(self, values: Any) -> list[float]:
        return [0.0 if j is None else values[j] for j in self.places]


def horner(x: Values, *coefficients: Values) -> Values:
    return reduce(lambda total, coefficient: total * x + coefficient, reversed(coefficients))


def add(*models: Any) -> Function:
    terms = [term for model in models for term in _terms(model)]
    curves = tuple(term for term in terms if hasattr(term, "kind"))
    polynomials = [term for term in terms if type(term) is tuple]
    others = tuple(term for term in terms if not (hasattr(term, "kind") or type(term) is tuple))
    if sum(len(names) > 1 for names in polynomials) > 1:
        raise ValueError("a sum takes one polynomial: the terms of two could not be told apart")
    if any(curve.kind == "resonances" for curve in curves):
        raise ValueError("resonator cannot be part of a sum: its delay turns the whole curve")
    baseline = "offset", *max(polynomials, key=len, default=())[1:]
    images = {"center_y" in names_of(curve) for curve in curves} | ({False} if baseline[1:] else set())
    if len(images) > 1:
        raise ValueError("the parts of a sum must take the same x, but a spot has two predictors")
    name = " + ".join(map(_label, models))
    return (composed if others else _remembered)(name, curves, baseline, others)


def _terms(model: Any) -> Sequence[Any]:
    """Ready curves, the names of a polynomial's coefficients, and the user's functions."""
    if hasattr(model, "ready_terms"):
        return model.ready_terms
    if hasattr(model, "ready_parts"):
        return [model]
    if example := getattr(model, "family_example", None):
        raise TypeError(f"{model.__name__} makes models of any size; call it, as in tf.models.{example}")
    return [_Own(model)]


def _label(function: Any) -> str:
    return getattr(function, "text", None) or getattr(function, "__name__", type(function).__name__)


class _Own:
    """A function or a formula of the user's. Its constant terms give way to the offset."""

    def __init__(self, function: Any) -> None:
        self.function, self.label = function, _label(function).strip("<>")
        self.varies = getattr(function, "has_x", True)
        if isinstance(function, Formula):
            self.function = lambda x, *values: function(x if hasattr(x, "ndim") else np.asarray(x), *values)
            self.names, self.defaults = function.names, (1.0,) * len(function.names)
        else:
            self.names, self.defaults = parameters(function, None)

    def constants(self, predictors: int) -> int:
        x = np.linspace(1, 2, 5 * predictors).reshape(-1, 5)
        try:
            model = describe(self.function, x if predictors > 1 else x[0], len(self.names))
        except Exception:  # such as an array of its own that wants another x. The fit will say if it is more
            return 0
        return constant_terms(model.key) if model.kind == "traced" else 0  # type: ignore[arg-type]


def composed(
    name: str,
    curves: Sequence[Any],
    baseline: Sequence[str],
    others: Sequence[_Own] = (),
    interchangeable: bool = False,
) -> Function:
    """The parameters are those of the curves, of the others, and of the baseline, in that order.

    Curves that are interchangeable are numbered even if there is one, and every result has them in order.
    """
    predictors = 1 + any("center_y" in names_of(curve) for curve in curves)
    names: list[str] = []
    defaults: dict[int, float] = {}
    parts = []

    def place(own: str) -> int:
        names.append(own)
        return len(names) - 1

    for curve in curves:
        places = [None if own == "offset" else place(own) for own in names_of(curve)]
        parts.append(Part(curve.__name__, curve, tuple(places)))
    searched = len(names)
    for other in others:
        constants = other.constants(predictors)
        places = [None if constants >> k & 1 else place(own) for k, own in enumerate(other.names)]
        defaults |= {j: default for j, default in zip(places, other.defaults, strict=True) if j is not None}
        if other.varies or any(j is not None for j in places) or not places:
            parts.append(Part(other.label, other.function, tuple(places)))
    offset = len(names)
    parts.append(Part("baseline", horner, tuple(map(place, baseline))))
    check_count(len(names))
    names = numbered(names, offset if interchangeable else 0)
    labels = numbered([part.name for part in parts], len(curves) if interchangeable else 0)
    parts = [part._replace(name=label) for part, label in zip(parts, labels, strict=True)]
    model = _declared(_total(parts, len(names)), {own: defaults.get(j) for j, own in enumerate(names)})
    model.__name__ = model.__qualname__ = name
    model.__doc__ = f"The sum of {', '.join(labels)}."
    vars(model).update(ready_parts=tuple(parts), ready_terms=(*curves, *others, tuple(baseline)))
    vars(model)["ready_code"] = None if others else model.__code__
    if not offset:
        return with_guess(LEVEL)(model)
    routines = linkages(curves, offset - searched if others else None, len(baseline), offset, interchangeable)
    return with_guess(*routines)(model)


_remembered = lru_cache(maxsize=256)(composed)


def numbered(names: Sequence[str], always: int = 0) -> list[str]:
    """A name that is shared gets a number each time, from 1; and so do the first `always`."""
    counts, seen, result = Counter(names), Counter[str](), []
    for j, name in enumerate(names):
        seen[name] += 1
        result.append(f"{name}{seen[name]}" if counts[name] > 1 or j < always else name)
    if twice := [name for name, count in Counter(result).items() if count > 1]:
        raise ValueError(f"the sum would have two parameters called {twice[0]}; rename the one that is yours")
    return result


def _total(parts: Sequence[Part], count: int) -> Function:
    """Plain closures, one within another, are the quickest for the tracer to look through."""
    function, places = parts[0].function, tuple(-1 if j is None else j for j in parts[0].places)

    def baseline(x: Values, *values: Values) -> Values:
        if len(values) != count:
            raise TypeError(f"the model has {count} parameters, and was given {len(values)}")
        return horner(x, *values[places[0] :]) if count > 1 else values[0] + 0 * x

    if len(parts) == 1:
        return baseline
    rest = _total(parts[1:], count)
    return lambda x, *values: rest(x, *values) + function(x, *[0.0 if j < 0 else values[j] for j in places])


def _declared(function: Callable[..., Any], defaults: dict[str, float | None]) -> Function:
    """Give f(x, *values) a signature. Once one parameter has a default, all that follow need one."""
    kind, empty = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.empty
    declared, default = [inspect.Parameter("x", kind)], empty
    for name, own in defaults.items():
        default = own if own not in (None, 1.0) else empty if default is empty else 1.0  # type: ignore[assignment]
        declared.append(inspect.Parameter(name, kind, default=default))
    vars(function)["__signature__"] = inspect.Signature(declared)
    return function
