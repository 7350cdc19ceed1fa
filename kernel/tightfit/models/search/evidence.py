"""Whether what a search has found is more than it would find in noise."""

from math import inf

from ...core.matrices import at, factorise, forward, has
from ...core.plugs import channels, new_triangle, new_vector
from ...core.precision import TINY
from ...jit.kernels import kernel, outlined
from ...jit.lanes import fma, greater, lesser, sqrt
from ..forms import Guess
from . import form
from .form import baseline, firsts, members, parameters, second
from .on_lanes import SLIGHT, whole
from .units import leeway, rows
from .waves import band, is_damped

RARITY = 150.0  # noise is to pass once in so many searches
PROMINENT = 60.0  # in variances: about twice the gain that noise reaches in any search
BLUR = 0.01  # how far bins may distort a curve, as a share of its amplitude


@kernel
def chances(s: Guess, first: int) -> float:
    """The number of independent tries that the search for a part amounts to. The factors are measured."""
    searched = False
    for j in range(baseline()):
        searched |= has(members(first) & ~form.linear(), j) and leeway(s, j, -inf, inf) > 0
    center = first + channels()
    sites = s.points * leeway(s, center, 0.0, 1.0) * (leeway(s, center + 1, 0.0, 1.0) if second() else 1.0)
    if not searched:
        return 1.0
    if has(form.waves(), first):
        low, high = band(s, first)
        return 2 + (high - low) * (9.0 if is_damped(first) else 3.0)
    if has(form.decays() | form.powers(), first):
        return 5.0 if has(form.anchored(), first) else 3.0
    if has(form.steps(), first):
        return 2 + 3 * sqrt(sqrt(sites))
    if has(form.peaks(), first):
        return 2 + sites * (0.5 if members(first) >> center + (4 if second() else 2) == 0 else 2.0)
    return 2 + sites * (60.0 if has(form.pulses(), first) else 5.0)


@kernel
def _dof(s: Guess) -> float:
    return greater(lesser(s.points, whole(rows(s))) * channels() - whole(parameters()), 1.0)


@kernel
def noise_gain(s: Guess, tries: float) -> float:
    """The gain, in variances, that noise seldom reaches in so many tries.

    Twice the logarithm of the likelihood ratio is z² if the noise is known, and dof log(1 + z²/dof) if not.
    """
    root = RARITY * tries
    for _ in range(6):
        root = sqrt(root)
    ratio = 64 * (root - 1 / root)  # 2 log, as 2 sinh of a 64th of it
    t = 0.0 if s.problem.settings.absolute else ratio / _dof(s)
    return ratio * (1 + t / 2 * (1 + t / 3 * (1 + t / 4 * (1 + t / 3))))


@kernel
def noise_variance(s: Guess, cost: float) -> float:
    return s.problem.settings.unit / (s.height * s.height) if s.problem.settings.absolute else cost / _dof(s)


@outlined
def prominent(s: Guess, cost: float) -> bool:
    """Whether each part of the last fit has an amplitude that is many times its error, as Wald would ask."""
    n, factor, axis = parameters(), new_triangle(), new_vector()
    tallest, faint, first = 0.0, firsts(), 0
    for j in range(n):
        factor[at(j, j)] = fma(s.here.curvature[at(j, j)], 1 + SLIGHT, TINY)
        tallest = greater(abs(s.point[j]), tallest) if has(firsts(), j) else tallest
    factorise(n, s.here.curvature, 0, 0.0, factor)
    variance = greater(noise_variance(s, cost), cost / _dof(s))
    variance += BLUR * BLUR * tallest * tallest * s.weight / whole(rows(s))
    for j in range(baseline()):
        first = j if has(firsts(), j) else first
        if has(form.linear(), j):
            for k in range(n):
                axis[k] = 1.0 if k == j else 0.0
            if s.point[j] * s.point[j] > PROMINENT * variance * forward(n, factor, axis):
                faint &= ~members(first)
    return not faint
