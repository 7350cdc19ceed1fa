"""The curve at other points is the fitted one, or is refused."""

import numpy as np
import pytest
from scipy import special
from scipy.integrate import odeint

import tightfit as tf

X = np.linspace(0.5, 5, 50)
FINE, PART, BEYOND = np.linspace(0.5, 5, 333), X[10:20], np.linspace(0.5, 9, 30)


def centred(x, a, b):
    return a + b * (x - x.mean())


def blurred(x, a, b):
    return np.convolve(a * np.exp(-b * x), np.ones(5) / 5)[: len(x)]


def smeared(x, a, b):
    offsets = np.arange(-(n := round(0.6 / (x[1] - x[0]))), n + 1) * (x[1] - x[0])
    response = np.exp(-((offsets / 0.15) ** 2))
    return np.convolve(a * np.exp(-(((x - 2.75) / b) ** 2)), response / response.sum(), "same")


def solved(x, a, b):
    return odeint(lambda y, _: -b * y, a, x)[:, 0]


def fitted(model, x=X):
    y = np.array(model(x, 2.0, 0.7))
    return tf.fit(model, x, y + 0.001 * np.sin(99 * x), (1.5, 0.5), sigma=0.001)


@pytest.mark.parametrize(
    ("model", "x"),
    [
        (centred, PART),
        (centred, BEYOND),
        (blurred, FINE),
        (solved, PART),
        (lambda x, a, b: (centred(x, a, b), b * x), PART),
    ],
)
def test_another_curve_is_refused(model, x):
    result = fitted(model)
    for method in result.curve, result.band, result.prediction_band:
        with pytest.raises(ValueError, match="depends on x as a whole"):
            method(x)
    assert result.curve(X) == pytest.approx(result.curve())


@pytest.mark.parametrize(
    ("model", "old", "new"),
    [
        (centred, X, FINE),
        (smeared, X, FINE),
        (solved, X, BEYOND),
        (solved, X[::-1], FINE[::-1]),
        (lambda x, a, b: a * special.k0(x) + b, X, PART),
        (lambda x, a, b: (a + b * x, b * x), X, BEYOND),
    ],
)
def test_the_same_curve_is_given(model, old, new):
    result = fitted(model, old)
    assert result.curve(new) == pytest.approx(np.array(model(new, *result.values)))


def test_a_batch_is_judged_by_a_fit_that_succeeded():
    results = tf.Fitter(centred, X).fit_many([X * np.nan, 2 * X + np.sin(99 * X)], (1, 1))
    with pytest.raises(ValueError, match="depends on x as a whole"):
        results.curve(PART)
