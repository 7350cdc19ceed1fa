"""Less code for a microcontroller, where each operation on lanes is eight instructions. No result changes."""

import re

import llvmlite.binding as llvm

_SMALL = "minsize", "optsize"
_ATTRIBUTES = {  # by the start of a function's name, in place of `alwaysinline`
    r"tightfit\.(?:evaluate|elementary)": "noinline",  # one copy for every loop that needs it
    r"_ZN8tightfit6models": " ".join(_SMALL),  # the kernels of a guess
}
# Of the functions that are not inlined: the rare ones, and the sweep, whose sums do not fit registers anyway.
_SHRUNK = re.compile(r"_ZN8tightfit|careful|tightfit\.(?:guess|canonical|c_sweep)")


def compact(module: llvm.ModuleRef) -> llvm.ModuleRef:
    text = re.sub(r"\balign 64\b", "align 8", str(module))  # aligned lanes cost a register, and gain nothing
    text = text.replace("llvm.loop.unroll.full", "tightfit.unrolled")  # now the optimiser decides
    for start, attributes in _ATTRIBUTES.items():
        text = re.sub(rf'(?m)^(define [^@]*@"?{start}.*\)) #\d+', rf"\1 nounwind {attributes}", text)
    module = llvm.parse_assembly(text)
    for function in module.functions:
        if _SHRUNK.match(function.name) and b"noinline" in b" ".join(function.attributes):
            for attribute in _SMALL:
                function.add_function_attribute(attribute)
    return module
