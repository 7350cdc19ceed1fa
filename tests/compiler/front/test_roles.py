"""What the graph says of each parameter, and that the curve bears it out."""

import numpy as np
import pytest

from tightfit.compiler.front import describe

X = np.linspace(0.1, 2, 7)
CASES = {  # linear, divisors, even, and the periods
    "a*exp(-x/t) + c": ("ac", "t", "", {}),
    "a*b*x": ("a", "", "", {}),
    "a*exp(-((x - m)/s)^2/2)": ("a", "s", "s", {}),
    "a*exp(-x/t)/t + t": ("a", "", "", {}),
    "a*sin(w*x + p)": ("a", "", "", {"p": 2 * np.pi}),
    "a*cos(x - 2*p) + cos(4*p)": ("a", "", "", {"p": np.pi}),
    "sin(x + p) + p": ("", "", "", {}),
    "sin(p)*x + sin(1.5*p)": ("", "", "", {}),
    "x/(1 + (x*g)^2)": ("", "", "g", {}),
}


@pytest.mark.parametrize(
    ("formula", "others"),
    [
        ("a*exp(-x/t) + b*sin(w*x) + c", ""),
        ("a*(exp(-x/t) + x)/(1 + w*x) + cos(p*x)", ""),
        ("(a + b*x)*exp(-x/t)", "t"),
        ("(a + 1)*exp(-x/t)", "t"),
        ("a*exp(-x/t) + exp(-2*x/t) + b*x^w", "t"),
    ],
)
def test_columns_in_proportion_to_an_amplitude(formula, others):
    model = describe(formula, X)
    assert (
        "".join(name for j, name in enumerate(model.names) if not model.roles.proportional >> j & 1) == others
    )


@pytest.mark.parametrize("formula", CASES)
def test_roles(formula):
    model, (linear, divisors, even, periods) = describe(formula, X), CASES[formula]
    roles, names = model.roles, model.names
    named = lambda members: "".join(name for j, name in enumerate(names) if members >> j & 1)
    assert (named(roles.linear), named(roles.divisors), named(roles.even)) == (linear, divisors, even)
    assert {name: roles.periods[names.index(name)] for name in named(roles.periodic)} == pytest.approx(
        periods
    )

    p = np.random.default_rng(0).uniform(0.5, 1.5, len(names))
    curve = lambda chosen, new: model.function(X, *np.where([name in chosen for name in names], new, p))
    assert curve(linear, 3 * p) - curve(linear, 2 * p) == pytest.approx(
        curve(linear, p) - curve(linear, 0 * p)
    )
    assert curve(even, -p) == pytest.approx(curve("", p))
    for name, period in periods.items():
        assert curve(name, p + period) == pytest.approx(curve("", p))
