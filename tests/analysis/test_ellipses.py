import math

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose

import tightfit as tf
from fitted import CLOUD, DECAY, KINDS, LINE, TANGLED, UNIX, T, X, line, normal
from tightfit.analysis.ellipses import Ellipse, principal_axes
from tightfit_reference import axes, rotation


def test_the_example_of_4_37():
    factor = np.linalg.cholesky(np.linalg.inv([[6, 2], [2, 3]]))
    ellipse = Ellipse(("a1", "a2"), np.zeros(2), 0.3935, 1.0, factor)
    assert math.degrees(ellipse.angle) == pytest.approx(26.565, abs=1e-3)
    assert (ellipse.sigma_y**-2, ellipse.sigma_z**-2) == pytest.approx((7, 2))


def test_the_radii():
    given = LINE.fit(sigma=0.1)
    assert given.ellipse("a", "b", 0.3935).radius == pytest.approx(1, abs=1e-4)
    assert given.ellipse("a", "b").radius == pytest.approx(1.5152, abs=1e-4)
    assert given.ellipse("a", "b", 0.95).radius == pytest.approx(2.4477, abs=1e-4)
    estimated = tf.fit(line, X[:7], LINE.y[:7])
    assert estimated.ellipse("a", "b", 0.95).radius == pytest.approx(3.4018, abs=1e-4)


@pytest.mark.parametrize("information", ["expected", "observed"])
def test_an_ellipse_obeys_4_33_to_4_43(information):
    result = CLOUD.fit(information=information)
    ellipse, H = result.ellipse("A", "tau"), result.information.tolist()
    theta = rotation.rotation_angle(H)
    assert ellipse.angle == pytest.approx(theta, rel=1e-10)
    assert rotation.cross_term(H, ellipse.angle) == pytest.approx(0, abs=1e-10)
    assert_allclose([ellipse.sigma_y**2, ellipse.sigma_z**2], rotation.rotated_variances(H, theta), 1e-10)
    assert_allclose(ellipse.semi_axes, rotation.semi_axes(H, theta, ellipse.radius**2), 1e-10)
    c, s = math.cos(theta), math.sin(theta)
    assert_allclose(ellipse.axes, [[c, s], [-s, c]], 1e-10)
    assert math.hypot(c * ellipse.sigma_y, s * ellipse.sigma_z) == pytest.approx(result["A"].error)


@pytest.mark.parametrize("kind", KINDS)
def test_the_others_are_marginalised(kind):
    result = KINDS[kind].fit()
    ellipse, block = result.ellipse(result.names[1], result.names[0]), result.covariance[1::-1, 1::-1]
    beta = ellipse.outline() - ellipse.center
    assert_allclose(np.sum(beta @ np.linalg.inv(block) * beta, axis=1), ellipse.radius**2, 1e-9)
    assert ellipse.contains(ellipse.center + 0.999 * beta).all()
    assert not ellipse.contains(ellipse.center + 1.001 * beta).any()
    assert ellipse.contains(dict(zip(result.names, result.values, strict=True))) is True


def test_principal_axes_diagonalise_the_information_of_the_free_parameters():
    result = DECAY.fit()
    found = result.principal_axes()
    assert_allclose(found.U @ result.information @ found.U.T, np.diag(found.h), atol=1e-12 * found.h[0])
    assert np.linalg.det(found.U) == pytest.approx(1)
    assert found.h[0] > found.h[1] > found.h[2]
    betas = normal((5, 3)) * result.errors
    expected = [axes.likelihood_ratio(result.information.tolist(), beta.tolist()) for beta in betas]
    assert_allclose(found.likelihood(result.values + betas), expected, 1e-9)
    assert KINDS["fixed"].fit().principal_axes().names == ("amplitude", "tau")


def exact_errors(H):
    """Along the principal axes, smallest first."""
    return [float(1 / mpmath.sqrt(h)) for h in mpmath.eigsy(H, eigvals_only=True)[::-1]]


@pytest.mark.parametrize("seed", range(5))
def test_axes_keep_their_digits_over_thirty_orders_of_magnitude(seed):
    rows = np.random.default_rng(seed).permutation(np.logspace(-15, 15, 5))[:, None] * normal((5, 5), seed)
    with mpmath.workdps(150):
        expected = exact_errors((mpmath.matrix(rows) * mpmath.matrix(rows).T) ** -1)
    found = principal_axes(tuple("abcde"), np.zeros(5), rows)
    assert_allclose(found.errors, expected, 1e-11)
    assert found.likelihood(rows @ np.ones(5)) == pytest.approx(math.exp(-2.5), rel=1e-9)


@pytest.mark.parametrize("order", [1, -1])
def test_an_ellipse_keeps_its_digits_over_thirty_orders_of_magnitude(order):
    result = DECAY._replace(x=T * 1e15, y=DECAY.y * 1e-15, start=(2e-15, 1e15, 0)).fit()
    ellipse = result.ellipse(*result.names[:2][::order])
    with mpmath.workdps(150):
        expected = exact_errors(mpmath.matrix(result.covariance[:2, :2]) ** -1)
    assert_allclose([ellipse.sigma_y, ellipse.sigma_z], expected, 1e-12)
    ends = ellipse.axes * np.array(ellipse.semi_axes)[:, None]
    assert ellipse.contains(ellipse.center + 0.999 * ends).all()
    assert not ellipse.contains(ellipse.center + 1.001 * ends).any()


def test_axes_survive_a_correlation_that_rounds_to_one():
    result = UNIX.fit(sigma=0.1)
    with mpmath.workdps(100):
        J = mpmath.matrix(np.column_stack([np.ones(20), UNIX.x]))
        expected = exact_errors(100 * J.T * J)
    ellipse = result.ellipse("a", "b")
    assert_allclose([ellipse.sigma_y, ellipse.sigma_z], expected, 1e-6)
    assert_allclose(result.principal_axes().errors, expected, 1e-6)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: DECAY.fit().ellipse("tau", "tau"), "different"),
        (lambda: DECAY.fit().ellipse("tau", "rate"), "'rate'"),
        (lambda: DECAY.fit().ellipse("tau", "offset", 68), "between 0 and 1"),
        (lambda: DECAY.fit().ellipse("tau", "offset").contains([1, 2, 3]), "tau, offset"),
        (lambda: KINDS["fixed"].fit().ellipse("tau", "offset"), "offset is fixed"),
        (lambda: TANGLED.fit(check=False).ellipse("a", "c"), "error of a"),
        (lambda: TANGLED.fit(check=False).principal_axes(), "error of a"),
    ],
)
def test_misuse_is_named(use, message):
    with pytest.raises(ValueError, match=message):
        use()
