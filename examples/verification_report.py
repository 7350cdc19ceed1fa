"""Check an answer against the plain-Python reference: first tightfit's own, then one from SciPy."""

import numpy as np
from scipy.optimize import curve_fit

import tightfit as tf


def decay(t, amplitude, tau, offset):
    return amplitude * np.exp(-t / tau) + offset


t = np.linspace(0, 10, 50)  # seconds
sigma = 0.05e-9
current = np.random.default_rng(0).normal(decay(t, 2e-9, 2.5, 0.3e-9), sigma)  # amperes
start = (1e-9, 1, 1e-9)

result = tf.fit(decay, t, current, start, sigma=sigma)
print(result, tf.verify(result), sep="\n\n")

# With bounds and no sigma, SciPy's test of the gradient depends on the units, and nanoamperes end it early.
values, covariance = curve_fit(decay, t, current, start, bounds=(0, np.inf))
print("\nSciPy's answer:")
print(tf.verify(decay, t, current, values, covariance, bounds={"tau": (0, None)}))
