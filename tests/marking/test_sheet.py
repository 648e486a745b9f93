"""The marking rule, on an assignment small enough to check by eye."""

import pandas as pd
import pytest

from betahat import Assignment, Choice, Dataset
from betahat.answers.capture import take_reading
from betahat.marking.evidence import Answer, Evidence, Observation
from betahat.marking.sheet import mark_sheet
from betahat.questions.key import Key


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


def attempt(own, hidden=None, shifted=None):
    runs = {"own": own, "hidden": hidden, "shifted": shifted}
    return Observation(**{run: take_reading(value, {}) for run, value in runs.items()})


def mark(assignment=None, *, hidden=False, **answers):
    """The right values are total 6 and double 12, and on the hidden data 60 and 120."""
    assignment = assignment or small()
    evidence = {
        name: given if isinstance(given, Answer) else Answer(attempts=[attempt(*given)])
        for name, given in answers.items()
    }
    hidden_key = key(assignment, [10, 20, 30]) if hidden else None
    return mark_sheet(key(assignment, [1, 2, 3]), Evidence(answers=evidence), hidden_key)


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


def test_a_stand_in_earns_nothing_itself_and_is_followed_even_if_the_formula_has_changed():
    failed = Answer(failure="crashed", stand_in=take_reading(7, {}))
    sheet = mark(total=failed, double=[14])
    assert [outcome(sheet, n) for n in ("total", "double")] == [
        ("unanswered", 0),
        ("follow_through", 4),
    ]
    assert sheet.questions[0].message == "The cell crashed."


@pytest.mark.parametrize(
    ("options", "double", "expected"),
    [
        ({}, (12, 120), ("correct", 4)),
        ({}, (12, 12), ("typed", 0)),
        ({}, (18, 18), ("typed", 0)),
        ({}, (18, 180), ("mistake", 1)),
        ({"allow_typed": True}, (12, 12), ("correct", 4)),
        ({"by_hand": True}, (12, 120, 15), ("not_by_hand", 0)),
        ({"by_hand": True}, (12, 120, 12), ("correct", 4)),
        ({}, (12, 120, 15), ("correct", 4)),
    ],
)
def test_shortcuts(options, double, expected):
    sheet = mark(small(**options), hidden=True, total=(6, 60), double=double)
    assert (outcome(sheet, "double"), sheet.flags) == (expected, [])


def test_an_answer_that_cannot_move_is_not_typed_even_after_one_that_is():
    sheet = mark(hidden=True, total=(6, 6), rows=(3, 3), size=("small", "small"))
    assert [outcome(sheet, n)[0] for n in ("total", "rows", "size")] == [
        "typed",
        "correct",
        "correct",
    ]


def test_a_computed_answer_that_happens_to_stand_still_is_not_typed():
    sheet = mark(hidden=True, total=(7, 7.02), double=(14, 14.04))
    assert outcome(sheet, "double") == ("follow_through", 4)


def test_work_after_an_answer_that_was_nudged_by_mistake_raises_no_flag():
    def always_seven():
        """Seven."""
        return 7

    sums = small()
    sums.questions["total"].mistake()(always_seven)
    assert mark(sums, hidden=True, total=(7, 7), double=(14, 15)).flags == []


def test_no_evidence_from_the_hidden_run_keeps_the_marks_and_tells_the_instructor():
    sheet = mark(hidden=True, total=(6, None))
    assert outcome(sheet, "total") == ("correct", 1)
    assert "total" in sheet.flags[0]


def test_only_typed_numbers_that_stand_alone_are_looked_for_among_classmates():
    assert mark(hidden=True, total=(7, 7), double=(14, 14)).stray_numbers == {"total": 7}


def test_the_better_of_two_attempts_counts():
    for values in ([5, 6], [6, 5]):
        both = Answer(attempts=[attempt(value) for value in values])
        assert outcome(mark(total=both), "total") == ("correct", 1)


def test_a_withdrawn_question_counts_for_nothing():
    assignment = small()
    assignment.questions["double"].void = True
    assert outcome(mark(assignment, double=[18]), "double") == ("void", 0)


def test_a_typed_answer_is_not_excused_by_the_typed_one_before_it():
    sheet = mark(hidden=True, total=(6, 6), double=(12, 12))
    assert outcome(sheet, "double") == ("typed", 0)


def test_work_that_moves_only_a_little_with_a_nudged_answer_is_not_typed():
    sheet = mark(hidden=True, total=(6, 6), double=(12, 12.02))
    assert outcome(sheet, "double") == ("correct", 4)
