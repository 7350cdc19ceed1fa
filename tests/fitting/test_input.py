"""Every form of the same numbers gives the same result, and misuse gets an error that names it."""

import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tightfit as tf
from decays import START, YS, T, Y, decay, same


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


FORMS = {
    "list": np.ndarray.tolist,
    "tuple": lambda v: tuple(v.tolist()),
    **{
        code: lambda v, code=code: v.astype(code) for code in ("u1", "i2", ">i4", "f2", "f4", ">f8", "g", "O")
    },
    "strided": lambda v: np.repeat(v, 3)[::3],
    "reversed": lambda v: v[::-1].copy()[::-1],
    "unaligned": lambda v: np.frombuffer(b"-" + v.tobytes(), offset=1),
    "read-only": read_only,
    "unpickled": lambda v: pickle.loads(pickle.dumps(v)),
    "little-endian": lambda v: v.view(v.dtype.newbyteorder("<")),
    "masked": np.ma.array,
    "series": lambda v: pd.Series(v, index=np.arange(len(v))[::-1]),
    "nullable": lambda v: pd.Series(v, dtype="Float64"),
    "xarray": xr.DataArray,
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_clean_result(form):
    sigma, y = 1 + T % 3, form(Y)
    clean = tf.fit(decay, T, Y, START, sigma=sigma)
    assert same(tf.fit(decay, form(T), y, form(START), sigma=form(sigma)), clean)
    fitter = tf.Fitter(decay, T, sigma=sigma)
    assert same(fitter.fit(y, form(START), x=form(T), out=fitter.fit(YS[1], START)), clean)
    assert same(fitter.fit_many([y, y], form(START))[1], clean)
    assert (np.asarray(y, float) == Y).all()


def test_a_model_cannot_change_the_callers_x_and_the_caller_cannot_change_a_fitters():
    def greedy(t, a, tau, c):
        t -= t.min()
        return decay(t, a, tau, c)

    x, sigma = T + 5, np.ones(40)
    assert tf.fit(greedy, x, Y, START).values == pytest.approx(tf.fit(decay, T, Y, START).values)
    assert (x == T + 5).all()
    fitter = tf.Fitter(decay, x, sigma=sigma)
    before = fitter.fit(Y, START)
    x[:], sigma[:] = 0, 7
    assert same(fitter.fit(Y, START), before)


def test_starts_by_name_and_from_defaults():
    clean = tf.fit(decay, T, Y, START)
    for start in ({"c": 10, "a": 150, "tau": 5}, pd.Series({"c": 10, "a": 150, "tau": 5})):
        assert same(tf.fit(decay, T, Y, start), clean)
    with_defaults = lambda t, a=150, tau=5, c=10: decay(t, a, tau, c)
    assert same(tf.fit(with_defaults, T, Y), clean)
    assert same(tf.fit(with_defaults, T, Y, {"tau": 5}), clean)
    assert same(tf.Fitter(lambda t, *p: decay(t, *p), T, start=START).fit(Y), clean)
    assert same(tf.Fitter(decay, T).fit_many(YS, {"a": np.full(6, 150), "tau": 5, "c": 10})[0], clean)


def test_images_and_their_stacks():
    plane, grid = lambda x, a, b, c: a * x[0] + b * x[1] + c, np.indices((4, 5))
    image = plane(grid, 1, 2, 3) + np.random.default_rng(0).normal(0, 0.1, (4, 5))
    flat = tf.fit(plane, grid.reshape(2, -1), image.ravel())
    assert same(tf.fit(plane, grid, image), flat)
    assert same(tf.fit(plane, tuple(grid), np.asfortranarray(image)), flat)
    assert same(tf.Fitter(plane, grid).fit_many(np.broadcast_to(image, (2, 3, 4, 5)))[1, 2], flat)
    with pytest.raises(ValueError, match="shape"):
        tf.fit(plane, grid, image.T)


def test_a_mask_does_not_hide_other_nans():
    y = np.ma.array(np.where(T == 7, np.nan, Y), mask=T == 3)
    assert "y[7]" in tf.fit(decay, T, y, START, check=False).message


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"y": Y[1:]}, ValueError, r"y has shape \(39,\), but x has 40"),
        ({"y": YS}, ValueError, "fit_many"),
        ({"y": Y.reshape(8, 5)}, ValueError, "shape"),
        ({"y": Y + 1j}, TypeError, "y must hold real numbers"),
        ({"y": Y.astype(str)}, TypeError, "y must hold"),
        ({"y": None}, ValueError, "y has shape"),
        ({"x": np.where(T == 4, np.nan, T)}, ValueError, r"x\[4\] is nan"),
        ({"x": (T, T[1:])}, ValueError, "parts of x"),
        ({"x": T.astype("M8[s]")}, TypeError, "x must hold"),
        ({"start": (1, 2)}, ValueError, "start has 2 values"),
        ({"start": (1, np.nan, 1)}, ValueError, r"start\[1\], for tau, is nan"),
        ({"start": {"tua": 1}}, ValueError, "start names 'tua'"),
        ({"bounds": {"tau": (6, 7)}}, ValueError, r"start\[1\], for tau, is 5.0, which is outside"),
        ({"bounds": {"tau": (2, 1)}}, ValueError, r"bounds\['tau'\]"),
        ({"bounds": (0, 1)}, TypeError, "dict by name"),
        ({"fixed": {"c": np.nan}}, ValueError, r"fixed\['c'\]"),
        ({"sigma": 0}, ValueError, "sigma is 0"),
        ({"sigma": np.ones(3)}, ValueError, "sigma has shape"),
        ({"sigma": np.ones((40, 40))}, ValueError, "not positive definite"),
        ({"sigma": np.eye(40) + np.eye(40, k=1) / 2}, ValueError, r"sigma\[0, 1\].*symmetric"),
        ({"sigma": 1, "noise": "poisson"}, ValueError, "takes no sigma"),
        ({"noise": "binomial"}, ValueError, "trials"),
        ({"noise": "gauss"}, ValueError, "noise must be one of"),
        ({"loss": "huber", "noise": "poisson"}, ValueError, "needs normal noise"),
        ({"tolerance": -1}, ValueError, "tolerance"),
        ({"max_evaluations": 0}, ValueError, "max_evaluations"),
        ({"sigmas": 1}, TypeError, "did you mean 'sigma'"),
        ({"model": lambda t, a, b, c: np.cumsum(t * a), "derivatives": "exact"}, ValueError, "traced"),
        ({"model": lambda t, a, b, c: a * np.diff(t)}, ValueError, r"shape \(39,\) for 40 points"),
        ({"model": lambda t, *p: sum(p), "start": np.ones(129)}, ValueError, "limit is 128"),
    ],
)
def test_misuse_is_named(changes, error, words):
    with pytest.raises(error, match=words):
        tf.fit(**{"model": decay, "x": T, "y": Y, "start": START} | changes)


def test_lengths_are_checked_before_compiled_code_runs():
    fitter, weighted = tf.Fitter(decay, T), tf.Fitter(decay, T, sigma=1 + T)
    captures = tf.Fitter(lambda t, a, tau, c: decay(t, a, tau, c) * (1 + T / 100), T)
    out, longer = fitter.fit(Y, START), np.arange(400.0)
    for call in [
        lambda: fitter.fit(longer, START, out=out),
        lambda: fitter.fit(Y, START, x=T[:8], out=out),
        lambda: fitter.fit(Y, START[:2], out=out),
        lambda: fitter.fit(Y, np.ones((2, 3)), out=out),
        lambda: fitter.fit(Y, START, out=tf.fit("a*x", T, Y)),
        lambda: weighted.fit(longer, START, x=longer, out=out),
        lambda: captures.fit(longer, START, x=longer, out=out),
        lambda: fitter.fit_many(YS, np.ones((5, 3))),
        lambda: fitter.kernel(T, longer, START, fitter.new_state()),
        lambda: fitter.kernel(T, longer[::10], START, fitter.new_state()),
        lambda: fitter.kernel(T, Y, START[:2], fitter.new_state()),
        lambda: fitter.kernel(T, Y, START, np.zeros(3)),
        lambda: weighted.kernel(longer, longer, START, weighted.new_state()),
    ]:
        with pytest.raises(ValueError, match=r"shape|points|values?|out must|x must|state must"):
            call()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"p0": START}, "'p0'; give the first values as start"),
        ({"absolute_sigma": True}, "sigma is absolute, unless scale_errors"),
        ({"model": "a*x+b*y+c", "x": pd.DataFrame({"t": T, "u": T * T})}, r"as x\.T does"),
        ({"x": np.arange(len(Y) + 1)}, "edges of bins"),
        ({"x": pd.to_timedelta(T, unit="s")}, "divide it by a unit"),
        ({"x": pd.date_range("2024", periods=len(T))}, "subtract an origin"),
        ({"sigma": np.sqrt(np.arange(len(T)))}, r"sigma\[0\] is 0.*noise='poisson'"),
        ({"sigma": np.where(T > 0, 1, np.nan)}, r"sigma\[0\] is nan.*skip_nan=True"),
        ({"model": lambda t, a, b, c: None}, "returns None"),
        ({"model": lambda t, p: decay(t, *p)}, r"f\(x, \*p\)"),
    ],
)
def test_a_habit_from_elsewhere_gets_its_remedy(change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        tf.fit(**{"model": decay, "x": T, "y": Y, "start": START} | change)


@pytest.mark.parametrize("formula", ["decay", "a*exp(-t/tau)"])
def test_a_formula_without_x_is_refused(formula):
    with pytest.raises(ValueError, match=r"has no x.*0\*x.*tightfit.models"):
        tf.fit(formula, T, Y)
    assert tf.fit("level + 0*x", T, Y).values == pytest.approx([Y.mean()])
