"""From a program to an object file, and what that file needs."""

import hashlib
import json
import re
from typing import NamedTuple

import llvmlite.binding as llvm

from ..cache import fetch
from ..linker import optimise
from ..programs import loaded
from ..runtime import STANDARD_NAMES
from .program import CALLS, Program
from .stack import call_graph, depths, is_helper
from .targets import Platform


class Object(NamedTuple):
    code: bytes
    stack: dict[str, int]  # bytes, for each of the `CALLS`
    libm: list[str]  # the functions that it takes from there


def compile_object(program: Program, name: str, platform: Platform) -> Object:
    module = program.module(name, platform)
    stored = fetch(("export", _digest(module), platform), lambda: _build(module, name, platform))
    needs, _, code = stored.partition(b"\n")
    return Object(code, *json.loads(needs))


def _build(module: llvm.ModuleRef, name: str, platform: Platform) -> bytes:
    module.link_in(llvm.parse_assembly(STANDARD_NAMES))
    module, machine = optimise(module, platform.target), platform.target.machine()
    _renumber(module)
    assembly = machine.emit_assembly(module.clone())  # emitting changes a module
    graph = call_graph(module, assembly)
    stack = depths(graph, assembly, platform)
    libm = sorted(symbol for symbol in stack.keys() - graph.keys() if not is_helper(symbol))
    needs = {call: stack[f"{name}_{call}"] for call in CALLS}, libm
    return json.dumps(needs).encode() + b"\n" + machine.emit_object(module)


def _renumber(module: llvm.ModuleRef) -> None:
    """Count only the symbols that survive. The number of others depends on numba's earlier work."""
    for k, symbol in enumerate([*module.functions, *module.global_variables]):
        symbol.name = re.sub(r"(\.\d+)+$", f".n{k}", symbol.name)


def load_fit(program: Program, platform: Platform) -> int:
    """The address of the whole fit, in this process."""
    module = program.module("tightfit.callback", platform)
    return loaded(("callback", _digest(module)), ("callback_fit",), lambda: module)["callback_fit"]


def _digest(module: llvm.ModuleRef) -> str:
    return hashlib.sha256(module.as_bitcode()).hexdigest()
