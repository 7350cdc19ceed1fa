"""Runs the IR of a model by itself, with no solver around it."""

import ctypes
from functools import cache

import llvmlite.binding as llvm
import numpy as np

from tightfit.core import elementary
from tightfit.jit.kernels import to_module
from tightfit.jit.lanes import lanes

DRIVER = """
define void @run(ptr %hoisted, ptr %x, ptr %columns, i64 %count, i64 %i, i8 %bits, ptr %out) {
  %live = bitcast i8 %bits to <8 x i1>
  call void @"tightfit.evaluate"(ptr %hoisted, ptr %x, ptr %columns, ptr null, i64 %count, i64 %i,
                                 <8 x i1> %live, ptr %out)
  ret void
}
"""


def engine_for(module):
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine(
        cpu=llvm.get_host_cpu_name(), features=llvm.get_host_cpu_features().flatten(), opt=1, jit=True
    )
    module.verify()
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine


@cache
def load_elementary(name):
    symbol = f"tightfit.elementary.{name}"
    function = getattr(elementary, name)
    engine = engine_for(to_module(function, (lanes,) * function.__code__.co_argcount, symbol))
    llvm.add_symbol(symbol, engine.get_function_address(symbol))
    return engine


class Compiled:
    def __init__(self, model, central=False, channels=None):
        self.model, self.channels = model, channels or 1 + model.is_complex
        self.each = 1 + len(model.names) * (1 + central)
        self.emitted = model.emit(central, self.channels)
        for name in elementary.__all__:
            if f'"tightfit.elementary.{name}"' in self.emitted.ir:
                load_elementary(name)
        self.engine = engine_for(llvm.parse_assembly(self.emitted.ir + DRIVER))

    def call(self, name, *arguments):
        numbers = [a.ctypes.data if isinstance(a, np.ndarray) else a for a in arguments]
        ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * len(numbers))(self.engine.get_function_address(name))(
            *numbers
        )

    def __call__(self, x, values, above=(), below=()):
        """The outputs as rows, complex if there are two channels."""
        x, count = np.ascontiguousarray(x, float), np.shape(x)[-1]
        hoisted, blocks = np.full(self.emitted.shape.hoisted, np.nan), []
        vectors = [np.array(vector, float) for vector in (values, above, below)]
        self.call("tightfit.prepare", *vectors, self.model.constants, hoisted)
        for i in range(0, count, 8):
            blocks.append(np.full((self.channels, self.each, 8), 12345.0))
            self.call("run", hoisted, x, self.model.columns, count, i, 2 ** min(count - i, 8) - 1, blocks[-1])
        out = np.concatenate(blocks, axis=-1)[..., :count]
        return out[0] if self.channels == 1 else np.moveaxis(out, 0, -1).copy().view(complex)[..., 0]
