"""The most stack that a function can use: the frames in its assembly, summed along the deepest calls."""

import re
from graphlib import CycleError, TopologicalSorter
from typing import Any

import llvmlite.binding as llvm

from .targets import LIBRARY_STACK, Platform

# Each instruction or directive that lowers the stack pointer, and by how many bytes at most.
_LOWERING: dict[str, dict[str, Any]] = {
    "x86_64": {
        r"\A": lambda: 8,  # the return address
        r"pushq\s": lambda: 8,
        r"(?:subq\s\$|addq\s\$-|andq\s\$-)(\d+), %rsp": int,
    },
    "aarch64": {
        r"\[sp, #-(\d+)\]!": int,
        r"sub\s(?:\w+, sp|x9, x9), #(\d+)(, lsl #12)?": lambda size, shift: int(size) << 12 * bool(shift),
        r"and\ssp, \w+, #(0x\w+)": lambda mask: 2**64 - int(mask, 16),
    },
}
_FUNCTION = re.compile(r"^\t\.type\t(\S+),[@%]function$(.*?)^\t\.size\t", re.MULTILINE | re.DOTALL)
_BRANCH = re.compile(
    r"^\t(?:callq|j[a-z]+|b(?:l|[a-z]{2}|l[a-z]{2})?(?:\.\w+)?)\t([\w.]+)(?:@PLT)?\s*(?:$|[#@/])", re.M
)
_REGISTER = re.compile(r"lr|[rx]\d+")


def is_helper(symbol: str) -> bool:
    """Whether a library function is like memcpy or belongs to the compiler, and so is not of libm."""
    return symbol.startswith(("mem", "__"))


def call_graph(module: llvm.ModuleRef, assembly: str) -> dict[str, set[str]]:
    """A call through a pointer may reach any function of that type whose address is kept."""
    functions = [function for function in module.functions if not function.is_declaration]
    code = re.sub(r".* = icmp .*", "", str(module))
    taken = [function for function in functions if re.search(rf"@{re.escape(function.name)}[ ,)\n]", code)]
    graph = {
        name: {each for each in _BRANCH.findall(body) if each[0] != "." and not _REGISTER.fullmatch(each)}
        for name, body in _FUNCTION.findall(assembly)
    }
    for function in functions:
        for call in (
            each for block in function.blocks for each in block.instructions if each.opcode == "call"
        ):
            *arguments, callee = call.operands
            if callee.value_kind != llvm.ValueKind.function:
                kind = f"{call.type} ({', '.join(str(argument.type) for argument in arguments)})"
                graph[function.name] |= {each.name for each in taken if str(each.global_value_type) == kind}
            elif callee.name in graph:
                graph[function.name].add(callee.name)
    return graph


def depths(graph: dict[str, set[str]], assembly: str, platform: Platform) -> dict[str, int]:
    """In bytes, for each function. Those of the libraries are not in sight, and get an allowance."""
    rules, bodies = _LOWERING[platform.family], dict(_FUNCTION.findall(assembly))
    found: dict[str, int] = {}
    try:
        order = list(TopologicalSorter(graph).static_order())
    except CycleError:
        raise ValueError("the model or its guess is recursive, so its stack has no bound") from None
    for name in order:
        if name in bodies:
            frame = sum(
                size(*match.groups())
                for rule, size in rules.items()
                for match in re.finditer(rule, bodies[name])
            )
            found[name] = frame + max((found[callee] for callee in graph[name]), default=0)
        else:
            found[name] = LIBRARY_STACK
    return found
