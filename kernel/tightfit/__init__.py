"""Maximum-likelihood fitting in microseconds, from a plain NumPy function."""

import importlib
from typing import TYPE_CHECKING, Any

from .api.fitter import Fitter, fit
from .api.result import FitError, Result
from .core.status import Status

if TYPE_CHECKING:
    from . import models

__all__ = ["FitError", "Fitter", "Result", "Status", "fit", "models"]

_LAZY = {"models": "models"}  # imported when first used: a module, or "module:name"


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'tightfit' has no attribute {name!r}")
    path, _, member = _LAZY[name].partition(":")
    module = importlib.import_module(f".{path}", __name__)
    found = globals()[name] = getattr(module, member) if member else module
    return found
