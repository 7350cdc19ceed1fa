"""Processors to compile for, and loading object code into this process."""

import ctypes
import os
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import llvmlite.binding as llvm

FASTCALL, KEYWORDS = 0x80, 0x2  # METH_FASTCALL and METH_KEYWORDS
_alive: list[object] = []  # code is never unloaded: a user's compiled function may hold its address


class Target(NamedTuple):
    triple: str
    cpu: str
    features: str
    fused: bool = True  # whether it has a fused multiply-add
    relocation: str = "pic"

    @property
    def group(self) -> int:
        """How many blocks of points its vector registers can usefully keep in flight; 0 if it has none."""
        return 4 if "+avx512f" in self.features else 2 if self.triple.startswith(("x86_64", "aarch64")) else 0

    def machine(self) -> llvm.TargetMachine:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        return llvm.Target.from_triple(self.triple).create_target_machine(
            self.cpu, self.features, opt=3, reloc=self.relocation, codemodel="small"
        )


@cache
def host() -> Target:
    """This processor, or the older one that TIGHTFIT_CPU names, such as "haswell" for AVX2."""
    triple = llvm.get_process_triple()
    if cpu := os.environ.get("TIGHTFIT_CPU"):
        return Target(triple, cpu, "")
    features = llvm.get_host_cpu_features()
    return Target(triple, llvm.get_host_cpu_name(), features.flatten(), features.get("fma", True))


def load(code: bytes, names: tuple[str, ...]) -> dict[str, int]:
    """The addresses of these functions of an object file."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), host().machine(), use_lmm=True)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    _alive.append((engine, code))
    return {name: engine.get_function_address(f"tightfit.{name}") for name in names}


def builtin(address: int, keywords: bool = False) -> Callable[[Any], Callable[..., Any]]:
    """A function that makes a builtin of the C function at this address, given its `self`."""
    name = ctypes.create_string_buffer(b"fit")
    text = ctypes.create_string_buffer(
        b"fit(y, start=None, *, x=None, sigma=None, out=None)\n--\n\nSee Fitter.fit."
    )
    flags, manual = (FASTCALL | KEYWORDS, ctypes.addressof(text)) if keywords else (FASTCALL, 0)
    definition = (ctypes.c_size_t * 4)(ctypes.addressof(name), address, flags, manual)  # a PyMethodDef
    _alive.append((name, text, definition))
    signature = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)
    create = signature(("PyCFunction_NewEx", ctypes.pythonapi))
    return lambda own: create(definition, own, None)
