"""Blocks in flight together, alone, whole or cut short: the sums are the same."""

import numpy as np
import pytest

import tightfit as tf
from tightfit.compiler import programs, recipe
from tightfit.fitting import code

MODELS = {
    "a peak with far tails": lambda x, a, b: a * np.exp(-((x * b) ** 2) / 2),
    "a power of zero": lambda x, a, b: a * (x * (x > 20)) ** b,
    "huge angles": lambda x, a, b: a * np.sin(2.0**40 * x) + b * np.cos(2.0**40 * x),
    "a quotient": lambda x, a, b: a / (b + x * x),
}


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
@pytest.mark.parametrize("derivatives", ["exact", "central"])
def test_every_length_gives_numpys_chi_square_and_the_same_bits_with_weights(model, derivatives):
    for count in range(1, 100):
        x, y = np.arange(count + 3.0), np.random.default_rng(count).normal(size=count + 3)
        options = {"derivatives": derivatives, "max_evaluations": 1, "check": False}
        plain = tf.fit(model, x, y, (2, 0.7), **options)
        assert plain.chi_square == pytest.approx(np.sum((y - model(x, 2, 0.7)) ** 2), rel=1e-13)
        assert plain.dof == count + 1
        options["max_evaluations"] = 4
        plain, weighted = (tf.fit(model, x, y, (2, 0.7), skip_nan=skip, **options) for skip in (False, True))
        assert list(plain.values) == list(weighted.values)


STEADY = {
    "a power": lambda x, a, b: a * x**b,
    "a logarithm and a root": lambda x, a, b: a * np.log(x) + np.exp(-b * np.sqrt(x)),
    "more than are remembered": lambda x, a, b: sum(np.sin(k * x) * (a + b * k) for k in range(1, 19)),
}


@pytest.mark.parametrize("model", STEADY.values(), ids=STEADY)
def test_what_is_remembered_belongs_to_each_point_of_each_x(model):
    fitter = tf.Fitter(model, np.arange(1.0, 9), tolerance=0)
    for count in 5, 33, 127, 128, 129, 1023, 1024, 1025, 1060, 5000:
        x = np.random.default_rng(count).uniform(0.5, 9, count)
        result = fitter.fit(model(x, 2, 0.7), (2.2, 0.6), x=x)
        assert result.values == pytest.approx([2, 0.7], rel=1e-11)


@pytest.mark.parametrize("count", [100, 3000])
def test_a_batch_and_the_kernel_remember_as_a_single_fit_does(count):
    x, start = np.linspace(0, 9, count), np.array([2.2, 0.6])
    ys = np.random.default_rng(0).normal(2 * x**0.7, 0.1, (3, count))
    fitter = tf.Fitter(STEADY["a power"], x)
    assert fitter.fit_many(ys, start).values.tolist() == [fitter.fit(y, start).values.tolist() for y in ys]
    state = fitter.new_state()
    for other in x, x + 1:
        fitter.kernel(other, ys[0], start, state)
        assert list(state[:2]) == list(fitter.fit(ys[0], start, x=other).values)


TAILS = {  # each with parameters at which an exponential is below 1e-280, and yet shapes the curve
    "a huge factor": (lambda x, a, b: a * np.exp(-b * x), (1e290, 650)),
    "a factor that varies": (lambda x, a, b: a * np.exp(-b * x) * np.exp(649 * x), (2, 650)),
    "a quotient": (lambda x, a, b: a * np.exp(-b * x) / (np.exp(-b * x) + np.exp(-650 * x)), (2, 651)),
    "a logarithm": (lambda x, a, b: a * np.log(np.exp(-b * x)), (2, 650)),
    "an overflow": (lambda x, a, b: a * np.exp(b * x), (1e-300, 698.9)),
}


@pytest.mark.parametrize(("model", "values"), TAILS.values(), ids=TAILS)
def test_a_tail_that_matters_is_not_cut(model, values):
    x = np.linspace(1, 1.015, 40)
    result = tf.fit(model, x, np.zeros(40), values, max_evaluations=1, check=False)
    assert result.chi_square == pytest.approx(np.sum(model(x, *values) ** 2), rel=1e-11)


@pytest.mark.parametrize("derivatives", ["exact", "central"])
def test_a_narrow_peak_in_a_wide_scan_has_the_errors_of_its_neighbourhood(derivatives):
    peak = lambda x, a, m, s: a * np.exp(-(((x - m) / s) ** 2) / 2)
    x = np.linspace(-300, 300, 2401)
    y, near = np.random.default_rng(0).normal(peak(x, 5, 0.2, 1), 0.1), abs(x) < 15
    wide = tf.fit(peak, x, y, (4, 0.1, 1.2), sigma=0.1, tolerance=0, derivatives=derivatives)
    narrow = tf.fit(peak, x[near], y[near], (4, 0.1, 1.2), sigma=0.1, tolerance=0)
    assert wide.values == pytest.approx(narrow.values, rel=1e-8)
    assert wide.errors == pytest.approx(narrow.errors, rel=1e-8)


@pytest.mark.parametrize(
    "model",
    [
        lambda x, a, t, c: a * np.exp(-x / t) + c,
        lambda x, a, t, c: a * np.exp(-x / t) + 9 * np.exp(-2 * x / t) + c,
        lambda x, a, t, c: (a + c * x) * np.exp(-x / t),
        lambda x, a, t, c: a / (1 + 1j * x / t) + c,
    ],
)
@pytest.mark.parametrize(
    "options", [{}, {"fixed": {"c": 1}}, {"bounds": {"c": (0.9, 1.1)}}, {"sigma": np.eye(30) + 1}]
)
def test_the_sums_after_a_linear_step_are_those_of_a_sweep(model, options):
    x = np.linspace(0, 5, 30)
    y = model(x, 20, 1.3, 1) + np.random.default_rng(0).normal(0, 0.1, 30)
    second = tf.fit(model, x, y, (2, 2, 1), **options).history()[1]
    swept = tf.fit(model, x, y, second.point, **options).history()[0]
    assert second.kind == "linear"
    assert (second.cost, second.distance) == pytest.approx((swept.cost, swept.distance), rel=1e-10)


POWERS = {
    "of x, from 0": (lambda x, a, b: a * x**b, (2, 1.7)),
    "of 0, to the 0": (lambda x, a, b: a * x**b, (2, 0)),
    "of a fitted base": (lambda x, a, b: np.exp(-((x / a) ** b)), (3, 0.8)),
    "to the x": (lambda x, a, b: a * b**x, (2, 0.9)),
    "of a negative base": (lambda x, a, b: a * (x - 4) ** b, (2, 3)),
    "near overflow": (lambda x, a, b: a * (1e7 + x) ** b, (1e-305, 44)),
    "that underflows": (lambda x, a, b: a + x**b, (1, -400)),
}


@pytest.mark.parametrize(("model", "values"), POWERS.values(), ids=POWERS)
def test_a_power_with_a_fitted_exponent_is_numpys(model, values):
    x = np.linspace(0, 9, 70) + (values[1] < 0)
    result = tf.fit(model, x, np.zeros(70), values, max_evaluations=1, check=False)
    assert result.chi_square == pytest.approx(np.sum(model(x, *values) ** 2), rel=1e-13)


@pytest.mark.parametrize("group", [2, 4])
@pytest.mark.parametrize("gain", [1, 1 + 2j], ids=["real", "complex"])
def test_tiles_give_the_bits_of_sums_that_take_each_row_at_once(monkeypatch, group, gain):
    model = lambda x, a, m, s, b, c: gain * a / (1 + ((x - m) / s) ** 2) + b * x + c
    found, loaded = [], programs.loaded
    apart = lambda key, *rest: loaded((key, recipe.FEW, group) if key[0] == "sweep" else key, *rest)
    monkeypatch.setattr(programs, "loaded", apart)
    monkeypatch.setattr(type(programs.host()), "group", group)
    for few in 99, 0:
        monkeypatch.setattr(recipe, "FEW", few)
        monkeypatch.setattr(code, "_known", {})
        fitter, rng = tf.Fitter(model, np.arange(9.0)), np.random.default_rng(0)
        for count in range(9, 300, 7):
            x = np.linspace(-5, 5, count)
            y = model(x, 2, 0.3, 1, 0.1, 1) + rng.normal(0, 0.05, count)
            for sigma in None, rng.uniform(0.04, 0.06, count):
                result = fitter.fit(y, (1.5, 0, 1.2, 0, 1), x=x, sigma=sigma)
                assert result.ok
                found.append(result.covariance.tolist())
    assert found[: len(found) // 2] == found[len(found) // 2 :]


def test_the_most_parameters_give_numpys_answer(tmp_path):
    """Their sums are in loops, and a set of them has several words."""
    x, last = np.linspace(-2, 127, 600), 127
    model = lambda x, *p: sum(a / (1 + ((x - k) / p[-1]) ** 2) for k, a in enumerate(p[:-1]))
    y = np.random.default_rng(0).normal(model(x, *(2 + np.cos(range(last))), 1.0), 0.01)
    start = np.append(np.ones(last), 0.7)
    free = tf.fit(model, x, y, start)
    J = np.array([model(x, *(free.values + step)).imag * 1e20 for step in 1e-20j * np.eye(128)])
    assert abs(np.linalg.lstsq(J.T, y - model(x, *free.values))[0] / free.errors).max() < 1e-3
    assert free.errors == pytest.approx(
        np.sqrt(np.diag(np.linalg.inv(J @ J.T)) * free.chi_square / free.dof), rel=1e-2
    )
    names = free.names
    assert np.ptp(free.interval(names[last])[:2]) == pytest.approx(2 * free.errors[last], rel=0.02)
    bounds = {names[63]: (0, 1.5), names[last]: (0, 0.9)}
    held = tf.fit(model, x, y, start, bounds=bounds, fixed={names[64]: 2.0})
    held.save(tmp_path / "held.json")
    for result in held, tf.load(tmp_path / "held.json"):
        assert list(np.flatnonzero(result.at_bound)) == [63, last]
        assert list(np.flatnonzero(result.errors == 0)) == [64] and names[last] in result.message
    with pytest.raises(ValueError, match="at most 63 parameters"):
        tf.Fitter(model, x, start=start).export(tmp_path)
