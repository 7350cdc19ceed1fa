from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .lanes import DOUBLE

Pointer = types.CPointer(types.float64)


@intrinsic(prefer_literal=True)
def stack(context: Any, count: Any) -> Any:
    """A pointer to `count` floats, a literal number, on the stack of the caller. They are not cleared."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    return Pointer(count), lambda context, builder, *_: cgutils.alloca_once(builder, DOUBLE, count.literal_value)


@intrinsic
def address(context: Any, array: Any) -> Any:
    """A pointer to the floats of a contiguous array."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        return builder.bitcast(context.make_array(array)(context, builder, values[0]).data, DOUBLE.as_pointer())

    return Pointer(array), emit
