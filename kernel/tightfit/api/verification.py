"""`verify`: an independent check of a result, or of another tool's answer."""

from typing import Any

import numpy as np

from ..analysis import joint_verification, verification
from ..analysis.joint_verification import Answer
from ..analysis.verification import Verification
from ..fitting.arrays import fits_shape, numbers, place
from ..fitting.options import number
from ..fitting.parameters import as_start, by_name, check_start, index
from ..fitting.priors import Priors
from ..fitting.problem import Parts
from ..fitting.setup import parts_of
from ..fitting.weights import NOISE_OF
from .joint import Shared
from .joint_result import JointResult
from .result import Result


def verify(
    subject: Any,
    x: Any = None,
    y: Any = None,
    values: Any = None,
    covariance: Any = None,
    *,
    start: Any = None,
    max_distance: float = 0.01,
    max_error: float = 0.01,
    **options: Any,
) -> Verification:
    """Recompute an optimum and its covariance in plain Python, from the model's own function.

    Call it as `verify(result)`, or as `verify(model, x, y, values, covariance, **options)` with the options
    of `fit`. The answer passes if it is within `max_distance` standard errors of the optimum, and the error
    of every combination of parameters is right to the fraction `max_error`. The search begins at the answer,
    so it finds a local optimum; it also tries `start`, if that is given.
    """
    allowed = number("max_distance", max_distance), number("max_error", max_error)
    if isinstance(subject, JointResult | Shared):
        if any(each is not None for each in (x, y, values, covariance, start)) or options:
            raise TypeError("a joint result keeps its data and options; call verify(result)")
        return _of_joint(subject, allowed)
    if isinstance(subject, Result):
        subject._alone("verify")
        if values is not None or covariance is not None or options.keys() - {*NOISE_OF.values()}:
            raise TypeError(
                "a result has its own values, covariance and options; give its model to replace them"
            )
        if y is not None:
            subject = subject.with_data(y, x=x, **options)
        elif x is not None or options:
            raise TypeError(
                "x and sigma go with y, for a result that does not keep its data: verify(result, y=y)"
            )
        data = subject._data("verify")
        parts = subject._problem.parts
        if not np.isfinite(subject.chi_square) or subject.dof < 0:
            raise ValueError(f"there is no answer to verify. {subject.status.name}: {subject.message}")
        answer = subject.values.copy(), subject.covariance.copy(), subject.chi_square
    else:
        if any(argument is None for argument in (x, y, values, covariance)):
            raise TypeError("verify takes a Result, or else a model, x, y, values and covariance")
        parts, data = _problem(subject, x, y, values, **options)
        answer = _values(parts, values, "values"), _covariance(parts, covariance), None
    other = None if start is None else _values(parts, start, "start", answer[0])
    return verification.verify(parts, data, answer, other, allowed)


def _of_joint(result: JointResult | Shared, allowed: tuple[float, float]) -> Verification:
    """Of the curves that were not left out."""
    if (stack := isinstance(result, Shared)) and result.partial:
        raise ValueError("this is a part of a joint fit; verify the whole batch")
    curves = [result[place] for place in np.ndindex(result.shape)] if stack else result.curves  # type: ignore[union-attr]
    if not (curves := [curve for curve in curves if curve.ok]):
        raise ValueError("there is no answer to verify: no curve is ok")
    answers = [
        Answer(curve._problem.parts, curve._data("verify"), curve.values, curve.covariance)
        for curve in curves
    ]
    names = result._facts.shared if stack else result.shared.names  # type: ignore[union-attr]
    if (
        stack
        and (priors := answers[0].parts.priors)
        and (priors := priors.among(set(answers[0].parts.shared)))
    ):
        priors = Priors(
            len(names),
            tuple(names.index(result.names[j]) for j in priors.places),
            priors.mean,
            priors.covariance,
        )
    groups = [answers] if stack else [[answer] for answer in answers]
    return joint_verification.verify(groups, names, priors if stack else result.shared.priors, allowed)  # type: ignore[union-attr]


def _problem(function: Any, x: Any, y: Any, values: Any, **given: Any) -> tuple[Parts, np.ndarray]:
    """As a fit would have it, but with nothing compiled."""
    parts = parts_of(function, x, values, **given)[0]
    points, options = parts.x, parts.options
    complex_data = np.iscomplexobj(y)
    data, mask = numbers("y", y, complex if complex_data else float)
    if not fits_shape(data.shape, points):
        raise ValueError(f"y has shape {data.shape}, but x has {points.values.shape[-1]} points")
    if complex_data and options.noise != "normal":
        raise ValueError(f"noise={options.noise!r} is for counts, but y is complex")
    skipped = np.isnan(data) & options.skip_nan | (False if mask is None else mask)
    if (wrong := ~np.isfinite(data) & ~skipped).any():
        raise ValueError(f"{place('y', wrong, data)}; pass skip_nan=True, or mask it, to leave it out")
    return parts._replace(channels=1 + complex_data), np.where(skipped, np.nan, data).ravel()


def _values(parts: Parts, given: Any, argument: str, defaults: Any = None) -> np.ndarray:
    names, free = parts.model.names, parts.limits.free
    if by_name(given):
        known = {index(names, name, argument): value for name, value in given.items()}
        absent = [
            name for j, name in enumerate(names) if (free[j] or j in parts.limits.tied) and j not in known
        ]
        if absent and defaults is None:
            raise ValueError(f"{argument} has none for {', '.join(absent)}")
        given = [
            known.get(j, (parts.limits.lower if defaults is None else defaults)[j]) for j in range(len(names))
        ]
    values = as_start(names, given, argument)
    if values.ndim > 1:
        raise ValueError(f"{argument} has shape {values.shape}; give one number for each parameter")
    fixed = np.equal(*parts.limits)
    if defaults is None and (wrong := fixed & (values != parts.limits.lower)).any():
        raise ValueError(f"{place(argument, wrong, values)}, but that parameter is fixed at another value")
    check_start(names, parts.limits, values, argument)
    return np.where(fixed, parts.limits.lower, values)


def _covariance(parts: Parts, given: Any) -> np.ndarray:
    """Of all the parameters, from that of all or of the free ones."""
    matrix, free = np.atleast_2d(numbers("covariance", given)[0]), parts.limits.free
    if matrix.shape == (len(free),) * 2:
        return matrix.copy()
    if matrix.shape != (free.sum(),) * 2:
        raise ValueError(f"covariance has shape {matrix.shape}, but there are {len(free)} parameters")
    whole = np.zeros((len(free),) * 2)
    whole[np.ix_(free, free)] = matrix
    return whole
