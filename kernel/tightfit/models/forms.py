"""What the search is told of a ready model. The names of the parameters say what they are."""

import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from ..compiler.recipe import Linkage
from ..core.layout import Problem
from ..jit.records import Floats, Members, Record, Triangle, Vector

KINDS = "peaks", "steps", "pulses", "resonances", "decays", "waves"  # each has its own candidates
ROLES = {  # by the start of a name
    "linear": ("amplitude", "phase"),  # a wave is searched as a sine and a cosine
    "places": ("center",),
    "widths": ("width",),
    "lengths": ("width", "tau", "rabi_frequency"),
    "rates": ("frequency", "duration"),
    "fractions": ("fraction",),
    "positive": ("width", "rabi_frequency", "duration"),
}
BINS = {"peaks": 32, "steps": 32, "pulses": 128, "resonances": 32, "decays": 32}
LEVEL = Linkage((("guess", "models.search.guess:level"),), ())


class Equations(Record):
    """The normal equations B step = b, as in `core.layout.Sums`."""

    padded = True

    cost: float
    scatter: float  # robust: Σ w r², with r clipped
    gradient: Vector
    curvature: Triangle


class Window(Record):
    """A middle and a length on each axis."""

    u: float
    length: float
    v: float
    depth: float


class Guess(Record):
    """The parameters are those of each part in turn, and then those of a polynomial, the baseline."""

    problem: Annotated[Problem, "pointer"]
    low: float  # u = (x − low)/span
    span: float
    low_v: float
    span_v: float
    height: float  # the unit of y
    points: float
    weight: float  # of all points
    rate: float  # of sampling, in u
    knee: float  # of Huber's loss,
    first_knee: float  # that of the baseline alone,
    least_knee: float  # and the least that any fit has reached
    bins: Floats  # columns of w, y and u that stand in for the data,
    binned: int  # and their length, or 0
    box: Window  # to raise the curve over it
    rise: float  # by this much
    gain: float  # would lower the cost by this much.
    share: float  # It has this much of the weight
    lower: Vector
    upper: Vector
    given: Vector  # by a partial start, or NaN
    placed: Members  # the parameters of the parts that are in the curve
    point: Vector
    flat: Vector  # the baseline, with no part on it
    base: Vector  # the point before the part that is being sought
    chosen: Vector  # the best of the candidates,
    score: float  # and its cost
    best: Vector  # the best of the fits,
    cost: float  # and its cost


def names_of(model: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(model).parameters)[1:]


def own_names(part: Callable[..., Any]) -> list[str]:
    return [name for name in names_of(part) if not name.startswith("offset")]


def linkages(parts: Sequence[Any], baseline: int, offset: int) -> tuple[Linkage, Linkage | None]:
    """The guess and the canonical form of ready curves on a baseline with so many parameters.

    Those begin at `offset` in the model.
    """
    names: list[str] = []
    sizes = dict.fromkeys(["firsts", "anchored", *KINDS], 0)
    for part in parts:
        for key in "firsts", part.kind, *part.traits:
            sizes[key] |= 1 << len(names)
        names += own_names(part)
    for role, starts in ROLES.items():
        sizes[role] = sum(name.startswith(starts) << j for j, name in enumerate(names))
    sizes["linear"] |= (1 << baseline) - 1 << len(names)
    sizes["second"] = sum(name.endswith("_y") << j for j, name in enumerate(names))
    alone = len(parts) == 1 and baseline <= 1 + bool(sizes["resonances"])
    bins = _bins(parts, alone, baseline)
    sizes |= {"baseline": len(names), "offset": offset, "alone": alone, "bins": bins, "table": 4 * bins + 1}
    sizes["several"] = not alone
    shapes = "models.search.shapes:" + "+".join(part.__name__ for part in parts)
    known = tuple((f"form_{name}", int(size)) for name, size in sizes.items())
    guess = Linkage((("guess", "models.search.guess:guess"), ("shape", shapes)), known)
    canonical = Linkage((("canonical", "models.search.canonical:canonical"),), known)
    return guess, canonical if sizes["positive"] or sizes["waves"] or len(parts) > 1 else None


def _bins(parts: Sequence[Any], alone: bool, baseline: int) -> int:
    """How many may stand in for the data. Unlike parts would each want others."""
    kinds = {part.kind for part in parts}
    if kinds == {"peaks"}:
        return 0 if alone else min(BINS["peaks"] * len(parts), 128)
    return BINS.get(parts[0].kind, 0) if alone or (kinds == {"decays"} and baseline == 1) else 0
