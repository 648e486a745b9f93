import json
from decimal import Decimal
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from betahat import Choice, Function, Interval, Malformed, Number, Table, Tolerance, Vector
from betahat.answers.capture import take_reading
from betahat.marking.readings import sound_reading


def accepts(kind, value, right):
    reading = json.loads(json.dumps(take_reading(value, kind.recipe()), allow_nan=False))
    assert sound_reading(reading, kind.recipe()) == reading
    expected = kind.expect(right)
    return kind.matches(kind.read(reading, expected), expected, Tolerance())


def complaint(kind, value, right):
    with pytest.raises(Malformed) as problem:
        accepts(kind, value, right)
    return str(problem.value)


@pytest.mark.parametrize("value", [2.5, Decimal("2.5"), Fraction(5, 2), np.array([[2.5]])])
def test_numbers_of_any_type(value):
    assert accepts(Number(), value, 2.5)
    assert not accepts(Number(), value, 2.6)


@pytest.mark.parametrize(
    ("value", "came"),
    [
        ("2.5 feet", "the text `2.5 feet`"),
        (True, "the value `True`"),
        (np.zeros(20), "an array of length 20"),
        (np.zeros((3, 3)), "an array of shape (3, 3)"),
        (range(10**12), "a `range` of length 1000000000000"),
        (np.mean, "a `_ArrayFunctionDispatcher`"),
        (2 + 1j, "a `complex`"),
        ([1, [2, 3]], "a `list`"),
    ],
)
def test_malformed_names_what_came_and_what_was_wanted(value, came):
    assert complaint(Number(), value, 2.5) == f"This should be one number, but it is {came}."


def test_nan_is_malformed():
    assert "NaN" in complaint(Number(), np.nan, 1)


def test_a_vector_keeps_its_order_and_length():
    assert not accepts(Vector(), [2, 1], [1, 2])
    assert "3 numbers" in complaint(Vector(), [1, 2], [1, 2, 3])


@pytest.mark.parametrize("value", [(1, 2), [2, 1], np.array([[1, 2]]), pd.Series([1, 2])])
def test_intervals(value):
    assert accepts(Interval(), value, (1, 2))
    assert not accepts(Interval(), value, (1, 2.1))


def test_a_choice_ignores_case_and_spacing_only():
    kind = Choice(["reject", "do not reject"])
    assert accepts(kind, " Do_not  reject.", "do not reject")
    assert not accepts(kind, "reject", "do not reject")
    assert '`"reject"`' in complaint(kind, "accept", "reject")


def test_other_spellings_are_accepted_but_not_listed():
    kind = Choice(["reject", "keep"], spellings={"keep": ["don't reject H0"]})
    assert accepts(kind, "Don’t reject H₀.", "keep")
    assert not accepts(kind, "dont reject H_0", "reject")
    assert "H0" not in complaint(kind, "accept", "keep")


def test_a_sign_tells_options_apart():
    assert not accepts(Choice(["-1", "1", "-"]), "-1", "1")


@pytest.mark.parametrize("spellings", [{"a": ["B"]}, {"c": ["d"]}, {"a": "one"}])
def test_spellings_that_cannot_be_meant_are_refused(spellings):
    with pytest.raises(ValueError, match="spelling"):
        Choice(["a", "b"], spellings)


def test_a_fitted_model_is_not_asked_to_any_accuracy():
    assert Table(["params"], wanted="a model", fitted=True).statement(Tolerance()) == "a model"


def test_a_function_is_compared_probe_by_probe():
    kind = Function(probes=[0.0, 1e6])
    assert accepts(kind, lambda at: np.array([1 + 2 * at]), lambda at: 1 + 2 * at)
    assert not accepts(kind, lambda at: 2 * at, lambda at: 1 + 2 * at)
    assert "return" in complaint(kind, lambda at: None, abs)
    assert "ZeroDivisionError" in complaint(kind, lambda at: 1 / at, abs)
    assert "should be a function" in complaint(kind, 3.0, abs)


def test_a_table_is_read_by_key_and_a_model_by_attribute():
    kind, right = Table(["slope", "p"]), {"slope": 200.0, "p": 1e-9}
    assert accepts(kind, pd.Series({"Slope": 200.0, "P": 1e-9}), right)
    assert accepts(kind, SimpleNamespace(slope=200.0, p=1e-9), right)
    assert not accepts(kind, {"slope": 200.0, "p": 0.0}, right)
    assert "no `p`" in complaint(kind, {"slope": 200.0}, right)


@pytest.mark.parametrize(
    "forged",
    [
        7,
        {"numbers": [1]},
        {"type": "x", "numbers": [1, 2], "shape": [3]},
        {"type": "x", "numbers": [1]},
        {"type": "x", "text": "long" * 100},
        {"type": "x", "calls": [None]},
        {"type": "x", "fields": {"extra": None}},
    ],
)
def test_a_forged_reading_is_no_answer(forged):
    assert sound_reading(forged, Number().recipe()) is None
