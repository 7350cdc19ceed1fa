"""Small inputs on which fitters are known to go wrong, each by exact and by central derivatives."""

from functools import partial

import numpy as np
import pytest

import tightfit as tf
from tightfit import Status

close = partial(pytest.approx, rel=2e-5, abs=1e-6)
L = np.linspace


def z(count):
    return np.random.default_rng(0).standard_normal(count)


def line(x, a, b):
    return a + b * x


def decay(t, A, tau, c):
    return A * np.exp(-t / tau) + c


def peak(x, A, m, s, c):
    return A * np.exp(-(((x - m) / s) ** 2) / 2) + c


X, T, NM = L(0, 10, 21), L(0, 5, 50), L(490, 510, 81)
LINE, DECAY, PEAK = (
    1 + 2 * X + 0.1 * z(21),
    decay(T, 2, 1.5, 0.3) + 0.02 * z(50),
    peak(NM, 5, 500, 1, 1) + 0.05 * z(81),
)
LINE_VALUES, LINE_ERRORS = [1.005194, 1.995350], [0.036249, 0.006202]


@pytest.fixture(params=["exact", "central"])
def fit(request):
    return partial(tf.fit, derivatives=request.param)


def expect(result, values, errors=None):
    assert result.values == close(values)
    if errors is not None:
        assert result.errors == close(errors)


def test_the_three_plain_fits(fit):
    expect(fit(line, X, LINE), LINE_VALUES, LINE_ERRORS)
    values, errors = [1.985772, 1.439467, 0.326950], [0.008824, 0.017958, 0.006890]
    expect(usual := fit(decay, T, DECAY, (1, 1, 0)), values)
    assert usual.errors == pytest.approx(errors, rel=1e-3)  # they are from before the last step
    expect(fit(decay, T, DECAY, (1, 1, 0), tolerance=0), values, errors)
    expect(fit(peak, NM, PEAK, (4, 500.5, 1.5, 0)), [5.022937, 500.008455, 1.005468, 0.999820])


def test_a_given_sigma_is_absolute(fit):
    expect(fit(line, X, LINE, sigma=0.5), LINE_VALUES, [0.210647, 0.036037])
    expect(fit(line, X, LINE, sigma=0.5, scale_errors=True), LINE_VALUES, LINE_ERRORS)


def test_a_parameter_at_zero_has_an_error(fit):
    x = L(-1, 1, 20)
    expect(fit(lambda x, a, b: a + b * x**2, x, 1 + 0.01 * x**3, (1, 1)), [1, 0], [0.001548, 0.003137])


def test_redundant_parameters_are_named(fit):
    result = fit(lambda x, a, b, c: (a + b) * x + c, X, LINE, check=False)
    assert result.status == Status.UNDETERMINED
    assert "a and b " in result.message
    assert list(result.errors[:2]) == [np.inf, np.inf]
    assert [result.values[:2].sum(), result["c"].value] == close([1.99535, 1.005194])
    assert 0.036 < result["c"].error < 0.038


def test_errors_on_a_bound_ignore_it(fit):
    result = fit(line, X, LINE, (0, 1), sigma=0.1, bounds={"b": (0, 1.9)})
    expect(result, [1.481942, 1.9], [0.042129, 0.007207])
    assert list(result.at_bound) == [False, True]


def test_as_many_points_as_parameters_and_fewer(fit):
    expect(fit(line, X[:2], LINE[:2]), [1.012573, 1.948433], [np.inf, np.inf])
    expect(fit(line, X[:2], LINE[:2], sigma=0.1), [1.012573, 1.948433], [0.1, 0.282843])
    for count in (0, 1):
        assert fit(line, X[:count], LINE[:count], check=False).status == Status.TOO_FEW_POINTS


def test_a_line_against_unix_time(fit):
    k = np.arange(20)
    assert fit(line, 1.7e9 + k, 3 + 0.5 * k + 0.1 * z(20), (1, 1))["b"] == close((0.497226, 0.003416))


def test_a_narrow_line_on_a_carrier(fit):
    def lorentzian(f, A, m, g, c):
        return A / (1 + ((f - m) / g) ** 2) + c

    f = 5e9 + L(-50, 50, 101)
    result = fit(lorentzian, f, lorentzian(f, 1, 5e9 + 3, 5, 0.1) + 0.01 * z(101), (0.8, 5e9, 8, 0))
    assert [result["m"].value - 5e9, result["m"].error, result["g"].value] == close(
        [2.958183, 0.024003, 5.085217]
    )


def test_small_units_within_bounds(fit):
    positive = dict.fromkeys(("A", "tau", "c"), (0, np.inf))
    assert fit(decay, T, DECAY * 1e-9, (1e-9, 1, 1e-10), bounds=positive)["tau"].value == close(1.439467)
    assert fit(decay, T * 1e-9, DECAY, (1, 1e-9, 0.1), bounds=positive)["tau"].value * 1e9 == close(1.439467)
    tau = fit(decay, T * 1e-9, DECAY, (1, 1e-9, 0.1), bounds=positive, tolerance=0)["tau"]
    assert np.array(tau) * 1e9 == close([1.439467, 0.017958])


@pytest.mark.parametrize("unit", [1e-30, 1e-15, 1e15, 1e30])
def test_a_start_of_zero_says_nothing_of_the_units(fit, unit):
    assert fit(line, X, LINE * unit, (0, 0)).values / unit == close(LINE_VALUES)
    result = fit(peak, (NM - 500) * unit, PEAK * unit, (4 * unit, 0, 1.5 * unit, 0))
    assert result.values / unit == close([5.022937, 0.008455, 1.005468, 0.999820])


def test_a_start_on_its_bounds(fit):
    expect(fit(line, X, LINE, (0, 0), bounds={"a": (0, np.inf), "b": (0, np.inf)}), LINE_VALUES, LINE_ERRORS)


@pytest.mark.parametrize("option", [{"bounds": {"c": (0.3, 0.3)}}, {"fixed": {"c": 0.3}}])
def test_equal_bounds_fix(fit, option):
    result = fit(decay, T, DECAY, (1, 1, 0), **option)
    expect(result, [1.997552, 1.501268, 0.3], [0.009242, 0.010343, 0])
    assert result.dof == 48


def test_small_integers_do_not_overflow(fit):
    x = np.arange(0, 400, 10)
    expect(fit(lambda x, a, b: a + b * x**2, x.astype("i2"), (5 + x**2 // 100).astype("u2")), [5, 0.01])


def test_masked_and_skipped_points(fit):
    fifth, answer = np.arange(21) == 5, ([0.999983, 1.995951], [0.038389, 0.006437])
    expect(fit(line, X, np.ma.array(np.where(fifth, 1000, LINE), mask=fifth)), *answer)
    expect(fit(line, np.ma.array(X, mask=fifth), LINE), *answer)
    expect(fit(line, X, np.where(fifth, np.nan, LINE), skip_nan=True), *answer)
    expect(fit(line, np.where(fifth, np.nan, X), LINE, skip_nan=True), *answer)
    with pytest.raises(tf.FitError, match=r"INVALID_DATA: y\[5\]"):
        fit(line, X, np.where(fifth, np.nan, LINE))


@pytest.mark.parametrize("bad", [0, -0.1, np.nan])
def test_a_bad_sigma_is_named(fit, bad):
    with pytest.raises(ValueError, match=r"sigma\[5\]"):
        fit(line, X, LINE, sigma=np.where(np.arange(21) == 5, bad, 0.1))


def test_a_column_of_y(fit):
    expect(fit(line, X, LINE[:, None]), LINE_VALUES, LINE_ERRORS)


def test_the_edge_of_a_models_domain(fit):
    x, root = L(1, 5, 20), lambda x, A, m: A * np.sqrt(x - m)
    expect(fit(root, x, root(x, 2, 0.9), (1, -3)), [2, 0.9])
    with pytest.raises(tf.FitError, match="NOT_FINITE: At point 0"):
        fit(root, x, root(x, 2, 0.9), (1, 2))


def test_complex_data(fit):
    model = lambda t, a, b, T: (a + 1j * b) * np.exp(-t / T)
    result = fit(model, T, model(T, 1, 2, 1.5), (0.5, 0.5, 1))
    expect(result, [1, 2, 1.5])
    assert result.dof == 97


def test_the_place_of_a_step_has_no_derivative(fit):
    x = np.arange(101.0)
    result = fit(
        lambda x, a, b, m: np.where(x < m, a, b), x, (x > 30.5) + 0.05 * z(101), (0, 0.5, 50.5), check=False
    )
    assert not result.ok
    assert result["m"].error == np.inf


def test_a_peak_far_from_its_start_is_no_success(fit):
    assert not fit(peak, NM, PEAK, check=False).ok


def test_the_cap_on_evaluations_keeps_the_best_point(fit):
    result = fit(decay, T, DECAY, (1, 1, 0), max_evaluations=2, check=False)
    assert (result.status, result.evaluations) == (Status.MAX_EVALUATIONS, 2)
    assert result.chi_square == pytest.approx(np.sum((DECAY - decay(T, *result.values)) ** 2), rel=1e-12)
    assert result.chi_square < np.sum((DECAY - decay(T, 1, 1, 0)) ** 2)
    assert (result.errors == np.inf).all()


@pytest.mark.parametrize("loss", ["huber", "cauchy"])
def test_an_outlier_under_a_robust_loss(fit, loss):
    slope = fit(line, X, LINE + 10 * (X == 10), loss=loss)["b"]
    assert abs(slope.value - 2) < 0.02
    assert slope.error == pytest.approx(0.007, rel=0.2)


def test_the_mean_of_counts(fit):
    y = np.random.default_rng(0).poisson(4, 101)
    expect(fit(lambda x, c: c, np.arange(101), y, noise="poisson"), [4.306931], [0.206502])


def test_a_peak_of_counts_keeps_their_total(fit):
    x = L(-5, 5, 101)
    result = fit(
        peak, x, np.random.default_rng(0).poisson(peak(x, 20, 0, 1, 0.05)), (10, 0.5, 2, 1), noise="poisson"
    )
    expect(result, [21.8097, -0.008809, 1.020514, 0.030662])
    assert peak(x, *result.values).sum() == close(561)


def test_rabi_oscillations_of_few_shots(fit):
    x, rabi = L(0, 2, 21), lambda x, A, f, c: c + A * np.sin(np.pi * f * x) ** 2
    y = np.random.default_rng(0).binomial(50, rabi(x, 0.96, 1, 0.02))
    expect(fit(rabi, x, y, (0.9, 1.05, 0.05), noise="binomial", trials=50), [0.956136, 1.002336, 0.017989])


def test_an_empty_bin_does_not_stop_the_fit(fit):
    result = fit(line, np.arange(10), [0, 9, 8, 11, 9, 12, 10, 13, 11, 14], (1e-12, 2), noise="poisson")
    assert result.values == pytest.approx([4.247, 1.212], abs=1e-3)


def test_a_power_of_zero(fit):
    model = lambda t, A, tau, beta: A * np.exp(-((t / tau) ** beta))
    expect(fit(model, T, model(T, 2, 1.5, 0.7), (1, 1, 1)), [2, 1.5, 0.7])


def test_redundancy_hidden_by_a_baseline(fit):
    model = lambda x, a, b: a * np.exp(b - x / 3) + 1000
    result = fit(model, X, model(X, 2, 0.5) + 0.01 * z(21), check=False)
    assert result.status == Status.UNDETERMINED
    assert "a and b " in result.message
