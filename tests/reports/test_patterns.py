import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from betahat.reports.patterns import find_patterns
from tests.reports.simulated import question, student

three_figures = np.vectorize(lambda number: float(f"{number:.3g}"))

SLIPS = {
    "the right value times 2": lambda right: right * 2,
    "the right value times 100": lambda right: right * 100,
    "the right value divided by 2": lambda right: right / 2,
    "the right value with the opposite sign": lambda right: -right,
    "the square of the right value": np.square,
    "the square root of the right value": np.sqrt,
    "the reciprocal of the right value": np.reciprocal,
    "the right value of `other`": np.exp,
}
FREE_SLIPS = {
    "the right value times 1.042": lambda right: right * 25 / 24,
    "the right value divided by 24": lambda right: right / 24,
    "the right value times −3": lambda right: right * -3,
    "the right value minus 1": lambda right: right - 1,
}
NOISE = {
    "near": lambda right, random: right * random.normal(1, 0.03, right.shape),
    "hump": lambda right, random: right * random.normal(2, 0.1, right.shape),
    "block": lambda right, random: right * random.uniform(1.9, 2.1, right.shape),
    "wide": lambda right, random: right * random.lognormal(0, 2, right.shape),
    "added": lambda right, random: right + random.normal(0, 5, right.shape),
    "unrelated": lambda right, random: random.uniform(-100, 100, right.shape),
    "tiny": lambda right, random: 10 ** random.uniform(-12, 3, right.shape),
    "whole": lambda right, random: random.integers(0, 50, right.shape),
}


def patterns(values, rights):
    graded = [
        student(
            question("q", "wrong", 0, value=value.tolist(), expected=right.tolist()),
            question("other", expected=np.exp(right).tolist()),
            id=str(seat),
        )
        for seat, (value, right) in enumerate(zip(values, rights, strict=True))
    ]
    return {found.description: list(map(int, found.students)) for found in find_patterns(graded)}


def planted(slip, count, shape=(), among=10):
    random = np.random.default_rng(1)
    rights = random.uniform(3, 9, (count + among, *shape))
    return np.concatenate([slip(rights[:count]), NOISE["wide"](rights[count:], random)]), rights


@pytest.mark.parametrize("shape", [(), (25,)])
@pytest.mark.parametrize("description", SLIPS | FREE_SLIPS)
def test_three_unrounded_answers_make_a_group(description, shape):
    slip = (SLIPS | FREE_SLIPS)[description]
    assert patterns(*planted(slip, 3, shape)) == {description: [0, 1, 2]}


@pytest.mark.parametrize("description", SLIPS)
def test_rounded_answers_make_a_group(description):
    values, rights = planted(SLIPS[description], 6)
    assert patterns(three_figures(values), rights) == {description: list(range(6))}


def test_two_are_no_group():
    assert patterns(*planted(np.square, 2)) == {}


def test_a_rounded_answer_joins_the_unrounded_ones():
    values, rights = planted(np.square, 4)
    values[0] = three_figures(values[0])
    assert patterns(values, rights) == {"the square of the right value": [0, 1, 2, 3]}


def test_small_groups_are_found_among_2000_random_answers():
    values, rights = planted(lambda right: right * 25 / 24, 5, among=2000)
    values[5:10] = rights[5:10] * 25 / 23
    assert patterns(values, rights) == {
        "the right value times 1.042": [0, 1, 2, 3, 4],
        "the right value times 1.087": [5, 6, 7, 8, 9],
    }


@pytest.mark.parametrize("same_data", [False, True])
@pytest.mark.parametrize("rounding", [np.asarray, three_figures])
@pytest.mark.parametrize("noise", NOISE)
def test_2000_random_wrong_answers_make_no_group(noise, rounding, same_data):
    random = np.random.default_rng(2)
    rights = np.full(2000, 3.9324088) if same_data else random.uniform(3, 9, 2000)
    assert patterns(rounding(NOISE[noise](rights, random)), rights) == {}


def test_vectors_of_different_lengths_share_a_group():
    rights = [np.random.default_rng(length).normal(size=length) for length in (15, 20, 25)]
    found = patterns([-right for right in rights], rights)
    assert found == {"the right value with the opposite sign": [0, 1, 2]}


scalars = st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=2)
answers = scalars | st.lists(scalars, max_size=2) | st.just({"a": 1})


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(st.lists(st.tuples(answers, answers), max_size=4))
def test_any_json_is_taken_and_no_student_is_in_two_groups(pairs):
    graded = [
        student(question("q", "wrong", 0, value=value, expected=right), id=str(seat))
        for seat, (value, right) in enumerate(pairs * 3)
    ]
    members = [member for found in find_patterns(graded) for member in found.students]
    assert len(members) == len(set(members))
