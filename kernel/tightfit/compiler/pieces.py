"""Kernels as LLVM bitcode. Numba compiles each once, for every size of fit and every target."""

import importlib
import re
from collections.abc import Callable
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from ..jit.records import WIDTH
from .cache import fetch


def resolve(path: str) -> Any:
    """The object that "module:name" stands for."""
    module, _, name = path.partition(":")
    return getattr(importlib.import_module(module), name)


def bitcode(function: Callable[..., Any], plug: str) -> bytes:
    """A kernel as the function `tightfit.<plug>`, with all that it calls kept private."""
    from ..core.plugs import SIGNATURES
    from ..jit.kernels import to_module
    from ..jit.linking import signature_of

    function = getattr(function, "kernel", function)  # from behind `only_if`
    signature = (function.__globals__.get("SIGNATURES", {}) | SIGNATURES).get(plug) or signature_of(function)
    module = to_module(function, signature.args, f"tightfit.{plug}")
    hide(module, {f"tightfit.{plug}"})
    return module.as_bitcode()


@cache
def piece(path: str, plug: str) -> bytes:
    """The kernel "module:function" of this package, as that plug."""
    return fetch(("piece", path, plug), lambda: bitcode(resolve(f"tightfit.{path}"), plug))


def elementary(plug: str) -> bytes | str:
    """The function "elementary.exp", or "elementary.exp.32" for the same arithmetic on that many lanes."""
    _, name, *width = plug.split(".")
    narrow = piece(f"core.elementary:{name}", f"elementary.{name}")
    if not width:
        return narrow
    text = str(llvm.parse_bitcode(narrow)).replace(f"@tightfit.elementary.{name}(", f"@tightfit.{plug}(")
    return re.sub(rf"(?<=<){WIDTH}(?= x )|(?<=\.v){WIDTH}(?=[fi]\d)", width[0], text)


def hide(module: llvm.ModuleRef, public: set[str]) -> None:
    for symbol in [*module.functions, *module.global_variables]:
        if not symbol.is_declaration and symbol.name not in public and not symbol.name.startswith("llvm."):
            symbol.linkage = "internal"
