"""The builtins of `bridge` and `method`, through the cache of object code."""

import ctypes
from collections.abc import Callable
from functools import cache
from itertools import count
from typing import Any, NamedTuple

from ...compiler.linker import link
from ...compiler.programs import loaded
from ...compiler.recipe import Recipe
from ...jit import UNCOMPILED
from .structs import MemberDef, MethodDef

PLUGS = {
    "python_fit": "fitting.calls.bridge:python_fit",
    "python_method": "fitting.calls.method:python_method",
    "watcher": "fitting.calls.bridge:watcher",
}
FASTCALL, KEYWORDS = 0x80, 0x2  # METH_FASTCALL and METH_KEYWORDS
MEMBERS = 72  # Py_tp_members
MANUAL = b"fit(y, start=None, *, x=None, sigma=None, trials=None, read_variance=None, fixed=None, out=None)"
MANUAL += b"\n--\n\nSee Fitter.fit."

_new_function = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.POINTER(MethodDef), ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))
_table_of = ctypes.PYFUNCTYPE(ctypes.POINTER(MemberDef), ctypes.py_object, ctypes.c_int)(
    ("PyType_GetSlot", ctypes.pythonapi)
)
_definitions: list[MethodDef] = []  # each must outlive its builtins


class Builtins(NamedTuple):
    fit: Callable[..., Any]
    bind: Callable[[Any], Callable[..., Any]]  # makes `Fitter.fit` of a `Method`
    watcher: int  # an address


@cache
def builtins(parameters: int, channels: int) -> Builtins:
    """They call the solver by its address, so every kind of fit shares them."""
    if UNCOMPILED:  # every fit is then one of a model in Python
        return Builtins(lambda *arguments: False, lambda method: method.otherwise, 0)
    sizes = Recipe(parameters, channels=channels).sizes()
    code = loaded(("builtins", parameters, channels), tuple(PLUGS), lambda: link([], PLUGS, sizes, PLUGS))
    fit = _maker(code["python_fit"], FASTCALL)
    bind = _maker(code["python_method"], FASTCALL | KEYWORDS, MANUAL)
    return Builtins(fit(None), bind, code["watcher"])


def _maker(address: int, flags: int, manual: bytes | None = None) -> Callable[[Any], Callable[..., Any]]:
    """A function that makes a builtin of the C function at this address, given its `self`."""
    definition = MethodDef(b"fit", address, flags, manual)
    _definitions.append(definition)
    return lambda own: _new_function(definition, own, None)


@cache
def slot_offset(kind: type, name: str) -> int:
    """Where in its instances a class keeps one of its own `__slots__`."""
    members = _table_of(kind, MEMBERS)
    return next(members[k].offset for k in count() if members[k].name == name.encode())
