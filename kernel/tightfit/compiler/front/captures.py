"""What a function takes from outside itself: its globals and the variables of its closure."""

import builtins
import dis
import sys
from contextlib import suppress
from functools import lru_cache
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

_LIBRARIES = frozenset(["numpy", "scipy", "numba", *sys.stdlib_module_names]) - {"__main__"}


def is_jitted(value: Any) -> bool:
    return (
        str(type(value).__module__).startswith("numba.") and callable(value) and not isinstance(value, type)
    )


def python_source(value: Any) -> Any:
    """The function behind `njit`, either `vectorize` or a ready model. Anything else is returned as it is."""
    if hasattr(type(value), "is_ready_model"):
        return value.function
    if is_jitted(value):
        return getattr(getattr(value, "_dispatcher", value), "py_func", value)
    return python_source(value.pyfunc) if type(value).__name__ == "vectorize" else value


def is_library(value: Any) -> bool:
    """Whether a module, a class or a function belongs to Python, the numerical libraries or the tracer."""
    home = value.__name__ if isinstance(value, ModuleType) else str(value.__module__)
    return home.partition(".")[0] in _LIBRARIES or home.startswith("tightfit.compiler.")


def is_users(value: Any) -> bool:
    return type(value) is FunctionType and not is_library(value)


@lru_cache(maxsize=1024)
def names_used(code: CodeType) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The globals and the attributes that some code names, with those of the functions inside it."""
    steps = list(dis.get_instructions(code))
    names = [step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "STORE_GLOBAL")]
    attributes = [step.argval for step in steps if step.opname in ("LOAD_ATTR", "STORE_ATTR")]
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            names += names_used(inner)[0]
            attributes += names_used(inner)[1]
    return tuple(dict.fromkeys(names)), tuple(dict.fromkeys(attributes))


def captured(function: FunctionType) -> dict[str, Any]:
    code, scope = function.__code__, function.__globals__
    values = {name: scope[name] for name in names_used(code)[0] if name in scope}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # a variable that was never assigned
            values[name] = cell.cell_contents
    return values


def with_captured(function: FunctionType, values: dict[str, Any]) -> FunctionType:
    """A copy of a function that captures other values. The original is left alone."""
    code = function.__code__
    scope = {"__name__": function.__module__, "__builtins__": builtins, **values}
    cells = tuple(CellType(values[name]) if name in values else CellType() for name in code.co_freevars)
    copy = FunctionType(code, scope, function.__name__, function.__defaults__, cells)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy
