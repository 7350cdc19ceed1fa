"""Whatever the data and the start, a fit ends. A success is an optimum by the reference's gradient."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import tightfit as tf
import tightfit_reference as ref
from tightfit import Status

X = np.linspace(0.5, 6, 24)
MODELS = {
    "decay": lambda x, a, b, c: a * np.exp(-x / b) + c,
    "peak": lambda x, a, b, c: a * np.exp(-(((x - b) / c) ** 2)),
    "power": lambda x, a, b, c: a * x**b + c,
    "pole": lambda x, a, b, c: a / (x + b) + c,
    "root": lambda x, a, b, c: a * np.sqrt(x + b) + c,
    "logistic": lambda x, a, b, c: a / (1 + np.exp(b - c * x)),
    "redundant sum": lambda x, a, b, c: (a + b) * x + c,
    "redundant product": lambda x, a, b, c: a * np.exp(b - x / c),
    "unused": lambda x, a, b, c: a * x + c,
}
SPOILERS = [np.nan, np.inf, -np.inf, 1e200, -1e6, 0.0]


def hostile(name, seed):
    rng = np.random.default_rng(seed)
    truth = rng.uniform(1, 3, 3)
    y = MODELS[name](X, *truth) + rng.choice([0, 1e-9, 0.01, 0.1, 3]) * rng.standard_normal(len(X))
    kind = rng.integers(8)
    if kind == 0:
        y = np.full(len(X), rng.choice([0, 1, -1e-20, 1e20]))
    if kind == 1:
        y[rng.integers(len(X))] = rng.choice(SPOILERS)
    far = rng.choice([0, 1, -1], 3, p=[0.1, 0.7, 0.2]) * 10 ** rng.uniform(-1, 1, 3) ** rng.choice(
        [1, 1, 3], 3
    )
    return y, truth * far * rng.choice([1, 1, 1, 1, 1e-12, 1e12, 1e100], 3)


def check(name, y, result):
    assert result.status != Status.NOT_RUN
    assert np.isfinite(result.values).all()
    assert (result.errors > 0).all()
    assert not np.isnan(result.covariance).any()
    if not np.isfinite(y).all():
        assert result.status == Status.INVALID_DATA
    if result.ok:
        assert not name.startswith(("redundant", "unused"))
        with np.errstate(all="ignore"):
            at = ref.Expansion(lambda p: MODELS[name](X, *np.array(p)).tolist(), ref.Normal(y), result.values)
            assert at.is_optimum(1e-2)


@pytest.mark.parametrize("derivatives", ["exact", "central"])
@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=150)
@example(seed=1109964629)  # the last step of a peak would be far too long
@example(seed=415363)
@example(seed=301391298)  # no step resolves a column
@example(seed=795)  # two columns differ by their rounding alone
@example(seed=1800)  # a stall on the edge of a root
@example(seed=3173)  # wide steps in a root, which are not noise
@given(seed=st.integers(0, 2**32))
def test_a_success_is_an_optimum(name, derivatives, seed):
    y, start = hostile(name, seed)
    check(name, y, tf.fit(MODELS[name], X, y, start, derivatives=derivatives, check=False))
