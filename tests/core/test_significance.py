"""The significance of a curve is the root of its gain over a fit of a constant."""

import numpy as np
import pytest

import tightfit as tf

X = np.linspace(0, 5, 45)
decay = lambda x, a, tau, c: a * np.exp(-x / tau) + c
MEAN, RNG = decay(X, 0.3, 1.5, 0.4), np.random.default_rng(0)
Y = RNG.normal(MEAN, 0.05)
KINDS = {
    "one sigma": (Y, {"sigma": 0.05}),
    "a sigma each": (Y, {"sigma": 0.04 + X / 100}),
    "a covariance": (Y, {"sigma": 0.0025 * np.exp(-9 * abs(X - X[:, None]))}),
    "masked": (np.ma.array(Y, mask=X < 0.3), {"sigma": 0.05}),
    "estimated": (Y, {}),
    "poisson": (RNG.poisson(200 * MEAN), {"noise": "poisson"}),
    "binomial": (RNG.binomial(200, MEAN), {"noise": "binomial", "trials": 200}),
    "huber": (Y, {"loss": "huber", "sigma": 0.05}),
    "cauchy": (Y, {"loss": "cauchy", "sigma": 0.05}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_against_a_fit_of_a_constant(kind):
    y, options = KINDS[kind]
    result = tf.fit(decay, X, y, (0.3, 1, 0.4), **options)
    flat = tf.fit(decay, X, y, (0, 1, 0.5), fixed={"a": 0, "tau": 1}, **options)
    variance = result.chi_square / result.dof if kind == "estimated" else 1
    expected = np.sqrt((flat.chi_square - result.chi_square) / variance)
    assert result.significance == pytest.approx(expected, rel=0.02 if "loss" in options else 1e-6)
    assert flat.significance < 0.2


def test_a_batch_has_one_for_each_curve_and_a_failure_has_none():
    results = tf.Fitter(decay, X).fit_many([Y, Y * np.nan])
    assert results.significance.tolist() == [tf.fit(decay, X, Y).significance, 0]
