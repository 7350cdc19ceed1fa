"""Names, numbers and words as C source."""

import math
import re
import textwrap
from collections.abc import Iterable
from importlib.resources import files
from string import Template

import numpy as np

_HEADERS = """alloca assert complex ctype endian errno features fenv float inttypes iso646 limits locale math
malloc memory newlib pthread sched setjmp signal stdalign stdarg stdatomic stdbool stddef stdint stdio stdlib
stdnoreturn string strings tgmath threads time uchar unistd wchar wctype"""


def check_names(name: str, parameters: Iterable[str]) -> None:
    """Every identifier in the header starts with `name`, so keywords and macros are no danger."""
    if not isinstance(name, str):
        raise TypeError(f"name must be a string, not {type(name).__name__}")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise ValueError(f"name must be a C identifier that starts with a letter, not {name!r}")
    if name.lower() in _HEADERS.split():
        raise ValueError(f"name={name!r} would hide the C library's <{name.lower()}.h>; choose another")
    for parameter in parameters:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", parameter):
            raise ValueError(
                f"the parameter {parameter!r} is not a C identifier; use only ASCII letters, digits and _"
            )


def comment(text: str) -> str:
    """Lines of a block comment. The text can neither end it, nor open another, nor hold a trigraph."""
    plain = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", ascii(text)[1:-1])
    return textwrap.fill(plain, 100, initial_indent=" *   ", subsequent_indent=" *     ")


def number(value: float, real: type = np.float64) -> str:
    """The shortest literal that gives the value as the real type holds it."""
    if isinstance(value, int) or not math.isfinite(value):
        return str(value).replace("nan", "(real)NAN").replace("inf", "(real)INFINITY")
    with np.errstate(over="ignore"):
        rounded = real(value)
    if np.isinf(rounded):
        raise OverflowError(f"{value:g} is beyond the range of {real.__name__}")
    return str(rounded) + "f" * (real is np.float32)


def numbers(values: Iterable[float], real: type = np.float64) -> str:
    """An initialiser."""
    text = ", ".join(number(value, real) for value in values)
    lines = textwrap.wrap(text, 100, break_on_hyphens=False)
    return f"{{{text}}}" if len(lines) == 1 else "{\n    " + "\n    ".join(lines) + "\n}"


def render(template: str, name: str, **fields: object) -> str:
    text = files("tightfit.compiler").joinpath(template).read_text("utf-8")
    return Template(text).substitute(fields, name=name, NAME=name.upper())
