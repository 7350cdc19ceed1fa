"""Locate a faint spot in each frame of a simulated camera, by the Poisson likelihood. Needs tqdm."""

import numpy as np
from tqdm import tqdm

import tightfit as tf

FRAMES, BLOCK = 50_000, 2_500
rows, columns = np.indices((11, 11))
pixels = np.array([columns, rows])  # x and y, each with the shape of a frame

random = np.random.default_rng(0)
truth = random.uniform(4, 6, (FRAMES, 2))


def read_frames(block: slice) -> np.ndarray:
    """Photon counts, with the shape (frames, 11, 11)."""
    x, y = truth[block].T[..., None, None]
    return random.poisson(tf.models.spot(pixels, 40, x, y, 1.3, 1.3, 2))


fitter = tf.Fitter(tf.models.spot, pixels, noise="poisson")
positions, errors, ok = np.empty((FRAMES, 2)), np.empty((FRAMES, 2)), np.empty(FRAMES, bool)
centers = [fitter.names.index(name) for name in ("center_x", "center_y")]

with tqdm(total=FRAMES, unit=" frames") as progress:
    for first in range(0, FRAMES, BLOCK):
        block = slice(first, first + BLOCK)
        results = fitter.fit_many(read_frames(block))  # on every processor, each from its own guess
        positions[block], errors[block] = results.values[:, centers], results.errors[:, centers]
        ok[block] = results.ok
        progress.update(len(results))

misses = (positions - truth)[ok]
print(f"Converged: {ok.sum()} of {FRAMES} frames.")
print(f"Scatter about the true position: {misses.std():.4f} pixels.")
print(f"Mean reported error: {errors[ok].mean():.4f} pixels.")
