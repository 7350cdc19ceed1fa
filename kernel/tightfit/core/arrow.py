"""The rows of a joint fit: an `Outcome` and a `Block` for each curve.

A curve counts while its `standing` is positive. It is less by one for each time that the curve has failed
since it first counted, and has the other sign while the curve is left out.
"""

import math

from ..jit.kernels import kernel
from ..jit.lanes import fma, sqrt
from ..jit.memory import (
    Pointer,
    as_floats,
    as_words,
    assign,
    constant,
    copy,
    prefetch,
    present,
    shifted,
    zero_from,
)
from ..jit.records import WIDTH, Members
from .bounds import clip
from .driver import as_outcome
from .joint import as_block
from .layout import UNGIVEN, Block, Outcome, Settings
from .matrices import has
from .plugs import new_vector, outcome_length, parameters
from .shares import AFRESH, BARRED, BEST, SURVEY, Verdict
from .status import Cause, Status
from .verdict import refuse

AHEAD = 1024  # numbers
MOST_STRIKES = 3  # a curve that fails so often stays out

block_length, summed = constant("Block"), constant("Block.coupling")


@kernel
def _row(rows: Pointer, k: int) -> tuple[Outcome, Block]:
    """Rows are taken in order, and faster than the processor would fetch them by itself."""
    length = outcome_length() + block_length()
    first = shifted(rows, k * length)
    for i in range(0, min(length, AHEAD), WIDTH):
        prefetch(shifted(first, AHEAD + i))
    return as_outcome(first), as_block(shifted(first, outcome_length()))


@kernel
def aim(
    rows: Pointer,
    count: int,
    standing: Pointer,
    task: int,
    settings: Settings,
    shared: Pointer,
    given: Pointer,
    step: int,
    anchors: Pointer,
    starts: Pointer,
) -> None:
    """Start each curve where its optimum goes, to first order, as the shared parameters go to these values.

    An anchor has its values and coupling in the best pass so far. A survey gives a curve that is left out
    its given start, in case its failure came from poor shared values.
    """
    n = parameters()
    for k in range(count):
        (out, block), start, anchor = _row(rows, k), shifted(starts, k * n), shifted(anchors, k * n * (n + 1))
        if task & BEST:
            copy(n, out.values, anchor)
            copy(n * n, block.coupling, shifted(anchor, n))
        for j in range(n):
            if has(settings.shared, j):
                start[j] = shared[j] if task & (SURVEY | AFRESH) or standing[k] > 0.0 else math.nan
            elif standing[k] > 0.0 and not task & AFRESH:
                value = anchor[j]
                for m in range(n):
                    if has(settings.shared, m):
                        value = fma(anchor[(j + 1) * n + m], shared[m] - anchor[m], value)
                start[j] = clip(settings, j, value)
            else:
                as_words(start)[j] = as_words(given)[k * step + j] if present(given) else UNGIVEN


@kernel
def add_up(rows: Pointer, count: int, standing: Pointer, task: int, total: Pointer) -> int:
    """To a `Block`. A survey decides anew who counts, and gives how many that changes.

    The cost is summed with compensation (Kahan), since its last digits decide.
    """
    lost, changes = 0.0, 0
    zero_from(as_block(total), "cost")
    for k in range(count):
        (out, own), counted = _row(rows, k), standing[k] > 0.0
        if task & SURVEY:
            good = out.status == Status.CONVERGED.value
            chances = (abs(standing[k]) or MOST_STRIKES + 1.0) - (counted and not good)
            standing[k] = chances if good and chances > 1.0 else -chances
            changes += counted != (standing[k] > 0.0)
        if standing[k] > 0.0:
            block = as_floats(own)
            cost = total[0] + (block[0] - lost)
            total[0], lost = cost, (cost - total[0]) - (block[0] - lost) if cost < math.inf else 0.0
            for j in range(1, summed()):
                total[j] += block[j]
    as_block(total).missing = count - as_block(total).curves
    return changes


@kernel
def conclude(
    rows: Pointer, count: int, standing: Pointer, whole: Verdict, unit: float, outcomes: Pointer
) -> None:
    """Give each curve its marginal errors, and the status of the whole. `unit` is its fit's variance."""
    at_bound, blamed, undetermined = _set(whole.at_bound), _set(whole.blamed), _set(whole.undetermined)
    for k in range(count):
        (own, block), out = _row(rows, k), as_outcome(shifted(outcomes, k * outcome_length()))
        assign(out, own)
        scale = whole.variance / (unit * own.variance)
        out.chi_square, out.pearson, out.variance = own.chi_square * unit, own.pearson * unit, whole.variance
        out.significance, out.at_bound = own.significance / sqrt(scale), own.at_bound | at_bound
        out.evaluations, out.distance = whole.evaluations, own.distance + whole.distance
        if standing[k] > 0.0 and whole.status == Status.CONVERGED.value:
            _marginalise(own, block.coupling, whole, scale, out)
            continue
        for j in range(parameters()):
            out.errors[j] += whole.errors[j]
        refuse(out, own.cause)
        out.status, out.blamed, out.undetermined = own.status, own.blamed, own.undetermined
        if standing[k] == BARRED and own.status != Status.INVALID_DATA.value:
            out.status, out.cause = Status.UNDETERMINED.value, Cause.NO_NOISE.value
        elif own.status == Status.CONVERGED.value and whole.status == Status.CONVERGED.value:
            out.status = Status.STALLED.value  # it has failed too often
        elif own.status == Status.CONVERGED.value:
            out.status, out.cause = whole.status, whole.cause
            out.blamed, out.undetermined = blamed, undetermined


@kernel
def _set(flags: Pointer) -> Members:
    members = 0
    for j in range(parameters()):
        members |= (flags[j] != 0.0) << j
    return members


@kernel
def _marginalise(own: Outcome, coupling: Pointer, whole: Verdict, scale: float, out: Outcome) -> None:
    """With K for the coupling, the covariance is C + K Σ Kᵗ, and its inverse (1 − K)ᵗ C⁻¹ (1 − K) + Σ⁻¹."""
    n, moved, pulled = parameters(), new_vector(), new_vector()
    for j in range(n):
        for m in range(n):
            moved[m], pulled[m] = 0.0, own.information[j * n + m]
            for k in range(n):
                moved[m] = fma(coupling[j * n + k], whole.covariance[k * n + m], moved[m])
                pulled[m] = fma(-coupling[k * n + j], own.information[k * n + m], pulled[m])
        for m in range(j + 1):
            covariance, information = scale * own.covariance[j * n + m], pulled[m]
            for k in range(n):
                covariance = fma(moved[k], coupling[m * n + k], covariance)
                information = fma(-pulled[k], coupling[k * n + m], information)
            out.covariance[j * n + m] = out.covariance[m * n + j] = covariance
            out.information[j * n + m] = out.information[m * n + j] = (
                information / scale + whole.information[j * n + m]
            )
        out.errors[j] = sqrt(out.covariance[j * n + j])
