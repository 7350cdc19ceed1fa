import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tightfit_reference import central_differences

x = np.linspace(-5, 5, 21)


def error(column, exact):
    return np.linalg.norm(column - exact) / np.linalg.norm(exact)


@given(
    st.integers(-30, 30),
    st.integers(-30, 30),
    st.sampled_from([0, 1e-14, 0.7]),
    st.sampled_from([0, 1e-9, 1]),
)
def test_derivatives_hold_in_any_units_and_at_zero(x_power, y_power, centre, offset):
    X, Y = 10.0**x_power, 10.0**y_power
    curve = lambda p: [p[0] * math.exp(-(((t * X - p[1]) / p[2]) ** 2)) + p[3] for t in x.tolist()]
    u = (x - centre) / 2
    bell = np.exp(-(u**2))
    exact = [bell, 3 * Y * bell * u / X, 3 * Y * bell * u**2 / X, np.ones_like(x)]
    J = central_differences(curve, [3 * Y, centre * X, 2 * X, offset * Y])
    assert max(map(error, J, exact, strict=True)) < 1e-9


@pytest.mark.parametrize("slope", [0, 0.1])
def test_a_narrow_line_on_a_carrier(slope):
    curve = lambda p: [1 / (1 + (t - p[0]) ** 2) + slope * (t - p[0]) for t in (5e9 + x).tolist()]
    assert error(central_differences(curve, [5e9])[0], 2 * x / (1 + x**2) ** 2 - slope) < 1e-9


def test_a_small_signal_on_a_large_offset():
    curve = lambda p: (1e9 + np.sin(x + p[0])).tolist()
    assert error(central_differences(curve, [0.0])[0], np.cos(x)) < 1e-4  # (1e9 ε)^⅔ = 4e-5


def test_an_odd_function_is_not_taken_for_a_line():
    assert error(central_differences(lambda p: np.tanh(p[0] * x).tolist(), [0.0])[0], x) < 1e-9


@pytest.mark.parametrize("bounds", [(0.3, 1), (0, 0.3), (0.3, 0.3001)])
def test_no_step_crosses_a_bound(bounds):
    def curve(p):
        assert bounds[0] <= p[0] <= bounds[1]
        return np.exp(p[0] * x).tolist()

    assert error(central_differences(curve, [0.3], bounds=[bounds])[0], x * np.exp(0.3 * x)) < 1e-9


def test_given_steps_give_the_central_formula():
    assert central_differences(lambda p: [p[0] ** 3], [2.0], [0.5]) == [[(2.5**3 - 1.5**3) / 1]]


def test_a_parameter_without_effect_has_a_zero_column():
    assert central_differences(lambda p: [p[0] * math.exp(p[1])], [0.0, 1.0])[1] == [0]


def test_a_small_term_beside_large_ones_that_cancel():
    curve = lambda p: (p[0] + p[1] * x + p[2] * (1e9 + x**2)).tolist()
    assert error(central_differences(curve, [-1e9, 0.3, 1.0])[1], x) < 1e-14
