"""Which explanation of an answer wins, on a chain of three steps."""

import pandas as pd
import pytest

from betahat import Assignment, Dataset, Vector
from betahat.answers.capture import take_reading
from betahat.marking.marker import Marker
from betahat.questions.key import Key

chain = Assignment("Chain")


@chain.question(points=1)
def total(x):
    return x.sum()


@total.mistake()
def total_halved(total):
    """Half."""
    return total / 2


@total.mistake()
def total_nearly_halved(total):
    """Nearly half."""
    return total / 2 + 0.002


@chain.question(points=1)
def excess(total):
    return total - 6


@chain.question(points=1)
def tenfold(excess):
    return 10 * excess


@tenfold.mistake(same_slip_as=total_halved)
def tenfold_halved(tenfold):
    """Half again."""
    return tenfold / 2


@chain.question(points=1, kind=Vector())
def shares(x, total):
    return x / total


def last_judgement(**answers):
    """The right values are total 6.1234, excess 0.1234 and tenfold 1.234."""
    marker = Marker(Key(chain, Dataset(pd.DataFrame({"x": [1, 2, 3.1234], "y": [0, 0, 0]}))))
    for name, value in answers.items():
        judgement = marker.judge(chain.questions[name], take_reading(value, {}))
        marker.record(chain.questions[name], judgement)
    return judgement


@pytest.mark.parametrize(
    ("answers", "verdict", "follows"),
    [
        ({"total": 8, "excess": 2, "tenfold": 20}, "follow_through", ["total"]),
        ({"total": 6.1234, "tenfold": 0.617}, "mistake", []),
        ({"total": 0, "excess": -6}, "wrong", []),
        ({"total": 3e-27, "excess": -6}, "wrong", []),
        ({"total": 6, "excess": 0}, "follow_through", ["total"]),  # a zero may be a result
        ({"total": 8, "shares": [0.3904, 0.125, 0.25]}, "follow_through", ["total"]),  # sorted
        ({"total": 8, "shares": [0.3904, 0.125, 0.125]}, "wrong", []),
    ],
)
def test_the_explanation_given(answers, verdict, follows):
    judgement = last_judgement(**answers)
    assert (judgement.verdict, sorted(judgement.follows)) == (verdict, follows)


def test_a_mistake_that_fits_exactly_beats_one_that_fits_by_the_tolerance():
    assert last_judgement(total=3.0637).mistake == "total_nearly_halved"


def test_of_two_workings_that_fit_the_one_with_fewer_slips_is_taken():
    sums = Assignment("Two routes")
    sums.question(points=1)(total.formulas[0].body)
    second = sums.question(points=1)(excess.formulas[0].body)
    second.route(lambda x: 2.0)
    marker = Marker(Key(sums, Dataset(pd.DataFrame({"x": [3.0, 4.0], "y": [0, 0]}))))
    first = sums.questions["total"]
    marker.record(first, marker.judge(first, take_reading(8, {})))
    assert marker.judge(second, take_reading(2, {})).verdict == "correct"
