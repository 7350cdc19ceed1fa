"""A start that is given in part, to a Fitter or to one fit."""

import ctypes
import pickle

import numpy as np
import pytest

import tightfit as tf
from decays import same

X = np.linspace(490, 510, 81)
YS = tf.models.gaussian(X, 5, np.array([[497], [503]]), 1, 1) + np.random.default_rng(0).normal(0, 0.05, 81)
PART = {"width": 1.25}


def test_the_guess_completes_a_fitters_start():
    fitter = tf.Fitter(tf.models.gaussian, X, start=PART)
    expected = tf.fit(tf.models.gaussian, X, YS[1], PART)
    assert expected["center"].value == pytest.approx(503, abs=0.02)
    assert same(fitter.fit(YS[1]), expected)
    assert same(pickle.loads(pickle.dumps(fitter)).fit_many(YS)[1], expected)

    state = fitter.new_state()
    signature = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_size_t] * 5)
    signature(fitter.address)(X.ctypes.data, YS[1].ctypes.data, len(X), 0, state.ctypes.data)
    assert same(fitter.result(state), expected)
    state[:] = 0
    fitter.kernel(X, YS[1], None, state)
    assert same(fitter.result(state), expected)


def by_loop(x, y, start):
    start[0], start[1] = y[0], 7.0


def by_numpy(x, y, start):
    start[:2] = np.sort(y)[0], 7.0


@pytest.mark.parametrize("guess", [by_loop, by_numpy])
def test_a_fits_start_comes_before_the_fitters_and_that_before_the_guess(guess):
    model = tf.models.with_guess(guess)(lambda x, a, b, c=3: a * np.exp(-x / b) + c)
    x, ys = np.arange(9.0), np.arange(18.0).reshape(2, 9) + 4
    fitter = tf.Fitter(model, x, start={"b": 2}, max_evaluations=1)
    assert fitter.fit_many(ys).values.tolist() == [[4, 2, 3], [13, 2, 3]]
    assert fitter.fit_many(ys, {"c": [5, 6]}).values.tolist() == [[4, 2, 5], [13, 2, 6]]


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ({"width": 9}, "width, is 9.0, which is outside its bounds"),
        ({"width": [1, 2]}, r"start\['width'\] must be one number"),
        (np.ones((2, 4)), r"shape \(2, 4\), but must be one start"),
    ],
)
def test_a_fitters_start_is_checked(start, message):
    with pytest.raises(ValueError, match=message):
        tf.Fitter(tf.models.gaussian, X, start=start, bounds={"width": (0, 5)})
