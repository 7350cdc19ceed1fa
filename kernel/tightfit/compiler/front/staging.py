"""Convolutions, which need all the points at once. They are worked out into the table before a sweep.

The table has a row for each output, which is not ours; then two for each convolution and its argument.
"""

from itertools import groupby

from ...jit.records import WIDTH
from .graph import Node, reach, where
from .writer import Writer, writer_for

NEGLIGIBLE = 1e-200  # no sum of squares can hold this, and subnormal numbers are very slow

POINTS = "ptr %hoisted, ptr %x, ptr %columns, ptr %table, i64 %count, i64 %i"


class Stages:
    """Those of one depth and one response are made together."""

    def __init__(self, outputs: list[Node]) -> None:
        depths: dict[Node, int] = {}
        for node in reach(outputs):
            depths[node] = max(map(depths.__getitem__, node.args), default=0) + (node.op == "convolved")
        self.stage = lambda node: (depths[node], [arg.index for arg in node.args[1:]])
        self.nodes = sorted((node for node in depths if node.op == "convolved"), key=self.stage)
        self.rows = {node: row for row, node in enumerate(self.nodes, len(outputs))}
        self.height = len(outputs) + 2 * len(self.nodes)

    def read(self, writer: Writer) -> None:
        writer.names |= {node: writer.row("%table", row, _stride(writer)) for node, row in self.rows.items()}

    def define(self, module: dict[str, None], hoisted: list[Node], heading: str) -> None:
        """A function that makes them all, if it is called for the first block."""
        writer, spare = Writer(module, wide=True), self.height - len(self.nodes)
        writer.lines += ["%first = icmp eq i64 %i, 0", "br i1 %first, label %start, label %end", "start:"]
        writer.fetch(hoisted)
        for k, (_, members) in enumerate(groupby(self.nodes, self.stage)):
            nodes = list(members)
            self._define_arguments(module, hoisted, nodes, f"@stage.{k}", spare)
            writer.lines += [f"br label %before{k}", f"before{k}:", f"br label %loop{k}", f"loop{k}:"]
            writer.lines += [
                f"%at{k} = phi i64 [0, %before{k}], [%next{k}, %loop{k}]",
                f"call void @stage.{k}({POINTS.removesuffix('%i')}%at{k})",
                f"%next{k} = add i64 %at{k}, {writer.width}",
                f"%more{k} = icmp slt i64 %next{k}, %count",
                f"br i1 %more{k}, label %loop{k}, label %after{k}",
                f"after{k}:",
            ]
            table, *lags = writer.compute(nodes[0].args[1:])
            least, most = map(writer.whole, lags)
            rows = [
                ("ptr", writer.place("%table", row, _stride(writer))) for row in (spare, self.rows[nodes[0]])
            ]
            sizes = [("i64", size) for size in ("-1", least, most, "%count", str(len(nodes)))]
            matrix = writer.address(table, writer.let(f"sub i64 0, {least}"))
            writer.call("void", "tightfit.multiply", ("ptr", matrix), *sizes, *rows)
        writer.lines += ["br label %end", "end:"]
        writer.define(heading)

    def _define_arguments(
        self, module: dict[str, None], hoisted: list[Node], nodes: list[Node], name: str, first_row: int
    ) -> None:
        arguments = [where(abs(node.args[0]) < NEGLIGIBLE, 0.0, node.args[0]) for node in nodes]
        writer = writer_for(module, arguments, wide=True, group=1)
        writer.fetch(hoisted)
        self.read(writer)
        for row, value in enumerate(writer.compute(arguments), first_row):
            writer.store(value, writer.place("%table", row, _stride(writer)), 0, writer.lanes)
        writer.define(f"internal void {name}({POINTS}) alwaysinline")


def _stride(writer: Writer) -> str:
    return writer.let(f"and i64 {writer.let(f'add i64 %count, {WIDTH - 1}')}, -{WIDTH}")
