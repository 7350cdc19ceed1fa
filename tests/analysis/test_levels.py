"""The tail of χ², against mpmath."""

import math

import mpmath
import pytest
from scipy.special import chdtrc

from tightfit.analysis.levels import chance_of_worse


@pytest.mark.parametrize("dof", [1, 2, 3, 4, 9, 27, 80, 81, 163, 1000, 4001])
@pytest.mark.parametrize("share", [1e-320, 1e-12, 0.01, 0.5, 0.9, 1, 1.1, 1.5, 4, 30])
def test_the_tail_is_right_however_small(dof, share):
    with mpmath.workdps(30):
        expected = mpmath.gammainc(dof / 2, share * dof / 2, regularized=True)
    assert chance_of_worse(share * dof, dof) == pytest.approx(float(expected), rel=1e-11, abs=1e-300)


@pytest.mark.parametrize("dof", [999_997, 10**7])
@pytest.mark.parametrize("sigmas", [-30, -3, 0, 1, 8, 30])
def test_the_tail_of_many_points(dof, sigmas):
    chi_square = dof + sigmas * math.sqrt(2 * dof)
    assert chance_of_worse(chi_square, dof) == pytest.approx(chdtrc(dof, chi_square), rel=1e-7, abs=0)


def test_the_ends_of_the_tail():
    assert [chance_of_worse(each, 5) for each in (-1e-20, 0.0, 1e308, math.inf)] == [1, 1, 0, 0]
    assert math.isnan(chance_of_worse(math.nan, 5))
