"""Generators as kernels, so that an algorithm reads from top to bottom and can still be paused.

`@resumable` compiles a generator as a function that runs to the next `yield` and gives True, or to its end
and gives False. Its first argument is a record, whose integer `resume` holds where each generator in the
chain of `yield from` has paused, as a hexadecimal digit. It has no local variables, for they would not last.
"""

import ast
import inspect
from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic

from . import UNCOMPILED, uncompiled
from .kernels import kernel


def _jump(stay: bool) -> Any:
    """Go to the block of this number. Code that follows a label goes there too; that after a goto is dead."""

    @intrinsic(prefer_literal=True)
    def jump(context: Any, number: Any) -> Any:
        def emit(context: Any, builder: Any, *_: Any) -> Any:
            blocks = vars(builder.function).setdefault("labels", {})
            if number.literal_value not in blocks:
                blocks[number.literal_value] = builder.append_basic_block("label")
            block = blocks[number.literal_value]
            builder.branch(block)
            builder.position_at_end(
                block if stay and not block.instructions else builder.append_basic_block()
            )
            return context.get_dummy_value()

        return (types.none(number), emit) if isinstance(number, types.IntegerLiteral) else None

    return jump


_goto, _label = _jump(stay=False), _jump(stay=True)


@kernel
def _pause(record: Any, number: int) -> bool:
    record.resume = 16 * record.resume + number
    return True


class _Rewriter(ast.NodeTransformer):
    def __init__(self, record: str) -> None:
        self.record, self.pauses = record, 0

    def visit_Name(self, node: ast.Name) -> ast.Name:
        if isinstance(node.ctx, ast.Store):
            raise TypeError(f"a resumable kernel can have no local variable, such as {node.id}")
        return node

    def visit_Return(self, node: ast.Return) -> ast.Return:
        return ast.Return(ast.Constant(False))

    def visit_While(self, node: ast.While) -> ast.While:
        """Python would compile the test twice, and with it every kernel that it calls."""
        self.generic_visit(node)
        return ast.While(ast.Constant(True), [ast.If(node.test, node.body, [ast.Break()])], [])

    def visit_Expr(self, node: ast.Expr) -> Any:
        if isinstance(node.value, ast.YieldFrom):
            return self.visit(ast.While(node.value.value, [ast.Expr(ast.Yield())], []))
        if not isinstance(node.value, ast.Yield):
            return node
        self.pauses += 1
        return ast.parse(f"if _pause({self.record}, {self.pauses}): return True\n_label({self.pauses})").body


def resumable(generator: Callable[..., Any]) -> Callable[..., Any]:
    if UNCOMPILED:
        return uncompiled.resumable(generator)
    (definition,) = ast.parse(inspect.getsource(generator)).body
    assert isinstance(definition, ast.FunctionDef)
    record = definition.args.args[0].arg
    rewriter = _Rewriter(record)
    rewriter.visit(definition)
    entry = [f"_paused = {record}.resume & 15", f"{record}.resume >>= 4"]
    entry += [f"if _paused == {k + 1}: _goto({k + 1})" for k in range(rewriter.pauses)]
    definition.body = [*ast.parse("\n".join(entry)).body, *definition.body, ast.Return(ast.Constant(False))]
    definition.decorator_list, definition.returns = [], ast.Name("bool", ast.Load())
    generator.__globals__.update(_goto=_goto, _label=_label, _pause=_pause)
    made: dict[str, Any] = {}
    exec(ast.unparse(ast.fix_missing_locations(definition)), generator.__globals__, made)
    return kernel(made[generator.__name__])
