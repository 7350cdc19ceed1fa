"""A new result that compiled code makes is whole, its own, and leaks nothing."""

import pickle
import sys
import tracemalloc

import numpy as np
import pytest

import tightfit as tf

X, START = np.linspace(0, 5, 30), np.array([1.0, 1.0])
MODELS = {"real": lambda x, a, b: a * np.exp(-x / b), "complex": lambda x, a, b: a / (1 + 1j * b * x)}


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_it_equals_the_result_that_python_makes_and_owns_its_data(model):
    y = model(X, 2, 1.5) + np.random.default_rng(0).normal(0, 0.05, 30)
    fitter = tf.Fitter(model, X, sigma=0.05)
    made, expected = fitter.fit(y, START), fitter.fit(list(y), list(START))
    y[:] = 1
    fitter.fit(y, START)
    for result in made, pickle.loads(pickle.dumps(made)):
        assert result.to_dict() == expected.to_dict()
        assert result.interval("b") == expected.interval("b")


def test_neither_a_fit_nor_a_refusal_leaks():
    fitter, y = tf.Fitter(MODELS["real"], X), MODELS["real"](X, 2, 1.5)

    def use(count):
        for _ in range(count):
            fitter.fit(y, START)
            fitter.fit(y, (1, 1))
        return tracemalloc.get_traced_memory()[0], sys.getrefcount(fitter._problem), sys.getrefcount(y)

    tracemalloc.start()
    try:
        before, after = use(100), use(2000)
    finally:
        tracemalloc.stop()
    assert after[0] - before[0] < 20_000
    assert after[1:] == before[1:]


def test_out_forgets_its_old_data_and_source_and_leaks_neither():
    y = MODELS["real"](X, 2, 1.5) + np.cos(9 * X) / 50
    first, second = (tf.Fitter(MODELS["real"], X, sigma=sigma) for sigma in (None, 0.05))
    references = sys.getrefcount(first._problem)
    result = first.fit(y, START)
    buffer = sys.getrefcount(result._buffer)
    assert second.fit(y, START, out=result) is result
    after = sys.getrefcount(first._problem), sys.getrefcount(result._buffer)
    assert after == (references, buffer)
    assert result.to_dict() == second.fit(y, START).to_dict()
    with pytest.raises(ValueError, match="with_data"):
        _ = result.residuals


@pytest.mark.parametrize(
    "convert",
    [
        lambda y: y.astype(y.dtype.newbyteorder()),
        lambda y: y.astype(np.int64),
        lambda y: y.astype(np.float32),
        lambda y: np.repeat(y, 2)[::2],
        lambda y: np.frombuffer(b"\0" + y.tobytes(), offset=1),
        lambda y: pickle.loads(pickle.dumps(y)),  # its dtype is equal to float64, and is another object
    ],
)
def test_an_array_of_another_layout_is_read_as_numpy_reads_it(convert):
    y, fitter = MODELS["real"](X, 9, 1.5).round(), tf.Fitter(MODELS["real"], X, sigma=1)
    assert fitter.fit(convert(y), START).to_dict() == fitter.fit(list(y), START).to_dict()
