"""Joint fits of maps and sets in which some curves are masked, dark, dead, short or nearly empty."""

import numpy as np
import pytest
import xarray as xr

import tightfit as tf
from noises import T, decay
from tightfit.adapters import fit_stack

START, OWN = (1, 1, 0), ("a", "c")


def decays(count, seed=0):
    return np.random.default_rng(seed).normal(decay(T, 0.6, 1.5, 0.15), 0.01, (count, len(T)))


@pytest.mark.parametrize("blank", ["masked", "dark"])
@pytest.mark.parametrize("lit", [np.s_[:, 1:], np.s_[1:], np.s_[20:23, 5:9]], ids=["column", "row", "spot"])
def test_the_start_comes_from_curves_that_have_a_signal(blank, lit):
    x, model = np.linspace(0, 10, 80), tf.models.gaussian
    fitter = tf.Fitter(model, x, sigma=0.05)
    for seed in range(3):
        rng = np.random.default_rng(seed)
        ys = rng.normal(np.nan if blank == "masked" else 0.1, 0.05, (32, 32, 80))
        ys[lit] = rng.normal(model(x, 1, 6, 0.4, 0.1), 0.05, ys[lit].shape)
        results = fitter.fit_many(ys, shared=("center", "width"))
        assert results.ok[lit].all()
        assert results["center"].value[lit] == pytest.approx(6, abs=0.02)


def test_dask_looks_beyond_masked_and_empty_chunks():
    ys = np.full((200, len(T)), np.nan)
    ys[190:] = decays(10)
    data = xr.DataArray(ys, {"t": T}, ("k", "t"))
    eager, lazy = (
        fit_stack(tf.models.exponential, each, "t", shared="tau").compute()
        for each in (data, data.chunk(k=(10,) * 10 + (0,) + (10,) * 10))
    )
    assert eager.ok.sum() == lazy.ok.sum() == 10
    assert lazy.value[190:].values == pytest.approx(eager.value[190:].values, rel=1e-4)


@pytest.mark.parametrize("shared", [(), "tau"])
def test_a_bad_sigma_alone_in_its_chunk_is_a_status(shared):
    data = xr.DataArray(decays(11), {"t": T}, ("k", "t")).chunk(k=5)
    sigma = xr.DataArray([0.01] * 10 + [0.0], dims="k")
    found = fit_stack(decay, data, "t", START, sigma=sigma, shared=shared)
    assert found.status.values.tolist() == [tf.Status.CONVERGED] * 10 + [tf.Status.INVALID_DATA]


@pytest.mark.parametrize("options", [{}, {"loss": "huber"}, {"skip_nan": True}], ids=str)
@pytest.mark.parametrize(("dead", "level"), [(3, 0), (14, 0), (30, 1)])
def test_constant_curves_do_not_dilute_the_noise(options, dead, level):
    ys, fitter = decays(40), tf.Fitter(decay, T, **options)
    ys[:dead] = level
    ys[:, 1] *= np.nan if "skip_nan" in options else 1
    results, others = (
        fitter.fit_many(each, START, shared=np.array(["tau", "c"])) for each in (ys, ys[dead:])
    )
    assert results.ok.tolist() == [False] * dead + [True] * (40 - dead)
    assert "Give sigma" in results.message[0]
    assert results.errors[dead:] == pytest.approx(others.errors, rel=1e-3)


@pytest.mark.parametrize(
    "odd", [tf.Curve(decay, T, np.ones(len(T))), tf.Curve(decay, T[::6], decays(1)[0, ::6])]
)
def test_a_curve_that_cannot_show_its_noise_is_left_out(odd):
    good = [tf.Curve(decay, T, y) for y in decays(2, seed=1)]
    joint, others = (tf.fit_joint(each, START, separate=OWN) for each in ([*good, odd], good))
    assert joint.message.endswith("Left out: curve 2.")
    assert "Give sigma" in joint.curves[2].message
    assert joint["tau"] == pytest.approx(others["tau"], rel=1e-3)
    ratio = lambda a: a[0] / a[1]
    assert joint.derive(ratio) == pytest.approx(others.derive(ratio), rel=1e-3)
    assert joint.derive(lambda a: a[0] + a[2]).error == np.inf


def test_errors_allow_for_weights_from_estimated_noise():
    pulls = []
    for seed in range(400):
        curves = [tf.Curve(decay, T[::2], y[::2]) for y in decays(8, seed)]
        joint = tf.fit_joint(curves, START, separate=OWN)
        pulls.append((joint["tau"].value - 1.5) / joint["tau"].error)
    assert 0.9 < np.std(pulls) < 1.1
    assert tf.verify(joint)


@pytest.mark.parametrize("shared", ["tau", ("tau", "c")])
def test_counts_with_no_background(shared):
    ys = np.random.default_rng(0).poisson(decay(T, 20, 0.7, 0), (40, len(T)))
    fitter = tf.Fitter(decay, T, noise="poisson", bounds={"c": (0, None)})
    results = fitter.fit_many(ys, (20, 1, 0.5), shared=shared)
    assert results.ok.all()
    assert tf.verify(results)


def test_with_few_counts_a_curve_has_the_errors_of_its_own_fit():
    """One of them has empty bins whose weights are capped, which the reference does not do."""
    ys = np.random.default_rng(0).poisson(decay(T, 5, 0.7, 0.2), (40, len(T)))
    fitter = tf.Fitter(decay, T, noise="poisson", bounds={"c": (0, None)})
    results = fitter.fit_many(ys, (5, 1, 0.5), shared="tau")
    alone = fitter.fit_many(ys, (5, 1, 0.5), fixed={"tau": results[0]["tau"].value})
    assert results.ok.all() and alone.ok.all()
    C = results.covariance
    assert np.sqrt(C[:, 2, 2] - C[:, 2, 1] ** 2 / C[:, 1, 1]) == pytest.approx(alone["c"].error, rel=0.01)


@pytest.mark.parametrize("loss", ["huber", "cauchy"])
@pytest.mark.parametrize("sigma", [0.01, None])
def test_a_robust_loss_with_a_prior_for_each_curve(loss, sigma):
    ys = decays(7) + 0.3 * (np.random.default_rng(1).random((7, len(T))) < 0.06)
    fitter = tf.Fitter(decay, T, sigma=sigma, loss=loss, priors={"c": (0.15, 0.001)})
    results = fitter.fit_many(ys, START, shared="tau")
    assert results.ok.all()
    assert tf.verify(results)


def test_a_part_of_a_batch_is_not_verified_alone():
    results = tf.Fitter(decay, T).fit_many(decays(6), START, shared="tau")
    assert tf.verify(results[:])
    with pytest.raises(ValueError, match="verify the whole"):
        tf.verify(results[:3])


def test_out_takes_only_the_result_of_a_single_fit(tmp_path):
    ys, fitter, start = decays(2), tf.Fitter(decay, T), np.array(START, float)
    fitter.fit(ys[0], start).save(tmp_path / "fit.json")
    joint = tf.fit_joint([tf.Curve(decay, T, y) for y in ys], START, separate=OWN)
    batches = [fitter.fit_many(ys[:1], start, shared=shared) for shared in ((), "tau")]
    for out in tf.load(tmp_path / "fit.json"), joint, joint.curves[0], *batches:
        before = out.values.copy()
        for fit in lambda y, out: fitter.fit(y, start, out=out), fitter.track(start).update:
            with pytest.raises(ValueError, match="out must be the result of a single fit"):
                fit(ys[1], out=out)
        assert np.array_equal(out.values, before)
    assert fitter.fit(ys[1], start, out=joint.curves[0].copy()).ok
