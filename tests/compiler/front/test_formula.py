import numpy as np
import pytest
from scipy import special

from emitted import Compiled
from tightfit.compiler.front import describe, formula

X = np.linspace(0.1, 0.9, 9)


@pytest.mark.parametrize(
    ("text", "names", "twin"),
    [
        ("a*exp(-x/tau)+c", "a tau c", lambda x, a, tau, c: a * np.exp(-x / tau) + c),
        (" y = A*EXP(-x^2)\n + Ln(b)", "A b", lambda x, a, b: a * np.exp(-(x**2)) + np.log(b)),
        ("2*a^b^x", "a b", lambda x, a, b: 2 * a ** (b**x)),
        ("a**-x*3 - -x/2/a", "a", lambda x, a: a**-x * 3 + x / 2 / a),
        ("lambda*x + in + e + τ", "lambda in e τ", lambda x, a, b, c, d: a * x + b + c + d),
        ("y*x + z", "y z", lambda x, y, z: y * x + z),
        ("a*exp(2j*pi*x) + 1J", "a", lambda x, a: a * np.exp(2j * np.pi * x) + 1j),
        ("a*((x > .2) + (x >= 5e-1)) - (x < 1.)", "a", lambda x, a: a * (1.0 * (x > 0.2) + (x >= 0.5)) - 1),
        ("where(x < a/2, erf(x), max(a, 1))", "a", lambda x, a: np.where(x < a / 2, special.erf(x), a)),
        ("a*sin(2*π*x) + PI - Pi*𝑥", "a", lambda x, a: a * np.sin(2 * np.pi * x) + np.pi - np.pi * x),
        ("−a·x² + b×x⁻¹ + 10⁻³ - xⁿ", "a b n", lambda x, a, b, n: -a * x**2 + b / x + 1e-3 - x**n),
        ("t_π*(x - x₀)² + e^2 + µ", "t_π x₀ e µ", lambda x, t, m, e, u: t * (x - m) ** 2 + e**2 + u),
        ("a", "a", lambda x, a: np.full_like(x, a)),
        ("a*x + 1/9^9^9", "a", lambda x, a: a * x),
    ],
)
def test_meaning(text, names, twin):
    found = describe(text, X)
    p = np.linspace(1.1, 1.9, len(found.names))
    assert (found.kind, found.names) == ("traced", tuple(names.split()))
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(found.function(X, *p), twin(X, *p), rtol=1e-14)
    np.testing.assert_allclose(Compiled(found)(X, p)[0], twin(X, *p), rtol=1e-14, atol=1e-15)


def test_every_function_traces():
    for name, forms in formula.FUNCTIONS.items():
        for count in forms:
            assert describe(
                f"{name}({', '.join(['a*x'] * count)}) + b*{name}({'1,' * (count - 1)}1)", X
            ).names


def test_several_predictors():
    x = np.array([X, X**2, X**3, X**4])
    found = describe("a*x + b*y + z*x3 + x4", x)
    assert found.names == ("a", "b")
    np.testing.assert_allclose(Compiled(found)(x, [2, 3])[0], 2 * X + 3 * X**2 + X**6 + X**4)
    assert describe("a*x + y*z", x[:2]).names == ("a", "z")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found the end at character 1"),
        ("a*x +", "found the end at character 6"),
        ("2a*x", "expected an operator but found 'a' at character 2"),
        ("a*(x + 1", r"expected '\)'"),
        ("a*foo(x)", "unknown function 'foo' at character 3"),
        ("exp(a, x)", "exp takes 1 argument"),
        ("__import__('os')", "unknown function"),
        ("a*np.exp(-x)", "leave out 'np.' at character 3"),
        ("a.real*x", "found '.'"),
        ("a*x[0]", r"found '\['"),
        ("a if x else b", "found 'if'"),
        ("0 < x < a", "write a < x < b as"),
        ("a*sin(2*πx)", "expected '.' but found 'x' at character 10"),
        ("½*a*x", "'½' is neither a name nor a number"),
        ("a*sin²(x)", "expected an operator"),
        ("a*e^(-x)", r"e would be fitted; write exp.* character 3"),
        ("a*eˣ", "e would be fitted"),
        ("2*x", "no parameters"),
        ("floor(1j*a*x)", "applies floor to complex numbers"),
        ("+".join(f"p{j}" for j in range(130)), "130 parameters"),
        ("(" * 101 + "a" + ")" * 101, "levels of nesting"),
        ("-" * 5000 + "a", "levels of nesting"),
        ("a" + "+x" * 4500, "more than 4000 operations"),
        ("+".join(f"p{j}" for j in range(32)).join("()") + "*x" * 1000, "more than 50000 nodes"),
        ("a" + " " * 10_000, "the limit is 10000"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(text, message):
    with pytest.raises(ValueError, match=message):
        describe(text, X)


def test_deep_graphs_need_no_recursion():
    assert "tightfit.evaluate" in describe("a" + "*x+x" * 800, X).emit(False, 1).ir
    assert describe("sin(" * 99 + "a*x" + ")" * 99, X).kind == "traced"
