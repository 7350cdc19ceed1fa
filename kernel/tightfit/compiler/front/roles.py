"""What a model's graph knows of its parameters: which are linear, divisors, even or periodic.

Sets of parameters are integers, with a bit for each.
"""

import math
import operator
from collections import defaultdict
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np

from .graph import Node, needed, reach
from .tape import Tape, replay

_ODD = ("neg", "require", "sin", "tanh", "sinh", "arctan", "erf", "asin", "asinh", "atanh", "cbrt")
_EVEN = ("fabs", "cos", "cosh", "hypot")
_FACTORS = ("mul", "neg", "sqrt", "fabs", "require")
_SMOOTH = {
    *(
        "trial",
        "require",
        "add",
        "neg",
        "mul",
        "div",
        "convolved",
        "exp",
        "expm1",
        "log",
        "log1p",
        "base_log",
    ),
    *("sin", "cos", "arctan", "sinh", "cosh", "tanh", "asinh", "erf", "erfc", "j0", "j1", "log_gamma"),
}


class Roles(NamedTuple):
    """The fields of `core.layout.Settings` that have these names."""

    periods: tuple[float, ...]
    owners: tuple[int, ...]
    traced: bool = False
    linear: int = 0
    amplitudes: int = 0
    divisors: int = 0
    even: int = 0
    periodic: int = 0
    proportional: int = 0
    smooth: int = 0


def _members(nodes: list[Node]) -> dict[Node, int]:
    """The parameters on which each node depends."""
    found: dict[Node, int] = {}
    for node in nodes:
        own = 1 << node.value if node.op == "trial" else 0
        found[node] = reduce(operator.or_, (found[arg] for arg in needed(node)), own)
    return found


def _linear(nodes: list[Node], members: dict[Node, int], count: int) -> tuple[int, tuple[int, ...]]:
    """Those that are linear together; and for each parameter, those of them whose factors depend on it."""
    curved, partners = 0, [0] * count
    for node in nodes:
        sets = [members[arg] for arg in needed(node)]
        if node.op in ("div", "where"):
            curved |= sets[node.op == "div"]
        elif node.op not in ("add", "neg", "mul", "require", "trial"):
            curved |= members[node]
        if node.op in ("mul", "div", "where"):
            for j in range(count):
                partners[j] |= sets[0] * any(s >> j & 1 for s in sets[1:]) | sets[1] * (sets[0] >> j & 1)
    linear = 0
    for j in range(count):
        linear |= (not curved >> j & 1 and not partners[j] & (linear | 1 << j)) << j
    return linear, tuple(partners[j] & linear for j in range(count))


def _proportional(values: list[Node], nodes: list[Node], linear: int, owners: tuple[int, ...]) -> int:
    """Those with no owner, and those with one that are gone from the curve when the linear ones are 0."""
    left: dict[Node, int | None] = {}  # the parameters that a node then depends on; None if it is 0
    for node in nodes:
        sets = [left[arg] for arg in needed(node)]
        if node.op == "trial":
            left[node] = None if linear >> node.value & 1 else 1 << node.value
        elif None in sets and (node.op in ("mul", "div", "neg", "require") or set(sets) == {None}):
            left[node] = None
        else:
            left[node] = reduce(operator.or_, filter(None, sets), 0)
    bare = reduce(operator.or_, (left[value] or 0 for value in values))
    return sum(
        (not each or (each.bit_count() == 1 and not bare >> j & 1)) << j for j, each in enumerate(owners)
    )


def _kinked(nodes: list[Node], members: dict[Node, int]) -> int:
    """Those in which the curve may have a kink. A root of what depends on x may be one, as √((x − a)²) is."""
    found = 0
    for node in nodes:
        if node.op in ("sqrt", "power"):
            found |= members[node.args[0]] if node.args[0].varying else 0
        elif node.op not in _SMOOTH:
            found |= members[node]
    return found


def _divisors(values: list[Node], nodes: list[Node]) -> int:
    """Those from which every way to the curve leads through factors alone, and then below a line."""
    exposed = set(values)
    for node in reversed(nodes):
        if node.op not in _FACTORS or node in exposed or node.varying:
            exposed.update(needed(node)[:1] if node.op == "div" else needed(node))
    return sum(1 << node.value for node in nodes if node.op == "trial" and node not in exposed)


def _even(values: list[Node], nodes: list[Node], members: dict[Node, int]) -> int:
    even: dict[Node, int] = {}
    odd: dict[Node, int] = defaultdict(int)
    for node in nodes:
        args = needed(node)
        even[node] = reduce(operator.and_, (even[arg] for arg in args), -1) if args else ~members[node]
        if node.op == "trial":
            odd[node] = members[node]
        elif node.op in ("mul", "div"):
            a, b = args
            even[node], odd[node] = even[node] | odd[a] & odd[b], even[a] & odd[b] | odd[a] & even[b]
        elif node.op in _EVEN:
            even[node] = reduce(operator.and_, (even[arg] | odd[arg] for arg in args))
        elif node.op in (*_ODD, "add"):
            odd[node] = reduce(operator.and_, (odd[arg] for arg in args))
    return reduce(operator.and_, (even[value] & -1 for value in values))


def _periods(values: list[Node], nodes: list[Node], constants: np.ndarray, count: int) -> tuple[float, ...]:
    """Of each parameter that only adds to the angles of sines and cosines, at commensurate rates; else 0."""
    numbers: dict[Node, float] = {}  # the nodes that are the same everywhere and always
    slopes: dict[Node, dict[int, float]] = defaultdict(dict)
    rates: dict[int, list[float]] = defaultdict(list)
    spoiled: set[int] = set()
    for node in nodes:
        a, b = (*needed(node), node, node)[:2]
        if node.op in ("literal", "constants"):
            numbers[node] = np.float64(node.value) if node.op == "literal" else constants[node.value]
        elif node.op in ("neg", "add", "mul", "div") and all(arg in numbers for arg in node.args):
            operation = getattr(operator, "truediv" if node.op == "div" else node.op)
            numbers[node] = operation(*(numbers[arg] for arg in node.args))
        elif node.op == "trial":
            slopes[node] = {node.value: 1.0}
        elif node.op == "add":
            slopes[node] = {j: slopes[a].get(j, 0.0) + slopes[b].get(j, 0.0) for j in slopes[a] | slopes[b]}
        elif node.op == "neg":
            slopes[node] = {j: -slope for j, slope in slopes[a].items()}
        elif (node.op in ("mul", "div") and b in numbers) or (node.op == "mul" and a in numbers):
            a, b = (a, b) if b in numbers else (b, a)
            factor = numbers[b] if node.op == "mul" else 1 / numbers[b]
            slopes[node] = {j: factor * slope for j, slope in slopes[a].items()}
        elif node.op in ("sin", "cos"):
            for j, slope in slopes[a].items():
                rates[j].append(abs(slope))
        else:
            spoiled.update(j for arg in needed(node) for j in slopes[arg])
    spoiled.update(j for value in values for j in slopes[value])
    periods = [0.0] * count
    for j in rates.keys() - spoiled:
        multiples = np.divide(rates[j], min(rates[j]))
        if not (abs(multiples - np.rint(multiples)) > 1e-14).any():
            periods[j] = float(math.tau / np.min(rates[j]))
    return tuple(periods)


@lru_cache(maxsize=1024)
def _of_tape(tape: Tape, captured: bytes | None) -> Roles:
    values, count = replay(tape), tape.count(("trial",))
    nodes = reach(values, needed)
    constants = np.full(len(tape), np.nan) if captured is None else np.frombuffer(captured)
    with np.errstate(all="ignore"):
        periods, members = _periods(values, nodes, constants, count), _members(nodes)
    periodic = sum(1 << j for j, period in enumerate(periods) if 0 < period < math.inf)
    used = reduce(operator.or_, (members[value] for value in values))
    even = _even(values, nodes, members) & used & ~periodic
    linear, owners = _linear(nodes, members, count)
    amplitudes = reduce(operator.or_, owners)
    divisors, proportional = _divisors(values, nodes), _proportional(values, nodes, linear, owners)
    smooth = (1 << count) - 1 & ~_kinked(nodes, members)
    return Roles(periods, owners, True, linear, amplitudes, divisors, even, periodic, proportional, smooth)


def constant_terms(tape: Tape) -> int:
    """The parameters that are added to the curve, or taken from it, and have no other effect."""
    values = replay(tape)
    nodes, exposed = reach(values, needed), set[Node]()
    for node in reversed(nodes):
        if node.op not in ("add", "neg") or node in exposed:
            exposed.update(needed(node))
    return sum(1 << node.value for node in nodes if node.op == "trial" and node not in exposed)


def captures_period(tape: Tape) -> bool:
    """Whether a period depends on the numbers that the model captured, as for an angle in degrees."""
    return any(map(math.isnan, _of_tape(tape, None).periods))


def roles(tape: Tape, constants: np.ndarray) -> Roles:
    return _of_tape(tape, constants.tobytes() if captures_period(tape) else None)
