"""Addresses and records, from Python."""

import ctypes
import struct
from functools import cache

import numpy as np

from ...jit import records
from .structs import ArrayObject

# The word of index k here is the data field of an array whose own address is 8 k.
_DATA = ctypes.cast(ArrayObject.data.offset, ctypes.POINTER(ctypes.c_size_t))


def address(array: np.ndarray | None) -> int:
    """As `array.ctypes.data`, which takes several times as long."""
    return 0 if array is None else _DATA[id(array) >> 3]


@cache
def packer(record: type, parameters: int) -> struct.Struct:
    """Packs the slots of a record, in the order of its fields."""
    return struct.Struct(_format(records.dtype(record, parameters)))


def _format(dtype: np.dtype) -> str:
    if dtype.names:
        return "".join(_format(dtype[name]) for name in dtype.names)
    return f"{dtype.itemsize // 8}{'d' if dtype.base.kind == 'f' else 'q'}"
