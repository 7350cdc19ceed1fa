"""The special functions and their derivatives, against mpmath over their ranges."""

import mpmath as mp
import numpy as np
import pytest
from scipy import special

from emitted import Compiled
from tightfit.compiler.front import describe, special_functions

rng = np.random.default_rng(0)


def even(low, high, count=40):
    return rng.uniform(low, high, count)


def decades(low, high, count=40):
    return 10 ** even(low, high, count)


def both(*parts):
    values = np.concatenate(parts)
    return values * rng.choice([-1, 1], len(values))


def w(z):
    return mp.exp(-z * z) * mp.erfc(-1j * z)


def voigt(x, sigma, gamma):
    return w(mp.mpc(x, gamma) / (sigma * mp.sqrt(2))).real / (sigma * mp.sqrt(2 * mp.pi))


def compiled(function, *columns):
    """The function and its derivative by each argument, at each point."""
    x = np.array(columns)
    model = describe(
        lambda x, *shifts: function(*(row + s for row, s in zip(x, shifts, strict=True))), x, len(x)
    )
    assert model.kind == "traced", model.reason
    return Compiled(model)(x, np.zeros(len(x)))


def exact(function, *columns):
    def rows(*point):
        value = function(*point)
        yield value
        for j, at in enumerate(point):
            step = min(abs(at) or 1, 1) * mp.mpf("1e-22")
            yield (function(*point[:j], at + step, *point[j + 1 :]) - value) / step

    with mp.workdps(70):
        return np.array(
            [[*map(complex, rows(*map(mp.mpf, point)))] for point in zip(*columns, strict=True)]
        ).T


WAVES = both(even(0, 9), even(7, 40), decades(-9, 8), [8.0])
GROWTH = both(even(0, 20), even(15, 700), decades(-9, 0), [16.0])
GAMMA = np.concatenate([even(0, 12), even(-20, 0), decades(-12, 2.2), np.arange(1, 23) / 2])
WIDE = decades(-3, 12)
AROUND = both(even(0, 8), even(0, 26), decades(-8, 1)), both(decades(-12, 0), even(0, 8), even(0, 3))

# The exact function, the arguments, and the relative error. Near a zero, that is relative to the last.
CASES = {
    "j0": (mp.j0, [WAVES], 1e-14, 0.3 / np.sqrt(1 + abs(WAVES))),
    "j1": (mp.j1, [WAVES], 1e-14, 0.3 * np.minimum(abs(WAVES), abs(WAVES) ** -0.5)),
    "i0": (lambda x: mp.besseli(0, x), [GROWTH], 4e-15, special.i0(GROWTH)),
    "i1": (lambda x: mp.besseli(1, x), [GROWTH], 4e-15, 0),
    "i0e": (
        lambda x: mp.besseli(0, x) * mp.exp(-abs(x)),
        [x := both(abs(GROWTH), WIDE)],
        4e-15,
        special.i0e(x),
    ),
    "i1e": (lambda x: mp.besseli(1, x) * mp.exp(-abs(x)), [x], 4e-15, abs(special.i1e(x))),
    "erfcx": (lambda x: w(1j * x).real, [np.concatenate([even(-26, 0), even(-1, 9), WIDE])], 1e-14, 0),
    "dawsn": (
        lambda x: w(x).imag * mp.sqrt(mp.pi) / 2,
        [x := both(even(0, 9), WIDE, 1 / WIDE)],
        2e-14,
        0.1 / (1 + x**2) * (abs(x) > 0.5),
    ),
    "log_ndtr": (lambda x: mp.log(mp.ncdf(x)), [np.concatenate([even(-9, 4), even(-9, 9), -WIDE])], 1e-14, 0),
    "gammaln": (lambda x: mp.log(abs(mp.gamma(x))), [x := np.append(GAMMA, WIDE)], 4e-15, 1.0 + 4 * (x < 0)),
    "loggamma": (mp.loggamma, [abs(x)], 4e-15, 1),
    "gamma": (mp.gamma, [GAMMA], 3e-13, 0.1 * abs(special.gamma(GAMMA))),
    "betaln": (
        lambda a, b: mp.log(mp.beta(a, b)),
        [np.append(WIDE, even(0, 12)), decades(-2, 2, 80)],
        1e-14,
        1,
    ),
    "beta": (mp.beta, [a := even(-6, 30), b := even(-6, 30)], 3e-13, 0.1 * abs(special.beta(a, b))),
    "voigt_profile": (voigt, [both(decades(-3, 3, 80)), decades(-7, 1, 80), decades(-6, 2, 80)], 2e-14, None),
}
COMPLEX = {
    "wofz": (w, [np.append(AROUND[0], both(WIDE)), np.append(AROUND[1], decades(-3, 12))], 3e-14, 0),
    "erfcx": (lambda z: w(1j * z), [even(-3, 9), even(-9, 9)], 2e-14, 0),
    "loggamma": (mp.loggamma, [even(-20, 20), both(decades(-2, 2))], 2e-14, 1),
}


def check(found, expected, tolerance, floor):
    errors = abs(found - expected) / np.maximum(np.maximum(abs(expected), floor), 1e-300)
    assert errors.max() <= tolerance, (errors.max(axis=-1), errors.argmax(axis=-1))


def test_every_function_is_covered():
    assert {*CASES, "wofz"} == set(special_functions.REAL)
    assert set(COMPLEX) == set(special_functions.COMPLEX)


@pytest.mark.parametrize("name", CASES)
def test_of_real_numbers(name):
    twin, arguments, tolerance, floor = CASES[name]
    found, expected = compiled(getattr(special, name), *arguments), exact(twin, *arguments)
    if floor is None:  # a step of one part in each argument
        found[1:], expected[1:] = found[1:] * arguments, expected[1:] * arguments
        floor = abs(expected).max(axis=0)
    check(found, expected, tolerance, floor)


@pytest.mark.parametrize("name", COMPLEX)
def test_of_complex_numbers(name):
    twin, arguments, tolerance, floor = COMPLEX[name]
    found = compiled(lambda a, b: getattr(special, name)(a + 1j * b), *arguments)
    check(found, exact(lambda a, b: twin(mp.mpc(a, b)), *arguments), tolerance, floor)


def test_the_wings_of_a_line_keep_their_digits():
    x, y = even(0, 15, 120), np.append(decades(-25, 0, 100), np.zeros(20))
    with mp.workdps(125):
        expected = [float(w(mp.mpc(*point)).real) for point in zip(x, y, strict=True)]
    check(compiled(lambda a, b: special.wofz(a + 1j * b).real, x, y)[0], np.array(expected), 1e-14, 0)


def test_a_voigt_profile_ends_in_a_gaussian_and_a_lorentzian():
    x, zero, one = np.linspace(-9, 9, 37), np.zeros(37), np.ones(37)
    for widths in (zero, one), (one, zero):
        check(compiled(special.voigt_profile, x, *widths)[0], special.voigt_profile(x, *widths), 2e-14, 0)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if len(case[1]) == 1] + ["wofz"])
def test_special_values_are_scipys(name):
    x = np.array([0, 1, 2, -1, -2, 1e-290, 30, -30, 200, 1e200, np.inf, np.nan])
    expected = getattr(special, name)(x)
    usable = (abs(x) != 1e200) | (name not in ("j0", "j1", "i0", "i1"))
    np.testing.assert_allclose(
        compiled(getattr(special, name), x)[0][usable], expected[usable], 3e-13, 1e-300
    )


@pytest.mark.parametrize("name", sorted(set(special_functions.REAL) - {"loggamma"}))
def test_in_a_formula(name):
    function, x = getattr(special, name), np.linspace(0.1, 3, 9)
    model = describe(f"{name}({', '.join(['a*x', 'a', '2'][: function.nin])})", x)
    expected = function(*[1.3 * x, 1.3, 2][: function.nin])
    np.testing.assert_allclose(Compiled(model)(x, [1.3])[0], expected, 1e-13)
    np.testing.assert_array_equal(model.function(x, 1.3), expected)
