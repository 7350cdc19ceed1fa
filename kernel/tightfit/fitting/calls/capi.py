"""The C interfaces of CPython, NumPy and the clock, for kernels. An object is its address.

Only documented functions and fields are used. Those called `new_…` give a reference that the caller must
`drop` or return, or 0 with an exception set.
"""

import sys
from typing import Any

from numba.types import CPointer, float64, int8, int32, int64, none

from ...jit.kernels import kernel
from ...jit.memory import Pointer, caster, external, stack
from .structs import ArrayDescr, ArrayObject

SWAPPED = ord(">" if sys.byteorder == "little" else "<")
TIME_UTC = 1
TYPE, ITEMS = object.__basicsize__ - 8, tuple.__basicsize__  # the places of `ob_type`, and of a tuple's items

as_words, as_ints = caster(CPointer(int64)), caster(CPointer(int32))

keep, drop = external("Py_IncRef", none(int64)), external("Py_DecRef", none(int64))  # both allow 0
new_integer = external("PyLong_FromLongLong", int64(int64))
new_instance = external("PyType_GenericNew", int64(int64, int64, int64))
new_from_tuple = external("PyObject_CallObject", int64(int64, int64))
new_from_vector = external("PyObject_Vectorcall", int64(int64, CPointer(int64), int64, int64))
set_attribute = external("PyObject_SetAttr", int32(int64, int64, int64))  # 0, or −1 with an exception set
length = external("PyTuple_Size", int64(int64))
float_value = external("PyFloat_AsDouble", float64(int64))
release_gil, take_gil = external("PyEval_SaveThread", int64()), external("PyEval_RestoreThread", none(int64))
check_signals = external("PyErr_CheckSignals", int32())
_timespec_get = external("timespec_get", int32(CPointer(int64), int32))


@kernel
def is_exactly(thing: int, kind: int) -> bool:
    return as_words(thing + TYPE)[0] == kind


@kernel
def item(items: int, k: int) -> int:
    """Of a tuple, as `PyTuple_GET_ITEM` gives it."""
    return as_words(items + ITEMS)[k]


@kernel
def now() -> int:
    """The calendar's time in nanoseconds. Of C's clocks, only this one means the same on every system."""
    time = as_words(stack(2))
    _timespec_get(time, TIME_UTC)
    return time[0] * 1_000_000_000 + as_ints(time)[2]  # a long, which has only 32 bits on Windows


_pointers = {1: caster(CPointer(int8)), 4: as_ints, 8: as_words}


def _reader(field: Any) -> Any:
    """A kernel that gives this field of the struct at an address."""
    offset, as_pointer = field.offset, _pointers[field.size]

    @kernel
    def read(struct: int) -> int:
        return as_pointer(struct + offset)[0] + 0

    return read


data, rank, _dimensions = map(_reader, (ArrayObject.data, ArrayObject.nd, ArrayObject.dimensions))
_descr, _flags = map(_reader, (ArrayObject.descr, ArrayObject.flags))
_type_number, _byte_order = map(_reader, (ArrayDescr.type_num, ArrayDescr.byteorder))


@kernel
def shape(array: int) -> Pointer:
    return as_words(_dimensions(array))


@kernel
def holds(array: int, type_number: int, flags: int) -> bool:
    """Whether an array has these flags, and numbers of this type in the processor's byte order."""
    dtype = _descr(array)
    return (
        _flags(array) & flags == flags
        and _type_number(dtype) == type_number
        and _byte_order(dtype) != SWAPPED
    )
