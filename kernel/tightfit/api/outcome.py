"""The fields of a result: views of the record that the kernel wrote."""

from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from ..analysis.levels import chance_of_worse
from ..core import layout
from ..core.status import Status
from ..fitting.description import Description, description
from ..fitting.problem import Problem
from ..fitting.shortcuts import Deferred
from ..jit import records
from .messages import message

STATUSES = tuple(Status)


class Estimate(NamedTuple):
    value: Any
    error: Any


class Outcome:
    """One fit, or a batch with leading axes. Arrays cover all parameters, in the model's order.

    `out=` rewrites a result in place, so copy an array of it that you want to keep.
    """

    __slots__ = ("__dict__", "__weakref__", "_buffer", "_source", "_y")

    def __init__(self, source: Problem | Deferred, buffer: np.ndarray, y: np.ndarray | None = None) -> None:
        self._source, self._buffer, self._y = source, buffer, y

    @property
    def _problem(self) -> Problem:
        source = self._source
        if isinstance(source, Deferred):
            source = self._source = source.make(*source.arguments)
        return source

    @property
    def _facts(self) -> Description:
        return description(self._problem)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._problem, self._buffer.copy(), self._y)

    @cached_property
    def _record(self) -> np.ndarray:
        return self._buffer.view(records.dtype(layout.Outcome, len(self.names)))[..., 0]

    @cached_property
    def _words(self) -> Any:
        """For a single fit, the quickest way to an integer."""
        return self._buffer.data.cast("B").cast("q") if self._buffer.ndim == 1 else None

    def _integer(self, name: str) -> Any:
        words = self._words
        return self._record[name] if words is None else words[_FROM_END[name]]

    def _number(self, name: str) -> Any:
        return self._record[name] if self.shape else self._buffer.item(_FROM_END[name])

    def _members(self, name: str) -> np.ndarray:
        return records.as_flags(self._record[name], len(self.names))

    @property
    def shape(self) -> tuple[int, ...]:
        """The leading axes of a batch; () for one fit."""
        return self._buffer.shape[:-1]

    @property
    def names(self) -> tuple[str, ...]:
        return self._source.names

    @cached_property
    def values(self) -> np.ndarray:
        return self._buffer[..., : len(self.names)]

    @cached_property
    def errors(self) -> np.ndarray:
        """Standard errors: 0 for a fixed parameter, and +inf for one whose error is not known."""
        return self._buffer[..., len(self.names) : 2 * len(self.names)]

    @cached_property
    def covariance(self) -> np.ndarray:
        """An unknown variance is +inf, with zeros in the rest of its row."""
        return self._record["covariance"]

    @cached_property
    def information(self) -> np.ndarray:
        """The inverse of the covariance of the free parameters, with zeros for the others."""
        return self._record["information"]

    @property
    def correlation(self) -> np.ndarray:
        """Off the diagonal it is 0 for a fixed parameter, and NaN for one whose error is not known."""
        scale = np.where(self.errors == 0, np.inf, np.where(self.errors == np.inf, np.nan, self.errors))
        ratio = self.covariance / scale[..., :, None] / scale[..., None, :]
        return np.where(np.eye(len(self.names), dtype=bool), 1.0, np.clip(ratio, -1, 1))

    @property
    def chi_square(self) -> Any:
        """Σ (r/σ)², or Σ r² without sigma. For counts the deviance; for a robust loss, twice that."""
        return self._number("chi_square")

    @property
    def dof(self) -> Any:
        """The points in the fit, a complex one counting twice, less the free parameters."""
        return self._integer("dof")

    @property
    def p_value(self) -> Any:
        """The chance of a worse χ² from a correct model; Pearson's, for counts. NaN for estimated noise."""
        return self._chance(rough=False)

    def _chance(self, rough: bool) -> Any:
        """The digits of a report need no import of SciPy."""
        options = self._problem.options
        if options.loss or not self._problem.absolute:
            return np.full(self.shape, np.nan) if self.shape else np.nan
        statistic = self._number("chi_square" if options.noise == "normal" else "pearson")
        at_optimum = self.ok | (self.status == Status.UNDETERMINED)
        defined = at_optimum & (self.dof > 0)
        if rough:
            return chance_of_worse(statistic, self.dof) if defined else np.nan
        from scipy.special import chdtrc

        chance = np.where(defined, chdtrc(np.maximum(self.dof, 1), statistic), np.nan)
        return chance if self.shape else float(chance)

    @property
    def noise(self) -> Any:
        """As the residuals show it: its standard deviation, or with sigma or counts its ratio to theirs."""
        facts = self._facts
        statistic = self._number("chi_square" if facts.options.noise == "normal" else "pearson")
        with np.errstate(all="ignore"):
            variance = np.divide(statistic, self.dof) if facts.absolute else self._number("variance")
            noise = np.sqrt(np.where(np.greater(self.dof, 0), variance, np.inf))
        return noise if self.shape else float(noise)

    @property
    def distance(self) -> Any:
        """From the values to the optimum, in standard errors, as the last pass saw it; +inf if unknown."""
        return self._number("distance")

    @property
    def significance(self) -> Any:
        """Of the curve against the best flat line, in sigmas: the root of the fall in cost."""
        return self._number("significance")

    @property
    def evaluations(self) -> Any:
        """Passes over the data."""
        return self._integer("evaluations")

    @property
    def at_bound(self) -> np.ndarray:
        return self._members("at_bound")

    @property
    def undetermined(self) -> np.ndarray:
        return self._members("undetermined")

    @property
    def status(self) -> Any:
        """A `Status`; for a batch, an array of their numbers."""
        status = self._integer("status")
        return STATUSES[status] if type(status) is int else status

    @property
    def ok(self) -> Any:
        """Whether the fit converged, to a local optimum that determines every free parameter."""
        words = self._words
        return self._record["status"] == 1 if words is None else words[STATUS] == 1

    @property
    def message(self) -> Any:
        """What happened, and what to try."""
        if not self.shape:
            return message(self._facts, self._record)
        facts = self._facts
        return np.array([message(facts, record) for record in self._record.flat], object).reshape(self.shape)

    @property
    def kind(self) -> str:
        """How the model ran: "traced", "pointwise" or "python"."""
        return self._facts.kind

    @property
    def reason(self) -> str:
        """Why the model was not traced, if it was not."""
        return self._facts.reason

    def __getitem__(self, key: Any) -> Any:
        """By name, a parameter's value and error. By position, some of the fits of a batch."""
        if isinstance(key, str):
            if key not in self.names:
                raise KeyError(f"there is no parameter {key!r}; the parameters are {', '.join(self.names)}")
            j = self.names.index(key)
            if self.shape:
                return Estimate(self.values[..., j], self.errors[..., j])
            return Estimate(self.values.item(j), self.errors.item(j))
        if not self.shape:
            raise TypeError(f"index a result by the name of a parameter: {', '.join(self.names)}")
        return self._part(key if isinstance(key, tuple) else (key,))

    def _part(self, places: tuple[Any, ...]) -> Any:
        return type(self)(self._source, self._buffer[(*places, slice(None))].copy())

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a single result has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        raise TypeError("a result is neither true nor false; test result.ok")

    def copy(self) -> Self:
        return type(self)(self._source, self._buffer.copy(), self._y)

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain numbers, strings and lists. A status is given by its name."""
        fields = {name: np.asarray(getattr(self, name)).tolist() for name in FIELDS}
        return fields | {
            "status": np.array([status.name for status in Status])[self._record["status"]].tolist()
        }


FIELDS = (
    *(
        "names",
        "values",
        "errors",
        "covariance",
        "correlation",
        "information",
        "chi_square",
        "dof",
        "p_value",
    ),
    *("significance", "evaluations", "at_bound", "status", "ok", "message"),
)
_FROM_END = {
    name: at - records.slots(layout.Outcome, 1) for name, at in records.offsets(layout.Outcome, 1).items()
}
STATUS = _FROM_END["status"]
