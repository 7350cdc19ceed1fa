"""Values and exact derivatives of every operation against mpmath, and their behaviour at special values."""

import re

import mpmath as mp
import numpy as np
import pytest
from scipy import special

from emitted import Compiled
from tightfit.compiler.front import complex_functions, describe, real_functions

X = np.linspace(0.13, 0.93, 11)
P = (0.83, 0.11)

# Each name is that of a function of NumPy or scipy.special, with the same function in mpmath.
UNARY = {
    **{name: getattr(mp, name) for name in ["exp", "expm1", "log", "log1p", "log10", "sqrt", "cbrt", "sign"]},
    **{name: getattr(mp, name) for name in ["sin", "cos", "tan", "sinh", "cosh", "tanh", "erf", "erfc"]},
    **{f"arc{name}": getattr(mp, f"a{name}") for name in ["sin", "cos", "tan", "sinh", "tanh"]},
    **dict.fromkeys(["absolute", "fabs"], abs),
    **dict.fromkeys(["deg2rad", "radians"], mp.radians),
    **dict.fromkeys(["rad2deg", "degrees"], mp.degrees),
    **dict.fromkeys(["floor", "trunc"], mp.floor),
    "ceil": mp.ceil,
    "rint": mp.nint,
    "arccosh": mp.acosh,
    "positive": lambda a: a,
    "negative": lambda a: -a,
    "square": lambda a: a * a,
    "reciprocal": lambda a: 1 / a,
    "exp2": lambda a: 2**a,
    "exp10": lambda a: 10**a,
    "log2": lambda a: mp.log(a, 2),
    "sinc": mp.sincpi,
    "expit": mp.sigmoid,
    "logit": lambda a: mp.log(a / (1 - a)),
    "ndtr": mp.ncdf,
    "real": mp.re,
    "imag": mp.im,
    "conjugate": mp.conj,
    "angle": mp.arg,
}
BINARY = {
    "add": lambda a, b: a + b,
    "subtract": lambda a, b: a - b,
    "multiply": lambda a, b: a * b,
    "divide": lambda a, b: a / b,
    **dict.fromkeys(["power", "float_power"], mp.power),
    **dict.fromkeys(["remainder", "fmod"], mp.fmod),
    **dict.fromkeys(["maximum", "fmax"], max),
    **dict.fromkeys(["minimum", "fmin"], min),
    "floor_divide": lambda a, b: mp.floor(a / b),
    "hypot": mp.hypot,
    "arctan2": mp.atan2,
    "copysign": lambda a, b: abs(a) * mp.sign(b),
    "heaviside": lambda a, b: mp.mpf(a > 0),
    "logaddexp": lambda a, b: mp.log(mp.exp(a) + mp.exp(b)),
    "xlogy": lambda a, b: a * mp.log(b),
    "xlog1py": lambda a, b: a * mp.log1p(b),
}
TESTS = ["less", "less_equal", "greater", "greater_equal", "equal", "not_equal", "isnan", "isinf", "isfinite"]
SPECIAL = [
    0.0,
    1.0,
    -1.0,
    0.5,
    -2.5,
    3.0,
    1e-310,
    1e-200,
    710.2,
    -710.2,
    1e200,
    -1e308,
    np.inf,
    -np.inf,
    np.nan,
]


def ufunc(name):
    return getattr(np, name, None) or getattr(special, name)


def exact(model, x, p):
    """f and its derivatives, as rows."""
    orders = np.vstack([np.zeros(len(p), int), np.eye(len(p), dtype=int)]).tolist()
    with mp.workdps(40):
        at = lambda t, order: mp.diff(lambda *q: model(mp.mpf(t), *q), [mp.mpf(v) for v in p], order)
        return np.array([[complex(at(t, order)) for t in x] for order in orders])


def compiled(model, x, p):
    found = describe(model, np.asarray(x, float))
    assert found.kind == "traced", found.reason
    return Compiled(found)(x, p)


def check(model, twin, x=X, p=P):
    """Both graphs: a tiny divisor sends the second run to the careful one."""
    expected = exact(twin, x, p)
    for tiny in 1.0, 2.0**-600:
        found = describe(lambda x, a, b, *, tiny=tiny: model(x * tiny / tiny, a, b) + 0 * (x / tiny), x)
        assert found.kind == "traced", found.reason
        np.testing.assert_allclose(Compiled(found)(x, p), expected, rtol=2e-14, atol=2e-15)


def test_every_operation_is_covered():
    assert {*UNARY, *BINARY, *TESTS, "fixed_power"} == set(real_functions.FUNCTIONS)


@pytest.mark.parametrize("name", UNARY)
def test_unary(name):
    shift = 1.0 if name == "arccosh" else 0.0
    build = lambda f: lambda x, a, b: f(a * x + b + shift) + x * f(a + shift)  # on lanes, and hoisted
    check(build(ufunc(name)), build(UNARY[name]))


@pytest.mark.parametrize("name", BINARY)
def test_binary(name):
    build = lambda f: lambda x, a, b: f(a * x, b + x * x) + f(a, x + b) + f(x, a) + x * f(a, b)
    check(build(ufunc(name)), build(BINARY[name]))


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 7, -1, -2, 0.5, -0.5, 1.5, -2.5, 2.0, 0.3])
def test_constant_exponents(exponent):
    for model in lambda x, a, b: (a * x + b) ** exponent, lambda x, a, b: (b - a * x + 1j * b) ** exponent:
        check(model, model)


@pytest.mark.parametrize("name", sorted(set(complex_functions.FUNCTIONS) & {*UNARY, *BINARY}))
def test_complex(name):
    def build(f):
        rest = lambda x, a, b: [b + 1j * a * x] * (name in BINARY)
        return lambda x, a, b: f(a * (x - 0.5) + 1j * (b - x * x), *rest(x, a, b))

    check(build(ufunc(name)), build((UNARY | BINARY)[name]))


def test_complex_root_on_the_imaginary_axis():
    check(lambda x, a, b: np.sqrt(b + 1j * a * x), lambda x, a, b: mp.sqrt(b + 1j * a * x), p=(0.8, 0.0))


@pytest.mark.parametrize("seed", range(25))
def test_random_expressions(seed):
    """Shared subexpressions, signs and branches, in every order."""

    def build(lib, where):
        def model(x, a, b):
            rng, pool = np.random.default_rng(seed), [x, a, b, a * x, x - b]
            for _ in range(14):
                u, v, w = (pool[k] for k in rng.integers(len(pool), size=3))
                choices = [u + v, u - v, u * v, -u, u / (1 + v * v), -u / a, lib.sin(u), lib.exp(-u * u)]
                pool.append([*choices, where(u > 0.3, v, w)][rng.integers(9)])
            return sum(pool[-5:])

        return model

    check(build(np, np.where), build(mp, lambda c, yes, no: yes if c else no))


@pytest.mark.parametrize("name", [*UNARY, *BINARY, *TESTS])
def test_special_values_are_numpys(name):
    function = ufunc(name)
    x = np.array(np.meshgrid(SPECIAL, SPECIAL)).reshape(2, -1)
    model = lambda x, a: a * function(*x[: getattr(function, "nin", 1)])
    with np.errstate(all="ignore"):
        expected = model(x, 1.0)
    usable = np.abs(x[0]) != 1e308 if name == "sinc" else slice(None)
    np.testing.assert_allclose(
        compiled(model, x, [1.0])[0][usable], expected[usable], rtol=2e-15, atol=1e-300
    )


@pytest.mark.parametrize(
    ("model", "x", "p", "expected"),
    [
        (lambda t, tau, beta: (t / tau) ** beta, 0, (1.5, 0.7), (0, 0, 0)),
        (lambda t, k, beta: np.exp(-((k * t) ** beta)), 0, (1.5, 0.7), (1, 0, 0)),
        (lambda t, m, n: (t - m) ** n, 2, (2, 1), (0, -1, 0)),
        (lambda t, a: np.sqrt(a * t), 0, (2,), (0, 0)),
        (lambda t, a: np.sqrt(a) * t, 0, (0,), (0, 0)),
        (lambda t, m: np.sqrt(t - m), 2, (2,), (0, -np.inf)),
        (lambda t, tau: np.exp(-t / tau), 5, (1e-3,), (0, 0)),
        (lambda t, tau: np.exp(-t / tau), 5, (1e-308,), (0, 0)),
        (lambda t, tau: np.exp(-t / tau), 5, (0,), (0, 0)),
        (lambda t, tau: np.exp(-t / tau), 5, (np.inf,), (1, 0)),
        (lambda t, e: np.exp(-e / t), 0, (2,), (0, 0)),
        (lambda t, k: 1 / (1 + np.exp(k * t)), 800, (1,), (0, 0)),
        (lambda t, m, s: np.exp(-((t - m) ** 2) / s), 0, (1e200, 1), (0, 0, 0)),
        (lambda t, m: abs(t - m), 2, (2,), (0, 0)),
        (lambda t, m: np.hypot(t - m, 0), 2, (2,), (0, 0)),
        (lambda t, m: np.sinc(t - m), 2, (2,), (1, 0)),
        (lambda t, m: np.where(t > m, np.sqrt(t - m), 3 * m), 1, (2,), (6, 3)),
        (lambda t, m: np.where(m > 0, np.log(m), m) * t, 2, (-1,), (-2, 2)),
        (lambda t, a: np.where(t > 0, a * np.log(t), a), 0, (2,), (2, 1)),
        (lambda t, a: t / a, 2.0**-1070, (2.0**-1072,), (4, -np.inf)),
        (lambda t, a: t / a, 1.5 * 2.0**1023, (1.5 * 2.0**1022,), (2, -(2.0**-1021) / 1.5)),
        (lambda t, a: a / t, 2.0**-1070, (2.0**-1072,), (0.25, np.inf)),
        (lambda t, a, b: a / (t + b), 2.0**-1070, (2.0**-1072, 0), (0.25, np.inf, -np.inf)),
        (lambda t, a: 1 / (a + 1j * t), 2.0**600, (0,), (-1j * 2.0**-600, 0)),
        (lambda t, a: 1 / (a + 1j * t), np.inf, (1,), (0, 0)),
    ],
)
def test_no_invented_nan(model, x, p, expected):
    np.testing.assert_allclose(compiled(model, [x], p)[:, 0], expected, rtol=1e-15)


def test_sinc_near_zero():
    x = np.array([1e-15, 1e-9, 1e-4, 0.079, 0.081])
    expected = exact(lambda x, m: mp.sincpi(x - m), x, [0.0])
    np.testing.assert_allclose(compiled(lambda x, m: np.sinc(x - m), x, [0.0]), expected, rtol=1e-13)


@pytest.mark.parametrize("model", ["floor(x/a)", "sqrt(1 - x/a)", "sqrt(a*a - x*x)", "(x/a < 1)"])
def test_edges_round_as_in_numpy(model):
    found = describe(model, X)
    run = Compiled(found)
    for edge in np.arange(1, 200) / 7:
        assert run([edge], [edge])[0] == found.function(np.array([edge]), edge)


def test_a_carrier_is_subtracted_first():
    x = 5e9 + np.arange(-4, 5) * 2.0**-10
    assert np.array_equal(compiled("(x - m)*k", x, [5e9, 0.3])[0], (x - 5e9) * 0.3)


def test_central_outputs_are_equal_where_a_parameter_has_no_effect():
    run = Compiled(describe("a*exp(-x/tau) + b*x/tau + z*sin(w*x)", X), central=True)
    p = np.array([1.1, 0.7, 0.3, 0.0, 2.0])
    out = run(X, p, p + 0.1, p - 0.1)
    assert np.array_equal(out[[5, 10]], out[[0, 0]])


@pytest.mark.parametrize("formula", ["exp(-a*x) * exp(b*x)", "1/(1 + a*x^2 + b)", "1/(a*x + b*x^2 + 9)"])
@pytest.mark.parametrize("step", [0.0, 1e-12, 1e-7, 1e-5, 3e-4, 1e-3, 1e-2, 0.5])
def test_nodes_of_central_differences_are_right_to_rounding(formula, step):
    run, p = Compiled(describe(formula, X), central=True), np.array([0.7, 1.3])
    out = run(X, p, p + step, p - step)
    for k, moved in enumerate(np.concatenate([p + step * np.eye(2), p - step * np.eye(2)])):
        np.testing.assert_allclose(out[1 + k], run(X, moved, p, p)[0], rtol=1e-15 if step else 0)


@pytest.mark.parametrize(
    ("formula", "most", "divisions"),
    [
        ("a + b*x", 1, 0),
        ("a*exp(-x/tau) + c", 4, 0),
        ("a*exp(-0.5*((x - m)/s)^2) + c", 8, 0),
        ("a*exp(-(x - m)^2/(2*s^2)) + c", 8, 0),
        ("a/(1 + ((x - m)/g)^2) + c", 8, 1),
        ("a*exp(-x/tau)*cos(w*x + phi) + c", 9, 0),
    ],
)
def test_arithmetic_for_a_block(formula, most, divisions):
    common = describe(formula, X).emit(False, 1).ir.split("tightfit.evaluate")[1]
    common = re.split(r"rare:|\n}", common)[0]
    assert len(re.findall(r"fadd|fmul|llvm\.fma", common)) <= most
    assert common.count("fdiv") == divisions
    ranges = common.count("elementary.exp_cut")  # unlike `exp`, it leaves the check of its range to the graph
    assert common.count("fcmp") - ranges <= 1  # of a hoisted flag, and so outside the loop


def test_a_model_with_many_calls():
    def build(lib):
        return lambda x, a, b: sum(lib.exp(-k * b) * lib.cos(k * a * x) for k in range(30))

    found = describe(build(np), X)
    np.testing.assert_allclose(Compiled(found)(X, P), exact(build(mp), X, P), rtol=1e-12)
