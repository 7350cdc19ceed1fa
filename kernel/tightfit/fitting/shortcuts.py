"""Fits of plain arrays, in which compiled code does the checking. Setting up a problem takes far longer.

Whatever is refused here goes the general way, which gives the same bits or names the fault.
"""

import marshal
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..compiler.front import Model
from ..compiler.front.roles import captures_period
from ..core import layout
from ..jit import records
from .agreement import identity
from .problem import Problem

MOST_POINTS, MOST_REMEMBERED = 1 << 13, 256  # beyond that many points, setting up hardly shows


class Deferred(NamedTuple):
    """A problem that is made only if a result is asked for more than its numbers."""

    names: tuple[str, ...]
    make: Callable[..., Problem]
    arguments: tuple[Any, ...]


class Template(NamedTuple):
    """What a later problem needs of an earlier one that differed only in x, sigma and captured numbers."""

    fit: Callable[..., int]
    plan: np.ndarray
    settings: np.ndarray  # the plan points to them
    length: int  # of an Outcome
    parts: Any  # with no model and no x, which may be large
    constants: bytes | None  # the only captured numbers that it suits, if a period depends on them


_templates: dict[Any, Template] = {}


def attempt(
    fit: Any, plan: np.ndarray, y: Any, start: Any, x: Any, out: Any, constants: Any, sigma: Any
) -> int:
    """The builtin of `calls.bridge`, for a start that may be a tuple and a sigma that may be an array."""
    if type(start) is tuple or type(start) is list:
        try:
            start = np.array(start, float)
        except (TypeError, ValueError):
            return 0
    return fit(
        plan, y, start, x, out, np.empty(sigma.size) if type(sigma) is np.ndarray else None, constants, sigma
    )


def key_of(model: Model, x: np.ndarray, options: dict[str, Any]) -> Any:
    """Equal keys can share a template. None if this fit can have none."""
    source = model.source
    guess, canonical = getattr(source, "guess", None), getattr(source, "canonical", None)
    if model.kind == "python" or len(model.columns) or callable(guess) or callable(canonical):
        return None
    try:  # unlike a hash, this takes dicts, and unlike a repr it is quick
        frozen = marshal.dumps(options, 2) if options else None
    except ValueError:
        return None
    plain = type(options.get("trials", 1)) is int
    code = model.key if model.doubt is None else identity(model, x)
    return (code, model.names, model.defaults, x.ndim, guess, canonical, frozen) if plain else None


recall = _templates.get


def remember(key: Any, model: Model, problem: Problem) -> None:
    """`problem` has another model if that one's compiled form was refused."""
    if problem.model.key != model.key or not (problem.resizable and problem.self_contained):
        return
    if len(_templates) >= MOST_REMEMBERED:
        _templates.clear()
    length = records.slots(layout.Outcome, len(problem.names))
    parts = problem.parts._replace(model=None, x=None)  # type: ignore[arg-type]
    tied = model.constants.tobytes() if model.kind == "traced" and captures_period(model.key) else None  # type: ignore[arg-type]
    _templates[key] = Template(problem.code.builtins.fit, problem.plan, problem.settings, length, parts, tied)
