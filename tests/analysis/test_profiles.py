import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import tightfit as tf
from fitted import DECAY, FIVE, KINDS, LINE, ROBUST, TANGLED, UNIX, T, X, decay, line, normal, running_sum


def rise(case, result, **held):
    """Of χ², in a fresh fit with these values fixed."""
    return case.fit(fixed=case.options.get("fixed", {}) | held).chi_square - result.chi_square


@pytest.mark.parametrize("name", FIVE)
def test_errors_match_hesse_and_intervals_match_minos(name):
    result, minuit = FIVE[name].fit(information="observed"), FIVE[name].minuit()
    minuit.tol, minuit.strategy = 1e-4, 2
    minuit.migrad().hesse().minos()
    assert_allclose(result.errors, minuit.errors, 0.01)
    sides = [(error.lower, error.upper) for error in minuit.merrors.values()]
    for fit in result, FIVE[name].fit():
        found = np.array([interval[:2] for interval in fit.intervals().values()]) - fit.values[:, None]
        assert_allclose(found, sides, 0.01)
    if name == "asymmetric":
        assert sides[1][1] > -1.5 * sides[1][0]


@pytest.mark.parametrize("kind", KINDS)
def test_the_cost_rises_by_the_quantile_at_each_end(kind):
    case = KINDS[kind]
    result, name = case.fit(), case.fitter().names[1]
    level = stats.chi2.ppf(0.95, 1)
    if np.isnan(result.p_value):
        level = stats.f.ppf(0.95, 1, result.dof) * result.chi_square / result.dof
    lower, upper, *ends = result.interval(name, 0.95)
    assert lower < result[name].value < upper
    assert ends == ["crossing", "crossing"]
    assert_allclose([rise(case, result, **{name: end}) for end in (lower, upper)], level, 1e-3)


@pytest.mark.parametrize("case", [LINE, UNIX])
def test_a_linear_model_gives_students_interval(case):
    result = case.fit()
    for name, interval in result.intervals(0.9).items():
        value, error = result[name]
        assert_allclose(np.subtract(interval[:2], value) / error, stats.t.interval(0.9, result.dof), 1e-4)


def test_the_contour_of_a_linear_model_is_its_ellipse():
    result = LINE.fit()
    assert_allclose(result.contour("b", "a", 0.9, 13).points, result.ellipse("b", "a", 0.9).outline(13), 1e-6)


@pytest.mark.parametrize("name", ["asymmetric", "poisson"])
def test_a_contour_follows_the_level(name):
    result = FIVE[name].fit()
    points, ends = result.contour(*result.names[:2], points=41)
    rises = [rise(FIVE[name], result, **dict(zip(result.names[:2], p, strict=True))) for p in points]
    assert_allclose(rises, 1.5152**2, 2e-3)
    assert set(ends) == {"crossing"}


def test_bounds_end_an_interval_and_a_contour():
    case = LINE._replace(start=(0, 1), options={"sigma": 0.1, "bounds": {"b": (0, 1.9)}})
    result = case.fit()
    interval = result.interval("b")
    assert interval[1:] == (1.9, "crossing", "bound")
    assert rise(case, result, b=interval.lower) == pytest.approx(1, rel=2e-3)
    assert_allclose([rise(case, result, a=end) for end in result.interval("a")[:2]], 1, 2e-3)
    points, ends = result.contour("a", "b")
    assert points[:, 1].max() == 1.9
    assert set(ends) == {"crossing", "bound"}
    near = case.fit(bounds={"b": (0, 2.0)}).interval("b")
    assert near[1:] == (2.0, "crossing", "bound")


def test_a_side_that_the_data_do_not_limit_is_open():
    result = tf.fit(decay, T, decay(T, 2, 8, 0) + 0.1 * normal(50), (2, 8, 0), sigma=0.15)
    interval = result.interval("tau", 0.999)
    assert interval[1:] == (np.inf, "crossing", "open")
    assert result.interval("offset", 0.999)[::2] == (-np.inf, "open")


def test_weak_data_with_several_valleys_do_not_cut_an_interval_short():
    options = {"sigma": 0.6}
    fitter, rises = tf.Fitter(decay, T, **options), []
    for noise in normal((150, 50)):
        case = DECAY._replace(y=decay(T, *DECAY.start) + 0.6 * noise, options=options)
        result = fitter.fit(case.y, case.start)
        ends = [end for end in result.interval("amplitude", 0.95)[:2] if np.isfinite(end)]
        refits = [
            case._replace(start=result.values).fit(fixed={"amplitude": end}, check=False) for end in ends
        ]
        rises += [refit.chi_square - result.chi_square for refit in refits]
    assert len(rises) > 200
    assert min(rises) > 3.83


def test_open_rays_of_a_contour_are_nan():
    points, ends = FIVE["asymmetric"].fit(sigma=0.4).contour("top", "half", 0.95)
    assert np.array_equal(np.isnan(points).all(axis=1), np.equal(ends, "open"))


def test_unknown_errors_give_open_intervals():
    result = TANGLED.fit(check=False)
    assert result.interval("a") == (-np.inf, np.inf, "open", "open")
    assert np.isfinite(result.interval("c")[:2]).all()
    assert tf.fit(line, X[:2], LINE.y[:2]).interval("a") == (-np.inf, np.inf, "open", "open")


def test_an_interval_stops_where_the_model_does():
    x = np.linspace(1, 5, 20)
    model = lambda x, a, m: a * np.sqrt(x - m)
    interval = tf.fit(model, x, model(x, 2, 0.9), (2, 0.8), sigma=1.0).interval("m")
    assert interval.upper == pytest.approx(1, abs=1e-3)
    assert interval[2:] == ("crossing", "edge")


def test_the_upper_limit_of_an_empty_background():
    x, y = np.repeat([0.0, 1.0], 10), np.repeat([0.0, 5.0], 10)
    interval = tf.fit(line, x, y, (1, 4), noise="poisson", bounds={"a": (0, None)}).interval("a")
    assert interval == (0, pytest.approx(1 / 20, rel=1e-4), "bound", "crossing")  # 2 · 10 bins · a = 1


def test_a_mean_count_is_never_negative():
    x, y = np.arange(6.0), np.array([0, 3, 2, 3, 4, 4.0])
    result = tf.fit(line, x, y, (1, 1), noise="poisson")
    interval = result.interval("a", 0.95)
    assert interval.lower == pytest.approx(0, abs=1e-3)
    assert interval[2:] == ("edge", "crossing")


def test_exact_data_give_an_interval_of_rounding():
    result = tf.fit(decay, T, decay(T, 2, 1.5, 0.3), (1, 1, 0))
    for name, interval in result.intervals().items():
        assert interval.lower <= result[name].value <= interval.upper < interval.lower + 1e-10


def test_the_limits_of_the_fit_do_not_carry_over():
    expected = FIVE["asymmetric"].fit().interval("half")
    loose = FIVE["asymmetric"].fit(tolerance=0.5, max_evaluations=4).interval("half")
    assert loose[:2] == pytest.approx(expected[:2], rel=1e-3)


def test_a_profile_leaves_its_fitter_as_it_was():
    fitter = DECAY.fitter()
    result = fitter.fit(DECAY.y, DECAY.start)
    result.intervals()
    assert np.array_equal(fitter.fit(DECAY.y, DECAY.start).covariance, result.covariance)


def test_a_better_optimum_is_reported():
    wave = lambda x, a, k: a * np.sin(k * x)
    result = tf.fit(wave, X, wave(X, 1, 2), (0.2, 2.8), sigma=1.0)
    with pytest.raises(RuntimeError, match="better optimum"):
        result.interval("k")


def test_a_python_model_that_has_changed_is_refused(tmp_path):
    """A result keeps what its model captures, but cannot keep a file."""
    gain = tmp_path / "gain"
    gain.write_text("1.0")
    model = lambda t, amplitude, tau, offset: float(gain.read_text()) * running_sum(t, amplitude, tau, offset)
    result = KINDS["python"]._replace(model=model).fit()
    gain.write_text("1.1")
    with pytest.raises(ValueError, match="no longer"):
        result.interval("tau")


@pytest.mark.parametrize(
    ("result", "message"),
    [(ROBUST.fit, "robust"), (lambda: DECAY.fit(max_evaluations=1, check=False), "optimum")],
)
def test_a_profile_needs_the_optimum_of_a_likelihood(result, message):
    with pytest.raises(ValueError, match=message):
        result().interval("tau")
