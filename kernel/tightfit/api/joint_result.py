"""The result of `fit_joint`."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..analysis.report import Report, rounded
from ..fitting.parameters import Limits
from .derived import bound, estimate
from .detached import Detached
from .outcome import Estimate
from .result import Result
from .summary import quality

MOST_ROWS = 60


class JointResult(Detached):
    """`curves` has a Result for each curve, with its data, its χ² and its marginal errors.

    `names` has a separate parameter for each curve, as "offset[1]". `result["offset"]` gives them all.
    """

    def __init__(self, shared: Result, curves: Sequence[Result], separate: tuple[str, ...]) -> None:
        self.shared, self.curves, self.separate = shared, tuple(curves), separate
        for curve in curves:
            if not isinstance(curve, Detached):
                curve._buffer.flags.writeable = False  # or `out=` could rewrite it
        self._labels = [
            [f"{name}[{k}]" if name in separate else name for name in curve.names]
            for k, curve in enumerate(curves)
        ]
        homes: dict[str, tuple[Result, int]] = {}
        for curve, labels in zip(curves, self._labels, strict=True):
            for j, label in enumerate(labels):
                if label not in homes or (curve.ok and not homes[label][0].ok):
                    homes[label] = curve, j
        homes |= {name: (shared, j) for j, name in enumerate(shared.names)}
        fields = _Fields(self._matrices, {name: np.asarray(shared._record[name]) for name in _OF_WHOLE})
        for name in "values", "errors", "at_bound", "undetermined":
            fields[name] = np.array([getattr(home, name)[j] for home, j in homes.values()])
        sides = [(home._facts.limits, j) for home, j in homes.values()]
        limits = Limits(
            tuple(own.lower[j] for own, j in sides),
            tuple(own.upper[j] for own, j in sides),
            tuple(k for k, (own, j) in enumerate(sides) if j in own.held),
            tuple(k for k, (own, j) in enumerate(sides) if j in own.tied),
        )
        super().__init__(shared._facts._replace(names=tuple(homes), limits=limits), fields)

    def __reduce__(self) -> tuple[Any, ...]:
        return JointResult, (self.shared, self.curves, self.separate)

    def _matrices(self) -> dict[str, np.ndarray]:
        """They grow as the square of the number of curves, so they wait until they are asked for."""
        place, errors = {name: k for k, name in enumerate(self.names)}, self.errors
        covariance, information = np.diag(errors**2), np.zeros((len(errors),) * 2)
        if self.ok:
            shared = self.shared
            good = [
                (c, [place[label] for label in labels])
                for c, labels in zip(self.curves, self._labels, strict=True)
                if c.ok
            ]
            coupling = np.zeros((len(errors), len(shared.names)))
            for curve, rows in good:  # its covariance with the shared parameters that it has, over their own
                own = [k for k, name in enumerate(shared.names) if name in curve.names]
                scale, columns = shared.errors[own], [curve.names.index(shared.names[k]) for k in own]
                inverse = np.linalg.inv(shared.correlation[np.ix_(own, own)]) / scale / scale[:, None]
                coupling[np.ix_(rows, own)] = curve.covariance[:, columns] @ inverse
            covariance = coupling @ shared.covariance @ coupling.T
            for curve, rows in good:
                covariance[np.ix_(rows, rows)] = curve.covariance
            np.fill_diagonal(covariance, errors**2)
            free = np.flatnonzero(self._facts.limits.free & (errors < np.inf))
            scale = np.outer(errors[free], errors[free])
            information[np.ix_(free, free)] = np.linalg.inv(covariance[np.ix_(free, free)] / scale) / scale
        return {"covariance": covariance, "information": information}

    def _gathered(self, name: str, flat: np.ndarray) -> np.ndarray:
        """A value for each curve, which is NaN for one that has no such parameter."""
        place = {label: k for k, label in enumerate(self.names)}
        return np.array(
            [
                flat[place[f"{name}[{k}]"]] if name in curve.names else np.nan
                for k, curve in enumerate(self.curves)
            ]
        )

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str) and key in self.separate:
            return Estimate(self._gathered(key, self.values), self._gathered(key, self.errors))
        return super().__getitem__(key)

    def derive(self, function: Callable[..., Any]) -> Estimate:
        """A separate parameter comes as an array, as in `lambda p: p[1] / p[0]`."""
        plain = tuple(dict.fromkeys(label.partition("[")[0] for label in self.names))
        call, used = bound(function, plain)
        wanted, place = {plain[j] for j in used}, {label: k for k, label in enumerate(self.names)}

        def of_all(flat: np.ndarray) -> np.ndarray:
            return call(
                [self._gathered(name, flat) if name in self.separate else flat[place[name]] for name in plain]
            )

        used = [k for k, label in enumerate(self.names) if label.partition("[")[0] in wanted]
        unknown = np.isinf(self.errors)  # such as those of a curve that was left out, which it may not need
        if unknown.any() and np.array_equal(
            of_all(np.where(unknown, np.nan, self.values)), of_all(self.values)
        ):
            used = [k for k in used if not unknown[k]]
        return estimate(self, of_all, used)

    def _at(self, x: Any) -> Any:
        raise TypeError("a joint result has several curves: pick one, as in result.curves[0]")

    @property
    def _problem(self) -> Any:
        return self._at(None)

    def _data(self, what: str) -> np.ndarray:
        return self._at(None)

    def with_data(self, y: Any, **given: Any) -> Result:
        return self._at(None)

    def _report(self) -> Report:
        counts = Counter(label for labels in self._labels for label in labels)
        limits, rows = self._facts.limits, []
        for j, name in enumerate(self.names[:MOST_ROWS]):
            notes = {
                "tied": j in limits.tied,
                "fixed": not limits.free[j],
                "on a bound": self.at_bound[j],
                "shared": counts[name] > 1,
            }
            rows.append((name, rounded(self.values[j], self.errors[j]), next(filter(notes.get, notes), "")))
        lines = [f"{len(self.names) - MOST_ROWS} more are in result.curves."] * (len(self.names) > MOST_ROWS)
        for k, curve in enumerate(self.curves[:MOST_ROWS]):
            said = quality(curve) if curve.ok else [f"{curve.status.name}: {curve.message}"]
            lines.append(f"Curve {k}, {curve._facts.model}: {' '.join(said)}")
        heading = self.message if self.ok else f"{self.status.name}: {self.message}"
        return Report(heading, ("parameter", "value", ""), rows, [*quality(self), *lines])


_OF_WHOLE = (
    "chi_square",
    "p_value",
    "significance",
    "distance",
    "variance",
    "dof",
    "evaluations",
    "status",
    "cause",
    "message",
)


class _Fields(dict[str, Any]):
    def __init__(self, more: Callable[[], dict[str, Any]], known: dict[str, Any]) -> None:
        super().__init__(known)
        self.more = more

    def __missing__(self, name: str) -> Any:
        self.update(self.more())
        return super().get(name, np.array(np.nan))
