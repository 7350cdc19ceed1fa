"""What happened to a fit, and what to try."""

from typing import TYPE_CHECKING

from ..core.layout import BAD_COUNT, BAD_START
from ..core.status import Status

if TYPE_CHECKING:
    from .outcome import Outcome

VALID = {
    "normal": "is NaN or infinite; pass skip_nan=True, or mask it, to leave it out",
    "poisson": "is negative, NaN or infinite, which no count can be",
    "binomial": "is NaN, or not between 0 and its number of trials",
}
POSSIBLE = {
    "normal": "",
    "poisson": ", or is a mean of 0 or less for a bin with counts",
    "binomial": ", or is a probability that rules its counts out",
}


def message(result: "Outcome") -> str:
    noise, point = result._problem.options.noise, result._integer("culprit")
    match result.status:
        case Status.CONVERGED:
            bound = _listed(result, result.at_bound)
            unknown = result.dof == 0 and not result._problem.absolute
            return (
                "Converged."
                + f" On a bound: {bound}." * bool(bound)
                + " No degrees of freedom are left to estimate the noise from; give sigma for errors."
                * unknown
            )
        case Status.UNDETERMINED:
            return (
                f"The data do not determine {_listed(result, result.undetermined)} at this point. "
                "Start closer to the answer, fix a parameter, or use a simpler model."
            )
        case Status.STALLED:
            return (
                "No step lowers the cost, yet this is not an optimum. Try another start, "
                "and check that the model is smooth and finite near these values."
            )
        case Status.MAX_EVALUATIONS:
            return f"Stopped after {result.evaluations} evaluations. Start closer, or raise max_evaluations."
        case Status.NOT_FINITE if point >= 0:
            return (
                f"At point {point}, the model or a derivative is not finite{POSSIBLE[noise]}. "
                "Start where the model is valid, or leave that point out."
            )
        case Status.NOT_FINITE:
            return "The cost is not finite. Start closer to the data, where the model is valid."
        case Status.INVALID_DATA if point == BAD_START:
            return "The start is not finite, or is outside the bounds."
        case Status.INVALID_DATA if point == BAD_COUNT:
            return "The number of points is not the one that the weights or the model's arrays have."
        case Status.INVALID_DATA:
            return (
                f"y[{point}] {VALID[noise]}."
                if point >= 0
                else f"y is too large to square, or a value {VALID[noise]}."
            )
        case Status.TOO_FEW_POINTS:
            free = int(result._problem.limits.free.sum())
            return f"Too few points: {result.dof + free} for {free} free parameters. Add data, or fix some."
    return "The fit has not been run."


def _listed(result: "Outcome", chosen: object) -> str:
    names = [name for name, wanted in zip(result.names, chosen, strict=True) if wanted]  # type: ignore[call-overload]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
