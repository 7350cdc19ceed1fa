"""Join pieces into one module, give it its sizes, and optimise it for a processor."""

from collections.abc import Iterable, Mapping

import llvmlite.binding as llvm

from ..jit.records import SET_WORDS, places
from .machine import Target, host
from .pieces import elementary, hide, piece

INLINED = "prepare", "evaluate", "remember", "multiply", "elementary.", "if."  # by the start of their names
MOST_UNROLLED = 32  # parameters. With more, unrolled sums are slow to compile and no quicker to run


def link(
    parts: Iterable[bytes | str],
    plugs: Mapping[str, str | None],
    sizes: Mapping[str, int],
    public: Iterable[str],
) -> llvm.ModuleRef:
    """A module that offers the `public` functions, from parts that are bitcode or IR.

    What they leave undefined comes from `plugs`: the path of a kernel, or None for a function that gives 0.
    """
    names = {f"tightfit.{name}" for name in public}
    module = llvm.parse_assembly(_constants(sizes))
    for part in parts:
        module.link_in(_parse(part))
    while missing := _undefined(module, names):
        name = min(missing)
        plug = name.removeprefix("tightfit.")
        if plug.startswith("elementary."):
            part = elementary(plug)
        else:
            path = _optional(plug, sizes) if plug.startswith("if.") else plugs[plug]
            part = piece(path, plug) if path else _stub(module.get_function(name))
        module.link_in(_parse(part))
    for function in module.functions:
        plug = function.name.removeprefix("tightfit.")
        if function.name.startswith("tightfit.") and plug.startswith(INLINED):
            function.add_function_attribute("alwaysinline")
        if not function.is_declaration:
            function.add_function_attribute("nounwind")
    hide(module, names)
    if sizes["parameters"] > MOST_UNROLLED:  # LLVM still unrolls the loops that are short
        return _parse(str(module).replace("llvm.loop.unroll.full", "llvm.loop.mustprogress"))
    return module


def _optional(plug: str, sizes: Mapping[str, int]) -> str | None:
    """The path of a kernel under `jit.linking.only_if`, if this fit has its option."""
    _, option, path = plug.split(".", 2)
    return path if sizes[option] else None


def _parse(part: bytes | str) -> llvm.ModuleRef:
    """In LLVM's global context. The garbage collector could free another before its modules."""
    module = llvm.parse_bitcode(part) if isinstance(part, bytes) else llvm.parse_assembly(part)
    module.triple = module.data_layout = ""
    return module


def _undefined(module: llvm.ModuleRef, wanted: set[str]) -> set[str]:
    functions = {function.name: function.is_declaration for function in module.functions}
    return {
        name
        for name in wanted | functions.keys()
        if name.startswith("tightfit.") and functions.get(name, True)
    }


def _stub(declaration: llvm.ValueRef) -> str:
    returned, _, arguments = str(declaration.global_value_type).partition(" (")
    value = "" if returned == "void" else "zeroinitializer"
    return f'define {returned} @"{declaration.name}"({arguments} {{ ret {returned} {value} }}'


def _constants(sizes: Mapping[str, int]) -> str:
    values = {**sizes, **places(sizes["parameters"])}
    return "\n".join(
        f'@"tightfit.{name}" = constant i{64 * SET_WORDS} {value}' for name, value in values.items()
    )


def optimise(module: llvm.ModuleRef, target: Target) -> llvm.ModuleRef:
    if not target.fused:  # a product and a sum, rather than a slow emulation
        module = _parse(str(module).replace("@llvm.fma.", "@llvm.fmuladd."))
    machine = target.machine()
    module.triple, module.data_layout = target.triple, str(machine.target_data)
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization = options.loop_interleaving = options.slp_vectorization = False
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    return module


def loadable(module: llvm.ModuleRef) -> bytes:
    """Object code for `machine.load`.

    The loader reserves one block of memory, so that 32-bit offsets reach everywhere, but forgets the table
    of external addresses. One writable word makes it reserve a page, which holds that too.
    """
    module.link_in(_parse("@room = global i64 1"))
    return host().machine().emit_object(optimise(module, host()))
