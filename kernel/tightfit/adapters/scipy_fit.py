"""`scipy.optimize.curve_fit`, on tightfit's solver. What that solver cannot do is left to SciPy."""

import contextlib
import functools
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from ..analysis.propagation import jacobian, known
from ..api.once import fit
from ..api.outcome import STATUS
from ..api.result import Result
from ..core.status import Status
from ..fitting.curves import curve
from .scipy_data import Data, read
from .scipy_settings import UNBOUNDED, translate

Function = Callable[..., Any]
NO_COVARIANCE = "Covariance of the parameters could not be estimated"
NOT_FOUND = "Optimal parameters not found: "


def curve_fit(
    f: Function,
    xdata: Any,
    ydata: Any,
    p0: Any = None,
    sigma: Any = None,
    absolute_sigma: bool = False,
    check_finite: bool | None = None,
    bounds: Any = UNBOUNDED,
    method: str | None = None,
    jac: Any = None,
    *,
    full_output: bool = False,
    nan_policy: str | None = None,
    **kwargs: Any,
) -> tuple[Any, ...]:
    """Fit `f(xdata, *parameters)` to `ydata` by least squares, and return the values and their covariance.

    The arguments, return values and exceptions are those of `scipy.optimize.curve_fit`. As there, and unlike
    in `tightfit.fit`, `sigma` is relative unless `absolute_sigma` is true. docs/adapters.md lists the cases
    in which the answer differs from SciPy's.
    """
    data = read(xdata, ydata, sigma, check_finite, nan_policy)

    def ask_scipy() -> tuple[Any, ...]:
        settings = {"bounds": bounds, "method": method, "jac": jac, "full_output": full_output}
        return _by_scipy(f, data, p0, absolute_sigma=absolute_sigma, **settings, **kwargs)

    try:
        start, chosen, options = translate(f, p0, bounds, method, jac, kwargs)
        if absolute_sigma:
            options["sigma"] = 1.0 if data.sigma is None else data.sigma
        elif data.sigma is not None and data.sigma.size > 1:
            options.update(sigma=data.sigma, scale_errors=True)
        elif data.sigma is not None and not 0 < data.sigma.item() < np.inf:
            data.check_sigma()
        result = _fit(f, data, start, options)
    except Exception:  # SciPy either runs the call, or raises the exception that its users expect
        result = None
    if result is None:
        return ask_scipy()

    if result._buffer.view(np.int64)[STATUS] != 1:
        result, theirs = _second_opinion(result, ask_scipy, lambda start: _fit(f, data, start, options))
        if theirs is not None:
            _warn(f"The optimum could not be confirmed, and SciPy's answer is returned. {result.message}")
            return theirs
    numbers, n = result._buffer, len(result.names)  # values, errors and covariance, quicker than by name
    values, covariance = numbers[:n], numbers[2 * n : (2 + n) * n].reshape(n, n)
    if np.inf in numbers[n : 2 * n].tolist():
        covariance = np.full_like(covariance, np.inf)
        _warn(f"{NO_COVARIANCE}. {result.message}")
    if full_output:
        return values, covariance, _details(result, data, chosen), result.message, 1
    return values, covariance


def _fit(f: Function, data: Data, start: Any, options: dict[str, Any]) -> Result:
    """SciPy hands `xdata` to the model as it is, while `fit` needs a column of x for each point."""
    x, y = data.x, data.y
    if y.ndim != 1 or y.size == 1:
        raise ValueError("SciPy broadcasts the model against such a ydata")
    if type(x) is np.ndarray and x.ndim < 3 and x.shape[-1:] == y.shape:
        return fit(f, x, y, start, check=False, **options)
    with contextlib.suppress(Exception):  # a Series or a grid is quicker as rows, if the curve is the same
        rows = np.asarray(x, float)
        if rows.ndim in (1, 3, 4):
            rows = rows.reshape((len(rows), y.size) if rows.ndim > 1 else y.size)
            result = fit(f, rows, y, start, check=False, **options)
            if result.ok and np.allclose(f(x, *result.values), f(rows, *result.values), rtol=1e-12, atol=0):
                return result

    @functools.wraps(f)  # for the names of its parameters
    def on_own_x(_: np.ndarray, *values: float) -> Any:
        return f(x, *values)

    vars(on_own_x).update(guess=None, canonical=None)
    return fit(on_own_x, np.arange(y.size), y, start, check=False, **options)


def _second_opinion(
    result: Result, ask_scipy: Callable[[], tuple[Any, ...]], refit: Callable[[Any], Result]
) -> tuple[Result, tuple[Any, ...] | None]:
    """After a failure, go on from SciPy's answer. That is returned too, if it cannot be checked."""
    try:
        with warnings.catch_warnings(action="ignore"):
            theirs = ask_scipy()
    except RuntimeError:
        if result.status != Status.UNDETERMINED:
            raise
        return result, None
    again = refit(theirs[0]) if np.isfinite(theirs[0]).all() else result
    if again.status in (Status.INVALID_DATA, Status.NOT_FINITE):
        raise RuntimeError(NOT_FOUND + again.message)
    if result.status == Status.UNDETERMINED and not again.chi_square < result.chi_square:
        return result, None
    return again, None if again.ok or again.status in (Status.UNDETERMINED, Status.TOO_FEW_POINTS) else theirs


def _by_scipy(f: Function, data: Data, p0: Any, **settings: Any) -> tuple[Any, ...]:
    from scipy import optimize

    data.check_sigma()
    settings["check_finite"] = False
    if not np.ma.is_masked(data.y):
        return optimize.curve_fit(f, data.x, data.y, p0, data.sigma, **settings)

    @functools.wraps(f)
    def where_kept(x: Any, *values: float) -> Any:
        return np.broadcast_to(f(x, *values), data.y.shape)[data.kept]

    y, sigma = data.compressed()
    return optimize.curve_fit(where_kept, data.x, y, p0, sigma, **settings | {"jac": None})


def _warn(message: str) -> None:
    from scipy.optimize import OptimizeWarning

    warnings.warn(message, OptimizeWarning, stacklevel=3)


def _details(result: Result, data: Data, method: str) -> dict[str, Any]:
    """SciPy's `infodict`: the weighted residuals and, for "lm", the pivoted QR factors of their Jacobian."""
    y, sigma = data.compressed()

    def weighted(rows: np.ndarray) -> np.ndarray:
        if sigma is not None and sigma.size > y.size:
            rows = np.linalg.solve(np.linalg.cholesky(sigma), rows.T).T
        elif sigma is not None:
            rows = rows / sigma.ravel()
        return np.hstack([rows.real, rows.imag]) if np.iscomplexobj(rows) else rows

    residuals = weighted(curve(result._problem, result.values)[data.kept] - y)
    details = {"nfev": result.evaluations, "fvec": residuals}
    if method == "lm":
        from scipy.linalg import qr

        scales = np.where(known(result.errors), result.errors, 1e-5 * abs(result.values) + 1e-10)
        slopes = weighted(jacobian(result._problem, result.values, scales)[:, data.kept])
        q, r, order = qr(slopes.T, mode="economic", pivoting=True, check_finite=False)
        factor = np.zeros_like(slopes)
        factor[:, : len(r)] = r.T
        details |= {"fjac": factor, "ipvt": order, "qtf": q.T @ residuals}
    return details
