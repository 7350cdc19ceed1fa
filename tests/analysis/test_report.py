from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tightfit.analysis.report import Report, rounded


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (1.439467, 0.017958, "1.439 ± 0.018"),
        (1.439467, 0.0996, "1.44 ± 0.10"),
        (-0.00004, 0.0031, "0.0000 ± 0.0031"),
        (5e9 + 2.958183, 0.024003, "5000000002.958 ± 0.024"),
        (1.439467e-9, 1.7958e-11, "(1.439 ± 0.018)e-09"),
        (56789.0, 1234.0, "56800 ± 1200"),
        (-8.4528e8, 5.8e6, "(-8.453 ± 0.058)e+08"),
        (13.6, 27.0, "14 ± 27"),
        (2.0, 1.2e-17, "2 ± 1.2e-17"),
        (0.3, 0.0, "0.3"),
        (1.234567891, float("inf"), "1.23457 ± inf"),
    ],
)
def test_a_value_is_rounded_to_its_error(value, error, text):
    assert rounded(value, error) == text


@given(st.floats(-1e12, 1e12), st.floats(1, 10), st.integers(-200, 200))
def test_rounding_moves_a_value_by_a_twentieth_of_its_error_at_most(ratio, digits, power):
    error = digits * 10.0**power
    pair, _, exponent = rounded(ratio * error, error).lstrip("(").partition(")e")
    value, shown = (float(Decimal(part).scaleb(int(exponent or 0))) for part in pair.split(" ± "))
    assert abs(value - ratio * error) <= 0.051 * error
    assert shown == pytest.approx(error, rel=0.05)


def test_every_part_of_the_html_is_escaped():
    page = Report("<i>", ("<i>",), [("<i>",)], ["<i>"]).html()
    assert "<i>" not in page
    assert page.count("&lt;i&gt;") == 4
