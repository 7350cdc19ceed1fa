"""Calibrate a simulated qubit: its readout resonator, a Rabi pulse, a joint Ramsey fit, then tracking."""

import tempfile
from pathlib import Path

import numpy as np

import tightfit as tf

SHOTS = 300
random = np.random.default_rng(0)


def ramsey(t, amplitude, detuning, t2, offset):
    return offset + amplitude * np.exp(-t / t2) * np.cos(2 * np.pi * detuning * t)


def ramsey_y(t, amplitude, detuning, t2, offset):
    return offset + amplitude * np.exp(-t / t2) * np.sin(2 * np.pi * detuning * t)


# 1. The readout resonator, a notch seen through a cable. Frequencies are in MHz, and times in µs.
probe = np.linspace(7096, 7104, 201)
s21 = tf.models.resonator(probe, -0.6, 0.1, 7100.3, 9000, 1, 0, 0.04) + random.normal(0, 0.01, (201, 2)) @ [
    1,
    1j,
]
resonator = tf.fit(tf.models.resonator, probe, s21)
print(f"Resonator: {resonator['center'].value:.3f} MHz, Q = {resonator['quality'].value:.0f}")

# 2. A Rabi oscillation gives the length of a π pulse.
lengths = np.linspace(0, 0.4, 61)
excited = random.binomial(SHOTS, 0.5 - 0.45 * np.exp(-lengths / 2) * np.cos(2 * np.pi * 12.5 * lengths))
rabi = tf.fit(tf.models.sine, lengths, excited, noise="binomial", trials=SHOTS)
pulse = rabi.derive(lambda frequency: 500 / frequency)
print(f"Pi pulse: {pulse.value:.2f} ns, error {pulse.error:.2f}")

# 3. One quadrature of a Ramsey fringe gives the size of the detuning. Both together give its sign.
delays, truth = np.linspace(0, 12, 64), (0.45, -0.62, 9.0, 0.5)
quadratures = [random.binomial(SHOTS, model(delays, *truth)) for model in (ramsey, ramsey_y)]
counts = {"noise": "binomial", "trials": SHOTS}
size = tf.fit(tf.models.damped_sine, delays, quadratures[0], **counts)["frequency"].value
curves = [
    tf.Curve(model, delays, y, **counts) for model, y in zip((ramsey, ramsey_y), quadratures, strict=True)
]
attempts = [
    tf.fit_joint(curves, (0.4, sign * size, 8, 0.5), separate=("offset",), check=False) for sign in (1, -1)
]
joint = min(
    attempts,
    key=lambda result: (
        result.chi_square if result.ok and all(curve.ok for curve in result.curves) else np.inf
    ),
)
print(joint)

# 4. The calibration is kept, and is the next day's start.
with tempfile.TemporaryDirectory() as folder:
    joint.save(Path(folder, "ramsey.json"))
    stored = tf.load(Path(folder, "ramsey.json"))

# 5. Track the detuning as it drifts, with T2 known from the calibration. Some traces are blank.
tracker = tf.Fitter(ramsey, delays, priors={"t2": stored["t2"]}, **counts).track(stored.curves[0])
detuning, misses, blanks, refused = truth[1], [], 0, 0
for _ in range(2000):
    detuning, blank = detuning + random.normal(0, 0.002), random.random() < 0.01
    result = tracker.update(random.binomial(SHOTS, ramsey(delays, 0.45 * (not blank), detuning, 9.0, 0.5)))
    blanks, refused = blanks + blank, refused + (not result.ok)
    if result.ok:
        misses.append(result["detuning"].value - detuning)
print(f"Tracked within {1000 * np.std(misses):.2f} kHz rms. Blank traces: {blanks}. Refused: {refused}.")
