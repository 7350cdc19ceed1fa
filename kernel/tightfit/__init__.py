"""Maximum-likelihood fitting in microseconds, from a plain NumPy function."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

if sys.maxsize < 2**32 or sys.implementation.name != "cpython":
    raise ImportError(
        "tightfit needs a 64-bit CPython. To fit on a 32-bit processor, run Fitter.export on a 64-bit "
        'computer, with target="c", and call the exported code: see docs/firmware.md'
    )

from .api.fitter import Fitter
from .api.once import fit
from .api.result import FitError, Result
from .core.status import Status
from .version import __version__ as __version__

if TYPE_CHECKING:
    from . import adapters, models
    from .adapters import curve_fit
    from .api.joint import Curve, fit_joint
    from .api.loading import load
    from .api.verification import verify

__all__ = [
    "Curve",
    "FitError",
    "Fitter",
    "Result",
    "Status",
    "adapters",
    "curve_fit",
    "fit",
    "fit_joint",
    "load",
    "models",
    "verify",
]

_LAZY = {  # imported when first used: a module, or "module:name"
    "adapters": "adapters",
    "curve_fit": "adapters:curve_fit",
    "Curve": "api.joint:Curve",
    "fit_joint": "api.joint:fit_joint",
    "load": "api.loading:load",
    "models": "models",
    "verify": "api.verification:verify",
}


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'tightfit' has no attribute {name!r}")
    path, _, member = _LAZY[name].partition(":")
    module = importlib.import_module(f".{path}", __name__)
    found = globals()[name] = getattr(module, member) if member else module
    return found
