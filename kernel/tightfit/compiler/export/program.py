"""A whole fit as one module that needs nothing from Python: solver, sweep, guess and read-only data."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import llvmlite.binding as llvm
import numpy as np

from ...core import layout
from ...jit import records
from ..front import Model
from ..linker import link
from ..recipe import PLUGS, Recipe
from ..routines import Routine
from .targets import Platform

CALLS = "fit", "begin", "step", "result"
ENTRIES = {name: f"compiler.export.entry:{name}" for name in ("c_begin", "c_step", "c_result", "c_sweep")}

# The calls of the header, in C's own types. `step` and the others stay apart, and so do their stack frames.
_CALLS = """
declare void @tightfit.c_begin(ptr, ptr, ptr, i64, ptr)
declare i1 @tightfit.c_step(ptr, ptr, ptr)
declare i64 @tightfit.c_result(ptr, ptr)

define void @tightfit.C.begin(ptr %state, ptr %x, ptr %y, i64 %count, ptr %start) noinline {{
  call void @tightfit.c_begin(ptr %state, ptr %x, ptr %y, i64 %count, ptr %start)
  ret void
}}
define i32 @tightfit.C.step(ptr %state, ptr %x, ptr %y) noinline {{
  %going = call i1 @tightfit.c_step(ptr %state, ptr %x, ptr %y)
  %int = zext i1 %going to i32
  ret i32 %int
}}
define i32 @tightfit.C.result(ptr %state, ptr %result) noinline {{
  %status = call i64 @tightfit.c_result(ptr %state, ptr %result)
  %int = trunc i64 %status to i32
  ret i32 %int
}}
define i32 @tightfit.C.fit(ptr %x, ptr %y, i64 %count, ptr %start, ptr %result) {{
entry:
  %state = alloca [{slots} x double], align 64
  call void @tightfit.C.begin(ptr %state, ptr %x, ptr %y, i64 %count, ptr %start)
  br label %loop
loop:
  %going = call i32 @tightfit.C.step(ptr %state, ptr %x, ptr %y)
  %over = icmp eq i32 %going, 0
  br i1 %over, label %done, label %loop
done:
  %status = call i32 @tightfit.C.result(ptr %state, ptr %result)
  ret i32 %status
}}
"""


class Program(NamedTuple):
    model: Model
    recipe: Recipe
    routines: tuple[Routine, ...]
    arrays: Mapping[str, np.ndarray]  # by the fields of a Problem that point to them
    predictors: int
    points: int | None  # the only number of points that it takes, if the arrays tie it to one
    workspace: int
    one_sigma: bool  # whether one σ, or a covariance, was given for all points
    ties: Model | None

    @property
    def no_start(self) -> str:
        guessed = any(each.plug == "guess" for each in self.routines)
        return "the model's guess" if guessed else "the defaults listed above"

    @property
    def state_slots(self) -> int:
        return records.slots(layout.State, self.recipe.parameters) + 1 + self.workspace

    def module(self, name: str, platform: Platform) -> llvm.ModuleRef:
        """It offers `name`_fit and the other `CALLS`."""
        recipe, parts = self.recipe, self._parts(platform.target.group)
        code = {"sweep": "c_sweep", "block": "block"}
        code |= {"source": "source"} if recipe.rewrites else {}
        code |= {"tie": "tie"} if self.ties else {}
        code |= {routine.plug: routine.plug for routine in self.routines}
        calls = _CALLS.format(slots=self.state_slots)
        public = [f"C.{call}" for call in CALLS]
        module = link([*parts, calls, self._describe(code)], PLUGS | ENTRIES, recipe.sizes(), public)
        for plug in code.values():
            module.get_function(f"tightfit.{plug}").add_function_attribute("noinline")
        for plug in "describe", "sweep":
            module.get_function(f"tightfit.{plug}").add_function_attribute("alwaysinline")
        for function in module.functions:
            function.add_function_attribute("noredzone")  # so that the frames are all the stack
        _rename(module, name)
        return module

    def _parts(self, group: int) -> Iterable[bytes]:
        """Each has its own sizes and plugs. With correlated noise the model fills the table that is swept."""
        recipe = self.recipe
        emitted = self.model.emit(recipe.central, recipe.channels, group)
        own = link([emitted.ir], PLUGS, recipe.sizes(emitted.shape), ["sweep", "block"])
        if recipe.rewrites:
            own.get_function("tightfit.block").name = "tightfit.source"
            own.get_function("tightfit.sweep").linkage = "internal"
            yield link([], PLUGS, recipe.sizes(), ["sweep", "block"]).as_bitcode()
        yield own.as_bitcode()
        if self.ties:
            formulas = self.ties.emit(False, 1, 1)
            yield link(
                [formulas.ir], PLUGS, Recipe(recipe.parameters).sizes(formulas.shape), ["tie"]
            ).as_bitcode()
        for routine in self.routines:
            module = link([routine.bitcode()], {}, recipe.sizes(), [routine.plug])
            _check_alone(module, routine.plug)
            yield module.as_bitcode()

    def _describe(self, code: Mapping[str, str]) -> str:
        lines, stores = [], []
        values = {"count": f"i64 {-1 if self.points is None else self.points}"}
        for field, array in self.arrays.items():
            text = "\\" + array.astype("<f8").tobytes().hex("\\")
            lines.append(f'@{field} = internal constant [{array.nbytes} x i8] c"{text}", align 8')
            values[field] = f"ptr @{field}"
        for field, plug in code.items():
            lines.append(f"declare void @tightfit.{plug}()")
            values[field] = f"i64 ptrtoint (ptr @tightfit.{plug} to i64)"
        for field, offset in records.offsets(layout.Problem, self.recipe.parameters).items():
            blank = "i64 0" if layout.Problem.__annotations__[field] is int else "ptr null"
            stores.append(f"%{field} = getelementptr double, ptr %problem, i64 {offset}")
            stores.append(f"store {values.get(field, blank)}, ptr %{field}, align 8")
        return "\n".join([*lines, "define void @tightfit.describe(ptr %problem) {", *stores, "ret void }"])


def _check_alone(module: llvm.ModuleRef, plug: str) -> None:
    for symbol in [*module.functions, *module.global_variables]:
        if symbol.name.startswith("numba.dynamic.globals"):
            raise TypeError(f"the model's {plug} captures a large array or an address, which C cannot reach")
        if symbol.is_declaration and re.match(r"_?(numba|NRT|Py|npy)", symbol.name):
            raise TypeError(
                f"the model's {plug} needs {symbol.name} from Python or numba, which C cannot reach"
            )


def _rename(module: llvm.ModuleRef, name: str) -> None:
    """Numba's symbols hold counters that depend on what else it has compiled. LLVM numbers equal names."""
    symbols = [
        symbol
        for symbol in [*module.functions, *module.global_variables]
        if not symbol.is_declaration and not symbol.name.startswith("llvm.")
    ]
    for k, symbol in enumerate(symbols):
        if symbol.name.startswith("tightfit.C."):
            symbol.name = f"{name}_{symbol.name.removeprefix('tightfit.C.')}"
        else:
            symbol.name = f"{name}.{_plain(symbol.name)}.{k}"


def _plain(symbol: str) -> str:
    """The last part of the name of one of our own functions, for debuggers and profiles."""
    if found := re.match(r"tightfit\.([a-z_]+)", symbol):
        return found[1]
    found = re.match(r"_ZN8tightfit\w*?\d([a-z_]+)B\d", symbol)
    return found[1].strip("_") if found else "local"
