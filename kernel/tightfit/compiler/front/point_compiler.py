"""Numba compiles a function of single points. Only here does the front end load it."""

import re
import warnings
from functools import partial
from types import FunctionType
from typing import Any

import llvmlite.binding as llvm
import numba

from ..runtime import LIBM
from .integers import REAL_POWERS, WHOLE_POWERS
from .snapshot import Frozen, Uncompilable

_NAN = "0x7FF8000000000000"


def _jit(function: FunctionType, pipeline: type) -> Any:
    options = {
        "boundscheck": True,
        "error_model": "numpy",
        "no_cpython_wrapper": True,
        "no_cfunc_wrapper": True,
    }
    return numba.njit(function, _nrt=False, pipeline_class=pipeline, **options)


def _compile(frozen: Frozen, rows: tuple[int, ...], parameters: int, pipeline: type) -> Any:
    jit = partial(_jit, pipeline=pipeline)
    function, leading, trailing = frozen.build(jit)

    scope = {f"a{k}": value for k, value in enumerate([*leading, *trailing])}
    names = list(scope)
    names[len(leading) : len(leading)] = ["x", *(f"p[{j}]" for j in range(parameters))]
    entry = eval(
        f"lambda x, p: f({', '.join(names)}) * 1.0", scope | {"f": function}
    )  # no text of the user's
    point = numba.types.UniTuple(numba.float64, rows[0]) if rows else numba.float64
    arguments = point, numba.types.UniTuple(numba.float64, parameters)
    dispatcher = jit(entry)
    dispatcher.compile(arguments)
    return dispatcher.overloads[arguments]


def _wrapper(symbol: str, count: int) -> str:
    """`tightfit.point`, which turns the status of a numba function into NaN."""
    numbers = ", ".join(f"double %a{k}" for k in range(count))
    return f"""
define [2 x double] @"tightfit.point"({numbers}) {{
  %result = alloca [2 x double]
  %exception = alloca ptr
  store [2 x double] zeroinitializer, ptr %result
  %status = call i32 @"{symbol}"(ptr %result, ptr %exception, {numbers})
  %failed = icmp ne i32 %status, 0
  %found = load [2 x double], ptr %result
  %value = select i1 %failed, [2 x double] [double {_NAN}, double {_NAN}], [2 x double] %found
  ret [2 x double] %value
}}
"""


def _strip(module: llvm.ModuleRef) -> None:
    """Leave `tightfit.point` and what it needs."""
    for value in [*module.functions, *module.global_variables]:
        if not value.is_declaration and value.name != "tightfit.point":
            value.linkage = "internal"
    machine = llvm.Target.from_default_triple().create_target_machine()
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    module.get_function("tightfit.point").linkage = "internal"


def compile_point(frozen: Frozen, rows: tuple[int, ...], parameters: int) -> tuple[str, bool]:
    """IR of `[2 x double] tightfit.point(predictors..., parameters...)`, and whether it is complex."""
    try:
        with warnings.catch_warnings(action="ignore"):
            try:
                result = _compile(frozen, rows, parameters, REAL_POWERS)
            except numba.TypingError:
                result = _compile(frozen, rows, parameters, WHOLE_POWERS)
    except Exception:  # numba has no one class for what it cannot compile
        raise Uncompilable("does not compile for single points without allocating") from None
    returned = result.signature.return_type
    if returned not in (numba.float64, numba.complex128):
        raise Uncompilable("does not return one number for one point")
    if result.library.has_dynamic_globals:
        raise Uncompilable("captures a large array or an address")
    text = result.library.get_llvm_str() + _wrapper(
        result.fndesc.llvm_func_name, sum(rows or (1,)) + parameters
    )
    module = llvm.parse_assembly(re.sub(r"\bnumba_gamma\b", "tgamma", text))
    _strip(module)
    for value in [*module.functions, *module.global_variables]:
        if value.is_declaration and not value.name.startswith("llvm.") and value.name not in LIBM:
            raise Uncompilable(f"needs {value.name} from the run-time library of Python or numba")
    text = re.sub(r"^(target |source_filename|; ModuleID).*\n", "", str(module), flags=re.MULTILINE)
    return text, returned == numba.complex128
