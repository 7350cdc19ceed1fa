"""Curves that have parameters in common."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..analysis.levels import chance_of_worse
from ..core import layout
from ..core.shares import BARRED
from ..core.status import Cause, Status
from ..fitting.arrays import filled
from ..fitting.description import Description
from ..fitting.intake import take_data, take_start
from ..fitting.joint.groups import Curves
from ..fitting.joint.solving import Solution, solve
from ..fitting.options import Options
from ..fitting.parameters import Names, by_name, check_start, index, is_result, items
from ..fitting.problem import Problem
from ..fitting.setup import parts_of, set_up, settled
from ..fitting.stacks import Stack
from ..jit.records import as_flags, dtype
from .detached import Detached
from .joint_result import JointResult
from .messages import message
from .once import Model, own_copy
from .result import FitError, Result

BY_NAME = "bounds", "fixed", "tied", "priors"
FEWEST_DOF = 6  # of a curve whose noise is estimated by itself. With fewer, its weight could be anything


class Curve:
    """One curve of `fit_joint`. It takes the arguments of `fit`, which hold for this curve alone."""

    def __init__(self, model: Model, x: Any, y: Any, start: Any = None, **options: Any) -> None:
        self.model, self.x, self.y, self.start, self.options = model, x, y, start, options


class Shared(Result):
    """A batch that was fitted jointly. It keeps its data, since a curve's fit cannot be made again alone."""

    partial = False  # whether other curves took part

    def _part(self, places: tuple[Any, ...]) -> Result:
        rows, stack = np.arange(math.prod(self.shape)).reshape(self.shape)[places], self._y
        buffer = self._buffer[(*places, slice(None))].copy()
        if np.ndim(rows):
            part = Shared(self._source, buffer, stack.rows(rows.ravel()))  # type: ignore[union-attr]
            part.partial = self.partial or np.sum(part.ok) != np.sum(self.ok)
            return part
        problem, y, _ = stack.one(self._problem, int(rows))  # type: ignore[union-attr]
        return Result(problem, buffer, y)


def places_of(problem: Problem, shared: Iterable[str]) -> tuple[int, ...]:
    """Those that are free. One that is fixed at one value is the same for all curves already."""
    places = sorted({index(problem.names, name, "shared") for name in _several(shared)})
    if problem.options.information == "observed":
        raise ValueError("a joint fit takes its errors from the expected information, not the observed")
    for j in places:
        if j in (*problem.limits.tied, *problem.limits.held):
            how = (
                "tied; share what it is tied to"
                if j in problem.limits.tied
                else "in fixed; leave it out of one"
            )
            raise ValueError(f"{problem.names[j]} cannot be shared, since it is {how}")
    return tuple([j for j in places if problem.limits.lower[j] < problem.limits.upper[j]])


def _several(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def fit_shared(
    problem: Problem, stack: Stack, leading: tuple[int, ...], shared: tuple[int, ...], threads: int | None
) -> Result:
    curves = Curves(problem, shared, stack, threads)
    solve([curves])
    outcomes = curves.outcomes().reshape(*leading, problem.length)
    kept: Any = Stack(stack.ys.copy(), None, own_copy(stack.x), own_copy(stack.noise))
    return Shared(settled(problem.variant(shared, lambda: problem.changed(shared=shared))), outcomes, kept)


def fit_joint(
    curves: Sequence[Curve],
    start: Any = None,
    *,
    separate: Iterable[str] = (),
    check: bool = True,
    **options: Any,
) -> JointResult:
    """Fit curves together. One name is one parameter, unless it is in `separate`.

    `start` is a dict, an earlier result, or a sequence in the order in which the names first appear. The
    options are those of `fit`, for all curves. A separate parameter may have a start or a fixed value for
    each. A curve that fails is left out, and has its own status.
    """
    curves, separate = list(curves), _several(separate)
    if not curves or not all(isinstance(curve, Curve) for curve in curves):
        raise TypeError("fit_joint takes a list of tf.Curve(model, x, y)")
    earlier = options.pop("priors") if is_result(options.get("priors")) else None
    named = {key: dict(items(key, options.pop(key, None), "{'tau': ...}")) for key in BY_NAME}
    problems = [
        _within(k, _set_up, k, curve, options, named, start, len(curves)) for k, curve in enumerate(curves)
    ]
    counts = Counter(name for problem in problems for name in problem.names)
    start = _named(start, tuple(counts))
    for argument, names in (named | {"start": start, "separate": separate}).items():
        for name in names:
            index(tuple(counts), name, argument)
    common = [name for name in counts if counts[name] > 1 and name not in separate]
    _check_alike(problems, common)
    groups = [
        _within(k, _group, k, curve, problem, start, common, len(curves))
        for k, (curve, problem) in enumerate(zip(curves, problems, strict=True))
    ]
    if not any(group.shared for group in groups):
        raise ValueError("the curves have no free parameter in common; fit each by itself")
    if earlier is not None and any(group.problem.parts.priors for group in groups):
        raise ValueError("give priors to fit_joint as a result, or to its curves, but not both")
    solution = solve(groups, earlier)
    results = [
        Result(settled(group.problem).changed(shared=group.shared), group.outcomes()[0], group.stack.ys[0])
        for group in groups
    ]
    result = JointResult(_whole(solution, results), results, separate)
    if check and not result.ok:
        raise FitError(result)
    return result


def _within(k: int, function: Any, *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except (TypeError, ValueError) as error:
        error.args = (f"curve {k}: {error}",)
        raise


def _own(given: dict[str, Any], names: Iterable[str], k: int, count: int, each: bool) -> dict[str, Any]:
    """Those that curve k has. If `each`, a sequence has a value for each curve."""
    found = {name: value for name, value in given.items() if name in names}
    for name, value in found.items() if each else ():
        if np.ndim(value) and np.shape(value) != (count,):
            raise ValueError(
                f"{name} is given the shape {np.shape(value)}; give one value, or one for each curve"
            )
        found[name] = np.asarray(value)[k] if np.ndim(value) else value
    return found


def _set_up(
    k: int, curve: Curve, options: dict[str, Any], named: dict[str, Any], start: Any, count: int
) -> Problem:
    given = options | curve.options
    for key in "tied", "bounds", "fixed", "priors":  # a tie may bring in the names of the others
        if named[key]:
            names = parts_of(curve.model, curve.x, curve.start, tied=given.get("tied"), skip_nan=True)[
                0
            ].model.names
            given[key] = _own(named[key], names, k, count, key == "fixed") | dict(
                items(key, given.get(key), "{}")
            )
    return set_up(curve.model, curve.x, curve.start, **given)


def _named(start: Any, names: Names) -> dict[str, Any]:
    if is_result(start):
        return {
            name: start[name].value
            for name in names
            if name in (*start.names, *getattr(start, "separate", ()))
        }
    if start is None or by_name(start):
        return {} if start is None else dict(start.items())
    if len(start) != len(names):
        raise ValueError(f"start has {len(start)} values, but the parameters are {', '.join(names)}")
    return {
        name: filled(f"start[{k}]", value) for k, (name, value) in enumerate(zip(names, start, strict=True))
    }


def _check_alike(problems: Sequence[Problem], common: Sequence[str]) -> None:
    for name in common:
        states = set()
        for problem in problems:
            if name in problem.names:
                j, ties = problem.names.index(name), problem.parts.ties
                tie = ties.formulas.get(name) if ties else None
                states.add(
                    f"tied to {tie}"
                    if tie
                    else "free"
                    if problem.limits.free[j]
                    else f"fixed at {problem.limits.lower[j]}"
                )
        if len(states) > 1:
            raise ValueError(
                f"{name} is one parameter, but is {' and '.join(sorted(states))}; name it in separate"
            )


def _group(
    k: int, curve: Curve, problem: Problem, start: dict[str, Any], common: Sequence[str], count: int
) -> Curves:
    problem, y = take_data(problem, curve.y)
    first = take_start(problem, curve.start, y)
    others = take_start(problem, _own(start, problem.names, k, count, True) or None, y)
    if first is None or others is not None:
        first = others if first is None else np.where(first.view(np.int64) == layout.UNGIVEN, others, first)  # type: ignore[arg-type]
    if first is not None:
        check_start(problem.names, problem.limits, first)
    free = [
        name
        for name, moves in zip(problem.names, problem.limits.free, strict=True)
        if moves and name in common
    ]
    group = Curves(problem, places_of(problem, free), Stack(y[None].copy(), first), 1)
    own = problem.limits.free.sum() - len(free)
    if not problem.absolute and np.isfinite(y).sum() * problem.parts.channels - own < FEWEST_DOF:
        group.standing[:] = BARRED
    return group


def _whole(solution: Solution, curves: Sequence[Result]) -> Detached:
    """The shared parameters, with the χ² of all."""
    names, limits, facts = solution.problem.names, solution.problem.limits, [curve._facts for curve in curves]
    outcome = solution.outcome.view(dtype(layout.Outcome, len(names)))[0]
    absolute, kinds = all(each.absolute for each in facts), {each.options.noise for each in facts}
    options = Options(
        noise=kinds.pop() if len(kinds) == 1 else "normal",
        loss=next((each.options.loss for each in facts if each.options.loss), None),
    )
    whole = Description(names, limits, options, absolute, ("sigma",) * absolute, "joint")
    fields = {name: np.array(outcome[name]) for name in outcome.dtype.names}
    fields |= {name: as_flags(outcome[name], len(names)) for name in ("at_bound", "undetermined")}
    good = outcome["status"] == Status.CONVERGED
    fields["pearson"] = fields["chi_square"] + sum(
        c._number("pearson") - c.chi_square for c in curves if c.ok
    )
    fields["p_value"] = np.array(
        chance_of_worse(float(fields["pearson"]), int(outcome["dof"]))
        if good and absolute and not options.loss and outcome["dof"] > 0
        else np.nan
    )
    out = [str(k) for k, curve in enumerate(curves) if good and not curve.ok]
    more = f" Left out: curve {', '.join(out)}." * bool(out)
    more += f" Curve 0: {curves[0].message}" * bool(outcome["cause"] == Cause.NO_CURVE)
    fields["message"] = np.array(message(whole, outcome) + more, object)
    result = Detached(whole, fields)
    result.priors = solution.problem.parts.priors
    return result
