"""The calls that are not of kernels: Python's own functions, and the primitives of `scalar`."""

import math
from typing import Any

import numpy as np

from .linkage import is_record
from .scalar import Primitive, greater, lesser
from .tree import (
    BOOL,
    INT,
    POINTER,
    POSITIONS,
    REAL,
    SAMPLES,
    VOID,
    WORD,
    Expression,
    binary,
    builtin,
    choose,
    constant,
    convert,
    unary,
)

_CONVERSIONS = {float: REAL, int: INT, np.int32: INT, bool: BOOL}
_KINDS = {"bits": WORD, "from_bits": REAL, "samples": SAMPLES, "positions": POSITIONS}
_KINDS |= {"assign": VOID, "copy": VOID}


def length(items: Expression) -> Expression:
    return constant(len(items.value if items.op == "table" else items.kind))


def apply(translator: Any, function: Any, args: list[Expression]) -> Expression | None:
    """None if C has no such function."""
    if isinstance(function, Primitive):
        return _primitive(translator, function, args)
    if function in _CONVERSIONS:
        return convert(args[0], _CONVERSIONS[function])
    if function is len:
        return length(args[0])
    if function is abs and args[0].kind == REAL:
        return _real("fabs", args)
    if function is abs:
        return choose(binary("<", args[0], constant(0)), unary("negative", args[0]), args[0])
    if function in (min, max) and all(arg.kind == INT for arg in args):
        return choose(binary("<" if function is min else ">", *args), *args)
    if function in (min, max):
        return translator.apply(lesser if function is min else greater, args)
    return _real("sqrt", args) if function is math.sqrt else None


def _real(name: str, args: list[Expression]) -> Expression:
    args = [convert(arg, REAL) for arg in args]
    if name in ("sqrt", "fabs") and args[0].known and args[0].value >= 0:
        return constant(getattr(math, name)(args[0].value))
    return builtin(name, REAL, *args)


def _primitive(translator: Any, function: Primitive, args: list[Expression]) -> Expression | None:
    linkage = translator.linkage
    match function:
        case "constant", (name,):
            return linkage.size(name)
        case "only_if", (option, kernel):
            return translator.apply(kernel, args) if linkage.sizes[option] else constant(0)
        case "external", (name, _):
            plug = linkage.plugs[name.removeprefix("tightfit.")]
            return translator.apply(plug, args) if plug else constant(0)
        case "indirect", _:
            return constant(0) if args[0].known else translator.apply(args[0].value, args[1:])
        case "allocator", (kind, _) if hasattr(kind, "record"):
            return translator.room(linkage.sources.record(kind.record.__name__), constant(1))
        case "allocator", (_, size):
            return translator.room(POINTER, linkage.size(size))
        case "stack", _:
            return translator.room(POINTER, args[0])
        case "as_floats" | "caster", _:
            return convert(args[0], POINTER) if is_record(args[0].kind) else args[0]
        case "shifted", _:
            return Expression("shifted", POINTER, (args[0], convert(args[1], INT)))
        case "present", _:
            return convert(args[0], BOOL)
        case "where", _:
            return choose(*args)
        case "libm", (name, *_):
            return _real(name, args)
        case "zero_from", _:
            return Expression("builtin", VOID, (args[0],), "zero_from", args[1].value)
        case "bits", _:
            return builtin("bits", WORD, convert(args[0], REAL))
        case name, _ if name in _KINDS:
            return builtin(name, _KINDS[name], *args)
    return _real(function.name, args)
