"""Less code for a microcontroller, where each operation on lanes is eight instructions. No result changes."""

import re

import llvmlite.binding as llvm

_SMALL = "minsize", "optsize"
_ATTRIBUTES = {  # by the start of a function's name, in place of `alwaysinline`
    r"tightfit\.(?:evaluate|elementary)": "noinline",  # one copy for every loop that needs it
    r"_ZN8tightfit6models": " ".join(_SMALL),  # the kernels of a guess
}
_RARE = re.compile(r"_ZN8tightfit|careful|tightfit\.(?:guess|canonical)")  # of those that are not inlined


def compact(module: llvm.ModuleRef) -> llvm.ModuleRef:
    text = re.sub(r"\balign 64\b", "align 8", str(module))  # aligned lanes cost a register, and gain nothing
    for start, attributes in _ATTRIBUTES.items():
        text = re.sub(rf'(?m)^(define [^@]*@"?{start}.*\)) #\d+', rf"\1 nounwind {attributes}", text)
    module = llvm.parse_assembly(text, llvm.create_context())
    for function in module.functions:
        if _RARE.match(function.name) and b"noinline" in b" ".join(function.attributes):
            for attribute in _SMALL:
                function.add_function_attribute(attribute)
    return module
