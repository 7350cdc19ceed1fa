"""Under NUMBA_DISABLE_JIT=1 the solver is Python that a debugger sees, and gives the compiled answers."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

SCRIPT = """
import json, math, sys
import numpy as np
import tightfit as tf

x, rng = np.linspace(0, 5, 30), np.random.default_rng(0)
decay = lambda x, a, t, c: a * np.exp(-x / t) + c
mean = decay(x, 200, 1.3, 20)
y, seen = rng.normal(mean, 2), set()
sys.setprofile(lambda frame, *_: seen.add(frame.f_code.co_name))
results = [tf.fit(decay, x, y, derivatives="exact")]
sys.setprofile(None)
results += [
    tf.fit(decay, x, rng.poisson(mean), noise="poisson"),
    tf.fit(decay, x, rng.binomial(1000, mean / 1000), (0.2, 1, 0.1), noise="binomial", trials=1000),
    tf.fit(decay, x, y, loss="huber"),
    tf.fit(decay, x, y, loss="cauchy"),
    tf.fit(decay, x, y, information="observed"),
    tf.fit(decay, x, y, (100, 1, 1), bounds={"c": (0, 10)}),
    tf.fit("a*exp(-x/t) + c", x, y, fixed={"c": 20}),
    tf.fit(decay, x, y, sigma=4 * np.eye(30) + 1),
    tf.fit(lambda x, a, t, c: a * math.exp(-x / t) + c, x, y, (100, 1, 1)),
    tf.fit(lambda x, a, w, c: a * np.exp(1j * w * x) + c, x, np.exp(1.1j * x) + y / 1e4),
    tf.fit(tf.models.exponential, x, y),
    tf.Fitter(decay, x).fit_many([y, y])[1],
]
numbers = [[r.values.tolist(), r.errors.tolist()] for r in results]
print(json.dumps([numbers, results[0].interval("t")[:2], len(results[0].history()), sorted(seen)]))
"""


def session(disabled):
    environment = os.environ | {"NUMBA_DISABLE_JIT": disabled}
    return json.loads(subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment))


def test_the_uncompiled_solver_gives_the_compiled_answers():
    (numbers, interval, passes, seen), (expected, compiled_interval, compiled_passes, hidden) = map(
        session, "10"
    )
    for (values, errors), (best, true) in zip(numbers, expected, strict=True):
        assert (abs(np.subtract(values, best)) <= 1e-3 * np.array(true)).all()
        assert errors == pytest.approx(true, rel=1e-3)
    assert interval == pytest.approx(compiled_interval, rel=1e-5)
    assert passes == compiled_passes
    assert {"descend", "solve_newton", "judge", "sweep", "verdict"} <= set(seen) - set(hidden)
