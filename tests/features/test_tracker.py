import pickle

import numpy as np
import pytest
from numba import njit

import tightfit as tf
from boards import BOARDS, execute
from decays import same
from noises import KINDS, NOISES, T, decay, draw, truth

TIMES = np.linspace(0, 4, 64)
NOMINAL = {"amplitude": 0.4, "frequency": 2.0, "tau": 3.0, "phase": 0.5, "offset": 0.5}


def fringe(t, amplitude, frequency, tau, phase, offset):
    return amplitude * np.exp(-t / tau) * np.sin(2 * np.pi * frequency * t + phase) + offset


def run(count, sigma, seed, jumps=0.002):
    """A drifting frequency with jumps, and 1% of blank traces."""
    rng = np.random.default_rng(seed)
    levels = np.r_[2.0, rng.uniform(1, 5, count)][np.cumsum(rng.random(count) < jumps)]
    frequencies, blank = levels + 0.05 * np.sin(np.arange(count) / 200), rng.random(count) < 0.01
    curves = fringe(
        TIMES, **NOMINAL | {"frequency": frequencies[:, None], "amplitude": 0.4 * ~blank[:, None]}
    )
    return rng.normal(curves, sigma), frequencies, blank


def judged(tracker, ys, frequencies, blank):
    """Which are accepted, and which are right."""
    results = [tracker.update(y) for y in ys]
    ok, found = (
        np.array([each.ok for each in results]),
        np.array([each["frequency"].value for each in results]),
    )
    return ok, ~blank & (abs(found - frequencies) < 0.1)


@pytest.mark.parametrize(("sigma", "options"), [(0.02, {}), (0.02, {"sigma": 0.02}), (0.1, {})])
def test_with_a_ready_model_it_follows_the_jumps(sigma, options):
    ys, frequencies, blank = run(10_000, sigma, 0)
    ok, right = judged(tf.Fitter(tf.models.damped_sine, TIMES, **options).track(), ys, frequencies, blank)
    assert np.count_nonzero(ok & ~right | ~ok & ~blank) <= 20


def test_with_no_guess_it_refuses_what_it_cannot_reach_and_comes_back():
    ys, frequencies, blank = run(3000, 0.03, 1, 0)
    ys[1000:1500], frequencies[1000:1500] = (
        np.random.default_rng(0).normal(fringe(TIMES, **NOMINAL | {"frequency": 2.6}), 0.03, (500, 64)),
        2.6,
    )
    blank[1000:1500] = False
    ok, right = judged(tf.Fitter(fringe, TIMES).track(NOMINAL), ys, frequencies, blank)
    assert not (ok & ~right).any() and np.count_nonzero((~ok & ~blank)[np.r_[:1000, 1500:3000]]) <= 2


def test_a_burst_of_noise_is_refused_and_noise_that_stays_is_accepted():
    tracker, rng = tf.Fitter(tf.models.damped_sine, TIMES).track(), np.random.default_rng(2)
    results = [
        tracker.update(rng.normal(fringe(TIMES, **NOMINAL), sigma)) for sigma in [0.01] * 50 + [0.04] * 60
    ]
    assert all(each.ok for each in results[:50] + results[-20:])
    assert "worse than recent" in results[50].message and (results[50].errors == np.inf).all()


@pytest.mark.parametrize(
    ("noise", "kind"),
    [*((noise, "traced") for noise in NOISES), ("normal", "pointwise"), ("estimated", "python")],
)
def test_with_every_likelihood_and_kind(noise, kind):
    rng, true = np.random.default_rng(3), truth(noise)
    fitter = tf.Fitter(KINDS[kind], T, bounds={"tau": (0.1, 20)}, **NOISES[noise][0])
    tracker, ys = fitter.track(2 * true * (0.5, 1, 0.5)), draw(noise, np.tile(decay(T, *true), (100, 1)), rng)
    ys[50] = draw(noise, np.full(24, true[2]), rng)
    results = [tracker.update(y) for y in ys]
    assert not results[50].ok and sum(each.ok for each in results) >= 98 and tf.verify(results[-1])


def test_exact_data_are_all_accepted():
    tracker = tf.Fitter(decay, T, fixed={"c": 0}).track((1, 1, 0))
    assert all(tracker.update(decay(T, 1, tau, 0)).ok for tau in np.linspace(1, 2, 200))


DRIVER = """
#include <stdio.h>
#include "loop.h"
int main(int count, char **arguments) {
    FILE *file = fopen(arguments[count - 1], "rb");
    loop_real y[64];
    loop_tracker tracker;
    loop_outcome outcome;
    loop_track(&tracker, NULL);
    while (fread(y, sizeof y, 1, file)) {
        int status = loop_update(&tracker, NULL, y, 64, NULL, &outcome);
        printf("%d %.9g\\n", status, (double)outcome.values[LOOP_P_frequency]);
    }
    return loop_update(&tracker, NULL, y, (size_t)-1, NULL, &outcome) != LOOP_INVALID_DATA;
}
"""


def test_python_njit_and_c_agree(tmp_path, missing):
    ys, frequencies, blank = run(1000, 0.03, 4, 0.01)
    tracker = tf.Fitter(tf.models.damped_sine, TIMES).track()
    update, state, twin = tracker.kernel, tracker.new_state(), pickle.loads(pickle.dumps(tracker))

    @njit
    def follow(ys, state):
        return [update(TIMES, y, state) for y in ys]

    statuses, out = follow(ys, state), twin.update(ys[0].tolist())
    assert statuses[1:] == [twin.update(y, out=out).status for y in ys[1:]] and same(
        out, tracker.result(state)
    )
    with pytest.raises(TypeError):
        tracker.update(ys[0], np.zeros(5))

    if BOARDS["host"].absent():
        missing("the export needs gcc")
    tracker.export(tmp_path, name="loop", precision="float32", y=ys[0])
    (tmp_path / "main.c").write_text(DRIVER)
    ys.astype("float32").tofile(tmp_path / "traces")
    program = BOARDS["host"].build(
        tmp_path / "loop", "-Wconversion", tmp_path / "loop.c", tmp_path / "main.c"
    )
    status, found = np.loadtxt(execute(program, tmp_path / "traces").splitlines(), unpack=True)
    assert (
        np.count_nonzero(
            (status == 1) != (~blank & (abs(found - frequencies) < 0.1)) | (status != 1) & ~blank
        )
        <= 2
    )


def test_with_a_guess_it_accepts_less_signal_and_more_noise_once_they_stay():
    rng, t, model = np.random.default_rng(0), np.linspace(0, 5, 64), tf.models.damped_sine
    tracker = tf.Fitter(model, t).track()
    for y in rng.normal(model(t, 0.4, 1.5, 0.5, 0.5, 3), 0.02, (100, 64)):
        tracker.update(y)
    results = [tracker.update(y) for y in rng.normal(model(t, 0.2, 1.5, 0.5, 0.5, 3), 0.04, (200, 64))]
    assert not results[0].ok
    assert sum(result.ok for result in results) > 185
