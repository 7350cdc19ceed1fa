"""Models as people write them: each is of the expected kind, and its compiled curve is the user's own."""

import cmath
import math
import re
from functools import partial, wraps

import cloudpickle
import numba
import numpy as np
import pytest
from numpy import asarray
from scipy import integrate, interpolate, special

from emitted import Compiled
from tightfit.compiler.front import describe

X = np.linspace(0.0, 3.0, 13)
XY = np.array([X, np.cos(X)])
BACKGROUND = np.sin(X)
TABLE = np.array([0.5, -1.0, 2.0])
GROUP, DESIGN = np.arange(13) % 3, np.array([X**2, BACKGROUND]).T
KNOTS = np.geomspace(0.6, 2.9, 40) - 1.1
VALUES = np.cos(2 * np.pi * (KNOTS - KNOTS[0]) / np.ptp(KNOTS))
SPLINES = {
    "cubic": interpolate.CubicSpline(KNOTS, VALUES),
    "periodic": interpolate.CubicSpline(KNOTS, VALUES, bc_type="periodic"),
    "pchip": interpolate.PchipInterpolator(KNOTS, VALUES),
    "akima": interpolate.Akima1DInterpolator(KNOTS, VALUES),
    "bernstein": interpolate.BPoly.from_power_basis(interpolate.CubicSpline(KNOTS[::5], VALUES[::5])),
    "b-spline": interpolate.make_interp_spline(KNOTS[::5], VALUES[::5], 5),
    "smoothed": interpolate.UnivariateSpline(KNOTS, VALUES, s=0.01, ext="const"),
    "interp1d": interpolate.interp1d(KNOTS, VALUES, fill_value="extrapolate"),
    "cubic interp1d": interpolate.interp1d(KNOTS, VALUES, "cubic", bounds_error=False, fill_value=(1, 2)),
}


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

    def stepped(self, x, a, b):
        return self.gain * a * int(x) + b

    def __call__(self, x, a, b):
        return self.response(np.array(x), a, b) + 1


class Knee:
    corner = 1.2

    def __call__(self, x, a, b):
        return a if x < self.corner else b


class Staircase:
    step = 1.2

    def __call__(self, x, a, b):
        return a * int(x / self.step) + b


class Template:
    def __init__(self, spline):
        self.spline = spline

    def __call__(self, x, a, b):
        return a * self.spline(x / a - b)


def folded(x, a, b, *, least=0.25):
    while x > b:
        x -= max(b, least)
    return a * x


def checks(x, a, b):
    if a < 0 or b < 0:
        raise ValueError("negative")
    if b > 0.9:
        a, b = b, a
    y = a * np.exp(-b * x)
    if not a < 1.35:
        y += x
    return y


def floors(x, a, b):
    y = a - x
    y[np.where(y < b)] = b
    return y


def delayed(x, a, b):
    x = x - x[1]
    y = np.zeros_like(x)
    y[x > b] = a * np.exp(b - x[x > b])
    y[:2] = a
    return y


def keeps_a_view(x, a, b):
    backwards = x[::-1]
    x -= x.mean()
    return a * backwards + b * x**2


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
    "bessel": lambda x, a, b: a * special.j0(b * x) + np.i0(a * x),
    "round": lambda x, a, b: a * np.round(x, 1) + b * np.isclose(x, 1),
    # Python's own functions and branches
    "if": lambda x, a, b: a * x if x < b else a * b,
    "if on a parameter": lambda x, a, b: a * BACKGROUND + x if b > 0.7 else x,
    "ifs in a row": checks,
    "math": lambda x, a, b: a * math.exp(-x / b) + math.gamma(b + x) + math.atan2(x, a) + math.log(x + a, 3),
    "math of a parameter": lambda x, a, b: np.exp(-a * x) / math.sqrt(b) + float(a),
    "cmath": lambda x, a, b: a * cmath.exp(1j * b * x) + cmath.sqrt(x - a),
    "many maxima": lambda x, a, b: sum(max(1e-15, a - k / 9) * min([b, k, a]) for k in range(20)) * x,
    "float as a type": lambda x, a, b: max(a, b) * np.asarray(x, float) * isinstance(2.0, float),
    "helper": lambda x, a, b: a * ramp(x, b) + ramp(x),
    "numpy vectorize": np.vectorize(lambda x, a, b: a if x < b else x),
    "branching method": Device().clipped,
    "branching object": Knee(),
    "branching partial": partial(keyword_only_branch, floor=0.5),
    "series": series,
    "indices of a mask": floors,
    # Tables
    "interp": lambda x, a, b: a * np.interp(x - b, KNOTS, VALUES),
    "interp on the grid": lambda x, a, b: a * np.interp(x * b, X, BACKGROUND, left=a, right=0),
    "interp at x": lambda x, a, b: a * np.interp(x, KNOTS, VALUES + 2j * KNOTS) + b,
    "interp of a parameter": lambda x, a, b: x * np.interp(a * b, KNOTS, VALUES),
    "interp with a jump": lambda x, a, b: np.interp(x * a - b, [0, 1, 1, 2], [0, 1, 3, 5]),
    "shifted knots": lambda x, a, b: a * np.interp(x, KNOTS + b - a / 3, VALUES),
    "fitted knots": lambda x, a, b: np.interp(x, [0, 1, 2.5], [a, 0.5, b]),
    "spline made inside": lambda x, a, b: a * interpolate.CubicSpline(KNOTS, VALUES)(x - b),
    "splev": lambda x, a, b: a * interpolate.splev(x - b, interpolate.splrep(KNOTS, VALUES), ext=1),
    "slope of a spline": lambda x, a, b: SPLINES["cubic"](x - a, 1) + SPLINES["cubic"].derivative(2)(x * b),
    **{name: Template(spline) for name, spline in SPLINES.items()},
    # Short vectors
    "components": lambda x, a, b: (np.array([a, 2, b]) * np.exp(-((x[:, None] - b * TABLE) ** 2))).sum(
        axis=1
    ),
    "components as rows": lambda x, *p: np.mean(np.sin(np.array(p)[:, None] * x), axis=0),
    "a long comb": lambda x, a, b: a * np.sum((np.asarray(x)[:, None] - (KNOTS + b)) ** 2, axis=1) / 99,
    "outer": lambda x, a, b: np.exp(-np.outer(x, [a, b])) @ np.array([b, a]),
    "outer difference": lambda x, a, b: np.prod(np.subtract.outer(x, [a, b]), -1),
    "reshaped": lambda x, *p: np.max(x.reshape(-1, 1) * np.reshape(p, (1, 2)) - [0, -1], axis=1),
    "stacked": lambda x, a, b: np.column_stack([x, x**2, BACKGROUND]).dot([a, b, a * b]),
    "design matrix": lambda x, *p: DESIGN @ np.array(p) + np.dot(DESIGN, p) * x,
    "picked": lambda x, a, b: np.array([a, b, 3])[GROUP] * np.exp(-x * np.take([b, a, a], GROUP)),
    "norm": lambda x, a, b: np.linalg.norm([x - a, b * x], axis=0) + np.linalg.norm([a, b]),
}
TIED = {
    "mean": lambda x, a, b: a * (x - x.mean()) + b,
    "np.mean": lambda x, a, b: a * (x - np.mean(x**2)) + b,
    "asarray, then mean": lambda x, a, b: a * (x - np.asarray(x).mean()) + b,
    "first point": lambda x, a, b: a * (x - x[0]) + b,
    "reversed": lambda x, a, b: a * x[::-1] + b,
    "a part": lambda x, a, b: a * x[:13] + b,
    "gradient": lambda x, a, b: a * np.gradient(np.sin(x), x) + b * np.add.accumulate(x),
    "builtin max": lambda x, a, b: a * x / max(x) + b,
    "mean of a part": lambda x, a, b: a * x + b * np.where(x > 1, x, 0)[x > 2].mean(),
    "length": lambda x, a, b: a * x / len(x) + b,
    "branch on length": lambda x, a, b: a * x + b if len(x) < 100 else a * x,
    "arange": lambda x, a, b: a * np.arange(x.size) + b,
    "caught": swallows,
    "float32": lambda x, a, b: a * x.astype(np.float32) + b,
    "rare mean": lambda x, a, b: a * (x - x.mean()) if b > 0.9 else a * x,
    "another special function": lambda x, a, b: a * special.k0(x + 1) + b,
    "indexed by x": lambda x, a, b: np.array([a, b, 0, 1])[x.astype(int)] + TABLE[(x > 1).astype(int)],
    "table on x": lambda x, a, b: a * np.interp(x - b, x, BACKGROUND) + np.interp(x, x + b, BACKGROUND),
    "centred polynomial": lambda x, *p: np.polynomial.chebyshev.chebval(x / x.max(), p),
    "masks from the start": delayed,
    "size of a part": lambda x, a, b: a * x / len(x[x > 1]) + b,
    "a view that follows": keeps_a_view,
    "helper that needs an array": lambda x, a, b: a * jitted_loop(x, 2, 1) + b,
}
POINTWISE = {
    "while": folded,
    "integer": lambda x, a, b: a * TABLE[int(x) % 3] + math.gamma(b + x) + math.atan2(x, a) + math.erf(x),
    "cmath": lambda x, a, b: a * cmath.exp(1j * b * round(x)),
    "helper": lambda x, a, b: a * ramp(x, b) + ramp(int(x)),
    "njit": jitted,
    "njit helper": lambda x, a, b: jitted(x, a, b) + 1,
    "numpy vectorize": np.vectorize(lambda x, a, b: a * int(x) + b),
    "numba vectorize": numba.vectorize(lambda x, a, b: a if x < b else 2 * x),
    "method": Device().stepped,
    "object": Staircase(),
    "partial": partial(folded, least=0.5),
    "star": lambda x, *p: p[int(x > 1)],
}
PYTHON = {
    "mean of the curve": lambda x, a, b: a * x - np.mean(b * x),
    "first of the curve": lambda x, a, b: a * x - (b * x)[0],
    "reversed curve": lambda x, a, b: (a * x)[::-1] + b,
    "cumsum": lambda x, a, b: np.cumsum(a * x) + b,
    "accumulate": lambda x, a, b: np.add.accumulate(a * x) + b,
    "builtin max": lambda x, a, b: a * x / max(x + b),
    "convolved with a parameter": lambda x, a, b: np.convolve(a * x, b * TABLE, "same"),
    "convolved and summed": lambda x, a, b: np.convolve(a * x, TABLE).sum() + b * x,
    "table of the curve": lambda x, a, b: np.interp(x - b, x, a * x),
    "crossed masks": crosses_masks,
    "all pairs": lambda x, a, b: a * np.exp(b * x[:, None] - x).sum(axis=0),
    "complex erf": lambda x, a, b: special.erf(a * x + 1j * b),
    "list": lambda x, a, b: [a * t + b for t in x],
    "quad by points": lambda x, a, b: integrate.quad(lambda t: a * math.exp(-b * t), 0, x)[0],
    "ode": lambda x, a, b: integrate.solve_ivp(lambda t, y: -b * y, (0, 3), [a], t_eval=x).y[0],
    "njit mean": numba.njit(lambda x, a, b: a * (x - np.mean(x)) + b),
    "njit loop": jitted_loop,
    "long loop": lambda x, a, b: sum(a * np.cos(k * b * x) for k in range(2000)),
}


def check_compiled(found, x):
    """f, and f with each parameter moved up and down."""
    p = np.array([1.3, 0.8])[: len(found.names)]
    moves = np.diag([0.1, 0.2])[: len(p), : len(p)]
    expected = [found.function(x, *values) for values in (p, *(p + moves), *(p - moves))]
    actual = Compiled(found, central=True)(x, p, p + moves.diagonal(), p - moves.diagonal())
    np.testing.assert_allclose(actual, expected, rtol=1e-13, atol=1e-14)


def check_derivatives(found, x):
    p = np.array([1.31, 0.83])[: len(found.names)]
    slopes = [(found.function(x, *p + h) - found.function(x, *p - h)) / 2e-6 for h in 1e-6 * np.eye(len(p))]
    kept = np.isfinite(slopes)
    np.testing.assert_allclose(Compiled(found)(x, p)[1:][kept], np.array(slopes)[kept], rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize(
    ("model", "tied"),
    [*((model, False) for model in TRACED.values()), *((model, True) for model in TIED.values())],
    ids=[*TRACED, *TIED],
)
def test_traced(model, tied):
    found = describe(model, X, 2)
    assert (found.kind, found.reason, found.tied) == ("traced", "", tied)
    with np.errstate(all="ignore"):
        check_compiled(found, X)
        check_derivatives(found, X)
    assert X[-1] == 3.0


def test_a_copy_has_the_same_key_and_so_the_same_code():
    for model in checks, TIED["mean"]:
        found = describe(model, X)
        assert cloudpickle.loads(cloudpickle.dumps(found)).key == found.key


def test_a_way_that_raises_is_nan():
    assert np.isnan(Compiled(describe(checks, X))(X, [1, -1])[0]).all()


def test_a_table_is_read_within_its_ends():
    x = np.concatenate([KNOTS, np.nextafter(KNOTS, 9), np.nextafter(KNOTS, -9), [-np.inf, 1e300, np.nan]])
    found = describe(lambda x, a: np.interp(a * x, KNOTS, VALUES, -7, 9), x)
    np.testing.assert_allclose(Compiled(found)(x, [1])[0], found.function(x, 1), rtol=0, atol=1e-15)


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
    assert re.fullmatch(r"the model [\w ,.'()]+", found.reason)
    assert found.function(X, 1.3, 0.8).shape == X.shape


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("cumsum", "the model calls cumsum, which may mix points"),
        ("ode", "the model calls solve_ivp, which cannot be traced"),
        ("convolved with a parameter", "the model convolves with what depends on a parameter"),
        ("complex erf", "the model applies erf to complex numbers"),
    ],
)
def test_the_reason_names_the_cause(name, reason):
    assert describe(PYTHON[name], X).reason == reason


def shifts_rows(x, a, b):
    u = x[0]
    x[1] *= a
    x -= b
    x[x < -0.1] = a
    return u * x[1]


def unpacks(xy, a, b):
    u, v = np.asarray(xy)
    return a * u + b * v


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (unpacks, "traced"),
        (lambda x, a, b: a * x[0, :] + b * x[-1] * len(x), "traced"),
        (lambda x, a, b: a * x[0] if x[1] > 0 else b, "traced"),
        (lambda x, a, b: a * int(x[0]) + b * x[1], "pointwise"),
        (lambda x, a, b: a * x[:, 0].sum() + b * x[1], "traced"),
        (lambda x, a, b: np.array([a, b]) @ x, "traced"),
        (lambda x, a, b: a * x.T[:, 0] + b, "traced"),
        (
            lambda x, a, b: np.linalg.norm(np.array([[a, 1], [2, b]]) @ (x - np.array([[a], [b]])), axis=0),
            "traced",
        ),
        (lambda x, a, b: np.linalg.norm((x.T - [a, b]) @ DESIGN[1:3], axis=1), "traced"),
        (lambda x, a, b: a * (x - x.mean(axis=1, keepdims=True)).prod(axis=0) + b, "traced"),
        (shifts_rows, "traced"),
        (lambda x, a, b: a * x[0] + np.linalg.norm(b * x), "python"),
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
    ir = describe(lambda x, a: a * math.cos(TABLE[int(x)]), X).emit(True, 1).ir
    declared = [
        line.split("@")[1].split("(")[0].strip('"') for line in ir.splitlines() if line.startswith("declare")
    ]
    assert all(name.startswith("llvm.") or name == "cos" for name in declared)
    assert sum(line.startswith("define") and " internal " not in line for line in ir.splitlines()) == 2
    assert " global " not in ir
    assert "target" not in ir


def test_a_real_model_has_no_imaginary_part():
    for model in TRACED["method"], POINTWISE["star"]:
        out = Compiled(describe(model, X, 2), central=True, channels=2)(X, [1, 2], [2, 3], [0, 1])
        assert out.real.any()
        assert not out.imag.any()


def test_the_users_own_error_is_raised():
    with pytest.raises(NameError, match="misspelt"):
        describe(lambda x, a: a * misspelt(x), X)  # noqa: F821


@pytest.mark.parametrize(
    "model", ["a*erf(b*x)", TRACED["object"], POINTWISE["njit helper"], TIED["table on x"]]
)
def test_functions_pickle(model):
    function = describe(model, X).function
    assert np.array_equal(cloudpickle.loads(cloudpickle.dumps(function))(X, 1.0, 2.0), function(X, 1.0, 2.0))


def test_demotion_keeps_the_function():
    demoted = describe(accumulates, X).demoted(X)
    assert (demoted.kind, demoted.names) == ("python", ("a", "b"))
    assert demoted.reason.startswith("the model's traced form gives another curve")
    assert np.array_equal(demoted.function(X, 1.0, 2.0), accumulates(X, 1.0, 2.0))
