"""Among starts that give one curve, that which suits the ties. The search itself knows nothing of them."""

from math import pi

from ...core import plugs
from ...core.bounds import clip
from ...core.layout import Problem
from ...core.matrices import has
from ...core.plugs import call_tie, new_vector
from ...core.precision import TINY
from ...core.ties import introduce
from ...jit.kernels import kernel, outlined
from ...jit.lanes import copysign, greater, lesser
from ...jit.linking import only_if
from ...jit.memory import Pointer, copy
from ..forms import Guess
from . import form
from .canonical import trade
from .form import akin, baseline, in_model, parameters
from .units import conversion

ROUNDS = 4
CLEARLY = 0.5  # of the misfit, so that noise does not upset the usual order


@only_if("tied")
@kernel
def arrange(s: Guess, problem: Problem, start: Pointer) -> None:
    """Let parts that are akin trade their features, and a wave change its sign, as long as that helps."""
    other, least = new_vector(), _misfit(s, problem, start)
    for _ in range(ROUNDS):
        for first in range(baseline()):
            for second in range(first, baseline()):
                copy(plugs.parameters(), start, other)
                if second > first and akin(first, second):
                    trade(other, first, second)
                elif second == first and has(form.waves(), first):
                    other[first], other[first + 2] = (
                        -start[first],
                        start[first + 2] - copysign(pi, start[first + 2]),
                    )
                else:
                    continue
                misfit = _misfit(s, problem, other)
                if misfit < CLEARLY * least - 1e-6:
                    least = misfit
                    copy(plugs.parameters(), other, start)


@outlined
def _misfit(s: Guess, problem: Problem, guessed: Pointer) -> float:
    """How far the fit would begin from these values: a place by its part's width, the rest by their sizes."""
    settings, p, slopes, total = problem.settings, new_vector(), new_vector(), 0.0
    for k in range(plugs.parameters()):
        p[k] = settings.default[k] if has(settings.kept, k) else clip(settings, k, guessed[k])
    introduce(problem, settings.kept, p)
    for j in range(parameters()):
        k = in_model(j)
        value = call_tie(problem.tie, problem.tie_constants, p, k, slopes) if has(settings.tied, k) else p[k]
        scale = abs(value) + abs(guessed[k])
        if has(form.places(), j):
            scale = 4.0 * abs(guessed[k + 1]) if has(form.lengths(), j + 1) else conversion(s, j)[1]
        elif j >= baseline():
            scale += 0.1 * conversion(s, j)[1]
        miss = (value - guessed[k]) / greater(scale, TINY)
        total += lesser(miss * miss, 100.0) if miss == miss else 100.0
    return total
