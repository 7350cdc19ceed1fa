"""What a ready model's guess costs, and how often it is right."""

import numpy as np
import pytest

import tightfit as tf
from ready_cases import MAKERS, TYPICAL, at_eight_sigmas, false_alarms, grid, noises_of, outcomes
from timing import batch

POINTS_PER_ROUND, NOISE = 30_000, 0.1
PERIODIC = ("sine", "damped_sine")


@pytest.mark.parametrize(("name", "count"), [(name, n) for name, case in TYPICAL.items() for n in case.sizes])
def test_a_guess_costs_little(name, count, race, record):
    model, (truth, scales, _), x = tf.models.by_name(name), TYPICAL[name], grid(name, count)
    assert model is not None
    rng, fits = np.random.default_rng(0), POINTS_PER_ROUND // count
    curve, noise = model(x, *truth), rng.normal(0, NOISE, (2, fits, count))
    ys = curve + noise[0] + (1j * noise[1] if np.iscomplexobj(curve) else 0)
    shape = fits, len(truth)
    starts = truth + scales * rng.uniform(0.1, 0.2, shape) * rng.choice([-1, 1], shape)
    fitter, size = tf.Fitter(model, x), "small" if count < 1000 else "large"
    times = race(40, given=batch(fitter, ys, starts), guessed=batch(fitter, ys, None))
    assert fitter.fit_many(ys).ok.mean() > 0.9
    ratio = times["guessed"] / times["given"], None, 10 if name in PERIODIC else 3
    record("No start, over a good start", name, {f"{size}: µs": times["guessed"], f"{size}: ratio": ratio})


@pytest.mark.parametrize("name", MAKERS)
def test_a_guess_reaches_the_optimum(name, record):
    for noise in noises_of(name):
        reached = outcomes(name, noise, False, 200) + outcomes(name, noise, True, 200)
        record("No start: at the optimum, %", name, {noise: (100 * np.mean(reached), 98, None)})


@pytest.mark.parametrize("name", [name for name in TYPICAL if not name.startswith(("line", "polynomial"))])
def test_features_are_told_from_noise(name, record):
    alarms = max(false_alarms(name, count, 4000) for count in (25, 64))
    _, ok, undetermined = at_eight_sigmas(name, 256, 1000)
    figures = {"noise: ok": (100 * alarms, None, 2), "8σ: ok": 100 * ok}
    figures["8σ: ok or undeterminable"] = 100 * (ok + undetermined), 99, None
    record("Features and noise, %", name, figures)
