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
