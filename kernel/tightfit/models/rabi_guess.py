"""The guess for a Rabi line. Beyond a pulse of 1.4π it has several lobes, so it is measured by its moments."""

from tightfit.core.jit import kernel, outlined
from tightfit.core.lanes import Lanes, copysign, fma, greater, lesser, spread, sqrt
from tightfit.core.memory import stack

from .across import Array, each, ladder, phasor
from .bins import BINS, CELLS, NO_MATCH, POSITION, SUM, WEIGHT, Bins, Match, climb, evenly, gather, match
from .locate import bump, locate
from .peak_guesses import write
from .survey import Frame, Trace, plain, read_plain, survey

CUT = 0.3  # moments are those of the part of the line above this fraction of its height
# Pulse areas, and for each the standard deviation of that part of its line. Both are in cycles per pulse.
# Around 0.75 the side lobes cross the cut, so the deviation may be anything: hence the last row.
SPREADS = (
    ((0.5, 0.72, 0.75, 0.78, 0.84, 0.9, 0.97, 1.04), (0.21, 0.48, 0.68, 0.86, 1.1, 1.17, 1.1, 1.03)),
    ((0.65, 1.11, 1.18, 1.25, 1.32, 1.39, 1.46, 1.55), (0.19, 0.94, 0.81, 0.71, 0.63, 0.57, 0.54, 0.62)),
    ((0.7, 0.7, 0.8, 0.8, 0.8, 0.8, 0.8, 0.8), (0.28, 0.38, 0.6, 0.72, 0.84, 0.96, 1.08, 1.2)),
)
# The same for the half width of the central lobe, where there is one.
LOBES = (
    ((0.4, 0.5, 0.55, 0.68, 0.68, 0.8, 0.8, 0.8), (0.43, 0.34, 0.42, 0.28, 0.35, 0.17, 0.22, 0.28)),
    ((1.28, 1.28, 1.4, 1.4, 1.4, 1.5, 1.5, 1.5), (0.92, 1.15, 0.66, 0.8, 0.96, 0.56, 0.68, 0.82)),
)


@kernel
def _line(detuning: Lanes, area: Lanes) -> Lanes:
    square = fma(detuning, detuning, area * area)
    return 0.5 * area * area / square * (1.0 - phasor(sqrt(square))[0])


@outlined
def _window(trace: Trace, frame: Frame, center: float, reach: float, cells: Array) -> Bins:
    low, high = greater(center - reach, 0.0), lesser(center + reach, 1.0)
    return gather(read_plain, trace, frame, evenly, (low, high - low), cells, BINS)


@kernel
def _moments(bins: Bins, rough: Match) -> tuple[float, float]:
    cells, sign, top = bins.cells, copysign(1.0, rough.amplitude), 0.0
    for cell in range(0, bins.end, 3):
        top = greater(sign * (cells[cell + SUM] / cells[cell + WEIGHT] - rough.offset), top)
    mass = first = second = 0.0
    for cell in range(3, bins.end - 3, 3):  # the outer two hold all that lies beyond the window
        height = greater(sign * (cells[cell + SUM] / cells[cell + WEIGHT] - rough.offset) - CUT * top, 0.0)
        weight = height * (cells[cell + 3 + POSITION] - cells[cell - 3 + POSITION])
        distance = cells[cell + POSITION] - rough.center
        mass, first, second = mass + weight, first + weight * distance, second + weight * distance * distance
    shift = first / mass
    variance = second / mass - shift * shift
    if variance > 0:
        return rough.center + shift, greater(sqrt(variance), 0.2 / rough.rate)
    return rough.center, 0.5 / rough.rate


@kernel
def rabi(x: Array, y: Array, start: Array) -> None:
    trace, cells = plain(x, y), stack(CELLS)
    frame = survey(read_plain, trace)
    rough = locate(read_plain, trace, frame, bump, cells)[0]
    center, deviation = _moments(_window(trace, frame, rough.center, 14 / rough.rate, cells), rough)
    bins = _window(trace, frame, center, 4 * deviation + 1.5 / rough.rate, cells)
    center, deviation = _moments(bins, rough)
    best = NO_MATCH
    for areas, deviations in SPREADS:
        best = match(bins, _line, spread(center), each(deviations) / deviation, each(areas), best)
    best = climb(bins, _line, best, 0.12)
    for areas, widths in LOBES:
        best = match(bins, _line, spread(rough.center), each(widths) * rough.rate, each(areas), best)
    if best.form < 0.62:  # a single lobe says little of the area, and has false optima to either side
        best = match(
            bins, _line, spread(best.center), best.rate * fma(ladder(), 0.05, 0.82), spread(0.5), NO_MATCH
        )
    write(frame, best, best.form, start)
    start[3] = best.rate / frame.span
