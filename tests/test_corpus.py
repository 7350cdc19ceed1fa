"""A quick part of bench/corpus.py, with floors on successes and ceilings on passes."""

import numpy as np
import pytest

from corpus import LIKELIHOODS, MODELS, STARTS, UNTUNED, Tally, draw, fitter, start_of, tally

SMALL = "decay", "power law", "saturation", "mixing angle"  # they share a solver
MOST_PASSES = {"normal": 9, "poisson": 10, "binomial": 12, "huber": 35, "cauchy": 35}


@pytest.mark.parametrize("derivatives", ["exact", "central"])
@pytest.mark.parametrize("likelihood", LIKELIHOODS)
def test_every_likelihood_from_every_start(likelihood, derivatives):
    cells = [(model, start, bounded) for model in SMALL for start in STARTS for bounded in (False, True)]
    found = sum(
        (tally(derivatives, m, start, likelihood, bounded, 2) for m, start, bounded in cells), Tally()
    )
    assert found.false == 0
    assert found.best >= 0.97 * found.fits
    assert found.passes <= MOST_PASSES[likelihood] * found.fits


@pytest.mark.parametrize("model", MODELS | UNTUNED)
def test_poor_starts_reach_the_optimum(model):
    found = tally("exact", model, "poor", "normal", False, 34)
    assert found.false == 0
    assert found.best >= 0.97 * found.fits
    assert found.passes <= 14 * found.fits


@pytest.mark.parametrize("likelihood", ["normal", "cauchy"])
def test_like_terms_part_although_the_start_dwarfs_the_data(likelihood):
    assert tally("exact", "two decays", "ones", likelihood, False, 8).best == 8


def test_good_starts_stop_early_and_close():
    misses, ratios, passes = [], [], []
    for model in MODELS:
        for seed in range(34):
            fit = draw(model, "normal", False, seed)
            result = fitter(model, "normal", False, "exact").fit(fit.y, start_of(fit, "good", seed))
            best = fitter(model, "normal", False, "exact", tolerance=0).fit(fit.y, result.values)
            misses.append(abs((result.values - best.values) / best.errors).max())
            ratios.append(abs(result.errors / best.errors - 1).max())
            passes.append(result.evaluations)
    assert np.quantile(misses, 0.99) < 1e-3
    assert np.quantile(ratios, 0.99) < 0.01
    assert np.mean(passes) < 5
