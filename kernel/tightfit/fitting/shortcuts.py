"""Fits of plain arrays, in which compiled code does the checking. Setting up a problem takes far longer.

Whatever is refused here goes the general way, which gives the same bits or names the fault.
"""

import marshal
import threading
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
_NUMBERS, _SEQUENCES = {float, int, np.float64, np.int64}, {tuple, list, np.ndarray}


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


def attempt(template: Template, y: Any, start: Any, x: Any, out: Any, constants: Any, sigma: Any) -> int:
    """The builtin of `calls.bridge`, for a start that may be a tuple and a sigma that may be an array."""
    if type(start) is tuple or type(start) is list:
        try:
            start = np.array(start, float)
        except TypeError, ValueError:
            return 0
    scratch = np.empty(sigma.size + records.WIDTH) if type(sigma) is np.ndarray else None
    return template.fit(template.plan, y, start, x, out, scratch, constants, sigma)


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
    plain = type(options.get("trials", 1)) is int and options.keys().isdisjoint(("tied", "priors"))
    code = model.key if model.doubt is None else identity(model, x)
    return (code, model.names, model.defaults, x.ndim, guess, canonical, frozen) if plain else None


recall = _templates.get


def remember(key: Any, model: Model, problem: Problem) -> None:
    """`problem` has another model if that one's compiled form was refused."""
    if (
        problem.model.key != model.key
        or problem.workspace
        or not (problem.resizable and problem.self_contained)
    ):
        return
    if len(_templates) >= MOST_REMEMBERED:
        _templates.clear()
    length = records.slots(layout.Outcome, len(problem.names))
    parts = problem.parts._replace(model=None, x=None)  # type: ignore[arg-type]
    tied = model.constants.tobytes() if model.kind == "traced" and captures_period(model.key) else None  # type: ignore[arg-type]
    _templates[key] = Template(problem.code.builtins.fit, problem.plan, problem.settings, length, parts, tied)


class Route:
    """The compiled fit of one problem, with the room that each thread needs to call it.

    Its loops are counted, since an iterator would take heap memory.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, self._room, self._places = problem, threading.local(), problem.limits.held
        self._ungiven = np.full(len(problem.names), layout.UNGIVEN).view(float)
        self._fit = problem.code.builtins.fit if problem.self_contained else None

    def suits(self, fixed: Any) -> bool:
        """Whether it holds just these parameters."""
        left = len(self._places)
        if type(fixed) is not dict or len(fixed) != left:
            return fixed is None and not left
        while left and self.problem.names[self._places[left - 1]] in fixed:
            left -= 1
        return not left

    def attempt(self, y: Any, start: Any, x: Any, fixed: Any, out: np.ndarray, noise: Any) -> int:
        problem, room = self.problem, self._room.__dict__
        if self._fit is None or (x is not None and problem.model.tied):
            return 0
        if not room:
            room.update(scratch=np.zeros(problem.workspace + problem.stride), start=self._ungiven.copy())
        if self._places or type(start) is tuple or type(start) is list:
            given, start, left = self._ungiven if start is None else start, room["start"], len(self._places)
            try:
                if type(given) not in _SEQUENCES or len(given) != len(start):
                    return 0
                start[...] = given
                while left:
                    left, j = left - 1, self._places[left - 1]
                    if type(value := fixed[problem.names[j]]) not in _NUMBERS:
                        return 0
                    start[j] = value
            except TypeError, ValueError:
                return 0
        noise = float(noise) if type(noise) in _NUMBERS else noise
        return self._fit(problem.plan, y, start, x, out, room["scratch"], None, noise)
