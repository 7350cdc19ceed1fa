"""Kernels that are compiled apart from their callers, with the types of their annotations."""

from collections.abc import Callable
from typing import Any, get_args, get_origin

from numba import types

from . import UNCOMPILED, uncompiled
from .lanes import LanePointer, Lanes, Mask, lanes, mask
from .memory import Pointer, RecordType, external, floats
from .records import Members, is_record
from .sets import members

_TYPES = {None: types.none, bool: types.boolean, int: types.int64, float: types.float64}
_TYPES |= {Members: members, Pointer: floats, Lanes: lanes, Mask: mask, LanePointer: types.CPointer(lanes)}


def _type(kind: Any) -> types.Type:
    if get_origin(kind) is tuple:
        return types.BaseTuple.from_types([_type(each) for each in get_args(kind)])
    if kind in _TYPES:
        return _TYPES[kind]
    return RecordType(kind) if is_record(kind) else RecordType(kind.__origin__, lanes)


def signature_of(function: Callable[..., Any]) -> Any:
    *arguments, returned = map(_type, function.__annotations__.values())
    return returned(*arguments)


def only_if[F: Callable[..., Any]](option: str) -> Callable[[F], F]:
    """For a kernel that only fits with this option have. In any other it does nothing, and gives 0.

    Its callers name it, and the linker supplies it. So a fit neither compiles nor carries what it leaves out.
    """

    def decorate(function: Any) -> Any:
        if UNCOMPILED:
            return uncompiled.only_if(option, function)
        path = f"{function.__module__.removeprefix('tightfit.')}:{function.__name__}"
        call = external(f"tightfit.if.{option}.{path}", signature_of(function))
        call.kernel = function
        return call

    return decorate
