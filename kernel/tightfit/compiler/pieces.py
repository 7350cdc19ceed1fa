"""Kernels as LLVM bitcode. Numba compiles each once, for every size of fit and every target."""

import importlib
from collections.abc import Callable
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from .cache import fetch


def resolve(path: str) -> Any:
    """The object that "module:name" stands for."""
    module, _, name = path.partition(":")
    return getattr(importlib.import_module(module), name)


def bitcode(function: Callable[..., Any], signature: str, plug: str) -> bytes:
    """A kernel as the function `tightfit.<plug>`, with all that it calls kept private."""
    from ..core.jit import to_module
    from ..core.plugs import SIGNATURES

    module = to_module(function, SIGNATURES[signature].args, f"tightfit.{plug}")
    hide(module, {f"tightfit.{plug}"})
    return module.as_bitcode()


@cache
def piece(path: str, plug: str) -> bytes:
    """The kernel "module:function" of the core, as that plug."""

    def build() -> bytes:
        function = resolve(f"tightfit.core.{path}")
        arity = ("unary", "binary")[function.__code__.co_argcount > 1]
        return bitcode(function, arity if plug.startswith("elementary.") else plug, plug)

    return fetch(("piece", path, plug), build)


def hide(module: llvm.ModuleRef, public: set[str]) -> None:
    for symbol in [*module.functions, *module.global_variables]:
        if not symbol.is_declaration and symbol.name not in public and not symbol.name.startswith("llvm."):
            symbol.linkage = "internal"
