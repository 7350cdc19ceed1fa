"""The plug `shape` of each model, under the names of its parts: "gaussian+lorentzian"."""

from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

from ...core.matrices import has
from ...jit.kernels import kernel
from ...jit.lanes import Lanes
from ...jit.memory import Pointer
from .. import curves
from ..forms import own_names
from ..ready import Ready
from . import on_lanes, resonances, waves
from .form import parameters

Shape = Callable[[int, Lanes, Lanes, Pointer], Lanes]
# Curves that are searched in other parameters than their own.
REPHRASED = {"sine": waves.wave, "damped_sine": waves.damped_wave, "resonator": resonances.resonance}


def __getattr__(names: str) -> Shape:
    if not all(isinstance(vars(curves).get(name), Ready) for name in names.split("+")):
        raise AttributeError(names)
    firsts: dict[str, int] = {}
    first = 0
    for name in names.split("+"):
        firsts[name] = firsts.get(name, 0) | 1 << first
        first += len(own_names(getattr(curves, name)))
    shape = _own(firsts.popitem()[0])
    for name, where in firsts.items():
        shape = _either(where, _own(name), shape)
    return shape


def _either(firsts: int, one: Shape, other: Shape) -> Shape:
    high, low = divmod(firsts, 2**63)  # numba's constants have one word

    @kernel
    def shape(first: int, u: Lanes, v: Lanes, p: Pointer) -> Lanes:
        chosen = has(low, first) if parameters() < 64 or first < 63 else has(high, first - 63)
        return one(first, u, v, p) if chosen else other(first, u, v, p)

    return shape


@cache
def _own(name: str) -> Shape:
    """The curve's own code with no offset, and with `on_lanes` for NumPy."""
    if name in REPHRASED:
        return REPHRASED[name]
    curve = getattr(curves, name).function
    quick = {"np": on_lanes, "erfcx": on_lanes.erfcx, "voigt_profile": on_lanes.voigt_profile}
    f: Any = kernel(FunctionType(curve.__code__, curve.__globals__ | quick))

    def of_two(first: int, u: Lanes, v: Lanes, p: Pointer) -> Lanes:
        return f(u, p[0], p[1], -0.0)

    def of_three(first: int, u: Lanes, v: Lanes, p: Pointer) -> Lanes:
        return f(u, p[0], p[1], p[2], -0.0)

    def of_four(first: int, u: Lanes, v: Lanes, p: Pointer) -> Lanes:
        return f(u, p[0], p[1], p[2], p[3], -0.0)

    def of_five(first: int, u: Lanes, v: Lanes, p: Pointer) -> Lanes:
        return f((u, v), p[0], p[1], p[2], p[3], p[4], -0.0)

    def of_six(first: int, u: Lanes, v: Lanes, p: Pointer) -> Lanes:
        return f((u, v), p[0], p[1], p[2], p[3], p[4], p[5], -0.0)

    return kernel((of_two, of_three, of_four, of_five, of_six)[len(own_names(curve)) - 2])
