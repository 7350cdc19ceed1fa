"""One pass over the data, which leaves the cost, b and B and stores neither J nor the residuals."""

from ..jit.kernels import kernel, unrolled
from ..jit.lanes import (
    LanePointer,
    Lanes,
    even_pairs,
    first_lanes,
    fma,
    odd_pairs,
    some,
    spread,
    store,
    where,
    zipped_evens,
    zipped_odds,
)
from ..jit.memory import Pointer, as_floats, caster, shifted
from ..jit.records import WIDTH
from .data import is_plain, measured, weights
from .differences import jacobian, measure_steps
from .layout import Problem, Settings, State, Sums
from .likelihoods import settle, terms
from .matrices import has
from .memo import recall
from .plugs import (
    central,
    channels,
    evaluate,
    evaluate_group,
    group,
    lane_pointer,
    memo_row,
    new_factors,
    new_group,
    new_hoisted,
    new_memo,
    new_outputs,
    new_partial_sums,
    new_rows,
    outputs,
    parameters,
    prepare,
    remember,
    sums_length,
    tile,
    waiting,
)
from .products import add_rows, add_tiles, row_of, zeros

# Sums start from this, so that the far tail of a peak never makes them subnormal, which is very slow.
# Its sign alternates from lane to lane, so it cancels in the end.
SEED = 2.0**-1000 if WIDTH > 1 else 0.0
as_lanes = caster(lane_pointer)
Work = tuple[State, Settings, Pointer, Pointer, Pointer, Sums, Pointer]  # see `_weigh`


@kernel
def sweep(s: State, problem: Problem) -> None:
    """Fill `s.there` with the sums at `s.trial`."""
    hoisted, blocks, out, sums = new_hoisted(), new_group(), new_outputs(), new_partial_sums()
    fast = prepare(s.trial, s.differences.above, s.differences.below, problem.constants, hoisted)
    clear(as_lanes(sums))
    count, x, columns, settings = problem.count, problem.x, problem.columns, problem.settings
    plain = is_plain(problem)
    factors = new_factors()
    measure_steps(s, factors)
    work = s, settings, problem.y, factors, out, sums, new_rows()
    size, i, unweighted, held = group() * WIDTH, 0, 0, 0
    spare, table, end = new_memo(), problem.table, 0 if memo_row() else count
    if not memo_row():
        remember(hoisted, x, columns, table, count, 0)
    while i < count:
        if memo_row() and i >= end:
            table, end = recall(problem, hoisted, spare, i)
        first = i
        while (
            fast
            and plain
            and i <= end - size
            and evaluate_group(hoisted, x, columns, table, count, i, blocks)
        ):
            held = _add_group(
                work, problem, i, blocks, True, held
            )  # as below, but masks and weights fold away
            i += size
        unweighted += i - first
        ample = fast and WIDTH > 1 and 2 * (count - i) > size
        if ample and evaluate_group(hoisted, x, columns, table, count, i, blocks):
            held = _add_group(work, problem, i, blocks, False, held)
            i += size
        elif i < count:
            if WIDTH > 1 or not (fast and evaluate_group(hoisted, x, columns, table, count, i, out)):
                evaluate(hoisted, x, columns, table, count, i, first_lanes(count - i), out)
            if WIDTH > 1 and plain and count - i >= WIDTH:
                held = _add_block(work, problem, i, True, held)
                unweighted += WIDTH
            else:
                held = _add_block(work, problem, i, False, held)
            i += WIDTH
    if tile() and held:
        add_tiles(sums, work[6], held)
    settle(s, settings, sums)
    sums.points += unweighted * channels() / WIDTH
    reduce(as_lanes(sums), as_floats(s.there), sums_length())


@unrolled
def _add_group(work: Work, problem: Problem, i: int, blocks: Pointer, plain: bool, held: int) -> int:
    out = work[4]
    for b in range(group()):
        for k in range(outputs()):
            out[k] = blocks[k * group() + b]
        _weigh(work, problem, i + b * WIDTH, plain, held + b if tile() else b)
    return _take(work, group(), held)


@kernel
def _add_block(work: Work, problem: Problem, i: int, plain: bool, held: int) -> int:
    _weigh(work, problem, i, plain, held if tile() else 0)
    return _take(work, 1, held)


@kernel
def _take(work: Work, blocks: int, held: int) -> int:
    """Add the rows of new blocks to the sums, or let them wait with those held. It gives how many wait."""
    if not tile():
        add_rows(work[5], work[6], blocks)
    elif held + blocks + group() > waiting():
        add_tiles(work[5], work[6], held + blocks)
    else:
        return held + blocks
    return 0


@kernel
def block(s: State, problem: Problem, i: int, out: LanePointer) -> None:
    """The model's outputs for the points from i on, for the rare passes that need more than sums."""
    hoisted, count = new_hoisted(), problem.count
    prepare(s.trial, s.differences.above, s.differences.below, problem.constants, hoisted)
    table = shifted(new_memo(), -i) if memo_row() else problem.table
    remember(hoisted, problem.x, problem.columns, table, count, i)
    evaluate(hoisted, problem.x, problem.columns, table, count, i, first_lanes(count - i), out)


@unrolled
def _weigh(work: Work, problem: Problem, i: int, plain: bool, b: int) -> None:
    """Add a block to the cost, and leave a row for each channel: J, the force w (y − f), and w."""
    s, settings, data, factors, out, sums, rows = work
    kept = first_lanes(WIDTH)
    weight, n, each = spread(1.0), parameters(), outputs() >> channels() - 1
    if not plain:
        weight = weights(problem, i)
        kept = weight > 0.0
        sums.points += where(kept, channels(), 0.0)
    for channel in range(channels()):
        first = channel * each
        jacobian(factors, out, first)
        y = measured(data, WIDTH if plain else problem.count - i, i, channel)
        if not plain and some(~kept):
            y = where(kept, y, 0.0)
            for j in range(each):  # selected, since a product with 0 would keep a NaN
                out[first + j] = where(kept, out[first + j], 0.0)
        w, force = terms(s, settings, out[first], y, weight, sums)
        row = row_of(rows, b * channels() + channel)
        row[n], row[n + 1] = force, w
        for j in range(n):
            row[j] = out[first + 1 + j]
            if central() and not has(zeros(channel), j):
                bend = out[first + 1 + n + j]
                sums.bend[j] = fma(w * bend, bend, sums.bend[j])


@unrolled
def clear(sums: Pointer) -> None:
    seeds = zipped_evens(SEED, -SEED)
    for k in range(sums_length()):
        sums[k] = seeds


@unrolled
def reduce(sums: Pointer, totals: Pointer, count: int) -> None:
    """Add up the lanes of each sum, eight sums at a time, as a tree in a fixed order."""
    for k in range(count if WIDTH == 1 else 0):
        store(totals, k, sums[k])
    for eighth in range(count >> 3 if WIDTH > 1 else 0):
        k = eighth * WIDTH
        low = _fold(_zip(sums[k], sums[k + 1]), _zip(sums[k + 2], sums[k + 3]))
        high = _fold(_zip(sums[k + 4], sums[k + 5]), _zip(sums[k + 6], sums[k + 7]))
        store(totals, k, _fold(low, high))


@kernel
def _zip(a: Lanes, b: Lanes) -> Lanes:
    return zipped_evens(a, b) + zipped_odds(a, b)


@kernel
def _fold(a: Lanes, b: Lanes) -> Lanes:
    return even_pairs(a, b) + odd_pairs(a, b)
