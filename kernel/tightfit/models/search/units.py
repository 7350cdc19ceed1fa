"""The data, and all that the fit is told of the parameters, in the units of the search.

Positions u and v run from 0 to 1 and y is at most 1 in size, so that the user's units cannot matter.
"""

from math import inf, nan

from ...core.data import measured, total, weights
from ...core.elementary import log
from ...core.layout import BINOMIAL, POISSON, Problem
from ...core.matrices import has
from ...core.plugs import channels, correlated, likelihood
from ...core.precision import TINY
from ...jit.kernels import kernel
from ...jit.lanes import Lanes, fma, greater, lane, lesser, load, load_some, spread, sqrt, where, with_lane
from ...jit.records import WIDTH
from ..forms import Guess
from . import form
from .form import baseline, counted, in_model, parameters, second
from .on_lanes import least, phasor, within

DELAY = 4  # its place
PSEUDO = 2.0  # counts added to each outcome for its variance, as by Agresti and Coull


@kernel
def rows(s: Guess) -> int:
    return s.binned if form.bins() and s.binned else s.problem.count


@kernel
def read(s: Guess, i: int, channel: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """u, v, y and the weight of eight points. Of complex data, v is the channel and the delay is undone."""
    u, v, y, w = _read(s, i, channel)
    if form.delays():
        cosine, sine = phasor((s.point[DELAY] - s.turns if s.binned else s.point[DELAY]) * (u - 0.5))
        y = fma(cosine, y, (sine if channel else -sine) * _read(s, i, 1 - channel)[2])
    return u, v, y, w


@kernel
def _read(s: Guess, i: int, channel: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    problem, v = s.problem, spread(1.0 if channel else 0.0)
    if form.bins() and s.binned:
        u, y = load(s.bins, (1 + channels()) * form.bins() + i), load(s.bins, (1 + channel) * form.bins() + i)
        return u, v, y, load(s.bins, i)
    y, w = measured(problem.y, problem.count - i, i, channel), weights(problem, i)
    kept = w > 0.0
    for k in range(min(WIDTH, problem.count - i) if correlated() else 0):  # by the diagonal of the whitener
        w = with_lane(w, k, lane(w, k) * problem.whitener[(i + k) * (problem.count + 1)] ** 2)
    if counted():
        y = y / w if likelihood() == BINOMIAL else y
        w = w if form.waves() | form.pulses() else weigh(w, y, PSEUDO)  # it would add harmonics
        w = where(kept, s.weight / s.points, 0.0) if s.bold else w
    u = (load_some(problem.x, i, kept, s.low) - s.low) * (1 / s.span)
    if second():
        v = (load_some(problem.x, problem.count + i, kept, s.low_v) - s.low_v) * (1 / s.span_v)
    return u, v, where(kept, y * (1 / s.height), 0.0), w


@kernel
def weigh(w: Lanes, level: Lanes, pseudo: float) -> Lanes:
    """The weight of a count with this mean, or of a share of w trials."""
    if likelihood() == POISSON:
        return where(w > 0.0, w / (greater(level, 0.0) + 2 * pseudo), 0.0)
    share = fma(within(level, 0.0, 1.0), w, pseudo) / (w + 2 * pseudo)
    return w / fma(-share, share, share)


@kernel
def _extent(lows: Lanes, highs: Lanes) -> tuple[float, float]:
    low, high = least(lows), -least(-highs)
    return where(low < inf, low, 0.0), where(high > low, high - low, 1.0)


@kernel
def survey(s: Guess, problem: Problem) -> None:
    """Set the units of the data, and put the baseline at their mean."""
    s.problem = problem
    s.binned = s.placed = s.redescending = s.proven = s.bold = 0
    s.low = s.low_v = 0.0
    s.span = s.span_v = s.height = 1.0
    s.knee = s.flat_knee = s.first_knee = s.least_knee = s.score = s.cost = inf
    lows = lows_v = spread(inf)
    highs = highs_v = spread(-inf)
    sums = imaginary = weight = points = heights = spread(0.0)
    for i in range(0, problem.count, WIDTH):
        u, v, y, w = _read(s, i, 0)
        kept = w > 0.0
        lows, highs = where(kept, lesser(u, lows), lows), where(kept, greater(u, highs), highs)
        if second():
            lows_v = where(kept, lesser(v, lows_v), lows_v)
            highs_v = where(kept, greater(v, highs_v), highs_v)
        if channels() == 2:
            other = _read(s, i, 1)[2]
            imaginary, heights = fma(w, other, imaginary), greater(abs(other), heights)
        sums, heights = fma(w, y, sums), greater(abs(y), heights)
        weight, points = weight + w, where(kept, points + 1.0, points)
    s.low, s.span = _extent(lows, highs)
    if second():
        s.low_v, s.span_v = _extent(lows_v, highs_v)
    if form.angles():
        s.span = s.span_v = greater(s.span, s.span_v)
    s.height, s.points, s.weight = greater(-least(-heights), TINY), total(points), total(weight)
    for j in range(parameters()):
        tell(s, j)
        s.tabled[j] = nan
        mean = total(sums) if j == baseline() else total(imaginary) if j == baseline() + 1 else 0.0
        mean = mean / (s.weight * s.height) if j >= baseline() else 0.0
        if j >= baseline() and not form.asymmetries():  # far from a Fano line, the level is not its offset
            mean = bounded(s, j, mean)
        if has(form.own(), j):
            mean = bounded(s, j, problem.settings.default[j])
        s.point[j] = s.flat[j] = s.best[j] = s.chosen[j] = mean


@kernel
def conversion(s: Guess, j: int) -> tuple[float, float]:
    """A parameter of the model is zero + unit × that of the search."""
    low, span = (s.low_v, s.span_v) if has(second(), j) else (s.low, s.span)
    unit = s.height if has(form.linear(), j) else 1.0
    for _ in range(baseline(), j if channels() == 1 else 0):
        unit /= span
    if has(form.places() | form.lengths() | form.rates() | form.delays(), j):
        unit = span if has(form.places() | form.lengths(), j) else 1 / span
    return low if has(form.places(), j) else 0.0, unit


@kernel
def tell(s: Guess, j: int) -> None:
    """Take over the bounds of a parameter and its start, as far as it means the same to the search."""
    zero, unit = conversion(s, j)
    impose(s, j, zero, unit)
    moved = s.low != 0  # the model refers to x = 0, and the search to the first point
    turned = form.waves() | form.waves() << 2 | (form.linear() if form.resonances() else 0)
    if has(turned, j) or (moved and baseline() <= j < parameters() - 1):
        release(s, j)
    elif has(form.bases(), j):
        lower, upper = allowed(s, j, -inf) * unit, allowed(s, j, inf) * unit
        release(s, j)
        s.lower[j] = _lifetime(lower) / unit if lower > 0 and lower != 1 else 0.0 if upper <= 1 else -inf
        s.upper[j] = _lifetime(upper) / unit if 0 < upper < 1 or lower > 1 else inf
    elif has(form.powers(), j) or (moved and has(form.decays() & ~form.anchored(), j)):
        sign = sign_of(s, j, 0.0)
        s.lower[j], s.upper[j], s.given[j] = where(sign > 0, 0.0, -inf), where(sign < 0, 0.0, inf), nan


@kernel
def _lifetime(base: float) -> float:
    return -1 / lane(log(spread(base)), 0)


@kernel
def impose(s: Guess, j: int, zero: float, unit: float) -> None:
    settings, scale, k = s.problem.settings, 1 / unit, in_model(j)
    s.lower[j], s.upper[j] = (settings.lower[k] - zero) * scale, (settings.upper[k] - zero) * scale
    s.given[j] = (settings.default[k] - zero) * scale if has(settings.kept, k) else nan
    if has(settings.kept, k) and not has(form.linear() | form.own(), j):  # the solver will begin there
        s.lower[j] = s.upper[j] = bounded(s, j, s.given[j])


@kernel
def release(s: Guess, j: int) -> None:
    s.lower[j], s.upper[j], s.given[j] = -inf, inf, nan


@kernel
def bounded(s: Guess, j: int, value: float) -> float:
    return within(value, s.lower[j], s.upper[j])


@kernel
def allowed(s: Guess, j: int, value: float) -> float:
    """The nearest value that a candidate may have."""
    return bounded(s, j, s.given[j] if s.given[j] == s.given[j] else value)


@kernel
def put(s: Guess, j: int, value: float) -> None:
    s.point[j] = allowed(s, j, value)


@kernel
def leeway(s: Guess, j: int, low: float, high: float) -> float:
    """How much of this range is left to search."""
    return allowed(s, j, high) - allowed(s, j, low)


@kernel
def sign_of(s: Guess, j: int, preferred: float) -> float:
    """The sign that an amplitude must have, or else the preferred one."""
    return 1.0 if allowed(s, j, -inf) >= 0 else -1.0 if allowed(s, j, inf) <= 0 else preferred


@kernel
def finest(s: Guess) -> float:
    """The least width of a spot. One that shrank to a single column would stay so."""
    return 0.5 / sqrt(s.points) if second() else 0.0


@kernel
def first_gap(s: Guess) -> float:
    """The lowest position above 0."""
    gaps = spread(1.0)
    for i in range(0, rows(s), WIDTH):
        u = read(s, i, 0)[0]
        gaps = where(u > 0.0, lesser(u, gaps), gaps)
    return least(gaps)
