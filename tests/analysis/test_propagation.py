import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import tightfit as tf
from fitted import DECAY, KINDS, LINE, TANGLED, UNIX, T, X, decay, line, normal


def test_the_error_of_a_sum_uses_the_correlation():
    result = LINE.fit()
    assert result.derive(lambda a, b: a + 5 * b) == pytest.approx(
        (result.values @ (1, 5), 0.018776), abs=1e-6
    )
    numbers = result.correlated_values()
    assert (numbers["a"] + 5 * numbers["b"]).std_dev == pytest.approx(0.018776, abs=1e-6)


def test_arguments_go_by_name():
    result = DECAY.fit()
    amplitude, tau, _ = result.values
    slopes = np.array([tau, amplitude, 0])
    expected = pytest.approx((amplitude * tau, math.sqrt(slopes @ result.covariance @ slopes)), rel=1e-8)
    assert result.derive(lambda tau, amplitude, k=1: k * amplitude * tau) == expected
    assert result.derive(lambda *p: p[0] * p[1]) == expected
    assert result.derive(lambda tau, *rest: tau * rest[0]) == expected
    assert result.derive(lambda tau, /, **p: p["amplitude"] * tau) == expected
    with pytest.raises(ValueError, match="'rate'"):
        result.derive(lambda rate: 1 / rate)


def test_steps_suit_a_narrow_line_on_a_large_carrier():
    resonance = lambda f, a, m, g: a / (1 + ((f - m) / g) ** 2)
    f = 5e9 + np.linspace(-50, 50, 101)
    result = tf.fit(resonance, f, resonance(f, 1, 5e9 + 3, 5) + 0.01 * normal(101), (1, 5e9, 8), sigma=0.01)
    errors = result.derive(lambda *p: resonance(f, *p)).error
    assert_allclose(errors, result.band().upper - result.curve(), 1e-6)


def test_a_function_is_not_taken_beyond_a_bound_or_its_domain():
    result = LINE._replace(start=(0, 1)).fit(bounds={"b": (0, 1.9)})

    def checked(b):
        assert b <= 1.9
        return b * b

    assert result.derive(checked).error == pytest.approx(3.8 * result["b"].error, rel=1e-5)
    a, error = result["a"]
    assert result.derive(lambda a, edge=a - error / 10: math.log(a - edge)).error == pytest.approx(
        10, rel=1e-5
    )


def test_fixed_and_unknown_errors_stay_so():
    assert KINDS["fixed"].fit().derive(lambda offset: 2 * offset) == (0.6, 0)
    assert KINDS["fixed"].fit().correlated_values()["offset"].std_dev == 0
    result = TANGLED.fit(check=False)
    assert result.derive(lambda a, c: a * c).error == np.inf
    assert result.derive(lambda a: 1j * a).error == complex(np.inf, np.inf)
    assert result.derive(lambda c: 2 * c).error == pytest.approx(2 * result["c"].error)
    assert result.correlated_values()["a"].std_dev == np.inf
    assert (result.band().upper == np.inf).all()
    assert (result.band().lower == -np.inf).all()


def test_each_fit_of_a_batch_is_derived():
    results = DECAY.fitter().fit_many([[DECAY.y, 2 * DECAY.y, np.nan * T]], DECAY.start)
    rate = results.derive(lambda tau: 1 / tau)
    assert_allclose(rate.error, results["tau"].error / results["tau"].value ** 2, 1e-8)
    assert rate.error[0, 2] == np.inf


@pytest.mark.parametrize("case", [LINE, UNIX])
def test_the_band_of_a_line_is_the_textbooks(case):
    result, mean = case.fit(), case.x.mean()
    x = mean + np.array([-30.0, 0.0, 4.0])
    leverage = 1 / len(case.x) + (x - mean) ** 2 / np.sum((case.x - mean) ** 2)
    errors = np.sqrt(leverage * result.chi_square / result.dof)
    lower, upper = result.band(x, 0.95)
    assert_allclose((upper - lower) / 2, stats.t.ppf(0.975, result.dof) * errors, 1e-4)
    assert_allclose(result.derive(lambda a, b: a + b * x).error, errors, 1e-2)


def test_a_correlation_that_rounds_to_one_asks_for_the_data_only_where_it_matters():
    result = UNIX.fitter().fit_many([UNIX.y])[0]
    assert result.derive(lambda b: 2 * b).error == pytest.approx(2 * result["b"].error)
    with pytest.raises(ValueError, match="with_data"):
        result.derive(lambda a, b: a + 1.7e9 * b)


@pytest.mark.parametrize("kind", KINDS)
def test_the_band_is_the_scatter_of_curves_drawn_from_the_covariance(kind):
    case = KINDS[kind]
    result, model = case.fit(), np.vectorize(case.model) if kind == "pointwise" else case.model
    assert_allclose(result.curve(), model(case.x, *result.values), 1e-12)
    h, U = np.linalg.eigh(result.covariance)
    moves = np.array([model(case.x, *result.values + 1e-5 * way) - result.curve() for way in (U * h**0.5).T])
    reach = stats.t.ppf(0.975, result.dof if np.isnan(result.p_value) else np.inf)
    width = result.band(probability=0.95).upper - result.curve()
    for part in np.real, np.imag:
        assert_allclose(part(width), reach * 1e5 * np.linalg.norm(part(moves), axis=0), 1e-3, 1e-8)


def test_a_curve_takes_points_of_any_shape():
    result = KINDS["weighted"].fit()
    for x in 1.0, [1, 2], np.ones((2, 3)), []:
        assert_allclose(result.curve(x), decay(np.array(x), *result.values), 1e-14, strict=True)
        assert np.shape(result.band(x).lower) == np.shape(x)
    image = KINDS["image"].fit()
    assert image.curve((0, 1)) == pytest.approx(image["a"].value + image["c"].value)
    with pytest.raises(ValueError, match="2 predictors"):
        image.curve(X)


def test_a_curve_keeps_the_numbers_that_its_fit_captured():
    gain = [1.0]
    result = tf.fit(lambda x, a, b: gain[0] * line(x, a, b), X, LINE.y)
    gain[0] = 2.0
    assert_allclose(result.curve([1.0]), result.values.sum())
