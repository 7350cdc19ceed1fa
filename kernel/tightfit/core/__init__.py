"""Compiled code that never allocates. Four building blocks are public, for Python and for `@njit` code.

They are imported when first used, since a fit that is in the cache has no need of numba.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .differences import central_differences
    from .inversion import invert
    from .rotation import diagonalize, rotation_angle

__all__ = ["central_differences", "diagonalize", "invert", "rotation_angle"]

_HOMES = dict(zip(__all__, ["differences", "rotation", "inversion", "rotation"], strict=True))


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tightfit.core' has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
