"""With no sigma, the report calls a fit poor if its residuals follow a pattern, and seldom otherwise."""

import numpy as np
import pytest
from scipy import stats

import tightfit as tf
from tightfit.analysis.structure import _beta_tail

X = np.linspace(-1, 1, 60)


def share_poor(fitter, ys):
    return np.mean(["Poor fit" in str(fitter.fit(y)) for y in ys])


@pytest.mark.parametrize(("a", "b", "share"), [(1, 3.5, 0.4), (8, 20, 0.6), (512, 4000.5, 0.13)])
def test_the_tail_is_the_beta_distributions(a, b, share):
    assert _beta_tail(a, b, share) == pytest.approx(stats.beta.sf(share, a, b), rel=1e-9)


@pytest.mark.parametrize(
    "noise",
    [
        lambda rng, shape: rng.normal(size=shape),
        lambda rng, shape: rng.standard_t(2, shape),
        lambda rng, shape: rng.exponential(size=shape),
        lambda rng, shape: rng.normal(size=shape) * (1.5 + X),
    ],
)
def test_false_alarms_are_few(noise):
    assert share_poor(tf.Fitter("a + b*x", X), 1 + X + noise(np.random.default_rng(0), (500, 60))) <= 0.004


def test_a_misfit_shows_in_any_order_and_either_part():
    rng = np.random.default_rng(0)
    x, noise = rng.permutation(X), rng.normal(0, 0.2, (50, 60))
    assert share_poor(tf.Fitter("a + b*x", x), x**2 + noise) == 1
    assert share_poor(tf.Fitter("a + b*x", x), np.sin(20 * x) + noise) == 1
    assert share_poor(tf.Fitter("a + b*x", x, sigma=2 + x, scale_errors=True), 2 * x**2 + noise) == 1
    assert share_poor(tf.Fitter("a + 1j*b*x", x), noise[::-1] + 1j * (x**3 * 4 + noise)) == 1
    assert share_poor(tf.Fitter("a + b*x + c*y", (X, x)), 2 * x**2 + noise) == 1


def test_exact_data_have_no_pattern():
    assert "Poor fit" not in str(tf.fit("a*exp(-x/tau) + c", X, 2 * np.exp(-X / 1.5) + 0.3))
    assert "Poor fit" not in str(tf.fit("a + b*x", X[:3], [1, 2, 2]))
