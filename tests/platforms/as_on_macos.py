"""Fit with the Mach-O objects that macOS would get. LLVM's loader goes by their format, not by the system.

As on macOS, the libraries lie further from the code than a branch reaches: each function is called through a
jump that is far away. The C calls that cross over are the same on Linux.
"""

import ctypes
import json
import mmap
import platform
import re
import struct
import sys
from pathlib import Path

import llvmlite.binding as llvm
from session import START, X, Y, decay, numbers

import tightfit as tf
from tightfit.compiler import machine

MAGIC, FAR, JUMP_SIZE = b"\xcf\xfa\xed\xfe", 0x1_8000_0000, 16
PROCESSOR, CPU, JUMP = {  # the jump takes its address from the word that follows
    "aarch64": ("arm64", "apple-m1", struct.pack("<II", 0x58000050, 0xD61F0200)),  # ldr x16, 8; br x16
    "x86_64": ("x86_64", "haswell", b"\xff\x25\0\0\0\0"),  # jmp [rip]
}[platform.machine()]

process, loaded, jumps = ctypes.CDLL(None), [], {}
process.mmap.restype = ctypes.c_void_p
access, private = mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
assert (
    process.mmap(ctypes.c_void_p(FAR), ctypes.c_size_t(1 << 14), access, private, -1, ctypes.c_long(0)) == FAR
)


def read_object(code, read=llvm.ObjectFileRef.from_data):
    loaded.append(code.startswith(MAGIC))
    for name in map(bytes.decode, re.findall(rb"_(\w+)(?=\0)", code)):
        if name not in jumps and hasattr(process, name):
            jumps[name] = FAR + JUMP_SIZE * len(jumps)
            jump = JUMP + struct.pack("<Q", ctypes.cast(process[name], ctypes.c_void_p).value)
            ctypes.memmove(jumps[name], jump, len(jump))
            llvm.add_symbol(f"_{name}", jumps[name])
    return read(code)


# Numba, if it is needed, goes on compiling for Linux.
linux = llvm.get_process_triple, llvm.get_host_cpu_name, llvm.get_host_cpu_features
apple = lambda: f"{PROCESSOR}-apple-darwin24.0.0", lambda: CPU, llvm.FeatureMap
llvm.get_process_triple, llvm.get_host_cpu_name, llvm.get_host_cpu_features = apple
machine.host()
llvm.get_process_triple, llvm.get_host_cpu_name, llvm.get_host_cpu_features = linux
llvm.ObjectFileRef.from_data = read_object

fitter = tf.Fitter(decay, X, sigma=0.02)
fits = fitter.fit(Y, START), fitter.fit_many([Y] * 200, START, threads=1)[-1]
Path(sys.argv[1]).write_text(
    json.dumps({"mach-o": loaded, "far": list(jumps), "fits": list(map(numbers, fits))})
)
