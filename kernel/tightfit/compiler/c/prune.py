"""Dropping what is never read: variables, parameters, and the statements that only serve them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from .tree import Expression, Kernel, Statement, expressions, statements, unary


def reads(body: list[Statement]) -> Iterator[Expression]:
    """Every expression but the targets of assignments, and those that only feed their own target."""
    for each in statements(body):
        if each.op == "assign":
            target, value = each.args
            found = chain(*(arg.walk() for arg in target.args), value.walk())
            yield from (part for part in found if part != target or not value.pure)
        else:
            yield from chain(*(arg.walk() for arg in each.args))


def _unread(target: Expression, read: set[str]) -> bool:
    return target.op == "name" and target.value not in read


def _without(body: list[Statement], read: set[str]) -> list[Statement]:
    kept = []
    for each in body:
        each = replace(each, body=_without(each.body, read), otherwise=_without(each.otherwise, read))
        if each.op == "assign" and (_unread(each.args[0], read) or each.args[0] == each.args[1]):
            each = replace(each, op="do", args=each.args[1:])
        elif each.op == "if" and not each.body:
            each = replace(each, args=(unary("not", each.args[0]),), body=each.otherwise, otherwise=[])
        if each.op not in ("do", "if", "for") or each.body or not all(arg.pure for arg in each.args):
            kept.append(each)
    return kept


def pruned(kernel: Kernel) -> Kernel:
    """A generator keeps its first parameter, which holds where it paused."""
    size = None
    while size != (size := sum(1 for _ in expressions(kernel.body))):
        read = {each.value for each in reads(kernel.body) if each.op == "name"}
        kernel.body = _without(kernel.body, read)
    used = {each.value for each in expressions(kernel.body) if each.op == "name"}
    used |= set(kernel.parameters[:1] if getattr(kernel.function, "style", "") == "resumable" else ())
    kernel.parameters = [name for name in kernel.parameters if name in used]
    kernel.rooms = {name: room for name, room in kernel.rooms.items() if name in used}
    return kernel


def reached(roots: Iterable[Kernel]) -> list[Kernel]:
    """With each after all that it calls."""
    found: dict[Kernel, None] = {}

    def visit(kernel: Kernel) -> None:
        if kernel not in found:
            for each in expressions(kernel.body):
                if each.op == "call":
                    visit(each.value)
            found[kernel] = None

    for root in roots:
        visit(root)
    return list(found)
