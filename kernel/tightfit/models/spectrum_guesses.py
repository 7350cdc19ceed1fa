"""Guesses for several peaks: the most prominent maxima, at the smoothing and sign that show them best.

The prominence of a maximum is how far one must go down from it to reach a higher one, or an end of the trace.
"""

from math import inf, nan

from tightfit.jit.kernels import kernel, outlined
from tightfit.jit.lanes import fma, greater, lesser, spread, sqrt, where
from tightfit.jit.memory import stack

from ..jit.records import WIDTH
from .across import Array, at_most, ladder, least, total, whole, within
from .bins import POSITION, SUM, WEIGHT, Bins, evenly, gather
from .canonical import sort_groups
from .peak_guesses import SIGMA
from .survey import eight, plain, read_plain, survey

MOST_BINS = 256
CELLS = 3 * MOST_BINS
MOST_TURNS = MOST_BINS + 2
MOST_PEAKS = 11  # ten, and a spare place for ranking
SIGNIFICANT = 5.0  # a prominence that noise seldom reaches, in standard deviations
MISSING = 0.4  # what a peak that does not show counts for, in thresholds
FAVOUR = 1.15  # of a level of smoothing over the one before: less than the √2 in noise, since it also blurs

Peak = tuple[float, float, float]  # height, center and half width


@kernel
def _end(bins: Bins, cell: int, step: int) -> tuple[float, float]:
    """The mean position and height of the outer fortieth of the bins."""
    position = height = weight = 0.0
    for _ in range(1 + (bins.end >> 7)):
        position += bins.cells[cell + POSITION] * bins.cells[cell + WEIGHT]
        height, weight = height + bins.cells[cell + SUM], weight + bins.cells[cell + WEIGHT]
        cell += step
    return position / weight, height / weight


@kernel
def _sag(bins: Bins, heights: Array, count: int, slope: float) -> float:
    """The c for which the heights less slope u + c u (u - 1) go up and down least. Peaks hardly affect it."""
    lag, (lowest, highest) = 1 + (count >> 4), _range(heights, count)
    sag, stride = 0.0, 0.8 * (highest - lowest)
    for _ in range(2):
        sags, travel = fma(ladder() - 3.5, stride, sag), spread(0.0)
        for i in range(0, count - lag, 1 + (lag >> 2)):
            left, right = bins.cells[3 * i + POSITION], bins.cells[3 * (i + lag) + POSITION]
            rise = heights[i + lag] - heights[i] - slope * (right - left)
            travel += abs(fma(sags, (left - right) * (left + right - 1), rise))
        sag, stride = at_most(-travel, sags), 0.2 * stride
    return sag


@kernel
def _level(bins: Bins, heights: Array, degree: int) -> tuple[float, float]:
    """Take a baseline through both ends out of the bins. Return its coefficients of u and u²."""
    if degree == 0 or bins.end < 9:
        return 0.0, 0.0
    left, right = _end(bins, 0, 3), _end(bins, bins.end - 3, -3)
    slope = (right[1] - left[1]) / (right[0] - left[0])
    sag = _sag(bins, heights, _smooth(bins, heights), slope) if degree > 1 else 0.0
    slope -= sag * (left[0] + right[0])
    for cell in range(0, bins.end, 3):
        position = bins.cells[cell + POSITION]
        bins.cells[cell + SUM] -= fma(sag, position, slope) * position * bins.cells[cell + WEIGHT]
    return slope, sag


@kernel
def _noise(heights: Array, count: int) -> float:
    """The noise in smoothed heights, from second differences. Large ones are peaks, and are clipped."""
    mean = inf
    for _ in range(3):
        sums = spread(0.0)
        for i in range(0, count - 2, WIDTH):
            bend = (
                eight(heights, i, count) - 2.0 * eight(heights, i + 1, count) + eight(heights, i + 2, count)
            )
            sums += greater(lesser(2 * mean, abs(bend)), 0.0)
        mean = total(sums) / whole(count - 2)
    return 1.37 * mean  # for normal noise


@kernel
def _smooth(bins: Bins, heights: Array) -> int:
    """Fill `heights` with the means of the bins, smoothed by 1, 2, 1, and return their number."""
    cells, count = bins.cells, 0
    sums, weights = 2 * cells[SUM], 2 * cells[WEIGHT]
    for left in range(0, bins.end, 3):
        right = min(left + 3, bins.end - 3)
        more, heavier = cells[left + SUM] + cells[right + SUM], cells[left + WEIGHT] + cells[right + WEIGHT]
        heights[count] = (sums + more) / (weights + heavier)
        sums, weights, count = more, heavier, count + 1
    return count


@kernel
def _halve(bins: Bins) -> Bins:
    cells, end = bins.cells, 0
    for left in range(0, bins.end - 3, 6):
        right = left + 3
        weight = cells[left + WEIGHT] + cells[right + WEIGHT]
        moment = (
            cells[left + POSITION] * cells[left + WEIGHT] + cells[right + POSITION] * cells[right + WEIGHT]
        )
        cells[end + POSITION], cells[end + SUM] = moment / weight, cells[left + SUM] + cells[right + SUM]
        cells[end + WEIGHT] = weight
        end += 3
    return Bins(cells, end, bins.points)


@kernel
def _turns(heights: Array, count: int, threshold: float, turns: Array) -> int:
    """List the bins at which the heights turn and then go back by more than `threshold`, and both ends."""
    found, direction, record, place = 1, 1.0, heights[0], 0
    turns[0] = 0.0
    for i in range(1, count):
        advance = direction * (heights[i] - record)
        if advance < -threshold:
            turns[found] = whole(place)
            found, direction = found + 1, -direction
        moved = (advance > 0) | (advance < -threshold)
        record, place = where(moved, heights[i], record), where(moved, i, place)
    turns[found], turns[found + 1] = whole(place), whole(count - 1)
    return found + 2


@kernel
def _descent(heights: Array, sign: float, turns: Array, turn: int, step: int, stop: int) -> float:
    top, deepest = heights[whole(turns[turn])], 0.0
    while turn + step != stop:
        turn += step
        depth = sign * (top - heights[whole(turns[turn])])
        if depth < 0 or (
            depth == 0 and deepest > 0 and step < 0
        ):  # of two equal tops, the left is the higher
            break
        deepest = greater(depth, deepest)
    return deepest


@kernel
def _rank(tops: Array, prominences: Array, found: int, top: float, prominence: float) -> None:
    """Insert into lists that have the most prominent first."""
    while found > 0 and prominences[found - 1] < prominence:
        tops[found], prominences[found] = tops[found - 1], prominences[found - 1]
        found -= 1
    tops[found], prominences[found] = top, prominence


@kernel
def _range(heights: Array, count: int) -> tuple[float, float]:
    lows, highs = spread(inf), spread(-inf)
    for i in range(0, count, WIDTH):
        lows, highs = lesser(eight(heights, i, count), lows), greater(eight(heights, i, count), highs)
    return least(lows), -least(-highs)


@kernel
def _floor(heights: Array, count: int, sign: float, band: float) -> float:
    """The mean of the heights within `band` of the lowest, or for dips the highest."""
    lowest, highest = _range(heights, count)
    sums = terms = spread(0.0)
    for i in range(0, count, WIDTH):
        height = eight(heights, i, count)
        near = abs(height - where(sign > 0, lowest, highest)) <= band
        sums, terms = where(near, sums + height, sums), where(near, terms + 1.0, terms)
    return total(sums) / total(terms)


@kernel
def _flank(bins: Bins, heights: Array, top: int, step: int, stop: int, level: float) -> float:
    """The position at which the heights pass through `level`, or that of the last bin."""
    i, above = top, heights[top] > level
    while i + step != stop and (heights[i + step] > level) == above:
        i += step
    here = bins.cells[3 * i + POSITION]
    if i + step == stop:
        return here
    part = (heights[i] - level) / (heights[i] - heights[i + step])
    return fma(part, bins.cells[3 * (i + step) + POSITION] - here, here)


@kernel
def _territory(tops: Array, found: int, top: int, count: int) -> tuple[int, int]:
    """The first bins on either side that are nearer to another top, or beyond the ends."""
    low, high = -1, count
    for i in range(found):
        other = whole(tops[i])
        if other < top:
            low = max(low, (other + top - 1) >> 1)
        elif other > top:
            high = min(high, (other + top + 2) >> 1)
    return low, high


@kernel
def _describe(
    bins: Bins, heights: Array, top: int, stops: tuple[int, int], rise: float, floor: float
) -> Peak:
    """The width is measured halfway up the signed prominence `rise`."""
    ratio, level = greater((heights[top] - floor) / rise, 1.0), heights[top] - 0.5 * rise
    left, right = (
        _flank(bins, heights, top, -1, stops[0], level),
        _flank(bins, heights, top, 1, stops[1], level),
    )
    return ratio * rise, 0.5 * (left + right), 0.5 * (right - left) * sqrt(lesser(ratio, 2.0))


@kernel
def _find(bins: Bins, heights: Array, wanted: int, size: int, start: Array) -> tuple[int, float]:
    """Write up to `wanted` peaks to `start`. Return their number, and the level that they stand on."""
    turns, tops, prominences = stack(MOST_TURNS), stack(MOST_PEAKS), stack(MOST_PEAKS)
    best, floor, threshold, unit = (0, 0.0), 0.0, nan, nan
    while bins.end > 6 * wanted:
        count = _smooth(bins, heights)
        if threshold != threshold:
            noise, (lowest, highest) = _noise(heights, count), _range(heights, count)
            # Narrow peaks inflate the estimate of the noise, so a good part of the range is enough too.
            threshold = within(0.15 * (highest - lowest), 2.0 * noise, SIGNIFICANT * noise)
            unit = MISSING * where(threshold > 0, threshold, 1.0)
        number = _turns(heights, count, threshold, turns)
        for sign in (1.0, -1.0):
            found, score = 0, 1.0
            for turn in range(where(sign > 0, 1, 2), number - 1, 2):
                left = _descent(heights, sign, turns, turn, -1, -1)
                prominence = lesser(left, _descent(heights, sign, turns, turn, 1, number))
                if prominence > threshold:
                    _rank(tops, prominences, found, turns[turn], prominence)
                    found = min(found + 1, wanted)
            for i in range(found):
                score *= prominences[i] / unit
            if found > 0 and score > best[1]:
                best, floor = (found, score), _floor(heights, count, sign, threshold)
                for i in range(found):
                    top = whole(tops[i])
                    stops = _territory(tops, found, top, count)
                    peak = _describe(bins, heights, top, stops, sign * prominences[i], floor)
                    start[i * size], start[i * size + 1], start[i * size + 2] = peak
        bins, threshold, unit = _halve(bins), 0.71 * threshold, unit / FAVOUR
    return best[0], floor


@kernel
def _split(start: Array, size: int, found: int) -> None:
    """Make two of the peak with the largest area, in the hope that it hides a neighbour."""
    old, new = 0, found * size
    for peak in range(0, new, size):
        if abs(start[peak] * start[peak + 2]) > abs(start[old] * start[old + 2]):
            old = peak
    height, center, width = start[old], start[old + 1], start[old + 2]
    start[old], start[old + 1], start[old + 2] = 0.75 * height, center - 0.5 * width, 0.65 * width
    start[new], start[new + 1], start[new + 2] = 0.75 * height, center + 0.5 * width, 0.65 * width


@outlined
def _guess(x: Array, y: Array, size: int, unit: float, start: Array) -> None:
    """Each peak has `size` parameters, and a width of `unit` half widths."""
    trace, heights = plain(x, y), stack(MOST_BINS)
    frame = survey(read_plain, trace)
    wanted = min(whole(len(start) - 1) // whole(size), MOST_PEAKS - 1)
    baseline, fineness = wanted * size, min(max(len(y) >> 1, 32 * wanted), MOST_BINS)
    bins = gather(read_plain, trace, frame, evenly, (0.0, 1.0), stack(CELLS), fineness)
    slope, sag = _level(bins, heights, len(start) - baseline - 1)
    start[0], start[1], start[2] = 0.0, 0.5, 0.25
    seen, floor = _find(bins, heights, wanted, size, start)
    for found in range(max(seen, 1), wanted):
        _split(start, size, found)
    for peak in range(0, baseline, size):
        start[peak + 1] = fma(start[peak + 1], frame.span, frame.low)
        start[peak + 2] *= unit * frame.span
        if size == 4:
            start[peak + 3] = 0.5
    zero = -frame.low / frame.span  # the position of x = 0, to which the baseline refers
    offset = frame.mean + floor + fma(sag, zero, slope) * zero
    terms = offset, fma(2 * sag, zero, slope) / frame.span, sag / (frame.span * frame.span)
    for i in range(baseline, min(len(start), baseline + 3)):
        start[i] = terms[i - baseline]
    sort_groups(start, size)


@kernel
def gaussian(x: Array, y: Array, start: Array) -> None:
    _guess(x, y, 3, SIGMA, start)


@kernel
def lorentzian(x: Array, y: Array, start: Array) -> None:
    _guess(x, y, 3, 1.0, start)


@kernel
def pseudo_voigt(x: Array, y: Array, start: Array) -> None:
    _guess(x, y, 4, 1.0, start)
