"""Names, defaults, keys and captured values."""

import inspect
import math
import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

from emitted import Compiled
from tightfit.compiler.front import describe

X = np.linspace(0.0, 3.0, 13)
SCALE = 2.0


def optional(x, a, b=3, c=0.5, *, d=4.0):
    return a + b * x + c * d


def signed(x, *values):
    return values[0] * x + values[1]


signed.__signature__ = inspect.signature(lambda t, slope, level=2.0: 0)


@pytest.mark.parametrize(
    ("model", "size", "names", "defaults"),
    [
        (optional, None, "a b c", (1, 3, 0.5)),
        (optional, 2, "a b", (1, 3)),
        (optional, 7, "a b c", (1, 3, 0.5)),
        (partial(optional, c=2), None, "a b", (1, 3)),
        (signed, None, "slope level", (1, 2)),
        (lambda x, a, b: a * x + b, 1, "a b", (1, 1)),
        (lambda x, *args: sum(args) * x, 2, "p0 p1", (1, 1)),
        (lambda x, a, *c: a + sum(c) * x, 3, "a c0 c1", (1, 1, 1)),
        (lambda *args: args[0] * args[1], 1, "p0", (1,)),
        (lambda x, a, flip=False: -a * x if flip else a * x, None, "a", (1,)),
    ],
)
def test_parameters(model, size, names, defaults):
    found = describe(model, X, size)
    assert (found.kind, found.names, found.defaults) == ("traced", tuple(names.split()), defaults)


@pytest.mark.parametrize(
    ("model", "size", "error", "message"),
    [
        (lambda x, *p: x, None, ValueError, r"takes \*p, so give `start`"),
        (lambda x, *p: x, 129, ValueError, "129 parameters, and the limit is 128"),
        (lambda x: x, None, ValueError, "no parameters"),
        (3.0, None, TypeError, "not float"),
    ],
)
def test_refusals(model, size, error, message):
    with pytest.raises(error, match=message):
        describe(model, X, size)


def test_captured_numbers_stay_out_of_the_key():
    found = [describe(lambda x, a, *, k=k: a / (1 + k * x), X) for k in (0, 1, 2, 0.5, np.float64(7))]
    assert len({model.key for model in found}) == 1
    assert [model.constants[0] for model in found] == [0, 1, 2, 0.5, 7]
    assert describe(lambda x, a: a * x**2, X).key != describe(lambda x, a: a * x**3, X).key
    assert describe(lambda x, a: a * x, X).key != describe(lambda x, a, b: a * x, X).key


def test_a_changed_global_is_never_stale(monkeypatch):
    traced, pointwise = lambda x, a: a * SCALE * x, lambda x, a: a * math.exp(SCALE * round(4 * x) / 4)
    before = describe(pointwise, X)
    assert describe(traced, X).constants.tolist() == [2.0]
    monkeypatch.setitem(globals(), "SCALE", -1.0)
    after = describe(pointwise, X)
    assert describe(traced, X).constants.tolist() == [-1.0]
    assert before.key != after.key
    np.testing.assert_allclose(Compiled(after, central=True)(X, [1], [1], [1])[0], np.exp(-X))


def test_columns_are_copies():
    background = np.sin(X)
    found = describe(lambda x, a: a * background + background, X)
    background[:] = 0
    assert np.array_equal(found.columns, [np.sin(X)])
    assert describe(lambda x, a: a * np.ones(len(x)), X).columns.shape == (0, len(X))


SCRIPT = """
import math, sys
import numpy as np
from tightfit.compiler.front import describe
x = np.arange(5.0)
for model in lambda x, a: np.exp(a * x), "erf(a*x)", lambda x, a: math.exp(a * int(x)):
    found = describe(model, x)
    print(found.kind, found.key)
print(sorted({"numba", "scipy"} & set(sys.modules)))
"""


def test_a_new_process_has_the_same_keys_without_numba(tmp_path):
    environment = os.environ | {"TIGHTFIT_CACHE": str(tmp_path)}
    run = lambda: subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment, text=True)
    first, second = run().splitlines(), run().splitlines()
    assert first[:3] == second[:3]
    assert first[2].startswith("pointwise")
    assert second[3] == "[]"
