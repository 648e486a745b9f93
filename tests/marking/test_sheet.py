"""The marking rule, on an assignment small enough to check by eye."""

import pandas as pd
import pytest

from betahat import Assignment, Choice, Dataset
from betahat.answers.capture import take_reading
from betahat.marking.evidence import Answer, Evidence, Observation
from betahat.marking.sheet import mark_sheet
from betahat.questions.key import Key
from tests.answers.cells import marked_cells


def small(**options):
    sums = Assignment("Sums", library_fits={"numpy:polyfit": "y"})

    @sums.question(points=1)
    def total(x):
        return x.sum()

    @sums.question(points=4, **options)
    def double(total):
        return 2 * total

    @double.mistake(credit=0.25)
    def tripled(total):
        """Two, not three."""
        return 3 * total

    @sums.question(points=1)
    def rows(x):
        return len(x)

    @sums.question(points=1, kind=Choice(["big", "small"]))
    def size(total):
        return "big" if total > 10 else "small"

    sums.written("why", points=2)
    return sums


def key(assignment, x):
    return Key(assignment, Dataset(pd.DataFrame({"x": x, "y": x})))


def attempt(own):
    return Observation(own=take_reading(own, {}))


def mark(assignment=None, **answers):
    """By values alone. The right ones are total 6 and double 12."""
    evidence = {
        name: given if isinstance(given, Answer) else Answer(attempts=[attempt(*given)])
        for name, given in answers.items()
    }
    return mark_sheet(key(assignment or small(), [1, 2, 3]), Evidence(answers=evidence))


def run(assignment=None, **code):
    """With replays. On the hidden data the right values are total 60 and double 120."""
    assignment = assignment or small()
    cells = [(name, f"{name} = {expression}") for name, expression in code.items()]
    return marked_cells(key(assignment, [1, 2, 3]), cells, key(assignment, [10, 20, 30]))


def outcome(sheet, name):
    return next((q.verdict, q.score) for q in sheet.questions if q.name == name)


@pytest.mark.parametrize(
    ("total", "double", "expected"),
    [
        (6, 12, ("correct", 4)),
        (7, 12, ("correct", 4)),
        (6.004, 12.008, ("correct", 4)),
        (7, 14, ("follow_through", 4)),
        ([1, 2, 3], [2, 4, 6], ("follow_through", 4)),
        (6, 18, ("mistake", 1)),
        (7, 21, ("mistake", 1)),
        (7, 18, ("mistake", 1)),
        (6, 14, ("wrong", 0)),
        (0, 0, ("wrong", 0)),
        (6, "twelve", ("malformed", 0)),
        (6, None, ("unanswered", 0)),
    ],
)
def test_verdicts(total, double, expected):
    assert outcome(mark(total=[total], double=[double]), "double") == expected


def test_follow_through_names_the_slip_and_may_earn_less():
    sheet = mark(small(follow_through=0.5), total=[7], double=[14])
    assert outcome(sheet, "double") == ("follow_through", 2)
    assert sheet.questions[1].follows == ["total"]
    assert sheet.questions[1].message.endswith("builds on your `total`.")


def test_a_choice_follows_through_and_gets_one_try():
    assert outcome(mark(total=[70], size=["big"]), "size") == ("follow_through", 1)
    both = Answer(attempts=[attempt("big"), attempt("small")])
    assert outcome(mark(total=[6], size=both), "size") == ("wrong", 0)


def test_a_written_answer_waits_for_a_person_unless_it_is_blank():
    assert outcome(mark(why=Answer(written=True)), "why") == ("manual", None)
    assert outcome(mark(), "why") == ("unanswered", 0)


@pytest.mark.parametrize(
    ("options", "total", "double", "expected"),
    [
        ({}, "x.sum()", "2 * total", ("correct", 4)),
        ({}, "x.sum()", "12", ("typed", 0)),
        ({}, "x.sum()", "18", ("typed", 0)),
        ({}, "x.sum()", "total + 6", ("typed", 0)),
        ({}, "x.sum()", "3 * total", ("mistake", 1)),
        ({"allow_typed": True}, "x.sum()", "12", ("correct", 4)),
        ({}, "6", "2 * total", ("correct", 4)),
        ({}, "6", "12", ("typed", 0)),
        ({}, "0", "2 * total", ("follow_through", 4)),
        ({}, "0", "3 * total", ("mistake", 1)),
        ({}, "0", "total**2", ("wrong", 0)),
        ({}, "np.nan", "total + total", ("follow_through", 4)),
        ({}, "x @ x", "2 * (x @ x)", ("follow_through", 4)),
        ({"allow_typed": True}, "x @ x", "28", ("follow_through", 4)),
    ],
)
def test_a_step_is_marked_on_right_inputs(options, total, double, expected):
    sheet = run(small(**options), total=total, double=double)
    assert (outcome(sheet, "double"), sheet.flags) == (expected, [])


def test_an_answer_that_cannot_move_is_not_typed_even_after_one_that_is():
    sheet = run(total="6", rows="3", size="'small'")
    verdicts = [outcome(sheet, name)[0] for name in ("total", "rows", "size")]
    assert verdicts == ["typed", "correct", "correct"]


def test_an_answer_that_is_right_by_luck_keeps_its_marks_and_the_instructor_is_told():
    sheet = run(total="x.prod()")
    assert outcome(sheet, "total") == ("correct", 1)
    assert "total" in sheet.flags[0]


def test_only_typed_numbers_that_stand_alone_are_looked_for_among_classmates():
    assert run(total="7", double="14").stray_numbers == {"total": 7}


def test_the_better_of_two_attempts_counts():
    for values in ([5, 6], [6, 5]):
        both = Answer(attempts=[attempt(value) for value in values])
        assert outcome(mark(total=both), "total") == ("correct", 1)


def test_a_withdrawn_question_counts_for_nothing():
    assignment = small()
    assignment.questions["double"].void = True
    assert outcome(mark(assignment, double=[18]), "double") == ("void", 0)
