"""Keep a drive on a drifting resonance: sweep, fit, retune. Prints the latency of the fit."""

import time

import numpy as np

import tightfit as tf

SWEEPS, WIDTH, NOISE = 20_000, 50e3, 0.02
DETUNINGS = np.linspace(-5 * WIDTH, 5 * WIDTH, 64)  # Hz from the drive


class Instrument:
    """A simulated dip near 5 GHz. Now and then its signal drops out, and a sweep is noise alone."""

    def __init__(self) -> None:
        self.resonance, self.random = 5e9, np.random.default_rng(0)

    def sweep(self, drive: float) -> np.ndarray:
        self.resonance += self.random.normal(100, 3e3)
        depth = 0.5 if self.random.random() > 0.002 else 0.0
        dip = tf.models.lorentzian(drive + DETUNINGS, -depth, self.resonance, WIDTH, 1)
        return self.random.normal(dip, NOISE)


instrument, drive = Instrument(), 5e9
# Everything is compiled here. An update makes at most two fits, so the cap bounds its latency.
fitter = tf.Fitter(tf.models.lorentzian, DETUNINGS, sigma=NOISE, max_evaluations=30)
tracker = fitter.track()
result = tracker.update(instrument.sweep(drive))
latencies, misses, rejected = np.empty(SWEEPS), np.empty(SWEEPS), 0

for k in range(SWEEPS):
    trace = instrument.sweep(drive)
    began = time.perf_counter()
    tracker.update(trace, out=result)  # overwrites the result, and allocates nothing
    latencies[k] = time.perf_counter() - began
    if result.ok:
        drive += result["center"].value
    else:
        rejected += 1  # hold the drive
    misses[k] = drive - instrument.resonance

print(f"The resonance drifted by {(instrument.resonance - 5e9) / WIDTH:.0f} widths.")
print(f"The drive followed within {np.sqrt(np.mean(misses**2)) / WIDTH:.3f} widths rms.")
print(f"Rejected {rejected} of {SWEEPS} sweeps.")
for percentile in (50, 90, 99, 99.9):
    print(f"Latency p{percentile}: {np.percentile(latencies, percentile) * 1e6:.1f} us")
