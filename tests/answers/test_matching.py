import ast

import numpy as np
import pytest

from betahat import Number, Table, Tolerance, Vector
from betahat.answers.capture import take_reading
from betahat.answers.matching import match
from betahat.notebooks.names import sole_value

X = np.array([3.0, 1.0, 2.0])
ROWS = np.array([10.0, 30.0, 20.5])


@pytest.mark.parametrize(
    ("value", "outcome", "index", "exact"),
    [
        (6.1234, "right", 0, True),
        (6.12, "right", 0, False),
        (3.0637, "mistake", 1, True),
        (3.06, "mistake", 0, False),
        (6.1, "flaw", 0, True),
        (7.0, "wrong", 0, False),
    ],
)
def test_what_a_number_is_taken_for(value, outcome, index, exact):
    found = match(Number(), Tolerance(), value, [6.1234], [3.0617, 3.0637])
    assert (found.outcome, found.index, found.exact) == (outcome, index, exact)


def test_rows_may_follow_the_sorted_data_and_no_other_order():
    found = match(Vector(), Tolerance(), ROWS[np.argsort(-X)], [ROWS], columns=[X])
    assert (found.outcome, found.value.tolist()) == ("right", ROWS.tolist())
    assert match(Vector(), Tolerance(), ROWS[::-1], [ROWS], columns=[X]).outcome == "wrong"


def test_a_model_may_be_fitted_to_sorted_data():
    theirs, right = {"resid": ROWS[np.argsort(X)], "r2": 0.5}, {"resid": ROWS, "r2": 0.5}
    assert match(Table(list(right)), Tolerance(), theirs, [right], columns=[X]).outcome == "right"


def test_a_formatted_number_is_that_number():
    assert Number().read(take_reading("2.50", {}), 1.0) == 2.5


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("print(np.sqrt(s2_e))", "np.sqrt(s2_e)"),
        ("a = 1\nprint(f'so {a / 2:.3f} feet')", "a / 2"),
        ("top = x @ y\nbeta1 = top / Sxx", "beta1"),
        ("beta1 = 3\nprint('slope', beta1)\nbeta1", "beta1"),
        ("s = print(a + b)", "a + b"),
        ("total = 0\nfor v in x:\n    total += v", "total"),
        ("def line(at):\n    return at", "line"),
        ("print('reject')", "'reject'"),
        ("print(a, b)", None),
        ("a = 1\nb = 2", None),
        ("check('a')", None),
    ],
)
def test_the_one_value_that_a_cell_yields(source, expected):
    assert sole_value(ast.parse(source).body) == expected
