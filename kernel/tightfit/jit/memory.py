"""Memory without a heap: pointers, the stack, and records with their fields by name.

Sizes and offsets are constants that the linker fills in, so numba compiles a kernel once and LLVM
specialises it for each number of parameters.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import intrinsic, lower_getattr_generic, lower_setattr_generic, models, register_model
from numba.np.arrayobj import populate_array

from . import UNCOMPILED, uncompiled
from .kernels import kernel
from .lanes import DOUBLE, INT, LONG
from .records import Floats, Members, Sets, is_record
from .sets import WHOLE, linked, load_set, members, sets, store_set

Pointer = Floats  # in annotations
floats = types.CPointer(types.float64)


class RecordType(types.Type):
    """A pointer to a record whose slots are `item`s: floats, or lanes of partial sums."""

    def __init__(self, record: type, item: types.Type = types.float64) -> None:
        super().__init__(f"{record.__name__}[{item}]")
        self.record, self.item = record, item

    @property
    def key(self) -> tuple[type, types.Type]:
        """Not the name alone, which the records of `compiler.c.sources` share with ours."""
        return self.record, self.item

    def field(self, name: str) -> tuple[types.Type, bool]:
        """The type of a field, and whether its slot holds the value rather than starts it."""
        kind = self.record.__annotations__[name]
        if kind in (float, int):
            return self.item if kind is float else types.int64, True
        if kind in (Members, Sets):
            return (members, True) if kind == Members else (sets, False)
        if is_record(kind):
            return RecordType(kind), False
        if kind.__metadata__ == ("pointer",):
            return RecordType(kind.__origin__) if is_record(kind.__origin__) else floats, True
        return types.CPointer(self.item), False


@register_model(RecordType)
class _RecordModel(models.PrimitiveModel):
    def __init__(self, manager: Any, record: RecordType) -> None:
        super().__init__(manager, record, manager.lookup(record.item).get_value_type().as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):
    key = RecordType

    def generic_resolve(self, record: RecordType, name: str) -> types.Type | None:
        return record.field(name)[0] if name in record.record.__annotations__ else None


def _slot(context: Any, builder: ir.IRBuilder, record: RecordType, base: ir.Value, name: str) -> ir.Value:
    slot = builder.gep(base, [linked(builder, f"{record.record.__name__}.{name}")], inbounds=True)
    kind, holds = record.field(name)
    value = context.get_value_type(kind)
    return builder.bitcast(slot, value.as_pointer() if holds else value)


@lower_getattr_generic(RecordType)
def _get(context: Any, builder: ir.IRBuilder, record: RecordType, base: ir.Value, name: str) -> ir.Value:
    slot = _slot(context, builder, record, base, name)
    kind, holds = record.field(name)
    return load_set(builder, slot) if kind == members else builder.load(slot) if holds else slot


@lower_setattr_generic(RecordType)
def _set(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value], name: str) -> None:
    record, given = signature.args
    kind, slot = record.field(name)[0], _slot(context, builder, record, values[0], name)
    value = context.cast(builder, values[1], given, kind)
    store_set(builder, slot, value) if kind == members else builder.store(value, slot)


def constant(name: str) -> Any:
    """A function that gives the linker's integer of this name."""

    @intrinsic
    def read(context: Any) -> Any:
        return types.int64(), lambda context, builder, *_: linked(builder, name)

    return read


def set_constant(name: str) -> Any:
    """The same for a set of parameters."""

    @intrinsic
    def read(context: Any) -> Any:
        return members(), lambda context, builder, *_: linked(builder, name, WHOLE)

    return read


def allocator(kind: types.Type, size: str) -> Any:
    """A function that gives a pointer or record on the stack, as long as the linker's constant `size`."""

    @intrinsic
    def allocate(context: Any) -> Any:
        def emit(context: Any, builder: ir.IRBuilder, *_: Any) -> ir.Value:
            with builder.goto_entry_block():
                room = builder.alloca(context.get_value_type(kind).pointee, linked(builder, size))
            room.align = 64  # lanes that straddle two cache lines are slow to read back
            return room

        return kind(), emit

    return allocate


def _bytes(builder: ir.IRBuilder, name: str) -> ir.Value:
    return builder.mul(linked(builder, name), LONG(8))


@intrinsic
def assign(context: Any, target: Any, source: Any) -> Any:
    """Copy a whole record."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> Any:
        cgutils.raw_memcpy(builder, *values, _bytes(builder, target.record.__name__), 1, 8)
        return context.get_dummy_value()

    return types.none(target, source), emit


@intrinsic(prefer_literal=True)
def zero_from(context: Any, record: Any, field: Any) -> Any:
    """Set this field of a record, and all that follow it, to 0."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> Any:
        whole, name = record.record.__name__, field.literal_value
        size = builder.sub(_bytes(builder, whole), _bytes(builder, f"{whole}.{name}"))
        cgutils.memset(builder, _slot(context, builder, record, values[0], name), size, 0)
        return context.get_dummy_value()

    return (types.none(record, field), emit) if isinstance(field, types.StringLiteral) else None


def caster(kind: types.Type) -> Any:
    """A function that takes an address or any pointer as a pointer or record of this kind."""

    @intrinsic
    def cast(context: Any, pointer: Any) -> Any:
        def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
            convert = builder.inttoptr if isinstance(pointer, types.Integer) else builder.bitcast
            return convert(values[0], context.get_value_type(kind))

        return kind(pointer), emit

    return cast


as_floats, as_words = caster(floats), caster(types.CPointer(types.int64))


@intrinsic(prefer_literal=True)
def stack(context: Any, count: Any) -> Any:
    """A pointer to `count` floats, a literal number, on the stack of the caller. They are not cleared."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    emit = lambda context, builder, *_: cgutils.alloca_once(builder, DOUBLE, count.literal_value)
    return floats(count), emit


@intrinsic
def address(context: Any, array: Any) -> Any:
    """A pointer to the floats of a contiguous array."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        data = context.make_array(array)(context, builder, values[0]).data
        return builder.bitcast(data, DOUBLE.as_pointer())

    return floats(array), emit


@intrinsic
def view(context: Any, pointer: Any, shape: Any) -> Any:
    """The contiguous array of this shape, a tuple, at a pointer."""
    kind = types.Array(pointer.dtype, len(shape), "C")

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        array, lengths = context.make_array(kind)(context, builder), cgutils.unpack_tuple(builder, values[1])
        strides = [LONG(pointer.dtype.bitwidth // 8)]
        for length in reversed(lengths[1:]):
            strides.insert(0, builder.mul(strides[0], length))
        populate_array(array, values[0], lengths, strides, strides[-1], None)
        return array._getvalue()

    return kind(pointer, types.UniTuple(types.int64, len(shape))), emit


@intrinsic
def shifted(context: Any, pointer: Any, count: Any) -> Any:
    """pointer[count:]"""
    return pointer(pointer, types.int64), lambda context, builder, _, values: builder.gep(
        values[0], values[1:]
    )


@intrinsic
def location(context: Any, pointer: Any) -> Any:
    """The address of a pointer or a record, as a number."""
    return types.int64(pointer), lambda context, builder, _, values: builder.ptrtoint(values[0], LONG)


@intrinsic
def present(context: Any, pointer: Any) -> Any:
    return types.boolean(pointer), lambda context, builder, _, values: cgutils.is_not_null(builder, values[0])


@intrinsic
def prefetch(context: Any, pointer: Any) -> Any:
    """Bring data to the nearest cache, to be read. LLVM takes these three choices only as constants."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [values[0].type, INT, INT, INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [values[0], INT(0), INT(3), INT(1)])
        return context.get_dummy_value()

    return types.none(pointer), emit


def _caller(name: str | None, signature: Any) -> Any:
    @intrinsic
    def call(context: Any, *arguments: Any) -> Any:
        def emit(context: Any, builder: ir.IRBuilder, given: Any, packed: list[ir.Value]) -> ir.Value:
            pairs = list(zip(cgutils.unpack_tuple(builder, packed[0]), given.args[0], strict=True))
            void = signature.return_type == types.none
            returned = ir.VoidType() if void else context.get_value_type(signature.return_type)
            kind = ir.FunctionType(returned, [context.get_value_type(each) for each in signature.args])
            if name is None:
                callee = builder.inttoptr(pairs.pop(0)[0], kind.as_pointer())
            else:
                callee = cgutils.get_or_insert_function(builder.module, kind, name)
            values = [
                context.cast(builder, *pair, to) for pair, to in zip(pairs, signature.args, strict=True)
            ]
            result = builder.call(callee, values)
            return context.get_dummy_value() if void else result

        return signature.return_type(types.StarArgTuple.from_types(arguments)), emit

    return call


def external(name: str, signature: Any) -> Any:
    """The C function of this name."""
    return _caller(name, signature)


def indirect(signature: Any) -> Any:
    """A function that calls the C function at the address given as its first argument."""
    return _caller(None, signature)


@kernel
def copy(count: int, source: Pointer, target: Pointer) -> None:
    for j in range(count):
        target[j] = source[j]


if UNCOMPILED:
    uncompiled.substitute(globals())
