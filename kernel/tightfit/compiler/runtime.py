"""The C library, as compiled code sees it on each operating system."""

import ctypes
import sys
from functools import cache

import llvmlite.binding as llvm

_MATH = """acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1
fabs floor fma fmod hypot ldexp lgamma log log10 log1p log2 nearbyint nextafter pow rint round sin sinh sqrt
tan tanh tgamma trunc"""
LIBM = frozenset([*_MATH.split(), "_hypot"])  # the last is numba's name for hypot on Windows

# For an export, which may be made on Windows and linked anywhere.
STANDARD_NAMES = """
declare double @hypot(double, double)
define linkonce_odr double @_hypot(double %a, double %b) alwaysinline nounwind {
  %length = call double @hypot(double %a, double %b)
  ret double %length
}
"""


@cache
def bind() -> None:
    """Tell LLVM's loader where the C library is.

    A Windows process holds several, and the loader would take each function from the first that has it.
    Python's is the Universal CRT, whose `timespec_get` is an inline function of its header.
    """
    if sys.platform == "win32":
        library = ctypes.CDLL("ucrtbase")
        exported = {name: name for name in (*LIBM, "memcpy", "memmove", "memset")}
        for name, own in (exported | {"timespec_get": "_timespec64_get"}).items():
            llvm.add_symbol(name, ctypes.cast(library[own], ctypes.c_void_p).value)
