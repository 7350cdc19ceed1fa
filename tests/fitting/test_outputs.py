"""A model with several outputs is fitted as if they followed one another."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import integrate, optimize

import tightfit as tf

T, TRUTH = np.linspace(0, 8, 25), (2.0, 0.9, 0.3)


def species(t, a, k1, k2):
    return a * np.exp(-k1 * t), a * k1 / (k2 - k1) * (np.exp(-k1 * t) - np.exp(-k2 * t))


def integrated(t, a, k1, k2):
    rates = lambda y, _: (-k1 * y[0], k1 * y[0] - k2 * y[1])
    return integrate.odeint(rates, (a, 0), t, rtol=1e-12, atol=1e-12).T


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (species, "traced"),
        (lambda t, *p: np.array(species(t, *p)), "traced"),
        (lambda t, *p: species(t - t.min(), *p), "python"),
        (integrated, "python"),
    ],
)
def test_two_species_on_one_time_axis(model, kind):
    sigma = np.repeat([[0.01], [0.03]], 25, axis=1)
    y, start = np.random.default_rng(0).normal(species(T, *TRUTH), sigma), (1.5, 1.0, 0.2)
    flat = lambda t, *p: np.ravel(species(t, *p))
    values, covariance = optimize.curve_fit(flat, T, y.ravel(), start, sigma.ravel(), absolute_sigma=True)
    result = tf.fit(model, T, y, start, sigma=sigma)
    assert (result.kind, result.dof) == (kind, 47)
    assert (abs(result.values - values) < 1e-3 * result.errors).all()
    np.testing.assert_allclose(result.covariance, covariance, 1e-3)
    np.testing.assert_allclose(result.residuals, (y - species(T, *result.values)) / sigma, atol=1e-7)
    np.testing.assert_allclose(result.curve(T[:7]), species(T[:7], *result.values), atol=1e-9)
    assert tf.verify(model, T, y, values, covariance, sigma=sigma)

    fitter = tf.Fitter(model, T, start=start)
    assert fitter.fit_many([y] * 3).values.shape == (3, 3)
    for t in 2 * T, T[:9]:
        assert fitter.fit(np.array(species(t, *TRUTH)), x=t).values == pytest.approx(TRUTH)
    if model is species:
        assert result.plot(figure=Figure()).axes[-1].get_xlabel() == "point"
