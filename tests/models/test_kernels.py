"""The guesses and canonical forms on their own, called from a user's `@njit` code."""

from functools import cache
from pkgutil import resolve_name

import numba
import numpy as np
import pytest

from ready_cases import MAKERS, draw
from tightfit import models

# One model for each kernel that differs in more than a constant.
NAMES = [
    name for name in MAKERS if name not in ("line", "pseudo_voigt", "peaks2", "peaks3_lorentzian_baseline1")
]


@cache
def compiled(path):
    routine = resolve_name(path)
    return numba.njit(lambda *arguments: routine(*arguments))


def guess(name, x, y, size):
    """The start, after a check that the guess filled it and wrote nothing around it."""
    memory = np.full(size + 16, 12345.0)
    compiled(models.by_name(name).guess)(np.ascontiguousarray(x), np.ascontiguousarray(y), memory[8:-8])
    assert (memory == 12345).tolist() == [True] * 8 + [False] * size + [True] * 8
    return memory[8:-8]


@pytest.mark.parametrize("name", NAMES)
def test_points_that_are_left_out_have_no_effect(name):
    x, y, truth, _ = draw(name, 1)
    out = np.random.default_rng(0).uniform(size=len(y)) < 0.1
    y[out] = np.nan
    start = guess(name, x, y, len(truth))
    assert np.isfinite(start).all()
    for nonsense in (np.nan, -1e300):
        x[..., out] = nonsense
        assert guess(name, x, y, len(truth)).tolist() == start.tolist()


@pytest.mark.parametrize("name", NAMES)
def test_a_guess_survives_any_data(name):
    x, y, truth, _ = draw(name, 1)
    rng = np.random.default_rng(0)
    awkward = [0.0, 1.0, -1.0, np.nan, np.inf, -np.inf, 1e308, -1e308, 5e-324, 1e-200]
    for count in [*range(20), 63, 300, 3000] * 10:
        pools = [rng.choice([*awkward, *rng.normal(size=10)], rng.integers(1, 12)) for _ in range(2)]
        xs = rng.choice(pools[0], (*x.shape[:-1], count))
        if rng.uniform() < 0.5:
            xs[...] = np.arange(count)
        guess(name, xs, rng.choice(pools[1], count).astype(y.dtype), len(truth))


@pytest.mark.parametrize("name", NAMES)
def test_a_flat_trace_gives_a_finite_start(name):
    x, y, truth, _ = draw(name, 1)
    x = (x - x.min()) / np.ptp(x) + 0.01
    assert np.isfinite(guess(name, x, np.ones_like(y), len(truth))).all()


@pytest.mark.parametrize("name", [name for name in MAKERS if models.by_name(name).canonical])
def test_the_canonical_form_is_the_same_curve_and_is_final(name):
    model, rng = models.by_name(name), np.random.default_rng(0)
    x, _, truth, _ = draw(name, 0)
    x = rng.uniform(-1, 1, (*x.shape[:-1], 20))
    for _ in range(200):
        before = rng.choice([-1, 1], len(truth)) * rng.uniform(0.5, 20, len(truth))
        after = before.copy()
        assert compiled(model.canonical)(after) == (after != before).any()
        assert model(x, *after) == pytest.approx(model(x, *before), abs=1e-10)
        final = after.copy()
        assert not compiled(model.canonical)(final)
        assert final.tolist() == after.tolist()


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("gaussian", (-1, -2, -3, -4), (-1, -2, 3, -4)),
        ("rabi", (1, 2, -3, -4, 5), (1, 2, 3, 4, 5)),
        ("spot", (1, 2, 3, -4, -5, 6), (1, 2, 3, 4, 5, 6)),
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
    assert compiled(models.by_name(name).canonical)(values)
    assert values == pytest.approx(expected)


@pytest.mark.parametrize("periods", [0.7, 300.3, 7000.6, 24_900.2])
def test_a_long_trace_is_searched_up_to_the_nyquist_frequency(periods):
    x = np.linspace(0, 1, 50_000)
    y = models.sine(x, 1, periods, 1, 0) + np.random.default_rng(0).standard_normal(len(x))
    assert guess("sine", x, y, 4)[1] == pytest.approx(periods, abs=0.05)


def test_a_grid_with_gaps_keeps_its_own_nyquist_frequency():
    x = np.sort(np.random.default_rng(0).choice(400, 100, replace=False)).astype(float)
    assert guess("sine", x, models.sine(x, 1, 0.45, 1, 0), 4)[1] == pytest.approx(0.45, abs=2e-4)


def test_a_narrow_line_is_found_in_a_long_trace():
    x = np.arange(100_000.0)
    y = models.gaussian(x, -1, 61_803, 3, 0) + 0.1 * np.random.default_rng(0).standard_normal(len(x))
    assert guess("gaussian", x, y, 4)[:3] == pytest.approx([-1, 61_803, 3], abs=1)


def test_a_small_spot_is_found_in_a_large_image():
    xy = np.indices((300, 300), float).reshape(2, -1)
    y = models.spot(xy, 1, 201, 77, 1.5, 2, 0) + 0.1 * np.random.default_rng(0).standard_normal(300 * 300)
    assert guess("spot", xy, y, 6)[:5] == pytest.approx([1, 201, 77, 1.5, 2], abs=0.8)
