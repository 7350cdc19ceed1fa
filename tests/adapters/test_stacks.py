import dask.array as da
import numpy as np
import psutil
import pytest
import xarray as xr
from dask.callbacks import Callback
from distributed import Client, LocalCluster, get_worker

import tightfit as tf
from tightfit.adapters import fit_stack

decay = tf.models.exponential
T = np.linspace(0, 5, 64)


@pytest.fixture
def stack():
    taus = np.linspace(0.5, 2, 12).reshape(3, 4, 1)
    ys = decay(T, 5, taus, 0.5) + np.random.default_rng(0).normal(0, 0.05, (3, 4, 64))
    coords = {"qubit": ["a", "b", "c"], "bias": ("bias", np.arange(4) / 10, {"units": "V"}), "time": T}
    return xr.DataArray(ys, coords, ("qubit", "bias", "time"), attrs={"units": "A"})


def test_results_are_labelled(stack):
    found = fit_stack(decay, stack.transpose("time", ...), "time", sigma=0.05)
    one, direct = found.sel(qubit="b", bias=0.2), tf.fit(decay, T, stack[1, 2], sigma=0.05)
    assert found.value.dims == ("qubit", "bias", "parameter")
    assert (one.value.sel(parameter="tau"), one.error.sel(parameter="tau")) == direct["tau"]
    for name in ("covariance", "at_bound", "chi_square", "dof", "p_value", "evaluations", "status", "ok"):
        np.testing.assert_array_equal(one[name], getattr(direct, name))
    assert (found.bias.attrs, found.value.attrs) == ({"units": "V"}, {})
    assert found.status.flag_meanings.split()[1] == "CONVERGED"
    xr.testing.assert_equal(fit_stack(decay, stack[1, 2], "time", sigma=0.05), one)


@pytest.mark.parametrize("chunks", [{"qubit": 1, "bias": 3}, {"time": 10}])
def test_chunks_are_lazy_and_change_nothing(stack, chunks):
    tasks = []
    with Callback(pretask=lambda key, *_: tasks.append(key)):
        found = fit_stack(decay, stack.chunk(chunks), "time")
        assert not tasks
        xr.testing.assert_identical(found.compute(), fit_stack(decay, stack, "time"))
        assert tasks


def test_a_bad_curve_fails_alone(stack):
    stack[0, 1, 7] = np.nan
    found = fit_stack(decay, stack, "time", skip_nan=False)
    assert found.status[0, 1] == tf.Status.INVALID_DATA
    assert found.ok.sum() == 11


def test_padding_is_left_out(stack):
    curves = [stack[0, 0], stack[0, 1, :40], stack[0, 2, :0]]
    found = fit_stack(
        decay, xr.concat(curves, "bias", join="outer", coords="different", compat="equals"), "time"
    )
    assert found.status.values.tolist() == [tf.Status.CONVERGED] * 2 + [tf.Status.TOO_FEW_POINTS]
    assert found.dof[1] == 37
    np.testing.assert_allclose(found.value[1], tf.fit(decay, T[:40], curves[1]).values, rtol=1e-5)


def test_starts_go_by_label(stack):
    def starts(start):
        found = fit_stack("a*exp(-x/tau)+c", stack.chunk(bias=2), "time", start, max_evaluations=1)
        return found.value.compute()

    by_bias = starts({"tau": stack.bias + 1, "a": 4})
    assert by_bias[2, 3].values.tolist() == [4, 1.3, 1]
    xr.testing.assert_equal(starts(by_bias.T.isel(parameter=[2, 0, 1])), by_bias)
    xr.testing.assert_equal(starts(xr.Dataset({"value": by_bias})), by_bias)
    assert (starts((4, 2, 0)) == [4, 2, 0]).all()


@pytest.mark.parametrize("dims", [("time",), ("bias",), ("time", "qubit", "bias")])
def test_sigma_goes_by_label(stack, dims):
    sigma = 0.01 + abs(stack).mean([d for d in stack.dims if d not in dims]).transpose(*dims) / 50
    found = fit_stack(decay, stack.chunk(qubit=2), "time", sigma=sigma)
    direct = tf.fit(decay, T, stack[2, 1], sigma=sigma.broadcast_like(stack)[2, 1])
    np.testing.assert_array_equal(found.error[2, 1], direct.errors)


def test_images():
    grid = xr.Dataset(coords={"frame": [0.0, 1.0], "row": np.arange(5.0), "column": np.arange(7.0)})
    images = 2 * grid.row + grid.frame + 3 * grid.column
    found = fit_stack("a*x + b*y + c", images, ("column", "row"))
    np.testing.assert_allclose(found.value, [[3, 2, 0], [3, 2, 1]], atol=1e-12)


def test_another_x(stack):
    found = fit_stack(decay, stack, "time", x=stack.time * 1000)
    np.testing.assert_allclose(found.value, fit_stack(decay, stack, "time").value * [1, 1000, 1], rtol=1e-5)
    named = fit_stack(decay, stack.assign_coords(ms=stack.time * 1000), "time", x="ms")
    xr.testing.assert_equal(named, found)


@pytest.mark.parametrize("start", [None, {"tau": 1.5}, (400, 1, 0)])
def test_each_curve_with_its_own_sigma_is_the_single_fit(stack, start):
    stack = (100 * stack).astype(int)
    sigma = np.sqrt(stack).where(stack != stack[1, 2, 5])
    found = fit_stack(decay, stack, "time", start, sigma=sigma, skip_nan=True)
    for place in np.ndindex(3, 4):
        direct = tf.fit(decay, T, stack[place], start, sigma=sigma[place], skip_nan=True)
        np.testing.assert_array_equal(found.value[place], direct.values)
        assert (found.dof[place], found.p_value[place]) == (direct.dof, direct.p_value)


def test_misuse_is_found_before_computing(stack):
    stack = stack.chunk(qubit=1)
    for change, message in [
        ({"dim": "t"}, "dim is 't'"),
        ({"start": {"t": 1}}, "start names 't'"),
        ({"start": (1, 2)}, "start has 2 values"),
        ({"start": np.ones((3, 4, 3))}, "must be one start"),
        ({"start": {"tau": [1, 2, 3]}}, "must be a number, or a DataArray"),
        ({"start": {"tau": stack.time}}, "runs along 'time'"),
        ({"x": T[1:]}, "x has 63 points, but the curves along 'time' have 64"),
        ({"x": "ms"}, "no coordinate 'ms'"),
        ({"sigma_x": stack}, "sigma_x has the dimensions"),
        ({"sigma": stack.time[::-1] + 1}, "align"),
        ({"data": stack.rename(bias="value")}, "'value'; rename"),
        ({"data": stack.drop_vars("time")}, "no coordinate 'time'"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit_stack(**{"model": decay, "data": stack, "dim": "time"} | change)
    with pytest.raises(TypeError, match="DataArray"):
        fit_stack(decay, stack.data, "time")


def test_a_cluster_fits_a_stack_that_is_never_whole_in_memory(tmp_path):
    t, taus = np.linspace(0, 5, 4096), da.linspace(0.5, 2, 12_000, chunks=200)

    def measure(taus):
        get_worker().log_event("memory", [psutil.Process().pid, psutil.Process().memory_info().rss])
        ripple = 0.05 * (-1) ** np.arange(len(t))
        return 5 * np.exp(-t / taus[:, None]) + (0.5 + ripple)

    ys = taus.map_blocks(measure, new_axis=1, chunks=(200, len(t)), meta=np.empty((0, 0)))
    stack = xr.DataArray(ys, {"time": t}, ("shot", "time"))
    found = fit_stack(lambda t, a, tau, c: a * np.exp(-t / tau) + c, stack, "time", (4, 1, 0))
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, local_directory=tmp_path, **loopback) as cluster,
        Client(cluster) as client,
    ):
        found.isel(shot=slice(800)).compute()  # the workers import what they need
        before = len(client.get_events("memory"))
        found = found.compute()
        workers, memory = np.array([event for _, event in client.get_events("memory")[before:]]).T
    assert found.ok.all()
    np.testing.assert_allclose(found.value.sel(parameter="tau"), taus, rtol=1e-3)
    growth = [np.ptp(memory[workers == worker]) for worker in set(workers)]
    assert len(growth) == 2
    assert sum(growth) < stack.nbytes / 4
