"""A model's graph as the Python of its kernels: see `front.emit` for what each does.

With one lane, `evaluate_group` is the fast graph and `evaluate` the careful one.
"""

from collections.abc import Iterable, Iterator
from itertools import count, groupby

from ..front.emit import frontier, joined, zeros
from ..front.graph import MASKS, PER_POINT, PER_SWEEP, Node, needed, reach, uses
from ..front.staging import Stages
from ..front.tape import Tape, replay
from ..front.writer import INTRINSICS, LIBM, PARTS
from ..recipe import Shape
from .sources import Sources

_FORMS = {"add": "({} + {})", "mul": "({} * {})", "div": "({} / {})", "neg": "(-{})", "minus": "(-{})"}
_FORMS |= {"less": "({} < {})", "less_equal": "({} <= {})", "equal": "({} == {})", "not": "(not {})"}
_FORMS |= {"and": "({} and {})", "or": "({} or {})", "where": "({1} if {0} else {2})", "require": "{}"}
_FORMS |= {"ordered": "({0} == {0} and {1} == {1})", "moderate": "(1 / VAST < {0} < VAST)"}
_FORMS |= {"table": "({} + {})", "entry": "TABLES[int({}) + int({})]", "detach": "{}"}
_POINT = "hoisted, x, columns, table, count"
HEAD = """from math import inf, nan
from ...core import elementary
from ...core.precision import VAST
from ...core.banded import multiply
from .scalar import expanded, kernel, libm, shifted, unrolled
"""


def _form(node: Node, args: list[str]) -> str:
    if node.op == "literal":
        return f"({node.value!r})"
    if node.op in PER_POINT:
        return f"{'x' if node.op == 'predictor' else 'columns'}[{node.value} * count + i]"
    if node.op in PER_SWEEP:
        return repr(float(node.value)) if node.op == "tables" else f"{node.op}[{node.value}]"
    if node.op in _FORMS:
        return _FORMS[node.op].format(*args)
    function = f"libm_{node.op}" if node.op in INTRINSICS + LIBM else f"elementary.{node.op}"
    return f"{f'elementary.{PARTS[node.op][0]}' if node.op in PARTS else function}({', '.join(args)})"


def _lines(roots: list[Node], given: dict[Node, str], letter: str = "v") -> tuple[list[str], list[str]]:
    """The statements that the roots need, and their expressions. What is used once stays in its place."""
    texts, lines, used, calls = dict(given), list[str](), uses(roots), dict[str, str]()
    nodes = reach(roots, lambda node: () if node in given else needed(node))
    repeated = {arg for node in nodes if node.op in ("ordered", "moderate") for arg in node.args}
    for node in (node for node in nodes if node not in given):
        text = _form(node, [texts[arg] for arg in needed(node)])
        shared = (used[node] > 1 or node in repeated or len(text) > 80) and (node.args or node.varying)
        if (shared or node.op in PARTS) and text not in calls:
            calls[text] = f"{letter}{len(lines) + 1}"
            lines.append(f"{calls[text]} = {text}")
        texts[node] = calls.get(text, text) + (f"[{PARTS[node.op][1]}]" if node.op in PARTS else "")
    return lines, [texts[root] for root in roots]


def function(heading: str, manual: str, lines: Iterable[str], style: str = "unrolled") -> str:
    return "\n    ".join([f"@{style}\ndef {heading}:", f'"""{manual}"""', *lines, "return\n"])


def kernels(sources: Sources, tape: Tape, central: bool, channels: int) -> tuple[str, Shape]:
    outputs = sources.resolve("compiler.front.outputs:outputs")
    careful = outputs(tape, central, channels, True).nodes
    stages = Stages(careful)
    fast, conditions = (careful, []) if stages.nodes else outputs(tape, central, channels, False)
    common, conditions = joined(conditions)
    given = {node: f"table[{row} * count + i]" for node, row in stages.rows.items()}
    preparing, ending, slots = list[str](), list[str](), count()
    for roots, letter in (fast + conditions, "v"), (careful, "w"):
        nodes = [node for node in frontier(roots) if node not in given]
        lines, values = _lines(nodes + common * (letter == "v"), {}, letter)
        preparing, ending = preparing + lines, ending + values[len(nodes) :]
        for node, value in zip(nodes, values, strict=False):
            slot = f"hoisted[{next(slots)}]"
            preparing.append(f"{slot} = {value}")
            given[node] = f"({slot} != 0.0)" if node.op in MASKS else slot

    preparing.append(f"return {ending[0] if ending else True}")

    def writing(nodes: list[Node], conditions: list[Node]) -> list[str]:
        lines, values = _lines(nodes + conditions, given)
        lines += [f"out[{k}] = {value}" for k, value in enumerate(values[: len(nodes)])]
        return [*lines, f"return {' and '.join(values[len(nodes) :]) or True}"]

    what = "f at the nodes of the differences" if central else "its derivative by each parameter"
    manual = f"The model f at point i, and {what}. False if that needs care."
    source = [
        HEAD + "".join(f"libm_{name} = libm({name!r})\n" for name in INTRINSICS + LIBM),
        function(
            "prepare(trial, above, below, constants, hoisted)",
            "What all points share. False if all need care.",
            preparing,
        ),
        function(f"evaluate_group({_POINT}, i, out)", manual, writing(fast, conditions)),
        function(f"evaluate({_POINT}, i, live, out)", "The same, with care.", writing(careful, [])[:-1]),
        function(f"remember({_POINT}, first)", "The convolutions.", _convolutions(stages, given), "kernel"),
    ]
    each = len(fast) // channels
    flat = [zeros(fast[first : first + each], central) for first in range(0, len(fast), each)]
    return "\n".join(source), Shape(max(next(slots), 1), 1, 0, *flat)


def _convolutions(stages: Stages, given: dict[Node, str]) -> Iterator[str]:
    spare = stages.height - len(stages.nodes)
    for k, (_, members) in enumerate(groupby(stages.nodes, stages.stage)):
        nodes = list(members)
        lines, values = _lines([node.args[0] for node in nodes], given, f"s{k}_")
        lines += [f"table[{row} * count + i] = {value}" for row, value in enumerate(values, spare)]
        place, least, most = (f"int({text})" for text in _lines(list(nodes[0].args[1:]), given)[1])
        rows = ", ".join(f"shifted(table, {row} * count)" for row in (spare, stages.rows[nodes[0]]))
        yield "if first == 0:"
        yield "\n            ".join(["    for i in range(count):", *lines])
        matrix = f"shifted(TABLES, {place} - {least})"
        yield f"    multiply({matrix}, -1, {least}, {most}, count, {len(nodes)}, {rows})"


def formula(tape: Tape, names: tuple[str, ...]) -> str:
    """The model as it was traced, for a reader."""
    values = replay(tape, True)
    leaves = [node for node in reach(values) if node.op in ("trial", "predictor")]
    rows = any(node.value for node in leaves if node.op == "predictor")
    given = {n: names[n.value] if n.op == "trial" else f"x[{n.value}]" if rows else "x" for n in leaves}
    lines, texts = _lines(values, given)
    text = "; ".join([*lines, "f = " + " + i ".join(texts)])
    return text.replace("elementary.", "").replace("libm_", "")
