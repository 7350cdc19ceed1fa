"""Python's integers in a function that numba compiles. Numba's own wrap around, and its 2**-1 is 0.

A pass sends arithmetic through operators that raise, and so give NaN, where 64 bits cannot hold the result.
"""

import operator
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import ir
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions
from numba.core.untyped_passes import InlineClosureLikes
from numba.extending import intrinsic

LIMIT = 2.0**63


def _checked(op: Callable[..., Any]) -> Callable[..., Any]:
    def whole(a: int, b: int) -> int:
        size = abs(op(float(a), float(b)))
        if not size < LIMIT or 0 < size < 1:
            raise OverflowError
        return op(a, b)

    return whole


def _real_power(a: int, b: int) -> float:
    return float(a) ** float(b)


def _shift(a: int, b: int) -> int:
    if not abs(a * 2.0**b) < LIMIT:
        raise OverflowError
    return a << b


def _operator(op: Callable[..., Any], on_integers: Callable[..., Any], result: Any = types.int64) -> Any:
    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Any:
        if isinstance(a, types.Integer) and isinstance(b, types.Integer):
            return result(
                types.int64, types.int64
            ), lambda context, builder, signature, args: context.compile_internal(
                builder, on_integers, signature, args
            )
        function = typing.resolve_value_type(op)
        usual = typing.resolve_function_type(function, (a, b), {})
        return usual and (
            usual,
            lambda context, builder, signature, args: context.get_function(function, signature)(
                builder, args
            ),
        )

    return apply


def _pipeline(power: Any) -> type:
    operators = _OPERATORS | {operator.pow: power}

    @register_pass(mutates_CFG=False, analysis_only=False)
    class Rewrite(FunctionPass):
        _name = f"tightfit_integers_{id(power)}"

        def __init__(self) -> None:
            FunctionPass.__init__(self)

        def run_pass(self, state: Any) -> bool:
            for block in state.func_ir.blocks.values():
                for step in list(block.find_insts(ir.Assign)):
                    _rewrite(block, step, operators)
            state.func_ir._definitions = build_definitions(state.func_ir.blocks)
            return True

    class Pipeline(CompilerBase):
        def define_pipelines(self) -> list[Any]:
            passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
            passes.add_pass_after(Rewrite, InlineClosureLikes)
            passes.finalize()
            return [passes]

    return Pipeline


def _rewrite(block: Any, step: Any, operators: dict[Any, Any]) -> None:
    value, place = step.value, step.loc
    if isinstance(value, ir.Const | ir.Global | ir.FreeVar):
        if type(value.value) is int and abs(value.value) >= LIMIT:
            step.value = ir.Const(float(value.value), place)
    elif isinstance(value, ir.Expr) and value.op in ("binop", "inplace_binop"):
        op = value.fn if value.op == "binop" else value.immutable_fn
        if op in operators:
            callee = block.scope.redefine("$operator", place)
            lookup = ir.Assign(ir.Global("operator", operators[op], place), callee, place)
            block.body.insert(block.body.index(step), lookup)
            step.value = ir.Expr.call(callee, (value.lhs, value.rhs), (), place)


_OPERATORS = {op: _operator(op, _checked(op)) for op in (operator.add, operator.sub, operator.mul)}
_OPERATORS[operator.lshift] = _operator(operator.lshift, _shift)
# A power of integers is first tried as a real number, which holds n**-2 and 10**20. An index must be whole.
REAL_POWERS = _pipeline(_operator(operator.pow, _real_power, types.float64))
WHOLE_POWERS = _pipeline(_operator(operator.pow, _checked(operator.pow)))
