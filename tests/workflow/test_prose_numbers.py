import pytest
from hypothesis import given
from hypothesis import strategies as st

from betahat.workflow.prose_numbers import MOST_NUMBERS, NO_MATCH, check_numbers

VALUES = {
    "their slope": -2.34712,
    "their R²": 0.72481,
    "their sse": 3624.08,
    "their p-value": 0.0000123,
    "their n": 18,
}


def findings(prose, values=VALUES):
    passages = check_numbers(prose, values, told="Give a 95% interval.")
    assert "".join(passage.text for passage in passages) == prose
    return [(passage.text, passage.finding) for passage in passages if passage.finding]


@pytest.mark.parametrize(
    ("finding", "spellings"),
    {
        "their slope": ["-2.35", "−2.3", "–2.347", "-2,35", "-2.34", "-2"],
        "their slope, unsigned": ["2.35"],
        "their R²": ["0.72", ".725", "72%", "72.5 %", "72 per cent", "72.48 percent", r"72\%"],
        "their R², with the other sign": ["-0.72"],
        "their sse": ["3624", "3,624.08", "3,624", "3600", "3.6e3"],
        "their p-value": ["1.2e-05", "1.23 × 10^-5", r"1.2 \times 10^{-5}", "0.000"],
        "in the question": ["95%"],
        NO_MATCH: ["-2.36", "-2.4", "0.74", "72", "7.2%", "3700", "4000", "20", "1.2e-4", "0.0"],
    }.items(),
)
def test_a_number_as_students_write_it(finding, spellings):
    for spelling in spellings:
        assert findings(f"It is {spelling}, I think.") == [(spelling, finding)]


def test_digits_that_are_no_result_are_left_alone():
    prose = r"1. R^2, R2, R**2, $R^{2}$, \beta_{1}, H_0 and m^-2." + "\n2) 1 more differs from 0."
    assert findings(prose) == []


def test_a_range_a_unit_and_a_bound():
    ends = {"low": 2.1, "high": 3.4}
    for prose in ("2.1-3.4", "2.1–3.4", "(2.1,3.4)", "[2.1, 3.4]", "2.1kg to 3.4kg."):
        assert findings(prose, ends) == [("2.1", "low"), ("3.4", "high")]
    assert findings("p < 0.001") == [("0.001", "their p-value is below this")]
    large = findings("The p-value is below 5%.", {"their p-value": 0.2})
    assert large == [("5%", "their p-value is not below this")]
    assert findings("R² is below 0.9") == [("0.9", NO_MATCH)]


def test_two_values_that_fit_are_both_named_with_the_closer_first():
    assert findings("2.3", {"a": 2.34, "b": 2.31, "c": float("nan")}) == [("2.3", "b or a")]


@given(st.floats(1.6, 1e6), st.integers(0, 5))
def test_any_rounding_matches_and_a_tenth_more_does_not(value, decimals):
    assert findings(f"{value:,.{decimals}f}", {"v": value})[0][1] == "v"
    assert findings(f"{value * 1.1:.4f}", {"v": value})[0][1] == NO_MATCH


@given(st.text("0123456789.,-e%^{} <x"))
def test_no_text_is_lost(prose):
    findings(prose)


def test_a_flood_of_numbers_is_checked_only_so_far():
    assert len(findings("7 " * 50_000 + "9" * 5_000)) == MOST_NUMBERS
