"""The guesses and canonical forms on their own."""

import ctypes

import numpy as np
import pytest

import tightfit as tf
from ready_cases import TESTED, draw, model_of
from tightfit import models
from tightfit.analysis import profiles
from tightfit.compiler.programs import c_function
from tightfit.compiler.recipe import Recipe
from tightfit.compiler.routines import Routine
from tightfit.jit.records import Record


def guess(name, x, y):
    return tf.Fitter(model_of(name), x, skip_nan=True, max_evaluations=1).fit(y)._record["start"].copy()


def canonical(model, values):
    address = Routine("canonical", model.canonical, Recipe(len(values)), 0).address()
    return bool(c_function(address, ctypes.c_void_p, returns=ctypes.c_uint8)(values.ctypes.data) & 1)


@pytest.mark.parametrize("name", TESTED)
def test_points_that_are_left_out_have_no_effect(name):
    x, y, _, _ = draw(name, 1)
    out = np.random.default_rng(0).uniform(size=len(y)) < 0.1
    y[out] = np.nan
    start = guess(name, x, y)
    for nonsense in (np.nan, -1e300):
        x[..., out] = nonsense
        assert guess(name, x, y).tolist() == start.tolist()


@pytest.mark.parametrize("name", TESTED)
def test_any_data_give_a_finite_start(name):
    x, y, _, _ = draw(name, 1)
    rng = np.random.default_rng(0)
    awkward = [0.0, 1.0, -1.0, 1e308, -1e308, 5e-324, 1e-200]
    for count in [*range(2, 20), 63, 300, 3000] * 4:
        pools = [rng.choice([*awkward, *rng.normal(size=10)], rng.integers(1, 12)) for _ in range(2)]
        xs = rng.choice(pools[0], (*x.shape[:-1], count))
        if rng.uniform() < 0.5:
            xs[...] = np.arange(count)
        ys = rng.choice([*pools[1], *rng.choice([np.nan, np.inf, 0, 0], 1)], count).astype(y.dtype)
        assert np.isfinite(guess(name, xs, ys)).all()


@pytest.mark.parametrize("name", [name for name in TESTED if model_of(name).canonical])
def test_the_canonical_form_is_the_same_curve_and_is_final(name):
    model, rng = model_of(name), np.random.default_rng(0)
    x, _, truth, _ = draw(name, 0)
    x = rng.uniform(-1, 1, (*x.shape[:-1], 20))
    for _ in range(200):
        before = rng.choice([-1, 1], len(truth)) * rng.uniform(0.5, 20, len(truth))
        after = before.copy()
        assert canonical(model, after) == (after != before).any()
        assert model(x, *after) == pytest.approx(model(x, *before), abs=1e-10)
        final = after.copy()
        assert not canonical(model, final)
        assert final.tolist() == after.tolist()


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("gaussian", (-1, -2, -3, -4), (-1, -2, 3, -4)),
        ("rabi", (1, 2, -3, -4, 5), (1, 2, 3, 4, 5)),
        ("spot", (1, 2, 3, -4, -5, 6), (1, 2, 3, 4, 5, 6)),
        ("fano", (-1, 2, -3, 2, 5), (4, 2, 3, 0.5, 0)),
        ("rotated_spot", (1, 2, 3, 4, -5, 2, 6), (1, 2, 3, 5, 4, 2 - np.pi / 2, 6)),
        ("step", (1, 2, -3, 4), (-1, 2, 3, 5)),
        ("sine", (-1, 2, 1, 0), (1, 2, 1 - np.pi, 0)),
        ("sine", (1, 2, -np.pi, 0), (1, 2, np.pi, 0)),
        ("damped_sine", (1, -2, 7, 0, -1), (1, 2, 3 * np.pi - 7, 0, -1)),
        ("double_exponential", (1, 5, 2, 3, 0), (2, 3, 1, 5, 0)),
        ("peaks3_baseline2", (1, 9, 1, 2, 8, -2, 3, 7, 3, 0, -1, -2), (3, 7, 3, 2, 8, 2, 1, 9, 1, 0, -1, -2)),
    ],
)
def test_the_canonical_form(name, values, expected):
    values = np.array(values, float)
    assert canonical(model_of(name), values)
    assert values == pytest.approx(expected)


@pytest.mark.parametrize("periods", [0.7, 300.3, 7000.6, 24_900.2])
def test_a_long_trace_is_searched_up_to_the_nyquist_frequency(periods):
    x = np.linspace(0, 1, 50_000)
    y = models.sine(x, 1, periods, 1, 0) + np.random.default_rng(0).standard_normal(len(x))
    assert guess("sine", x, y)[1] == pytest.approx(periods, abs=0.05)


def test_a_grid_with_gaps_keeps_its_own_nyquist_frequency():
    x = np.sort(np.random.default_rng(0).choice(400, 100, replace=False)).astype(float)
    assert guess("sine", x, models.sine(x, 1, 0.45, 1, 0))[1] == pytest.approx(0.45, abs=2e-4)


def test_a_narrow_line_is_found_in_a_long_trace():
    x = np.arange(100_000.0)
    y = models.gaussian(x, -1, 61_803, 3, 0) + 0.1 * np.random.default_rng(0).standard_normal(len(x))
    assert guess("gaussian", x, y)[:3] == pytest.approx([-1, 61_803, 3], abs=1)


def test_a_small_spot_is_found_in_a_large_image():
    xy = np.indices((300, 300), float).reshape(2, -1)
    y = models.spot(xy, 1, 201, 77, 1.5, 2, 0) + 0.1 * np.random.default_rng(0).standard_normal(300 * 300)
    assert guess("spot", xy, y)[:5] == pytest.approx([1, 201, 77, 1.5, 2], abs=0.8)


def test_no_two_records_share_a_name():
    """Kernels are linked to their fields by name."""
    assert profiles.Profile
    names = [record.__name__ for record in Record.__subclasses__()]
    assert len(set(names)) == len(names)
