"""LLVM IR for a model: `tightfit.prepare`, once for a sweep, and `tightfit.evaluate`, for eight points.

i1 prepare(ptr trial, ptr above, ptr below, ptr constants, ptr hoisted)
void evaluate(ptr hoisted, ptr x, ptr columns, ptr table, i64 count, i64 i, <8 x i1> live, ptr out)
i1 evaluate_group(ptr hoisted, ptr x, ptr columns, ptr table, i64 count, i64 i, ptr out)
void remember(ptr hoisted, ptr x, ptr columns, ptr table, i64 count, i64 i)

The third is the second on several blocks at once, each output for all of them in turn. One block alone
leaves the processor waiting for its own results. It gives false for blocks that need care, and the first
does if all will.

The fourth works out what is costly and depends on no parameter, such as log x, for a group of blocks. It
writes them to `table`, where the other two find them: see `core.memo`. Or it works out the model's
convolutions, for all points at the first block: see `staging`.
"""

from functools import lru_cache, reduce
from operator import and_
from typing import NamedTuple

from ...core.layout import MEMO
from ...jit.records import WIDTH
from ..recipe import Shape
from .graph import MASKS, PER_SWEEP, POINTERS, Node, needed, reach
from .outputs import outputs, steady
from .staging import POINTS, Stages
from .tape import Tape
from .writer import LANES, MASK, CompactWriter, Writer, work, writer_for

PREPARE = '@"tightfit.prepare"(ptr %trial, ptr %above, ptr %below, ptr %constants, ptr %hoisted)'
EVALUATE = f'@"tightfit.evaluate"({POINTS}, {MASK} %live, ptr %out)'
_GROUP, _REMEMBER = f'@"tightfit.evaluate_group"({POINTS}, ptr %out)', f'@"tightfit.remember"({POINTS})'
_CAREFUL = f"careful(ptr %hoisted, ptr %x, ptr %columns, i64 %count, i64 %i, i{WIDTH} %bits, ptr %spare)"

_MOST_GROUPED = 1200  # operations on one block, times the blocks; more would take long to compile
_MOST_REMEMBERED = 16


class Emitted(NamedTuple):
    ir: str
    shape: Shape


def frontier(roots: list[Node]) -> list[Node]:
    """The nodes that are the same for all points, and are used by those that are not."""
    nodes = reach(roots, lambda node: needed(node) if node.varying else ())
    return [node for node in nodes if not node.varying and node.op != "literal"]


def joined(conditions: list[Node]) -> tuple[list[Node], list[Node]]:
    """At most one that is the same for all points, and one that is not."""
    common, others = ([node for node in conditions if node.varying == side] for side in (False, True))
    return common and [reduce(and_, common)], others and [reduce(and_, others)]


def _prepare(module: dict[str, None], hoisted: list[Node], inputs: list[Node], common: list[Node]) -> None:
    writer = writer_for(module, hoisted, wide=False)
    values = writer.compute(hoisted) + writer.compute(inputs)  # they belong to two graphs
    for slot, (node, value) in enumerate(zip(hoisted + inputs, values, strict=True)):
        number = writer.let(f"uitofp i1 {value} to double") if node.op in MASKS else value
        writer.store(number, writer.address("%hoisted", slot), 0, "ptr" if node.op in POINTERS else "double")
    writer.define(f"i1 {PREPARE} alwaysinline", f"i1 {writer.compute(common)[0] if common else 'true'}")


def _careful(module: dict[str, None], nodes: list[Node], inputs: list[Node], first_slot: int) -> None:
    writer = CompactWriter(module, wide=True)
    writer.fetch(inputs, first_slot)
    writer.lines.append(f"%live = bitcast i{WIDTH} %bits to {MASK}")
    writer.write(nodes, "%spare")
    writer.define(f"internal void @{_CAREFUL} cold noinline")


def _fall_back(writer: Writer, condition: Node, count: int) -> None:
    """Unless the condition holds in every lane, let the careful graph overwrite the outputs."""
    expected = writer.call("i1", "llvm.expect.i1", ("i1", writer.everywhere(condition)), ("i1", "true"))
    writer.lines.insert(0, f"%spare = alloca {LANES}, i64 {count}")  # so that `out` can stay in registers
    writer.lines += [f"br i1 {expected}, label %done, label %rare", "rare:"]
    writer.lines += [f"%bits = bitcast {MASK} %live to i{WIDTH}", f"call void @{_CAREFUL}"]
    for k in range(count):
        writer.store(writer.load("%spare", k, LANES), "%out", k, LANES)
    writer.lines += ["br label %done", "done:"]


def _worth_remembering(roots: list[Node]) -> list[Node]:
    """The costly numbers that no parameter changes, as far along the graph as they go."""
    unchanging = {node for node in steady(roots) if node.op not in MASKS}
    ends = [
        node
        for node in reach(roots, lambda node: () if node in unchanging else needed(node))
        if node in unchanging
    ]
    costly = lambda node: work(node) > 1 or (node.varying and node.op in ("div", "sqrt"))
    return [end for end in ends if any(map(costly, reach([end], needed)))][:_MOST_REMEMBERED]


def _blocks(nodes: list[Node], remembered: list[Node], most: int) -> int:
    """How many to evaluate at once; 0 if the model is too large to gain."""
    works = [work(node) for node in reach(nodes, lambda node: () if node in remembered else node.args)]
    blocks = next((count for count in (4, 2, 1) if count <= most and count * sum(works) <= _MOST_GROUPED), 0)
    if max(works) <= 1:
        blocks = min(blocks, 2)  # divisions in a row would leave the other units idle
    return blocks


def zeros(channel: list[Node], central: bool) -> int:
    """The derivatives that are 0 whatever the parameters."""
    value, *others = channel
    flat = (
        [node is value for node in others[: len(others) // 2]] if central else [n.equals(0) for n in others]
    )
    return sum(zero << j for j, zero in enumerate(flat))


def _convolves(tape: Tape) -> bool:
    return any(entry[0] == "convolved" for entry in tape)


@lru_cache(maxsize=256)
def table_rows(tape: Tape, central: bool, channels: int) -> int:
    """How many the model's own code needs."""
    return Stages(outputs(tape, central, channels, careful=True).nodes).height if _convolves(tape) else 0


def emit(tape: Tape, central: bool, channels: int, group: int) -> Emitted:
    """A processor with no vector registers has a `group` of 0, and too small a stack for a memo.

    A convolution spreads a point over many blocks, which cannot all be redone. It takes the careful graph.
    """
    module: dict[str, None] = {}
    nodes, conditions = outputs(tape, central, channels, careful=_convolves(tape))
    stages = Stages(nodes)
    common, each_point = joined(conditions)
    conditions = [reduce(and_, common + each_point)] if conditions else []
    hoisted, inputs = frontier(nodes + conditions), []
    remembered = _worth_remembering(nodes + conditions) if group and not _convolves(tape) else []
    length = MEMO // len(remembered) & -4 * WIDTH if remembered else 0
    blocks = _blocks(nodes, remembered + stages.nodes, group)

    def write_outputs(writer: Writer) -> Writer:
        writer.fetch(hoisted)
        writer.names |= {node: writer.row("%table", k, length) for k, node in enumerate(remembered)}
        stages.read(writer)
        writer.write(nodes, "%out")
        return writer

    writer = write_outputs(writer_for(module, nodes, wide=True))
    if conditions:
        careful = outputs(tape, central, channels, careful=True).nodes
        inputs = [node for node in reach(careful) if node.op in PER_SWEEP]
        _careful(module, careful, inputs, len(hoisted))
        _fall_back(writer, conditions[0], len(nodes))
    writer.define(f"void {EVALUATE} alwaysinline")
    _prepare(module, hoisted, inputs, common)
    if blocks:
        writer = write_outputs(Writer(module, True, blocks))
        holds = writer.everywhere(each_point[0]) if each_point else "true"
        writer.define(f"i1 {_GROUP} alwaysinline", f"i1 {holds}")
    if remembered:
        writer = Writer(module, True, blocks) if blocks else CompactWriter(module, True, 1)
        writer.fetch(hoisted)
        for k, value in enumerate(writer.compute(remembered)):
            writer.store(value, writer.place("%table", k, length), 0, writer.lanes)
        writer.define(f"void {_REMEMBER} alwaysinline")
    if stages.nodes:
        stages.define(module, hoisted, f"void {_REMEMBER} noinline")
    each = len(nodes) // channels
    flat = [zeros(nodes[first : first + each], central) for first in range(0, len(nodes), each)]
    shape = Shape(max(1, len(hoisted) + len(inputs)), max(blocks, 1), length, *flat)
    return Emitted("\n".join(module) + "\n", shape)
