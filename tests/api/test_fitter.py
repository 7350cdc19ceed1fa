"""One solver behind every way of calling it, for as long as an instrument runs."""

import inspect
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numba import njit

import tightfit as tf
from decays import START, YS, T, Y, decay, same
from tightfit import Status
from tightfit.compiler import programs

OPTIONS = [
    {},
    {"noise": "poisson"},
    {"sigma": np.eye(40) + 0.5},
    {"fixed": {"c": 20}, "derivatives": "central"},
]


@pytest.mark.parametrize("options", OPTIONS)
def test_every_interface_gives_the_same_bits(options):
    fitter = tf.Fitter(decay, T, **options)
    kernel, state, out = fitter.kernel, fitter.new_state(), fitter.fit(Y, START)
    compiled = njit(lambda x, y, start, state: kernel(x, y, start, state) == Status.CONVERGED)
    batch = fitter.fit_many(YS, START)
    for y, each in zip(YS, batch, strict=True):
        expected = tf.fit(decay, T, y, START, **options)
        assert compiled(T, y, START, state)
        for result in (fitter.fit(y, START), fitter.fit(y, START, out=out), each, fitter.result(state)):
            assert same(result, expected)


@pytest.mark.parametrize("options", OPTIONS)
def test_threads_share_a_fitter_and_change_no_bit(options):
    fitter, ys = tf.Fitter(decay, T, **options), np.tile(YS, (200, 1))
    expected = fitter.fit_many(ys, START, threads=1)
    assert same(fitter.fit_many(ys, START, threads=3), expected)
    with ThreadPoolExecutor(4) as pool:
        assert (np.array(list(pool.map(lambda y: fitter.fit(y, START).values, ys))) == expected.values).all()


@pytest.mark.parametrize("sigma", [None, 0.3, 2, 1 + T / 7])
@pytest.mark.parametrize("options", [{}, {"scale_errors": True, "bounds": {"c": (0, 15)}}])
def test_plain_arrays_take_a_shortcut_to_the_result_that_lists_give(sigma, options):
    fitter = tf.Fitter(decay, T[:9], sigma=5.0 if sigma is not None else None, **options)
    for gain in (1.0, 2.0):
        x, y, model = T * gain, Y.copy(), lambda t, a, tau, c, *, k=gain: k * decay(t, a, tau, c)
        quick, general = (tf.fit(model, x, y, (99, 5, 9), sigma=sigma, **options) for y in (y, list(y)))
        x[:], y[:] = 0, 0  # the result has its own copies, though it is completed later
        assert str(quick) == str(general)
        assert same(quick, general)
        assert (quick.residuals == general.residuals).all()
    expected = tf.fit(decay, list(T), Y, START, sigma=sigma, **options)
    for out in (None, tf.fit(decay, T, YS[1], START)):
        result = fitter.fit(Y, tuple(START), x=T, sigma=sigma, out=out)
        assert same(result, expected)
        assert np.array_equal(result.p_value, expected.p_value, equal_nan=True)


def test_a_changed_option_or_a_nan_in_x_is_noticed():
    bounds = {"c": [0, 15]}
    assert tf.fit(decay, T, Y, START, bounds=bounds)["c"].value == 15
    bounds["c"][1] = 12
    assert tf.fit(decay, T, Y, START, bounds=bounds)["c"].value == 12
    fitter, x = tf.Fitter(decay, T), np.where(T == 39, np.nan, T)
    with pytest.raises(ValueError, match=r"x\[39\] is nan"):
        fitter.fit(Y, START, x=x, out=fitter.fit(Y, START))


def test_the_fit_method_pickles_and_keeps_no_references():
    fitter = tf.Fitter(decay, T)
    result = fitter.fit(Y, START)
    assert same(pickle.loads(pickle.dumps(fitter.fit))(Y, START), result)
    before = sys.getrefcount(result)
    for _ in range(5):
        assert fitter.fit(Y, START, out=result) is result
    assert sys.getrefcount(result) == before
    assert list(inspect.signature(fitter.fit).parameters) == [
        "y",
        "start",
        "x",
        "sigma",
        "trials",
        "read_variance",
        "fixed",
        "out",
    ]


def test_a_guess_that_numba_cannot_compile_runs_in_python():
    def guess(x, y, start):
        start[:] = np.nanmax(y) - np.nanmin(y), np.percentile(x, 25), np.nanmin(y)

    fitter = tf.Fitter(tf.models.with_guess(guess)(lambda t, a, tau, c: decay(t, a, tau, c)), T)
    assert fitter.fit(Y).values == pytest.approx(fitter.fit(Y, START).values, rel=1e-5)
    assert same(fitter.fit_many(YS)[0], fitter.fit(Y))
    with pytest.raises(TypeError, match="guess"):
        _ = fitter.kernel


def test_a_start_may_be_the_values_that_it_overwrites():
    fitter = tf.Fitter(decay, T)
    result = fitter.fit(Y, START)
    expected = fitter.fit(YS[1], result.values.copy())
    assert same(fitter.fit(YS[1], result.values, out=result), expected)


def test_a_bad_trace_is_a_status_and_the_next_is_unharmed():
    fitter = tf.Fitter(decay, T, noise="poisson")
    result = fitter.fit(Y, START)
    for bad in (np.nan, np.inf, -1):
        assert fitter.fit(np.where(T == 9, bad, Y), START, out=result).status == Status.INVALID_DATA
        assert "y[9]" in result.message
        assert (result.errors == np.inf).all()
    assert same(fitter.fit(Y, START, out=result), fitter.fit(Y, START))
    assert list(fitter.fit_many([Y, -Y, Y], START).ok) == [True, False, True]
    assert fitter.result(fitter.new_state()).status == Status.NOT_RUN
    assert fitter.fit_many(np.empty((0, 40)), START).values.shape == (0, 3)


def test_other_data_bounds_and_captured_numbers_compile_nothing():
    fitter = tf.Fitter(decay, T)
    scaled = lambda k: tf.fit(lambda t, a, tau, c: k * decay(t, a, tau, c), T, Y, START)
    once, before = scaled(1.0), len(programs._loaded)
    assert scaled(2.0)["a"].value == pytest.approx(once["a"].value / 2)
    assert same(fitter.fit(Y[:25], START, x=T[:25], sigma=2), tf.fit(decay, T[:25], Y[:25], START, sigma=2))
    assert tf.fit(decay, T, Y, START, bounds={"tau": (1, 6)}, fixed={"c": 20}).at_bound[1]
    assert len(programs._loaded) == before


def test_a_fitter_keeps_the_numbers_of_its_construction():
    gain = [1.0]
    fitter = tf.Fitter(lambda t, a, tau, c: gain[0] * decay(t, a, tau, c), T)
    expected, gain[0] = fitter.fit(Y, START), 5.0
    assert same(fitter.fit(Y, START), expected)
    assert same(pickle.loads(pickle.dumps(fitter)).fit(Y, START), expected)


@pytest.mark.parametrize(
    "model", [decay, "a*exp(-x/tau)+c", lambda t, a, tau, c: decay(t - t.min(), a, tau, c)]
)
def test_fitters_results_and_errors_pickle(model):
    fitter = tf.Fitter(model, T, sigma=1 + T, bounds={"c": (0, 15)})
    result = fitter.fit(Y, START)
    error = tf.FitError(fitter.fit(Y * np.nan, START))
    copies = pickle.loads(pickle.dumps([fitter, result, fitter.fit_many(YS, START), error]))
    for other in (
        copies[0].fit(Y, START),
        copies[1],
        copies[2][0],
        copies[0].fit(Y, START, out=copies[3].result),
    ):
        assert same(other, result)
        assert other.to_dict() == result.to_dict()


LONG = """
import signal, threading, numpy as np, tightfit as tf
signal.signal(signal.SIGINT, signal.default_int_handler)
x = np.linspace(1, 2, {points})
fitter = tf.Fitter(lambda x, a, b, c: a * x**b + c, x, max_evaluations=1e9, tolerance=0)
ys = np.tile(np.log(x), ({fits}, 1))  # the optimum is at the end of an endless valley
try:
    print(flush=True)
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()  # Windows cannot send it to a child
    while True:
        {call}
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.parametrize(
    ("points", "fits", "call"),
    [(2_000_000, 1, "fitter.fit(ys[0])"), (100, 100_000, "fitter.fit_many(ys, threads=2)")],
)
def test_ctrl_c_ends_a_long_fit(points, fits, call):
    """Either call alone would take minutes."""
    script = LONG.format(points=points, fits=fits, call=call)
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        try:
            assert process.communicate(timeout=10)[0] == "interrupted\n"
        finally:
            process.kill()
