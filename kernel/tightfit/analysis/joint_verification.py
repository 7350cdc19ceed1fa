"""A joint fit checked against the reference: one Gauss-Newton step of the whole, and its errors."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import tightfit_reference as reference
from tightfit_reference import joint

from ..fitting.priors import Priors
from ..fitting.problem import Parts
from .audit import Audit
from .verification import Verification, covariance_error, digits, judged


class Answer(NamedTuple):
    """Of one curve."""

    parts: Parts
    y: np.ndarray
    values: np.ndarray
    covariance: np.ndarray


def verify(
    groups: Sequence[Sequence[Answer]],
    names: tuple[str, ...],
    priors: Priors | None,
    allowed: tuple[float, float],
) -> Verification:
    """The curves of a group have one size of noise. The report is of the shared parameters, `names`."""
    curves = [answer for group in groups for answer in group]
    found = {
        name: answer.values[answer.parts.model.names.index(name)]
        for answer in curves
        for name in names
        if name in answer.parts.model.names
    }
    values, size = np.array([found[name] for name in names]), len(names)
    own = sum(_dof(answer) for answer in curves)
    share = (own - size + len(priors.places if priors else ())) / max(own, 1)
    parts: list[Any] = []
    cost = 0.0
    for group in groups:
        scale, variance, group_cost = _noise(group, share * sum(map(_dof, group)))
        cost += group_cost
        parts += [_blocks(answer, names, scale, variance) for answer in group]
    orders, steps, errors = map(list, zip(*parts, strict=True))
    if priors:
        B = np.zeros((size, size))
        B[np.ix_(priors.places, priors.places)] = priors.root.T @ priors.root
        b = B[:, priors.places] @ (priors.mean - values[priors.places,])
        steps.append(joint.eliminate(joint.Block(B.tolist(), b.tolist()), size))
        errors.append(steps[-1])
    step, gain = joint.shared_step([*steps, *_walls(curves, names, values, steps)])
    Sigma, difference, given = np.array(joint.shared_covariance(errors)), 0.0, np.zeros(size)
    if len(groups) > 1:
        pairs = zip(curves, errors, strict=False)
        Sigma /= joint.kept_information(
            Sigma.tolist(), [(part, _dof(answer)) for answer, part in pairs if _audit(answer).estimated]
        )
    for answer, part, order in zip(curves, errors, orders, strict=False):
        has = [k for k, j in enumerate(order) if j is not None]
        right = np.array(joint.marginal_covariance(part, Sigma.tolist()))[np.ix_(has, has)]
        places = [order[k] for k in has]
        difference = max(difference, covariance_error(answer.covariance[np.ix_(places, places)], right))
        for k, j in enumerate(order[-size:]):
            given[k] = given[k] if j is None else math.sqrt(answer.covariance[j, j])
    right, sigma, unknown = values + step, np.sqrt(np.diag(Sigma)), np.full((size, 2), np.nan)
    return Verification(
        *(
            names,
            right,
            Sigma,
            cost,
            -np.array(step) / sigma,
            math.sqrt(gain),
            digits(values, right),
            digits(given, sigma),
        ),
        *(difference, unknown, unknown, tuple(judged(math.sqrt(gain), difference, allowed))),
        (f"This holds for the own parameters of all {len(curves)} curves too. The shape is not judged.",),
    )


def _audit(answer: Answer) -> Audit:
    return Audit(answer.parts._replace(priors=None), answer.y, answer.values)


def _own(answer: Answer) -> list[int]:
    return [j for j in np.flatnonzero(answer.parts.limits.free).tolist() if j not in answer.parts.shared]


def _own_priors(answer: Answer) -> Priors | None:
    return answer.parts.priors and answer.parts.priors.among(set(_own(answer)))


def _dof(answer: Answer) -> int:
    points = _audit(answer).likelihood.y
    priors = _own_priors(answer)
    return len(points) - len(_own(answer)) + len(priors.places if priors else ())


def _noise(group: Sequence[Answer], dof: float) -> tuple[float, float, float]:
    """The variance that shapes the cost, that of the errors, and the cost: of all the residuals together."""
    audits = [_audit(answer) for answer in group]
    curves = [audit.curve(answer.values.tolist()) for audit, answer in zip(audits, group, strict=True)]
    residuals = [r for audit, f in zip(audits, curves, strict=True) for r in audit.likelihood.residuals(f)]
    options, estimated, flat = group[0].parts.options, audits[0].estimated, [0.0] * len(residuals)
    if options.loss:
        loss: Any = (reference.Huber if options.loss == "huber" else reference.Cauchy)(
            residuals, 1.0, estimated, options.loss_scale
        )
        loss = loss.rescaled(flat, dof)
        return loss.s**2, loss.error_model(flat, dof)[1], loss.cost(flat) * loss.s**2
    pull = sum(float(np.sum(p.residuals(a.values) ** 2)) for a in group if (p := _own_priors(a)))
    variance = math.hypot(*residuals) ** 2 / (dof - pull) if estimated else 1.0
    return variance, variance, sum(audit.likelihood.cost(f) for audit, f in zip(audits, curves, strict=True))


def _blocks(
    answer: Answer, names: tuple[str, ...], scale: float, variance: float
) -> tuple[list[int | None], joint.Eliminated, joint.Eliminated]:
    """The places of its own and of the shared parameters, and its part in the step and in the errors."""
    parts, priors, counts = answer.parts, _own_priors(answer), answer.parts.options.noise != "normal"
    weights = parts.weights if counts else parts.weights.scaled(scale)
    audit = Audit(
        parts._replace(weights=weights, options=parts.options._replace(scale_errors=False), priors=None),
        answer.y,
        answer.values,
    )
    at = reference.Expansion(audit.curve, audit.likelihood, answer.values.tolist(), audit.bounds)
    B, b = np.array(at.B) / (scale if counts else 1), np.array(at.b) / (scale if counts else 1)
    columns = [at.likelihood.error_model(at.f, at.dof)[0].whiten(at.f, column) for column in at.J]
    expected = np.array(columns) @ np.transpose(columns) * (1 if counts else scale) / variance
    more = np.zeros_like(B)
    if priors:
        more[np.ix_(priors.places, priors.places)] = priors.root.T @ priors.root
        b[priors.places,] += priors.root.T @ priors.residuals(answer.values)
    shared = [parts.model.names.index(name) if name in parts.model.names else None for name in names]

    def eliminated(matrix: np.ndarray, own: list[int]) -> joint.Eliminated:
        order = [-1 if j is None else j for j in (*own, *shared)]  # the padding stands for one that it lacks
        block = joint.Block(
            np.pad(matrix, (0, 1))[np.ix_(order, order)].tolist(), np.append(b, 0)[order].tolist()
        )
        return joint.eliminate(block, len(names))

    moving = [j for j in _own(answer) if at.p[j] != at.bounds[j][bool(b[j] > 0)]]
    return (
        [*_own(answer), *shared],
        eliminated(B + more, moving),
        eliminated(expected + more * scale / variance, _own(answer)),
    )


def _walls(
    curves: Sequence[Answer], names: tuple[str, ...], values: np.ndarray, steps: Sequence[joint.Eliminated]
) -> list[joint.Eliminated]:
    """A shared parameter that presses on its bound is held, by a curvature that dwarfs the data's."""
    pull = np.sum([part.g for part in steps], axis=0)
    stiffness = np.sum([np.diag(part.S) for part in steps], axis=0)
    held = np.zeros(len(names))
    for answer in curves:
        for j in answer.parts.shared:
            k = names.index(answer.parts.model.names[j])
            held[k] += (
                values[k] == (answer.parts.limits.upper if pull[k] > 0 else answer.parts.limits.lower)[j]
            )
    return [
        joint.eliminate(
            joint.Block(np.diag(1e20 * held * stiffness).tolist(), [0.0] * len(names)), len(names)
        )
    ]
