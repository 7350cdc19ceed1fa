import numpy as np
import pytest

import tightfit as tf
from fitted import KINDS

T = np.linspace(0, 5, 40)
decay = lambda t, a, tau, c: a * np.exp(-t / tau) + c
Y = decay(T, 200, 1.3, 20) + np.random.default_rng(0).normal(0, 2, 40)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_fit_shows_each_pass(kind):
    result = KINDS[kind].fit()
    history = result.history()
    assert len(history) == result.evaluations
    assert history[0].kind == "start"
    last = [each for each in history if each.taken][-1]
    assert (abs(last.point - result.values) <= 0.1 * result.errors).all()
    assert len(str(history).splitlines()) == len(history) + 1


def test_the_costs_are_chi_square_and_fall_at_each_step_that_is_taken():
    history = tf.fit(decay, T, Y, (1, 30, 1), sigma=2).history()
    for each in history:
        assert each.cost == pytest.approx(np.sum((Y - decay(T, *each.point)) ** 2) / 4)
    costs = [each.cost for each in history if each.taken]
    assert costs == sorted(costs, reverse=True)
    assert "linear" in [each.kind for each in history]


def test_a_refused_step_says_why():
    root = lambda x, a, s: a * np.sqrt(x + s)
    history = tf.fit(root, T, root(T, 2, 1e-3) + 1e-3 * np.cos(9 * T), (2, 1)).history()
    refused = [each for each in history if not each.taken]
    assert refused[0].remark == "not finite"
    assert "not finite" in str(history)


def test_a_failure_has_a_history_too():
    assert len(tf.fit(decay, T, Y, max_evaluations=2, check=False).history()) == 2


def test_a_result_without_its_data_asks_for_them():
    result = tf.Fitter(decay, T).fit_many([Y])[0]
    with pytest.raises(ValueError, match="with_data"):
        result.history()
    assert len(result.with_data(Y).history()) == result.evaluations
