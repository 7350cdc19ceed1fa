"""The rows of a joint fit: an `Outcome` and a `Block` for each curve. `kept` is 1 for those that count."""

import math

from ..jit.kernels import kernel
from ..jit.lanes import fma, sqrt
from ..jit.memory import Pointer, as_floats, assign, constant, shifted
from .bounds import clip
from .driver import as_outcome
from .joint import as_block
from .layout import Block, Outcome, Settings
from .matrices import has
from .plugs import new_vector, outcome_length, parameters
from .status import Status
from .verdict import refuse

block_length = constant("Block")


@kernel
def _row(rows: Pointer, k: int) -> tuple[Outcome, Block]:
    first = shifted(rows, k * (outcome_length() + block_length()))
    return as_outcome(first), as_block(shifted(first, outcome_length()))


@kernel
def add_up(rows: Pointer, count: int, kept: Pointer, total: Pointer) -> None:
    """To a `Block` of zeros. The cost is summed with compensation (Kahan), since its last digits decide."""
    lost = 0.0
    for k in range(count):
        if kept[k]:
            block = as_floats(_row(rows, k)[1])
            cost = total[0] + (block[0] - lost)
            total[0], lost = cost, (cost - total[0]) - (block[0] - lost) if cost < math.inf else 0.0
            for j in range(1, block_length()):
                total[j] += block[j]


@kernel
def predict(
    rows: Pointer, count: int, kept: Pointer, settings: Settings, shared: Pointer, starts: Pointer
) -> None:
    """Where each curve's optimum goes, to first order, as the shared parameters go to these values."""
    n = parameters()
    for k in range(count):
        (out, block), start = _row(rows, k), shifted(starts, k * n)
        for j in range(n):
            value = out.values[j]
            for m in range(n):
                if has(settings.shared, m):
                    value = fma(block.coupling[j * n + m], shared[m] - out.values[m], value)
            start[j] = (
                math.nan
                if not kept[k]
                else shared[j]
                if has(settings.shared, j)
                else clip(settings, j, value)
            )


@kernel
def conclude(
    rows: Pointer, count: int, kept: Pointer, whole: Outcome, unit: float, outcomes: Pointer
) -> None:
    """Give each curve its marginal errors, and the status of the whole.

    The matrices of `whole` are 0 but for the shared parameters.
    `whole.variance` is that of the noise, and `unit` the one that the curves were fitted with.
    """
    for k in range(count):
        (own, block), out = _row(rows, k), as_outcome(shifted(outcomes, k * outcome_length()))
        assign(out, own)
        scale = whole.variance / (unit * own.variance)
        out.chi_square, out.pearson, out.variance = own.chi_square * unit, own.pearson * unit, whole.variance
        out.significance, out.at_bound = own.significance / sqrt(scale), own.at_bound | whole.at_bound
        out.evaluations, out.distance = whole.evaluations, own.distance + whole.distance
        if kept[k] and whole.status == Status.CONVERGED.value:
            _marginalise(own, block.coupling, whole, scale, out)
        else:
            for j in range(parameters()):
                out.errors[j] += whole.errors[j]
            refuse(out, own.cause)
            judged = whole if own.status == Status.CONVERGED.value else own
            out.status, out.cause, out.blamed, out.undetermined = (
                judged.status,
                judged.cause,
                judged.blamed,
                judged.undetermined,
            )


@kernel
def _marginalise(own: Outcome, coupling: Pointer, whole: Outcome, scale: float, out: Outcome) -> None:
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
