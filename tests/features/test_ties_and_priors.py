import lmfit
import numpy as np
import pytest
from iminuit import Minuit

import tightfit as tf
from noises import KINDS, NOISES, T, assert_covers, cost, decay, draw, truth

TIED = {"tau": "1/rate"}


def both(noise, model=decay, **more):
    """A tie that brings in a parameter, and priors on that and on one of the model's."""
    true = truth(noise)
    priors = {"rate": (0.68, 0.02), "c": (true[2], 0.03 * true[2])}
    return tf.Fitter(model, T, tied=TIED, priors=priors, **NOISES[noise][0], **more), true


@pytest.mark.parametrize(
    ("noise", "kind"),
    [*((noise, "traced") for noise in NOISES), ("normal", "pointwise"), ("estimated", "python")],
)
def test_with_every_likelihood_and_kind_they_pass_the_reference(noise, kind):
    fitter, true = both(noise, KINDS[kind])
    ys = draw(noise, np.tile(decay(T, *true), (40, 1)), np.random.default_rng(0))
    results = fitter.fit_many(ys, 1.3 * true)
    assert fitter.kind == kind and fitter.names == ("a", "tau", "c", "rate")
    assert results.ok.all() and (results.dof == 24 - 3 + 2).all()
    assert np.allclose(results["tau"].value * results["rate"].value, 1, 1e-14)
    assert np.allclose(results["tau"].error, results["rate"].error / results["rate"].value ** 2, 1e-12)
    for y in ys[:2]:
        check = tf.verify(fitter.fit(y, 1.3 * true))
        assert check, check


@pytest.mark.parametrize("limits", [{"bounds": {"a": (None, 0.55)}}, {"fixed": {"a": 0.55}}])
def test_with_a_bound_or_a_fixed_value(limits):
    fitter, true = both("normal", **limits)
    result = fitter.fit(draw("normal", decay(T, *true), np.random.default_rng(1)), {"a": 0.5})
    assert result.ok and result["a"].value == 0.55 and tf.verify(result)


@pytest.mark.parametrize("noise", ["normal", "poisson", "binomial"])
def test_priors_agree_with_iminuit(noise):
    fitter, true = both(noise, tolerance=0)
    y = draw(noise, decay(T, *true), np.random.default_rng(2))
    result = fitter.fit(y, true)

    def total(a, c, rate):
        priors = ((rate - 0.68) / 0.02) ** 2 + ((c - true[2]) / (0.03 * true[2])) ** 2
        return cost(noise, y, decay(T, a, 1 / rate, c)) + priors

    peer = Minuit(total, true[0], true[2], 0.7)
    peer.tol, peer.strategy = 1e-6, 2
    peer.migrad().hesse()
    assert abs((result.values[[0, 2, 3]] - peer.values) / peer.errors).max() < 1e-2
    assert np.allclose(result.errors[[0, 2, 3]], peer.errors, 1e-2, 0)


def doublet(rng, split=1.4):
    x = np.linspace(0, 10, 120)
    return x, rng.normal(tf.models.peaks(2)(x, 2, 4, 0.5, 1, 4 + split, 0.5, 0.2), 0.05)


def test_a_ready_model_keeps_its_guess_and_agrees_with_lmfit():
    rng, model = np.random.default_rng(3), tf.models.peaks(2)
    x, y = doublet(rng)
    fitter = tf.Fitter(model, x, sigma=0.05, tied={"width2": "width1", "center2": "center1 + split"})
    results = fitter.fit_many([doublet(rng, split)[1] for split in np.linspace(1.2, 4, 100)])
    assert results.ok.all() and abs(results["split"].value - np.linspace(1.2, 4, 100)).max() < 0.1

    result, parameters = fitter.fit(y), lmfit.Parameters()
    for name in "split", "amplitude1", "center1", "width1", "amplitude2", "offset":
        parameters.add(name, 1.05 * result[name].value)
    parameters.add("center2", expr="center1 + split")
    parameters.add("width2", expr="width1")
    residuals = lambda p: (model(x, *(p[name].value for name in result.names[:-1])) - y) / 0.05
    peer = lmfit.minimize(residuals, parameters, scale_covar=False).params
    for name in result.names:
        assert abs(result[name].value - peer[name].value) < 1e-2 * peer[name].stderr
        assert result[name].error == pytest.approx(peer[name].stderr, 1e-2)
    assert result.derive(lambda center2, center1: center2 - center1) == pytest.approx(result["split"], 1e-6)
    assert result.derived["fwhm2"] == pytest.approx(result.derived["fwhm1"])
    assert "= center1 + split" in str(result) and set(result.intervals()) == set(peer) - {"center2", "width2"}
    assert np.isfinite(result.band(x)).all() and tf.verify(result)


def test_a_prior_tells_the_guess_which_peak_is_meant():
    x = np.linspace(0, 10, 120)
    y = np.random.default_rng(4).normal(tf.models.peaks(2)(x, 1.2, 3, 0.3, 1, 8, 0.3, 0), 0.05)
    result = tf.fit(tf.models.gaussian, x, y, sigma=0.05, priors={"center": (8.1, 0.2)})
    assert result["center"].value == pytest.approx(8, abs=0.05)


def test_an_earlier_result_as_priors_is_a_fit_of_both_days():
    rng, line = np.random.default_rng(5), lambda t, a, b, c: a + b * t + c * t * t
    first, second = rng.normal(line(T, 1, 2, 3), 0.1, (2, 24))
    today = tf.fit(line, T, second, sigma=0.1, priors=tf.fit(line, T, first, sigma=0.1))
    together = tf.fit(line, np.r_[T, T], np.r_[first, second], sigma=0.1)
    assert np.allclose(today.values, together.values, 1e-9) and np.allclose(
        today.covariance, together.covariance, 1e-9
    )


@pytest.mark.parametrize("noise", ["normal", "estimated"])
def test_intervals_cover(noise):
    fitter, true = both(noise)
    result = fitter.fit(draw(noise, decay(T, *true), np.random.default_rng(6)), true)
    simulation = result.simulate(8000, seed=0)
    assert simulation.failures == 0
    widened = simulation.errors * result._radius(0.6827, 1)
    assert_covers(simulation.values, widened, result.values)


def test_a_wrong_prior_does_not_pass_for_noise():
    y = draw("normal", decay(T, *truth("normal")), np.random.default_rng(7))
    result = tf.fit(decay, T, y, (1, 1, 0), tied=TIED, priors={"rate": (2.5, 0.3)})
    assert result.noise < 0.013 and "disagree with the prior of rate" in str(result)


def test_a_tie_to_what_is_undetermined_has_no_error():
    result = tf.fit(
        decay,
        T,
        np.full(24, 0.2),
        (0, 1, 0),
        sigma=0.01,
        tied=TIED,
        priors={"c": (0, 1)},
        fixed={"a": 0},
        check=False,
    )
    assert (
        not result.ok
        and result["tau"].error == result["rate"].error == np.inf
        and not np.isnan(result.covariance).any()
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tied": {"a": "2*c", "c": "a"}}, "circle"),
        ({"tied": {"b": "a"}}, "tied names 'b'"),
        ({"tied": {"a": 2}}, "use fixed="),
        ({"tied": {"a": "c*x"}}, "not on x"),
        ({"tied": {"a": "__import__(c)"}}, "unknown function"),
        ({"tied": {"a": "c"}, "bounds": {"a": (0, 1)}}, "a is tied"),
        ({"tied": {"a": "c"}, "priors": {"a": (0, 1)}}, "a is tied"),
        ({"fixed": {"a": 1}, "priors": {"a": (0, 1)}}, "a is fixed"),
        ({"priors": {"a": (0, 0)}}, "positive, finite error"),
        ({"priors": {"a": 1}}, "must be a pair"),
    ],
)
def test_misuse_names_its_cause(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        tf.Fitter(decay, T, **options)


SPLIT = {"center2": "center1 + split"}


@pytest.mark.parametrize(
    ("name", "values", "options"),
    [
        ("peaks2", (2, 6, 0.5, 1, 3, 0.5, 0.05), {"tied": {"amplitude2": "amplitude1/2"}}),
        ("peaks2", (2, 3, 0.5, 1, 6, 0.5, 0.05), {"tied": {"amplitude2": "amplitude1/2"}}),
        ("peaks2", (2, 6, 0.5, 1, 3, 0.5, 0.05), {"tied": {"center2": "center1 - 3"}}),
        ("peaks2", (2, 6, 0.5, 1, 3, 0.5, 0.05), {"tied": SPLIT, "fixed": {"split": -3}}),
        ("peaks2", (2, 6, 0.5, 1, 3, 0.5, 0.05), {"tied": SPLIT, "bounds": {"split": (-5, -1)}}),
        ("peaks2", (2, 6, 0.5, 1, 3, 0.5, 0.05), {"tied": SPLIT, "priors": {"split": (-3, 0.05)}}),
        ("peaks2", (1, 3, 0.5, 2, 6, 0.5, 0.05), {"tied": SPLIT}),
        (
            "peaks3",
            (1, 8, 0.4, 2, 2, 0.4, 3, 5, 0.4, 0.05),
            {"tied": {"amplitude2": "2*amplitude1", "amplitude3": "3*amplitude1"}},
        ),
        ("sine", (-1, 0.7, 0.5, 1), {"tied": {"offset": "-amplitude"}}),
    ],
)
def test_a_guess_orders_its_parts_to_suit_the_ties(name, values, options):
    x, model = np.linspace(0, 10, 100), tf.models.by_name(name)
    ys = np.random.default_rng(0).normal(model(x, *values), 0.05, (50, 100))
    results = tf.Fitter(model, x, sigma=0.05, **options).fit_many(ys)
    assert results.ok.all()
    assert abs(results.values[:, : len(values)] - values).max() < 0.2
