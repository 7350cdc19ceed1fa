"""The peer to beat: Ceres's TinySolver with hand-written Jacobians, fixed sizes and vector mathematics.

optimum = find_optimum(workload.first(1000))
for solve in solvers(workload).values():  # time both, and count the faster
    values = solve(loosest_tolerance(solve, optimum))
"""

import ctypes
import hashlib
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from workloads import Array, Workload, as_real

SOURCE = Path(__file__).with_suffix(".cpp")
COMPILER = "g++"
FLAGS = ("-std=c++17", "-O3", "-ffast-math", "-DNDEBUG", "-fPIC", "-isystem", "/usr/include/eigen3")
TARGETS = {"native": ("-march=native", "-mprefer-vector-width=512"), "avx2": ("-march=haswell",)}
# Eigen forms JᵗJ by its blocked product, or by a dot product for each entry. Either can be the faster.
PRODUCTS = {
    "blocked": (),
    "dots": ("-DEIGEN_CACHEFRIENDLY_PRODUCT_THRESHOLD=1000", "-DEIGEN_GEMM_TO_COEFFBASED_THRESHOLD=1000000"),
}


class Unavailable(RuntimeError):
    """The peer cannot be built or run on this machine. The message is the reason to skip."""


def solvers(workload: Workload, target: str = "native") -> dict[str, Callable[[float], Array]]:
    """For each of `PRODUCTS`, a function from a tolerance to the values of all of the workload's fits.

    The fits run in one C++ loop, on storage that threads must not share. The tolerance is the change of
    chi-square at which a fit stops. `target` is a key of `TARGETS`.
    """
    sizes = (f"-DPOINTS={workload.x.shape[-1]}", f"-DPARAMETERS={workload.starts.shape[1]}")
    flags = (*FLAGS, *TARGETS[target], *sizes, f"-DMODEL={workload.model.__name__}")
    return {name: _bind(build((*flags, *product)), workload) for name, product in PRODUCTS.items()}


def build(flags: tuple[str, ...]) -> Path:
    """The shared object for these flags, compiled unless it is in the user's cache."""
    key = hashlib.sha256(repr((SOURCE.read_bytes(), flags, _toolchain())).encode()).hexdigest()
    folder = user_cache_path("tightfit-bench", ensure_exists=True)
    library = folder / f"tiny_solver-{key[:24]}.so"
    if not library.exists():
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            compiled, linked = Path(scratch, "peer.o"), Path(scratch, "peer.so")
            quiet = "-Wno-aggressive-loop-optimizations"  # about dead loops within Eigen
            subprocess.run([COMPILER, *flags, quiet, "-c", SOURCE, "-o", compiled], check=True)
            # Linking with -ffast-math would flush denormals in the whole process.
            subprocess.run([COMPILER, "-shared", compiled, "-lmvec", "-lm", "-o", linked], check=True)
            linked.replace(library)
    return library


@cache
def _toolchain() -> str:
    """The predefined macros, which tell the compiler, the versions of Eigen and Ceres, and the processor."""
    if shutil.which(COMPILER) is None:
        raise Unavailable(f"TinySolver needs {COMPILER}, which is not on the PATH")
    probe = subprocess.run(
        [COMPILER, *FLAGS, *TARGETS["native"], "-E", "-dM", "-x", "c++", "-"],
        input="#include <ceres/version.h>\n#include <ceres/tiny_solver.h>\n",
        capture_output=True,
        text=True,
    )
    if probe.returncode:
        raise Unavailable(f"TinySolver needs x86-64 and the headers of libceres-dev: {probe.stderr.strip()}")
    if "#define __AVX2__ " not in probe.stdout:
        raise Unavailable("the tuned TinySolver needs a processor with AVX2")
    return "\n".join(sorted(probe.stdout.splitlines()))


def _bind(library: Path, workload: Workload) -> Callable[[float], Array]:
    array = np.ctypeslib.ndpointer(np.float64, flags="C_CONTIGUOUS")
    fit_all = ctypes.CDLL(str(library)).fit_all
    fit_all.argtypes = [array, array, array, ctypes.c_long, ctypes.c_double]
    fit_all.restype = None
    ys = as_real(workload.ys)

    def solve(tolerance: float) -> Array:
        values = workload.starts.copy()
        fit_all(workload.x, ys, values, len(ys), tolerance * workload.sigma**2)
        return values

    return solve
