"""One sweep and one step of the compiled solver, against the reference, from inputs that can shrink."""

from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import tightfit as tf
import tightfit_reference as ref
from tightfit.analysis.history import states
from tightfit.core import layout
from tightfit.core.likelihoods.robust import LEAST_WEIGHT
from tightfit_reference import trust_region

X = np.linspace(0, 4, 19)
NOISES = {
    "normal": ({"sigma": 2.0}, lambda y: ref.Normal(y, 2.0), 4),
    "poisson": ({"noise": "poisson"}, ref.Poisson, 1),
    "binomial": ({"noise": "binomial", "trials": 400}, lambda y: ref.Binomial(y, 400), 1),
    "huber": ({"loss": "huber", "sigma": 2.0}, partial(ref.Huber, sigma=2.0), 4),
    "cauchy": ({"loss": "cauchy", "sigma": 2.0}, partial(ref.Cauchy, sigma=2.0), 4),
}
counts = st.lists(st.integers(1, 300), min_size=len(X), max_size=len(X))
wiggles = st.lists(st.integers(-9, 9), min_size=len(X), max_size=len(X))
points = st.tuples(st.floats(0.1, 0.6), st.floats(0.3, 3), st.floats(0.05, 0.3))


def decay(x, a, rate, c):
    return a * np.exp(-rate * x) + c


def watched(noise, y, start, **options):
    """The states of a fit, and the reference's expansion about any point, in the units of the solver."""
    own, likelihood, unit = NOISES[noise]
    scale = np.array([1.0, 1, 1] if noise == "binomial" else [400.0, 1, 400])
    result = tf.fit(decay, X, np.array(y, float), start * scale, check=False, **own, **options)

    def about(p, newton=False):
        own, plain = likelihood(y), likelihood(y)
        at = ref.Expansion(lambda p: decay(X, *p).tolist(), own, p)
        if newton:  # b is made by now, so this changes B alone
            own.weight = lambda u: max(plain.psi_slope(u), LEAST_WEIGHT * plain.weight(u))
        return at

    return states(result._problem, result._y, result._record), about, unit


@pytest.mark.parametrize("derivatives", ["exact", "central"])
@pytest.mark.parametrize("noise", NOISES)
@settings(max_examples=25)
@given(y=counts, start=points)
def test_one_sweep_gives_the_references_sums(noise, derivatives, y, start):
    if noise in ("poisson", "binomial"):  # for a mean far below its counts, the cost is a parabola
        mean = 400 * decay(X, *start)
        y = np.clip(y, np.ceil(400 - 4 * (400 - mean)), np.floor(4 * mean)).tolist()
    (first, second, *_), about, unit = watched(noise, y, start, derivatives=derivatives, max_evaluations=1)
    at, sums = about(first["trial"]), second["there"]
    sizes = np.sqrt(np.diag(at.B))
    assert sums["cost"] / unit == pytest.approx(at.cost, rel=1e-12)
    assert sums["gradient"] / unit / sizes == pytest.approx(at.b / sizes, abs=1e-8 * (1 + at.cost**0.5))
    assert sums["curvature"] / unit == pytest.approx(np.array(at.B)[np.tril_indices(3)], rel=1e-7)


@pytest.mark.parametrize("noise", NOISES)
def test_each_step_is_the_references(noise):
    seen = set()

    @settings(max_examples=25)
    @example(truth=(0.6, 3.0, 0.05), errors=[0] * len(X), start=(0.6, 0.3, 0.05))  # the region grows
    @given(truth=points, errors=wiggles, start=points)
    def check(truth, errors, start):
        y = (np.rint(400 * decay(X, *truth)) + errors).tolist()
        found, about, unit = watched(noise, y, start, max_evaluations=8)
        for before, after in pairwise(found):
            taken = next(s for s in found if (s["trial"] == before["point"]).all())  # with its weights
            step, region = before["step"], before["region"]
            possible = (noise == "normal" or before["here"]["strained"] == 0) and not before["newton"]["held"]
            if before["task"] != layout.STEP or step["projections"] or step["kind"] >= layout.LINEAR:
                continue
            if not possible or before["factors"]["orthogonal"]:
                continue
            at = about(before["point"], taken["noise"]["newton"])
            change, metric = step["change"].tolist(), (region["metric"] / unit).tolist()
            damped, radius = step["kind"] == layout.DAMPED, region["radius"] / unit**0.5
            expected = trust_region.damped_step(at, metric, float(region["damping"])) if damped else at.step()
            assert trust_region.length(np.subtract(change, expected), np.diag(at.B)) < 1e-5 * (
                1 + at.cost**0.5
            )
            assert step["predicted"] / unit == pytest.approx(
                trust_region.predicted_fall(at, change), abs=1e-4, rel=1e-5
            )
            path = change if damped else trust_region.straightened(at, change, 0, [1])
            assert before["trial"] - before["point"] == pytest.approx(path, rel=1e-6, abs=1e-13)
            assert before["trial"][::2] == pytest.approx((before["point"] + change)[::2], rel=1e-12)
            seen.add(int(step["kind"]))
            if not damped:
                continue
            limits = [trust_region.damping_for(at, metric, share * radius) for share in (1.101, 0.899)]
            assert limits[0] <= region["damping"] <= limits[1] or not limits[1]
            judged = not after["step"]["projections"] and after["region"]["ratio"] > trust_region.GOOD
            fall = float(before["here"]["cost"] - after["there"]["cost"]) / unit
            if judged and fall > trust_region.GOOD * trust_region.predicted_fall(at, change):
                grown = trust_region.next_radius(at, change, metric, radius, fall)
                assert after["region"]["radius"] / unit**0.5 <= grown * (1 + 1e-9)
                seen.add(after["region"]["radius"] / unit**0.5 == pytest.approx(grown) and "grown")

    check()
    assert seen >= {layout.NEWTON, layout.DAMPED, "grown"}


@given(start=st.tuples(st.floats(0.2, 3), st.floats(-3, 3)))
def test_the_radius_follows_the_ratio(start):
    """With no linear parameter, there is no projection to give a trial credit."""
    model = lambda x, k, m: np.tanh(k * (x - 2) - m) ** 3
    y = model(X, 1.5, 0.3) + 0.01 * np.cos(9 * X)
    result = tf.fit(model, X, y, start, max_evaluations=12, check=False)
    for before, after in pairwise(states(result._problem, result._y, result._record)):
        plain = after["step"]["kind"] == layout.DAMPED and after["region"]["ratio"] > -np.inf
        if (
            before["task"] == after["task"] == layout.STEP
            and before["step"]["kind"] == layout.DAMPED
            and plain
        ):
            at = ref.Expansion(lambda p: model(X, *p).tolist(), ref.Normal(y), before["point"])
            change, region = before["step"]["change"].tolist(), before["region"]
            fall = at.cost - at.cost_at(before["trial"].tolist())
            radius = trust_region.next_radius(at, change, region["metric"].tolist(), region["radius"], fall)
            assert (after["point"] == before["trial"]).all() == (fall > 0)
            newton = trust_region.length(after["newton"]["step"], after["region"]["scale"])
            assert after["region"]["radius"] == pytest.approx(min(radius, newton), rel=1e-4)
