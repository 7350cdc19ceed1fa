"""One pass over the data, which leaves the cost, b and B and stores neither J nor the residuals."""

from .differences import slopes
from .jit import kernel, unrolled
from .lanes import Lanes, evens, first_lanes, fma, load_some, odds, spread, store, where
from .layout import WIDTH, Problem, State, Sums
from .matrices import at
from .memory import Pointer, as_floats, caster, present
from .plugs import (
    central,
    channels,
    evaluate,
    lane_pointer,
    new_hoisted,
    new_outputs,
    new_partial_sums,
    outputs,
    parameters,
    prepare,
    sums_length,
    terms,
)

as_lanes = caster(lane_pointer)


@kernel
def sweep(s: State, problem: Problem) -> None:
    """Fill `s.there` with the sums at `s.trial`."""
    hoisted, out, sums = new_hoisted(), new_outputs(), new_partial_sums()
    prepare(s.trial, s.differences.above, s.differences.below, problem.constants, hoisted)
    _clear(as_lanes(sums))
    count, settings, every, i = problem.count, problem.settings, first_lanes(WIDTH), 0
    if settings.weight == 1.0 and not present(problem.weights) and not settings.skip_nan:
        while i + WIDTH <= count:  # the same as below, but the masks and weights fold away
            evaluate(hoisted, problem.x, problem.columns, problem.table, count, i, every, out)
            _add_block(s, problem, i, every, every, spread(1.0), out, sums)
            i += WIDTH
        sums.points = spread(i * channels() / WIDTH)
    while i < count:
        live = first_lanes(count - i)
        evaluate(hoisted, problem.x, problem.columns, problem.table, count, i, live, out)
        weight = weights(problem, i, live)
        sums.points += where(weight > 0.0, channels(), 0.0)
        _add_block(s, problem, i, live, weight > 0.0, weight, out, sums)
        i += WIDTH
    _reduce(as_lanes(sums), as_floats(s.there))


@kernel
def block(s: State, problem: Problem, i: int, out: Pointer) -> None:
    """The model's outputs for the points from i on, for the rare passes that need more than sums."""
    hoisted, count = new_hoisted(), problem.count
    prepare(s.trial, s.differences.above, s.differences.below, problem.constants, hoisted)
    evaluate(hoisted, problem.x, problem.columns, problem.table, count, i, first_lanes(count - i), out)


@kernel
def measured(problem: Problem, i: int, live: Lanes, channel: int) -> Lanes:
    """The real or imaginary part of y, from point i on."""
    if channels() == 1:
        return load_some(problem.y, i, live, 0.0)
    left = 2 * (problem.count - i)
    first = load_some(problem.y, 2 * i, first_lanes(left), 0.0)
    second = load_some(problem.y, 2 * i + WIDTH, first_lanes(left - WIDTH), 0.0)
    return odds(first, second) if channel else evens(first, second)


@kernel
def weights(problem: Problem, i: int, live: Lanes) -> Lanes:
    """The weights from point i on, with 0 for each that is left out."""
    weight = where(live, problem.settings.weight, 0.0)
    if present(problem.weights):
        weight = load_some(problem.weights, i, live, 0.0)
    if problem.settings.skip_nan:
        real, imaginary = measured(problem, i, live, 0), measured(problem, i, live, channels() - 1)
        weight = where((real == real) & (imaginary == imaginary), weight, 0.0)
    return weight


@unrolled
def jacobian(s: State, out: Pointer, first: int) -> None:
    """Make out[first + 1 + j] the derivative by parameter j. Differences leave its bend after them all."""
    n, d = parameters(), s.differences
    if central():
        for j in range(n):
            above, below = first + 1 + j, first + 1 + n + j
            steps = d.above[j] - s.trial[j], d.below[j] - s.trial[j]
            out[above], out[below] = slopes(out[above] - out[first], out[below] - out[first], steps)


@unrolled
def _add_block(
    s: State, problem: Problem, i: int, live: Lanes, kept: Lanes, weight: Lanes, out: Pointer, sums: Sums
) -> None:
    n, each = parameters(), outputs() >> channels() - 1
    for channel in range(channels()):
        first = channel * each
        jacobian(s, out, first)
        for j in range(each):  # selected, since a product with 0 would keep a NaN
            out[first + j] = where(kept, out[first + j], 0.0)
        y = where(kept, measured(problem, i, live, channel), 0.0)
        w, force = terms(s, problem.settings, out[first], y, weight, sums)
        for j in range(n):
            derivative = out[first + 1 + j]
            weighted = w * derivative
            sums.gradient[j] = fma(force, derivative, sums.gradient[j])
            for k in range(j + 1):
                sums.curvature[at(j, k)] = fma(weighted, out[first + 1 + k], sums.curvature[at(j, k)])
            if central():
                bend = out[first + 1 + n + j]
                sums.bend[j] = fma(w * bend, bend, sums.bend[j])


@unrolled
def _clear(sums: Pointer) -> None:
    for k in range(sums_length()):
        sums[k] = spread(0.0)


@kernel
def _pairs(a: Lanes, b: Lanes) -> Lanes:
    return evens(a, b) + odds(a, b)


@unrolled
def _reduce(sums: Pointer, totals: Pointer) -> None:
    """Add up the lanes of each sum, eight sums at a time, as a tree in a fixed order."""
    for group in range(sums_length() >> 3):
        k = group * WIDTH
        low = _pairs(_pairs(sums[k], sums[k + 1]), _pairs(sums[k + 2], sums[k + 3]))
        high = _pairs(_pairs(sums[k + 4], sums[k + 5]), _pairs(sums[k + 6], sums[k + 7]))
        store(totals, k, _pairs(low, high))
