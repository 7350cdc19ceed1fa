import numpy as np
import pytest
from odrpack import odr_fit

import tightfit as tf
from noises import KINDS, T, assert_covers, decay, draw, truth

TRUE = truth("normal")
SIGMA_X = np.linspace(0.03, 0.08, 24)


def peak(x, a, center, width):
    return a * np.exp(-(((x - center) / width) ** 2))


def measured(model, true, rng, sets=()):
    return rng.normal(T, SIGMA_X, (*sets, 24)), rng.normal(model(T, *true), 0.01, (*sets, 24))


@pytest.mark.parametrize(("model", "true"), [(decay, TRUE), (peak, (1, 2.5, 1))])
def test_it_is_orthogonal_distance_regression(model, true):
    rng = np.random.default_rng(0)
    for _ in range(20):
        x, y = measured(model, true, rng)
        result = tf.fit(model, x, y, 1.1 * np.array(true), sigma=0.01, sigma_x=SIGMA_X, tolerance=1e-4)
        weights = {
            "weight_x": SIGMA_X**-2,
            "weight_y": 1e4,
            "diff_scheme": "central",
            "sstol": 1e-14,
            "maxit": 500,
        }
        peer = odr_fit(lambda x, p: model(x, *p), x, y, np.array(true, float), **weights)
        errors = np.sqrt(np.diag(peer.cov_beta))
        assert abs((result.values - peer.beta) / errors).max() < 1e-2 and np.allclose(
            result.errors, errors, 1e-2, 0
        )
        assert np.sum(result.residuals**2) == pytest.approx(result.chi_square, 1e-6) == peer.sum_square


def test_yorks_line_through_pearsons_points():
    """York, Evensen, López Martínez and De Basabe Delgado, Am. J. Phys. 72, 367 (2004), table II."""
    x, y = (
        [0, 0.9, 1.8, 2.6, 3.3, 4.4, 5.2, 6.1, 6.5, 7.4],
        [5.9, 5.4, 4.4, 4.6, 3.5, 3.7, 2.8, 2.8, 2.4, 1.5],
    )
    of_x, of_y = [1000, 1000, 500, 800, 200, 80, 60, 20, 1.8, 1], [1, 1.8, 4, 8, 20, 20, 70, 70, 100, 500]
    result = tf.fit(
        "a + b*x + c", x, y, fixed={"c": 0}, sigma=np.power(of_y, -0.5), sigma_x=np.power(of_x, -0.5)
    )
    assert result.values[:2] == pytest.approx([5.4799, -0.48053], abs=1e-4)
    assert result.errors[:2] == pytest.approx([0.29497, 0.057985], 1e-2)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        *((kind, {}) for kind in KINDS),
        ("traced", {"scale_errors": True, "bounds": {"c": (0.17, None)}}),
        ("traced", {"loss": "huber", "fixed": {"c": 0.15}}),
    ],
)
def test_it_passes_the_reference(kind, options):
    x, y = measured(decay, TRUE, np.random.default_rng(1))
    y[5] = np.nan
    result = tf.fit(
        KINDS[kind], x, y, (1, 1, 0.2), sigma=0.01, sigma_x=SIGMA_X * (T > 0), skip_nan=True, **options
    )
    check = tf.verify(result)
    assert result.kind == kind and check, check


def test_intervals_cover_and_the_guess_stays():
    xs, ys = measured(decay, TRUE, np.random.default_rng(2), (8000,))
    results = tf.Fitter(tf.models.exponential, T, sigma=0.01, sigma_x=SIGMA_X).fit_many(ys, x=xs)
    assert results.ok.all()
    assert_covers(results.values, results.errors, TRUE)


def test_a_model_in_python_that_raises_in_the_middle_of_a_pass():
    def model(t, a, tau, c):
        if armed and not np.array_equal(t, T):
            raise KeyError("stop")
        return KINDS["python"](t, a, tau, c)

    armed = []
    fitter = tf.Fitter(model, T, sigma=0.01, sigma_x=0.05)
    armed.append(True)
    with pytest.raises(KeyError, match="stop"):
        fitter.fit(draw("normal", decay(T, *TRUE), np.random.default_rng(3)))


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (decay, {"sigma_x": 0.1}, "and sigma for the errors of y"),
        (decay, {"sigma_x": 0.1, "noise": "poisson"}, "needs normal"),
        (decay, {"sigma_x": -1, "sigma": 1}, "sigma_x is -1"),
        (lambda x, a, b, c: a * (x - x.mean()) ** b + c, {"sigma_x": 0.1, "sigma": 1}, "each x by itself"),
    ],
)
def test_misuse_names_its_cause(model, options, message):
    with pytest.raises(ValueError, match=message):
        tf.Fitter(model, T, **options)
