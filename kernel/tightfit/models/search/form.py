"""The form of the model, which the linker fills in. Most are sets of parameters; a part goes by its first."""

from typing import Any

from numba.types import int64

from ...core.layout import BINOMIAL, CAUCHY, HUBER, POISSON
from ...core.matrices import has
from ...core.plugs import lane_pointer, likelihood
from ...jit.kernels import kernel
from ...jit.lanes import lanes
from ...jit.linking import only_if
from ...jit.memory import RecordType, allocator, constant, external, floats, set_constant
from ...jit.records import Members
from .. import forms


def _form(name: str) -> Any:
    return constant(f"form_{name}")


def _set(name: str) -> Any:
    return set_constant(f"form_{name}")


parameters = _form("parameters")  # of the model. A fit with ties may have more, which follow them
firsts, baseline, offset = _set("firsts"), _form("baseline"), _form("offset")
peaks, steps, pulses, resonances, decays, powers, waves = map(_set, forms.KINDS)
linear, places, widths, lengths, rates, positive, *_rare = map(_set, forms.ROLES)
fractions, bases, tails, asymmetries, angles, delays = _rare
others, own = _form("others"), _set("own")  # whether the user has a part, and its parameters
ordered = _form("ordered")
second = _set("second")  # those of the second axis, if there is one
anchored = _set("anchored")  # the parts whose shape depends on where x = 0 is
alone, bins = _form("alone"), _form("bins")  # whether there is one part on a constant

shape = external("tightfit.shape", lanes(int64, lanes, lanes, floats))  # of a part, at u and v
shared = only_if("form_baseline")  # for a kernel that is linked in once, however many kinds call it

equations_length = constant("Equations")
new_search = allocator(RecordType(forms.Guess), "Guess")
new_window = allocator(RecordType(forms.Window), "Window")
new_equations = allocator(RecordType(forms.Equations), "Equations")
new_sums = allocator(RecordType(forms.Equations, lanes), "Equations")
new_slopes, new_table = allocator(lane_pointer, "parameters"), allocator(floats, "form_table")


@kernel
def robust() -> bool:
    return likelihood() == HUBER or likelihood() == CAUCHY


@kernel
def counted() -> bool:
    return likelihood() == POISSON or likelihood() == BINOMIAL


@kernel
def skews() -> Members:
    return tails() | asymmetries()


@kernel
def members(first: int) -> Members:
    """The parameters of the part that begins there."""
    later = (firsts() | own() | 1 << baseline()) & -2 << first
    return (later & -later) - (1 << first)


@kernel
def akin(first: int, other: int) -> bool:
    """Whether two parts could trade their features."""
    pair, same = 1 << first | 1 << other, False
    for kind in (peaks(), steps(), pulses(), decays(), powers(), waves()):
        same |= kind & pair == pair
    return same


@kernel
def common(first: int, other: int, k: int) -> bool:
    """Whether two parts that are akin both have a parameter k, and mean the same by it."""
    both = has(members(first) >> first & members(other) >> other, k)
    return both and has(lengths(), first + k) == has(lengths(), other + k)


@kernel
def in_model(j: int) -> int:
    """The place of a parameter in the model, whose baseline may come before the last of the others."""
    if j >= baseline():
        return j - baseline() + offset()
    return j if j < offset() else j + parameters() - baseline()
