"""Central differences of a whole curve, with steps found from each parameter's effect on it."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .matrices import EPSILON, Matrix, Vector, norm, subtract

Curve = Callable[[Vector], Vector]
Bounds = Sequence[tuple[float, float]]  # (lower, upper) for each parameter; equal bounds fix it

UNBOUNDED = (-math.inf, math.inf)
RUNG = 4.3  # the ratio of the steps compared; not a whole number, so that rounding errors do not repeat
STRAIGHT = 64 * EPSILON  # slopes that agree this well differ by rounding alone
LOCAL = 0.01  # a step along a bent curve may move it by this fraction, at most


class Step(NamedTuple):
    size: float
    error: float  # of the derivative, relative to its norm
    straight: bool = False  # the curve is linear in this parameter


def evaluate(curve: Curve, p: Vector) -> Vector | None:
    """The curve at a trial point, or None where it is not defined."""
    try:
        f = curve(list(p))
    except ArithmeticError, ValueError:
        return None
    return f if all(not isinstance(value, complex) and math.isfinite(value) for value in f) else None


class _Section:
    """A curve as a function of parameter j alone, within its bounds."""

    def __init__(self, curve: Curve, p: Vector, f: Vector, j: int, bounds: Bounds | None) -> None:
        self.curve, self.p, self.f, self.j = curve, p, f, j
        self.lower, self.upper = bounds[j] if bounds else UNBOUNDED
        self.widest = (self.upper - self.lower) / 4  # leaves room for two steps on one side
        self.known: dict[float, Vector | None] = {p[j]: None}

    def represented(self, h: float) -> float:
        return (self.p[self.j] + h) - self.p[self.j]

    def slope(self, h: float) -> Vector | None:
        """(f(p + h) − f(p))/h."""
        value = self.p[self.j] + h
        if value not in self.known and self.lower <= value <= self.upper:
            f = evaluate(self.curve, [value if k == self.j else a for k, a in enumerate(self.p)])
            self.known[value] = f and [change / self.represented(h) for change in subtract(f, self.f)]
        return self.known.get(value)

    def slopes(self, *steps: float) -> Matrix:
        return [slope for h in steps if (slope := self.slope(h))]

    def effect(self, h: float) -> float:
        """How far a step of h either way moves the curve; infinite if neither can be taken."""
        return h * max(map(norm, self.slopes(h, -h)), default=math.inf)

    def derivative(self, h: float) -> Vector | None:
        """The slope at p of the parabola through p and two neighbours, one on each side if possible."""
        for first, second in (h, -h), (h, 2 * h), (-h, -2 * h):
            a, b = self.represented(first), self.represented(second)
            if a != b and (u := self.slope(first)) and (v := self.slope(second)):
                return [s + (t - s) * (a / (a - b)) for s, t in zip(u, v, strict=True)]
        return None


def _widen(section: _Section, h: float, reach: float) -> float:
    """Lengthen a step until it moves the curve by `reach`, or its effect stops being proportional."""
    size = norm(section.f)
    for _ in range(40):  # 80 orders of magnitude
        longer = min(100 * h, section.widest)
        effect = section.effect(h)
        if effect > reach or longer == h or section.effect(longer) == math.inf:
            break
        if effect > 1000 * EPSILON * size and not 0.5 < section.effect(longer) / effect * h / longer < 2:
            break
        h = longer
    return h


def _narrow(section: _Section, h: float) -> Step:
    """Shorten a step, and keep the one whose derivative agrees best with that of the step before."""
    size, best, previous = norm(section.f), Step(h, math.inf), None
    while section.represented(h) and (effect := section.effect(h)):
        if EPSILON * size / effect > best.error or best.error < STRAIGHT:
            break  # rounding alone would spoil any shorter step
        derivative = section.derivative(h)
        if derivative and previous and any(derivative) and (effect <= LOCAL * size or not size):
            error = (norm(subtract(derivative, previous)) + EPSILON * size / h) / norm(derivative)
            if error < best.error:
                best = Step(h, error)
        elif derivative and best.error == math.inf:
            best = Step(h, math.inf)
        previous, h = derivative, h / RUNG
    return best


def _choose_step(section: _Section, reach: float) -> Step:
    first = min(abs(section.p[section.j]) / 2 or 1.0, section.widest)
    h = _widen(section, first, reach)
    if section.effect(h) == 0:
        return Step(first, 0.0, straight=True)
    slopes = section.slopes(h, -h, h / RUNG, -h / RUNG)
    if len(slopes) > 1 and section.derivative(h):
        error = max(norm(subtract(slope, slopes[0])) for slope in slopes) / max(map(norm, slopes))
        if error <= STRAIGHT:
            return Step(h, error, straight=True)
    return _narrow(section, h)


def choose_steps(curve: Curve, p: Vector, bounds: Bounds | None = None) -> list[Step]:
    """A step for each parameter, whatever its units and origin. A fixed parameter's is 0."""
    f = curve(list(p))
    sections = [_Section(curve, p, f, j, bounds) for j in range(len(p))]
    # A curve may be the small difference of large terms p ∂f/∂p, and then carries their rounding errors.
    terms = [section.effect(1e-6 * abs(value)) / 1e-6 for section, value in zip(sections, p, strict=True)]
    reach = max([norm(f), *filter(math.isfinite, terms)])
    return [_choose_step(section, reach) if section.widest else Step(0.0, 0.0) for section in sections]


def central_differences(
    curve: Curve, p: Vector, steps: Vector | None = None, bounds: Bounds | None = None
) -> Matrix:
    """The columns of J, one list for each parameter: ∂f/∂p_j = (f(p + h_j) − f(p − h_j))/(2 h_j).

    At a bound, or the edge of the model's domain, the difference is one-sided and still of second order.
    A step of 0 gives a column of zeros, and a derivative that cannot be taken gives NaN.
    """
    f = curve(list(p))
    if steps is None:
        steps = [step.size for step in choose_steps(curve, p, bounds)]
    columns = []
    for j, (_, h) in enumerate(zip(p, steps, strict=True)):
        section = _Section(curve, p, f, j, bounds)
        h = min(h, section.widest)
        columns.append((section.derivative(h) or [math.nan] * len(f)) if h else [0.0] * len(f))
    return columns
