"""A chain of warm starts that cannot be led astray.

A fit on a wrong optimum leaves signal in its residuals: its misfit is above that of recent fits, and the
signal that it explains is below theirs. Distances here are in standard deviations, and not squared.
"""

from ..jit.kernels import kernel
from ..jit.lanes import fma, greater, lesser, sqrt
from ..jit.memory import Pointer, RecordType, as_floats, assign, caster, copy
from .driver import drive
from .layout import BAD_START, HUBER, Outcome, Problem, State, Tracker
from .plugs import likelihood, new_outcome, new_state, parameters
from .precision import NO_PIVOT, RARITY
from .status import Cause, Status
from .verdict import refuse

MEMORY = 32.0  # fits
DOUBTFUL, WORSE, SUSPECT = 3.0, 4.5, 2.0  # a rise in misfit: that calls for a second fit; that is refused;
FADED = 0.7  # and that is refused if the signal has also fallen to this share
CREEP = 1.1  # of the misfit, for each trace that is refused for its noise alone

as_tracker = caster(RecordType(Tracker))


@kernel
def run(problem: Problem, memory: Pointer, out: Outcome) -> int:
    """In place of `driver.run`. What it takes for a start is the head of a `Tracker`."""
    return update(as_tracker(memory), new_state(), problem, out)


@kernel
def update(t: Tracker, s: State, problem: Problem, out: Outcome) -> int:
    """Fit from the last good values. In doubt, try the guess or the first start too, and keep the better."""
    other, absolute = new_outcome(), problem.settings.absolute
    for attempt in range(0 if t.started or t.count else 1, 2):
        start = t.last if attempt == 0 else as_floats(0) if t.guessing else t.first
        if not drive(s, problem, start, other):
            return Status.NOT_RUN.value
        if other.status == Status.CONVERGED.value and not _significant(other, absolute):
            refuse(other, Cause.NO_FEATURE.value)
        if attempt == 0 or not (t.started or t.count) or _better(other, out):
            assign(out, other)
        good = out.status == Status.CONVERGED.value
        if out.culprit == BAD_START or (good and _rise(t, out, absolute) <= DOUBTFUL and not _faded(t, out)):
            break
    if out.status != Status.CONVERGED.value:
        return out.status
    if t.count and _rise(t, out, absolute) > (SUSPECT if _faded(t, out) else WORSE):
        if (t.guessing and problem.guess) or not _faded(t, out):  # else it may be on a wrong optimum
            t.misfit *= CREEP  # so noise that has risen for good is accepted in time
        refuse(out, Cause.WORSE.value)
    else:
        _remember(t, out)
    return out.status


@kernel
def _significant(out: Outcome, absolute: int) -> bool:
    """Beyond the tail of χ² (Laurent and Massart, 2000), widened like Student's for estimated noise."""
    free = 0.0
    for j in range(parameters()):
        free += out.information[j * parameters() + j] > 0.0
    least = free + 2.0 * sqrt(free * RARITY) + 2.0 * RARITY
    least *= 1.0 if absolute else 1.0 + 0.5 * least / greater(out.dof, 1.0)
    return out.significance * out.significance >= least


@kernel
def _signal(out: Outcome) -> float:
    return out.significance * sqrt(out.variance)


@kernel
def _misfit(out: Outcome) -> float:
    """A robust cost goes with the outliers, so its scale stands in. Exact data get that of their rounding."""
    square = out.variance if likelihood() >= HUBER else (out.chi_square + out.variance) / (out.dof + 1.0)
    return sqrt(fma(NO_PIVOT * _signal(out), _signal(out), square))


@kernel
def _better(out: Outcome, than: Outcome) -> bool:
    good = out.status == Status.CONVERGED.value
    return good and (than.status != Status.CONVERGED.value or _misfit(out) < _misfit(than))


@kernel
def _rise(t: Tracker, out: Outcome, absolute: int) -> float:
    """Of the misfit. With nothing to remember, it is from that of the noise, if that is known."""
    if not t.count:
        return (_misfit(out) - 1.0) * sqrt(2.0 * out.dof) if absolute else 0.0
    least = (1.5 if likelihood() >= HUBER else 0.5) / (out.dof + 1.0)  # a robust scale is less efficient
    variance = greater(t.scatter, least) * (1.0 + 1.0 / t.count)
    return (_misfit(out) / t.misfit - 1.0) / sqrt(variance)


@kernel
def _faded(t: Tracker, out: Outcome) -> bool:
    return _signal(out) < lesser(FADED * t.signal, fma(-DOUBTFUL, t.misfit, t.signal))


@kernel
def _remember(t: Tracker, out: Outcome) -> None:
    change = _misfit(out) / t.misfit - 1.0 if t.count else 0.0
    t.count = lesser(t.count + 1.0, MEMORY)
    t.scatter += (change * change - t.scatter) / t.count
    t.misfit += (_misfit(out) - t.misfit) / t.count
    t.signal += (_signal(out) - t.signal) / t.count
    copy(parameters(), out.values, t.last)
