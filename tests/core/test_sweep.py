"""Blocks in flight together, alone, whole or cut short: the sums are the same."""

import numpy as np
import pytest

import tightfit as tf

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
