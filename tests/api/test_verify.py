import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import curve_fit

import tightfit as tf
from fitted import CLOUD, DECAY, FIVE, KINDS, LINE, ROBUST, TANGLED, UNIX, T, X, decay, line, normal

RIGHT = KINDS | {
    "huber": ROBUST,
    "cauchy": ROBUST._replace(options={"loss": "cauchy", "sigma": 0.02}),
    "observed": CLOUD._replace(options={"information": "observed"}),
    "scaled counts": FIVE["poisson"]._replace(options={"noise": "poisson", "scale_errors": True}),
    "on a bound": LINE._replace(start=(0, 1), options={"bounds": {"b": (0, 1.9)}}),
    "formula": LINE._replace(model="a+b*x"),
    "unix": UNIX,
}


def audit(result, case=DECAY, values=None, covariance=None, **options):
    values = result.values if values is None else values
    covariance = result.covariance if covariance is None else covariance
    return tf.verify(case.model, case.x, case.y, values, covariance, **case.options | options)


@pytest.mark.parametrize("kind", RIGHT)
def test_a_right_answer_passes_and_one_nearby_does_not(kind):
    result = RIGHT[kind].fit()
    check = tf.verify(result)
    assert check, check
    assert check.distance < 1e-3
    assert check.error_digits.min() > 3.5
    assert str(check).startswith("Verified.")
    moved = result.values - 0.05 * result.covariance[1] / result.errors[1]
    wrong = audit(result, RIGHT[kind], moved, 1.05 * result.covariance)
    assert not wrong
    assert wrong.shifts[1] == pytest.approx(-0.05, abs=1e-3)
    assert wrong.covariance_error == pytest.approx(0.025, abs=1e-3)
    assert len(wrong.problems) == 2


def test_it_audits_curve_fit():
    values, covariance = curve_fit(decay, T, DECAY.y, (1, 1, 0), np.full(50, 0.02))
    assert tf.verify(decay, T, DECAY.y, values, covariance)
    check = tf.verify(decay, T, DECAY.y, values, covariance, sigma=0.02)  # absolute_sigma was forgotten
    assert check.problems == ("The covariance differs by 17.1% in an error.",)


def test_weights_of_one_over_y_fail_as_a_poisson_fit():
    case = FIVE["poisson"]
    answer = curve_fit(case.model, case.x, case.y, case.start, np.sqrt(np.maximum(case.y, 1)), True)
    assert tf.verify(case.model, case.x, case.y, *answer, noise="poisson").distance > 1


def test_right_errors_with_a_wrong_correlation_fail():
    case = LINE._replace(x=X + 1000)
    result = case.fit()
    weaker = result.covariance * [[1, 0.9999], [0.9999, 1]]
    for covariance in np.diag(result.errors**2), weaker, np.full((2, 2), np.nan), np.full((2, 2), np.inf):
        check = audit(result, case, covariance=covariance)
        assert check.covariance_error > 1
        assert "NOT verified. The covariance differs" in str(check)


def test_a_small_shift_across_a_narrow_valley_fails():
    result = UNIX.fit()
    check = audit(result, UNIX, result.values + np.array([0.1, 0]))
    assert abs(check.shifts).max() < 1e-3
    assert check.distance > 4


def test_a_local_optimum_fails_against_a_better_start():
    wave = lambda x, a, k: a * np.sin(k * x)
    result = tf.fit(wave, X, wave(X, 1, 2) + 0.1 * normal(21), (0.2, 2.8))
    assert tf.verify(result)
    check = tf.verify(result, start={"k": 2})
    assert not check
    assert_allclose(check.values, (1, 2), atol=0.05)


def test_it_calls_the_function_and_not_the_compiled_model():
    gain = [1.0]
    result = tf.fit(lambda x, a, b: gain[0] * line(x, a, b), X, LINE.y)
    gain[0] = 1.01
    assert not tf.verify(result)


def test_failed_fits_do_not_pass():
    assert "do not determine a, b" in str(tf.verify(TANGLED.fit(check=False)))
    assert not tf.verify(DECAY.fit(max_evaluations=1, check=False))
    with pytest.raises(ValueError, match="INVALID_DATA"):
        tf.verify(DECAY.fitter().fit(np.nan * T))


def test_exact_data_and_no_freedom():
    exact = DECAY._replace(y=decay(T, 2, 1.5, 0.3), start=(1, 1, 0))
    result = exact.fit()
    assert tf.verify(result)
    assert not audit(result, exact, values=result.values + 1e-8)
    assert not audit(result, exact, covariance=1e-12 * np.eye(3))
    two = LINE._replace(x=X[:2], y=LINE.y[:2])
    assert tf.verify(two.fit())
    assert not audit(two.fit(), two, covariance=np.eye(2))


def test_it_judges_the_quadratic_form():
    straight = tf.verify(LINE.fit())
    assert_allclose([straight.rise, straight.profile_rise], 1, 1e-6)
    assert straight.quadratic
    assert "can be trusted" in str(straight)
    case = FIVE["asymmetric"]
    result = case.fit()
    curved = tf.verify(result)
    assert curved.ok
    assert not curved.quadratic
    assert "use profile intervals for top, half" in str(curved)
    value, error = result["half"]
    costs = [case.fit(fixed={"half": value + side * error}).chi_square for side in (-1, 1)]
    assert_allclose(curved.profile_rise[1], np.subtract(costs, result.chi_square), atol=2e-3)
    assert not tf.verify(RIGHT["on a bound"].fit()).symmetric[1]


def test_values_by_name_and_the_covariance_of_the_free_parameters():
    result = KINDS["fixed"].fit()
    values = {name: result[name].value for name in ("tau", "amplitude")}
    assert audit(result, KINDS["fixed"], values, result.covariance[:2, :2])


def test_a_result_without_data_takes_them():
    assert tf.verify(DECAY.fitter().fit_many([DECAY.y])[0], y=DECAY.y)


@pytest.mark.parametrize(
    ("use", "error", "message"),
    [
        (lambda result: tf.verify(decay, T, DECAY.y), TypeError, "values and covariance"),
        (lambda result: tf.verify(result, noise="poisson"), TypeError, "its own"),
        (lambda result: audit(result, covariance=np.eye(2)), ValueError, "covariance has shape"),
        (lambda result: audit(result, values={"tau": 1}), ValueError, "amplitude, offset"),
        (lambda result: audit(result, bounds={"tau": (2, 3)}), ValueError, "outside its bounds"),
        (lambda result: audit(result, fixed={"tau": 2}), ValueError, "fixed"),
        (lambda result: audit(result, DECAY._replace(y=np.nan * T)), ValueError, r"y\[0\]"),
        (lambda result: audit(result, DECAY._replace(y=X)), ValueError, "y has shape"),
    ],
)
def test_misuse_is_named(use, error, message):
    with pytest.raises(error, match=message):
        use(DECAY.fit())


def test_an_optimum_with_a_mean_count_of_0_is_verified_in_its_own_errors():
    x, rng, model = np.linspace(0, 5, 30), np.random.default_rng(0), "a*exp(-x/tau) + c"
    ys = rng.poisson(30 * np.exp(-2 * x), (6, 30))
    results = [tf.fit(model, x, y, (20, 1, 1), noise="poisson") for y in ys]
    checks, first = [tf.verify(result) for result in results], results[0]
    assert all(checks) and sum("almost 0" in str(check) for check in checks) >= 3
    assert not tf.verify(
        model, x, ys[0], first.values + 0.1 * first.errors, first.covariance, noise="poisson"
    )
