"""Students who overwrite x, y or n part of the way through a sheet."""

import random

import numpy as np
import pytest

from solutions import exam, inference, least_squares
from tests.answers.cells import marked_cells
from tests.solutions import test_exam, test_inference
from tests.solutions.least_squares_answers import TAUGHT
from tests.solutions.lessons import taught
from tests.solutions.students import drawn_key

LESSONS = {
    "least_squares": (least_squares.fit, TAUGHT),
    "inference": (inference.sheet, taught(test_inference.RIGHT)),
    "exam": (exam.paper, taught(test_exam.RIGHT)),
}
CHANGES = ["x, y = y, x", "x = x - x.mean()", "y = y / 10", "x = np.sort(x)", "n = 50", "n -= 2"]


def marked(key, answers, change, at=0):
    cells = [(name, f"{name} = {code}") for name, code in answers.items()]
    cells.insert(at, ("", change))
    with np.errstate(all="ignore"):
        return [q for q in marked_cells(key, cells).questions if q.name in answers]


def lost(results):
    return {q.name: q.mistake or q.verdict for q in results if q.score < q.max_score}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("lesson", LESSONS)
def test_it_costs_one_question_at_most_wherever_it_happens(lesson, change):
    assignment, answers = LESSONS[lesson]
    rng, charged = random.Random(1), 0
    for number in range(25):
        at = rng.randrange(len(answers)) if number else 0
        losses = lost(marked(drawn_key(assignment, number), answers, change, at))
        assert len(losses) <= 1, (number, at, losses)
        charged += len(losses)
    assert charged


def test_a_named_mistake_keeps_its_name_and_credit():
    results = marked(drawn_key(least_squares.fit, 0), TAUGHT, "x, y = y, x")
    assert lost(results) == {"x_bar": "mean_of_the_response"}
    assert results[0].score == 0
    assert (
        results[2].message == "This is the same slip as in `x_bar`, and it costs marks only once."
    )


def test_a_wrong_method_is_still_wrong_afterwards():
    answers = TAUGHT | {"sst": "np.sum(abs(y - y_bar))", "s2_e": "sse / (n - 1)"}
    results = marked(drawn_key(least_squares.fit, 0), answers, "x, y = y, x")
    assert lost(results).keys() == {"x_bar", "sst", "s2_e"}


def test_changing_n_and_changing_x_are_two_slips():
    results = marked(drawn_key(least_squares.fit, 0), TAUGHT, "x, y, n = y, x, 50")
    assert lost(results) == {"x_bar": "mean_of_the_response", "s2_e": "changed_n"}
    assert [q.score for q in results if q.name == "s2_e"] == [0.5]


def test_data_that_is_not_the_students_own_is_not_followed():
    key = drawn_key(least_squares.fit, 0)
    others = "x, y = np.random.default_rng(1).uniform(1, 9, (2, n))"
    assert lost(marked(key, TAUGHT, others)).keys() >= {"x_bar", "y_bar", "Sxx", "Sxy", "y_hat"}


def test_data_replaced_by_something_else_is_named_as_the_likely_cause():
    results = marked(drawn_key(least_squares.fit, 0), TAUGHT, "y = np.log(y)")
    assert (results[1].score, "had changed `y`" in results[1].message) == (0, True)


def test_a_perfect_fit_made_by_overwriting_y_earns_nothing_for_its_zeros():
    results = marked(drawn_key(least_squares.fit, 0), TAUGHT, "y = y_hat", at=7)
    assert [q.score for q in results if q.name in ("residuals", "s2_e")] == [0, 0]


def test_zeros_earn_nothing_even_once_the_change_has_been_paid_for():
    answers = TAUGHT | {"residuals": "0 * y"}
    results = marked(drawn_key(least_squares.fit, 0), answers, "y = 2 * x")
    assert [q.score for q in results if q.name == "residuals"] == [0]


def test_a_wrong_choice_does_not_pay_for_a_change():
    key = next(
        key
        for key in (drawn_key(least_squares.fit, number) for number in range(20))
        if key.right["prediction_type"] == "interpolation"
    )
    (result,) = marked(key, {"prediction_type": "'extrapolation'"}, "x = x + 1000")
    assert "had changed" not in result.message


def test_a_wrong_n_in_the_raw_sums_costs_once():
    answers = LESSONS["inference"][1] | {"Sxx": "(x**2).sum() - x.sum() ** 2 / n"}
    assert lost(marked(drawn_key(inference.sheet, 0), answers, "n = 50")) == {"Sxx": "changed_n"}
