"""The graphs of all that a sweep wants: the value, then derivatives or values at nearby parameters.

The fast graph trades divisions for products and fuses products into sums. It comes with conditions; a block
of points that fails one is worked out again by the careful graph, which does neither.
"""

from collections import Counter
from functools import reduce
from operator import add
from typing import NamedTuple

from ...core.precision import VAST
from .derivatives import anchor, gradient
from .graph import COMPARISONS, Node, apply, equal, needed, reach, require, rewrite, uses, where
from .real_functions import exp, log
from .tails import LARGEST_ARGUMENT, cut_tails
from .tape import Tape, replay

_ARITHMETIC = ("add", "mul", "div", "neg", "fabs")
_JUMPS = (*COMPARISONS, "floor", "ceil", "trunc", "rint", "fmod")
_EDGES = ("sqrt", "log", "power", "asin", "acos", "acosh", "atanh")  # of the first argument's domain
_PASS_ON_INFINITY = ("add", "mul", "neg", "fabs", "sqrt", "log", "sin", "cos", "require")
_STAY_FINITE = ("add", "mul", "neg", "fabs", "sin", "cos", "tanh", "arctan", "erf", "erfc", "copysign")


class Outputs(NamedTuple):
    nodes: list[Node]
    conditions: list[Node]


def _delicate(values: list[Node]) -> set[Node]:
    """Arithmetic that must round as NumPy's does, like that in floor(x/T), or in √(1 - x/R) at x = R."""

    def inside(roots: list[Node]) -> list[Node]:
        return reach(roots, lambda node: node.args if node.op in _ARITHMETIC else ())

    nodes = reach(values, needed)
    jumps = [arg for node in nodes if node.op in _JUMPS for arg in node.args]
    sums = [n for n in inside([node.args[0] for node in nodes if node.op in _EDGES]) if n.op == "add"]
    return set(inside(jumps + sums))


def _spell_out(node: Node, *args: Node) -> Node | None:
    if node.op not in ("cosh", "sinh"):
        return args[0] if node.op == "detach" else None
    root = exp(0.5 * abs(args[0]))  # its square may overflow where the cosh does not
    cosh = (0.5 * root) * root + 0.5 / (root * root)
    return cosh if node.op == "cosh" else cosh * apply("tanh", args[0])


def _by_logarithm(node: Node, *args: Node) -> Node | None:
    """A power with a fitted exponent b is exp(b log a), which is as good as the rounding of b.

    So log x is the same in every sweep, and a tail can be cut. A negative base needs care.
    """
    if node.op not in ("power", "base_log") or not (node.varying and args[1].active):
        return None
    logarithm = log(args[0])
    if node.op == "base_log":
        return where(equal(args[0], 0.0), 0.0, logarithm)
    return require(exp(args[1] * logarithm), args[1] * logarithm < LARGEST_ARGUMENT)


def _reciprocal(divisor: Node) -> Node:
    reciprocal = 1.0 / divisor
    if divisor.op == "require" and divisor.args[1] is apply("moderate", divisor.args[0]):
        return reciprocal
    if not divisor.varying:
        return require(reciprocal, apply("moderate", abs(divisor)))
    if fixed := anchor(divisor):
        return require(reciprocal, apply("moderate", abs(fixed)))
    return require(reciprocal, reciprocal * divisor < 2.0)  # that is, it did not overflow


def _share_reciprocals(nodes: list[Node], values: int, always: bool) -> list[Node]:
    exact = _delicate(nodes[:values])
    quotients = {node for node in reach(nodes) if node.op == "div" and node.varying and node not in exact}
    divisors = Counter(node.args[1] for node in quotients)

    def rule(node: Node, *args: Node) -> Node | None:
        if node in quotients and (always or divisors[node.args[1]] > 1 or not args[1].varying):
            return args[0] * _reciprocal(args[1])
        return None

    return rewrite(nodes, rule)


def _fold_signs(nodes: list[Node]) -> list[Node]:
    """Where -(c g(x)) is wanted, negate c. A sum or a product takes a sign at no cost."""
    wanted = [*nodes, *(arg for node in reach(nodes) if node.op != "add" for arg in node.args)]
    negated = {node.args[0] for node in wanted if node.op == "neg"}

    def rule(node: Node, *args: Node) -> Node | None:
        if node in negated and node.op == "mul" and args[0].varying != args[1].varying:
            fixed, varying = sorted(args, key=lambda arg: arg.varying)
            return -(apply("minus", fixed) * varying)  # unlike "neg", it stays where it is put
        return None

    return rewrite(nodes, rule)


def _fuse(nodes: list[Node], values: int) -> list[Node]:
    """Fuse a product into the sum that is its one use. Derivatives have no say in how the value rounds."""
    exact, in_values, in_all = _delicate(nodes[:values]), uses(nodes[:values]), uses(nodes)

    def rule(node: Node, *args: Node) -> Node | None:
        if node.op != "add" or node in exact:
            return None
        count = in_values if node in in_values else in_all
        for old, new, other in zip(node.args, args, reversed(args), strict=True):
            product = -new if new.op == "neg" else new
            once = count[old] == 1 and (old.op != "neg" or count[old.args[0]] == 1)
            if once and product.op == "mul" and product.varying:
                a, b = sorted(product.args, key=lambda arg: arg.varying)
                return apply("fma", a if product is new else -a, b, other)
        return None

    return rewrite(nodes, rule)


def _doubtful(nodes: list[Node], values: int) -> list[int]:
    """The derivatives that could be NaN although the value is finite, as ∞ × 0 is."""
    finite = set(reach(nodes[:values], lambda node: node.args if node.op in _PASS_ON_INFINITY else ()))
    for node in reach(nodes):
        passed = node.args[1:] if node.op == "where" else node.args if node.op in _STAY_FINITE else None
        if not node.varying or not node.args or (passed and finite.issuperset(passed)):
            finite.add(node)
    return [k for k, node in enumerate(nodes) if node not in finite]


def _magnitudes(nodes: list[Node], values: int) -> list[Node]:
    """The condition that `_doubtful` takes for granted: no number common to all points is huge or NaN."""
    everything, own = reach(nodes), set(reach(nodes[:values]))
    if all(node in own or not node.args for node in everything):
        return []
    terms = [
        arg for node in everything if node.varying and node.op in ("add", "mul", "fma") for arg in node.args
    ]
    terms += [arg for node in everything if node.op == "where" and node not in own for arg in node.args[1:]]
    sizes = [abs(term) for term in dict.fromkeys(terms + nodes) if not term.varying and term.op != "literal"]
    return [reduce(add, sizes) < VAST] if sizes else []


def steady(roots: list[Node]) -> set[Node]:
    """The nodes that no parameter changes."""
    found: set[Node] = set()
    for node in reach(roots):
        if node.op not in ("trial", "above", "below") and found.issuperset(node.args):
            found.add(node)
    return found


def _moved(values: list[Node], array: str, j: int, careful: bool, exact: set[Node]) -> list[Node]:
    """The values with one parameter at a node of the differences."""
    graph = values[0].graph
    old, new = graph.node("trial", value=j), graph.node(array, value=j)

    def rule(node: Node, *args: Node) -> Node | None:
        if node.varying and args != node.args and not careful:
            if node.op in ("exp", "exp_cut"):
                return apply("exp_near", args[0], node.args[0], node)
            if node.op == "div" and node.args[0].equals(1) and node not in exact:
                return apply("reciprocal_near", args[1], node)
        return new if node is old else None

    return rewrite(values, rule)


def outputs(tape: Tape, central: bool, channels: int, careful: bool) -> Outputs:
    parameters = tape.count(("trial",))
    values = replay(tape, careful)
    values += [values[0].graph.literal(0.0)] * (channels - len(values))
    slopes = [] if central else zip(*(gradient(value, parameters) for value in values), strict=True)
    nodes = rewrite([*values, *(slope for both in slopes for slope in both)], _spell_out)
    conditions: list[Node] = []
    if not careful:
        nodes = rewrite(_share_reciprocals(nodes, channels, always=central), _by_logarithm)
        doubtful = _doubtful(nodes, channels)
        nodes = _fuse(_fold_signs(_fold_signs(nodes)), channels)
        nodes, conditions = cut_tails(nodes, channels)
        suspects = [nodes[k] for k in doubtful]
        conditions += [apply("ordered", *(suspects[k : k + 2] * 2)[:2]) for k in range(0, len(suspects), 2)]
        conditions += _magnitudes(nodes, channels)
    if central:
        values, exact = nodes, _delicate(nodes)
        moves = [(array, j) for array in ("above", "below") for j in range(parameters)]
        nodes = values + [node for array, j in moves for node in _moved(values, array, j, careful, exact)]
    conditions += [node.args[1] for node in reach(nodes) if node.op == "require"]
    by_channel = [node for channel in range(channels) for node in nodes[channel::channels]]
    return Outputs(by_channel, list(dict.fromkeys(conditions)))
