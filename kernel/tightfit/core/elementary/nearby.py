"""Functions at a node of central differences, by a short series about their known central value.

Each series is good to rounding. Further out, the function is worked out afresh.
"""

from ...jit.kernels import kernel, outlined
from ...jit.lanes import Lanes, fma, rarely, where
from .exponential import exp


@outlined
def _exp_afresh(x: Lanes) -> Lanes:
    return exp(x)


@kernel
def exp_near(x: Lanes, origin: Lanes, known: Lanes) -> Lanes:
    """exp x, where exp(origin) is known."""
    d = x - origin
    series = fma(fma(fma(fma(fma(d, 1 / 720, 1 / 120), d, 1 / 24), d, 1 / 6), d, 0.5), d, 1.0)
    y, far = known * fma(series, d, 1.0), ~(abs(d) < 1 / 64)
    return where(far, _exp_afresh(x), y) if rarely(far) else y


@kernel
def reciprocal_near(x: Lanes, known: Lanes) -> Lanes:
    """1/x, where the reciprocal of a number close by is known."""
    e = fma(-x, known, 1.0)
    y, far = fma(known, fma(fma(fma(e, e, e), e, e), e, e), known), ~(abs(e) < 2.0**-11)
    return where(far, 1.0 / x, y) if rarely(far) else y
