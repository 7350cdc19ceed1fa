"""What the search is told of a ready model. The names of the parameters say what they are."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

from ..compiler.front.signature import arguments_of
from ..compiler.recipe import Linkage
from ..core.layout import Problem
from ..jit.records import Floats, Members, Record, Triangle, Vector

KINDS = "peaks", "steps", "pulses", "resonances", "decays", "powers", "waves"  # each has its own candidates
_WIDTHS = "width", "width_x", "width_y"
_EVEN = *_WIDTHS, "gaussian_width", "rabi_frequency"
ROLES = {
    "linear": ("amplitude", "amplitude_real", "amplitude_imag", "phase"),  # a wave is a sine and a cosine
    "places": ("center", "center_x", "center_y"),
    "widths": _WIDTHS,  # they stretch the curve about its center, along an axis
    "lengths": (*_EVEN, "lorentzian_width", "tau", "decay"),
    "rates": ("frequency", "duration"),
    "positive": (*_EVEN, "duration"),
    "fractions": ("fraction",),
    "bases": ("decay",),  # of a power, searched as the tau that does the same
    "tails": ("tau",),  # of a peak
    "asymmetries": ("asymmetry",),
    "angles": ("angle",),
    "delays": ("delay",),
}
BINS = {"peaks": 32, "steps": 32, "pulses": 128, "resonances": 48, "decays": 32, "powers": 32}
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
    """The parameters are those of each ready part in turn, the user's own, and those of the baseline."""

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
    flat_knee: float  # that of the baseline alone,
    first_knee: float  # that at which each candidate's fit begins,
    least_knee: float  # and the least that any fit has reached
    redescending: int  # whether residuals far beyond the knee count for nothing
    bold: int  # whether counts all weigh the same, for now
    proven: int  # whether each part is beyond doubt
    turns: float  # the delay that the bins are rid of
    bins: Floats  # columns of w, y and u that stand in for the data,
    binned: int  # and their length, or 0
    box: Window  # to raise the curve over it
    rise: float  # by this much
    gain: float  # would lower the cost by this much.
    share: float  # It has this much of the weight
    pooled: float  # 1/weight if the offset is free, else 0
    here: Equations  # of the last fit
    lower: Vector
    upper: Vector
    given: Vector  # by a partial start, or NaN
    tabled: Vector  # where a model in Python was last asked for its curve
    placed: Members  # the parameters of the parts that are in the curve
    point: Vector
    flat: Vector  # the baseline, with no part on it
    base: Vector  # the point before the part that is being sought
    chosen: Vector  # the best of the candidates,
    score: float  # and its cost
    best: Vector  # the best of the fits,
    cost: float  # and its cost


def names_of(model: Callable[..., Any]) -> list[str]:
    return list(arguments_of(model))[1:]


def own_names(part: Callable[..., Any]) -> list[str]:
    return [name for name in names_of(part) if not name.startswith("offset")]


def linkages(
    parts: Sequence[Any], own: int | None, baseline: int, offset: int, ordered: bool
) -> tuple[Linkage, Linkage | None]:
    """The guess and the canonical form of ready curves, on the user's own parameters and a baseline's.

    `own` is None if the user has no part. The baseline begins at `offset` in the model. If the parts are
    `ordered`, every result has them so.
    """
    names: list[str] = []
    others, own = own is not None, own or 0
    sizes = dict.fromkeys(["firsts", "anchored", *KINDS, *ROLES], 0)
    for part in parts:
        for key in "firsts", part.kind, *part.traits:
            sizes[key] |= 1 << len(names)
        for role, members in _roles(part).items():
            sizes[role] |= members << len(names)
        names += own_names(part)
    first = len(names) + own
    sizes["linear"] |= (1 << baseline) - 1 << first
    sizes["second"] = sum(name.endswith("_y") << j for j, name in enumerate(names))
    alone = len(parts) == 1 and not others and baseline <= 1 + bool(sizes["resonances"])
    bins = 0 if others else _bins(parts, alone, baseline)
    sizes |= {"own": (1 << own) - 1 << len(names), "baseline": first, "offset": offset, "ordered": ordered}
    sizes |= {"others": others, "alone": alone, "several": bool(parts) and not alone}
    sizes |= {"bins": bins, "table": 4 * bins + 1}
    shapes = "+".join(part.searched for part in parts)
    known = tuple((f"form_{name}", int(size)) for name, size in sizes.items())
    plugs = ("guess", "models.search.guess:guess"), ("shape", shapes and f"models.search.shapes:{shapes}")
    canonical = Linkage((("canonical", "models.search.canonical:canonical"),), known)
    return Linkage(plugs, known), canonical if sizes["positive"] or sizes["waves"] or ordered else None


def _roles(part: Any) -> dict[str, Members]:
    names = own_names(part)
    found = {role: sum((name in ROLES[role]) << k for k, name in enumerate(names)) for role in ROLES}
    if part.kind != "peaks":
        found["tails"] = 0
    if found["tails"] or found["angles"]:
        found["widths"] = 0
    return found


def _bins(parts: Sequence[Any], alone: bool, baseline: int) -> int:
    """How many may stand in for the data. Unlike parts would each want others."""
    kinds = {part.kind for part in parts}
    if kinds == {"peaks"}:
        return 0 if "center_y" in own_names(parts[0]) else min(BINS["peaks"] + 16 * (len(parts) - 1), 128)
    return BINS.get(parts[0].kind, 0) if alone or (kinds == {"decays"} and baseline == 1) else 0
