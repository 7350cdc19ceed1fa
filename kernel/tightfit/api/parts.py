"""The parts of a ready model or a sum, and what follows from their parameters."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..compiler.front.curve import Curve
from ..compiler.front.signature import arguments_of
from ..fitting.problem import Problem
from ..models.forms import names_of
from ..models.sums import Part
from .derived import estimate
from .inference import Inference
from .outcome import Estimate


def parts_of(problem: Problem) -> tuple[Part, ...]:
    return getattr(problem.model.source, "ready_parts", ())


def curves(result: Inference, x: Any) -> dict[str, np.ndarray]:
    problem, shape = result._at(x)
    points, found = problem.parts.x.values, {}
    for part in parts_of(problem):
        function = Curve(part.function)
        with np.errstate(all="ignore"):
            rows = [
                function(points, *part.arguments(values))
                for values in result.values.reshape(-1, len(result.names))
            ]
        found[part.name] = np.reshape(rows, result.shape + shape)[()]
    return found


def quantities(result: Inference) -> dict[str, Estimate]:
    """Each has the number of its part's center, as `area2` beside `center2`."""
    return {name: estimate(result, call, used) for name, call, used in _quantities(result)}


def _quantities(result: Inference) -> Iterator[tuple[str, Callable[..., Any], list[int]]]:
    for part in parts_of(result._problem):
        derived = getattr(part.function, "derived", {})
        places: dict[str, Any] = (
            dict(zip(names_of(part.function), part.places, strict=True)) if derived else {}
        )
        for name, function in derived.items():
            center = next(own for own in places if own.startswith("center"))
            used = [places[own] for own in arguments_of(function)]
            number = result.names[places[center]].removeprefix(center)
            yield (
                name + number,
                lambda values, f=function, used=used: np.asarray(f(*[values[j] for j in used])),
                used,
            )
