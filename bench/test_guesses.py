"""What a ready model's guess costs: a fit with no start, over a fit from a good start."""

from typing import Any, NamedTuple

import numpy as np
import pytest

import tightfit as tf
from timing import batch

POINTS_PER_ROUND, NOISE = 30_000, 0.1
PERIODIC = ("sine", "damped_sine")


class Case(NamedTuple):
    """x runs from 0 to 1. A good start is off by 10 to 20% of `scales`: a place by that much of its width."""

    truth: tuple[float, ...]
    scales: tuple[float, ...]
    sizes: tuple[int, int] = (50, 1000)


CASES = {
    "line": Case((1, 2), (1, 2)),
    "polynomial3": Case((1, 2, -3, 2), (1, 2, 3, 2)),
    "exponential": Case((1, 0.25, 0.5), (1, 0.25, 0.5)),
    "double_exponential": Case((2, 0.04, 2, 0.3, 0.5), (2, 0.04, 2, 0.3, 0.5), (100, 1000)),
    "stretched_exponential": Case((1, 0.2, 0.8, 0.5), (1, 0.2, 0.8, 0.5)),
    "gaussian": Case((1, 0.45, 0.07, 0.5), (1, 0.07, 0.07, 0.5)),
    "lorentzian": Case((1, 0.45, 0.07, 0.5), (1, 0.07, 0.07, 0.5)),
    "pseudo_voigt": Case((1, 0.45, 0.07, 0.5, 0.5), (1, 0.07, 0.07, 0.5, 0.5)),
    "rabi": Case((2, 0.45, 0.09, 8, 0.5), (2, 0.04, 0.09, 8, 0.5)),
    "step": Case((1, 0.45, 0.05, 0.5), (1, 0.05, 0.05, 0.5)),
    "sine": Case((1, 5.3, 1, 0.5), (1, 1, 1, 0.5)),
    "damped_sine": Case((1, 5.3, 1, 0.5, 0.5), (1, 1, 1, 0.5, 0.5)),
    "spot": Case((1, 0.45, 0.55, 0.15, 0.18, 0.5), (1, 0.15, 0.18, 0.15, 0.18, 0.5), (7 * 7, 32 * 32)),
    "resonator": Case((0.8, 0.6, 0.45, 3, 0.5, 0.5), (0.8, 0.6, 0.075, 3, 0.5, 0.5)),
    "peaks2": Case((1, 0.3, 0.05, 2, 0.7, 0.06, 0.5), (1, 0.05, 0.05, 2, 0.06, 0.06, 0.5), (100, 1000)),
    "peaks3_lorentzian_baseline1": Case(
        (1, 0.2, 0.03, 2, 0.5, 0.04, 1.5, 0.8, 0.03, 0.5, 0.5),
        (1, 0.03, 0.03, 2, 0.04, 0.04, 1.5, 0.03, 0.03, 0.5, 0.5),
        (100, 1000),
    ),
}


def positions(name: str, count: int) -> Any:
    if name == "spot":
        side = np.linspace(0, 1, round(count**0.5))
        return np.reshape(np.meshgrid(side, side), (2, -1))
    return np.linspace(0, 1, count)


@pytest.mark.parametrize(("name", "count"), [(name, n) for name, case in CASES.items() for n in case.sizes])
def test_a_guess_costs_little(name, count, race, record):
    model, (truth, scales, _), x = tf.models.by_name(name), CASES[name], positions(name, count)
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
