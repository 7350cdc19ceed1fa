"""From a new process to the first answer."""

import itertools
import os
import subprocess
import sys
from pathlib import Path

from timing import Contender

SCRIPT = """
import numpy as np
from {package} import {function}
x = np.linspace(0, 5, 64)
model = lambda x, a, tau, c: a * np.exp(-x / tau) + c{variation}
{function}(model, x, model(x, 5, 1.3, 0.5) + 0.05 * np.sin(99 * x), (4, 1, 0))
"""


def test_start_up(race, record, tmp_path):
    serial = itertools.count(1)

    def python(*arguments, cache="warm"):
        environment = os.environ | {"TIGHTFIT_CACHE": str(tmp_path / cache)}
        subprocess.run([sys.executable, *arguments], env=environment, check=True, stdout=subprocess.DEVNULL)

    def ours(variation="", cache="warm"):
        python("-c", SCRIPT.format(package="tightfit", function="fit", variation=variation), cache=cache)

    example = Path(__file__).parents[1] / "examples/decay.csv"
    times = race(
        5,
        scipy=Contender(
            lambda: python("-c", SCRIPT.format(package="scipy.optimize", function="curve_fit", variation=""))
        ),
        cached=Contender(ours),
        new=Contender(lambda: ours(" + x" * next(serial))),
        empty=Contender(lambda: ours(cache=f"empty{next(serial)}")),
        command=Contender(lambda: python("-m", "tightfit", example, "exponential")),
    )
    record("Import and first fit", "SciPy", {"seconds": times["scipy"] / 1e6})
    for key, label, most in [
        ("cached", "a cached model", 0.6),
        ("new", "a new model", 3),
        ("empty", "an empty cache", 6),
        ("command", "the command line, cached", None),
    ]:
        figures = {"seconds": times[key] / 1e6, "over SciPy's": (times[key] / times["scipy"], None, most)}
        record("Import and first fit", label, figures)
