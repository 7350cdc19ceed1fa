"""The far tails of exponentials.

Thirty-eight widths from a Gaussian's centre lie subnormal numbers, each of which costs the processor a
hundred operations. An exponential that only adds to the curve may be cut off before that: what is lost is
below 1e-200, and no sum of squares can hold anything so small.
"""

from functools import reduce
from operator import add

from ...core.precision import SINGLE
from ...jit.records import WIDTH
from .graph import Node, Operand, apply, needed, reach, rewrite

LARGEST_GAIN, LARGEST_ARGUMENT = 1e12 if SINGLE else 1e60, 708.0


def _factor(node: Node, place: int) -> Operand | None:
    """At most how much the node magnifies this argument; None if that is not known for all points."""
    if node.op in ("mul", "fma") and place < 2:
        other = node.args[1 - place]
        return 1.0 if other.op in ("sin", "cos") else None if other.varying else abs(other)
    return 1.0 if node.op in ("add", "neg", "fma", "where", "require") else None


def _gains(values: list[Node]) -> dict[Node, Node]:
    """The nodes in which the values are linear, and a bound on their slopes."""
    gains, others = {value: value.graph.literal(1.0) for value in values}, set()
    for node in reversed(reach(values, needed)):
        for place, arg in enumerate(needed(node) if node.varying else ()):
            factor = None if node in others else _factor(node, place)
            if factor is None:
                others.add(arg)
            else:
                gains[arg] = gains[node] * factor + gains.get(arg, 0.0)
    return {node: gain for node, gain in gains.items() if node not in others}


def cut_tails(nodes: list[Node], values: int) -> tuple[list[Node], list[Node]]:
    """The nodes with `exp_cut` where it is safe, and the conditions on which it is."""
    gains = {node: gain for node, gain in _gains(nodes[:values]).items() if node.op == "exp" and node.varying}
    if not gains:
        return nodes, []
    conditions = [reduce(add, gains.values()) < LARGEST_GAIN]
    conditions += [node.args[0] < LARGEST_ARGUMENT for node in gains if WIDTH > 1]  # one number branches
    both = rewrite(nodes + conditions, lambda node, *args: apply("exp_cut", *args) if node in gains else None)
    return both[: len(nodes)], both[len(nodes) :]
