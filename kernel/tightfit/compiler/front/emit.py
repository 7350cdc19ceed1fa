"""LLVM IR for a model: `tightfit.prepare`, once for a sweep, and `tightfit.evaluate`, for eight points.

void prepare(ptr trial, ptr above, ptr below, ptr constants, ptr hoisted)
void evaluate(ptr hoisted, ptr x, ptr columns, ptr table, i64 count, i64 i, <8 x i1> live, ptr out)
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
_CAREFUL = f"careful(ptr %hoisted, ptr %x, ptr %columns, i64 %count, i64 %i, i{WIDTH} %bits, ptr %spare)"

_INSTRUCTIONS = {"add": "fadd", "mul": "fmul", "div": "fdiv", "neg": "fneg", "minus": "fneg"}
_INSTRUCTIONS |= {"less": "fcmp olt", "less_equal": "fcmp ole", "equal": "fcmp oeq", "ordered": "fcmp ord"}
_INSTRUCTIONS |= {"and": "and", "or": "or"}
_INTRINSICS = ("fma", "fabs", "sqrt", "copysign", "floor", "ceil", "trunc", "rint")
_LIBM = ("asin", "acos", "atan2", "asinh", "acosh", "atanh", "cbrt", "hypot", "fmod")
_ELEMENTARY = ("exp", "expm1", "log", "log1p", "power", "sin", "cos", "arctan", "tanh", "erf", "erfc")
_MOST_INLINED = 24  # calls in one function; each copy takes about 50 ms to compile


class Emitted(NamedTuple):
    ir: str
    hoisted: int  # the number of doubles that `prepare` writes


class Writer:
    """The body of one function, on lanes or on single numbers."""

    def __init__(self, module: dict[str, None], wide: bool) -> None:
        self.module, self.wide = module, wide  # the module is an ordered set of definitions
        self.real, self.mask = (LANES, MASK) if wide else ("double", "i1")
        self.lines: list[str] = []
        self.names: dict[Node, str] = {}

    def define(self, heading: str) -> None:
        self.module["\n  ".join([f"define {heading} nounwind {{", *self.lines, "ret void"]) + "\n}"] = None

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
        first = self.let(f"insertelement {LANES} poison, double {value}, i64 0")
        return self.let(f"shufflevector {LANES} {first}, {LANES} poison, <{WIDTH} x i32> zeroinitializer")

    def row(self, array: str, row: int) -> str:
        """Eight points of a predictor or a column. Dead lanes repeat the first."""
        start = self.address(array, self.let(f"add i64 {self.let(f'mul i64 %count, {row}')}, %i"))
        arguments = ("ptr", start), ("i32", "8"), (MASK, "%live"), (LANES, self.splat(self.load(start, 0)))
        return self.call(LANES, f"llvm.masked.load.v{WIDTH}f64.p0", *arguments)

    def _by_lane(self, name: str, args: list[str]) -> str:
        result = "poison"
        for lane in range(WIDTH):
            numbers = [("double", self.let(f"extractelement {LANES} {arg}, i64 {lane}")) for arg in args]
            number = self.call("double", name, *numbers)
            result = self.let(f"insertelement {LANES} {result}, double {number}, i64 {lane}")
        return result

    def function(self, op: str, args: list[str]) -> str:
        if op in _LIBM and self.wide:
            return self._by_lane(op, args)
        if op in _LIBM:
            return self.call("double", op, *[("double", arg) for arg in args])
        lanes = [(LANES, arg if self.wide else self.splat(arg)) for arg in args]
        result = self.call(LANES, f"tightfit.elementary.{op}", *lanes)
        return result if self.wide else self.let(f"extractelement {LANES} {result}, i64 0")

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
            suffix = f"v{WIDTH}f64" if self.wide else "f64"
            return self.call(real, f"llvm.{op}.{suffix}", *[(real, arg) for arg in args])
        return self.function(op, args)

    def compute(self, roots: Iterable[Node]) -> list[str]:
        roots = list(roots)
        for node in reach(roots, lambda node: () if node in self.names else _needed(node)):
            if node not in self.names:
                self.names[node] = self._operation(node, [self.names[arg] for arg in _needed(node)])
        return [self.names[root] for root in roots]

    def fetch(self, node: Node, slot: int) -> None:
        """Take a node's value from `hoisted`."""
        value = self.splat(self.load("%hoisted", slot))
        self.names[node] = (
            self.let(f"fcmp one {LANES} {value}, zeroinitializer") if node.op in MASKS else value
        )


class _CompactWriter(Writer):
    """Calls one copy of each function: a little slower to run, and much quicker to compile."""

    def __init__(self, module: dict[str, None], wide: bool) -> None:
        super().__init__(module, wide)
        self.lines.append(f"%slots = alloca {LANES}, i64 2")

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
    (holds,) = writer.compute([condition])
    everywhere = writer.call("i1", f"llvm.vector.reduce.and.v{WIDTH}i1", (MASK, holds))
    expected = writer.call("i1", "llvm.expect.i1", ("i1", everywhere), ("i1", "true"))
    writer.lines.insert(0, f"%spare = alloca {LANES}, i64 {count}")  # so that `out` can stay in registers
    writer.lines += [f"br i1 {expected}, label %done, label %rare", "rare:"]
    writer.lines += [f"%bits = bitcast {MASK} %live to i{WIDTH}", f"call void @{_CAREFUL}"]
    for k in range(count):
        writer.store(writer.load("%spare", k, LANES), "%out", k, LANES)
    writer.lines += ["br label %done", "done:"]


def emit(tape: Tape, central: bool, channels: int) -> Emitted:
    module: dict[str, None] = {}
    nodes, conditions = outputs(tape, central, channels, careful=False)
    conditions = [reduce(and_, sorted(conditions, key=lambda node: node.varying))] if conditions else []
    hoisted, inputs = _frontier(nodes + conditions), []
    writer = _writer(module, nodes, wide=True)
    for slot, node in enumerate(hoisted):
        writer.fetch(node, slot)
    for k, value in enumerate(writer.compute(nodes)):
        writer.store(value, "%out", k, LANES)
    if conditions:
        careful = outputs(tape, central, channels, careful=True).nodes
        inputs = [node for node in reach(careful) if node.op in PER_SWEEP]
        _careful(module, careful, inputs, len(hoisted))
        _fall_back(writer, conditions[0], len(nodes))
    writer.define(f"void {EVALUATE} alwaysinline")
    _prepare(module, hoisted, inputs)
    return Emitted("\n".join(module) + "\n", max(1, len(hoisted) + len(inputs)))
