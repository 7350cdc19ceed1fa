"""Profile intervals against MINOS, simulation against its parts, and verification. Run with `pytest -s`."""

import time

import numpy as np
import pytest

import tightfit as tf
from fitted import FIVE

SETS = 10_000


def fastest(*tasks, rounds):
    """The least time of each. They take turns, so that a busy machine slows them alike.

    A task is called to prepare what is timed, which runs once beforehand to warm the caches.
    """
    best = [np.inf] * len(tasks)
    for _ in range(rounds):
        for k, prepare in enumerate(tasks):
            prepare()()
            task, begun = prepare(), time.perf_counter()
            task()
            best[k] = min(best[k], time.perf_counter() - begun)
    return best


@pytest.mark.parametrize("name", FIVE)
def test_intervals_take_a_twentieth_of_the_time_of_minos(name):
    case = FIVE[name]
    ours, theirs = fastest(
        lambda: case.fit().intervals, lambda: case.minuit().migrad().hesse().minos, rounds=60
    )
    print(f"\n{name}: intervals {ours * 1e6:.0f} µs, MINOS {theirs * 1e6:.0f} µs: 1/{theirs / ours:.1f}")
    assert ours <= theirs / 20


@pytest.mark.parametrize("name", FIVE)
def test_a_simulation_takes_at_most_twice_its_fits_and_draws(name):
    case = FIVE[name]
    result, fitter = case.fit(), case.fitter()
    f, shape, options = result.curve(), (SETS, len(case.y)), case.options

    def by_hand():
        rng = np.random.default_rng(0)
        if "sigma" in options:
            ys = rng.normal(f, options["sigma"], shape)
        else:
            ys = rng.binomial(options["trials"], f, shape) if "trials" in options else rng.poisson(f, shape)
        fitter.fit_many(ys, result.values)

    ours, parts = fastest(lambda: lambda: result.simulate(SETS, seed=0), lambda: by_hand, rounds=10)
    print(
        f"\n{name}: simulate {ours * 1e3:.1f} ms, draws and fit_many {parts * 1e3:.1f} ms: {ours / parts:.2f}"
    )
    assert ours <= 2 * parts


@pytest.mark.parametrize("name", FIVE)
def test_the_time_of_verification(name):
    result = FIVE[name].fit()
    (taken,) = fastest(lambda: lambda: tf.verify(result), rounds=3)
    check = tf.verify(result)
    print(f"\n{name}: verify {taken * 1e3:.0f} ms, covariance within {check.covariance_error:.1g}")
    assert check
