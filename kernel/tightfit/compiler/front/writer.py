"""Writing the nodes of a graph as instructions of LLVM IR."""

import struct
from collections.abc import Callable, Iterable

from ...core.precision import VAST
from ...jit.records import WIDTH
from .graph import MASKS, PER_POINT, PER_SWEEP, POINTERS, Node, needed, reach

LANES, MASK = f"<{WIDTH} x double>", f"<{WIDTH} x i1>"

_READ = """define internal <{n} x double> @read.{n}(ptr %start, i64 %left) alwaysinline {{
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
INTRINSICS = ("fma", "fabs", "sqrt", "copysign", "floor", "ceil", "trunc", "rint")
LIBM = ("asin", "acos", "atan2", "asinh", "acosh", "atanh", "cbrt", "hypot", "fmod")
PARTS = {  # one call gives several nodes
    op: (function, place, len(ops))
    for function, ops in [
        ("power_and_log", ("power", "base_log")),
        ("bessel_j", ("j0", "j1")),
        ("bessel_i", ("i0e", "i1e")),
        ("faddeeva", ("w_real", "w_imag", "w_slope_real", "w_slope_imag")),
    ]
    for place, op in enumerate(ops)
}
_PLAIN = (
    "exp",
    "exp_cut",
    "exp_near",
    "reciprocal_near",
    "expm1",
    "log",
    "log1p",
    "sin",
    "cos",
    "arctan",
    "tanh",
    "erf",
    "erfc",
    "log_gamma",
    "digamma",
)
_CALLS = (*LIBM, *PARTS, *_PLAIN)
_WORK = dict.fromkeys(_CALLS, 20) | dict.fromkeys(LIBM, 200)  # operations
_WORK |= {"power": 70, "base_log": 0, "exp_near": 8, "reciprocal_near": 6, "entry": 8}
_WORK |= {"j0": 50, "j1": 50, "i0e": 50, "i1e": 50, "log_gamma": 100, "digamma": 100}
_WORK |= dict.fromkeys(["w_real", "w_imag", "w_slope_real", "w_slope_imag"], 100)
_SIZES = {op: 2 if op.startswith("w_") or op.endswith("gamma") else 1 for op in _CALLS}
_MOST_INLINED = 24  # calls in one function; each copy takes about 50 ms to compile


class Writer:
    """The body of one function, on lanes or on single numbers."""

    def __init__(self, module: dict[str, None], wide: bool, group: int = 0) -> None:
        width = WIDTH * max(group, 1)
        self.module, self.wide = module, wide  # the module is an ordered set of definitions
        self.width, self.lanes = width, f"<{width} x double>"
        self.real, self.mask = (self.lanes, f"<{width} x i1>") if wide else ("double", "i1")
        self.grouped = group > 0  # whether `count` tells which lanes are live
        self.lines: list[str] = []
        self.names: dict[Node, str] = {}
        self.calls: dict[tuple[str, ...], str] = {}

    def define(self, heading: str, result: str = "void") -> None:
        self.module["\n  ".join([f"define {heading} nounwind {{", *self.lines, f"ret {result}"]) + "\n}"] = (
            None
        )

    def let(self, instruction: str) -> str:
        self.lines.append(f"%v{len(self.lines)} = {instruction}")
        return f"%v{len(self.lines) - 1}"

    def call(self, returned: str, name: str, *arguments: tuple[str, str]) -> str:
        self.module[f'declare {returned} @"{name}"({", ".join(kind for kind, _ in arguments)})'] = None
        instruction = f'call {returned} @"{name}"({", ".join(map(" ".join, arguments))})'
        if returned != "void":
            return self.let(instruction)
        self.lines.append(instruction)
        return ""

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

    def place(self, array: str, row: int, length: int | str) -> str:
        return self.address(array, self.let(f"add i64 {self.let(f'mul i64 {length}, {row}')}, %i"))

    def row(self, array: str, row: int, length: int | str = "%count") -> str:
        """The points of a row of an array, from point i on. Dead lanes repeat the first."""
        start = self.place(array, row, length)
        if self.grouped:
            order = ", ".join(f"i64 {lane}" for lane in range(self.width))
            self.module[_READ.format(n=self.width, order=order)] = None
            return self.let(
                f"call {self.lanes} @read.{self.width}(ptr {start}, i64 {self.let('sub i64 %count, %i')})"
            )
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
        if op in LIBM and self.wide:
            return self._by_lane(op, args)
        if op in LIBM:
            return self.call("double", op, *[("double", arg) for arg in args])
        lanes = [(self.lanes, arg if self.wide else self.splat(arg)) for arg in args]
        suffix = f".{self.width}" * (self.width != WIDTH)
        name, place, count = PARTS.get(op, (op, 0, 1))
        kind = self.lanes if count == 1 else f"[{count} x {self.lanes}]"
        if (key := (name, *args)) not in self.calls:
            self.calls[key] = self.elementary(kind, f"tightfit.elementary.{name}{suffix}", lanes)
        result = (
            self.calls[key] if count == 1 else self.let(f"extractvalue {kind} {self.calls[key]}, {place}")
        )
        return result if self.wide else self.let(f"extractelement {self.lanes} {result}, i64 0")

    def elementary(self, returned: str, name: str, arguments: list[tuple[str, str]]) -> str:
        return self.call(returned, name, *arguments)

    def whole(self, value: str) -> str:
        """A number that is the same in all lanes, as an integer."""
        first = self.let(f"extractelement {self.lanes} {value}, i64 0") if self.wide else value
        return self.let(f"fptosi double {first} to i64")

    def _entry(self, table: str, index: str) -> str:
        if not self.wide:
            return self.load(table, self.whole(index))
        whole, pointers = f"<{self.width} x i32>", f"<{self.width} x ptr>"
        index = self.let(f"fptosi {self.lanes} {index} to {whole}")
        places = self.let(f"getelementptr double, ptr {table}, {whole} {index}")
        arguments = (pointers, f"align 8 {places}"), (self.mask, "splat (i1 true)"), (self.lanes, "poison")
        return self.call(self.lanes, f"llvm.masked.gather.v{self.width}f64.v{self.width}p0", *arguments)

    def _operation(self, node: Node, args: list[str]) -> str:
        op, real, mask = node.op, self.real, self.mask
        if op == "literal":
            return self.number(node.value)
        if op in PER_POINT:
            return self.row("%x" if op == "predictor" else "%columns", node.value)
        if op == "tables":
            return self.address("%constants", node.value)
        if op == "table":
            return self.address(args[0], self.whole(args[1]))
        if op == "entry":
            return self._entry(*args)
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
            low = self.let(f"fcmp ogt {real} {args[0]}, {self.number(1 / VAST)}")
            return self.let(
                f"and {mask} {low}, {self.let(f'fcmp olt {real} {args[0]}, {self.number(VAST)}')}"
            )
        if op in INTRINSICS:
            suffix = f"v{self.width}f64" if self.wide else "f64"
            return self.call(real, f"llvm.{op}.{suffix}", *[(real, arg) for arg in args])
        return self.function(op, args)

    def compute(self, roots: Iterable[Node]) -> list[str]:
        roots = list(roots)
        for node in reach(roots, lambda node: () if node in self.names else needed(node)):
            if node not in self.names:
                self.names[node] = self._operation(node, [self.names[arg] for arg in needed(node)])
        return [self.names[root] for root in roots]

    def everywhere(self, condition: Node) -> str:
        (holds,) = self.compute([condition])
        return self.call("i1", f"llvm.vector.reduce.and.v{self.width}i1", (self.mask, holds))

    def write(self, nodes: list[Node], array: str) -> None:
        for k, value in enumerate(self.compute(nodes)):
            self.store(value, array, k, self.lanes)

    def fetch(self, nodes: list[Node], first_slot: int = 0) -> None:
        """Take the values of these nodes from `hoisted`."""
        for slot, node in enumerate(nodes, first_slot):
            if node.op in POINTERS:
                self.names[node] = self.let(f"load ptr, ptr {self.address('%hoisted', slot)}")
                continue
            value = self.splat(self.load("%hoisted", slot))
            self.names[node] = (
                self.let(f"fcmp one {self.lanes} {value}, zeroinitializer") if node.op in MASKS else value
            )


class CompactWriter(Writer):
    """Calls one copy of each function: a little slower to run, and much quicker to compile."""

    def __init__(self, module: dict[str, None], wide: bool, group: int = 0) -> None:
        super().__init__(module, wide, group)
        self.lines.append(f"%slots = alloca {self.lanes}, i64 4")

    def _shared(
        self, label: str, returned: str, arguments: list[tuple[str, str]], body: Callable[..., str]
    ) -> str:
        """Lanes go through memory, since not every calling convention can pass them."""
        inner = Writer(self.module, self.wide)
        values = [inner.load("%slots", k, kind) for k, (kind, _) in enumerate(arguments)]
        inner.store(body(inner, values), "%slots", 0, returned)
        heading = f"void @shared.{label}(ptr %slots)"
        inner.define(f"internal {heading} noinline")
        for k, (kind, value) in enumerate(arguments):
            self.store(value, "%slots", k, kind)
        self.lines.append(f"call {heading}")
        return self.load("%slots", 0, returned)

    def _by_lane(self, name: str, args: list[str]) -> str:
        arguments = [(self.lanes, arg) for arg in args]
        return self._shared(name, self.lanes, arguments, lambda inner, values: inner._by_lane(name, values))

    def elementary(self, returned: str, name: str, arguments: list[tuple[str, str]]) -> str:
        body = lambda inner, values: inner.call(returned, name, *((self.lanes, value) for value in values))
        return self._shared(name.removeprefix("tightfit."), returned, arguments, body)


def writer_for(module: dict[str, None], nodes: list[Node], wide: bool, group: int = 0) -> Writer:
    calls = sum(_SIZES.get(node.op, 0) for node in reach(nodes) if node.varying == wide)
    return (Writer if calls <= _MOST_INLINED else CompactWriter)(module, wide, group)


def work(node: Node) -> int:
    """Roughly, the vector operations that it takes for a block of points."""
    return _WORK.get(node.op, 1) if node.varying else 0
