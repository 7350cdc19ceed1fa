"""Eight numbers at a time: an explicit SIMD type for numba.

The width is the same on every target and nothing fuses unless `fma` says so. Sums therefore run in one
order, and give the same bits everywhere. A plain number beside lanes stands for eight copies of itself, and
the functions here take plain numbers too.

    lanes   8 float64   + - * / unary -, abs(), comparisons
    words   8 int64     + - * & | ^ << >> (arithmetic), comparisons
    mask    8 booleans  & | ^ ~
"""

import operator
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model

from . import UNCOMPILED, uncompiled
from .records import PICKS, WIDTH

# In annotations. Lanes may be words or a mask too, or one plain number where that makes sense.
Lanes = Annotated[Any, "lanes"]
Mask = Annotated[Any, "mask"]
LanePointer = Annotated[Any, "pointer to lanes"]

DOUBLE, LONG, INT, BIT = ir.DoubleType(), ir.IntType(64), ir.IntType(32), ir.IntType(1)


class Wide(types.Type):
    def __init__(self, name: str, item: types.Type, element: ir.Type) -> None:
        super().__init__(name)
        self.item, self.vector = item, ir.VectorType(element, WIDTH)

    def can_convert_from(self, context: Any, other: types.Type) -> Conversion | None:
        fits = context.can_convert(other, self.item) is not None and not isinstance(other, Wide)
        return Conversion.safe if fits else None


lanes = Wide("lanes", types.float64, DOUBLE)
words = Wide("words", types.int64, LONG)
mask = Wide("mask", types.boolean, BIT)


@register_model(Wide)
class _WideModel(models.PrimitiveModel):
    def __init__(self, manager: Any, wide: Wide) -> None:
        super().__init__(manager, wide, wide.vector)


def _shuffle(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, picks: Any) -> ir.Value:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(INT, len(picks)), list(picks)))


def _splat(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    first = builder.insert_element(ir.Constant(ir.VectorType(value.type, WIDTH), None), value, INT(0))
    return _shuffle(builder, first, first, [0] * WIDTH)


@lower_cast(types.Number, Wide)
@lower_cast(types.Boolean, Wide)
@lower_cast(types.IntegerLiteral, Wide)
@lower_cast(types.BooleanLiteral, Wide)
def _broadcast(context: Any, builder: ir.IRBuilder, source: types.Type, wide: Wide, value: Any) -> ir.Value:
    return _splat(builder, context.cast(builder, value, source, wide.item))


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *values: ir.Value) -> ir.Value:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _math(name: str) -> Callable[..., ir.Value]:
    def emit(builder: ir.IRBuilder, *values: ir.Value) -> ir.Value:
        suffix = "f64" if values[0].type == DOUBLE else f"v{WIDTH}f64"
        return _call(builder, f"llvm.{name}.{suffix}", values[0].type, *values)

    return emit


def _operator(functions: list[Any], wide: Wide, result: Wide, emit: Callable[..., ir.Value]) -> None:
    for function in functions:
        _rules.setdefault(function, {})[wide] = result, emit


_rules: dict[Any, dict[Wide, tuple[Wide, Callable[..., ir.Value]]]] = {}
_B = ir.IRBuilder
for _name, _wide, _emit in [
    *[("add", lanes, _B.fadd), ("sub", lanes, _B.fsub), ("mul", lanes, _B.fmul), ("truediv", lanes, _B.fdiv)],
    *[("add", words, _B.add), ("sub", words, _B.sub), ("mul", words, _B.mul)],
    *[("lshift", words, _B.shl), ("rshift", words, _B.ashr)],
    *[(name, wide, getattr(_B, name)) for name in ("and_", "or_", "xor") for wide in (words, mask)],
]:
    _operator([getattr(operator, _name), getattr(operator, "i" + _name.rstrip("_"))], _wide, _wide, _emit)
for _name, _sign in [("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">="), ("eq", "=="), ("ne", "!=")]:
    _compare = _B.fcmp_unordered if _sign == "!=" else _B.fcmp_ordered
    _operator([getattr(operator, _name)], lanes, mask, lambda b, x, y, s=_sign, c=_compare: c(b, s, x, y))
    _operator([getattr(operator, _name)], words, mask, lambda b, x, y, s=_sign: b.icmp_signed(s, x, y))
_operator([operator.neg], lanes, lanes, _B.fneg)
_operator([abs], lanes, lanes, _math("fabs"))
_operator([operator.invert], mask, mask, lambda b, m: b.xor(m, ir.Constant(m.type, [1] * WIDTH)))


def _install(function: Any, rules: dict[Wide, tuple[Wide, Callable[..., ir.Value]]]) -> None:
    @infer_global(function)
    class Typing(AbstractTemplate):
        def generic(self, arguments: tuple[types.Type, ...], keywords: dict[str, Any]) -> Any:
            wide = _widest(arguments, None)
            return rules[wide][0](*[wide] * len(arguments)) if wide in rules else None

    @lower_builtin(function, Wide)
    @lower_builtin(function, Wide, Wide)
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        return rules[signature.args[0]][1](builder, *values)


for _function, _rule in _rules.items():
    _install(_function, _rule)


def _widest(arguments: tuple[types.Type, ...], otherwise: Any = types.float64) -> Any:
    return next((argument for argument in arguments if isinstance(argument, Wide)), otherwise)


def _emits(emit: Callable[..., ir.Value]) -> Callable[..., ir.Value]:
    return lambda context, builder, signature, values: emit(builder, *values)


@intrinsic
def spread(context: Any, value: Any) -> Any:
    """A number, in every lane."""
    return lanes(lanes), _emits(lambda builder, value: value)


@intrinsic
def fma(context: Any, a: Any, b: Any, c: Any) -> Any:
    """a b + c, rounded once. A processor with no such instruction rounds twice."""
    kind = _widest((a, b, c))
    return kind(kind, kind, kind), _emits(_math("fma"))


@intrinsic
def sqrt(context: Any, value: Any) -> Any:
    kind = _widest((value,))
    return kind(kind), _emits(_math("sqrt"))


@intrinsic
def copysign(context: Any, magnitude: Any, sign: Any) -> Any:
    kind = _widest((magnitude, sign))
    return kind(kind, kind), _emits(_math("copysign"))


@intrinsic
def where(context: Any, condition: Any, yes: Any, no: Any) -> Any:
    """`yes` where the condition holds and `no` elsewhere, with no branch."""
    kind = _widest((yes, no), lanes if condition == mask else context.unify_types(yes, no))
    return kind(_widest((condition,), types.boolean), kind, kind), _emits(_B.select)


def _extreme(sign: str) -> Any:
    @intrinsic
    def extreme(context: Any, a: Any, b: Any) -> Any:
        kind = _widest((a, b))
        return kind(kind, kind), _emits(lambda ir, a, b: ir.select(ir.fcmp_ordered(sign, a, b), a, b))

    return extreme


lesser, greater = _extreme("<"), _extreme(">")  # each gives its second argument if either is NaN


@intrinsic
def bits(context: Any, value: Any) -> Any:
    """The bit patterns of lanes, as words."""
    return words(lanes), _emits(lambda builder, value: builder.bitcast(value, words.vector))


@intrinsic
def from_bits(context: Any, value: Any) -> Any:
    return lanes(words), _emits(lambda builder, value: builder.bitcast(value, lanes.vector))


@intrinsic
def rough_root(context: Any, a: Any, b: Any) -> Any:
    """√(a b) within 6%, for plain numbers, from the mean of their bit patterns. It cannot overflow."""

    def emit(builder: ir.IRBuilder, *values: ir.Value) -> ir.Value:
        both = builder.add(*(builder.bitcast(value, LONG) for value in values))
        return builder.bitcast(builder.lshr(both, LONG(1)), DOUBLE)

    return types.float64(types.float64, types.float64), _emits(emit)


@intrinsic
def some(context: Any, condition: Any) -> Any:
    """Whether the condition holds in any lane."""
    name = f"llvm.vector.reduce.or.v{WIDTH}i1"
    return types.boolean(mask), _emits(lambda builder, value: _call(builder, name, BIT, value))


@intrinsic
def lane(context: Any, value: Any, index: Any) -> Any:
    return types.float64(lanes, types.int64), _emits(_B.extract_element)


@intrinsic
def lane_count(context: Any) -> Any:
    """The width, in a form that stays true when the compiler widens a function's IR."""
    ones = ir.Constant(words.vector, [1] * WIDTH)
    return types.int64(), _emits(
        lambda builder: _call(builder, f"llvm.vector.reduce.add.v{WIDTH}i64", LONG, ones)
    )


@intrinsic
def with_lane(context: Any, value: Any, index: Any, number: Any) -> Any:
    """`value` with one lane replaced."""
    emit = lambda builder, value, index, number: builder.insert_element(value, number, index)
    return lanes(lanes, types.int64, types.float64), _emits(emit)


@intrinsic
def first_lanes(context: Any, count: Any) -> Any:
    """The mask of the first `count` lanes."""
    order = ir.Constant(words.vector, list(range(WIDTH)))
    return mask(words), _emits(lambda builder, count: builder.icmp_signed("<", order, count))


def _picker(picks: Sequence[int]) -> Any:
    """A function that picks these of the sixteen lanes of two arguments."""

    @intrinsic
    def pick(context: Any, a: Any, b: Any) -> Any:
        return lanes(lanes, lanes), _emits(lambda builder, a, b: _shuffle(builder, a, b, picks))

    return pick


evens, odds = _picker(PICKS["evens"]), _picker(PICKS["odds"])
zipped_evens, zipped_odds = _picker(PICKS["zipped_evens"]), _picker(PICKS["zipped_odds"])
even_pairs, odd_pairs = _picker(PICKS["even_pairs"]), _picker(PICKS["odd_pairs"])


def _address(builder: ir.IRBuilder, pointer: ir.Value, index: ir.Value) -> ir.Value:
    return builder.bitcast(builder.gep(pointer, [index]), lanes.vector.as_pointer())


@intrinsic
def load(context: Any, pointer: Any, index: Any) -> Any:
    """pointer[index : index + 8]"""
    emit = lambda builder, pointer, index: builder.load(_address(builder, pointer, index), align=8)
    return lanes(pointer, types.int64), _emits(emit)


@intrinsic
def store(context: Any, pointer: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> Any:
        builder.store(values[2], _address(builder, *values[:2]), align=8)
        return context.get_dummy_value()

    return types.none(pointer, types.int64, lanes), emit


@intrinsic
def load_some(context: Any, pointer: Any, index: Any, wanted: Any, otherwise: Any) -> Any:
    """As `load`, but memory is read only for the wanted lanes."""

    def emit(builder: ir.IRBuilder, pointer: ir.Value, index: ir.Value, *rest: ir.Value) -> ir.Value:
        name, address = f"llvm.masked.load.v{WIDTH}f64.p0", _address(builder, pointer, index)
        return _call(builder, name, lanes.vector, address, INT(8), *rest)

    return lanes(pointer, types.int64, mask, lanes), _emits(emit)


def libm(name: str, arity: int = 1) -> Any:
    """A function of the C library, on plain numbers."""
    return types.ExternalFunction(name, types.float64(*[types.float64] * arity))


@intrinsic
def rarely(context: Any, condition: Any) -> Any:
    """As `some`, and the branch that it guards is kept out of the way of the common path."""

    def emit(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
        found = _call(builder, f"llvm.vector.reduce.or.v{WIDTH}i1", BIT, value)
        return _call(builder, "llvm.expect.i1", BIT, found, BIT(0))

    return types.boolean(mask), _emits(emit)


@intrinsic
def keep_branch(context: Any) -> Any:
    """Mark a rare path, whose results LLVM would select, so that the common path waited for the test."""
    return types.none(), _emits(lambda builder: _call(builder, "llvm.sideeffect", ir.VoidType()) and None)


@intrinsic
def polynomial(context: Any, x: Any, coefficients: Any) -> Any:
    """c[0] + c[1] x + ..., for a tuple c. Even and odd terms make two chains in x², which run abreast."""

    def emit(builder: ir.IRBuilder, x: ir.Value, packed: ir.Value) -> ir.Value:
        terms = [_splat(builder, value) for value in cgutils.unpack_tuple(builder, packed)]
        square = builder.fmul(x, x)
        for i in reversed(range(len(terms) - 2)):
            terms[i] = _math("fma")(builder, terms[i + 2], square, terms[i])
        return _math("fma")(builder, terms[1], x, terms[0])

    return lanes(lanes, coefficients), _emits(emit)


if UNCOMPILED:
    uncompiled.substitute(globals())
