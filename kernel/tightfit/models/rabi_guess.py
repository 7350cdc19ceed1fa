"""The guess for a Rabi line. Beyond a pulse of 1.4π it has several lobes, and any may be the highest.

Detunings and areas are in cycles per pulse. A match has the duration as its rate and the area as its form.
"""

from math import pi

from tightfit.jit.kernels import kernel, outlined
from tightfit.jit.lanes import Lanes, copysign, fma, greater, lesser, some, spread, sqrt, where
from tightfit.jit.memory import stack

from .across import Array, each, ladder
from .bins import BINS, CELLS, NO_MATCH, POSITION, SUM, WEIGHT, Bins, Match, descend, evenly, gather, score
from .locate import bell, bump, locate
from .peak_guesses import write
from .survey import Frame, Trace, plain, read_plain, survey

Lobes = tuple[tuple[float, ...], tuple[float, ...]]

FINE_BINS, FINE_CELLS = 2 * BINS, 2 * CELLS
CUT = 0.3  # moments are those of the part of the line above this fraction of its height
# Pulse areas, and the detuning at which each has a high lobe.
LOBES = (
    ((0.4, 0.54, 0.64, 0.73, 0.8, 0.88, 1.43, 1.53), (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)),
    ((0.8, 0.8, 0.89, 0.89, 0.98, 0.98, 1.08, 1.08), (-1.19, 1.19, -1.12, 1.12, -1.04, 1.04, -0.94, 0.94)),
    ((1.19, 1.19, 1.28, 1.28, 1.36, 1.36, 1.32, 1.38), (-0.79, 0.79, -0.64, 0.64, -0.45, 0.45, 0.0, 0.0)),
)


@kernel
def _line(detuning: Lanes, area: Lanes) -> Lanes:
    """Roughly (π area sinc W)²: four factors of Euler's product for the sine, and a bell for the rest."""
    square = fma(detuning, detuning, area * area)
    rest = bell(square * 0.314)
    root = fma(square - 5.0, square, 4.0) * fma(square - 25.0, square, 144.0) * rest * (area * (pi / 576))
    return root * root


@kernel
def _fovea(position: Lanes, scale: tuple[float, float]) -> Lanes:
    """Bins that lengthen away from scale[0]. Half of them are within scale[1] of it."""
    distance = position - scale[0]
    return 0.5 + 0.5 * distance / (abs(distance) + scale[1])


@kernel
def _window(trace: Trace, frame: Frame, center: float, reach: float, cells: Array) -> Bins:
    low, high = greater(center - reach, 0.0), lesser(center + reach, 1.0)
    return gather(read_plain, trace, frame, evenly, (low, high - low), cells, BINS)


@kernel
def _moments(bins: Bins, rough: Match) -> tuple[float, float]:
    """The center and the standard deviation of the whole line, of which `rough` may be one lobe."""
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
def _summit(bins: Bins, sign: float) -> tuple[float, float]:
    """The height above the mean and the position of the highest bin, or for a negative sign the lowest."""
    top, place = 0.0, 0.5
    for cell in range(0, bins.end, 3):
        height = (
            sign * bins.cells[cell + SUM] / (bins.cells[cell + WEIGHT] + 0.3)
        )  # few points count for less
        top, place = greater(height, top), where(height > top, bins.cells[cell + POSITION], place)
    return top, place


@kernel
def _density(bins: Bins, center: float, reach: float) -> float:
    """The points to a unit of position, near the center or else overall."""
    points = 0.0
    for cell in range(0, bins.end, 3):
        points += where(abs(bins.cells[cell + POSITION] - center) < reach, bins.cells[cell + WEIGHT], 0.0)
    return greater(0.5 * points / reach, bins.points)


@outlined
def _match_lobes(bins: Bins, place: float, lobes: Lobes, limits: tuple[float, float], best: Match) -> Match:
    """Try each lobe at `place`, from the duration that suits it best. Then try areas near the winner's."""
    area, detuning, rate = each(lobes[0]), each(lobes[1]), limits[0]
    gains, rates = spread(0.0), spread(rate)
    while rate < limits[1]:
        gain = score(bins, _line, place - detuning * (1 / rate), spread(rate), area)[0]
        gains, rates, rate = greater(gain, gains), where(gain > gains, rate, rates), 1.33 * rate
    if not some(gains > 0.6 * best.gain):
        return best
    rival = descend(bins, _line, place - detuning / rates, rates, area, 2, NO_MATCH)
    if rival.gain > 0.8 * best.gain:
        areas = fma(ladder() - 3.5, 0.025, rival.form)
        rival = descend(bins, _line, spread(rival.center), spread(rival.rate), areas, 2, rival)
    return rival if rival.gain > best.gain else best


@kernel
def rabi(x: Array, y: Array, start: Array) -> None:
    trace, cells = plain(x, y), stack(FINE_CELLS)
    frame = survey(read_plain, trace)
    rough = locate(read_plain, trace, frame, bump, cells)[0]
    center, deviation = _moments(_window(trace, frame, rough.center, 14 / rough.rate, cells), rough)
    reach = 4 * deviation + 1.5 / rough.rate
    bins = gather(read_plain, trace, frame, _fovea, (center, lesser(0.75 * reach, 0.6)), cells, FINE_BINS)
    # The reach is 1 cycle for a single lobe and up to 10 for several, and a cycle needs three points.
    longest = lesser(greater(10.5 / reach, 8.0), 0.3 * _density(bins, center, reach))
    limits, best = (greater(0.85 / reach, 2.4), longest), NO_MATCH
    summits = _summit(bins, 1.0), _summit(bins, -1.0)
    for height, place in summits:
        if height >= 0.55 * greater(summits[0][0], summits[1][0]):
            for lobes in LOBES:
                best = _match_lobes(bins, place, lobes, limits, best)
    if best.form > 0.9:  # the highest bin of a flat top may be far from its middle
        best = _match_lobes(bins, best.center, LOBES[0], limits, best)
    write(frame, best, best.form, start)
    start[3] = best.rate / frame.span
