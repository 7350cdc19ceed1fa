"""Everyday models as others wrote them: they compile, and their fits are those of the function itself."""

import inspect
import pickle

import lmfit
import numpy as np
import pytest
from lmfit import lineshapes
from scipy import interpolate, special

import tightfit as tf
from emitted import Compiled
from tightfit.compiler.front import describe

X = np.linspace(0.05, 6, 80)
VALUES = {"amplitude": 2.1, "center": 2.7, "sigma": 0.8, "gamma": 0.4, "expon": 1.7, "skew": 0.3, "kt": 1.4}
SHAPES = [name for name in lineshapes.functions if name != "gaussian2d"]


def noise(count):
    return 0.01 * np.random.default_rng(0).standard_normal(count)


@pytest.mark.parametrize("name", SHAPES)
def test_a_line_shape_of_lmfit_traces_unchanged(name):
    function = getattr(lineshapes, name)
    names = [each for each in inspect.signature(function).parameters if each not in ("x", "form")]
    model = describe(function, X, len(names))
    assert (model.kind, model.tied, model.names) == ("traced", False, tuple(names)), model.reason
    p = np.array([VALUES.get(each, 0.6 + 0.1 * k) for k, each in enumerate(names)])
    slopes = [(function(X.copy(), *p + h) - function(X.copy(), *p - h)) / 2e-6 for h in 1e-6 * np.eye(len(p))]
    found = Compiled(model)(X, p)
    np.testing.assert_allclose(found[0], function(X.copy(), *p), 1e-12, 1e-15)
    np.testing.assert_allclose(found[1:], slopes, 1e-6, 1e-8)


def test_a_voigt_fit_is_lmfits():
    y, start = lineshapes.voigt(X, 2, 3, 0.4, 0.3) + noise(80), (1.5, 2.8, 0.5, 0.2)
    result = tf.fit(lineshapes.voigt, X, y, start)
    theirs = lmfit.Model(lineshapes.voigt, independent_vars=["x"], param_names=list(result.names))
    fitted = theirs.fit(y, x=X, **dict(zip(result.names, start, strict=True))).params
    assert result.kind == "traced"
    assert (abs(result.values - [each.value for each in fitted.values()]) < 1e-3 * result.errors).all()
    assert result.errors == pytest.approx([each.stderr for each in fitted.values()], rel=1e-3)
    assert tf.verify(result)


def test_a_template_is_fitted_and_a_new_one_compiles_nothing():
    knots = np.linspace(-4, 4, 57)
    keys = set()
    for width in 1, 2:
        spline = interpolate.CubicSpline(knots, np.exp(-width * knots**2))
        model = lambda x, a, shift, c, spline=spline: a * spline(x - shift) + c
        result = tf.fit(model, X, model(X, 2, 3.1, 0.5) + noise(80), (1, 2.8, 0))
        assert result.values == pytest.approx([2, 3.1, 0.5], abs=0.01)
        assert tf.verify(result)
        keys.add(result._problem.model.key)
    assert (result.kind, len(keys)) == ("traced", 1)


def test_what_depends_on_x_alone_is_worked_out_again_for_another_x():
    gain = np.array([1.0])

    def centred(x, a, b):
        return gain[0] * a + b * (x - x.mean())

    fitter = tf.Fitter(centred, X)
    result, gain[0] = fitter.fit(1 + 2 * X), 5
    assert fitter.kind == "traced"
    for x in X, X + 1, X[:30] ** 2:
        expected = [1 + 2 * x.mean(), 2]
        assert pickle.loads(pickle.dumps(fitter)).fit(1 + 2 * x, x=x).values == pytest.approx(expected)
        assert fitter.fit(1 + 2 * x, x=x, out=fitter.fit(X)).values == pytest.approx(expected)
    assert result.curve(X[::-1]) == pytest.approx(1 + 2 * X[::-1])
    assert tf.verify(fitter.fit(X + noise(80), x=X + 1))
    state = fitter.new_state()
    assert fitter.kernel(X, 1 + 2 * X, None, state) == tf.Status.CONVERGED
    assert fitter.kernel(X + 1, 1 + 2 * X, None, state) == tf.Status.NOT_FINITE


def test_a_captured_array_may_have_the_shape_of_the_grid():
    grid = np.indices((7, 9), float)
    flat_field = 1 + 0.1 * np.sin(grid.prod(axis=0))

    def airy(xy, a, x0, y0):
        r = np.hypot(xy[0] - x0, xy[1] - y0)
        return flat_field * a * (2 * special.j1(r) / r) ** 2

    def summed(xy, a, x0, y0):
        return airy(xy, a, x0, y0).cumsum(axis=0)

    for model, kind in (airy, "traced"), (summed, "python"):
        result = tf.fit(model, grid, model(grid, 2, 3.2, 4.4) + noise(63).reshape(7, 9), (1, 3.1, 4.1))
        assert result.kind == kind
        assert result.values == pytest.approx([2, 3.2, 4.4], abs=0.02)
        assert tf.verify(result)
