"""Ready models by name, alone or as the terms of a formula."""

import difflib
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from ..compiler.front.formula import NAME, parse
from . import curves
from .families import SHAPES, peaks, polynomial
from .ready import Ready, total

_FIXED = {name: model for name, model in vars(curves).items() if isinstance(model, Ready)}
NAMES = (*_FIXED, "polynomialN", "peaksN[_SHAPE][_baselineN]")
_RENAME = "If it is a parameter, give it another name"
_TOKEN = re.compile(rf"[0-9.]+[eE][-+]?[0-9]+|(?P<name>{NAME})(?P<call>\s*\()?|\S")


def by_name(name: str) -> Ready | None:
    """The ready model with this name, or None. `NAMES` lists the forms; a size out of range is a ValueError.

    Models with a size have names such as "polynomial3", "peaks2" and "peaks3_lorentzian_baseline1".
    """
    if found := re.fullmatch("polynomial([0-9]+)", name):
        return polynomial(int(found[1]))
    if found := re.fullmatch(f"peaks([0-9]+)(?:_({'|'.join(SHAPES)}))?(?:_baseline([0-9]+))?", name):
        return peaks(int(found[1]), found[2] or "gaussian", int(found[3] or 0))
    return _FIXED.get(name)


def plain(model: Any) -> Any:
    """The function or the formula that a user's model stands for."""
    if type(model) is str:
        model = from_text(model)
    return model.function if type(model) is Ready else model


@lru_cache(maxsize=256)
def from_text(text: str) -> Ready | str:
    """A sum such as "gaussian + a*x". A formula with no ready model in it is returned as it is."""
    models, rest = [], text
    for model, start, end in _ready_terms(text):
        models.append(model)
        rest = rest[:start] + "\0" * (end - start) + rest[end:]
    if not models:
        return text
    rest = re.sub(r"^\s*(y\s*=)?", "+", rest)
    rest = re.sub(r"\+\s*\0+\s*", "", rest).strip()
    rest = re.sub(r"^\+\s*(?=.)", "", rest)
    if not rest:
        return total(*models) if models[1:] else models[0]
    return total(*models, parse(rest, models[0].predictors, False))


def _ready_terms(text: str) -> Iterator[tuple[Ready, int, int]]:
    """Among the arguments of a function, such a name is a parameter's, as in sin(rabi*x)."""
    tokens, calls = list(_TOKEN.finditer(text)), []
    words = ["+", *(token[0] for token in tokens), "+"]
    for k, token in enumerate(tokens):
        if token["call"] or token[0] == "(":
            calls.append(bool(token["call"]))
        elif token[0] == ")":
            del calls[-1:]
        elif token["name"] and not any(calls):
            name = token[0].lower()
            added = not calls and words[k] in "+=" and words[k + 2] in "+-"
            added &= k < 2 or words[k - 1] not in "*/^<>=!+-"
            if (model := by_name(name)) and added:
                yield model, *token.span()
            elif model:
                raise ValueError(
                    f"{token[0]} is a ready model, which a formula can only add: '{name} + a*x'. {_RENAME}"
                )
            elif (
                added
                and name.isalpha()
                and name[4:]
                and (close := difflib.get_close_matches(name, _FIXED, 1, 0.75))
            ):
                raise ValueError(
                    f"{token[0]} would be a constant; did you mean the model {close[0]}? {_RENAME}"
                )
