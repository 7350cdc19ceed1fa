"""Sets of parameters, as integers with a bit for each. In our own kernels, `a << b` makes one.

They have 192 bits. In a fit whose sets fit in one word, each operation reads that word alone and extends its
sign, and LLVM drops the rest.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, lower_cast, models, register_model

from .records import SET_WORDS

LONG, WHOLE = ir.IntType(64), ir.IntType(64 * SET_WORDS)
PLAIN = types.Integer, types.Boolean


class Set(types.Type):
    def can_convert_from(self, context: Any, other: types.Type) -> Conversion | None:
        return Conversion.safe if isinstance(other, PLAIN) else None

    def unify(self, context: Any, other: types.Type) -> types.Type | None:
        return self if isinstance(other, PLAIN) else None


class SetPointer(types.Type):
    """To the first word of several sets."""


members, sets = Set("members"), SetPointer("sets")


@register_model(Set)
@register_model(SetPointer)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: types.Type) -> None:
        super().__init__(manager, kind, WHOLE if kind == members else LONG.as_pointer())


def linked(builder: ir.IRBuilder, name: str, kind: ir.Type = LONG) -> ir.Value:
    """A constant that the linker fills in."""
    symbol = builder.module.globals.get(f"tightfit.{name}")
    if symbol is None:
        symbol = ir.GlobalVariable(builder.module, WHOLE, f"tightfit.{name}")
        symbol.global_constant = True
    return builder.load(builder.bitcast(symbol, kind.as_pointer()), align=8)


def _is_long(builder: ir.IRBuilder) -> ir.Value:
    return builder.icmp_signed(">", linked(builder, "set_words"), LONG(1))


def _either(builder: ir.IRBuilder, emit: Callable[..., ir.Value], *values: ir.Value) -> ir.Value:
    long, short = emit(builder, *values), emit(builder, *(builder.trunc(value, LONG) for value in values))
    return builder.select(_is_long(builder), long, builder.sext(short, long.type))


def load_set(builder: ir.IRBuilder, place: ir.Value) -> ir.Value:
    read = lambda builder, like: builder.load(builder.bitcast(place, like.type.as_pointer()), align=8)
    return _either(builder, read, WHOLE(0))


def store_set(builder: ir.IRBuilder, place: ir.Value, value: ir.Value) -> None:
    """Word by word from the last, each over the first if that is all there is."""
    for k in reversed(range(SET_WORDS)):
        index = builder.select(_is_long(builder), LONG(k), LONG(0))
        word = builder.trunc(builder.lshr(value, WHOLE(64 * k)), LONG)
        builder.store(word, builder.gep(builder.bitcast(place, LONG.as_pointer()), [index]))


@lower_cast(types.Integer, Set)
@lower_cast(types.Boolean, Set)
@lower_cast(types.IntegerLiteral, Set)
@lower_cast(types.BooleanLiteral, Set)
def _widen(context: Any, builder: ir.IRBuilder, source: types.Type, _: Set, value: ir.Value) -> ir.Value:
    return builder.sext(context.cast(builder, value, source, types.int64), WHOLE)


def _compare(sign: str, builder: ir.IRBuilder, a: ir.Value, b: ir.Value | None = None) -> ir.Value:
    return builder.icmp_signed(sign, a, a.type(0) if b is None else b)


def _install(function: Any, result: types.Type, emit: Callable[..., ir.Value]) -> None:
    @infer_global(function)
    class Typing(AbstractTemplate):
        def generic(self, arguments: tuple[types.Type, ...], keywords: dict[str, Any]) -> Any:
            return result(*[members] * len(arguments)) if members in arguments else None

    @lower_builtin(function, Set)
    @lower_builtin(function, Set, Set)
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        return _either(builder, emit, *values)


_INSTRUCTIONS = {"and_": "and_", "or_": "or_", "xor": "xor", "sub": "sub", "lshift": "shl", "rshift": "ashr"}
for _name, _instruction in _INSTRUCTIONS.items():
    for _function in getattr(operator, _name), getattr(operator, "i" + _name.rstrip("_")):
        _install(_function, members, getattr(ir.IRBuilder, _instruction))
_install(operator.invert, members, ir.IRBuilder.not_)
_install(operator.neg, members, ir.IRBuilder.neg)
for _function, _sign in (operator.eq, "=="), (operator.not_, "=="), (operator.ne, "!="), (bool, "!="):
    _install(_function, types.boolean, partial(_compare, _sign))


@infer_global(operator.getitem)
class _Item(AbstractTemplate):
    def generic(self, arguments: tuple[types.Type, ...], keywords: dict[str, Any]) -> Any:
        return members(sets, types.int64) if arguments[0] == sets else None


@lower_builtin(operator.getitem, SetPointer, types.Integer)
def _item(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
    return load_set(builder, builder.gep(values[0], [builder.mul(values[1], linked(builder, "set_words"))]))


def shift(arguments: tuple[types.Type, ...]) -> Any:
    """The signature of `<<` on plain numbers, or None for others."""
    return members(members, members) if all(isinstance(each, PLAIN) for each in arguments) else None
