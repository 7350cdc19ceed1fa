"""Derive the constants of `tightfit.core.elementary`, and print the module that holds them.

Usage: python scripts/coefficients.py > kernel/tightfit/core/elementary/coefficients.py
       python scripts/coefficients.py single > kernel/tightfit/core/elementary/single.py
"""

import sys
from collections.abc import Callable, Iterable
from functools import cache
from itertools import groupby

from mpmath import mp, mpf

mp.dps = 80
# Points of a grid: even, so that none falls on the removable singularity in the middle of an interval.
GRID, COARSE_GRID = 1000, 120

# A form gives, at a point, the polynomial's argument, its ideal value, and the change in that value that
# would make a relative error of 1 in the function.
Form = Callable[[mpf], tuple[mpf, mpf, mpf]]


def exp(r: mpf) -> tuple[mpf, mpf, mpf]:
    """e^r = 1 + r + r² P(r)"""
    return r, (mp.expm1(r) - r) / r**2, mp.exp(r) / r**2


def short_exp(r: mpf) -> tuple[mpf, mpf, mpf]:
    """The same, for an argument whose own rounding is larger"""
    return exp(r)


def log(s: mpf) -> tuple[mpf, mpf, mpf]:
    """2 artanh s = 2 s + s³ P(s²)"""
    return s**2, 2 * (mp.atanh(s) - s) / s**3, 2 * mp.atanh(s) / s**3


def long_log(s: mpf) -> tuple[mpf, mpf, mpf]:
    """2 artanh s = 2 s + 2 s³/3 + s⁵ P(s²)"""
    return s**2, 2 * (mp.atanh(s) - s - s**3 / 3) / s**5, 2 * mp.atanh(s) / s**5


def sin(r: mpf) -> tuple[mpf, mpf, mpf]:
    """sin r = r + r³ P(r²)"""
    return r**2, (mp.sin(r) - r) / r**3, mp.sin(r) / r**3


def cos(r: mpf) -> tuple[mpf, mpf, mpf]:
    """cos r = 1 - r²/2 + r⁴ P(r²)"""
    return r**2, (mp.cos(r) - 1 + r**2 / 2) / r**4, mp.cos(r) / r**4


def arctan(t: mpf) -> tuple[mpf, mpf, mpf]:
    """arctan t = t + t³ P(t²)"""
    return t**2, (mp.atan(t) - t) / t**3, mp.atan(t) / t**3


def erf(x: mpf) -> tuple[mpf, mpf, mpf]:
    """erf x = x + x P(x²)"""
    return x**2, mp.erf(x) / x - 1, mp.erf(x) / x


def erfc(t: mpf) -> tuple[mpf, mpf, mpf]:
    """erfc x = exp(-x²) / (SQRT_PI x + P(t)), t = (x - 2)/(x + 2)"""
    x = 2 * (1 + t) / (1 - t)
    denominator = mp.exp(-(x**2)) / mp.erfc(x)
    return t, denominator - float(mp.sqrt(mp.pi)) * x, denominator


def log_gamma(t: mpf) -> tuple[mpf, mpf, mpf]:
    """log Γ(2 + t) = t P(t)"""
    return t, mp.loggamma(2 + t) / t, mp.loggamma(2 + t) / t


def j0_near(x: mpf) -> tuple[mpf, mpf, mpf]:
    """J₀(x) = 1 + x² P(x²/32 - 1)"""
    return x**2 / 32 - 1, (mp.j0(x) - 1) / x**2, 1 / (1 + x**2)


def j1_near(x: mpf) -> tuple[mpf, mpf, mpf]:
    """J₁(x) = x P(x²/32 - 1)"""
    return x**2 / 32 - 1, mp.j1(x) / x, 1 / (2 + x**2)


@cache
def hankel(order: int, u: mpf) -> mp.mpc:
    """P + iQ at x = 8/u."""
    with mp.workdps(30):
        x = 8 / u
        return mp.hankel1(order, x) * mp.sqrt(mp.pi * x / 2) * mp.expj(mp.pi * (2 * order + 1) / 4 - x)


def named(name: str, text: str, form: Form) -> Form:
    form.__name__, form.__doc__ = name, text
    return form


def bessel(n: int) -> list[tuple[Form, float, float, int]]:
    near = lambda x: (x**2, mp.besseli(n, x) / x**n, mp.besseli(n, x) / x**n)
    far = lambda u: (u, mp.besseli(n, 16 / u) * mp.exp(-16 / u) * mp.sqrt(16 / u), mpf(0.4))
    even, odd = lambda u: (u**2, hankel(n, u).real, mpf(1)), lambda u: (u**2, hankel(n, u).imag / u, mpf(1))
    return [
        (named(f"j{n}_p", f"Hankel's P{n}(8/u) = P(u²)", even), 0, 1, 12),
        (named(f"j{n}_q", f"Hankel's Q{n}(8/u) = u P(u²)", odd), 0, 1, 12),
        (named(f"i{n}_near", f"I{n}(x) = {'x ' * n}P(x²)", near), 0, 16, 20),
        (named(f"i{n}_far", f"I{n}(x) = e^x P(u)/√x, u = 16/x", far), 0, 1, 14),
    ]


def minimax(form: Form, low: float, high: float, count: int, size: int) -> tuple[list[float], mpf]:
    """`count` coefficients by Remez's exchange on a Chebyshev grid, and the error before they are rounded."""
    grid = [form(low + (high - low) * mp.sinpi((i + mpf(0.5)) / (2 * size)) ** 2) for i in range(size)]
    nodes = [(2 * i + 1) * size // (2 * count + 2) for i in range(count + 1)]
    for _ in range(50):
        rows = [grid[node] for node in nodes]
        system = [[x**j for j in range(count)] + [(-1) ** i * unit] for i, (x, _, unit) in enumerate(rows)]
        *coefficients, level = mp.lu_solve(system, [value for _, value, _ in rows])
        errors = [(mp.polyval(coefficients[::-1], x) - value) / unit for x, value, unit in grid]
        sizes = [abs(error) for error in errors]
        if max(sizes) < 1.001 * abs(level):
            return [float(coefficient) for coefficient in coefficients], max(sizes)
        runs = groupby(enumerate(errors), lambda item: item[1] > 0)
        nodes = [max(run, key=lambda item: abs(item[1]))[0] for _, run in runs]
        while len(nodes) > count + 1:
            nodes.pop(0 if sizes[nodes[0]] < sizes[nodes[-1]] else -1)
    raise ArithmeticError(f"the exchange does not converge for {form.__name__}")


def split(value: mpf, *widths: int) -> tuple[float, ...]:
    """Positive numbers with these counts of significant bits, whose sum approximates `value`."""
    parts: list[float] = []
    for width in widths:
        parts.append(float(mp.fsub(value, mp.fsum(parts), prec=width, rounding="d")))
    return tuple(parts)


def show(name: str, text: str, numbers: Iterable[mpf]) -> None:
    print(f"\n# {text}", f"{name.upper()} = (", *[f"    {float(value)}," for value in numbers], ")", sep="\n")


ELEMENTARY = [  # the range, and the number of coefficients in double and in single precision
    (exp, -0.3466, 0.3466, 10, 4),
    (log, 0, 0.1716, 7, 3),
    (long_log, 0, 0.1716, 7, 3),
    (sin, 0, 0.7854, 6, 3),
    (cos, 0, 0.7854, 6, 3),
    (arctan, 0, 0.5, 12, 5),
    (erf, 0, 1, 12, 7),
    (erfc, -0.6, 0.867, 23, 10),
]


def polynomials(forms: Iterable[tuple[Form, float, float, int]], size: int) -> None:
    for form, low, high, count in forms:
        coefficients, error = minimax(form, low, high, count, size)
        show(form.__name__, f"{form.__doc__}, on [{low}, {high}], to {float(error):.0e}", coefficients)


def parts(ln2: int, half_pi: int, full: int) -> None:
    print("\n# Sums of parts. Trailing zeros make a first part's small multiples exact, even with no fma.")
    print(f"LN2_PARTS = {split(mp.ln2, ln2, full)}")
    print(f"HALF_PI_PARTS = {split(mp.pi / 2, half_pi, full, full)}")
    print(f"TWO_THIRDS_PARTS = {split(mpf(2) / 3, full, full)}")


def single() -> None:
    print('"""Written by scripts/coefficients.py. In single precision, these replace their namesakes."""')
    parts(16, 12, 24)
    polynomials([(*form, count) for *form, _, count in ELEMENTARY], GRID)


def main() -> None:
    print('"""Written by scripts/coefficients.py. Polynomials are minimax, with the constant term first."""')
    parts(42, 43, 53)
    print(f"\nSQRT_PI = {float(mp.sqrt(mp.pi))}")
    polynomials([each[:4] for each in ELEMENTARY], GRID)
    polynomials([(short_exp, -0.3466, 0.3466, 9)], GRID)
    special = [(log_gamma, -0.5, 0.5, 18), (j0_near, 0, 8, 15), (j1_near, 0, 8, 16), *bessel(0), *bessel(1)]
    polynomials(special, COARSE_GRID)
    weights = (mp.exp(-((mpf(k) / 4) ** 2)) / mp.pi / (1 if k else 2) for k in range(28))
    show("faddeeva_weights", "exp(-t²)/π at t = 0, ¼, ½, …, and half of that at 0", weights)


if __name__ == "__main__":
    single() if sys.argv[1:] == ["single"] else main()
