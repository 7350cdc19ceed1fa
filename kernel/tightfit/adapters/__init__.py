"""tightfit behind the interfaces of SciPy, Bluesky and xarray. Importing this imports none of them."""

from .live import LiveModel, LiveResult
from .scipy_fit import curve_fit
from .stacks import fit_stack

__all__ = ["LiveModel", "LiveResult", "curve_fit", "fit_stack"]
