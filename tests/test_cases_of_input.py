"""Models and input that can be misread without a sign, with the right answers."""

import math

import numpy as np
import pandas as pd
import pint
import pytest
import xarray as xr
from astropy import units
from astropy.table import Column, MaskedColumn

import tightfit as tf
from tightfit.adapters import LiveModel, fit_stack

T, X = np.linspace(0, 5, 50), np.linspace(0, 10, 21)


def z(count):
    return np.random.default_rng(0).standard_normal(count)


LINE = 1 + 2 * X + 0.1 * z(21)


@pytest.mark.parametrize("kind", ["traced", "pointwise"])
def test_a_negative_power_of_an_integer(kind):
    by_points = kind == "pointwise"

    def series(x, a, w, c):
        for n in range(1, 5 + (int(x) > 100 if by_points else 0)):
            c += a * n**-2 * math.sin(n * w * x)
        return c

    result = tf.fit(series, T, [series(t, 2, 2, 0.5) for t in T] + 0.02 * z(50), (0, 2.05, 0))
    assert result.kind == kind
    assert result.values == pytest.approx([2.000106, 1.998760, 0.501768], abs=2e-6)
    assert result["w"].error == pytest.approx(0.000552, abs=1e-6)


def test_a_branch_on_the_type_of_x():
    def model(x, a, tau, c):
        return a * np.exp(-x / tau) + (np.where(x > 2, c, 0) if isinstance(x, np.ndarray) else c)

    y = model(T, 2, 1, 0.1) + 0.02 * z(50)
    tf.fit(lambda x, a, tau, c: a * np.exp(-x / tau) + c, T, y, (1, 1, 0))  # it traces to the same tape
    result = tf.fit(model, T, y, (1, 1, 0))
    assert result.values == pytest.approx([2.012544, 0.982002, 0.110545], abs=3e-6)
    assert result["tau"].error == pytest.approx(0.008339, abs=1e-6)


@pytest.mark.parametrize(
    ("formula", "y"),
    [("a*x²", 3 * T**2), *((f"a*sin(2*{pi}*x/2.5)", 3 * np.sin(2 * np.pi * T / 2.5)) for pi in ("π", "PI"))],
)
def test_typeset_formulas(formula, y):
    assert tf.fit(formula, T, y).values == pytest.approx([3])


@pytest.mark.parametrize("dtype", [float, np.float32])
def test_a_singular_covariance_is_refused_with_its_rank(dtype):
    x = np.linspace(0, 1, 10)
    for seed in range(200):
        samples = np.random.default_rng(seed).normal(1 + 2 * x, 0.1, (10, 10))
        with pytest.raises(ValueError, match="its rank is 9, for 10 points"):
            tf.fit("a + b*x", x, samples.mean(axis=0), sigma=np.cov(samples.T).astype(dtype))


def test_a_covariance_that_is_only_ill_conditioned_is_taken():
    common = 1e-2 * np.eye(21) + 1e8  # an offset that is all but unknown
    assert tf.fit("a + b*x", X, LINE, sigma=common)["b"] == pytest.approx((1.995350, 0.007207), abs=1e-5)
    with pytest.raises(ValueError, match="eigenvalue -1"):
        tf.fit("a*x", X[:2], LINE[:2], sigma=[[1, 2], [2, 1]])


def test_masks_at_any_depth():
    y = np.ma.array(np.where(np.arange(21) == 5, 1000, LINE), mask=np.arange(21) == 5)
    fitter, boxed = tf.Fitter("a + b*x", X), np.empty(1, object)
    boxed[0] = y
    for result in [
        fitter.fit_many([[y]])[0, 0],
        fitter.fit_many(([LINE.tolist()], (y,)))[1, 0],
        fitter.fit_many(boxed)[0],
        fitter.fit(list(y)),
        fitter.fit(MaskedColumn(y)),
        tf.fit("a + b*x + 0*y", [X, np.ma.array(X, mask=y.mask)], y.data),
        LiveModel("a + b*x").fit(y, x=X).result,
    ]:
        assert result.values == pytest.approx([0.999983, 1.995951], abs=1e-6)
        assert result.errors == pytest.approx([0.038389, 0.006437], abs=1e-6)
    assert tf.curve_fit(lambda x, a, b: a + b * x, X, y)[0] == pytest.approx([0.999983, 1.995951], abs=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sigma": np.ma.array(np.eye(21), mask=np.eye(21))}, "masked entries"),
        ({"sigma": np.ma.array(1.0, mask=True)}, "sigma is nan"),
        ({"start": np.ma.array([1, 1], mask=[0, 1])}, "for b, is nan"),
    ],
)
def test_a_mask_that_leaves_no_point_out_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        tf.fit("a + b*x", X, LINE, **options)


@pytest.mark.filterwarnings("ignore:The unit of the quantity is stripped")
@pytest.mark.parametrize("quantity", [units.Quantity, pint.Quantity])
def test_quantities_are_refused(quantity):
    volts, millivolts = quantity(LINE, "V"), quantity(np.full(21, 100.0), "mV")
    stack = xr.DataArray(LINE, {"x": X})
    for call in [
        lambda: tf.fit("a + b*x", X, volts, sigma=millivolts),
        lambda: tf.fit("a + b*x", X, LINE, sigma=millivolts[0]),
        lambda: tf.fit("a + b*x", X, LINE, sigma=list(millivolts)),
        lambda: tf.fit("a + b*x", X, LINE, sigma=Column(np.ones(21), unit="mV")),
        lambda: tf.fit("a + b*x", X, LINE, {"a": millivolts[0]}),
        lambda: tf.Fitter("a + b*x", X).fit_many([[millivolts]]),
        lambda: tf.Fitter("a + b*x", X).fit(LINE).curve(millivolts),
        lambda: LiveModel("a + b*x").fit(millivolts, x=X),
        lambda: fit_stack("a + b*x", stack, "x", sigma=stack.copy(data=pint.Quantity(LINE, "mV"))),
        lambda: fit_stack("a + b*x", stack.copy(data=pint.Quantity(LINE, "mV")), "x"),
        lambda: fit_stack("a*x", stack.assign_attrs(units="V"), "x", sigma=stack.assign_attrs(units="mV")),
        lambda: tf.curve_fit(lambda x, a, b: a + b * x, X, volts, sigma=millivolts, absolute_sigma=True),
    ]:
        with pytest.raises((TypeError, ValueError), match=r"(the unit|in) (mV|millivolt)"):
            call()
    plain = tf.curve_fit(lambda x, a, b: a + b * x, X, volts, sigma=millivolts.to("V"), absolute_sigma=True)
    assert math.sqrt(plain[1][1, 1]) == pytest.approx(0.007207, abs=1e-6)
    for y in quantity(LINE), pd.Series(LINE, ["unit", *range(20)]), stack.assign_attrs(units="V"):
        assert tf.fit("a + b*x", X, y).values == pytest.approx([1.005194, 1.995350], abs=1e-6)


def test_fractions_are_not_taken_for_successes():
    model = lambda x, middle, width: 0.5 + 0.5 * np.tanh((x - middle) / width)
    successes = np.random.default_rng(0).binomial(200, model(X, 5, 3))
    fitter = tf.Fitter(model, X, noise="binomial", trials=200, start=(4, 2))
    assert fitter.fit(successes).values == pytest.approx([5, 3], abs=0.3)
    refused = fitter.fit(successes / 200)
    assert refused.status == tf.Status.INVALID_DATA
    assert "successes" in refused.message
