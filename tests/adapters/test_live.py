"""In a real RunEngine, with ophyd's simulated devices."""

import numpy as np
import pandas as pd
import pytest
from bluesky import RunEngine
from bluesky.callbacks import LiveFit
from bluesky.callbacks.mpl_plotting import LiveFitPlot
from bluesky.plans import grid_scan, scan
from lmfit import Model, Parameter
from matplotlib.figure import Figure
from ophyd.sim import Syn2DGauss, SynAxis, SynGauss

import tightfit as tf
from tightfit.adapters import LiveModel

pytestmark = pytest.mark.filterwarnings("ignore:LiveFitPlot cannot update")


def peak(position, amplitude, center, width, offset):
    return amplitude * np.exp(-(((position - center) / width) ** 2) / 2) + offset


@pytest.fixture(scope="module")
def engine():
    return RunEngine(context_managers=[])


def run(engine, *callbacks):
    motor, noise = SynAxis(name="motor"), {"noise_multiplier": 0.1, "random_state": np.random.RandomState(0)}
    detector = SynGauss("det", motor, "motor", center=501, Imax=7, sigma=0.8, noise="uniform", **noise)
    engine(scan([detector], motor, 496, 504, 25), list(callbacks))


@pytest.mark.parametrize("update_every", [1, None])
def test_a_scan_needs_no_start(engine, update_every):
    live = LiveFit(LiveModel(tf.models.gaussian), "det", {"x": "motor"}, update_every=update_every)
    run(engine, live)
    direct = tf.fit(tf.models.gaussian, live.independent_vars_data["x"], live.ydata)
    assert live.result.success
    assert live.result.values == dict(zip(direct.names, direct.values, strict=True))
    assert live.result.params["center"].stderr == direct["center"].error
    assert abs(live.result.values["center"] - 501) < 4 * direct["center"].error < 0.05
    assert live.result.fit_report() == str(direct)


def test_a_failed_fit_does_not_stop_the_scan(engine):
    live, seen = LiveFit(LiveModel(peak), "det", {"position": "motor"}), []
    run(engine, live, lambda name, document: seen.append((name, document.get("exit_status"))))
    assert seen[-1] == ("stop", "success")
    assert len(live.ydata) == 25
    assert not live.result.success
    assert "Start closer" in live.result.message


def test_guesses_may_be_lmfit_parameters(engine):
    guess = {"center": 500, "width": Parameter("w", 0.5, max=0.7), "offset": Parameter("c", 0.1, vary=False)}
    live = LiveFit(LiveModel(peak, start=(5, 0, 1, 0), sigma=0.06), "det", {"position": "motor"}, guess)
    run(engine, live)
    assert live.result.init_values == {"amplitude": 5, "center": 500, "width": 0.5, "offset": 0.1}
    assert (live.result.values["width"], live.result.values["offset"]) == (0.7, 0.1)


def test_the_plot_shows_the_fit_and_the_guess(engine):
    live = LiveFit(LiveModel(tf.models.gaussian), "det", {"x": "motor"})
    plot = LiveFitPlot(live, ax=Figure().subplots(), use_teleporter=False)
    run(engine, plot)
    for line, values in [
        (plot.current_line, live.result.values),
        (plot.init_guess_line, live.result.init_values),
    ]:
        np.testing.assert_allclose(line.get_ydata(), peak(line.get_xdata(), **values))
    assert live.result.init_values != live.result.values
    np.testing.assert_array_equal(live.result.eval(x=plot.x_data, **live.result.values), plot.y_data)
    np.testing.assert_array_equal(live.result.eval(x=plot.x_data), live.result.result.curve(plot.x_data))


@pytest.mark.parametrize(
    "model",
    [
        lambda x, y, a, x0, y0, s: a * np.exp(-((x - x0) ** 2 + (y - y0) ** 2) / (2 * s**2)),
        "a*exp(-((x-x0)^2 + (y-y0)^2)/(2*s^2))",
    ],
)
def test_two_motors(engine, model):
    first, second = SynAxis(name="first"), SynAxis(name="second")
    detector = Syn2DGauss("det", first, "first", second, "second", center=(0.5, -0.3), Imax=3)
    live = LiveFit(LiveModel(model, ["x", "y"]), "det", {"y": "second", "x": "first"}, update_every=5)
    engine(grid_scan([detector], first, -2, 2, 5, second, -2, 2, 5), live)
    assert live.result.values == pytest.approx({"a": 3, "x0": 0.5, "y0": -0.3, "s": 1})


def test_misuse_is_found_before_the_scan():
    with pytest.raises(ValueError, match="fixed names 'hight'"):
        LiveModel(peak, fixed={"hight": 1})
    with pytest.raises(ValueError, match="'center' is both"):
        LiveModel(peak, "center")
    with pytest.raises(ValueError, match="sigma must be one number"):
        LiveModel(peak, sigma=np.ones(64))
    with pytest.raises(ValueError, match="start names 'centre'"):
        LiveModel(peak, start={"centre": 1})


def test_a_start_goes_by_name_and_the_result_has_lmfits_numbers():
    x = np.linspace(-4, 4, 21)
    y = peak(x, 5, 0.5, 1, 2) + 0.05 * np.sin(99 * x)
    start = {"offset": 1.5, "width": 1.2, "center": 0.1, "amplitude": 4}
    found = LiveModel(peak, start=pd.Series(start)).fit(y.tolist(), position=x.tolist())
    expected = Model(peak).fit(y, position=x, **start)
    assert found.init_values == start
    for name in ("chisqr", "redchi", "best_fit"):
        assert getattr(found, name) == pytest.approx(getattr(expected, name), rel=1e-5)


def test_eval_takes_any_shape_and_only_known_names():
    line, plane = LiveModel("a*x+b"), LiveModel("a*x+b*y", ["x", "y"])
    assert line.eval(x=2, a=3, b=1) == 7
    assert line.eval(x=[[0, 1], [2, 3]], a=3, b=1).tolist() == [[1, 4], [7, 10]]
    assert plane.eval(x=[0, 1], y=2, a=3, b=1).tolist() == [2, 5]
    with pytest.raises(ValueError, match="eval names 'B'"):
        line.eval(x=2, a=3, b=1, B=2)


def test_a_parameter_keeps_the_models_bounds():
    x = np.linspace(-4, 4, 21)
    y, model = peak(x, 5, 0.5, 1, 2), LiveModel(peak, bounds={"width": (0.1, 0.8), "offset": (2.5, None)})
    found = model.fit(y, position=x, width=Parameter("w", 0.5), offset=Parameter("c", 3, min=0, max=9))
    assert found.values["offset"] == 2.5
    assert found.values["width"] <= 0.8
    found = model.fit(y, position=x, width=Parameter("w", 0.5, max=0.6), offset=3, center=Parameter("m"))
    assert found.values["width"] == 0.6


@pytest.mark.parametrize("sigma", [None, 0.05])
def test_the_errors_and_residuals_are_lmfits(sigma):
    x = np.linspace(-4, 4, 21)
    y = np.where(x == 0, np.nan, peak(x, 5, 0.5, 1, 2) + 0.05 * np.sin(99 * x))
    start = {"offset": Parameter("offset", 2, vary=False), "width": 1.2, "center": 0.1, "amplitude": 4}
    found = LiveModel(peak, sigma=sigma).fit(y, position=x, **start)
    options = {"weights": np.full(21, 1 / (sigma or 1)), "scale_covar": not sigma, "nan_policy": "omit"}
    expected = Model(peak).fit(y, position=x, **start, **options)
    np.testing.assert_allclose(found.covar, expected.covar, rtol=1e-3, atol=1e-9)
    np.testing.assert_allclose(found.residual * (sigma or 1), expected.residual * (sigma or 1), atol=1e-5)
    assert (found.errorbars, found.nfev) == (True, found.result.evaluations)
    failed = LiveModel(peak).fit(y[:2], position=x[:2])
    assert (failed.errorbars, failed.covar) == (False, None)
