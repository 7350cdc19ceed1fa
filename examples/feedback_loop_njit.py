"""The loop of feedback_loop.py wholly in compiled code, with no Python between a sweep and its correction."""

import time

import numpy as np
from numba import njit

import tightfit as tf

SWEEPS, WIDTH, NOISE = 20_000, 50e3, 0.02
DETUNINGS = np.linspace(-5 * WIDTH, 5 * WIDTH, 64)  # Hz from the drive

tracker = tf.Fitter(tf.models.lorentzian, DETUNINGS, sigma=NOISE, max_evaluations=30).track()
update = tracker.kernel


@njit
def sweep(resonance, drive, random, trace):
    """Simulate a dip, and return where it has drifted to. Now and then a sweep is noise alone."""
    resonance += random.normal(100, 3e3)
    depth = 0.5 if random.random() > 0.002 else 0.0
    for i, detuning in enumerate(DETUNINGS):
        trace[i] = random.normal(1 - depth / (1 + ((drive + detuning - resonance) / WIDTH) ** 2), NOISE)
    return resonance


@njit
def track(state, random, sweeps):
    trace, values = np.empty(len(DETUNINGS)), state[:4]  # the state begins with the values
    resonance = drive = 5e9
    rejected, squares = 0, 0.0
    for _ in range(sweeps):
        resonance = sweep(resonance, drive, random, trace)
        if update(DETUNINGS, trace, state) == tf.Status.CONVERGED:
            drive += values[1]
        else:
            rejected += 1
        squares += (drive - resonance) ** 2
    return resonance - 5e9, np.sqrt(squares / sweeps), rejected


state, random = tracker.new_state(), np.random.default_rng(0)
track(state, random, 1)  # numba compiles the loop
began = time.perf_counter()
drift, miss, rejected = track(state, random, SWEEPS)
elapsed = time.perf_counter() - began

print(f"The resonance drifted by {drift / WIDTH:.0f} widths.")
print(f"The drive followed within {miss / WIDTH:.3f} widths rms.")
print(f"Rejected {rejected} of {SWEEPS} sweeps.")
print(f"Each turn of the loop, with its simulated sweep: {elapsed / SWEEPS * 1e6:.1f} us")
print("The last fit:", tracker.result(state), sep="\n")
