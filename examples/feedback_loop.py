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


def plausible(result: tf.Result) -> bool:
    """`ok` means a local optimum, and noise has those too."""
    amplitude, center, width, _ = result.values
    return result.ok and amplitude < -0.25 and abs(center) < 4 * WIDTH and WIDTH / 2 < width < 2 * WIDTH


instrument, drive = Instrument(), 5e9
# Everything is compiled here. The cap on evaluations is a cap on latency.
fitter = tf.Fitter(tf.models.lorentzian, DETUNINGS, sigma=NOISE, max_evaluations=30)
result, start = fitter.fit(instrument.sweep(drive)), None
latencies, misses, rejected = np.empty(SWEEPS), np.empty(SWEEPS), 0

for k in range(SWEEPS):
    trace = instrument.sweep(drive)
    began = time.perf_counter()
    fitter.fit(trace, start, out=result)  # overwrites the result, and allocates nothing
    latencies[k] = time.perf_counter() - began
    if plausible(result):
        drive += result["center"].value
        start = result.values  # a warm start, with the dip now under the drive
        start[1] = 0.0
    else:
        start, rejected = None, rejected + 1  # hold the drive, and let the model guess afresh
    misses[k] = drive - instrument.resonance

print(f"The resonance drifted by {(instrument.resonance - 5e9) / WIDTH:.0f} widths.")
print(f"The drive followed within {np.sqrt(np.mean(misses**2)) / WIDTH:.3f} widths rms.")
print(f"Rejected {rejected} of {SWEEPS} sweeps.")
for percentile in (50, 90, 99, 99.9):
    print(f"Latency p{percentile}: {np.percentile(latencies, percentile) * 1e6:.1f} us")
