"""A result that is numbers alone, with no compiled fit behind it."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from ..analysis.elsewhere import moved
from ..fitting.arrays import numbers
from ..fitting.description import Description
from ..fitting.priors import Priors
from ..fitting.problem import Problem
from ..fitting.setup import set_up
from .once import blank
from .outcome import Estimate
from .result import Result


class Detached(Result):
    """As from `tf.load`. With a model it gives curves at any x, and `with_data` makes it whole again.

    `extra` has whatever else its file held, such as the command's account of the data.
    """

    _words = _y = None
    priors: Priors | None = None  # of the shared parameters of a joint fit, for `verify`

    def __init__(
        self, facts: Description, fields: Mapping[str, Any], model: Any = None, extra: Any = None
    ) -> None:
        """`fields` has arrays, named as those of `layout.Outcome` or as the attributes."""
        vars(self).update(_record=fields, values=fields["values"], errors=fields["errors"])
        self._description, self._model, self.extra = facts, model, extra or {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Detached, (self._facts, self._record, self._model, self.extra), {"priors": self.priors}

    def copy(self) -> Self:
        return self  # nothing rewrites it

    def _part(self, places: tuple[Any, ...]) -> Detached:
        fields: Any = self._record
        part = {
            name: np.asarray(field[(*places, *[slice(None)] * (field.ndim - len(self.shape)))])
            for name, field in fields.items()
        }
        return Detached(self._facts, part, self._model)

    @property
    def _facts(self) -> Description:
        return self._description

    @property
    def _problem(self) -> Problem:
        raise ValueError("this result keeps neither its x nor its data; call with_data(y, x=x) first")

    def _integer(self, name: str) -> Any:
        return self._record[name] if self.shape else self._record[name].item()

    _number = _integer

    def _members(self, name: str) -> np.ndarray:
        return self._record[name]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape[:-1]

    @property
    def names(self) -> tuple[str, ...]:
        return self._facts.names

    @property
    def ok(self) -> Any:
        return self._integer("status") == 1

    def _chance(self, rough: bool) -> Any:
        return self._number("p_value")

    @property
    def message(self) -> Any:
        return self._number("message")

    @property
    def derived(self) -> dict[str, Estimate]:
        return {name: Estimate(*pair) for name, pair in self.extra.get("derived", {}).items()}

    def _set_up(self, x: Any, **given: Any) -> Problem:
        if self._model is None:
            raise ValueError(
                f"this needs the model {self._facts.model}".strip() + ": give it to tf.load as model="
            )
        problem = set_up(self._model, x, self, tied=self._facts.tied or None, **given)
        if problem.names != self.names:
            raise ValueError(
                f"the model has the parameters {', '.join(problem.names)}, not {', '.join(self.names)}"
            )
        return problem

    def _at(self, x: Any) -> tuple[Problem, tuple[int, ...]]:
        if x is None:
            raise ValueError("this result does not keep its data, nor know which x they had; pass x")
        return moved(
            self._set_up(x if isinstance(x, tuple) else np.atleast_1d(numbers("x", x)[0]), skip_nan=True), x
        )

    def with_data(self, y: Any, *, x: Any = None, **given: Any) -> Result:
        """Give `x` too; and again the fit's sigma or its like, and priors that were a result."""
        facts = self._facts
        self._alone("with_data")
        if x is None:
            raise ValueError("this result does not know which x its data had; pass x")
        bounds = dict(zip(self.names, zip(*facts.limits.pinned(self.values), strict=True), strict=True))
        bounds = {name: pair for name, pair in bounds.items() if name not in facts.tied}
        problem = self._set_up(
            x, **facts.options._asdict() | {"bounds": bounds, "priors": facts.priors} | given
        )
        result = Result(problem, blank(problem))
        for name in result._record.dtype.names or ():
            value = np.asarray(self._record[name] if name in self._record else -1 * (name == "culprit"))
            result._record[name] = value @ (1 << np.arange(len(value))) if value.dtype == bool else value
        return result.with_data(y)
