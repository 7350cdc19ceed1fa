"""A model's guess and canonical form, compiled as the functions of pointers that the solver calls."""

import hashlib
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import llvmlite.binding as llvm

from ..jit import UNCOMPILED
from ..jit.uncompiled import Program
from .cache import fetch
from .linker import link
from .pieces import bitcode, resolve
from .programs import loaded
from .recipe import Recipe

READY = "tightfit.models."
_compiled: weakref.WeakKeyDictionary[Any, dict[Any, bytes]] = weakref.WeakKeyDictionary()


class Routine(NamedTuple):
    plug: str  # "guess" or "canonical"
    source: str | Callable[..., Any]  # a function, or the path to one
    parameters: int
    predictors: int  # 0 for a one-dimensional x
    channels: int

    def address(self) -> int:
        """Our own routines are known by name. A user's is known by what it compiles to; 0 if it does not."""
        if UNCOMPILED:
            return Program({self.plug: self._kernel()}, Recipe(self.parameters).sizes()).address(self.plug)
        if not (self._is_ready() or self.bitcode()):
            return 0
        key = tuple(self) if self._is_ready() else hashlib.sha256(self.bitcode()).hexdigest()
        return loaded(("routine", key), (self.plug,), self._module)[self.plug]

    def bitcode(self) -> bytes:
        if self._is_ready():
            return fetch(("routine bitcode", tuple(self)), self._compile)
        known, key = _compiled.setdefault(self.function(), {}), self._replace(source="")
        if key not in known:
            from numba.core.errors import NumbaError

            try:
                known[key] = self._compile()
            except (NumbaError, AttributeError):  # the second for a callable that is no function
                known[key] = b""
        return known[key]

    def _is_ready(self) -> bool:
        return isinstance(self.source, str) and self.source.startswith(READY)

    def function(self) -> Callable[..., Any]:
        return resolve(self.source) if isinstance(self.source, str) else self.source

    def _module(self) -> llvm.ModuleRef:
        return link([self.bitcode()], {}, Recipe(self.parameters).sizes(), [self.plug])

    def _kernel(self) -> Callable[..., Any]:
        from .wrappers import wrap

        return wrap(self.plug, self.function(), *self[2:])

    def _compile(self) -> bytes:
        return bitcode(self._kernel(), self.plug)
