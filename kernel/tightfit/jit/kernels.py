"""The `@kernel` decorator: numba's nopython compiler, stopped at LLVM IR.

Numba would optimise each function for this processor and make machine code of it at once. A kernel's IR
stays as it is until it is linked, into a fit by `tightfit.compiler` or into a user's `@njit` function by
numba. So it suits any target and may name sizes and functions that are known only then.

Numba's internals are used in this package, and nowhere in the core.
"""

import operator
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any, NamedTuple

import llvmlite.binding as llvm
from llvmlite import ir
from numba import types
from numba.core import cgutils, compiler
from numba.core.codegen import CPUCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.funcdesc import PythonFunctionDescriptor
from numba.core.lowering import Lower
from numba.core.registry import cpu_target
from numba.core.rewrites.static_getitem import RewriteConstGetitems
from numba.core.ssa import reconstruct_ssa
from numba.core.targetconfig import ConfigStack
from numba.core.typed_passes import PreLowerStripPhis, type_inference_stage
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from .sets import shift


class _Library(CPUCodeLibrary):
    """The IR of one function, neither optimised nor loaded, and without its callees until it is linked."""

    def __init__(self, name: str, attribute: str, unroll: bool) -> None:
        super().__init__(cpu_target.target_context.codegen(), name)
        self.attribute, self.unroll = attribute, unroll

    def add_ir_module(self, module: ir.Module) -> None:
        for function in module.functions:
            if not function.is_declaration:
                function.linkage = "linkonce_odr"
                function.attributes.add(self.attribute)
                _keep_copies_narrow(function)
                _mark_loops(function, self.unroll)
        self._final_module = llvm.parse_assembly(str(module))

    def add_linking_library(self, library: CPUCodeLibrary) -> None:
        self._linking_libraries.append(library)

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> llvm.ModuleRef:
        return _link(self._final_module.clone(), self._linking_libraries)


def _link(module: llvm.ModuleRef, libraries: list[CPUCodeLibrary]) -> llvm.ModuleRef:
    """Add each library once, and after all its callers: LLVM takes only what is already wanted."""
    found: dict[CPUCodeLibrary, llvm.ModuleRef] = {}

    def visit(library: CPUCodeLibrary) -> None:
        if library in found:
            return
        if isinstance(library, _Library):
            for callee in library._linking_libraries:
                visit(callee)
            found[library] = library._final_module
        else:
            found[library] = library._get_module_for_linking()

    for library in libraries:
        visit(library)
    for part in reversed(found.values()):
        module.link_in(part, preserve=True)
    return module


def _keep_copies_narrow(function: ir.Function) -> None:
    """LLVM would make `memcpy` of a loop, and its wide loads must wait for the narrow stores before them."""
    set.add(function.attributes, '"no-builtin-memcpy"')  # llvmlite knows only the attributes without quotes


def _mark_loops(function: ir.Function, unroll: bool) -> None:
    """Say of every loop whether to unroll it in full. A loop ends with a jump to an earlier block.

    One with no mark could inherit the request of a loop within it, and LLVM would then print a warning.
    """
    module, loops = function.module, dict[ir.Block, Any]()
    for block in function.blocks:
        loops[block] = None
        for target in [
            each for each in block.terminator.operands if isinstance(each, ir.Block) and each in loops
        ]:
            if loops[target] is None:
                loop = loops[target] = ir.MDValue(module, [], name=str(len(module.metadata)))
                loop.operands = loop, module.add_metadata(["llvm.loop.unroll.full" if unroll else "rolled"])
            block.terminator.set_metadata("llvm.loop", loops[target])


class _Remembering:
    """Numba's typing context with a memory, for numba tries every template each time that it meets a call.

    It serves one function only: typing also selects the code of an overload, for the flags then in force.
    """

    def __init__(self) -> None:
        self.signatures: dict[Any, Any] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(cpu_target.typing_context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        if getattr(function, "typing_key", None) is operator.lshift and (signature := shift(arguments)):
            return signature
        key = function, tuple(arguments), tuple(dict(keywords).items())
        if self.signatures.get(key) is None:
            self.signatures[key] = cpu_target.typing_context.resolve_function_type(
                function, arguments, keywords
            )
        return self.signatures[key]


class _Compiled(NamedTuple):
    signature: Any
    fndesc: PythonFunctionDescriptor
    library: _Library


def lower(function: Callable[..., Any], arguments: tuple[types.Type, ...], library: _Library) -> Any:
    flags = compiler.Flags()
    flags.nrt = False  # code that would allocate does not compile
    flags.error_model = "numpy"  # and no fastmath: checks for NaN stay real
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    if function.__module__.startswith("tightfit."):
        with ConfigStack().enter(flags):
            return _lower_plain(function, arguments, library, flags)
    flags.boundscheck = True  # a user's bad index ends the function
    contexts = cpu_target.typing_context, cpu_target.target_context
    return compiler.compile_extra(*contexts, function, arguments, None, flags, {}, library=library)


def _lower_plain(
    function: Callable[..., Any], arguments: tuple[types.Type, ...], library: _Library, flags: compiler.Flags
) -> _Compiled:
    """Only the passes that our own kernels need, in under half the time of numba's pipeline.

    So they may hold no inner function, comprehension, `with` or `raise`, and every branch must have types.
    Nothing counts references, so nothing needs to know when a variable dies.
    """
    context = compiler._make_subtarget(cpu_target.target_context, flags)
    code = compiler.run_frontend(function)
    indices = RewriteConstGetitems()
    for label, block in code.blocks.items():
        if indices.match(code, block, None, None):
            code.blocks[label] = indices.apply()
    code = reconstruct_ssa(code)
    variables, returned, calls, _ = type_inference_stage(_Remembering(), context, code, arguments, None)
    code = PreLowerStripPhis()._strip_phi_nodes(code)
    descriptor = PythonFunctionDescriptor.from_specialized_function(
        code, variables, returned, calls, context.mangler, inline=False, noalias=False, abi_tags=()
    )
    with context.push_code_library(library):
        Lower(context, library, descriptor, code).lower()
    return _Compiled(returned(*arguments), descriptor, library)


_compilers: dict[Callable[..., Any], Callable[[tuple[types.Type, ...]], Any]] = {}


def _register[F: Callable[..., Any]](function: F, attribute: str, unroll: bool) -> F:
    @cache
    def compiled(arguments: tuple[types.Type, ...]) -> Any:
        return lower(function, arguments, _Library(function.__name__, attribute, unroll))

    class Typing(AbstractTemplate):
        key = staticmethod(function)

        def generic(self, arguments: tuple[types.Type, ...], keywords: dict[str, Any]) -> Any:
            return compiled(tuple(map(types.unliteral, arguments))).signature

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        result = compiled(signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal_no_propagate(builder, result.fndesc, signature, values)[1]

    infer_global(function, types.Function(Typing))
    _compilers[function] = compiled
    return function


def kernel[F: Callable[..., Any]](function: F) -> F:
    """A function for compiled callers, inlined into them. It can neither allocate nor raise."""
    return _register(function, "alwaysinline", unroll=False)


def unrolled[F: Callable[..., Any]](function: F) -> F:
    """A kernel whose loops are unrolled. Their lengths must be constants by the time it is linked."""
    return _register(function, "alwaysinline", unroll=True)


def outlined[F: Callable[..., Any]](function: F) -> F:
    """A kernel that is called rather than inlined: it is rare, or large and used in several places."""
    return _register(function, "noinline", unroll=False)


def as_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel of a function that is not ours to register, and may be under `@njit`."""
    if function in _compilers:
        return function
    f = getattr(function, "py_func", function)
    return kernel(FunctionType(f.__code__, f.__globals__, f.__name__, f.__defaults__, f.__closure__))


@global_compiler_lock
def to_module(function: Callable[..., Any], arguments: tuple[types.Type, ...], symbol: str) -> llvm.ModuleRef:
    """A kernel and all that it calls, as an LLVM module that offers it to C under the name `symbol`."""
    context = cpu_target.target_context
    cpu_target.typing_context.refresh()
    context.refresh()
    result = _compilers[function](arguments)
    returned = result.signature.return_type
    is_void = returned == types.none
    kind = ir.FunctionType(
        ir.VoidType() if is_void else context.get_value_type(returned),
        [context.get_value_type(argument) for argument in arguments],
    )
    wrapper = cgutils.get_or_insert_function(context.create_module(symbol), kind, symbol)
    _keep_copies_narrow(wrapper)
    builder = ir.IRBuilder(wrapper.append_basic_block())
    _, value = context.call_internal_no_propagate(builder, result.fndesc, result.signature, wrapper.args)
    builder.ret_void() if is_void else builder.ret(value)
    return _link(llvm.parse_assembly(str(wrapper.module)), [result.library])
