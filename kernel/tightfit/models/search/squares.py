"""The least squares of every guess: `propose` scores a candidate, and `refine` fits the one that is chosen.

Both keep to the bounds. With a robust loss they clip the residuals, as Huber's loss does.
"""

from math import inf, tau

from ...core.data import total, weights
from ...core.matrices import at, backward, factorise, forward, has
from ...core.plugs import channels, new_vector
from ...core.precision import SINGLE, TINY
from ...core.sweep import as_lanes, reduce
from ...jit.kernels import kernel, outlined, unrolled
from ...jit.lanes import Lanes, fma, greater, lesser, spread, sqrt, where
from ...jit.memory import Pointer, as_floats, copy, shifted, stack
from ...jit.records import WIDTH, Members
from ..forms import Equations, Guess
from . import form
from .form import (
    baseline,
    counted,
    equations_length,
    firsts,
    members,
    new_equations,
    new_slopes,
    new_sums,
    parameters,
    robust,
    second,
    shape,
    shared,
)
from .on_lanes import SLIGHT, whole, within
from .own import own_part
from .units import DELAY, finest, read, rows, weigh

LARGEST_PART = 6  # in parameters
NUDGE = 5e-4 if SINGLE else 1e-7  # of forward differences
KNEE = 2.1  # times the scatter of clipped residuals, and so about two sigmas
CAP = 1.5  # in knees: no residual counts for more when fits are compared, so an outlier is no feature
FEW = 0.15  # counts that are added to each outcome, where the curve gives their mean
MOST_STEPS, REWEIGHTINGS = 50, 3
# A fit ends with a step that promises less than this share of the cost.
ONCE, ROUGH, FAIR, FINE, FINEST = 1.0, 0.1, 0.03, 0.002, 1e-5


@unrolled
def _part(s: Guess, first: int, u: Lanes, v: Lanes, wanted: Members, slopes: Pointer) -> Lanes:
    p, moved, mine = shifted(s.point, first), stack(LARGEST_PART), members(first) >> first
    u = u + s.low / s.span if has(form.anchored(), first) else u
    here = shape(first, u, v, p)
    for k in range(LARGEST_PART):
        j = first + k
        if has(mine, k) and has(wanted & form.widths(), j):  # widening moves a point by its distance
            center = j - (2 if second() else 1)
            slopes[j] = slopes[center] * ((v if has(second(), j) else u) - s.point[center]) * (1 / p[k])
        elif has(mine, k) and has(wanted, j):
            step = 1.0 if has(form.linear(), j) else NUDGE
            for m in range(LARGEST_PART):
                moved[m] = p[m] + step if m == k else p[m] if has(mine, m) else 0.0
            slopes[j] = (shape(first, u, v, moved) - here) * (1 / step)
    return here


@unrolled
def _curve(s: Guess, i: int, u: Lanes, v: Lanes, wanted: Members, slopes: Pointer) -> Lanes:
    """The parts that are placed, on the baseline. `slopes` takes the derivatives that are wanted."""
    value, term = spread(0.0), spread(1.0)
    for j in range(baseline() if wanted else 0):
        slopes[j] = spread(0.0)
    if form.others():
        value = own_part(s, i, slopes)
    for first in range(baseline()):
        if has(firsts(), first) and has(s.placed, first):
            value += _part(s, first, u, v, wanted, slopes)
    for j in range(baseline(), parameters()):
        term = term if channels() == 1 else 1.0 - v if j == baseline() else v
        if wanted:
            slopes[j] = term
        value, term = fma(term, s.point[j], value), term * u
    return value


@kernel
def _clipped(s: Guess, i: int, channel: int, r: Lanes, w: Lanes) -> Lanes:
    """A complex residual is clipped by its modulus, which the delay cannot change."""
    if robust() and channels() == 2:
        u, v, y, _ = read(s, i, 1 - channel)
        other = y - _curve(s, i, u, v, 0, new_slopes())
        return r * lesser(s.knee / sqrt(0.5 * w * fma(r, r, other * other)), 1.0)
    if not robust():
        return r
    knee = s.knee / sqrt(w)
    if form.pulses() and s.redescending:
        knee = within(2 * knee - 0.5 * abs(r), 0.0, knee)
    return within(r, -knee, knee)


@kernel
def _reweighted() -> bool:
    """Whether a candidate is. Those of a pulse are too many, and share the weights of the baseline."""
    return robust() and not form.pulses()


@kernel
def residual(s: Guess, i: int, channel: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """As `read`, with the residual in place of y."""
    u, v, y, w = read(s, i, channel)
    return u, v, _clipped(s, i, channel, y - _curve(s, i, u, v, 0, new_slopes()), w), w


@unrolled
def _add(s: Guess, i: int, wanted: Members, sums: Equations, slopes: Pointer) -> None:
    for channel in range(channels()):
        u, v, y, w = read(s, i, channel)
        r = y - _curve(s, i, u, v, wanted, slopes)
        if wanted & form.delays():  # it turns the data, as if it turned the curve back
            slopes[DELAY] = (-tau if channel else tau) * (u - 0.5) * _curve(s, i, u, 1.0 - v, 0, slopes)
        pull = _clipped(s, i, channel, r, w)
        force = w * pull
        sums.cost = fma(force, pull if form.pulses() and s.redescending else r + r - pull, sums.cost)
        if robust():
            sums.scatter = fma(force, pull, sums.scatter)
            if wanted == -1 or _reweighted():
                w = where(r == pull, w, force / r)
        for j in range(parameters()):
            if has(wanted, j):
                sums.gradient[j] = fma(force, slopes[j], sums.gradient[j])
                for k in range(j + 1):
                    if has(wanted, k):
                        sums.curvature[at(j, k)] = fma(w * slopes[j], slopes[k], sums.curvature[at(j, k)])


@unrolled
def _clear(sums: Pointer) -> None:
    for k in range(equations_length()):
        sums[k] = spread(0.0)


@kernel
def _sweep(s: Guess, wanted: Members, out: Equations) -> None:
    sums, slopes = new_sums(), new_slopes()
    _clear(as_lanes(sums))
    i = 0
    while i < rows(s):  # a `for` would inherit the request to unroll from the loops within it
        _add(s, i, wanted, sums, slopes)
        i += WIDTH
    reduce(as_lanes(sums), as_floats(out), equations_length())


@kernel
def _reachable(s: Guess, j: int, end: float) -> float:
    """A step keeps to the bounds and near the data, and no more than halves or doubles a scale."""
    p = s.point[j]
    if has(form.lengths() | form.rates(), j):
        end = within(end, lesser(0.5 * p, 2 * p), greater(0.5 * p, 2 * p))
        end = greater(end, lesser(p, finest(s))) if second() else end
    elif has(form.places(), j):
        end = within(end, lesser(p, -1.0), greater(p, 2.0))
    elif has(form.angles(), j):
        end = within(end, p - 0.5, p + 0.5)
    elif has(form.fractions(), j):
        end = within(end, 0.0, 1.0)
    return within(end, s.lower[j], s.upper[j])


@shared
@outlined
def marquardt(s: Guess, here: Equations, held: Members, damping: float) -> float:
    """Take Marquardt's step, and give the fall in cost that it predicts.

    The first parameter to reach its limit is held there, and the rest are solved again.
    """
    n, work, change, fall = parameters(), new_equations(), new_vector(), 0.0
    copy(n, here.gradient, work.gradient)
    while True:
        for j in range(n):
            work.curvature[at(j, j)] = fma(here.curvature[at(j, j)], 1 + damping, TINY)
        factorise(n, here.curvature, held, 0.0, work.curvature)
        copy(n, work.gradient, change)
        rest = forward(n, work.curvature, change)
        backward(n, work.curvature, change)
        stopped, worst, move = -1, 1.0, 0.0
        for j in range(n):
            p = s.point[j]
            end = _reachable(s, j, p + change[j])
            if end != p + change[j] and not has(held, j) and (stopped < 0 or (end - p) / change[j] < worst):
                stopped, worst, move = j, (end - p) / change[j], end - p
        if stopped < 0:
            break
        fall += move * (2 * work.gradient[stopped] - move * here.curvature[at(stopped, stopped)])
        for j in range(n):
            work.gradient[j] -= move * here.curvature[at(max(j, stopped), min(j, stopped))]
        s.point[stopped] += move
        held |= 1 << stopped
    for j in range(n):
        s.point[j] += change[j]
    return fall + rest


@kernel
def _unplaced(s: Guess) -> Members:
    return ~s.placed & ~form.own() & (1 << baseline()) - 1


@shared
@outlined
def propose(s: Guess) -> None:
    """Score the candidate in `s.point`, with its linear parameters solved. The best is `s.chosen`."""
    here, solved = new_equations(), form.linear() | form.own() & s.problem.settings.linear
    for j in range(parameters()):
        s.point[j] = s.base[j] if has(form.linear() | form.own(), j) else s.point[j]
    cost = inf
    for _ in range(REWEIGHTINGS if _reweighted() else 1):
        _sweep(s, form.linear() | form.own(), here)
        cost = here.cost - marquardt(s, here, ~solved | _unplaced(s), SLIGHT)
    enter(s, cost)


@kernel
def enter(s: Guess, cost: float) -> None:
    if cost < s.score:
        s.score = cost
        copy(parameters(), s.point, s.chosen)


@kernel
def choose(s: Guess) -> None:
    """Go to the best of the candidates, and begin another round of them."""
    copy(parameters(), s.chosen, s.point)
    s.score = inf


@kernel
def withdraw(s: Guess, first: int) -> None:
    """Go back to the curve without the part that is being sought."""
    copy(parameters(), s.base, s.point)
    s.placed &= ~members(first)


@shared
@outlined
def refine(s: Guess, tolerance: float) -> float:
    """Fit the placed parts from `s.point`, and give the cost. A robust fit goes on until its knee settles."""
    n, here, there, last = parameters(), s.here, new_equations(), new_vector()
    here.cost, damping = inf, 1e-3
    copy(n, s.point, last)
    for _ in range(MOST_STEPS):
        _sweep(s, -1, there)
        if there.cost < here.cost:
            copy(equations_length(), as_floats(there), as_floats(here))
            copy(n, s.point, last)
            damping = 0.1 * damping + SLIGHT
        elif here.cost < inf:
            copy(n, last, s.point)
            damping = greater(10 * damping, 0.03)
        else:
            break
        fall = marquardt(s, here, _unplaced(s), damping)
        done = not fall > (lesser(tolerance, FINE) * here.scatter if robust() else tolerance * here.cost)
        knee = KNEE * sqrt(here.scatter / (lesser(s.points, whole(rows(s))) * channels())) + TINY**0.5
        if robust() and knee < (0.9 if done else 0.5) * s.knee:
            s.knee, here.cost = knee, inf
        elif done:
            return here.cost - fall
    copy(n, last, s.point)
    return here.cost


@shared
@outlined
def measure(s: Guess, knee: float) -> float:
    """The sum of squares at `s.point`, with the residuals clipped a little beyond this knee.

    Counts are weighed at a third of the way from the curve to the data, which is close to their deviance.
    """
    cost, i, s.knee = spread(0.0), 0, CAP * knee
    while i < rows(s):
        for channel in range(channels()):
            _, _, r, w = residual(s, i, channel)
            if counted():
                w = weigh(weights(s.problem, i), fma(r, -2 / 3, read(s, i, 0)[2]) * s.height, FEW)
            cost = fma(w * r, r, cost)
        i += WIDTH
    s.knee = knee
    return total(cost)


@shared
@outlined
def improve(s: Guess, tolerance: float, handicap: float) -> None:
    """Refine `s.point`, and make it the answer if its cost with this factor is the least so far.

    Robust fits are compared by their clipped residuals, so that it gains little to fit an outlier.
    """
    cost, point = refine(s, tolerance), new_vector()
    copy(parameters(), s.point, point)
    if robust():
        s.least_knee = lesser(s.knee, s.least_knee)
        cost = measure(s, s.least_knee)
        copy(parameters(), s.best, s.point)
        s.cost = measure(s, s.least_knee) if s.cost < inf else inf
    if handicap * cost < s.cost or s.cost == inf:
        s.cost = cost
        copy(parameters(), point, s.best)
    copy(parameters(), s.best, s.point)
