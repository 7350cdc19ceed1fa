"""The curve that is fitted is the user's function, whatever its kind, its start or what ran before."""

import math
import pickle
import random
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import special

import tightfit as tf
from tightfit.fitting.curves import curve

X = np.linspace(0.1, 5, 30)
GAIN, TABLE, SETTINGS = 2.0, np.ones(30), {"gain": 2.0}


def fitted_curve(model, x, *values):
    problem = tf.Fitter(model, x)._problem
    return problem.model.kind, curve(problem, np.array(values, float))


def by_points(model, x, *values):
    return np.array([model(point, *values) for point in x.tolist()])


# Functions drawn from a grammar. {0} and {1} are expressions, and {k} and {n} are small integers.

SHARED = [
    *("{0} + {1}", "{0} - {1}", "{0} * {1}", "{0} / (1 + {1}**2)", "-{0}", "abs({0})", "{0}**2"),
    *("{0} * {k}**-{n}", "{0} * 10**({k} + 18) / 1e20", "{0} * ({k} // 2 - {n} % 2)", "{0} * (-1)**{k}"),
    *("{0} % 1.37", "{0} // 0.73", "({0} > 1.1) * {1}", "(1 + abs({0}))**(1 / {k})", "{0} * (1 << {n})"),
    "sum(j**-2 * {0} for j in range(1, {k}))",
]
NUMPY = [
    *("np.exp(-{0}**2)", "np.sin({0})", "np.tanh({0})", "np.sqrt(abs({0}))", "np.log1p({0}**2)"),
    *("np.where({0} > 1.2, {0}, {1})", "np.maximum({0}, {1})", "np.clip({0}, -1, 2)", "np.hypot({0}, {1})"),
    *("np.polyval([a, 2, c], {0})", "1 + special.erf({0})", "np.sinc({0})", "np.arctan2({0}, 1.5)"),
    *(
        "np.real(np.exp(1j * {0}))",
        "np.select([x < 1.05, x < 3.05], [{0}, {1}], 0.5)",
        "np.floor({0} + 0.013)",
    ),
    *("np.asarray(x) * {0}", "np.heaviside(x - 2.01, 0.5) * {0}", "{0} + np.zeros_like(x)"),
]
WHOLE = [
    *("{0} * x.max()", "{0} + np.gradient(x**2)", "{0} * x[::-1]", "{0} / len(x)", "max(a, 0.3) * {0}"),
    *("({0} if b > 0.4 else {1})", "math.cos(c) * {0}", "np.interp({0}, [-1, 0.2, 3], [2, -1, 0.5])"),
    *("special.j0({0})", "special.wofz({0} + 0.5j).real", "special.gammaln(1 + {0}**2)"),
    *("np.sum(np.sin(np.outer(x + {0}, [a, b])), axis=1)", "np.array([a, b])[(x > 2).astype(int)] * {0}"),
]
SLY = [
    *(
        "{0} * (x if isinstance(x, np.ndarray) else 1)",
        "{0} + (0 if np.isscalar(b) else b)",
        "{0} - x.mean()",
    ),
    *("{0} + (c if type(x) is np.ndarray else 0)", "{0} * (2 if hasattr(a, 'item') else 1)", "{0} * x[-1]"),
]
MATH = [
    *("math.exp(-{0}**2)", "math.sin({0})", "math.sqrt(abs({0}))", "math.erf({0})", "math.atan2({0}, 1.5)"),
    *("({0} if x < 2.01 else {1})", "max({0}, {1})", "min({0}, 1)", "math.floor(x + 0.013)**2 * {0}"),
    *("(int(x) + 1)**-{n} * {0}", "(int(x) + {k})**30 / 1e25 + {0}", "round(x + 0.013) % {k} * {0}"),
]


def drawn(seed, idioms):
    draw = random.Random(seed)

    def expression(depth):
        if not depth:
            return draw.choice(["x", "x", "a", "b", "c", "GAIN", "0.7"])
        parts = expression(depth - 1), expression(draw.randrange(depth))
        return "(" + draw.choice(idioms).format(*parts, k=draw.randint(2, 5), n=draw.randint(1, 3)) + ")"

    text = f"lambda x, a=0, b=1, c=0: a * {expression(3)} + b * {expression(2)} + c * x"
    return text, eval(text, {"np": np, "math": math, "special": special, "GAIN": GAIN, "__name__": "drawn"})


@pytest.mark.parametrize(
    ("idioms", "kinds", "seed"),
    [
        *((SHARED + NUMPY + WHOLE, {"traced"}, seed) for seed in range(12)),
        *((NUMPY + 2 * SLY, {"traced", "pointwise", "python"}, seed) for seed in range(6)),
        *((SHARED[:-1] + 3 * MATH, {"traced", "pointwise"}, seed) for seed in range(8)),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
def test_a_drawn_function_keeps_its_curve(idioms, kinds, seed):
    text, model = drawn(seed, idioms)
    for values in np.random.default_rng(seed).uniform(-2, 2, (3, 3)):
        kind, found = fitted_curve(model, X, *values)
        expected = by_points(model, X, *values.tolist()) if MATH[0] in idioms else model(X, *values)
        assert kind in kinds, text
        np.testing.assert_allclose(found, expected, 1e-9, 1e-12 * abs(expected).max(), err_msg=text)


def taylor(x, a, b):
    total, factorial = 0.0, 1
    for k in range(1, 30):
        factorial *= k
        total += math.fabs(b * int(x)) ** k / factorial
    return a * total


def folded(x, a, period):
    while x > period:
        x -= period
    return a * x


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (lambda x, a, b: a * math.exp(-b * int(x)) * 10**20 / 3**45, "pointwise"),
        (lambda x, a, b: a * (int(x) + 2) ** -2 + b * 10 ** (int(x) + 17) / 1e20, "pointwise"),
        (lambda x, a, b: (a, b, a, 0.0, b)[2 ** (int(x) % 3)], "pointwise"),
        (folded, "pointwise"),
        (taylor, "python"),
        (lambda x, a, b: a * (1 << (60 + int(x))) / 1e19 + b, "python"),
    ],
)
def test_integers_and_loops_mean_what_they_do_in_python(model, kind):
    found = fitted_curve(model, X, 1.5, 1.2)
    assert found[0] == kind
    np.testing.assert_allclose(found[1], by_points(model, X, 1.5, 1.2), 1e-12)


def test_the_verdict_on_one_function_is_not_that_on_another():
    def sly(x, a, c):
        return a * x + (np.where(x > 6, 0, c) * gain + c * (1 - gain) if isinstance(x, np.ndarray) else c)

    y = np.cos(X)
    for gain, x in (0, X + 3), (1, X / 100), (1, X + 3), (0, X + 3):
        assert tf.fit(lambda x, a, c: a * x + c, x, y).kind == "traced"
        result = tf.fit(sly, x, y, (1, 0))
        assert result.kind == ("python" if gain and x.max() > 6 else "traced")
        np.testing.assert_allclose(result.curve(), sly(x, *result.values), atol=1e-12)


@pytest.mark.parametrize("x", [5e9 + X, 1e-9 * X, X - 12, 1000 * X])
def test_terms_show_at_any_scale_and_tails_raise_no_alarm(x):
    def peak(x, a, m, s, c):
        return c + (a * np.exp(-(((x - m) / s) ** 2)) if type(x) is np.ndarray else 0)

    def step(x, a, m, s):
        return 1e6 * a * (1 + special.erf((x - m) / s)) if hasattr(x, "ndim") else None

    assert (tf.Fitter(peak, x).kind, tf.Fitter(step, x).kind) == ("python", "traced")


class Constants:
    gain = 2.0


class Lab:
    gain = 2.0

    def __init__(self):
        self.stage = Stage()
        self.stage.gain = 1.5

    def __call__(self, x, a):
        return a * self.scaled(x - x.mean())

    def scaled(self, x):
        return self.gain * self.stage.total * x


class Stage:
    __slots__ = ("gain",)

    @property
    def total(self):
        return self.gain * GAIN


class Doubled(Lab):
    def scaled(self, x):
        return 2 * super().scaled(x)


def centred(x, a, gain=1.0):
    return a * gain * GAIN * (x - x.mean())


@pytest.mark.parametrize(
    "make",
    [
        lambda lab: lambda x, a: a * GAIN * x * TABLE * SETTINGS["gain"] * lab.gain,
        lambda lab: lambda x, a: a * GAIN * math.sin(x) * TABLE[0] * lab.gain,
        lambda lab: lambda x, a: a * np.cumsum(TABLE) * SETTINGS["gain"] * Constants.gain + centred(x, a),
        lambda lab: partial(centred, gain=TABLE),
        lambda lab: lab,
        lambda lab: Doubled(),
        lambda lab: lambda x, a: 2 * lab(x, a),
        lambda lab: lambda x, a, own=SimpleNamespace(lab=lab): a * own.lab.scaled(x.cumsum()),  # noqa: B008
        lambda lab: np.vectorize(lambda x, a: a * GAIN * special.j0(x)),
    ],
)
def test_a_result_keeps_its_curve(make, monkeypatch):
    monkeypatch.setitem(globals(), "TABLE", np.ones(30))
    model = make(lab := Lab())
    results = tf.fit(model, X, np.sin(X)), tf.Fitter(model, X).fit_many([np.sin(X)])
    expected = results[0].values[0] * fitted_curve(model, X, 1)[1]
    TABLE[:], lab.gain, lab.stage.gain = 3, 5.0, 4.0
    for scope, name in (globals(), "GAIN"), (SETTINGS, "gain"):
        monkeypatch.setitem(scope, name, 7.0)
    for kind in Lab, Constants:
        monkeypatch.setattr(kind, "gain", 9.0)
    for result in (*results, pickle.loads(pickle.dumps(results[0]))):
        np.testing.assert_allclose(result.curve().ravel(), expected, 1e-9)


def with_side_effects():
    log, memo, box, last = [], {}, SimpleNamespace(seen=[]), None

    def logs(x, a, b):
        log.append((a, b))
        return a * np.exp(-b * x)

    def remembers(x, a, b):
        if "x" not in memo:
            memo["x"] = -x
        return a * np.exp(b * memo["x"])

    def compares(x, a, b):
        nonlocal last
        earlier, last = last, b
        if earlier is not None and abs(b - earlier) > 100:
            raise ValueError
        return a * np.exp(-b * x)

    def notes(x, a, b):
        box.seen += [a]
        return a * np.exp(-b * x) if max(box.seen) < 100 else x

    return {logs: log, remembers: lambda: memo["x"], compares: lambda: last, notes: lambda: box.seen}


@pytest.mark.parametrize("which", range(4))
def test_side_effects_see_only_numbers(which):
    model, kept = list(with_side_effects().items())[which]
    for _ in range(2):
        assert tf.curve_fit(model, X, 2 * np.exp(-X / 2), (1, 1))[0] == pytest.approx([2, 0.5])
    assert 0 < abs(np.array(kept() if callable(kept) else kept, float)).max() < 10
