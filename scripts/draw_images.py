"""Redraw the pictures in docs/images."""

from pathlib import Path

import numpy as np

import tightfit as tf

FOLDER = Path(__file__).parents[1] / "docs" / "images"


def decay(t: np.ndarray, amplitude: float, tau: float, offset: float) -> np.ndarray:
    return amplitude * np.exp(-t / tau) + offset


def main() -> None:
    t = np.linspace(0, 5, 30)
    y = np.random.default_rng(1).normal(decay(t, 2, 1.5, 0.3), 0.12)
    result = tf.fit(decay, t, y, start=(1, 1, 0), sigma=0.12)
    figures = {"fit": result.plot(probability=0.95, xlabel="t", ylabel="signal"), "corner": result.corner()}
    FOLDER.mkdir(exist_ok=True)
    for name, figure in figures.items():
        figure.savefig(FOLDER / f"{name}.png", dpi=110, metadata={"Software": None})


if __name__ == "__main__":
    main()
