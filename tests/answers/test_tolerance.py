import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from betahat import Tolerance

sizes = st.floats(1e-30, 1e30)
signs = st.sampled_from([-1, 1])


@given(sizes, signs, st.integers(3, 15))
def test_rounding_to_three_figures_or_better_is_accepted(size, sign, figures):
    assert Tolerance().accepts(float(f"{sign * size:.{figures}g}"), sign * size)


@given(sizes, signs, signs)
def test_an_error_above_half_a_per_cent_never_is(size, sign, direction):
    assert not Tolerance().accepts(sign * size * (1 + direction * 0.0051), sign * size)


@pytest.mark.parametrize(
    ("value", "accepted"), [(2.34, True), (2.35, True), (2.3399, False), (2.3501, False)]
)
def test_the_bounds_are_included_and_no_more(value, accepted):
    assert Tolerance().accepts(value, 2.345) is accepted


def test_a_tiny_p_value_is_not_zero():
    assert not Tolerance().accepts(0, 1.49e-12)
    assert not Tolerance(decimals=3).accepts(0, 1.49e-12)


def test_zero_allows_floating_point_dust_only():
    assert Tolerance().accepts(3e-13, 0)
    assert not Tolerance().accepts(1e-6, 0)


def test_a_vector_is_scaled_by_its_largest_entry():
    assert Tolerance().accepts([0.04, -43.2], [0.001, -43.201])
    assert not Tolerance().accepts([0.06, -43.2], [0.001, -43.201])


@pytest.mark.parametrize("value", [np.nan, np.inf, [1.0], [], [[1.0]]])
def test_other_shapes_and_non_numbers_are_refused(value):
    assert not Tolerance().accepts(value, 1.0)


def test_the_other_bounds_widen_it_and_the_prompt_says_so():
    assert Tolerance(absolute=0.5).accepts(10.5, 10)
    assert not Tolerance(absolute=0.5).accepts(10.6, 10)
    assert Tolerance(relative=0.02).accepts(-102, -100)
    assert not Tolerance(relative=0.02).accepts(-102.1, -100)
    assert Tolerance(2, 0.5, 0.02).statement() == (
        "right to 2 significant figures, or within 0.5, or within 2%"
    )


def test_decimal_places_excuse_rounding_but_not_a_near_miss():
    assert Tolerance(decimals=3).accepts(0.003, 0.00312)
    assert not Tolerance(decimals=3).accepts(0.00298, 0.00312)
    assert not Tolerance(decimals=3).accepts(0.004, 0.00312)


def test_fewer_decimal_places_than_stated_are_not_enough():
    assert not Tolerance(decimals=3).accepts(0.03, 0.0312)


def test_slack_scales_the_allowance_and_below_one_excuses_no_rounding():
    assert Tolerance().accepts(2.019, 2, slack=4)
    assert not Tolerance().accepts(2.001, 2, slack=0.1)
    assert not Tolerance(decimals=3).accepts(0.003, 0.00312, slack=0.5)


@pytest.mark.parametrize("bounds", [(0,), (13,), (3, -1), (3, 0, -1)])
def test_senseless_bounds_are_refused(bounds):
    with pytest.raises(ValueError, match="1 to 12 figures"):
        Tolerance(*bounds)
