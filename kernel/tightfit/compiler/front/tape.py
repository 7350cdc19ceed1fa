"""The record of a traced call, and the graph that it stands for.

A tape is a tuple of entries (operation, positions of earlier entries...), with operations named as NumPy's
ufuncs. It starts with the predictors and the parameters, and ends with the result.
"""

import operator
from collections import Counter
from collections.abc import Callable, Mapping
from functools import lru_cache, partial, reduce
from typing import Any

from . import complex_functions, real_functions, special_functions
from .complex_functions import Pair, choose
from .graph import MASKS, Graph, Node, apply, convolved, equal, reach, where

Tape = tuple[tuple[Any, ...], ...]
Value = Node | Pair

MAX_OPERATIONS = 4000  # on a tape. A sum of ten Gaussians has about 100
MAX_NODES = 50_000  # of the graph with central differences, which then compiles in about half a minute


class Untraceable(Exception):
    """The model cannot be traced. The message completes "the model ..."."""


_LOGICAL: dict[str, Callable[..., Node]] = {
    "logical_and": operator.and_,
    "logical_or": operator.or_,
    "logical_xor": lambda a, b: (a | b) & ~(a & b),
    "logical_not": operator.invert,
}
_ON_MASKS = {  # what NumPy does if all the operands are booleans
    **dict.fromkeys(["bitwise_and", "multiply", "minimum"], "logical_and"),
    **dict.fromkeys(["bitwise_or", "add", "maximum"], "logical_or"),
    "bitwise_xor": "logical_xor",
    "invert": "logical_not",
}
_REAL = real_functions.FUNCTIONS | special_functions.REAL
_COMPLEX = complex_functions.FUNCTIONS | special_functions.COMPLEX
OPERATIONS = frozenset([*_REAL, *_LOGICAL, *_ON_MASKS])


def _is_mask(value: Value) -> bool:
    return isinstance(value, Node) and value.op in MASKS


def _number(value: Any) -> Any:
    return where(value, 1.0, 0.0) if _is_mask(value) else value


def _mask(value: Value) -> Node:
    if isinstance(value, Pair):
        return _mask(value.real) | _mask(value.imag)
    return value if _is_mask(value) else ~equal(value, 0.0)


def _where(condition: Value, yes: Any, no: Any) -> Value:
    mask = _mask(condition)
    if _is_mask(yes) and _is_mask(no):
        return mask & yes | ~mask & no
    yes, no = _number(yes), _number(no)
    if isinstance(yes, Pair) or isinstance(no, Pair):
        return choose(mask, Pair.of(yes), Pair.of(no))
    return where(mask, yes, no)


def _float(value: Value) -> Node:
    if isinstance(value, Pair):
        raise Untraceable("casts a complex number to a real one")
    return _number(value)


def _cast_like(value: Value, target: Value) -> Value:
    if isinstance(target, Pair):
        return Pair.of(_number(value))
    return _mask(value) if _is_mask(target) else _float(value)


def _convolved(value: Value, *response: Node) -> Value:
    if isinstance(value, Pair):
        return Pair(convolved(value.real, *response), convolved(value.imag, *response))
    return convolved(_number(value), *response)


_STRUCTURAL: dict[str, Callable[..., Value]] = {
    "where": _where,
    "float": _float,
    "bool": _mask,
    "complex": lambda value: Pair.of(_number(value)),
    "pair": Pair,
    "copy": lambda value: value,
    "cast_like": _cast_like,
    "subset": lambda value, mask: value,
    "assign": lambda target, mask, value: _where(mask, _cast_like(value, target), target),
    "result": _number,
    "convolved": _convolved,
    "entry": partial(apply, "entry"),
}


def _operate(op: str, args: list[Any]) -> Value:
    if op in _STRUCTURAL:
        return _STRUCTURAL[op](*args)
    if op in _ON_MASKS and all(map(_is_mask, args)):
        op = _ON_MASKS[op]
    if op in _LOGICAL:
        return _LOGICAL[op](*map(_mask, args))
    if op == "power" and isinstance(args[1], Node) and args[1].op == "literal":
        op, args = "fixed_power", [args[0], args[1].value]
    functions: Mapping[str, Callable[..., Value]] = _REAL
    args = [_number(arg) for arg in args]
    if is_complex := any(isinstance(arg, Pair) for arg in args):
        functions, args = _COMPLEX, [Pair.of(a) if type(a) is Node else a for a in args]
    if op not in functions:
        raise Untraceable(f"applies {op} to {'complex' if is_complex else 'real'} numbers")
    return functions[op](*args)


def _extent(op: str, args: list[Any], extents: list[Any]) -> Any:
    """The points that a result covers: None for a scalar, "all", or the mask that chose them."""
    if op in ("predictor", "column"):
        return "all"
    if op in ("subset", "assign"):
        chosen = extents[2:] in ([], [None], [args[1]])
        if _is_mask(args[1]) and extents[0] in (None, "all") and extents[1] == "all" and chosen:
            return args[1] if op == "subset" else "all"
        raise Untraceable("indexes the points by something other than one mask")
    found = {*extents, "all" if op in ("result", "convolved") else None} - {None}
    if len(found) > 1:
        raise Untraceable("combines different subsets of the points")
    return found.pop() if found else None


def replay(tape: Tape, careful: bool = False) -> list[Node]:
    """The model's value as a graph: one node, or the real and the imaginary part."""
    graph, leaves = Graph(careful), Counter[str]()
    values: list[Value] = []
    extents: list[Any] = []
    for op, *positions in tape:
        if op == "literal":
            value, positions = graph.literal(positions[0]), []
        args: list[Any] = [values[position] for position in positions]
        extents.append(_extent(op, args, [extents[position] for position in positions]))
        if op == "table":
            values.append(apply(op, graph.node("tables", value=tape.count(("constants",))), *args))
        elif args:
            values.append(_operate(op, args))
        else:
            values.append(value if op == "literal" else graph.node(op, value=leaves[op]))
            leaves[op] += 1
    result = values[-1]
    return [result.real, result.imag] if isinstance(result, Pair) else [result]


def _size(values: list[Node]) -> int:
    """Central differences repeat a node twice for each parameter that it depends on."""
    sets: dict[Node, int] = {}
    for node in reach(values):
        sets[node] = reduce(
            operator.or_, map(sets.__getitem__, node.args), node.op == "trial" and 1 << node.value
        )
    return sum(1 + 2 * members.bit_count() for members in sets.values())


@lru_cache(maxsize=1024)
def review(tape: Tape) -> bool | str:
    """Whether the result is complex; or, if the tape has no graph, the reason."""
    try:
        values = replay(tape)
    except Untraceable as error:
        return str(error)
    return f"has a graph of more than {MAX_NODES} nodes" if _size(values) > MAX_NODES else len(values) == 2
