"""Expressions of real numbers and masks, in which equal subexpressions are one node.

The operators simplify only where the result keeps its bits: they drop a literal 0 or 1 and move signs
outwards. They never reorder a sum or distribute a product.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

PER_POINT = ("predictor", "column")
PER_SWEEP = ("trial", "above", "below", "constants", "tables")  # named after the arrays that hold them
POINTERS = ("tables", "table")  # to the numbers that follow the constants, and to a place among those
COMPARISONS = ("less", "less_equal", "equal")
MASKS = (*COMPARISONS, "ordered", "moderate", "and", "or", "not")


class Node:
    __slots__ = ("active", "args", "graph", "index", "op", "value", "varying")

    def __init__(self, graph: Graph, op: str, args: tuple[Node, ...], value: Any) -> None:
        self.graph, self.op, self.args = graph, op, args
        self.value = value  # of a literal; the position of any other leaf
        self.index = len(graph.nodes)  # a node comes after its arguments
        self.varying: bool = op in (*PER_POINT, "convolved") or any(arg.varying for arg in args)  # by point
        self.active: bool = op == "trial" or (op not in MASKS and any(arg.active for arg in args))

    def equals(self, number: float) -> bool:
        return self.op == "literal" and self.value == number

    def __neg__(self) -> Node:
        if self.op == "literal":
            return self.graph.literal(0.0 - self.value)
        return self.args[0] if self.op == "neg" else apply("neg", self)

    def __add__(self, other: Operand) -> Node:
        a, b = _nodes(self, other)
        if a.op == b.op == "literal":
            return self.graph.literal(a.value + b.value)
        return a if b.equals(0) else b if a.equals(0) else apply("add", *_sorted(a, b))

    def __mul__(self, other: Operand) -> Node:
        a, b, negative = _unsigned(*_nodes(self, other))
        if a.op == b.op == "literal":
            product = self.graph.literal(a.value * b.value)
        elif a.equals(0) or b.equals(1):
            product = a
        elif b.equals(0) or a.equals(1):
            product = b
        else:
            product = apply("mul", *_sorted(a, b))
        return -product if negative else product

    def __truediv__(self, other: Operand) -> Node:
        a, b, negative = _unsigned(*_nodes(self, other))
        quotient = a if b.equals(1) else apply("div", a, b)
        return -quotient if negative else quotient

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: Operand) -> Node:
        return self + -other

    def __rsub__(self, other: float) -> Node:
        return -self + other

    def __rtruediv__(self, other: float) -> Node:
        return self.graph.literal(other) / self

    def __abs__(self) -> Node:
        return apply("fabs", self)

    def __lt__(self, other: Operand) -> Node:
        return apply("less", self, other)

    def __le__(self, other: Operand) -> Node:
        return apply("less_equal", self, other)

    def __gt__(self, other: Operand) -> Node:
        return apply("less", other, self)

    def __ge__(self, other: Operand) -> Node:
        return apply("less_equal", other, self)

    def __and__(self, other: Node) -> Node:
        return self if other is self else apply("and", self, other)

    def __or__(self, other: Node) -> Node:
        return self if other is self else apply("or", self, other)

    def __invert__(self) -> Node:
        return self.args[0] if self.op == "not" else apply("not", self)


Operand = Node | float


class Graph:
    """A model has a fast graph for ordinary magnitudes, and a `careful` one that is right for all."""

    def __init__(self, careful: bool) -> None:
        self.careful = careful
        self.nodes: dict[tuple[Any, ...], Node] = {}

    def node(self, op: str, args: tuple[Node, ...] = (), value: Any = None) -> Node:
        key = op, args, repr(value)
        if key not in self.nodes:
            self.nodes[key] = Node(self, op, args, value)
        return self.nodes[key]

    def literal(self, number: float) -> Node:
        return self.node("literal", value=float(number))


def _nodes(*operands: Operand) -> tuple[Node, ...]:
    graph = next(operand.graph for operand in operands if isinstance(operand, Node))
    return tuple(operand if isinstance(operand, Node) else graph.literal(operand) for operand in operands)


def _sorted(a: Node, b: Node) -> tuple[Node, Node]:
    return (a, b) if a.index < b.index else (b, a)


def is_negated(node: Node) -> bool:
    return node.op == "neg" or (node.op == "literal" and node.value < 0)


def _unsigned(a: Node, b: Node) -> tuple[Node, Node, bool]:
    return -a if is_negated(a) else a, -b if is_negated(b) else b, is_negated(a) != is_negated(b)


def apply(op: str, *operands: Operand) -> Node:
    args = _nodes(*operands)
    return args[0].graph.node(op, args)


def equal(a: Operand, b: Operand) -> Node:
    return apply("equal", a, b)


def where(condition: Node, yes: Operand, no: Operand) -> Node:
    _, yes, no = _nodes(condition, yes, no)
    return yes if yes is no else apply("where", condition, yes, no)


def require(value: Node, condition: Node) -> Node:
    """`value`, but a block of points in which the condition fails is left to the careful graph."""
    return apply("require", value, condition)


def convolved(node: Node, *response: Node) -> Node:
    """It is linear, so sums and common factors stay outside: a parameter that scales a term still does."""

    @cache
    def of(term: Node) -> Node:
        if term.equals(0):
            return term
        if not term.varying:
            return term * apply("convolved", 1.0, *response)
        moving = [arg.varying for arg in term.args]
        if term.op in ("add", "neg"):
            return _OPERATORS[term.op](*map(of, term.args))
        if (term.op == "mul" and not all(moving)) or (term.op == "div" and not moving[1]):
            return _OPERATORS[term.op](*(of(arg) if arg.varying else arg for arg in term.args))
        return apply("convolved", term, *response)

    return of(node)


def needed(node: Node) -> tuple[Node, ...]:
    """The arguments that its value depends on."""
    return node.args[:1] if node.op == "require" else node.args


def reach(roots: Iterable[Node], follow: Callable[[Node], Iterable[Node]] = lambda n: n.args) -> list[Node]:
    """The roots and all that `follow` leads to, arguments first."""
    stack = list(roots)
    found = set()
    while stack:
        node = stack.pop()
        if node not in found:
            found.add(node)
            stack.extend(follow(node))
    return sorted(found, key=lambda node: node.index)


def uses(roots: Sequence[Node]) -> Counter[Node]:
    return Counter([*roots, *(arg for node in reach(roots) for arg in node.args)])


_OPERATORS: dict[str, Callable[..., Node]] = {
    "neg": Node.__neg__,
    "add": Node.__add__,
    "mul": Node.__mul__,
    "div": Node.__truediv__,
}


def rewrite(roots: Sequence[Node], rule: Callable[..., Node | None]) -> list[Node]:
    """Replace each node by `rule(node, *new arguments)`. None keeps its operation."""
    new: dict[Node, Node] = {}
    for node in reach(roots):
        args = tuple(new[arg] for arg in node.args)
        replacement = rule(node, *args)
        if replacement is None and node.op in _OPERATORS:
            replacement = _OPERATORS[node.op](*args)
        new[node] = replacement or node.graph.node(node.op, args, node.value)
    return [new[root] for root in roots]
