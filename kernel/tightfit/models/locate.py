"""Finding one feature, a peak or a step, of any width and anywhere in a trace."""

from tightfit.jit.kernels import kernel
from tightfit.jit.lanes import Lanes, fma, greater, spread

from .across import Array, ladder
from .bins import BINS, NO_MATCH, WEIGHT, Bins, Match, Shape, climb, descend, evenly, gather, match
from .survey import Frame, Reader, Trace, extreme

# Rows of eight candidates: the first center, the distance to the next and the half width, in window lengths.
GRID = ((1 / 32, 1 / 16, 1 / 26), (17 / 32, 1 / 16, 1 / 26), (1 / 32, 15 / 112, 1 / 11), (0.0, 1 / 7, 1 / 4))
ZOOM = 6.0  # the next window takes in five bins of this one
MOST_WINDOWS = 8
SPIKE = 2.0  # one point is taken for the feature if it outweighs the best match by this much
WIDE = 6.0  # half widths to the whole trace


@kernel
def bell(square: Lanes) -> Lanes:
    """2^(-square) within 3%, and far cheaper: (1 - k square)⁸, where k = 1 - 2^(-1/8) makes it 1/2 at 1."""
    value = greater(fma(square, -0.083, 1.0), 0.0)
    for _ in range(3):
        value = value * value
    return value


@kernel
def bump(u: Lanes, form: Lanes) -> Lanes:
    return bell(u * u)


@kernel
def locate(read: Reader, trace: Trace, frame: Frame, shape: Shape, cells: Array) -> tuple[Match, Bins]:
    """Search a window of the trace, then a shorter one around the match, until the bins resolve it."""
    low, length = 0.0, 1.0
    spike, spike_gain = extreme(read, trace, frame) if frame.points > 8 * BINS else (0.0, -1.0)
    for _ in range(MOST_WINDOWS):
        bins = gather(read, trace, frame, evenly, (low, length), cells, BINS)
        best = NO_MATCH
        for first, spacing, width in GRID:
            centers = fma(fma(ladder(), spacing, first), length, low)
            best = match(bins, shape, centers, spread(1.0 / (width * length)), spread(0.0), best)
        for stride in (0.5, 0.3):
            best = climb(bins, shape, best, stride)
        if best.rate < WIDE:  # such a peak to one side is much like a dip to the other
            best = descend(bins, shape, fma(ladder(), 0.12, 0.08), spread(3.0), spread(0.0), 3, best)
        center, resolved = best.center, best.rate * length < BINS
        if spike_gain > SPIKE * best.gain:  # a narrow feature can drown in the noise of its bin
            center, resolved = spike, False
        if resolved or _sparse(bins, length):
            break
        length /= ZOOM
        low = center - 0.5 * length
    return best, bins


@kernel
def _sparse(bins: Bins, length: float) -> bool:
    """Whether smaller bins would show no more: there is about one point to each, or most are empty."""
    if bins.end < 3 * BINS // 2 and (length < 1 or bins.end == 0):
        return True
    inside = bins.points - bins.cells[WEIGHT] - bins.cells[bins.end - 3 + WEIGHT]
    return inside < 1.5 * BINS
