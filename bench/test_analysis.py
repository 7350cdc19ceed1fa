"""Profile intervals against MINOS, simulation against its parts, and verification."""

import numpy as np
import pytest

import tightfit as tf
from fitted import FIVE
from timing import Contender

SETS, ROUNDS, REPEATS = 10_000, 9, 10


@pytest.mark.parametrize("name", FIVE)
def test_analysis(name, race, record):
    case = FIVE[name]
    result, fitter = case.fit(), case.fitter()
    f, shape, options = result.curve(), (SETS, len(case.y)), case.options
    minuits = [case.minuit().migrad().hesse() for _ in range((ROUNDS + 1) * REPEATS)]

    def by_hand():
        rng = np.random.default_rng(0)
        if "sigma" in options:
            ys = rng.normal(f, options["sigma"], shape)
        else:
            ys = rng.binomial(options["trials"], f, shape) if "trials" in options else rng.poisson(f, shape)
        fitter.fit_many(ys, result.values)

    times = race(
        ROUNDS,
        intervals=Contender(lambda: [result.intervals() for _ in range(10 * REPEATS)], 10 * REPEATS),
        minos=Contender(lambda: [minuits.pop().minos() for _ in range(REPEATS)], REPEATS),
        simulate=Contender(lambda: result.simulate(SETS, seed=0)),
        by_hand=Contender(by_hand),
        verify=Contender(lambda: tf.verify(result)),
    )
    figures = {
        "`intervals` µs": times["intervals"],
        "× MINOS": (times["minos"] / times["intervals"], 20, None),
        "`simulate` / (drawing + `fit_many`)": (times["simulate"] / times["by_hand"], None, 2),
        "`verify` ms": times["verify"] / 1e3,
    }
    record("Analysis", name, figures)
