"""The values of options, and the model, from their text."""

import difflib
import math
import os
import re
from collections.abc import Callable, Sequence
from typing import Any

from .. import models
from ..compiler.front.formula import NAME, parse
from ..models.names import from_text


def number(option: str, text: str) -> float:
    try:
        if not math.isnan(value := float(text)):
            return value
    except ValueError:
        pass
    raise ValueError(f"{option}: {text!r} is not a number")


def interval(option: str, text: str) -> tuple[float, float]:
    """LOW:HIGH, where a side that is left empty is open."""
    if text.count(":") != 1:
        raise ValueError(f"{option}: write {text!r} as LOW:HIGH, such as 0:5, or 0: for no upper limit")
    low, high = (side.strip() for side in text.split(":"))
    limits = number(option, low or "-inf"), number(option, high or "inf")
    if limits[0] > limits[1]:
        raise ValueError(f"{option}: no number lies within {text!r}; the lower limit comes first")
    return limits


def priors(texts: Sequence[str]) -> Any:
    if len(texts) == 1 and ("=" not in texts[0] or os.path.isfile(texts[0])):
        from ..api.loading import load

        return load(texts[0])
    return by_name("--prior", texts, _belief)


def _belief(option: str, text: str) -> tuple[float, float]:
    sides = re.split(r":|±|\+/?-", text)
    if len(sides) != 2:
        raise ValueError(f"{option}: write {text!r} as MEAN:ERROR, such as 0.05:0.01")
    return number(option, sides[0]), number(option, sides[1])


def by_name[Value](option: str, texts: Sequence[str], read: Callable[[str, str], Value]) -> dict[str, Value]:
    """NAME=VALUE, given in several options, or parted by commas other than those of a function."""
    found: dict[str, Value] = {}
    for item in filter(str.strip, re.split(r",(?![^=]*\))", ",".join(texts))):
        name, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            form = {"--bounds": "a=0:1,tau=0:", "--prior": "a=1.5:0.1", "--tie": "b=2*a"}.get(
                option, "a=1.5,tau=2"
            )
            raise ValueError(f"{option}: {item!r} is not NAME=VALUE; write it as in {form}")
        if name in found:
            raise ValueError(f"{option} gives {name!r} twice")
        found[name] = read(option, value)
    return found


def model(text: str, predictors: Sequence[Sequence[str]]) -> Any:
    """A ready model, a sum or a formula. `predictors` has the file's names for each column of x."""
    text, count = text.strip(), len(predictors)
    found = models.by_name(text.lower().replace("-", "_")) or from_text(_in_x(text, predictors))
    if isinstance(found, str):
        if len(text) > 1 and not parse(found, count).has_x:
            raise ValueError(f"the formula {text!r} does not depend on x; call its independent variable x")
    elif count != found.predictors:
        raise ValueError(
            f"{text} takes {found.predictors} column{'s' * (found.predictors > 1)} of --x, not {count}"
        )
    return found


def _in_x(text: str, predictors: Sequence[Sequence[str]]) -> str:
    count = len(predictors)
    if re.fullmatch(r"\w{2,}", text):  # as a formula, this would be a constant
        close = difflib.get_close_matches(text.lower(), models.NAMES, 1)
        known = f"did you mean {close[0]}?" if close else f"the models are {', '.join(models.NAMES)}"
        raise ValueError(f"there is no model {text!r}; {known}")
    if len(text) == 1 or parse(text, count).has_x:
        return text
    # Such as a*exp(-t/tau), over a column called t.
    rows = {name: f"x{j + 1}" if count > 1 else "x" for j, names in enumerate(predictors) for name in names}
    return re.sub(rf"(?<![\w.])(?>{NAME})(?!\s*\()", lambda word: rows.get(word[0], word[0]), text)
