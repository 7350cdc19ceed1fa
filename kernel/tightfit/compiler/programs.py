"""The machine code of a fit in this process: a solver, which many models share, and a model's own sweep."""

import ctypes
import threading
from collections.abc import Callable, Hashable, Mapping
from functools import cache
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from ..core.precision import FIRST_STEP
from ..jit import UNCOMPILED
from ..jit.uncompiled import Program, functions
from .cache import fetch
from .front import Model
from .linker import link, loadable
from .machine import host, load
from .pieces import resolve
from .recipe import PLUGS, Recipe, Shape

SOLVER, SWEEP = ("run", "solve", "tabulate"), ("sweep", "block")

_lock = threading.RLock()
_loaded: dict[Hashable, dict[str, int]] = {}


def loaded(key: Hashable, names: tuple[str, ...], module: Callable[[], llvm.ModuleRef]) -> dict[str, int]:
    """The addresses of functions: in memory, else on disk, else compiled now."""
    addresses = _loaded.get(key)
    if addresses is None:
        with _lock:
            if key not in _loaded:
                _loaded[key] = load(fetch((key, host()), lambda: loadable(module())), names)
            addresses = _loaded[key]
    return addresses


def entries(
    key: Hashable,
    plugs: Mapping[str, str | None],
    sizes: Mapping[str, int],
    names: tuple[str, ...] = (),
) -> dict[str, int]:
    """The addresses of kernels that need no model: those named, or else all the plugs."""
    names = names or tuple(plugs)
    if UNCOMPILED:
        program = Program({name: path and resolve(f"tightfit.{path}") for name, path in plugs.items()}, sizes)
        return {name: program.address(name) for name in names}
    return loaded(key, names, lambda: link([], plugs, sizes, names))


def c_function(address: int, *arguments: Any, returns: Any = None, gil: bool = True) -> Any:
    """One that keeps the GIL raises any exception that the function leaves."""
    if UNCOMPILED:
        return functions[address]
    return (ctypes.PYFUNCTYPE if gil else ctypes.CFUNCTYPE)(returns, *arguments)(address)


class Solver:
    """`solve` and `run` are addresses. `call` is `run` for Python, and like `tabulate` takes addresses."""

    def __init__(self, recipe: Recipe) -> None:
        code = entries(("solver", recipe), recipe.plugs, recipe.sizes(), SOLVER)
        self.solve, self.run = code["solve"], code["run"]
        self.call = c_function(code["run"], *[ctypes.c_void_p] * 3)
        self.tabulate = c_function(code["tabulate"], *[ctypes.c_void_p] * 2)


solver = cache(Solver)


def sweeper(model: Model | None, recipe: Recipe) -> dict[str, int]:
    """The addresses of `sweep` and `block`, for a compiled model or else for the table."""
    key = "sweep", model and model.key, recipe[:4]
    if model is None:
        return entries(key, PLUGS, recipe.sizes(), SWEEP)

    def module() -> llvm.ModuleRef:
        emitted = model.emit(recipe.central, recipe.channels, host().group)
        return link([emitted.ir], PLUGS, recipe.sizes(emitted.shape), SWEEP)

    return loaded(key, SWEEP, module)


def tie(formulas: Model) -> int:
    """The address of `core.ties.tie` for these formulas."""
    recipe = Recipe(len(formulas.names))
    if UNCOMPILED:
        plugs = {"tie": resolve("tightfit.core.ties:tie"), **_in_python(formulas)}
        return Program(plugs, recipe.sizes(Shape(recipe.parameters))).address("tie")

    def module() -> llvm.ModuleRef:
        emitted = formulas.emit(False, 1, 1)
        return link([emitted.ir], PLUGS, recipe.sizes(emitted.shape), ["tie"])

    return loaded(("tie", formulas.key), ("tie",), module)["tie"]


def _in_python(model: Model) -> dict[str, Any]:
    """The plugs of a model of one point, for a debugger."""
    n = len(model.names)

    def evaluate(hoisted: Any, x: Any, *others: Any) -> None:
        values, point, out = hoisted.array(0, n), x.array(0, 1), others[-1]
        out[0] = model.function(point, *values)[0]
        for j, step in enumerate(np.diag(FIRST_STEP * np.where(values, values, 1))):
            out[1 + j] = (model.function(point, *values + step) - model.function(point, *values - step))[
                0
            ] / (2 * step[j])

    return {
        "prepare": lambda p, *others: np.copyto(others[-1].array(0, n), p.array(0, n)),
        "evaluate": evaluate,
    }


@cache
def principal_axes() -> Any:
    """`core.rotation.principal_axes`, without the seconds that numba would take in each process."""
    (address,) = entries("axes", {"axes": "core.rotation:principal_axes"}, {"parameters": 1}).values()
    return c_function(address, *[ctypes.c_void_p] * 3, ctypes.c_int64, returns=ctypes.c_double)
