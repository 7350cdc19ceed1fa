"""The machine code of `search`, through the cache of object code."""

import ctypes
from functools import cache
from typing import Any, NamedTuple

from ...compiler.programs import c_function, entries
from ...jit import records
from .layout import Search

NAMES = "attach", "follow", "advance"


class Code(NamedTuple):
    attach: Any
    follow: Any
    advance: Any
    places: dict[str, int]  # of the fields of a Search
    length: int


@cache
def code(parameters: int) -> Code:
    plugs = {name: f"analysis.profiles.search:{name}" for name in NAMES}
    found, pointer = entries(("profile", parameters), plugs, {"parameters": parameters}), ctypes.c_void_p
    return Code(
        c_function(found["attach"], *[pointer] * 4),
        c_function(found["follow"], pointer, pointer, ctypes.c_double, *[ctypes.c_int64] * 2, gil=False),
        c_function(found["advance"], pointer),
        records.offsets(Search, parameters),
        records.slots(Search, parameters),
    )
