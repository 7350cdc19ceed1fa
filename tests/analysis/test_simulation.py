import numpy as np
import pytest
from numpy.testing import assert_allclose

import tightfit as tf
from fitted import DECAY, KINDS, LINE, ROBUST, TANGLED, UNIX, X, case, decay, line, normal, peak, rabi

AMPLE = {
    "normal": KINDS["given"],
    "estimated": DECAY,
    "poisson": case(peak, np.linspace(-5, 5, 101), (400, 0.2, 1), noise="poisson"),
    "binomial": case(rabi, np.linspace(0, 2, 41), (0.7, 1, 0.15), noise="binomial", trials=500),
}


@pytest.mark.parametrize("name", AMPLE)
def test_intervals_and_ellipses_cover_and_the_scatter_is_that_of_4_54(name):
    result = AMPLE[name].fit()
    trials = result.simulate(20_000, seed=1)
    assert trials.failures == 0
    assert_allclose([*trials.coverage, *trials.ellipse_coverage.values()], 0.6827, atol=0.015)
    scale = np.outer(result.errors, result.errors)  # an entry of the sample scatters by 1% of this
    assert_allclose(trials.covariance / scale, np.linalg.inv(result.information) / scale, atol=0.035)
    assert (abs(trials.bias) < 0.05 * result.errors).all()


def test_coverage_is_what_each_fits_own_ellipse_and_interval_give():
    """With five degrees of freedom, where χ² in place of F would cover 59%."""
    fitter = tf.Fitter(line, X[:7])
    result = fitter.fit(LINE.y[:7])
    trials = result.simulate(2000, seed=3)
    ys = result.curve() + np.sqrt(result.chi_square / result.dof) * normal((2000, 7), 3)
    fits, a = [fitter.fit(y) for y in ys], result["a"].value
    inside = np.mean([fit.ellipse("a", "b").contains(result.values) for fit in fits])
    within = np.mean([lower <= a <= upper for lower, upper, *_ in (fit.interval("a") for fit in fits)])
    assert (trials.ellipse_coverage["a", "b"], trials.coverage[0]) == pytest.approx(
        (inside, within), abs=1e-3
    )
    assert (inside, within) == pytest.approx((0.6827, 0.6827), abs=0.03)


@pytest.mark.parametrize("kind", [*KINDS, "robust"])
def test_pulls_are_standard_for_every_kind(kind):
    result, sets = (KINDS | {"robust": ROBUST})[kind].fit(), 400
    trials, free = result.simulate(sets, seed=0), result.errors > 0
    assert trials.values.shape == (sets, 3)
    assert_allclose(trials.pull_mean, 0, atol=0.2)
    assert_allclose(trials.pull_width, free, atol=0.15)
    assert_allclose(np.sqrt(np.diag(trials.covariance)), result.errors, 0.15)


def test_a_seed_repeats_and_the_report_lists_the_free_parameters():
    result = KINDS["fixed"].fit()
    trials = result.simulate(50, seed=7)
    assert np.array_equal(trials.values, result.simulate(50, seed=7).values)
    assert "amplitude and tau" in str(trials)
    assert "offset" not in str(trials)


def test_failed_fits_are_counted_and_cover_nothing():
    trials = (
        case(decay, DECAY.x, (2, 1.5, 0.3), 0.02, sigma=2.0).fit().simulate(500, seed=0, probability=0.9999)
    )
    assert 0 < trials.failures < 500
    assert (trials.coverage <= trials.ok.mean()).all()
    assert np.isfinite(trials.bias).all()


def test_an_ellipse_that_rounding_has_lost_has_no_coverage():
    trials = UNIX.fit().simulate(200, seed=0)
    assert np.isnan(trials.ellipse_coverage["a", "b"])
    assert_allclose(trials.coverage, 0.68, atol=0.1)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: DECAY.fit().simulate(1), "2 or more"),
        (lambda: TANGLED.fit(check=False).simulate(), "error of a"),
        (lambda: KINDS["poisson"].fit(scale_errors=True).simulate(), "scale_errors"),
        (lambda: KINDS["binomial"].fit(trials=50.5).simulate(), "whole numbers"),
    ],
)
def test_what_cannot_be_simulated_is_refused(use, message):
    with pytest.raises(ValueError, match=message):
        use()


def test_a_count_may_be_written_as_a_float():
    assert len(DECAY.fit().simulate(1e2, seed=0).values) == 100
    with pytest.raises(ValueError, match="whole number"):
        DECAY.fit().simulate(2.5)
