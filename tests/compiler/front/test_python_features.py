"""Models that use what the language allows."""

import math
from typing import TYPE_CHECKING

import numpy as np
import pytest

import tightfit as tf
from tightfit.compiler.front.curve import Curve

if TYPE_CHECKING:
    from numpy.typing import NDArray

X = np.linspace(0, 5, 30)


def decay(x: NDArray, a: float, tau: float) -> NDArray:
    return a * np.exp(-x / tau)


def test_annotations_may_name_what_only_a_type_checker_imports():
    def area(a: NDArray, tau: NDArray) -> NDArray:
        return a * tau

    y = decay(X, 2, 1.5)
    result = tf.fit(decay, X, y, sigma=0.1)
    assert result.kind == "traced"
    assert result.derive(area).value == pytest.approx(3, rel=1e-3)
    assert tf.curve_fit(decay, X, y)[0] == pytest.approx([2, 1.5])
    assert tf.fit(tf.models.line + decay, X, y + X, {"a": 2, "tau": 1}, sigma=0.1).ok


@pytest.mark.parametrize("name", ["sqrt", "log", "log1p", "acos", "acosh", "atanh", "gamma"])
def test_a_point_outside_the_domain_of_a_math_function_is_nan(name):
    curve = Curve(lambda x, a: getattr(math, name)(a * x))
    assert np.isnan(curve(np.array([-2.0, -3.0]), 1.0)).all()
