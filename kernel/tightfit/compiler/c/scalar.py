"""The primitives of `jit` for C, where a set of lanes is one number. They are translated like any kernel."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ...jit.records import Floats

Pointer = Floats


class Primitive(NamedTuple):
    """What the translator knows by name: see `primitives`."""

    name: str
    details: tuple[Any, ...] = ()

    def __call__(self, *details: Any) -> Any:
        return Primitive(self.name, details)


def _marks(style: str) -> Callable[[Any], Any]:
    def mark(function: Any) -> Any:
        function.style = style
        return function

    return mark


kernel, unrolled, outlined, resumable = map(_marks, ["kernel", "unrolled", "outlined", "resumable"])
expanded = _marks("expanded")  # its one expression takes the place of the call


def only_if(option: str) -> Callable[[Any], Any]:
    return lambda function: Primitive("only_if", (option, function))


constant, allocator, caster, external, indirect, libm = map(
    Primitive, ["constant", "allocator", "caster", "external", "indirect", "libm"]
)
fma, sqrt, copysign, where, bits, from_bits = map(
    Primitive, ["fma", "sqrt", "copysign", "where", "bits", "from_bits"]
)
as_floats, stack, shifted, present, copy, assign, zero_from = map(
    Primitive, ["as_floats", "stack", "shifted", "present", "copy", "assign", "zero_from"]
)
samples, positions = Primitive("samples"), Primitive("positions")


@kernel
def lesser(a: float, b: float) -> float:
    return a if a < b else b


@kernel
def greater(a: float, b: float) -> float:
    return a if a > b else b


@kernel
def rough_root(a: float, b: float) -> float:
    """√(a b) within 6%, from the mean of their bit patterns."""
    return from_bits((bits(a) >> 1) + (bits(b) >> 1))


@unrolled
def horner(x: float, coefficients: Pointer, count: int) -> float:
    total = coefficients[count - 1]
    for k in range(2, count + 1):
        total = fma(total, x, coefficients[count - k])
    return total


@expanded
def polynomial(x: Any, coefficients: Any) -> Any:
    return horner(x, coefficients, len(coefficients))


@expanded
def spread(value: Any) -> Any:
    return float(value)


@expanded
def some(condition: Any) -> Any:
    return condition


@expanded
def evens(first: Any, second: Any) -> Any:
    return first


@expanded
def odds(first: Any, second: Any) -> Any:
    return second


@expanded
def with_lane(value: Any, index: Any, number: Any) -> Any:
    return float(number)


@expanded
def lane_count() -> Any:
    return 1


@expanded
def keep_branch() -> Any:
    return 0


@expanded
def first_lanes(count: Any) -> Any:
    return count > 0


@expanded
def load(pointer: Any, index: Any) -> Any:
    return pointer[index]


@expanded
def load_some(pointer: Any, index: Any, wanted: Any, otherwise: Any) -> Any:
    return pointer[index] if wanted else otherwise


@unrolled
def store(pointer: Pointer, index: int, value: float) -> None:
    pointer[index] = value


set_constant = constant
rarely, lane, zipped_evens = some, evens, evens
