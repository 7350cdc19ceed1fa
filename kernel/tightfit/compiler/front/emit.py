"""LLVM IR for a model: `tightfit.prepare`, once for a sweep, and `tightfit.evaluate`, for eight points.

void prepare(ptr trial, ptr above, ptr below, ptr constants, ptr hoisted)
void evaluate(ptr hoisted, ptr x, ptr columns, ptr table, i64 count, i64 i, <8 x i1> live, ptr out)
i1 evaluate_group(ptr hoisted, ptr x, ptr columns, i64 count, i64 i, ptr out)

The third is the second on several blocks at once, each output for all of them in turn. One block alone
leaves the processor waiting for its own results. It gives false for blocks that need care.
"""

import struct
from collections.abc import Iterable
from functools import reduce
from operator import and_
from typing import NamedTuple

from ...core.layout import WIDTH
from .graph import MASKS, PER_POINT, PER_SWEEP, Node, reach
from .outputs import LARGE, outputs
from .tape import Tape

LANES, MASK = f"<{WIDTH} x double>", f"<{WIDTH} x i1>"
PREPARE = '@"tightfit.prepare"(ptr %trial, ptr %above, ptr %below, ptr %constants, ptr %hoisted)'
_BLOCK = f"ptr %hoisted, ptr %x, ptr %columns, ptr %table, i64 %count, i64 %i, {MASK} %live"
EVALUATE = f'@"tightfit.evaluate"({_BLOCK}, ptr %out)'
_GROUP = '@"tightfit.evaluate_group"(ptr %hoisted, ptr %x, ptr %columns, i64 %count, i64 %i, ptr %out)'
_CAREFUL = f"careful(ptr %hoisted, ptr %x, ptr %columns, i64 %count, i64 %i, i{WIDTH} %bits, ptr %spare)"

_READ = """define internal <{n} x double> @read(ptr %start, i64 %left) alwaysinline {{
  %whole = icmp sge i64 %left, {n}
  br i1 %whole, label %all, label %some, !prof !{{!"branch_weights", i32 9, i32 1}}
all:
  %plain = load <{n} x double>, ptr %start, align 8
  ret <{n} x double> %plain
some:
  %count = insertelement <{n} x i64> poison, i64 %left, i64 0
  %counts = shufflevector <{n} x i64> %count, <{n} x i64> poison, <{n} x i32> zeroinitializer
  %live = icmp slt <{n} x i64> <{order}>, %counts
  %first = load <1 x double>, ptr %start, align 8
  %firsts = shufflevector <1 x double> %first, <1 x double> poison, <{n} x i32> zeroinitializer
  %masked = call <{n} x double> @llvm.masked.load.v{n}f64.p0(
    ptr %start, <{n} x i1> %live, <{n} x double> %firsts)
  ret <{n} x double> %masked
}}"""

_INSTRUCTIONS = {"add": "fadd", "mul": "fmul", "div": "fdiv", "neg": "fneg", "minus": "fneg"}
_INSTRUCTIONS |= {"less": "fcmp olt", "less_equal": "fcmp ole", "equal": "fcmp oeq", "ordered": "fcmp ord"}
_INSTRUCTIONS |= {"and": "and", "or": "or"}
_INTRINSICS = ("fma", "fabs", "sqrt", "copysign", "floor", "ceil", "trunc", "rint")
_LIBM = ("asin", "acos", "atan2", "asinh", "acosh", "atanh", "cbrt", "hypot", "fmod")
_POWER = "power", "base_log"
_ELEMENTARY = (*_POWER, "exp", "expm1", "log", "log1p", "sin", "cos", "arctan", "tanh", "erf", "erfc")
_WORK = (
    dict.fromkeys(_ELEMENTARY, 20) | dict.fromkeys(_LIBM, 200) | {"power": 70, "base_log": 0}
)  # operations
_MOST_GROUPED = 400  # operations on one block, times the blocks; more would not fit the registers
_MOST_INLINED = 24  # calls in one function; each copy takes about 50 ms to compile


class Emitted(NamedTuple):
    ir: str
    hoisted: int  # the number of doubles that `prepare` writes
    group: int = 1  # of blocks


class Writer:
    """The body of one function, on lanes or on single numbers."""

    def __init__(self, module: dict[str, None], wide: bool, width: int = WIDTH) -> None:
        self.module, self.wide = module, wide  # the module is an ordered set of definitions
        self.width, self.lanes = width, f"<{width} x double>"
        self.real, self.mask = (self.lanes, f"<{width} x i1>") if wide else ("double", "i1")
        self.grouped = False  # whether `count` tells which lanes are live
        self.lines: list[str] = []
        self.names: dict[Node, str] = {}
        self.powers: dict[tuple[str, str], str] = {}

    def define(self, heading: str, result: str = "void") -> None:
        self.module["\n  ".join([f"define {heading} nounwind {{", *self.lines, f"ret {result}"]) + "\n}"] = (
            None
        )

    def let(self, instruction: str) -> str:
        self.lines.append(f"%v{len(self.lines)} = {instruction}")
        return f"%v{len(self.lines) - 1}"

    def call(self, returned: str, name: str, *arguments: tuple[str, str]) -> str:
        self.module[f'declare {returned} @"{name}"({", ".join(kind for kind, _ in arguments)})'] = None
        return self.let(f'call {returned} @"{name}"({", ".join(map(" ".join, arguments))})')

    def number(self, value: float) -> str:
        text = "0x" + struct.pack(">d", value).hex()
        return f"splat (double {text})" if self.wide else text

    def address(self, array: str, index: int | str, kind: str = "double") -> str:
        return self.let(f"getelementptr {kind}, ptr {array}, i64 {index}")

    def load(self, array: str, index: int | str, kind: str = "double") -> str:
        return self.let(f"load {kind}, ptr {self.address(array, index, kind)}, align 8")

    def store(self, value: str, array: str, index: int | str, kind: str = "double") -> None:
        self.lines.append(f"store {kind} {value}, ptr {self.address(array, index, kind)}, align 8")

    def splat(self, value: str) -> str:
        first = self.let(f"insertelement {self.lanes} poison, double {value}, i64 0")
        return self.let(
            f"shufflevector {self.lanes} {first}, {self.lanes} poison, <{self.width} x i32> zeroinitializer"
        )

    def row(self, array: str, row: int) -> str:
        """Eight points of a predictor or a column. Dead lanes repeat the first."""
        start = self.address(array, self.let(f"add i64 {self.let(f'mul i64 %count, {row}')}, %i"))
        if self.grouped:
            order = ", ".join(f"i64 {lane}" for lane in range(self.width))
            self.module[_READ.format(n=self.width, order=order)] = None
            return self.let(f"call {self.lanes} @read(ptr {start}, i64 {self.let('sub i64 %count, %i')})")
        arguments = ("ptr", start), (MASK, "%live"), (self.lanes, self.splat(self.load(start, 0)))
        return self.call(self.lanes, f"llvm.masked.load.v{WIDTH}f64.p0", *arguments)

    def _by_lane(self, name: str, args: list[str]) -> str:
        result = "poison"
        for lane in range(self.width):
            numbers = [("double", self.let(f"extractelement {self.lanes} {arg}, i64 {lane}")) for arg in args]
            number = self.call("double", name, *numbers)
            result = self.let(f"insertelement {self.lanes} {result}, double {number}, i64 {lane}")
        return result

    def function(self, op: str, args: list[str]) -> str:
        if op in _LIBM and self.wide:
            return self._by_lane(op, args)
        if op in _LIBM:
            return self.call("double", op, *[("double", arg) for arg in args])
        lanes = [(self.lanes, arg if self.wide else self.splat(arg)) for arg in args]
        suffix = f".{self.width}" * (self.width != WIDTH)
        if op in _POWER:  # one call gives both
            if (key := (args[0], args[1])) not in self.powers:
                self.powers[key] = self.call(
                    f"[2 x {self.lanes}]", f"tightfit.elementary.power_and_log{suffix}", *lanes
                )
            result = self.let(f"extractvalue [2 x {self.lanes}] {self.powers[key]}, {_POWER.index(op)}")
        else:
            result = self.call(self.lanes, f"tightfit.elementary.{op}{suffix}", *lanes)
        return result if self.wide else self.let(f"extractelement {self.lanes} {result}, i64 0")

    def _operation(self, node: Node, args: list[str]) -> str:
        op, real, mask = node.op, self.real, self.mask
        if op == "literal":
            return self.number(node.value)
        if op in PER_POINT:
            return self.row("%x" if op == "predictor" else "%columns", node.value)
        if op in PER_SWEEP:
            return self.load(f"%{op}", node.value)
        if op == "require":
            return args[0]
        if op in _INSTRUCTIONS:
            return self.let(f"{_INSTRUCTIONS[op]} {mask if op in ('and', 'or') else real} {', '.join(args)}")
        if op == "not":
            return self.let(f"xor {mask} {args[0]}, {'splat (i1 true)' if self.wide else 'true'}")
        if op == "where":
            return self.let(f"select {mask} {args[0]}, {real} {args[1]}, {real} {args[2]}")
        if op == "moderate":
            low = self.let(f"fcmp ogt {real} {args[0]}, {self.number(1 / LARGE)}")
            return self.let(
                f"and {mask} {low}, {self.let(f'fcmp olt {real} {args[0]}, {self.number(LARGE)}')}"
            )
        if op in _INTRINSICS:
            suffix = f"v{self.width}f64" if self.wide else "f64"
            return self.call(real, f"llvm.{op}.{suffix}", *[(real, arg) for arg in args])
        return self.function(op, args)

    def compute(self, roots: Iterable[Node]) -> list[str]:
        roots = list(roots)
        for node in reach(roots, lambda node: () if node in self.names else _needed(node)):
            if node not in self.names:
                self.names[node] = self._operation(node, [self.names[arg] for arg in _needed(node)])
        return [self.names[root] for root in roots]

    def everywhere(self, condition: Node) -> str:
        (holds,) = self.compute([condition])
        return self.call("i1", f"llvm.vector.reduce.and.v{self.width}i1", (self.mask, holds))

    def write(self, hoisted: list[Node], outputs: list[Node]) -> None:
        for slot, node in enumerate(hoisted):
            self.fetch(node, slot)
        for k, value in enumerate(self.compute(outputs)):
            self.store(value, "%out", k, self.lanes)

    def fetch(self, node: Node, slot: int) -> None:
        """Take a node's value from `hoisted`."""
        value = self.splat(self.load("%hoisted", slot))
        self.names[node] = (
            self.let(f"fcmp one {self.lanes} {value}, zeroinitializer") if node.op in MASKS else value
        )


class _CompactWriter(Writer):
    """Calls one copy of each function: a little slower to run, and much quicker to compile."""

    def __init__(self, module: dict[str, None], wide: bool) -> None:
        super().__init__(module, wide)
        self.lines.append(f"%slots = alloca {self.lanes}, i64 2")

    def function(self, op: str, args: list[str]) -> str:
        inner = Writer(self.module, self.wide)
        result = inner.function(op, [inner.load("%slots", k, self.real) for k in range(len(args))])
        inner.store(result, "%slots", 0, self.real)
        heading = f"void @shared.{op}.{WIDTH if self.wide else 1}(ptr %slots)"
        inner.define(f"internal {heading} noinline")
        for k, arg in enumerate(args):
            self.store(arg, "%slots", k, self.real)
        self.lines.append(f"call {heading}")
        return self.load("%slots", 0, self.real)


def _writer(module: dict[str, None], nodes: list[Node], wide: bool) -> Writer:
    calls = sum(node.op in _LIBM + _ELEMENTARY and node.varying == wide for node in reach(nodes))
    return (Writer if calls <= _MOST_INLINED else _CompactWriter)(module, wide)


def _needed(node: Node) -> tuple[Node, ...]:
    return node.args[:1] if node.op == "require" else node.args


def _frontier(roots: list[Node]) -> list[Node]:
    """The nodes that are the same for all points, and are used by those that are not."""
    nodes = reach(roots, lambda node: _needed(node) if node.varying else ())
    return [node for node in nodes if not node.varying and node.op != "literal"]


def _prepare(module: dict[str, None], hoisted: list[Node], inputs: list[Node]) -> None:
    writer = _writer(module, hoisted, wide=False)
    values = writer.compute(hoisted) + writer.compute(inputs)  # they belong to two graphs
    for slot, (node, value) in enumerate(zip(hoisted + inputs, values, strict=True)):
        writer.store(
            writer.let(f"uitofp i1 {value} to double") if node.op in MASKS else value, "%hoisted", slot
        )
    writer.define(f"void {PREPARE} alwaysinline")


def _careful(module: dict[str, None], nodes: list[Node], inputs: list[Node], first_slot: int) -> None:
    writer = _CompactWriter(module, wide=True)
    for slot, node in enumerate(inputs, first_slot):
        writer.fetch(node, slot)
    writer.lines.append(f"%live = bitcast i{WIDTH} %bits to {MASK}")
    for k, value in enumerate(writer.compute(nodes)):
        writer.store(value, "%spare", k, LANES)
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


def _group(
    module: dict[str, None], hoisted: list[Node], nodes: list[Node], conditions: list[Node], most: int
) -> int:
    """Define `evaluate_group`, unless the model is too large to gain. Give the number of blocks."""
    work = sum(_WORK.get(node.op, 1) for node in reach(nodes) if node.varying)
    blocks = next((count for count in (4, 2, 1) if count <= most and count * work <= _MOST_GROUPED), 0)
    if not any(node.op in _ELEMENTARY and node.varying for node in reach(nodes)):
        blocks = min(blocks, 1 if work < 20 else 2)  # divisions in a row would leave the other units idle
    if blocks:
        writer = Writer(module, True, blocks * WIDTH)
        writer.grouped = True
        writer.write(hoisted, nodes)
        writer.define(
            f"i1 {_GROUP} alwaysinline", f"i1 {writer.everywhere(conditions[0]) if conditions else 'true'}"
        )
    return max(blocks, 1)


def emit(tape: Tape, central: bool, channels: int, group: int) -> Emitted:
    module: dict[str, None] = {}
    nodes, conditions = outputs(tape, central, channels, careful=False)
    conditions = [reduce(and_, sorted(conditions, key=lambda node: node.varying))] if conditions else []
    hoisted, inputs = _frontier(nodes + conditions), []
    writer = _writer(module, nodes, wide=True)
    writer.write(hoisted, nodes)
    if conditions:
        careful = outputs(tape, central, channels, careful=True).nodes
        inputs = [node for node in reach(careful) if node.op in PER_SWEEP]
        _careful(module, careful, inputs, len(hoisted))
        _fall_back(writer, conditions[0], len(nodes))
    writer.define(f"void {EVALUATE} alwaysinline")
    _prepare(module, hoisted, inputs)
    group = _group(module, hoisted, nodes, conditions, group)
    return Emitted("\n".join(module) + "\n", max(1, len(hoisted) + len(inputs)), group)
