"""The machine code of a fit in this process: a solver, which many models share, and a model's own sweep."""

import ctypes
import threading
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from .cache import fetch
from .front import Model
from .linker import link, loadable
from .machine import host, load
from .recipe import Recipe

SOLVER, SWEEP = (
    ("begin", "iterate", "report", "tabulate", "solve", "run"),
    ("sweep", "block"),
)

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


class Solver:
    """`solve` and `run` are addresses. The others take the addresses of records."""

    def __init__(self, recipe: Recipe) -> None:
        code = loaded(("solver", recipe), SOLVER, lambda: link([], recipe.plugs(), recipe.sizes(), SOLVER))
        self.solve, self.run = code["solve"], code["run"]
        self.begin = c_function(code["begin"], 3)
        self.iterate = c_function(code["iterate"], 2)
        self.tabulate = c_function(code["tabulate"], 2)
        self.report = c_function(code["report"], 3)


solver = cache(Solver)


def sweeper(model: Model | None, recipe: Recipe) -> dict[str, int]:
    """The addresses of `sweep` and `block`, for a compiled model or else for the table."""

    def module() -> llvm.ModuleRef:
        if model is None:
            return link([], recipe.plugs(), recipe.sizes(), SWEEP)
        emitted = model.emit(recipe.central, recipe.channels, host().group)
        return link([emitted.ir], recipe.plugs(), recipe.sizes(emitted.shape), SWEEP)

    return loaded(("sweep", model and model.key, recipe[:4]), SWEEP, module)


@cache
def principal_axes() -> Any:
    """`core.rotation.principal_axes`, without the seconds that numba would take in each process."""
    name = "principal_axes"
    code = loaded(name, (name,), lambda: link([], {name: f"core.rotation:{name}"}, {"parameters": 1}, [name]))
    return ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_void_p] * 3, ctypes.c_int64)(code[name])


def c_function(address: int, arguments: int) -> Any:
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)
