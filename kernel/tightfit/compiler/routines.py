"""A model's guess and canonical form, compiled as the functions of pointers that the solver calls."""

import hashlib
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import llvmlite.binding as llvm

from ..jit import UNCOMPILED
from ..jit.uncompiled import Program
from .linker import link
from .pieces import bitcode, resolve
from .programs import entries, loaded
from .recipe import Linkage, Recipe

_compiled: weakref.WeakKeyDictionary[Any, dict[Any, bytes]] = weakref.WeakKeyDictionary()


class Routine(NamedTuple):
    plug: str  # "guess" or "canonical"
    source: Linkage | str | Callable[..., Any]  # ours, or a user's function or the path to one
    recipe: Recipe
    predictors: int  # 0 for a one-dimensional x
    introduced: int = 0  # the last parameters, which are those of ties and not the model's

    def address(self) -> int:
        """Ours is known by its linkage. A user's is known by what it compiles to; 0 if it does not."""
        if isinstance(self.source, Linkage):
            key = "routine", self.source, self._recipe(), self.introduced
            return entries(key, dict(self.source.plugs), self._sizes(), (self.plug,))[self.plug]
        if UNCOMPILED:
            return Program({self.plug: self._kernel()}, self._sizes()).address(self.plug)
        if not self.bitcode():
            return 0
        digest = hashlib.sha256(self.bitcode()).hexdigest()
        return loaded(("routine", digest), (self.plug,), self._module)[self.plug]

    def bitcode(self) -> bytes:
        if isinstance(self.source, Linkage):
            return link([], dict(self.source.plugs), self._sizes(), [self.plug]).as_bitcode()
        known, key = _compiled.setdefault(self.function(), {}), (self.plug, self._shape())
        if key not in known:
            from numba.core.errors import NumbaError

            try:
                known[key] = bitcode(self._kernel(), self.plug)
            except NumbaError, AttributeError:  # the second for a callable that is no function
                known[key] = b""
        return known[key]

    def function(self) -> Any:
        return resolve(self.source) if isinstance(self.source, str) else self.source

    def _shape(self) -> tuple[int, int, int]:
        return self.recipe.parameters - self.introduced, self.predictors, self.recipe.channels

    def _kernel(self) -> Callable[..., Any]:
        from .wrappers import wrap

        return wrap(self.plug, self.function(), *self._shape())

    def _recipe(self) -> Recipe:
        """All that our own routines read of it."""
        return (
            Recipe(*self.recipe[:6])._replace(observed=False, tied=self.recipe.tied)
            if self.plug == "guess"
            else Recipe(self.recipe.parameters)
        )

    def _sizes(self) -> dict[str, int]:
        return self._recipe().sizes() | self.own_sizes()

    def own_sizes(self) -> dict[str, int]:
        ours = dict(self.source.sizes) if isinstance(self.source, Linkage) else {}
        return ours | {"form_parameters": self._shape()[0]}

    def _module(self) -> llvm.ModuleRef:
        return link([self.bitcode()], {}, self._sizes(), [self.plug])
