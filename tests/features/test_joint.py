import pickle

import lmfit
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from iminuit import Minuit

import tightfit as tf
from noises import KINDS, NOISES, T, assert_covers, cost, decay, draw, truth
from tightfit_reference import joint


def stack(noise, curves, rng):
    true = truth(noise) * np.c_[rng.uniform(0.7, 1.2, curves), np.ones(curves), rng.uniform(0.8, 1.2, curves)]
    return true, draw(noise, decay(T, *true.T[..., None]), rng)


@given(st.integers(1, 4), st.integers(0, 3), st.integers(1, 3), st.integers(0, 99))
def test_the_references_elimination_inverts_the_arrow_matrix(curves, own, shared, seed):
    rng, size = np.random.default_rng(seed), curves * own + shared
    B, b, parts, places = np.zeros((size, size)), np.zeros(size), [], []
    for k in range(curves):
        J, r = rng.normal(size=(12, own + shared)), rng.normal(size=12)
        places.append(np.r_[k * own : (k + 1) * own, size - shared : size])
        B[np.ix_(places[k], places[k])] += J.T @ J
        b[places[k]] += J.T @ r
        parts.append(joint.eliminate(joint.Block((J.T @ J).tolist(), (J.T @ r).tolist()), shared))
    C, (step, gain) = np.linalg.inv(B), joint.shared_step(parts)
    assert np.allclose(step, (C @ b)[-shared:]) and gain == pytest.approx(b @ C @ b)
    for part, rows in zip(parts, places, strict=True):
        assert np.allclose(
            joint.marginal_covariance(part, joint.shared_covariance(parts)), C[np.ix_(rows, rows)]
        )


@pytest.mark.parametrize(
    ("noise", "kind"),
    [*((noise, "traced") for noise in NOISES), ("normal", "pointwise"), ("estimated", "python")],
)
def test_with_every_likelihood_and_kind_it_passes_the_reference(noise, kind):
    rng, fitter = np.random.default_rng(0), tf.Fitter(KINDS[kind], T, **NOISES[noise][0])
    for shared in ["tau"], ["c", "tau"], ["a", "tau", "c"]:
        for seed in range(10 if kind != "python" else 1):
            results = fitter.fit_many(
                stack(noise, 4, rng)[1]
                if len(shared) == 1
                else draw(noise, np.tile(decay(T, *truth(noise)), (4, 1)), rng),
                2 * truth(noise),
                shared=shared,
            )
            assert results.ok.all() and np.ptp(results["tau"].value) == np.ptp(results["tau"].error) == 0
            assert seed or (check := tf.verify(results)), check
    assert np.allclose(results.information @ results.covariance, np.eye(3), atol=1e-8)


@given(st.integers(0, 999), st.sampled_from(["own bound", "shared bound", "fixed", "sigma"]))
def test_with_bounds_and_inputs_for_each_curve(seed, case):
    rng = np.random.default_rng(seed)
    true, ys = stack("normal", 3, rng)
    bounds = {"own bound": {"c": (0.15, None)}, "shared bound": {"tau": (0.2, 1.5)}}.get(case)
    each = {
        "fixed": {"fixed": {"c": true[:, 2]}},
        "sigma": {"sigma": rng.uniform(0.01, 0.02, (3, 1)), "x": np.tile(T, (3, 1))},
    }
    results = tf.Fitter(decay, T, sigma=0.01, bounds=bounds).fit_many(
        ys, (1, 1, 0.2), shared="tau", **each.get(case, {})
    )
    assert results.ok.all() and (check := tf.verify(results)), check
    assert np.array_equal(results.at_bound[:, 1], (results["tau"].value == 1.5))


def test_with_ties_priors_and_estimated_noise():
    ys, priors = stack("normal", 4, np.random.default_rng(1))[1], {"rate": (0.68, 0.01), "c": (0.15, 0.02)}
    results = tf.Fitter(decay, T, tied={"tau": "1/rate"}, priors=priors).fit_many(
        ys, (1, 1, 0), shared="rate"
    )
    assert results.ok.all() and (check := tf.verify(results)), check
    assert np.allclose(results["tau"].error, results["rate"].error * results["tau"].value ** 2)


def test_a_stack_agrees_with_lmfit():
    ys, parameters = stack("normal", 5, np.random.default_rng(2))[1], lmfit.create_params(tau=1)
    parameters.add_many(*((f"{name}{k}", 0.5) for k in range(5) for name in "ac"))
    peer = lmfit.minimize(
        lambda p: [decay(T, p[f"a{k}"], p["tau"], p[f"c{k}"]) - y for k, y in enumerate(ys)] + np.zeros(24),
        parameters,
    )
    results = tf.Fitter(tf.models.exponential, T).fit_many(ys, shared=("tau",))
    wanted = np.array(
        [[(p.value, p.stderr) for p in map(peer.params.get, (f"a{k}", "tau", f"c{k}"))] for k in range(5)]
    )
    assert abs((results.values - wanted[..., 0]) / wanted[..., 1]).max() < 1e-2
    assert np.allclose(results.errors, wanted[..., 1], 1e-2, 0) and results.chi_square.sum() == pytest.approx(
        peer.chisqr
    )
    assert np.sum(results[3].residuals ** 2) * results[3].noise ** 2 == pytest.approx(results.chi_square[3])
    assert results[1:][2].plot() and pickle.loads(pickle.dumps(results))[0].residuals.shape == (24,)
    with pytest.raises(ValueError, match="shares parameters"):
        results[0].interval("amplitude")


def test_intervals_cover():
    rng, fitter = np.random.default_rng(3), tf.Fitter(decay, T, sigma=0.01)
    fits = [
        (true[0], fitter.fit_many(ys, true[0], shared="tau"))
        for true, ys in (stack("normal", 3, rng) for _ in range(6000))
    ]
    assert all(results.ok.all() for _, results in fits)
    assert_covers(
        *np.array([(results.values[0], results.errors[0], true) for true, results in fits]).transpose(1, 0, 2)
    )


def test_a_bad_curve_is_left_out():
    ys, fitter = stack("normal", 6, np.random.default_rng(4))[1], tf.Fitter(decay, T, sigma=0.01)
    ys[0, 3], starts = np.nan, np.tile([1.0, 1, 0], (6, 1))
    starts[1, 0] = np.inf
    results, others = (
        fitter.fit_many(ys, starts, shared="tau"),
        fitter.fit_many(ys[2:], starts[2], shared="tau"),
    )
    assert results.ok.tolist() == [False] * 2 + [True] * 4 and "y[3]" in results.message[0]
    assert np.allclose(results.values[2:], others.values, 1e-5) and (results.errors[:2] == np.inf).all()
    assert not fitter.fit_many(ys[:1], shared="tau").ok.any()


def test_faint_curves_find_together_what_none_shows_alone_and_noise_finds_nothing():
    x, rng = np.linspace(0, 10, 80), np.random.default_rng(5)
    fitter, shared = tf.Fitter(tf.models.gaussian, x, sigma=1), ("center", "width")
    found = [
        fitter.fit_many(rng.normal(tf.models.gaussian(x, 1.3, 6, 0.5, 0), 1, (200, 80)), shared=shared)
        for _ in range(20)
    ]
    assert sum(each.ok.all() and abs(each["center"].value[0] - 6) < 0.1 for each in found) >= 19
    assert sum(fitter.fit_many(rng.normal(0, 1, (20, 80)), shared=shared).ok.any() for _ in range(50)) <= 1


def test_a_shared_parameter_that_each_curve_can_undo_is_undetermined():
    ys = stack("normal", 3, np.random.default_rng(6))[1]
    results = tf.Fitter(lambda t, a, k, c: a * k * np.exp(-t / 1.5) + c, T).fit_many(ys, shared="k")
    assert (results.status == tf.Status.UNDETERMINED).all() and (results.errors == np.inf).all()


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_an_error_in_any_pass_ends_the_fit_and_reaches_the_caller(error):
    ys, left = stack("normal", 3, np.random.default_rng(6))[1], [np.inf]

    def model(t, a, tau, c):
        if isinstance(a, float) and (left.append(left.pop() - 1) or left[0] < 0):
            raise error
        return KINDS["python"](t, a, tau, c)

    fitter = tf.Fitter(model, T)
    left[0] = 10**6
    wanted = fitter.fit_many(ys, (1, 1, 0), shared="tau")
    for calls in np.linspace(0, 10**6 - left[0] - 1, 6, dtype=int):
        left[0] = calls
        with pytest.raises(error):
            fitter.fit_many(ys, (1, 1, 0), shared="tau")
    left[0] = np.inf
    assert wanted.ok.all() and np.array_equal(
        fitter.fit_many(ys, (1, 1, 0), shared="tau").values, wanted.values
    )


@pytest.mark.parametrize("noise", ["normal", "estimated", "poisson"])
def test_the_defaults_end_within_the_tolerance(noise):
    rng = np.random.default_rng(11)
    usual, exact = (tf.Fitter(decay, T, **NOISES[noise][0], tolerance=each) for each in (1e-3, 1e-8))
    for curves in [2, 20, 200] * 10:
        ys = stack(noise, curves, rng)[1]
        found, best = (each.fit_many(ys, 1.2 * truth(noise), shared="tau") for each in (usual, exact))
        assert found.ok.all() and best.ok.all()
        assert abs((found.values - best.values) / best.errors).max() < 2e-3
        assert np.allclose(found.errors, best.errors, 1e-2, 0)


def test_exact_data_and_many_threads():
    true = stack("normal", 3000, np.random.default_rng(7))[0]
    ys, fitter = decay(T, *true.T[..., None]), tf.Fitter(decay, T)
    one, two = (fitter.fit_many(ys, (1, 1, 0), shared="tau", threads=threads) for threads in (1, 2))
    assert (
        one.ok.all()
        and np.allclose(one.values, true, 1e-10)
        and np.array_equal(one.covariance, two.covariance)
    )


@pytest.mark.parametrize("noise", ["estimated", "huber"])
def test_dask_reduces_over_its_chunks(noise):
    ys = stack(noise, 12, np.random.default_rng(8))[1].reshape(3, 4, 24)
    ys[1, 1] = np.nan
    data, options = xr.DataArray(ys, {"t": T}, ("y", "x", "t")), NOISES[noise][0] | {"shared": "tau"}
    start = {"a": xr.DataArray([0.5, 0.6, 0.7], dims="y"), "c": 0}
    eager, lazy = (
        tf.adapters.fit_stack(decay, each, "t", start, **options)
        for each in (data, data.chunk(y=2, x=3, t=12))
    )
    assert lazy.value.chunks and lazy.ok.sum() == eager.ok.sum() == 11
    assert abs((lazy.value - eager.value) / eager.error).max() < 1e-2 and np.allclose(
        lazy.error, eager.error, 1e-2
    )


def rise(t, b, tau, c):
    return c + b * (1 - np.exp(-t / tau))


def test_unlike_curves_agree_with_iminuit():
    rng, s = np.random.default_rng(9), np.linspace(0, 8, 17)
    u, k = draw("normal", decay(T, 0.6, 1.5, 0.15), rng), draw("binomial", rise(s, 0.5, 1.5, 0.2), rng)
    curves = [tf.Curve(decay, T, u, sigma=0.01), tf.Curve(rise, s, k, noise="binomial", trials=1000)]
    result = tf.fit_joint(curves, {"b": 0.3, "c": [0, 0.1]}, separate=("c",), priors={"tau": (1.4, 0.1)})

    def total(a, tau, c0, b, c1):
        return (
            cost("normal", u, decay(T, a, tau, c0))
            + cost("binomial", k, rise(s, b, tau, c1))
            + ((tau - 1.4) / 0.1) ** 2
        )

    peer = Minuit(total, 0.6, 1.5, 0.15, 0.5, 0.2)
    peer.tol, peer.strategy = 1e-6, 2
    peer.migrad().hesse()
    assert result.names == ("a", "tau", "c[0]", "b", "c[1]") and result.dof == 24 + 17 - 5 + 1
    assert abs((result.values - peer.values) / peer.errors).max() < 1e-2 and np.allclose(
        result.errors, peer.errors, 1e-2, 0
    )
    assert np.allclose(result.correlation, peer.covariance.correlation(), atol=1e-2) and tf.verify(result)
    way = np.array([0, 0, -1, 0, 1])
    assert result.derive(lambda c: c[1] - c[0]).error == pytest.approx(
        np.sqrt(way @ peer.covariance @ way), 1e-2
    )
    assert (
        result["c"].value[1] == result.curves[1]["c"].value
        and result.curves[1].plot()
        and 0 < result.p_value < 1
    )
    assert tf.fit_joint(curves, result, separate="c", priors=result)["tau"].error < result["tau"].error


def test_both_quadratures_from_their_guesses_each_with_its_own_noise():
    t, rng, model = np.linspace(0, 6, 60), np.random.default_rng(10), tf.models.damped_sine
    names = tf.Fitter(model, t).names
    for _ in range(30):
        true = dict(zip(names, [1.0] * 5, strict=True)) | {
            "frequency": rng.uniform(0.5, 3),
            "tau": 3,
            "phase": rng.uniform(-3, 3),
        }
        ys = (
            rng.normal(model(t, **true), 0.05),
            1000 * rng.normal(model(t, **true | {"phase": true["phase"] + np.pi / 2}), 0.2),
        )
        result = tf.fit_joint([tf.Curve(model, t, y) for y in ys], separate=set(names) - {"frequency", "tau"})
        assert abs(result["frequency"].value - true["frequency"]) < 5 * result["frequency"].error
    assert result.curves[1].noise == pytest.approx(200, 0.3) and tf.verify(result)


@pytest.mark.parametrize(
    ("second", "options", "message"),
    [
        ({}, {"separate": ("a", "tau", "c")}, "no free parameter in common"),
        ({}, {"separate": "offset"}, "separate names 'offset'"),
        ({}, {"fixed": {"b": 1}}, "fixed names 'b'"),
        ({"fixed": {"c": 0}}, {}, "c is one parameter, but is fixed at 0.0 and free"),
        ({"sigma": -1}, {}, "curve 1: sigma is -1"),
        ({}, {"start": (1, 1)}, "start has 2 values"),
    ],
)
def test_misuse_names_its_cause(second, options, message):
    with pytest.raises(ValueError, match=message):
        tf.fit_joint([tf.Curve(decay, T, T), tf.Curve(decay, T, T, **second)], **options)
