"""Typed expressions and statements, and operators that fold what is constant."""

import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

# A kind is one of these; a record, which stands for a pointer to it; or a tuple of kinds.
Kind = Any
BOOL, INT, REAL, WORD = NUMBERS = "bool", "int", "real", "word"  # each holds those before it, but for WORD
POINTER, SAMPLES, POSITIONS, STATIC, VOID = "pointer", "samples", "positions", "static", "void"

OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
OPERATORS |= {"//": operator.floordiv, "%": operator.mod, "**": operator.pow}
OPERATORS |= {"<<": operator.lshift, ">>": operator.rshift}
OPERATORS |= {"&": operator.and_, "|": operator.or_, "^": operator.xor}
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
COMPARISONS |= {"==": operator.eq, "!=": operator.ne}


class Expression(NamedTuple):
    """`op` is an operator, or one of these:

    constant, table, static   `value` is a number, an array of them, or any other object of Python
    name, field               `value` is its name
    call, builtin             `value` is a Kernel, or the name of what each back end supplies
    index, shifted, item      an element behind a pointer, a pointer further on, an element of a tuple
    tuple, convert, choose
    """

    op: str
    kind: Kind
    args: tuple[Expression, ...] = ()
    value: Any = None
    label: str = ""  # the name of a constant or a table

    @property
    def known(self) -> bool:
        return self.op == "constant"

    @property
    def pure(self) -> bool:
        return all(each.op != "call" or each.value.pure for each in self.walk())

    def walk(self) -> Iterator[Expression]:
        yield self
        for arg in self.args:
            yield from arg.walk()


@dataclass(eq=False)
class Statement:
    """assign, do, effect (a builtin), if, while, for, return, break, continue, yield or yield from."""

    op: str
    args: tuple[Expression, ...] = ()
    body: list[Statement] = field(default_factory=list)
    otherwise: list[Statement] = field(default_factory=list)
    comment: str = ""


@dataclass(eq=False)
class Kernel:
    function: Any
    parameters: list[str]
    kinds: dict[str, Kind]  # of its parameters and variables
    rooms: dict[str, tuple[Kind, Expression]]  # the arrays and records on its stack, with their lengths
    body: list[Statement]
    returns: Kind
    pure: bool


def statements(body: Iterable[Statement]) -> Iterator[Statement]:
    for each in body:
        yield each
        yield from statements([*each.body, *each.otherwise])


def expressions(body: Iterable[Statement]) -> Iterator[Expression]:
    return (part for each in statements(body) for arg in each.args for part in arg.walk())


def constant(value: Any, label: str = "") -> Expression:
    kind = BOOL if isinstance(value, bool) else INT if isinstance(value, int) else REAL
    return Expression("constant", kind, (), float(value) if kind == REAL else value, label)


def builtin(name: str, kind: Kind, *args: Expression) -> Expression:
    return Expression("builtin", kind, args, name)


def join(a: Kind, b: Kind) -> Kind:
    """The kind that holds both."""
    if isinstance(a, tuple):
        return tuple(map(join, a, b, strict=True))
    return max(a, b, key=NUMBERS.index) if a in NUMBERS and b in NUMBERS else b if a in NUMBERS else a


def convert(e: Expression, kind: Kind) -> Expression:
    if e.kind == kind:
        return e
    if e.op == "tuple":
        return Expression("tuple", kind, tuple(map(convert, e.args, kind, strict=True)))
    if e.known and kind in (BOOL, INT, REAL):
        return constant({BOOL: bool, INT: int, REAL: float}[kind](e.value))
    if kind == BOOL:
        return (
            Expression("!=", BOOL, (e, convert(constant(0), e.kind))) if e.kind != STATIC else constant(True)
        )
    if e.op == "choose":
        return choose(e.args[0], *(convert(each, kind) for each in e.args[1:]))
    return Expression("convert", kind, (e,))


def choose(test: Expression, yes: Expression, no: Expression) -> Expression:
    test, kind = convert(test, BOOL), join(yes.kind, no.kind)
    yes, no = convert(yes, kind), convert(no, kind)
    if test.known or (yes.known and yes == no and test.pure):
        return yes if test.value else no
    return Expression("choose", kind, (test, yes, no))


def logical(op: str, a: Expression, b: Expression) -> Expression:
    """`op` is "and" or "or"."""
    a, b, decisive = convert(a, BOOL), convert(b, BOOL), op == "or"
    if a.known:
        return a if a.value == decisive else b
    if b.known and (b.value != decisive or a.pure):
        return b if b.value == decisive else a
    return Expression(op, BOOL, (a, b))


def unary(op: str, e: Expression) -> Expression:
    """`op` is "not", "~" or "negative"."""
    if op == "not" or (op == "~" and e.kind == BOOL):
        e = convert(e, BOOL)
        if e.op == "!=" and e.args[0].kind != REAL:
            return e._replace(op="==")
        return constant(not e.value) if e.known else Expression("not", BOOL, (e,))
    e = convert(e, join(e.kind, INT))
    return constant(~e.value if op == "~" else -e.value) if e.known else Expression(op, e.kind, (e,))


def binary(op: str, a: Expression, b: Expression) -> Expression:
    if a.kind == b.kind == BOOL and op in "&|" and b.pure:
        return logical("and" if op == "&" else "or", a, b)
    if a.known and b.known:
        return constant((OPERATORS | COMPARISONS)[op](a.value, b.value))
    if op == "**":
        return reduce(lambda product, _: binary("*", product, a), range(b.value - 1), a)
    kind = join(join(a.kind, b.kind), REAL if op == "/" else BOOL if op in "&|" else INT)
    a, b = convert(a, kind), convert(b, INT if op in ("<<", ">>") else kind)
    simple = _simplified(op, a, b) if kind == INT else a if op in "*/" and b.known and b.value == 1 else None
    return simple or Expression(op, BOOL if op in COMPARISONS else kind, (a, b))


def _simplified(op: str, a: Expression, b: Expression) -> Expression | None:
    """Identities of integers."""
    for number, other, second in (a, b, False), (b, a, True):
        if not number.known:
            continue
        if number.value == 0 and other.pure and (op in "&*" or (op in ("<<", ">>") and not second)):
            return constant(0)
        neutral = {"+": 0, "|": 0, "*": 1, "&": -1} | ({"-": 0, "<<": 0, ">>": 0} if second else {})
        if neutral.get(op) == number.value:
            return other
    return None
