"""What happened to a fit, and what to try."""

from typing import Any, NamedTuple

from ..core.layout import BAD_COUNT, BAD_START
from ..core.status import Cause, Status
from ..fitting.description import Description
from ..jit.records import from_words

VALID = {
    "normal": "is NaN or infinite; pass skip_nan=True, or mask it, to leave it out",
    "camera": "is NaN or infinite",
    "poisson": "is negative, NaN or infinite, which no count can be",
    "binomial": "is NaN, or not between 0 and its number of trials",
}
POSSIBLE = {
    "normal": "",
    "camera": "",
    "poisson": ", or is a mean of 0 or less for a bin with counts",
    "binomial": ", or is a probability that rules its counts out",
}
CAUSES = {
    Cause.NO_EFFECT: "The curve does not change with {names} at this point. "
    "Start closer to the answer, or fix {them}.",
    Cause.DEPENDENT: "The data do not determine {names} separately: a change in one undoes that in another. "
    "Fix a parameter, use a simpler model, or start closer to the answer.",
    Cause.RAN_AWAY: "The fit ran away to {values}, where the curve hardly changes with {them}. "
    "Start closer to the answer, or give bounds. If it happens again, the data set no limit, or cannot "
    "tell the parameters apart there.",
    Cause.NO_MINIMUM: "The observed information is not positive here, so this is no clear optimum. "
    "Try another start, or information='expected'.",
    Cause.NO_ERROR: "No finite error was found for {names}. Try another start, or other units.",
    Cause.NO_FEATURE: "No feature stands out, or fewer than the model has: the weakest that was found is no "
    "more than noise would give. Use a model with fewer parts or, if you know where it is, give a start.",
    Cause.EDGE: "The fit is pressed against {values}, beyond which the model or its slope is not "
    "finite{where}. Give {names} a bound there or, if that does not help, a fixed value.",
    Cause.WORSE: "This fit is clearly worse than recent ones, so the tracker does not accept it.",
    Cause.NO_CURVE: "Every curve was left out. The message of each says why.",
    Cause.NO_NOISE: "The curve is constant or too short to show the size of its noise. Give sigma.",
    Cause.ROUNDING: "Single precision cannot hold the parameters to within their errors.",
    Cause.FRACTIONS: "y holds fractions, none above 1. Give the numbers of successes, as in y * trials.",
}

ON_A_BOUND = (  # in place of the message of a runaway, or of no effect
    "The fit ends on a bound, at {values}, where the curve hardly changes with {them} and no error "
    "can be given. Fix {them} there, or widen the bounds."
)


class _Words(NamedTuple):
    names: str
    values: str
    them: str


def _words(facts: Description, record: Any, members: int) -> _Words:
    chosen = [(name, record["values"][j]) for j, name in enumerate(facts.names) if members >> j & 1]
    listed = lambda items: " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
    values = listed([f"{name} = {value:.6g}" for name, value in chosen])
    return _Words(listed([name for name, _ in chosen]), values, "it" if len(chosen) == 1 else "them")


def message(facts: Description, record: Any) -> str:
    """Of one `layout.Outcome`."""
    noise, point, dof = facts.options.noise, int(record["culprit"]), int(record["dof"])
    if cause := Cause(int(record["cause"])):
        blamed = from_words(record["blamed"])
        walled = cause in (Cause.RAN_AWAY, Cause.NO_EFFECT) and not blamed & ~from_words(record["at_bound"])
        text = ON_A_BOUND if walled else CAUSES[cause]
        return text.format(
            **_words(facts, record, blamed)._asdict(), where=f" at point {point}" * (point >= 0)
        )
    noise = "camera" if "read_variance" in facts.given else noise
    own = "".join(f"; or its {name} is not positive and finite" for name in facts.varied if name != "x")
    match Status(int(record["status"])):
        case Status.CONVERGED:
            bound = _words(facts, record, from_words(record["at_bound"])).names
            return (
                "Converged."
                + f" On a bound: {bound}." * bool(bound)
                + " No degrees of freedom are left to estimate the noise from; give sigma for errors."
                * (dof == 0 and not facts.absolute)
            )
        case Status.STALLED:
            return (
                "No step lowers the cost, yet this is not an optimum. Try another start, "
                "and check that the model is smooth and finite near these values."
            )
        case Status.MAX_EVALUATIONS:
            passes = f"{record['evaluations']} evaluation" + "s" * bool(record["evaluations"] != 1)
            return f"Stopped after {passes}. Start closer, or raise max_evaluations."
        case Status.NOT_FINITE if point >= 0:
            return (
                f"At point {point}, the model or a derivative is not finite{POSSIBLE[noise]}. "
                "Start where the model is valid, or leave that point out."
                + " Check that its x is finite."
                * ("x" in facts.varied)
            )
        case Status.NOT_FINITE:
            return "The cost is not finite. Start closer to the data, where the model is valid."
        case Status.INVALID_DATA if point == BAD_START:
            return "The start or a fixed value is not finite, or is outside the bounds."
        case Status.INVALID_DATA if point == BAD_COUNT:
            return "The number of points is not the one that the weights or the model's arrays have."
        case Status.INVALID_DATA if point >= 0:
            return f"y[{point}] {VALID[noise]}{own}."
        case Status.INVALID_DATA:
            return f"y is too large to square, or a value {VALID[noise]}{own}."
        case Status.TOO_FEW_POINTS:
            free = int(facts.limits.free.sum())
            return f"Too few points: {dof + free} for {free} free parameters. Add data, or fix some."
    return "The fit has not been run."
