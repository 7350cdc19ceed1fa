"""`tied=`: a model that works some of its parameters out from the others."""

import graphlib
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..compiler.front import Model, describe
from ..compiler.front.formula import Formula, parse
from ..compiler.front.signature import check_count
from .parameters import Names, index, items

_SIGNS = {operator.add: "+", operator.sub: "-", operator.mul: "*", operator.truediv: "/", operator.pow: "**"}


class Ties(NamedTuple):
    formulas: dict[str, str]
    places: tuple[int, ...]
    introduced: int  # how many new parameters follow the model's own
    function: Callable[..., Any]  # the model, of all the parameters. It ignores the tied ones
    model: Model  # the formulas: at x = j, the value of parameter j


def tie(model: Model, tied: Any) -> Ties | None:
    formulas = {name: _parsed(model.names, name, text) for name, text in items("tied", tied, "{'b': '2*a'}")}
    if not formulas:
        return None
    names = tuple(dict.fromkeys([*model.names, *(name for each in formulas.values() for name in each.names)]))
    check_count(len(names))
    try:
        order = graphlib.TopologicalSorter(
            {name: each.names for name, each in formulas.items()}
        ).static_order()
        steps = {names.index(name): formulas[name] for name in order if name in formulas}
    except graphlib.CycleError as error:
        raise ValueError(f"the ties go in a circle: {' from '.join(reversed(error.args[1]))}") from None
    own = ", ".join(f"p{j}" for j in range(len(model.names)))
    function = _function(names, steps, [f"return model(x, {own})"], model=model.source)
    kept = {key: getattr(model.source, key) for key in ("guess", "ready_parts") if hasattr(model.source, key)}
    vars(function).update(kept, untied=model.source)  # a canonical form would break the ties
    picking = ["f = 0 * x", *(f"f = where(x == {j}, p{j}, f)" for j in steps), "return f"]
    found = describe(_function(names, steps, picking, where=np.where), np.zeros(2), len(names))
    if found.is_complex:
        raise ValueError("a tie must be real, as every parameter is")
    found.names = names
    texts = {name: each.text for name, each in formulas.items()}
    return Ties(texts, tuple(sorted(steps)), len(names) - len(model.names), function, found)


def _parsed(names: Names, name: str, text: Any) -> Formula:
    index(names, name, "tied")
    if not isinstance(text, str):
        raise TypeError(f"tied[{name!r}] must be a formula in quotes, not {text!r}; for a number, use fixed=")
    try:
        formula = parse(text, 1, False)
    except ValueError as error:
        raise ValueError(f"tied[{name!r}]: {error}") from None
    if formula.has_x or not formula.names:
        raise ValueError(f"tied[{name!r}] is {text!r}, but must depend on other parameters, and not on x")
    return formula


def _function(names: Names, steps: dict[int, Formula], last: list[str], **scope: Any) -> Any:
    """Plain Python, so that it traces or compiles as the model does. None of the user's text gets into it."""
    lines: list[str] = []
    for j, formula in steps.items():
        stack: list[str] = []
        for kind, item in formula.steps:
            label = f"v{len(scope)}_{len(lines)}"
            if kind == "parameter":
                label = f"p{names.index(formula.names[item])}"
            elif kind == "number":
                scope[label] = item
            else:
                arguments, stack[-kind:] = stack[-kind:], []
                if item in _SIGNS or item is operator.neg:
                    lines.append(
                        f"{label} = " + (_SIGNS[item].join(arguments) if kind == 2 else f"-{arguments[0]}")
                    )
                else:
                    scope[f"f{label}"] = item
                    lines.append(f"{label} = f{label}({', '.join(arguments)})")
            stack.append(label)
        lines.append(f"p{j} = {stack[0]}")
    head = f"def tied(x, {', '.join(f'p{j}' for j in range(len(names)))}):"
    scope["__name__"] = "ties"
    exec("\n    ".join([head, *lines, *last]), scope)
    return scope.pop("tied")
