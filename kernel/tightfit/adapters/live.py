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
from ..compiler.front.signature import arguments_of
from ..fitting.arrays import filled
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
        arguments = ["x"] if isinstance(model, str) else list(arguments_of(model))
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
        rows = [filled(name, given.pop(name)).copy() for name in self.independent_vars]
        return rows[0] if len(rows) == 1 else np.array(np.broadcast_arrays(*rows))

    def fit(self, data: Any, **given: Any) -> LiveResult:
        """The keywords are the predictors, and start values or `lmfit.Parameter`s by name.

        A fit that fails, as it may on the first few points, does not raise and so does not stop the scan.
        """
        x = self._x(given)
        options: dict[str, Any] = {"skip_nan": True, **self._options}
        start = self._start.copy()
        for name, value in given.items():
            if hasattr(value, "vary"):
                self._constrain(name, value, start, options)
            else:
                start[name] = value
        y = filled("data", data, None).copy()
        # `fit` is quickest with a whole start as a list, or with none.
        whole = start.keys() == set(self.param_names)
        first = [start[name] for name in self.param_names] if whole else start or None
        return LiveResult(self, lambda **more: fit(self._model, x, y, first, check=False, **options | more))

    def _constrain(self, name: str, given: Any, start: dict[str, Any], options: dict[str, Any]) -> None:
        """Take in an `lmfit.Parameter`. Its limits hold together with the model's own."""
        if given.expr:
            raise ValueError(f"{name} is tied to an expression; write that into the model")
        j, own = index(self._fitter.names, name, "init_guess"), self._fitter._problem.limits
        if not given.vary:
            options["fixed"] = {**(options.get("fixed") or {}), name: given.value}
        elif own.free[j]:
            limits = max(given.min, own.lower[j]), min(given.max, own.upper[j])
            options["bounds"] = {**(options.get("bounds") or {}), name: limits}
        if np.isfinite(given.value):  # lmfit's value is −inf until one is set
            start[name] = given.value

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
    def nfev(self) -> int:
        return self.result.evaluations

    @property
    def errorbars(self) -> bool:
        return self.success and bool(np.isfinite(self.result.errors).all())

    @property
    def covar(self) -> np.ndarray | None:
        """Of the parameters that vary. None if their errors are not known."""
        free = self.result._problem.limits.free
        return self.result.covariance[np.ix_(free, free)] if self.errorbars else None

    @property
    def residual(self) -> np.ndarray:
        """(data − fit)/sigma at the points that were fitted. Complex ones give both parts in turn."""
        noise = self.result._noise("residual")
        return noise.residuals(self.best_fit[noise.kept]).view(float)

    @property
    def best_fit(self) -> np.ndarray:
        return self.result.curve()

    @cached_property
    def init_values(self) -> dict[str, float]:
        """Where the fit began, the model's guess included."""
        return dict(zip(self.result.names, self._fit(max_evaluations=1).values.tolist(), strict=True))

    def eval(self, **given: Any) -> np.ndarray:
        if given.keys() == set(self.model.independent_vars):
            return self.result.curve(self.model._x(given))
        return self.model.eval(**self.values | given)

    def fit_report(self) -> str:
        return str(self.result)

    __repr__ = fit_report


def _taking_rows(function: Callable[..., Any], count: int) -> Callable[..., Any]:
    """f(x, y, *parameters) as f((x, y), *parameters)."""

    def model(x: Any, *values: Any) -> Any:
        return function(*(x[row] for row in range(count)), *values)

    declared = list(arguments_of(function).values())
    vars(model)["__signature__"] = inspect.Signature([declared[0], *declared[count:]])
    return model
