import itertools
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from mpmath import mp, mpf
from numba import njit
from scipy import special

from tightfit.core import elementary
from tightfit.core.elementary import coefficients, cos, sin
from tightfit.jit.lanes import load, store
from tightfit.jit.memory import address
from tightfit.jit.records import WIDTH

COUNT = 1000
TINY, HUGE = 5e-324, sys.float_info.max
SPECIAL = np.array(
    [0, TINY, 2.0**-1022, 1e-200, 0.5, 1, 2, 3, 2.5, 30, 800, 1e22, 1e200, HUGE, np.inf, np.nan]
)
SPECIAL = np.concatenate([SPECIAL, -SPECIAL])
rng = np.random.default_rng(0)


def even(low, high):
    return rng.uniform(low, high, COUNT)


def decades(low, high):
    return 2 ** even(np.log2(low), np.log2(high))


def signed(x):
    return x * rng.choice([-1, 1], len(x))


def around(*points):
    """The points, and the floats nearest to them."""
    return np.concatenate([point + np.spacing(point) * np.arange(-3, 4) for point in points])


def quarter_turns(counts):
    with mp.workprec(120):
        return np.array([float(int(count) * mp.pi / 2) for count in counts])


EVERYWHERE = signed(decades(TINY, HUGE))
EXPONENTS = [
    even(-2, 2),
    even(-750, 712),
    even(-746, -707),
    around(708, -708, np.log(HUGE), -745.1332191019411),
]
ANGLES = [even(-7, 7), signed(decades(1, 2**32)), quarter_turns(decades(1, 2**31)), around(2.0**30)]
ANGLES += [quarter_turns([29, 29 * 2**20, 9206271, 204551, 1081409, 358682241])]  # unusually close to a float
ERROR_ARGUMENTS = [
    even(-1.5, 1.5),
    even(-7, 7),
    even(6, 28),
    even(26.4, 27.3),
    around(0.5, 1.0, 6.0, -0.5, -6.0),
]

# The limit in ulp, the exact function, and the arguments beside EVERYWHERE.
CASES = {
    "exp": (2, mp.exp, EXPONENTS),
    "expm1": (2, mp.expm1, [*EXPONENTS, even(-45, 45), signed(decades(1e-18, 1))]),
    "log": (
        2,
        mp.log,
        [even(0, 4), 1 + signed(decades(1e-16, 0.5)), decades(TINY, 1e-307), around(0.5**0.5)],
    ),
    "log1p": (2, mp.log1p, [even(-1, 3), signed(decades(1e-18, 1)), decades(1e-16, 1) - 1, decades(1, 1e18)]),
    "sin": (2, mp.sin, ANGLES),
    "cos": (2, mp.cos, ANGLES),
    "arctan": (2, mp.atan, [even(-3, 3), signed(decades(1e-9, 1e17)), around(0.5, 2.0)]),
    "tanh": (4, mp.tanh, [even(-1, 1), even(-22, 22), signed(decades(1e-18, 1))]),
    "erf": (4, mp.erf, ERROR_ARGUMENTS),
    "erfc": (4, lambda x: mp.erfc(min(max(x, -100), 100)), ERROR_ARGUMENTS),  # mpmath overflows further out
}


@cache
def on_arrays(function):
    unary = function is not elementary.power

    if unary:

        @njit
        def block(x, y, i):
            store(address(x), i, function(load(address(x), i)))
    else:

        @njit
        def block(x, y, i):
            store(address(x), i, function(load(address(x), i), load(address(y), i)))

    def apply(x, y=()):
        values, others = (np.resize(np.array(a, float), len(x) + WIDTH) for a in (x, y))
        for i in range(0, len(x), WIDTH):
            block(values, others, i)
        return values[: len(x)]

    return apply


def ulps(value, exact):
    """The error of a float, in units of the last place of the exact value."""
    if isinstance(exact, mp.mpc):
        return 0 if np.isnan(value) else np.inf
    if abs(exact) > HUGE and value == mp.sign(exact) * mp.inf:
        return 0
    if not (np.isfinite(value) and mp.isfinite(exact)):
        return np.inf
    unit = max(mp.ldexp(1, mp.frexp(exact)[1] - 53), TINY) if exact else TINY
    return float(abs(mpf(value) - exact) / unit)


def assert_within(limit, function, exact, *arguments):
    with mp.workprec(100):
        rows = zip(on_arrays(function)(*arguments), *arguments, strict=True)
        error, *point = max((ulps(value, exact(*map(mpf, point))), *point) for value, *point in rows)
    assert error <= limit, f"{error} ulp at {point}"


def assert_same_bits(actual, expected):
    np.testing.assert_array_equal(actual, expected)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(actual[numbers]), np.signbit(expected[numbers]))


def assert_same_special_values(actual, expected):
    """Zeros, ones, infinities and NaN are exact. Two approximations of other values are merely close."""
    exact = np.isin(abs(expected), [0, 1, np.inf]) | np.isnan(expected)
    assert_same_bits(actual[exact], expected[exact])
    np.testing.assert_allclose(actual, expected, rtol=2e-15, atol=TINY)


@pytest.mark.parametrize("name", CASES)
def test_accuracy_over_the_whole_range(name):
    limit, exact, samples = CASES[name]
    assert_within(limit, getattr(elementary, name), exact, np.concatenate([EVERYWHERE, *samples]))


def test_the_sweeps_exponential_is_as_good_as_its_argument():
    """Half an ulp of x is up to |x| ulp of its exponential."""
    for reach in 1, 10, 600:
        assert_within(4 + reach, elementary.exp_cut, mp.exp, np.linspace(-reach, reach, COUNT))
    assert not on_arrays(elementary.exp_cut)(-np.geomspace(601, HUGE / 2, COUNT)).any()


@pytest.mark.parametrize("name", CASES)
def test_special_values_are_those_of_numpy(name):
    with np.errstate(all="ignore"):
        expected = getattr(np if hasattr(np, name) else special, name)(SPECIAL)
    assert_same_special_values(on_arrays(getattr(elementary, name))(SPECIAL), expected)


@pytest.mark.parametrize("name", [*CASES, "power"])
def test_a_lane_does_not_depend_on_its_neighbours(name):
    local = np.random.default_rng(1)
    pool = np.concatenate([np.tile(SPECIAL, 5), local.normal(0, 3, 500), local.uniform(-760, 760, 200)])
    x, y = local.permutation(pool), local.permutation(pool)
    apply = on_arrays(getattr(elementary, name))
    assert_same_bits(apply(x, y), apply(x.repeat(WIDTH), y.repeat(WIDTH))[::WIDTH])


BASES = {
    "ordinary": even(0, 10),
    "any": decades(TINY, HUGE),
    "near one": 1 + signed(decades(1e-15, 0.1)),
    "at the ends of the series": np.concatenate([even(0.69, 0.73), even(1.38, 1.45)]),
}


@pytest.mark.parametrize("kind", BASES)
def test_power_is_accurate_from_underflow_to_overflow(kind):
    x = BASES[kind]
    y = np.linspace(-750, 712, len(x)) / np.log(x)
    assert_within(4, elementary.power, mp.power, x, y)


@pytest.mark.parametrize("kind", BASES)
def test_power_is_accurate_for_modest_exponents(kind):
    x = BASES[kind]
    assert_within(4, elementary.power, mp.power, x, np.resize([6, -6, 5.9, -5.7, 1.5, -0.3, 6.1], len(x)))


def test_power_of_a_negative_base_needs_an_integer_exponent():
    x, y = np.linspace(-9, -0.1, COUNT), np.resize(np.arange(-40, 40, 0.5), COUNT)
    assert_within(4, elementary.power, mp.power, x, y)


def test_special_values_of_power_are_those_of_numpy():
    parities = np.array([2.0**51 + 0.5, 2.0**52 - 1, 2.0**52, 2.0**52 + 1, 2.0**53 - 1, 2.0**53, 2.0**53 + 2])
    x, y = np.array(list(itertools.product(SPECIAL, [*SPECIAL, *parities, *-parities]))).T.copy()
    with np.errstate(all="ignore"):
        assert_same_special_values(on_arrays(elementary.power)(x, y), np.power(x, y))


def test_sine_and_cosine_of_one_angle_share_their_work():
    def count_fma(function):
        function(np.ones(WIDTH))
        return len(re.findall(r"call .*@llvm\.fma", function.inspect_llvm(function.signatures[0])))

    @njit
    def one(x):
        store(address(x), 0, sin(load(address(x), 0)))

    @njit
    def both(x):
        angle = load(address(x), 0)
        store(address(x), 0, sin(angle) + cos(angle))

    assert count_fma(both) == count_fma(one) > 0


def test_the_script_reproduces_the_coefficients():
    script = Path(__file__).parents[2] / "scripts" / "coefficients.py"
    output = subprocess.run([sys.executable, "-X", "utf8", script], capture_output=True, check=True).stdout
    assert output.decode().splitlines() == Path(coefficients.__file__).read_text("utf-8").splitlines()
