"""What changes from trace to trace."""

import tracemalloc

import numpy as np
import pytest
import xarray as xr

import tightfit as tf
from decays import same
from noises import KINDS, NOISES, READ, T, assert_covers, decay, draw, truth

OWN = {
    "normal": ("sigma", 0.01),
    "huber": ("sigma", 0.01),
    "binomial": ("trials", 1000),
    "camera": ("read_variance", 2),
}


@pytest.mark.parametrize(
    ("noise", "kind"), [*((noise, "traced") for noise in OWN), ("normal", "pointwise"), ("normal", "python")]
)
@pytest.mark.parametrize("width", [1, 24])
def test_each_curve_gets_the_fit_of_its_own_fitter(noise, kind, width):
    rng, true, (name, size) = np.random.default_rng(0), truth(noise), OWN[noise]
    xs, offsets = T * rng.uniform(0.9, 1.1, (2, 3, 1)), true[2] * rng.uniform(0.9, 1.1, (2, 3))
    ys, each = draw(noise, decay(xs, *true), rng), size * rng.integers(1, 3, (2, 3, width))
    options = NOISES[noise][0] | {"bounds": {"tau": (0.1, 1.5)}}
    fitter = tf.Fitter(KINDS[kind], T, **options)
    results = fitter.fit_many(ys, true, x=xs, fixed={"c": offsets}, **{name: each})
    assert results.ok.all()
    for k in np.ndindex(2, 3):
        own = {"fixed": {"c": offsets[k]}, name: each[k] * 1.0 if width > 1 else each[k].item()}
        alone, one = (
            tf.Fitter(KINDS[kind], xs[k], **options | own).fit(ys[k], true),
            fitter.fit(ys[k], true, x=xs[k], **own),
        )
        assert same(results[k], alone) and same(one, alone) and "fixed" in str(one)
    assert tf.verify(one) and tf.verify(results[k], y=ys[k], x=xs[k], **{name: own[name]})
    with pytest.raises(ValueError, match=f"had its own x and {name}"):
        results[k].with_data(ys[k])


@pytest.mark.parametrize("model", [decay, KINDS["python"], tf.models.exponential])
def test_one_bad_pixel_is_that_pixels_status(model):
    true = truth("normal")
    ys, sigmas, xs = (
        draw("normal", np.tile(decay(T, *true), (7, 1)), np.random.default_rng(1)),
        np.full((7, 24), 0.01),
        np.tile(T, (7, 1)),
    )
    taus, offsets = np.ones(7), np.full(7, 0.15)
    sigmas[1, 3], sigmas[2], taus[3], taus[4], offsets[5], xs[6, 2] = 0, np.nan, np.nan, -1, np.inf, np.nan
    names = tf.Fitter(model, T).names
    results = tf.Fitter(model, T, bounds={"tau": (0, 9)}).fit_many(
        ys, {"tau": taus}, sigma=sigmas, x=xs, fixed={names[2]: offsets}
    )
    assert (
        results.ok.tolist() == [True] + [False] * 6 and (results.status[1:6] == tf.Status.INVALID_DATA).all()
    )
    assert "sigma is not positive" in results.message[1] and "start or a fixed value" in results.message[3]


def test_a_guess_is_told_each_curves_fixed_value():
    x, rng = np.linspace(0, 10, 100), np.random.default_rng(2)
    ys = rng.normal(tf.models.peaks(2)(x, 1.2, 3, 0.3, 1, 7, 0.3, 0), 0.02, (2, 100))
    results = tf.Fitter(tf.models.gaussian, x, sigma=0.1).fit_many(ys, fixed={"center": [3, 7]})
    assert results.ok.all() and results["amplitude"].value == pytest.approx([1.1, 0.9], abs=0.2)


def test_a_result_is_a_start():
    y = draw("normal", decay(T, *truth("normal")), np.random.default_rng(3))
    first, fitter = tf.fit(decay, T, y, (1, 1, 0)), tf.Fitter(decay, T)
    assert fitter.fit(y, first).evaluations <= 3 and (fitter.fit_many([y, y], first).evaluations <= 3).all()
    assert tf.fit("c + a*exp(-x/tau)", T, y, first).evaluations <= 3
    with pytest.raises(ValueError, match="start is a result for a, tau, c"):
        tf.fit("k*x", T, y, first)


@pytest.mark.parametrize("dtype", ["uint16", "float32", ">i4"])
def test_other_types_are_read_a_chunk_at_a_time(dtype):
    true, fitter = truth("poisson"), tf.Fitter(decay, np.linspace(0, 5, 400))
    ys = np.random.default_rng(4).poisson(decay(np.linspace(0, 5, 400), *true), (2000, 400)).astype(dtype)
    tracemalloc.start()
    results = fitter.fit_many(ys, true, threads=2)
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (
        results.ok.all() and same(results, fitter.fit_many(ys.astype(float), true)) and most < ys.size * 8 / 4
    )


def test_a_sigma_that_could_be_either_is_refused():
    fitter, ys = tf.Fitter(decay, T), np.tile(decay(T, 1, 1, 0), (24, 1))
    with pytest.raises(ValueError, match="for each point or for each curve"):
        fitter.fit_many(ys, sigma=T + 1)
    assert np.ptp(fitter.fit_many(ys, sigma=(T + 1)[None]).errors, axis=0).max() == 0
    assert np.ptp(fitter.fit_many(ys, sigma=(T + 1)[:, None]).errors, axis=0).min() > 0


def test_a_dim_camera_with_negative_counts_has_true_errors():
    rng, true = np.random.default_rng(5), np.array([30, 1.5, 0.3])
    ys = draw("camera", np.tile(decay(T * 2, *true), (8000, 1)), rng)
    fitter = tf.Fitter(decay, T * 2, noise="poisson", read_variance=READ)
    results = fitter.fit_many(ys, true)
    assert (ys < -READ).any() and results.ok.all() and tf.verify(fitter.fit(ys[0], true))
    assert_covers(results.values, results.errors, true)


@pytest.mark.parametrize("lazy", [False, True])
def test_a_labelled_stack_takes_them_all(lazy):
    rng, true = np.random.default_rng(6), truth("binomial")
    xs, trials, offsets = (
        T * rng.uniform(0.9, 1.1, (6, 1)),
        rng.integers(1000, 1100, 6),
        np.linspace(0.14, 0.16, 6),
    )
    ys = draw("binomial", decay(xs, *true), rng)
    data = xr.DataArray(ys.T, {"time": (("t", "row"), xs.T)}, ("t", "row"))
    each = {"trials": xr.DataArray(trials, dims="row"), "fixed": {"c": xr.DataArray(offsets, dims="row")}}
    found = tf.adapters.fit_stack(
        decay, data.chunk(row=4) if lazy else data, "t", true, x="time", noise="binomial", **each
    )
    wanted = tf.Fitter(decay, T, noise="binomial", trials=1).fit_many(
        ys, true, x=xs, trials=trials, fixed={"c": offsets}
    )
    assert wanted.ok.all() and np.array_equal(found.value, wanted.values)


@pytest.mark.parametrize(
    "function",
    [
        lambda a, tau: a * tau,
        lambda a, tau: np.array([a / tau, tau]),
        lambda a, tau: a * np.exp(-T / tau),
        lambda a, c: max(a, c),
        lambda a, tau: a / np.mean(tau),
        lambda a, tau: a * np.exp(1j * tau),
    ],
)
def test_derive_on_a_batch_gives_each_fits_own_answer(function):
    ys = draw("normal", np.tile(decay(T, *truth("normal")), (4, 6, 1)), np.random.default_rng(7))
    ys[1, 2] = np.nan
    results = tf.Fitter(decay, T).fit_many(ys, (1, 1, 0))
    value, error = results.derive(function)
    for k in np.ndindex(4, 6):
        assert np.allclose([value[k], error[k]], results[k].derive(function), 1e-6, 0)


def test_derive_on_a_batch_calls_its_function_for_all_fits_at_once():
    calls, ys = [], draw("normal", np.tile(decay(T, *truth("normal")), (2000, 1)), np.random.default_rng(8))
    tf.Fitter(decay, T).fit_many(ys, (1, 1, 0)).derive(lambda a, tau: calls.append(1) or a / tau)
    assert len(calls) < 300
