"""The builtins of `bridge` and `method`, through the cache of object code."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from ...compiler.linker import link
from ...compiler.machine import builtin
from ...compiler.programs import loaded
from ...compiler.recipe import Recipe

PLUGS = {
    "python_fit": "fitting.calls.bridge:python_fit",
    "python_method": "fitting.calls.method:python_method",
    "watcher": "fitting.calls.bridge:watcher",
}


class Builtins(NamedTuple):
    fit: Callable[..., Any]
    bind: Callable[[Any], Callable[..., Any]]  # makes `Fitter.fit` of a `Method`
    watcher: int  # an address


@cache
def builtins(parameters: int, channels: int) -> Builtins:
    """They call the solver by its address, so every kind of fit shares them."""
    sizes = Recipe(parameters, channels=channels).sizes()
    code = loaded(("builtins", parameters, channels), tuple(PLUGS), lambda: link([], PLUGS, sizes, PLUGS))
    return Builtins(
        builtin(code["python_fit"])(None), builtin(code["python_method"], keywords=True), code["watcher"]
    )
