"""What a result must know of its fit to print and to be saved. It holds neither code nor data."""

from typing import NamedTuple

from ..compiler.front.formula import Formula
from .options import Options
from .parameters import Limits, Names
from .problem import Problem


class Description(NamedTuple):
    names: Names
    limits: Limits
    options: Options
    absolute: bool  # whether the size of the noise is known
    given: tuple[str, ...] = ()  # those of sigma, covariance, trials, read_variance and sigma_x that were
    model: str = ""  # its name
    formula: str = ""  # the text that gives it, if there is one
    kind: str = ""
    reason: str = ""
    tied: dict[str, str] = {}  # noqa: RUF012
    priors: dict[str, tuple[float, float]] = {}  # noqa: RUF012
    shared: Names = ()  # with other curves
    varied: tuple[str, ...] = ()  # as in `Parts`


def description(problem: Problem) -> Description:
    parts, names, model = problem.parts, problem.names, problem.model
    weights, priors, source = parts.weights, parts.priors, getattr(model.source, "untied", model.source)
    name = source.text if isinstance(source, Formula) else getattr(source, "__name__", type(source).__name__)
    given = {
        "sigma": weights.given and problem.options.noise == "normal" and weights.covariance is None,
        "covariance": weights.covariance is not None,
        "trials": problem.options.noise == "binomial",
        "read_variance": weights.camera,
        "sigma_x": weights.sigma_x is not None,
    }
    pairs = zip(priors.places, priors.mean.tolist(), priors.errors.tolist(), strict=True) if priors else ()
    return Description(
        *(names, problem.limits, problem.options, problem.absolute, tuple(filter(given.get, given)), name),
        name if isinstance(source, Formula) or getattr(source, "ready_code", None) else "",
        *(model.kind, model.reason, parts.ties.formulas if parts.ties else {}),
        {names[j]: (mean, error) for j, mean, error in pairs},
        *(tuple(names[j] for j in parts.shared), parts.varied),
    )
