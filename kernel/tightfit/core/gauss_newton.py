"""The iteration. Each `yield` waits for a sweep, which leaves the cost, b and B at `s.trial` in `s.there`."""

from collections.abc import Iterator

from ..jit.resumable import resumable
from .covariance import prepare_errors
from .differences import refine
from .expansion import expand, usable
from .joint import eliminate_for_step
from .kinks import straddle_kink
from .layout import Problem, Settings, State
from .likelihoods import review
from .newton import solve_newton
from .probing import probe
from .projection import project
from .significance import flat_cost
from .start import make_canonical
from .stopping import arrived, stalled
from .trust_region import choose_step, judge, reset


@resumable
def descend(s: State, problem: Problem, settings: Settings) -> Iterator[None]:
    """From the trial that was just swept, down to an optimum of the cost as it now is."""
    reset(s)
    while True:
        while not expand(s, settings):  # 4.27 about this point: L ≈ c − b·Δp + ½ Δp·B·Δp
            yield  # again: with better differences, a smaller robust scale, or by QR if a pivot is weak
        if not usable(s):
            return
        solve_newton(s, settings)  # B Δp = b over the free parameters, and the distance bᵗB⁻¹b
        while True:
            if arrived(s, settings) or stalled(s):
                return
            choose_step(s, settings)  # Δp if the trust region holds it, else a damped step
            yield
            while project(s, settings):  # a poor trial, with its linear parameters solved for
                yield
            if judge(s, settings):  # by the ratio of the fall in cost to that predicted
                break
            straddle_kink(s, settings)


@resumable
def maximise(s: State, problem: Problem, settings: Settings) -> Iterator[None]:
    """A whole fit, from the sweep at its start. What it leaves is for `verdict` to judge."""
    while True:
        yield from descend(s, problem, settings)
        if not usable(s):
            return
        if make_canonical(s, problem) or refine(s, settings) or review(s, problem):
            yield  # each changes what a sweep gives
            continue
        yield from probe(s, settings)  # nudge each doubtful parameter
        if not s.probe.escaped:
            break
    eliminate_for_step(s, problem)  # if this is one curve of a joint fit
    s.flat_cost = flat_cost(s, problem)
    yield from prepare_errors(s, settings)  # B, or H of 4.29, whose inverse is the covariance of 4.54
