"""Each call is made to SciPy too."""

import functools
import inspect
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import optimize
from scipy.optimize import Bounds, OptimizeWarning

import tightfit as tf
from tightfit.core.layout import MAX_PARAMETERS

pytestmark = pytest.mark.filterwarnings("error::scipy.optimize.OptimizeWarning")


def decay(t, amplitude, tau, offset):
    return amplitude * np.exp(-t / tau) + offset


class Decay:
    def __call__(self, t, amplitude, tau, offset):
        return decay(t, amplitude, tau, offset)


T = np.linspace(0, 5, 48)
Y = decay(T, 5, 1.3, 0.5) + np.random.default_rng(0).normal(0, 0.05, 48)
SIGMA = 0.03 + 0.01 * T
COVARIANCE = np.outer(SIGMA, SIGMA) * np.exp(-5 * abs(T - T[:, None]))
FIFTH = np.arange(48) == 5
CALL = {"f": decay, "xdata": T, "ydata": Y, "p0": (4, 1, 0.3)}
GRID = np.array([T, T]).reshape(2, 6, 8)


def fifth(values, value):
    return np.where(FIFTH, value, values)


def assert_same(ours, theirs):
    errors = np.sqrt(np.diag(theirs[1]))
    assert [type(item) for item in ours] == [type(item) for item in theirs]
    np.testing.assert_allclose(ours[0] / errors, theirs[0] / errors, rtol=0, atol=2e-3)
    scale = np.outer(errors, errors)
    np.testing.assert_allclose(ours[1] / scale, theirs[1] / scale, rtol=0, atol=1e-3)


def test_the_signature_is_scipys():
    def described(function):
        return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]

    assert described(tf.curve_fit) == described(optimize.curve_fit)


OWN = {
    "plain": {},
    "no start": {"p0": None},
    "defaults are fitted": {"p0": None, "f": lambda t, a, tau=9, c=9: decay(t, a, tau, c)},
    "a short start leaves defaults": {"f": lambda t, a, b, c, k=2: decay(t, a, b * k, c)},
    "star": {"f": lambda t, *p: decay(t, *p), "bounds": (0, 9)},
    "object": {"f": Decay(), "p0": None},
    "partial": {"f": functools.partial(lambda k, t, a, b, c: k * decay(t, a, b, c), 2), "p0": None},
    "whole curve": {"f": lambda t, *p: np.convolve(decay(t, *p), [0.1, 0.8, 0.1], "same")},
    "lists": {"xdata": T.tolist(), "ydata": Y.tolist(), "p0": [4, 1, 0]},
    "narrow types": {"xdata": np.arange(48), "ydata": Y.astype("f4"), "p0": np.array([4, 9, 0])},
    "unit sigma": {"absolute_sigma": True},
    **{
        f"sigma {name} {absolute}": {"sigma": sigma, "absolute_sigma": absolute}
        for name, sigma in {"number": 0.2, "list": [0.2], "each": SIGMA, "matrix": COVARIANCE}.items()
        for absolute in (False, True)
    },
    "negative sigma": {"sigma": -SIGMA},
    "loose bounds": {"bounds": (0, np.inf), "p0": None},
    "active bound": {"bounds": ([0, 0, 0], [9, 1.2, 9]), "p0": None},
    "Bounds": {"bounds": Bounds([0, 0, 0], [9, 1.2, np.inf]), "method": "dogbox"},
    "infinite bounds": {"bounds": (-np.inf, [np.inf] * 3), "method": "lm"},
    "jac": {"jac": lambda t, a, b, c: np.c_[np.exp(-t / b), a * t / b**2 * np.exp(-t / b), t * 0 + 1]},
    "scheme": {"method": "trf", "jac": "3-point", "x_scale": "jac", "loss": "linear", "max_nfev": 99},
    "limits": {"maxfev": 10_000, "ftol": 1e-14, "xtol": 1e-14, "factor": 10},
    "omit": {"xdata": fifth(T, np.nan), "ydata": Y, "nan_policy": "omit"},
    "omit each": {"ydata": fifth(Y, np.nan), "sigma": fifth(SIGMA, np.nan), "nan_policy": "omit"},
    "omit matrix": {"ydata": fifth(Y, np.nan), "sigma": COVARIANCE, "nan_policy": "omit"},
    "rows": {"f": lambda x, *p: decay(x[0] + x[1], *p), "xdata": (T / 2, T / 2)},
    "columns": {"f": lambda x, *p: decay(x[:, 1], *p), "xdata": np.c_[0 * T, T], "bounds": (0, 9)},
    "grid": {"f": lambda x, *p: decay(x[0], *p).ravel(), "xdata": GRID},
    "turned grid": {"f": lambda x, *p: decay(x[0], *p).T.ravel(), "xdata": T.reshape(1, 8, 6).mT},
    "bin edges": {"f": lambda x, *p: decay(x[:-1], *p), "xdata": np.append(T, 6)},
    "dict": {"f": lambda x, a, b, c: decay(x["t"], a, b, c), "xdata": {"t": T}, "bounds": (0, [9, 1.2, 9])},
    "None": {"f": lambda x, *p: decay(T, *p), "xdata": None},
    "Series": {"xdata": pd.Series(T), "ydata": pd.Series(Y), "sigma": pd.Series(SIGMA)},
    "Series' methods": {"f": lambda x, *p: decay(x.to_numpy(), *p), "xdata": pd.Series(T)},
    "Series' meaning": {"f": lambda x, *p: decay(x / x.std(), *p), "xdata": pd.Series(T)},
}


KNOTS, FINE = np.linspace(0, 5, MAX_PARAMETERS + 1), np.linspace(0, 5, 300)


@pytest.mark.parametrize("change", OWN.values(), ids=OWN)
def test_agrees_without_calling_scipy(change, monkeypatch):
    theirs = optimize.curve_fit(**CALL | change)
    monkeypatch.delattr(optimize, "curve_fit")
    assert_same(tf.curve_fit(**CALL | change), theirs)


@pytest.mark.parametrize(
    "change",
    [
        {"method": "trf", "loss": "soft_l1", "f_scale": 0.05},
        {"epsfcn": 1e-6},
        {"f": lambda t, *p: np.interp(t, KNOTS, p), "xdata": FINE, "ydata": FINE**2, "p0": KNOTS},
        {"f": lambda t, *p: decay(t, *p) - Y, "ydata": 0, "absolute_sigma": True},
    ],
)
def test_what_only_scipy_can_do(change):
    for ours, theirs in zip(tf.curve_fit(**CALL | change), optimize.curve_fit(**CALL | change), strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(
    "change",
    [
        {"ydata": fifth(Y, np.nan)},
        {"xdata": fifth(T, np.inf)},
        {"ydata": fifth(Y, np.nan), "nan_policy": "raise"},
        {"ydata": fifth(Y, np.nan), "nan_policy": "omit", "check_finite": True},
        {"ydata": fifth(Y, np.nan), "check_finite": False, "method": "trf"},
        {"nan_policy": "propagate"},
        {"nan_policy": "?"},
        {"xdata": [], "ydata": []},
        {"xdata": T[:2], "ydata": Y[:2]},
        {"xdata": T[1:]},
        {"f": lambda t, *p: decay(t, *p), "p0": None},
        {"f": lambda t: t, "p0": None},
        {"f": lambda t, a, b, c: {}[0]},
        {"f": "a*x", "p0": None},
        {"p0": (1, 1)},
        {"p0": (1, 1, 1, 1)},
        {"sigma": SIGMA[1:]},
        {"sigma": np.ones((48, 48))},
        {"bounds": (5, 9)},
        {"bounds": ([4, 0, 0], [4, 9, 9])},
        {"bounds": ([0, 0], [9, 9])},
        {"bounds": (0, 9), "method": "lm"},
        {"method": "?"},
        {"method": "trf", "jac": "?"},
        {"max_nfev": 9},
        {"args": ()},
        {"maxfev": 2},
        {"max_nfev": 1, "method": "trf"},
    ],
    ids=lambda change: "-".join(change),
)
def test_the_same_exception(change):
    with pytest.raises((ValueError, TypeError, RuntimeError, KeyError)) as theirs:
        optimize.curve_fit(**CALL | change)
    with pytest.raises(theirs.type) as ours:
        tf.curve_fit(**CALL | change)
    assert ours.type is theirs.type


@pytest.mark.parametrize(
    "change", [{}, {"sigma": 0.2}, {"sigma": SIGMA}, {"sigma": COVARIANCE}, OWN["whole curve"]]
)
@pytest.mark.parametrize("method", ["lm", "trf"])
def test_full_output(change, method):
    call = CALL | change | {"method": method, "full_output": True}
    (*ours, info, message, flag), theirs = tf.curve_fit(**call), optimize.curve_fit(**call)
    assert_same(ours, theirs[:2])
    assert (message, flag) == ("Converged.", 1)
    assert {k: np.shape(v) for k, v in info.items()} == {k: np.shape(v) for k, v in theirs[2].items()}
    np.testing.assert_allclose(info["fvec"], theirs[2]["fvec"], atol=1e-3 * info["fvec"].std())
    if method == "lm":
        np.testing.assert_array_equal(info["ipvt"], theirs[2]["ipvt"])
        factors = [abs(np.tril(found["fjac"][:, :3])) for found in (info, theirs[2])]
        np.testing.assert_allclose(*factors, rtol=1e-3)


def test_no_degrees_of_freedom():
    for curve_fit in (tf.curve_fit, optimize.curve_fit):
        with pytest.warns(OptimizeWarning, match="^Covariance of the parameters could not") as caught:
            assert np.isposinf(curve_fit(decay, T[::20], Y[::20])[1]).all()
        assert caught[0].filename == __file__


def test_a_fit_that_stalls_at_a_jump_gets_scipys_answer_and_a_warning():
    call = CALL | {"f": lambda t, a, b, c: decay(t, a, b, c) + np.where(b > 1.1, 1e3 * np.cos(9 * t), 0)}
    with pytest.warns(OptimizeWarning, match="could not be confirmed"):
        values, _ = tf.curve_fit(**call)
    np.testing.assert_array_equal(values, optimize.curve_fit(**call)[0])


def test_a_start_without_a_derivative():
    call = CALL | {"f": lambda t, a, b, c: decay(t, a, b, np.sqrt(c)), "p0": (4, 1, 0), "bounds": (0, 9)}
    assert_same(tf.curve_fit(**call), optimize.curve_fit(**call))


def test_a_ready_model_uses_its_guess():
    values, _ = tf.curve_fit(tf.models.exponential, T * 1e-9, Y)
    np.testing.assert_allclose(values * [1, 1e9, 1], optimize.curve_fit(**CALL)[0], rtol=1e-5)


def test_scipy_is_not_imported():
    code = (
        "import sys, numpy as np, tightfit as tf; t = np.arange(9.0)\n"
        "tf.curve_fit(lambda t, a, tau, c: a * np.exp(-t / tau) + c, t, 0.5**t, bounds=(-1, 9))\n"
        "sys.exit(any(name in sys.modules for name in ('scipy.optimize', 'xarray', 'bluesky')))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


# Where SciPy is wrong without a word. Each test shows that it is.


@pytest.mark.parametrize("route", [{}, {"epsfcn": 1e-14}], ids=["own", "scipy"])
@pytest.mark.parametrize("argument", ["xdata", "ydata", "sigma"])
def test_masks_count(argument, route):
    call = CALL | {"ydata": fifth(Y, 99), "sigma": SIGMA} | route
    call[argument] = np.ma.array(call[argument], mask=FIFTH)
    right = optimize.curve_fit(decay, T[~FIFTH], Y[~FIFTH], sigma=SIGMA[~FIFTH])
    assert_same(tf.curve_fit(**call), right)
    assert not np.allclose(optimize.curve_fit(**call)[0], right[0], rtol=0.1)


def test_a_point_without_weight_is_no_degree_of_freedom():
    call = CALL | {"sigma": np.where(T < 2, SIGMA, np.inf)}
    right = optimize.curve_fit(decay, T[T < 2], Y[T < 2], sigma=SIGMA[T < 2])
    assert_same(tf.curve_fit(**call), right)
    assert optimize.curve_fit(**call)[1][0, 0] < right[1][0, 0] / 2


def test_small_units_do_not_end_the_fit():
    call = CALL | {"f": lambda t, *p: 1e-9 * decay(t, *p), "ydata": 1e-9 * Y, "bounds": (0, 9)}
    assert_same(tf.curve_fit(**call), optimize.curve_fit(**CALL))
    assert optimize.curve_fit(**call)[0].tolist() == [4, 1, 0.3]


@pytest.mark.parametrize("method", ["lm", "trf"])
def test_redundant_parameters_have_no_covariance(method):
    call = CALL | {"f": lambda t, a, b, c: a * b * np.exp(-t) + c, "method": method}
    with pytest.warns(OptimizeWarning, match="do not determine a and b"):
        assert np.isposinf(tf.curve_fit(**call)[1]).all()
    assert np.isfinite(optimize.curve_fit(**call)[1]).all()


def test_too_few_points_have_no_covariance():
    call = CALL | {"xdata": T[:2], "ydata": Y[:2], "method": "trf", "absolute_sigma": True}
    with pytest.warns(OptimizeWarning, match="Too few points"):
        values, covariance = tf.curve_fit(**call)
    assert np.isposinf(covariance).all()
    np.testing.assert_allclose(decay(T[:2], *values), Y[:2], rtol=1e-5)
    assert np.isfinite(optimize.curve_fit(**call)[1]).all()


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"sigma": fifth(SIGMA, 0)}, ValueError, r"sigma\[5\] is 0"),
        ({"sigma": 0}, ValueError, "sigma is 0"),
        ({"sigma": np.triu(COVARIANCE)}, ValueError, "symmetric"),
        ({"ydata": fifth(Y, np.nan), "check_finite": False}, RuntimeError, r"y\[5\]"),
        ({"f": lambda t, a, b, c: a * np.sqrt(b - t) + c}, RuntimeError, "point 10"),
    ],
)
def test_nonsense_is_refused(change, error, message):
    with pytest.raises(error, match=message):
        tf.curve_fit(**CALL | change)
    with warnings.catch_warnings(action="ignore"):
        assert len(optimize.curve_fit(**CALL | change)[0]) == 3


def test_complex_data_keep_their_imaginary_part():
    def turning(t, amplitude, tau, rate):
        return amplitude * np.exp(-t / tau + 1j * rate * t)

    values, _, info, *_ = tf.curve_fit(turning, T, turning(T, 2, 3, -0.4), (1, 2, 0.1), full_output=True)
    np.testing.assert_allclose(values, (2, 3, -0.4))
    assert info["fvec"].shape == (96,)
