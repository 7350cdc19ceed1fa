"""A curve convolved with a response is compiled, in all the ways that people write it."""

import numpy as np
import pytest
from scipy import signal

import tightfit as tf
from tightfit.fitting import curves

T = np.linspace(0, 9, 77)
RESPONSE = np.exp(-(((T - 1) / 0.2) ** 2))
KERNEL, P = np.array([0, 0.1, 0.5, 0.3, 0.2, 0.05]), np.array([2.0, 1.5, 0.3])


def decay(t, a, tau, c):
    return np.convolve(a * np.exp(-t / tau), RESPONSE)[: len(t)] + c


def many(t, a, tau, c):
    """Several responses, modes and cuts; a mask; and a convolution of what follows from others."""
    f, line = np.exp(-t / tau) / a - c, np.where(t > 3, np.sin(tau * t), 0)
    first = (signal.fftconvolve(RESPONSE, f) * a / 7)[20:][:77] + np.convolve(KERNEL, line, "same")
    second = signal.convolve(f * line, np.cos(np.arange(200)), mode="same") + np.convolve(f, T[:1], "valid")
    return np.convolve(np.tanh(first) + second * t, np.sin(np.arange(153.0)), "valid") * f


def ringing(t, a, tau, c):
    return np.convolve(a * np.exp((1j - 1 / tau) * t), KERNEL * (1 + 2j * KERNEL), "same") + c


@pytest.mark.parametrize("model", [decay, many, ringing])
def test_the_curve_and_its_derivatives(model):
    problem = tf.Fitter(model, T)._problem
    assert problem.model.kind == "traced", problem.model.reason
    slopes = [(model(T, *P + h) - model(T, *P - h)) / 2e-6 for h in 1e-6 * np.eye(3)]
    np.testing.assert_allclose(curves.curve(problem, P), model(T, *P), 1e-11, 1e-12)
    np.testing.assert_allclose(curves.jacobian(problem, P), slopes, 1e-6, 1e-6)


@pytest.mark.parametrize(
    "options", [{}, {"derivatives": "central"}, {"sigma": 1e-4 * (np.eye(77) + np.exp(-abs(T - T[:, None])))}]
)
def test_a_fit_is_the_references(options):
    y, fitter = np.random.default_rng(0).normal(decay(T, *P), 0.01), tf.Fitter(decay, T, **options)
    result = fitter.fit(y, (1, 1, 0))
    assert result.kind == "traced"
    assert tf.verify(result)
    assert (fitter.fit_many([y] * 5, (1, 1, 0), threads=2).values == result.values).all()
    if not options:
        assert result.interval("tau")[1] == pytest.approx(sum(result["tau"]), abs=0.02 * result["tau"].error)
        assert result.curve(T[:40]) == pytest.approx(decay(T[:40], *result.values))


def test_what_is_not_finite_stays_within_the_reach_of_the_response():
    model = lambda t, a, tau, c: np.convolve(a * np.log(abs(t - 4) - tau), KERNEL[1:], "same") + c
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(curves.curve(tf.Fitter(model, T)._problem, P), model(T, *P), 1e-12)
