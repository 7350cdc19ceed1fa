"""Formulas such as "a*exp(-x/tau) + c". They are parsed into NumPy calls, and never run as Python."""

import operator
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NoReturn

import numpy as np

from .signature import check_count
from .symbols import Symbol

MAX_LENGTH = 10_000  # characters
MAX_NESTING = 100  # brackets, signs and powers inside one another


@dataclass(frozen=True)
class _Special:
    """A function of scipy.special, which is imported only to evaluate it on numbers."""

    name: str

    def __call__(self, *values: Any) -> Any:
        for value in values:
            if isinstance(value, Symbol):
                return value.recorder.apply(self.name, *values)
        import scipy.special

        return getattr(scipy.special, self.name)(*values)


def _as_number(mask: Any) -> Any:
    return mask.astype(float)


def _step(value: Any) -> Any:
    return np.heaviside(value, 0.5)


_UNARY = "exp expm1 exp2 log log1p log2 log10 sqrt cbrt square abs sign floor ceil sin cos tan sinc sinh cosh"
_UNARY += (
    " tanh arcsin arccos arctan arcsinh arccosh arctanh asin acos atan asinh acosh atanh deg2rad rad2deg"
)
_UNARY += " real imag conj angle"
_BINARY = "arctan2 atan2 hypot power pow mod minimum maximum logaddexp"
_SPECIAL = "erf erfc erfcx expit ndtr log_ndtr wofz dawsn gamma gammaln j0 j1 i0 i0e i1 i1e"
FUNCTIONS: dict[str, dict[int, Callable[..., Any]]] = {  # by name and number of arguments
    **{name: {1: getattr(np, name)} for name in _UNARY.split()},
    **{name: {2: getattr(np, name)} for name in _BINARY.split()},
    **{name: {1: _Special(name)} for name in _SPECIAL.split()},
    **{name: {2: _Special(name)} for name in ("beta", "betaln")},
    "voigt_profile": {3: _Special("voigt_profile")},
    "ln": {1: np.log},
    "min": {2: np.minimum},
    "max": {2: np.maximum},
    "heaviside": {1: _step, 2: np.heaviside},
    "where": {3: np.where},
    "clip": {3: np.clip},
}
_COMPARISONS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_COMPARISONS |= {"==": np.equal, "!=": np.not_equal}
_SUMS = {"+": operator.add, "-": operator.sub}
_PRODUCTS = {"*": operator.mul, "/": operator.truediv}
_PI = ("pi", "Pi", "PI", "π")
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᵅᵝᵞᵟ"
_TYPESET = str.maketrans("−×·⋅÷", "-***/")
NAME = rf"π(?![_0-9₀-₉])|[^\W\d{_RAISED}](?:π(?<=_π)|[^\Wπ{_RAISED}])*"  # so that πx is not one name
_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?[jJ]?)"
    rf"|(?P<name>{NAME})|(?P<raised>[{_RAISED}]+)|(?P<sign>\*\*|[<>=!]=|\S)"
)


def _plain(text: str) -> str:
    """In ordinary characters: 2 for ², and x for 𝑥."""
    return unicodedata.normalize("NFKC", text)


def _tokens(text: str) -> Iterator[tuple[str | None, str, int]]:
    """The kind, the text and the place of each. Raised characters are an exponent in brackets."""
    for match in _TOKEN.finditer(text.translate(_TYPESET)):
        if match.lastgroup == "raised":
            yield from ((kind, part, match.start()) for kind, part, _ in _tokens(f"^({_plain(match[0])})"))
        else:
            yield match.lastgroup, match[0], match.start()


def _has_x(steps: Iterable[tuple[Any, Any]]) -> bool:
    return any(kind == "x" for kind, _ in steps)


@dataclass(frozen=True)
class Formula:
    """Steps for a stack machine: ("x", row), ("parameter", j), ("number", value) or (arity, function)."""

    names: tuple[str, ...]
    steps: tuple[tuple[Any, Any], ...]
    text: str

    @property
    def has_x(self) -> bool:
        return _has_x(self.steps)

    def __call__(self, x: Any, *values: Any) -> Any:
        rows = x if x.ndim == 2 else [x]
        stack: list[Any] = []
        for kind, item in self.steps:
            if kind == "x":
                stack.append(rows[item])
            elif kind == "parameter":
                stack.append(values[item] if isinstance(values[item], Symbol) else np.float64(values[item]))
            elif kind == "number":
                stack.append(item)
            else:
                stack[-kind:] = [item(*stack[-kind:])]
        return stack[0]


class _Parser:
    """Recursive descent, with a method for each level of precedence."""

    def __init__(self, text: str, predictors: int) -> None:
        self.text, self.at, self.depth = text, 0, 0
        self.tokens = [*_tokens(text), ("end", "", len(text))]
        self.rows = {"x": 0}
        if predictors > 1:
            self.rows = {f"x{r + 1}": r for r in range(predictors)}
            self.rows |= {name: r for r, name in enumerate("xyz"[:predictors])}
        self.names: dict[str, int] = {}
        self.steps: list[tuple[Any, Any]] = []

    def fail(self, problem: str, at: int | None = None) -> NoReturn:
        place = self.tokens[self.at if at is None else at][2]
        nearby = self.text[max(place - 30, 0) : place + 30]
        raise ValueError(f"{problem} at character {place + 1} of the formula, in {nearby!r}")

    def unexpected(self, wanted: str) -> NoReturn:
        found = self.tokens[self.at][1]
        if found == "." and (module := self.tokens[self.at - 1][1]) in ("np", "numpy", "math"):
            self.fail(f"leave out '{module}.'", self.at - 1)
        self.fail(f"expected {wanted} but found {repr(found[:30]) if found else 'the end'}")

    def take(self, *signs: str) -> str:
        found = self.tokens[self.at][1]
        self.at += found in signs
        return found if found in signs else ""

    def formula(self) -> Formula:
        if [token[1] for token in self.tokens[:2]] == ["y", "="]:
            self.at = 2
        self.comparison()
        if self.tokens[self.at][0] != "end":
            self.unexpected("an operator")
        return Formula(tuple(self.names), tuple(self.steps), self.text)

    def comparison(self) -> None:
        self.sum()
        if sign := self.take(*_COMPARISONS):
            self.sum()
            self.steps += [(2, _COMPARISONS[sign]), (1, _as_number)]
            if self.take(*_COMPARISONS):
                self.fail("write a < x < b as (a < x)*(x < b)", self.at - 1)

    def sum(self) -> None:
        self.product()
        while sign := self.take(*_SUMS):
            self.product()
            self.steps.append((2, _SUMS[sign]))

    def product(self) -> None:
        self.power()
        while sign := self.take(*_PRODUCTS):
            self.power()
            self.steps.append((2, _PRODUCTS[sign]))

    def power(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            self.fail(f"more than {MAX_NESTING} levels of nesting")
        if sign := self.take("+", "-"):
            self.power()
            self.steps += [(1, operator.neg)] * (sign == "-")
        else:
            base = self.at
            self.atom()
            if self.take("^", "**"):
                exponent = len(self.steps)
                self.power()
                if self.tokens[base][1] == "e" and _has_x(self.steps[exponent:]):
                    self.fail("e would be fitted; write exp(...), or give the base another name,", base)
                self.steps.append((2, operator.pow))
        self.depth -= 1

    def atom(self) -> None:
        kind, text, _ = self.tokens[self.at]
        if kind not in ("number", "name") and text != "(":
            self.unexpected("a number, a name or '('")
        self.at += 1
        if text == "(":
            self.comparison()
            self.close()
        elif kind == "number":
            self.steps.append(("number", np.complex128(text) if text[-1] in "jJ" else np.float64(text)))
        elif self.take("("):
            self.call(text, self.at - 2)
        elif text in self.rows or (len(text) == 1 and _plain(text) in self.rows):
            self.steps.append(("x", self.rows[_plain(text)]))
        elif _plain(text) in _PI:
            self.steps.append(("number", np.float64(np.pi)))
        elif not (text[0].isalpha() or text[0] == "_") or not _plain(text).isidentifier():  # such as ½
            self.fail(f"{text[:30]!r} is neither a name nor a number in digits", self.at - 1)
        else:
            self.steps.append(("parameter", self.names.setdefault(text, len(self.names))))

    def call(self, name: str, at: int) -> None:
        forms, count = FUNCTIONS.get(name.lower()), 1
        if forms is None:
            self.fail(f"unknown function {name[:30]!r}", at)
        self.comparison()
        while self.take(","):
            self.comparison()
            count += 1
        self.close()
        if count not in forms:
            self.fail(f"{name} takes {' or '.join(map(str, forms))} argument(s), not {count},", at)
        self.steps.append((count, forms[count]))

    def close(self) -> None:
        if not self.take(")"):
            self.unexpected("')'")


@lru_cache(maxsize=256)
def parse(text: str, predictors: int, whole: bool = True) -> Formula:
    """A formula that is only part of a model needs no parameter."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"the formula has {len(text)} characters, and the limit is {MAX_LENGTH}")
    formula = _Parser(text, predictors).formula()
    check_count(len(formula.names) + (not whole))
    return formula
