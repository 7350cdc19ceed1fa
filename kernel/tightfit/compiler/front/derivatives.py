"""Derivatives of a graph by its parameters, in reverse mode.

An adjoint is kept as a sum of terms, coefficient × factors, each of which applies where its mask holds. The
coefficient gathers all that is the same for every point, so it is worked out once for a sweep. The factors
stay a list so that equal ones cancel, and the mask is applied last so that a NaN outside it does no harm.
In a careful graph every product is taken in the order of the chain rule, and 0 times anything is 0.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import reduce
from operator import add, or_

from .graph import Node, Operand, apply, convolved, equal, reach, where
from .real_functions import cos, exp, hypot, log, sign, sin, sqrt

Factor = tuple[Node, int]  # a node, to the power 1 or -1
Terms = dict[tuple[tuple[Factor, ...], Node | None], Node]  # (factors, mask): coefficient
Ratio = tuple[Sequence[Operand], Sequence[Node]]  # the factors above and below the line

_LONGEST = 8  # factors in a term; more are multiplied out
_ERF_SLOPE = 2 / math.sqrt(math.pi)
_FLAT = ("floor", "ceil", "trunc", "rint", "copysign", "detach", "entry")  # copysign is only ever that of 1


def anchor(divisor: Node) -> Node | None:
    """The c of a divisor c + g(x). Such a sum is 0, or not much below the rounding error of c."""
    fixed = [arg for arg in divisor.args if not arg.varying]
    return fixed[0] if divisor.op == "add" and len(fixed) == 1 else None


def _quotient(y: Node, a: Node, b: Node) -> list[Ratio]:
    if not y.graph.careful and not a.varying and anchor(b):
        return [([], [b]), ([-a], [b, b])]  # a joins the coefficient, and y is free to fuse
    return [([], [b]), ([-y], [b])]


def _power(y: Node, a: Node, b: Node) -> list[Ratio]:
    """The "base_log" is log a as the power has worked it out already, and 0 at a = 0."""
    by_base: Ratio = ([b, apply("power", a, b - 1.0)], []) if y.graph.careful else ([b, y], [a])
    return [by_base, ([y, apply("base_log", a, b) if a.varying else log(where(equal(a, 0.0), 1.0, a))], [])]


def _atan2(y: Node, a: Node, b: Node) -> list[Ratio]:
    radius = hypot(a, b)
    return [([b], [radius, radius]), ([-a], [radius, radius])]


def _over_argument(y: Node, a: Node) -> Node:
    """Of a Bessel function of order 1."""
    return where(abs(a) < 1e-30, 0.5, y / where(abs(a) < 1e-30, 1.0, a))


# The derivatives of y = op(a, ...) by each of its arguments.
_RULES: dict[str, Callable[..., list[Ratio]]] = {
    "neg": lambda y, a: [([-1.0], [])],
    "add": lambda y, a, b: [([], []), ([], [])],
    "mul": lambda y, a, b: [([b], []), ([a], [])],
    "div": _quotient,
    "power": _power,
    "require": lambda y, a, condition: [([], [])],
    "fabs": lambda y, a: [([sign(a)], [])],
    "fmod": lambda y, a, b: [([], []), ([apply("rint", (y - a) / b)], [])],
    "sqrt": lambda y, a: [([0.5], [y])],
    "cbrt": lambda y, a: [([1 / 3], [y, y])],
    "hypot": lambda y, a, b: [([a], [y]), ([b], [y])],
    "exp": lambda y, a: [([y], [])],
    "expm1": lambda y, a: [([y + 1.0], [])],
    "log": lambda y, a: [([], [a])],
    "log1p": lambda y, a: [([], [a + 1.0])],
    "sin": lambda y, a: [([cos(a)], [])],
    "cos": lambda y, a: [([-sin(a)], [])],
    "asin": lambda y, a: [([], [sqrt((1.0 - a) * (1.0 + a))])],
    "acos": lambda y, a: [([-1.0], [sqrt((1.0 - a) * (1.0 + a))])],
    "arctan": lambda y, a: [([], [a * a + 1.0])],
    "atan2": _atan2,
    "sinh": lambda y, a: [([apply("cosh", a)], [])],
    "cosh": lambda y, a: [([y, apply("tanh", a)], [])],
    "tanh": lambda y, a: [([1.0 - y * y], [])],
    "asinh": lambda y, a: [([], [hypot(a, a.graph.literal(1.0))])],
    "acosh": lambda y, a: [([], [sqrt(a - 1.0), sqrt(a + 1.0)])],
    "atanh": lambda y, a: [([], [(1.0 - a) * (1.0 + a)])],
    "erf": lambda y, a: [([_ERF_SLOPE, exp(-a * a)], [])],
    "erfc": lambda y, a: [([-_ERF_SLOPE, exp(-a * a)], [])],
    "log_gamma": lambda y, a: [([apply("digamma", a)], [])],
    "j0": lambda y, a: [([-apply("j1", a)], [])],
    "j1": lambda y, a: [([apply("j0", a) - _over_argument(y, a)], [])],
    "i0e": lambda y, a: [([apply("i1e", a) - sign(a) * y], [])],
    "i1e": lambda y, a: [([apply("i0e", a) - _over_argument(y, a) - sign(a) * y], [])],
    "w_real": lambda y, a, b: [([apply("w_slope_real", a, b)], []), ([-apply("w_slope_imag", a, b)], [])],
    "w_imag": lambda y, a, b: [([apply("w_slope_imag", a, b)], []), ([apply("w_slope_real", a, b)], [])],
}


def _times(product: Node, factor: Factor) -> Node:
    node, power = factor
    if not node.graph.careful or "literal" in (product.op, node.op):
        return product * node if power > 0 else product / node
    if power > 0:
        return where(equal(product, 0.0) | equal(node, 0.0), 0.0, product * node)
    return where(equal(product, 0.0) | equal(abs(node), math.inf), 0.0, product / node)


def _is_coefficient(node: Node) -> bool:
    return node.op == "literal" if node.graph.careful else not node.varying


def _scaled(factors: tuple[Factor, ...], coefficient: Node, ratio: Ratio) -> tuple[tuple[Factor, ...], Node]:
    graph, kept = coefficient.graph, list(factors)
    above = [(item if isinstance(item, Node) else graph.literal(item), 1) for item in ratio[0]]
    for node, power in [*above, *((item, -1) for item in ratio[1])]:
        if node.op == "neg":
            node, coefficient = -node, -coefficient
        if _is_coefficient(node):
            coefficient = coefficient * (node if power > 0 else 1.0 / node)
        elif (node, -power) in kept:
            kept.remove((node, -power))
        else:
            kept.append((node, power))
    if len(kept) > _LONGEST:
        kept = [(reduce(_times, kept, graph.literal(1.0)), 1)]
    return tuple(kept), coefficient


def _accumulate(terms: Terms, factors: tuple[Factor, ...], mask: Node | None, coefficient: Node) -> None:
    terms[factors, mask] = coefficient + terms.get((factors, mask), 0.0)


class _Products:
    """Multiplies terms out, continuing from one already made if that has the same start."""

    def __init__(self) -> None:
        self.made: dict[tuple[Node, tuple[Factor, ...]], Node] = {}

    def product(self, factors: tuple[Factor, ...], coefficient: Node) -> Node:
        if coefficient.op == "neg":
            return -self.product(factors, -coefficient)
        if factors and (coefficient, factors[:-1]) in self.made and len(factors) > 1:
            result = _times(self.made[coefficient, factors[:-1]], factors[-1])
        else:
            result = reduce(_times, factors, coefficient.graph.literal(1.0)) * coefficient
        self.made[coefficient, factors] = result
        return result

    def total(self, terms: Terms, within: Node | None = None) -> Node:
        """The sum of the terms, wherever the mask `within` holds."""
        groups = defaultdict(list)
        for (factors, mask), coefficient in terms.items():
            groups[mask].append(self.product(factors, coefficient))
        sums = {mask: reduce(add, group) for mask, group in groups.items()}
        return reduce(add, [s if m is None or m is within else where(m, s, 0.0) for m, s in sums.items()])

    def merged(self, terms: Terms, one: Node) -> Terms:
        masks = list(dict.fromkeys(mask for _, mask in terms))
        mask = None if None in masks else reduce(or_, masks)
        factors, coefficient = _scaled((), one, ([self.total(terms, mask)], []))
        return {(factors, mask): coefficient}


def _partials(node: Node, parameters: int) -> list[tuple[Node, Ratio]]:
    """By its arguments. A convolution's are by the parameters, for it passes whole derivatives on."""
    if node.op != "convolved":
        return list(zip(node.args, _RULES[node.op](node, *node.args), strict=False))
    slopes = enumerate(convolved(slope, *node.args[1:]) for slope in gradient(node.args[0], parameters))
    return [(node.graph.node("trial", value=j), ([slope], [])) for j, slope in slopes if not slope.equals(0)]


def gradient(output: Node, parameters: int) -> list[Node]:
    graph, products = output.graph, _Products()
    adjoints: defaultdict[Node, Terms] = defaultdict(dict, {output: {((), None): graph.literal(1.0)}})
    for node in reversed(reach([output])):
        if not node.active or not node.args or node.op in _FLAT or node not in adjoints:
            continue
        terms = adjoints.pop(node)
        if len(terms) > 1 and not _is_coefficient(node):
            terms = products.merged(terms, graph.literal(1.0))
        partials = [] if node.op == "where" else _partials(node, parameters)
        for (factors, mask), coefficient in terms.items():
            if node.op != "where":
                for arg, ratio in partials:
                    longer, scaled = _scaled(factors, coefficient, ratio)
                    _accumulate(adjoints[arg], longer, mask, scaled)
                continue
            for arg, chosen in (node.args[1], node.args[0]), (node.args[2], ~node.args[0]):
                if _is_coefficient(node):
                    _accumulate(adjoints[arg], factors, mask, where(chosen, coefficient, 0.0))
                else:
                    _accumulate(adjoints[arg], factors, mask & chosen if mask else chosen, coefficient)
    found = [adjoints[graph.node("trial", value=j)] for j in range(parameters)]
    shortest_first = sorted(range(parameters), key=lambda j: sum(len(factors) for factors, _ in found[j]))
    totals = {j: products.total(found[j]) for j in shortest_first if found[j]}
    return [totals.get(j, graph.literal(0.0)) for j in range(parameters)]
