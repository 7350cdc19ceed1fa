"""The machine code of `search`, through the cache of object code."""

import ctypes
import hashlib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite.binding as llvm

from ...compiler.cache import fetch
from ...compiler.linker import link
from ...compiler.pieces import hide
from ...compiler.programs import c_function, loaded
from ...fitting.options import DEFAULTS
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
    source = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    key = "profile", hashlib.sha256(source).hexdigest(), DEFAULTS
    places = records.offsets(Search, parameters)

    def module() -> llvm.ModuleRef:
        parts = [fetch((key, name), lambda name=name: _bitcode(name)) for name in NAMES]  # type: ignore[misc]
        return link(parts, {}, {"parameters": parameters}, NAMES)

    found = loaded((key, parameters), NAMES, module)
    follow = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_double, ctypes.c_int64)
    functions = c_function(found["attach"], 4), follow(found["follow"]), c_function(found["advance"], 1)
    return Code(*functions, places, records.slots(Search, parameters))


def _bitcode(name: str) -> bytes:
    from ...jit.kernels import to_module
    from . import search

    module = to_module(getattr(search, name), search.SIGNATURES[name].args, f"tightfit.{name}")
    hide(module, {f"tightfit.{name}"})
    return module.as_bitcode()
