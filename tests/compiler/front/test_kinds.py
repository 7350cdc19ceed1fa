"""Models as people write them: each is of the expected kind, and its compiled curve is the user's own."""

import cmath
import math
from functools import partial, wraps

import cloudpickle
import numba
import numpy as np
import pytest
from numpy import asarray
from scipy import integrate, special

from emitted import Compiled
from tightfit.compiler.front import describe

X = np.linspace(0.0, 3.0, 13)
XY = np.array([X, np.cos(X)])
BACKGROUND = np.sin(X)
TABLE = np.array([0.5, -1.0, 2.0])


def helper(x, rate):
    return np.exp(-rate * np.asarray(x, dtype=float))


def ramp(x, corner=0.0):
    return x - corner if x > corner else 0.0


@numba.njit
def jitted(x, a, b):
    return a * np.exp(-b * x)


class Device:
    gain = 2.5

    def response(self, x, a, b):
        return self.gain * a * np.sin(b * x)

    def clipped(self, x, a, b):
        return self.gain * a if x > b else x

    def __call__(self, x, a, b):
        return self.response(np.array(x), a, b) + 1


class Knee:
    corner = 1.2

    def __call__(self, x, a, b):
        return a if x < self.corner else b


def decorated(function):
    @wraps(function)
    def wrapper(*args, **options):
        return 2 * function(*args, **options)

    return wrapper


def accumulates(x, a, b):
    y = np.zeros_like(x)
    alias = y
    for k in range(3):
        y += a * np.cos(k * b * x)
    y *= 2
    return alias


def accumulates_by_length(x, a, b):
    y = np.zeros(len(x))
    y += a * x
    y -= b * np.ones(x.shape)
    return y


def shifts_x(x, a, b):
    x -= b
    return a * x


def masks(x, a, b):
    y = np.empty_like(x)
    y[x < 1] = a * x[x < 1]
    y[~(x < 1)] = b
    y[x > b] += 1
    return y


def crosses_masks(x, a, b):
    y = np.zeros_like(x)
    y[x < 1] = a * x[x > 2]
    return y + b


def swallows(x, a, b):
    try:
        return a * x - b * x.mean()
    except Exception:
        return a * x


def keyword_only(x, a, b, *, order=2):
    return a * x**order + b


def keyword_only_branch(x, a, b=1.0, *, floor=0.25):
    return max(a * x - b, floor)


def series(x, a, b):
    total = 0.0
    for k in range(3):
        total += TABLE[k] * math.cos(k * b * x)
    return a * total


@numba.njit
def jitted_loop(x, a, b):
    y = np.empty(len(x))
    for i in range(len(x)):
        y[i] = a * x[i] + b
    return y


TRACED = {
    "constant": lambda x, a, b: a + b,
    "helper with asarray": lambda x, a, b: a * helper(x, b),
    "imported asarray": lambda x, a, b: a * asarray(x) + b,
    "array": lambda x, a, b: a * np.array(x, float) + b,
    "atleast_1d": lambda x, a, b: a * np.atleast_1d(x).astype(float) + b,
    "method": Device().response,
    "object": Device(),
    "partial": partial(keyword_only, order=3),
    "partial from the left": partial(lambda k, x, a, b: k * a * x + b, 3.0),
    "decorated": decorated(keyword_only),
    "star": lambda x, *p: sum(c * x**k for k, c in enumerate(p)),
    "in place": accumulates,
    "in place by length": accumulates_by_length,
    "changes x": shifts_x,
    "masks": masks,
    "column": lambda x, a, b: a * BACKGROUND + b * x + BACKGROUND,
    "column list": lambda x, a, b: a * x + b + list(BACKGROUND),
    "complex column": lambda x, a, b: a * np.exp(1j * X) + b,
    "mask column": lambda x, a, b: np.where(X > 1, a, b * x),
    "polyval": lambda x, a, b: np.polyval([a, b, 1.0], x) + np.polyval(TABLE, x - b),
    "polynomial": lambda x, a, b: np.polynomial.polynomial.polyval(x, [a, b, 2]),
    "object array": lambda x, a, b: np.polyval(np.exp(np.array([a, b])) * 2, x),
    "scaled table": lambda x, a, b: np.polyval(a * TABLE, x) + b,
    "dot": lambda x, a, b: np.dot([a, b, 1], TABLE) * x,
    "sum over a list": lambda x, a, b: np.sum([a * x, b * x**2], axis=0),
    "select": lambda x, a, b: np.select([x < 1, x < 2], [a, b * x], 7),
    "piecewise": lambda x, a, b: np.piecewise(x, [x < 2, x < 1], [lambda t: a * t, b, np.sin]),
    "clip": lambda x, a, b: np.clip(a * x, b, 2) + x.clip(max=b),
    "booleans": lambda x, a, b: a * ((x > 1) + (x > 2)) + b * ((x > 1) & ~(x > 2)),
    "full_like": lambda x, a, b: np.full_like(x, a) + b * np.ones_like(x),
    "special": lambda x, a, b: special.erf(a * x) + special.expit(b * x),
    "ufunc": special.xlogy,
}
POINTWISE = {
    "if": lambda x, a, b: a * x if x < b else a * b,
    "math": lambda x, a, b: a * math.exp(-x / b) + math.gamma(b + x) + math.atan2(x, a) + math.erf(x),
    "math of a parameter": lambda x, a, b: np.exp(-a * x) / math.sqrt(b),
    "cmath": lambda x, a, b: a * cmath.exp(1j * b * x),
    "helper": lambda x, a, b: a * ramp(x, b) + ramp(x),
    "njit": jitted,
    "njit helper": lambda x, a, b: jitted(x, a, b) + 1,
    "numpy vectorize": np.vectorize(lambda x, a, b: a if x < b else x),
    "numba vectorize": numba.vectorize(lambda x, a, b: a if x < b else 2 * x),
    "method": Device().clipped,
    "object": Knee(),
    "partial": partial(keyword_only_branch, floor=0.5),
    "star": lambda x, *p: p[0] if x < 1 else p[1],
    "table": series,
}
PYTHON = {
    "mean": lambda x, a, b: a * (x - x.mean()) + b,
    "np.mean": lambda x, a, b: a * (x - np.mean(x)) + b,
    "asarray, then mean": lambda x, a, b: a * (x - np.asarray(x).mean()) + b,
    "first point": lambda x, a, b: a * (x - x[0]) + b,
    "reversed": lambda x, a, b: a * x[::-1] + b,
    "cumsum": lambda x, a, b: np.cumsum(a * x) + b,
    "accumulate": lambda x, a, b: np.add.accumulate(a * x) + b,
    "builtin max": lambda x, a, b: a * x / max(x) + b,
    "convolve": lambda x, a, b: np.convolve(a * x + b, TABLE, "same"),
    "interp": lambda x, a, b: a * np.interp(x - b, X, BACKGROUND),
    "length": lambda x, a, b: a * x / len(x) + b,
    "branch on length": lambda x, a, b: a * x + b if len(x) < 100 else a * x,
    "arange": lambda x, a, b: a * np.arange(x.size) + b,
    "crossed masks": crosses_masks,
    "swallowed refusal": swallows,
    "float32": lambda x, a, b: a * x.astype(np.float32) + b,
    "bessel": lambda x, a, b: a * special.j0(b * x),
    "complex erf": lambda x, a, b: special.erf(a * x + 1j * b),
    "list": lambda x, a, b: [a * t + b for t in x],
    "quad by points": lambda x, a, b: integrate.quad(lambda t: a * math.exp(-b * t), 0, x)[0],
    "njit mean": numba.njit(lambda x, a, b: a * (x - np.mean(x)) + b),
    "njit loop": jitted_loop,
    "rare mean": lambda x, a, b: a * (x - x.mean()) if b > 100 else a * x,
    "if and a column": lambda x, a, b: a * BACKGROUND + x if b > 0 else x,
    "long loop": lambda x, a, b: sum(a * np.cos(k * b * x) for k in range(2000)),
}


def check_compiled(found, x):
    """f, and f with each parameter moved up and down."""
    p = np.array([1.3, 0.8])[: len(found.names)]
    moves = np.diag([0.1, 0.2])[: len(p), : len(p)]
    expected = [found.function(x, *values) for values in (p, *(p + moves), *(p - moves))]
    actual = Compiled(found, central=True)(x, p, p + moves.diagonal(), p - moves.diagonal())
    np.testing.assert_allclose(actual, expected, rtol=1e-13, atol=1e-14)


@pytest.mark.parametrize("name", TRACED)
def test_traced(name):
    found = describe(TRACED[name], X, 2)
    assert (found.kind, found.reason) == ("traced", "")
    with np.errstate(all="ignore"):
        check_compiled(found, X)
    assert X[-1] == 3.0


@pytest.mark.parametrize("name", POINTWISE)
def test_pointwise(name):
    found = describe(POINTWISE[name], X, 2)
    assert found.kind == "pointwise", found.reason
    assert found.reason.startswith("the model ")
    check_compiled(found, X)


@pytest.mark.parametrize("name", PYTHON)
def test_python(name):
    found = describe(PYTHON[name], X, 2)
    assert (found.kind, found.key) == ("python", ("python", 2))
    assert found.reason.startswith("the model ")
    assert found.function(X, 1.3, 0.8).shape == X.shape


def unpacks(xy, a, b):
    u, v = np.asarray(xy)
    return a * u + b * v


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (unpacks, "traced"),
        (lambda x, a, b: a * x[0, :] + b * x[-1] * len(x), "traced"),
        (lambda x, a, b: a * x[0] if x[1] > 0 else b, "pointwise"),
        (lambda x, a, b: a * x[:, 0].sum() + b * x[1], "python"),
        (lambda x, a, b: np.array([a, b]) @ x, "python"),
        (lambda x, a, b: a * x.T[:, 0] + b, "python"),
    ],
)
def test_several_predictors(model, kind):
    found = describe(model, XY)
    assert found.kind == kind, found.reason
    if kind != "python":
        check_compiled(found, XY)


def test_an_error_in_compiled_code_is_nan():
    found = describe(lambda x, a: a * TABLE[int(x)], X)
    curve = Compiled(found, central=True)(X, [1.0], [1.0], [1.0])[0]
    assert np.array_equal(curve, np.append(np.repeat(TABLE, 4), np.nan), equal_nan=True)


def test_pointwise_code_stands_alone():
    ir = describe(series, X).emit(True, 1).ir
    declared = [
        line.split("@")[1].split("(")[0].strip('"') for line in ir.splitlines() if line.startswith("declare")
    ]
    assert all(name.startswith("llvm.") or name == "cos" for name in declared)
    assert sum(line.startswith("define") and " internal " not in line for line in ir.splitlines()) == 2
    assert " global " not in ir
    assert "target" not in ir


def test_a_real_model_has_no_imaginary_part():
    for model in TRACED["method"], POINTWISE["if"]:
        out = Compiled(describe(model, X), central=True, channels=2)(X, [1, 2], [2, 3], [0, 1])
        assert out.real.any()
        assert not out.imag.any()


def test_the_users_own_error_is_raised():
    with pytest.raises(NameError, match="misspelt"):
        describe(lambda x, a: a * misspelt(x), X)  # noqa: F821


@pytest.mark.parametrize("model", ["a*erf(b*x)", TRACED["object"], POINTWISE["njit helper"], POINTWISE["if"]])
def test_functions_pickle(model):
    function = describe(model, X).function
    assert np.array_equal(cloudpickle.loads(cloudpickle.dumps(function))(X, 1.0, 2.0), function(X, 1.0, 2.0))


def test_demotion_keeps_the_function():
    demoted = describe(accumulates, X).demoted(X)
    assert (demoted.kind, demoted.names) == ("python", ("a", "b"))
    assert demoted.reason.startswith("the model's traced form gives another curve")
    assert np.array_equal(demoted.function(X, 1.0, 2.0), accumulates(X, 1.0, 2.0))
