"""Processors to compile for, and loading object code into this process."""

import os
from functools import cache
from typing import NamedTuple

import llvmlite.binding as llvm

from . import runtime

_V2 = "cx16 popcnt sahf sse3 ssse3 sse4.1 sse4.2"
_V3 = f"{_V2} avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave"
OLDER = {  # what TIGHTFIT_CPU may name on x86-64, with the features that this processor must then have
    "x86-64": "",
    "x86-64-v2": _V2,
    "x86-64-v3": _V3,
    "haswell": _V3,
    "x86-64-v4": f"{_V3} avx512f avx512bw avx512cd avx512dq avx512vl",
}
_alive: list[object] = []  # code is never unloaded: a user's compiled function may hold its address


class Target(NamedTuple):
    triple: str
    cpu: str
    features: str
    fused: bool = True  # whether it has a fused multiply-add

    @property
    def group(self) -> int:
        """How many blocks of points its vector registers can usefully keep in flight; 0 if it has none."""
        return 4 if "+avx512f" in self.features else 2 if self.triple.startswith(("x86_64", "aarch64")) else 0

    def machine(self) -> llvm.TargetMachine:
        """The loader of Mach-O makes no stubs, so there a call must reach any address by itself."""
        model = "large" if "-apple-" in self.triple else "small"
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        return llvm.Target.from_triple(self.triple).create_target_machine(
            self.cpu, self.features, opt=3, reloc="pic", codemodel=model
        )


@cache
def host() -> Target:
    """This processor, or the older one that TIGHTFIT_CPU names, such as "haswell" for AVX2."""
    triple, features = llvm.get_process_triple(), llvm.get_host_cpu_features()
    if "-windows-" in triple:
        triple += "-elf"  # the loader misreads COFF. The calling convention stays that of Windows
    cpu = os.environ.get("TIGHTFIT_CPU", "").strip().lower() or "native"
    if cpu == "native":
        return Target(triple, llvm.get_host_cpu_name(), features.flatten(), features.get("fma", True))
    older = OLDER if triple.startswith("x86_64") else {}
    usable = [name for name, needs in older.items() if all(map(features.get, needs.split()))]
    if cpu not in usable:  # LLVM ends the process at a name that it does not know
        raise ValueError(
            f"on this processor TIGHTFIT_CPU must be one of {', '.join(['native', *usable])}, not {cpu!r}"
        )
    return Target(triple, cpu, "", "fma" in OLDER[cpu].split())


def load(code: bytes, names: tuple[str, ...]) -> dict[str, int]:
    """The addresses of these functions of an object file."""
    runtime.bind()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), host().machine(), use_lmm=True)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    _alive.append((engine, code))
    return {name: engine.get_function_address(f"tightfit.{name}") for name in names}
