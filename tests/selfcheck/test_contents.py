"""What a handout's worksheet.py holds, and what it must not."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from betahat import Assignment, Choice, Dataset, Function, Vector
from betahat.answers.capture import take_reading
from betahat.questions.key import Key
from betahat.selfcheck import grading_worksheet_file, worksheet_file
from betahat.selfcheck.student.dataflow import Origin
from betahat.selfcheck.student.findings import Finding, judge
from tests.selfcheck.handouts import ASSIGNMENTS, NO_CELLS, key_for, unpacked


@dataclass(frozen=True)
class OwnSample(Vector):
    """A kind of the instructor's own."""


def small_key(*, exam=False, ys=(2.0, 4.5, 9.25), sigma=1.5, side="left"):
    quiz = Assignment("Quiz", exam=exam)

    @quiz.question(points=1)
    def total(y):
        return y.sum()

    @total.mistake()
    def adds_sigma(y, sigma):
        """Leave the noise out."""
        return y.sum() + sigma

    @quiz.question(points=1)
    def variance(sigma):
        return sigma**2

    @quiz.question(points=1, kind=Choice(["left", "right"]))
    def tail():
        return side

    @tail.mistake()
    def other_tail(tail):
        """Look again."""
        return "left" if tail == "right" else "right"

    @quiz.question(points=1)
    def signed(tail, total):
        return total if tail == "right" else -total

    @quiz.question(points=1, kind=OwnSample())
    def sample(y):
        return y

    @quiz.question(points=1)
    def sample_mean(sample):
        return sample.mean()

    @quiz.question(points=1, kind=Function([1.0, (2.0,), [3.0, 4.0]]))
    def scaled(total):
        return lambda by: by * total

    data = pd.DataFrame({"x": [1.0, 2.0, 3.0], "y": ys})
    return Key(quiz, Dataset(data, given={"level": 0.95}, truth={"sigma": sigma}))


def findings(key, **answers):
    sheet, own = unpacked(worksheet_file(key, NO_CELLS))
    found = {}
    for item in sheet.items:
        reading = take_reading(answers.get(item.name), item.recipe)
        found[item.name] = judge(item, own["values"].get(item.name), reading, Origin(), found)
    return found


def test_the_file_is_the_same_whatever_the_truth_and_the_right_choice():
    one = worksheet_file(small_key(), NO_CELLS)
    assert one == worksheet_file(small_key(sigma=7.0, side="right"), NO_CELLS)
    assert one != worksheet_file(small_key(ys=(1.0, 5.0, 6.0)), NO_CELLS)


def test_an_exam_file_is_the_same_whatever_the_data():
    one, other = small_key(exam=True), small_key(exam=True, ys=(1.0, 5.0, 6.0))
    assert worksheet_file(one, NO_CELLS) == worksheet_file(other, NO_CELLS)


def test_an_exam_checks_form_alone():
    key = small_key(exam=True)
    assert findings(key, total=15.75) == findings(key, total=-1.0)
    assert findings(key, total=[1, 2])["total"].status == "malformed"


def test_a_choice_is_checked_for_form_alone():
    assert findings(small_key(), tail="left") == findings(small_key(), tail="Right")
    assert findings(small_key(), tail="up")["tail"].status == "malformed"


def test_work_on_an_answer_that_cannot_be_checked_is_not_called_wrong():
    found = findings(small_key(), sample=np.array([1.0, 2.0, 6.0]), sample_mean=3.0)
    assert found["sample"].status == found["sample_mean"].status == "unchecked"
    assert "your own `sample`" in found["sample_mean"].message


def test_a_kind_of_the_instructors_own_is_checked_for_numbers():
    assert findings(small_key(), sample="many")["sample"].status == "malformed"


def test_a_function_keeps_its_probes():
    assert findings(small_key(), scaled=lambda by: by * 15.75)["scaled"].status == "right"
    assert findings(small_key(), scaled=lambda by: by * 20)["scaled"].status == "wrong"


@pytest.mark.parametrize("name", [name for name in ASSIGNMENTS if name != "exam"])
def test_each_named_mistake_in_a_number_or_array_gets_its_hint(name):
    key, told = key_for(name), 0
    sheet, own = unpacked(worksheet_file(key, NO_CELLS))
    earlier = {item.name: Finding("right") for item in sheet.items}
    for item in sheet.items:
        question = key.assignment.questions[item.name]
        for mistake, value in key.mistaken(question) if item.scope == "value" else []:
            if isinstance(value, float | np.ndarray):
                reading = take_reading(value, item.recipe)
                found = judge(item, own["values"][item.name], reading, Origin(), earlier)
                assert found.status in ("slip", "malformed"), (item.name, mistake.name)
                assert found.slip, (item.name, mistake.name)
                told += mistake.hint in found.message
    assert told


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_a_shipped_handout_holds_values_only_where_it_may(name):
    key = key_for(name)
    file = worksheet_file(key, NO_CELLS)
    sheet, own = unpacked(file)
    for item in sheet.items:
        values = own["values"].get(item.name)
        if key.assignment.exam or not key.assignment.questions[item.name].kind.computed:
            assert not item.slips
            if values:
                parts = values.right.values() if isinstance(values.right, dict) else [values.right]
                assert not any(map(np.any, parts))
                assert not (
                    values.also_right or values.columns or values.mistaken or values.misshapen
                )
    for right in key.right.values():
        if isinstance(right, float) and len(repr(float(right))) > 8:
            assert repr(float(right))[:8].encode() not in file


def test_the_grading_worksheet_has_the_same_names_and_no_values(capsys):
    key, names = key_for("least_squares"), {}
    file = grading_worksheet_file(key.dataset)
    exec(file, names)
    names["check"]("no such question")
    names["show_story"]()
    assert names["given"] == key.dataset.given
    assert capsys.readouterr().out == ""
    assert len(file) < 400
