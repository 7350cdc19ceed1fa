"""Elementary functions of lanes, with the special values of NumPy.

They are good to 2 ulp; power, tanh, erf and erfc to 4; and those of Bessel, Faddeeva and Γ to about 1e-14.
They use IEEE operations alone, so every target with a fused multiply-add gives the same bits, and no lane
depends on another. The exception is the sine or cosine of more than 2³⁰, which comes from the C library.
"""

from .bessel import bessel_i, bessel_j
from .error_function import erf, erfc
from .exponential import exp, expm1, tanh
from .faddeeva import faddeeva
from .gamma import digamma, log_gamma
from .logarithm import log, log1p
from .nearby import exp_near, reciprocal_near
from .powers import power, power_and_log
from .quick import exp_cut
from .trigonometric import arctan, cos, sin

__all__ = [
    "arctan",
    "bessel_i",
    "bessel_j",
    "cos",
    "digamma",
    "erf",
    "erfc",
    "exp",
    "exp_cut",
    "exp_near",
    "expm1",
    "faddeeva",
    "log",
    "log1p",
    "log_gamma",
    "power",
    "power_and_log",
    "reciprocal_near",
    "sin",
    "tanh",
]
