"""A model for Bluesky's `LiveFit` and `LiveFitPlot`, which expect the interface of an lmfit model."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..api.fitter import Fitter
from ..api.once import Model, fit
from ..api.result import Result
from ..fitting.parameters import by_name, index, named_start


class Parameter(NamedTuple):
    name: str
    value: float
    stderr: float


class LiveModel:
    """`LiveFit(LiveModel(tf.models.gaussian), "det", {"x": "motor"})` fits as the points come in.

    `independent_vars` names the predictors: by default the function's first argument, or a formula's x.
    Several names are the function's first arguments, as in f(x, y, a, b), or else the rows of its first.
    The options are those of `Fitter`. The model is compiled here, so that the scan does not wait for that.
    """

    def __init__(self, model: Model, independent_vars: Sequence[str] | None = None, **options: Any) -> None:
        arguments = ["x"] if isinstance(model, str) else list(inspect.signature(model).parameters)
        names = [independent_vars] if isinstance(independent_vars, str) else independent_vars
        self.independent_vars = list(names or arguments[:1])
        count = len(self.independent_vars)
        if count > 1 and callable(model) and arguments[:count] == self.independent_vars:
            model = _taking_rows(model, count)
        self._model, start, self._options = model, options.pop("start", None), options
        for name in ("sigma", "trials"):
            if np.size(options.get(name, 1)) != 1:
                raise ValueError(f"{name} must be one number, since a scan's length is not known in advance")
        x = self._x(dict.fromkeys(self.independent_vars, np.linspace(1, 2, 64)))
        named = by_name(start)
        self._fitter = Fitter(model, x, start=None if named else start, **options)
        self.param_names = list(self._fitter.names)
        if shared := set(self.param_names) & set(self.independent_vars):
            raise ValueError(f"{shared.pop()!r} is both an independent variable and a parameter")
        values = () if start is None else start
        self._start = dict(start.items() if named else zip(self.param_names, values, strict=False))
        named_start(self._fitter.names, self._fitter._problem.limits, self._start)

    def _x(self, given: dict[str, Any]) -> np.ndarray:
        """Take the predictors out of the keywords."""
        if absent := [name for name in self.independent_vars if name not in given]:
            raise TypeError(f"the independent variable {absent[0]!r} is missing")
        rows = [np.array(given.pop(name), float) for name in self.independent_vars]
        return rows[0] if len(rows) == 1 else np.array(np.broadcast_arrays(*rows))

    def fit(self, data: Any, **given: Any) -> "LiveResult":
        """The keywords are the predictors, and start values or `lmfit.Parameter`s by name.

        A fit that fails, as it may on the first few points, does not raise and so does not stop the scan.
        """
        x = self._x(given)
        options: dict[str, Any] = {"skip_nan": True, **self._options}
        start = self._start | {name: getattr(value, "value", value) for name, value in given.items()}
        for name, value in given.items():
            if getattr(value, "expr", None):
                raise ValueError(f"{name} is tied to an expression; write that into the model")
            if hasattr(value, "vary"):
                kind, limit = ("bounds", (value.min, value.max)) if value.vary else ("fixed", value.value)
                options[kind] = {**(options.get(kind) or {}), name: limit}
        y = np.array(data)
        # `fit` is quickest with a whole start as a list, or with none.
        whole = start.keys() == set(self.param_names)
        first = [start[name] for name in self.param_names] if whole else start or None
        return LiveResult(self, lambda **more: fit(self._model, x, y, first, check=False, **options | more))

    def eval(self, **given: Any) -> np.ndarray:
        """The curve, for predictors and parameters by name."""
        x = self._x(given)
        for name in given:
            index(self._fitter.names, name, "eval")
        rows = x.shape[: len(self.independent_vars) > 1]
        values = (given[name] for name in self.param_names)
        curve = self._fitter._problem.model.function(x.reshape(*rows, -1), *values)
        return curve.reshape(x.shape[len(rows) :])[()]


@dataclass
class LiveResult:
    """What `LiveFit.result` holds, under lmfit's names. `result` is the whole `tightfit.Result`."""

    model: LiveModel
    _fit: Callable[..., Result]

    def __post_init__(self) -> None:
        self.result = self._fit()
        self.success = self.result.ok
        self.values = self.best_values = dict(
            zip(self.result.names, self.result.values.tolist(), strict=True)
        )

    @property
    def message(self) -> str:
        return self.result.message

    @cached_property
    def params(self) -> dict[str, Parameter]:
        return {name: Parameter(name, *self.result[name]) for name in self.result.names}

    @property
    def chisqr(self) -> float:
        return self.result.chi_square

    @property
    def redchi(self) -> float:
        return self.chisqr / self.result.dof if self.result.dof > 0 else np.nan

    @property
    def best_fit(self) -> np.ndarray:
        return self.result.curve()

    @cached_property
    def init_values(self) -> dict[str, float]:
        """Where the fit began, the model's guess included."""
        return dict(zip(self.result.names, self._fit(max_evaluations=1).values.tolist(), strict=True))

    def eval(self, **given: Any) -> np.ndarray:
        return self.model.eval(**self.values | given)

    def fit_report(self) -> str:
        return str(self.result)

    __repr__ = fit_report


def _taking_rows(function: Callable[..., Any], count: int) -> Callable[..., Any]:
    """f(x, y, *parameters) as f((x, y), *parameters)."""

    def model(x: Any, *values: Any) -> Any:
        return function(*(x[row] for row in range(count)), *values)

    declared = list(inspect.signature(function).parameters.values())
    vars(model)["__signature__"] = inspect.Signature([declared[0], *declared[count:]])
    return model
