"""All the groups of a joint fit together: their noise, their sums, and the errors of the shared parameters.

Here `parameters` counts the shared ones. A group's vectors and matrices are as long as its own model's.
"""

import math

from ..jit.kernels import kernel, outlined
from ..jit.lanes import fma, greater, sqrt
from ..jit.memory import Pointer, RecordType, caster, constant, copy, present, shifted, zero_from
from ..jit.records import Members
from .layout import HUBER, NORMAL, Outcome, Problem
from .likelihoods.robust import next_scale, variance_of
from .matrices import at, factorise, has, invert_factor
from .plugs import new_square, new_triangle, parameters
from .precision import EPSILON, RARITY, SLACK, TINY
from .priors import residual_of, row_of
from .shares import Share, Whole
from .status import Cause, Status
from .sums import everyone

as_share, share_length = caster(RecordType(Share)), constant("Share")


@kernel
def _share(whole: Whole, k: int) -> Share:
    return as_share(shifted(whole.shares, k * share_length()))


@kernel
def hold(whole: Whole, values: Pointer) -> None:
    """Tell each group where the shared parameters are."""
    copy(parameters(), values, whole.values)
    for k in range(whole.groups):
        share = _share(whole, k)
        for j in range(share.parameters):
            share.values[j] = values[int(share.places[j])] if share.places[j] >= 0.0 else 0.0


@kernel
def _curvature(share: Share, for_errors: bool) -> Pointer:
    return shifted(share.total.gradient, (2 + share.parameters * for_errors) * share.parameters)


@outlined
def combine(whole: Whole, for_errors: bool) -> None:
    """Sum the groups' totals. For errors, the curvature is their information, by the noise that they show."""
    n, sums = parameters(), whole.sums
    zero_from(sums, "cost")
    for k in range(whole.groups):
        share = _share(whole, k)
        m, total, scale = share.parameters, share.total, share.variance / share.scatter if for_errors else 1.0
        sums.cost, sums.size = sums.cost + total.cost, sums.size + total.size
        sums.points, sums.dof = sums.points + total.points, sums.dof + total.dof
        sums.curves, sums.missing = sums.curves + total.curves, sums.missing + total.missing
        sums.significance += total.significance * scale
        diagonal, curvature = shifted(total.gradient, m), _curvature(share, for_errors)
        for j in range(m):
            if share.places[j] >= 0.0:
                row = int(share.places[j])
                sums.gradient[row] += total.gradient[j]
                sums.whole[row] += diagonal[j]
                for i in range(m):
                    if share.places[i] >= 0.0:
                        sums.curvature[row * n + int(share.places[i])] += curvature[j * m + i] * scale


@kernel
def measure_noise(whole: Whole, problem: Problem) -> bool:
    """From a survey. True if the curves were fitted with their right noise."""
    own, settled = whole.sums.dof, True
    whole.dof = own - parameters()
    for j in range(parameters() if present(problem.priors) else 0):
        whole.dof += row_of(problem, j)[j] > 0.0
    for k in range(whole.groups):
        share = _share(whole, k)
        ratio, scatter = _noise(share, share.total.dof * whole.dof / greater(own, 1.0))
        share.following, share.scatter = ratio * share.variance, scatter * share.variance
        settled &= not (ratio > share.slack or ratio * share.slack < 1.0)
    return settled


@kernel
def _noise(share: Share, dof: float) -> tuple[float, float]:
    """The variance to fit with and that of the errors, over the present one."""
    total = share.total
    if dof <= 0.0 or not total.points:
        return 1.0, 1.0 if share.absolute else math.inf
    least = SLACK**4 * EPSILON**2 * total.size / total.points + TINY / share.variance
    if share.likelihood < HUBER:
        ratio = greater((total.cost if share.likelihood == NORMAL else total.pearson) / dof, least)
        return (1.0, 1.0) if share.absolute else (ratio, ratio)
    scatter = variance_of(total.influence, total.slope, total.slope_square, total.points, dof)
    if share.absolute:
        return 1.0, greater(scatter, 1.0)
    return greater(next_scale(total.inside, total.outside, dof, 1.0), least), greater(scatter, least)


@kernel
def changed(whole: Whole) -> bool:
    found = False
    for k in range(whole.groups):
        found |= _share(whole, k).changed != 0.0
    return found


@kernel
def adopt_noise(whole: Whole) -> None:
    for k in range(whole.groups):
        _share(whole, k).variance = _share(whole, k).following


@kernel
def report(whole: Whole, problem: Problem, out: Outcome) -> None:
    """Complete the solver's outcome from the last survey, with the χ² and dof of all curves and priors."""
    sums, absolute = whole.sums, True
    combine(whole, True)
    out.dof, out.chi_square, out.significance = int(whole.dof), 0.0, sqrt(sums.significance)
    for k in range(whole.groups):
        share = _share(whole, k)
        out.chi_square = fma(share.total.cost, share.variance, out.chi_square)
        absolute &= share.absolute != 0
    for j in range(parameters() if present(problem.priors) else 0):
        row = row_of(problem, j)
        out.chi_square += residual_of(problem, j, out.values) ** 2 if absolute else 0.0
        for k in range(j + 1):
            for i in range(j + 1):
                sums.curvature[k * parameters() + i] += row[k] * row[i]
    if not sums.curves:
        out.status, out.cause = Status.TOO_FEW_POINTS.value, Cause.NO_CURVE.value
    elif whole.sought and sums.significance < _noise_could_give(whole):
        out.status, out.cause = Status.UNDETERMINED.value, Cause.NO_FEATURE.value
    _write_errors(sums.curvature, out)
    if whole.groups > 1 and out.status == Status.CONVERGED.value:
        kept = _kept_information(whole, out.covariance)
        for j in range(parameters() * parameters()):
            sums.curvature[j] *= kept
        _write_errors(sums.curvature, out)
    for k in range(whole.groups):
        _publish(out, _share(whole, k))


@kernel
def _kept_information(whole: Whole, covariance: Pointer) -> float:
    """Weights from estimated noise waste 4 w (1 − w)/dof, for a group with the share w (Meier, 1953)."""
    n, kept = parameters(), 1.0
    for k in range(whole.groups):
        share, weight = _share(whole, k), 0.0
        m, information = share.parameters, _curvature(share, True)
        for j in range(m if share.total.curves and not share.absolute else 0):
            for i in range(m):
                if share.places[j] >= 0.0 and share.places[i] >= 0.0:
                    entry = covariance[int(share.places[j]) * n + int(share.places[i])]
                    weight = fma(entry, information[j * m + i] * share.variance / share.scatter / n, weight)
        kept -= 4.0 * weight * (1.0 - weight) / greater(share.total.dof, 5.0)
    return kept


@kernel
def _noise_could_give(whole: Whole) -> float:
    """The square of that significance: the tail of χ², with a try for each point of a curve."""
    sums = whole.sums
    free = greater(sums.points - sums.dof - sums.curves, 0.0) + parameters()
    rarity = RARITY + math.log(sums.points / sums.curves)
    return free + 2.0 * sqrt(free * rarity) + 2.0 * rarity


@outlined
def _invert(matrix: Pointer, omitted: Members, inverse: Pointer) -> Members:
    """Without the omitted parameters. It gives those that have no pivot."""
    n, lower, factor, lost = parameters(), new_triangle(), new_triangle(), 0
    for j in range(n):
        for k in range(j + 1):
            lower[at(j, k)] = factor[at(j, k)] = matrix[j * n + k]
    factorise(n, lower, omitted, 0.0, factor)
    invert_factor(n, factor, 1.0, inverse)
    for j in range(n):
        lost |= (factor[at(j, j)] == 0.0) << j
    return lost


@kernel
def _write_errors(information: Pointer, out: Outcome) -> None:
    n, lost = parameters(), _invert(information, 0, out.covariance)
    if lost and out.status == Status.CONVERGED.value:
        out.status, out.cause = Status.UNDETERMINED.value, Cause.NO_ERROR.value
        out.blamed = out.undetermined = lost
    good = out.status == Status.CONVERGED.value
    for j in range(n):
        for k in range(n):
            out.information[j * n + k] = information[j * n + k] if good else 0.0
            out.covariance[j * n + k] = out.covariance[j * n + k] if good else math.inf if j == k else 0.0
        out.errors[j] = sqrt(out.covariance[j * n + j])


@kernel
def _publish(out: Outcome, share: Share) -> None:
    """The shared parameters that this group lacks are marginalised."""
    n, m, verdict, own, information = parameters(), share.parameters, share.verdict, 0, out.information
    verdict.status, verdict.cause, verdict.evaluations = out.status, out.cause, out.evaluations
    verdict.distance, verdict.variance = out.distance, share.scatter
    for j in range(m):
        own |= (share.places[j] >= 0.0) << max(int(share.places[j]), 0)
    if own != everyone():
        information = new_square()
        _invert(out.covariance, ~own, information)
    for j in range(m):
        if share.places[j] >= 0.0:
            row, vectors = int(share.places[j]), shifted(verdict.at_bound, j)
            vectors[0], vectors[m] = has(out.at_bound, row), has(out.blamed, row)
            vectors[2 * m], vectors[3 * m] = has(out.undetermined, row), out.errors[row]
            for i in range(m if out.status == Status.CONVERGED.value else 0):
                if share.places[i] >= 0.0:
                    entry = row * n + int(share.places[i])
                    vectors[(4 + i) * m], vectors[(4 + m + i) * m] = out.covariance[entry], information[entry]
