import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pytest import approx
from scipy import special, stats

import tightfit_reference as ref

t = [0.0, 1.0, 2.0, 3.0, 4.0]
y = [5.0, 3.0, 4.0, 0.0, 1.0]
sigma = np.array([0.5, 1, 2, 0.2, 1])
C = np.outer(sigma, sigma) * 0.6 ** np.abs(np.subtract.outer(t, t))
inverse = mpmath.matrix(np.linalg.inv(C).tolist())


def quadratic(f):
    r = mpmath.matrix(y) - mpmath.matrix(f)
    return (r.T * inverse * r)[0]


def summed(term):
    return lambda f: sum(map(term, y, f, sigma.tolist(), strict=True))


def huber(u):
    return u**2 / 2 if abs(u) < 1.345 else 1.345 * abs(u) - 1.345**2 / 2


# Each likelihood, with its W up to a constant in mpmath's arithmetic.
KINDS = {
    "normal": (ref.Normal(y, sigma), summed(lambda y, f, s: -(((y - f) / s) ** 2) / 2)),
    "correlated": (ref.Correlated(y, C), lambda f: -quadratic(f) / 2),
    "poisson": (ref.Poisson(y), summed(lambda y, f, _: y * mpmath.log(f) - f)),
    "binomial": (ref.Binomial(y, 5), summed(lambda y, q, _: y * mpmath.log(q) + (5 - y) * mpmath.log(1 - q))),
    "huber": (ref.Huber(y, sigma), summed(lambda y, f, s: -huber((y - f) / s))),
    "cauchy": (
        ref.Cauchy(y, sigma),
        summed(lambda y, f, s: -(2.385**2) / 2 * mpmath.log1p(((y - f) / s / 2.385) ** 2)),
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_b_and_equation_4_29_are_the_derivatives_of_the_log_likelihood(kind):
    likelihood, exact = KINDS[kind]
    W = lambda a, tau: exact([a * mpmath.exp(-x / tau) for x in t])
    at = ref.Expansion(lambda p: [p[0] * math.exp(-x / p[1]) for x in t], likelihood, [0.9, 2.0])
    with mpmath.workdps(40):
        slope = lambda *orders: float(mpmath.diff(W, at.p, orders))
        assert_allclose(at.b, [slope(1, 0), slope(0, 1)], rtol=1e-8)
        assert_allclose(
            np.negative(at.H), [[slope(2, 0), slope(1, 1)], [slope(1, 1), slope(0, 2)]], rtol=1e-6
        )
    other = [0.5] * 5
    change = float(exact(other) - exact(at.f))
    assert likelihood.log_likelihood(other) - likelihood.log_likelihood(at.f) == approx(change)
    assert at.cost - likelihood.cost(other) == approx(2 * change)


def test_log_likelihoods_agree_with_scipy():
    f = [1.0, 0.6, 0.7, 0.0, 0.1]
    W = {kind: likelihood.log_likelihood(f) for kind, (likelihood, _) in KINDS.items()}
    assert W["normal"] == approx(stats.norm.logpdf(y, f, sigma).sum())
    assert W["correlated"] == approx(stats.multivariate_normal.logpdf(y, f, C))
    assert W["poisson"] == approx(stats.poisson.logpmf(y, f).sum())
    assert W["binomial"] == approx(stats.binom.logpmf(y, 5, f).sum())
    assert W["huber"] == approx(-special.huber(1.345, np.subtract(y, f) / sigma).sum())


@pytest.mark.parametrize("kind", ["normal", "correlated", "poisson", "binomial"])
def test_expected_information(kind):
    J = np.vander(t, 2)
    f = J @ [-0.1, 0.8]
    variances = {
        "normal": np.diag(sigma**2),
        "correlated": C,
        "poisson": np.diag(f),
        "binomial": np.diag(f * (1 - f) / 5),
    }
    at = ref.Expansion(lambda p: (J @ p).tolist(), KINDS[kind][0], [-0.1, 0.8])
    assert_allclose(at.B, J.T @ np.linalg.solve(variances[kind], J), rtol=1e-12)
    assert_allclose(at.covariance(), np.linalg.inv(at.B), rtol=1e-12)
    assert at.distance() == approx(math.sqrt(at.b @ np.linalg.solve(at.B, at.b)))


def test_an_impossible_curve_costs_infinity():
    assert ref.Poisson([0]).cost([-1e-9]) == ref.Poisson([1]).cost([0]) == math.inf
    assert ref.Binomial([5], 5).cost([1.01]) == ref.Binomial([4], 5).cost([1]) == math.inf
    assert ref.Poisson([0]).cost([0]) == ref.Binomial([5, 0], 5).cost([1, 0]) == 0


@given(st.integers(0, 2**32), st.integers(1, 20))
def test_the_robust_scale_solves_its_equation(seed, dof):
    r = np.random.default_rng(seed).standard_cauchy(21)
    expected = stats.chi2.cdf(1, 3) + stats.chi2.sf(1, 1)  # E[min(z², 1)]
    assert np.minimum((r / ref.robust_scale(r.tolist(), dof)) ** 2, 1).sum() == approx(dof * expected)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ref.Normal([1, 2], [1, 0]), r"sigma\[1\]"),
        (lambda: ref.Normal([1, 2], [1]), "1 values for 2"),
        (lambda: ref.Normal([1, math.nan]), r"y\[1\]"),
        (lambda: ref.Poisson([-1]), "negative"),
        (lambda: ref.Binomial([6], 5), "between 0 and"),
        (lambda: ref.Huber([1], loss_scale=0), "loss_scale"),
    ],
)
def test_bad_data_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
