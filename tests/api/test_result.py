import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import tightfit as tf
from fitted import CLOUD, DECAY, KINDS, LINE, ROBUST, TANGLED, UNIX, T, X, decay, line, normal

NEED_DATA = {
    "curve": lambda result: result.curve(),
    "band": lambda result: result.band(),
    "residuals": lambda result: result.residuals,
    "aic": lambda result: result.aic,
    "interval": lambda result: result.interval("tau"),
    "contour": lambda result: result.contour("tau", "offset").points,
    "simulate": lambda result: result.simulate(10, seed=0).values,
    "verify": lambda result: tf.verify(result).values,
}


@pytest.mark.parametrize(
    ("information", "E2"), [("expected", (0.095813, 0.946753)), ("observed", (0.096206, 0.955669))]
)
@pytest.mark.parametrize("sigma", [None, 1.0])
def test_the_worked_example(information, E2, sigma):
    result = CLOUD.fit(information=information, sigma=sigma, tolerance=0)
    assert_allclose(result.values, (2.525321, 13.618420), atol=1e-6)
    assert result.chi_square == pytest.approx(0.10011201, abs=1e-8)
    assert_allclose(result.E2, E2, atol=1e-6)
    assert_allclose(result.errors, result.E1 if sigma else result.E2)
    if information == "expected":
        assert_allclose(result.E1, (0.801181, 7.916670), atol=1e-6)
        assert result.correlation[0, 1] == pytest.approx(-0.658888, abs=1e-6)


def test_e1_and_e2_keep_fixed_and_unknown_errors():
    results = KINDS["fixed"].fitter().fit_many([DECAY.y, np.nan * T], DECAY.start)
    for errors in results.E1, results.E2:
        assert errors[1].tolist() == [np.inf, np.inf, 0]
    assert_allclose(results.E2[0], results.errors[0])
    assert (np.inf == tf.fit(line, X[:2], LINE.y[:2], sigma=0.1).E2).all()


@pytest.mark.parametrize("kind", KINDS)
def test_the_squares_of_the_residuals_add_up(kind):
    case = KINDS[kind]
    result = case.fit(tolerance=1e-5)
    residuals = result.residuals
    assert np.array_equal(np.isnan(residuals), np.ma.getmaskarray(case.y))
    expected = result.dof if np.isnan(result.p_value) else stats.chi2.isf(result.p_value, result.dof)
    assert np.nansum(abs(residuals) ** 2) == pytest.approx(expected, rel=1e-4)


def test_an_outlier_stands_out_of_a_robust_fits_residuals():
    residuals = ROBUST.fit().residuals
    assert residuals[20] > 30
    assert np.delete(residuals, 20).std() == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize(
    ("kind", "unknowns", "density"),
    [
        ("weighted", 3, lambda y, f, options: stats.norm.logpdf(y, f, options["sigma"])),
        ("fixed", 3, lambda y, f, options: stats.norm.logpdf(y, f, np.sqrt(np.mean((y - f) ** 2)))),
        ("poisson", 3, lambda y, f, options: stats.poisson.logpmf(y, f)),
        ("binomial", 3, lambda y, f, options: stats.binom.logpmf(y, options["trials"], f)),
        ("correlated", 3, lambda y, f, options: stats.multivariate_normal.logpdf(y, f, options["sigma"])),
        ("complex", 4, lambda y, f, options: stats.norm.logpdf(y, f, np.sqrt(np.mean((y - f) ** 2)))),
    ],
)
def test_aic_and_bic_come_from_the_whole_likelihood(kind, unknowns, density):
    result = KINDS[kind].fit()
    y = KINDS[kind].y.view(float)
    expected = np.sum(density(y, result.curve().view(float), KINDS[kind].options))
    assert result.log_likelihood == pytest.approx(expected, abs=1e-6)
    assert result.aic == pytest.approx(2 * unknowns - 2 * expected)
    assert result.bic == pytest.approx(unknowns * np.log(len(y)) - 2 * expected)


@pytest.mark.parametrize("name", ["E1", "E2", "aic", "bic"])
def test_a_robust_fit_has_no_likelihood(name):
    with pytest.raises(ValueError, match="robust"):
        getattr(ROBUST.fit(), name)


@pytest.mark.parametrize("use", NEED_DATA)
def test_a_reused_result_asks_for_its_own_data(use):
    fitter, use, other = DECAY.fitter(), NEED_DATA[use], DECAY.y + 0.02 * normal(50, 1)
    result = fitter.fit(DECAY.y, DECAY.start)
    use(result)
    fitter.fit(other, DECAY.start, x=2 * T, out=result)
    with pytest.raises(ValueError, match="keep"):
        use(result)
    expected = use(fitter.fit(other, DECAY.start, x=2 * T))
    np.testing.assert_equal(use(result.with_data(other, x=2 * T)), expected)


def test_what_came_from_a_result_outlives_its_reuse():
    fitter = DECAY.fitter()
    result = fitter.fit(DECAY.y, DECAY.start)
    tau, text, kept = result["tau"].value, str(result), result.with_data(DECAY.y)
    made = result.ellipse("amplitude", "tau").center, result.principal_axes().center, result.simulate(5).truth
    fitter.fit(DECAY.y**2, DECAY.start, out=result)
    assert [values[1] for values in (*made, kept.values)] == [tau] * 4
    assert str(result) != text


@pytest.mark.parametrize("kind", [*KINDS, "robust", "cauchy", "unix", "loose", "exact"])
def test_with_data_takes_the_right_trace_and_no_other(kind):
    more = {
        "robust": ROBUST,
        "cauchy": ROBUST._replace(options={"loss": "cauchy"}),
        "unix": UNIX,
        "loose": DECAY._replace(start=(1, 1, 0), options={"tolerance": 0.01}),
        "exact": DECAY._replace(y=decay(T, 2, 1.5, 0.3), start=(1, 1, 0)),
    }
    case = (KINDS | more)[kind]
    other = case.y.copy()
    other.flat[5] += 1 if "noise" in case.options else 0.03
    results = case.fitter().fit_many(np.ma.stack([case.y, other]), case.start)
    assert_allclose(results[0].with_data(case.y).curve(), case.fit().curve(), 1e-6)
    with pytest.raises(ValueError, match="do not reproduce"):
        results[0].with_data(other)


def test_with_data_refuses_other_data_of_the_same_chi_square():
    result = DECAY.fit()
    for y, x in (DECAY.y + 1, None), (DECAY.y, 2 * T):
        with pytest.raises(ValueError, match="do not reproduce"):
            result.with_data(y, x=x)


def test_a_fit_that_stopped_early_takes_its_data():
    result = DECAY.fitter(max_evaluations=2).fit_many([DECAY.y])[0]
    assert np.sum((result.with_data(DECAY.y).curve() - DECAY.y) ** 2) == pytest.approx(result.chi_square)


def test_a_batch_gives_curves_and_refers_the_rest_to_single_fits():
    results = DECAY.fitter().fit_many([DECAY.y, 2 * DECAY.y], DECAY.start)
    assert_allclose(results.curve(), [decay(T, *values) for values in results.values])
    for name in NEED_DATA.keys() - {"curve"}:
        with pytest.raises(TypeError, match="batch"):
            NEED_DATA[name](results)


def test_a_pickled_result_keeps_its_data():
    result = DECAY.fit()
    assert pickle.loads(pickle.dumps(result)).intervals() == result.intervals()


def test_the_report():
    assert str(DECAY.fit()).splitlines() == [
        "Converged.",
        "  parameter   value",
        "  amplitude   1.9858 ± 0.0088",
        "  tau         1.439 ± 0.018",
        "  offset      0.3270 ± 0.0069",
        "Sum of squares 0.012914 for 47 degrees of freedom.",
        "Noise: estimated from the residuals, sigma = 0.0166.",
        "Strong correlations: tau and offset -0.867.",
        "Model: traced and compiled.",
    ]


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (lambda: DECAY.fit(sigma=0.005), "Poor fit"),
        (lambda: DECAY.fit(sigma=0.5), "Too good"),
        (lambda: DECAY.fit(sigma=0.02), "Noise: given"),
        (lambda: DECAY.fit(bounds={"tau": (1.5, 9)}), "on its lower bound"),
        (lambda: DECAY.fit(max_evaluations=1, check=False), "MAX_EVALUATIONS: Stopped"),
        (lambda: TANGLED.fit(check=False), "± inf   undetermined"),
        (lambda: DECAY.fitter().fit(np.nan * T), "INVALID_DATA"),
        (lambda: DECAY.fitter().fit_many([DECAY.y, np.nan * T]), "2 fits: 1 CONVERGED, 1 INVALID_DATA"),
        (lambda: DECAY.fitter().fit_many(np.empty((0, 50))), "0 fits"),
        (lambda: (fitter := DECAY.fitter()).result(fitter.new_state()), "not been run"),
        (KINDS["fixed"].fit, "fixed"),
        (KINDS["relative"].fit, "its scale is estimated"),
        (KINDS["poisson"].fit, "Deviance"),
        (KINDS["python"].fit, "called in Python, because the model calls cumsum"),
        (ROBUST.fit, "Huber loss"),
    ],
)
def test_the_report_says_what_matters(result, words):
    assert words in str(result())
    assert words.split("   ")[-1] in result()._repr_html_()


def test_fitting_and_printing_import_nothing_heavy():
    code = (
        "import sys, tightfit as tf; print(tf.fit('a+b*x', [0, 1, 2], [1, 2, 4], sigma=1));"
        "sys.exit(bool({'scipy', 'matplotlib', 'numba'} & sys.modules.keys()))"
    )
    tf.fit("a+b*x", [0, 1, 2], [1, 2, 4])  # so that it is in the cache
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
