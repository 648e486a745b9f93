from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from betahat import Assignment, Choice
from betahat.course.settings import Policy
from betahat.hub.rules import Position, telling_questions, withhold_choices
from betahat.results import QuestionResult, StudentResult

START = datetime(2027, 3, 1, tzinfo=UTC)
moments = st.integers(0, 10).map(lambda hours: START + timedelta(hours=hours))
positions = st.builds(
    Position,
    policy=st.builds(
        Policy,
        attempts=st.none() | st.integers(1, 3),
        grace_minutes=st.sampled_from([0, 90]),
        feedback_released=st.booleans(),
    ),
    attempts_made=st.integers(0, 3),
    due=st.none() | moments,
    now=moments,
)


def lesson():
    sheet = Assignment("Tests")
    for formula, options in [
        (lambda x: 1, {}),
        (lambda t: "one", {"kind": Choice(["one", "two"])}),
        (lambda tails: 1, {}),
        (lambda p: 1, {}),
        (lambda t: 1, {}),
    ]:
        formula.__name__ = ["t", "tails", "p", "percent", "squared"][len(sheet.questions)]
        sheet.question(points=1, **options)(formula)
    return sheet


def test_questions_worked_from_a_choice_are_withheld_with_it():
    assert telling_questions(lesson()) == {"tails", "p", "percent"}


def test_a_right_and_a_wrong_choice_look_alike():
    def shown(**marks):
        question = QuestionResult(name="tails", max_score=1, **marks)
        result = StudentResult(id="s", status="graded", max_score=1, questions=[question])
        withhold_choices(result, lesson(), "Later.")
        return result

    right = shown(verdict="correct", score=1, expected="one", auto_score=0, comment="Yes")
    wrong = shown(verdict="mistake", score=0, mistake="m", message="hint", follows=["t"])
    assert right == wrong
    assert shown(verdict="malformed", score=0, message="Use one of").questions[0].score == 0


@given(positions)
def test_whoever_has_handed_in_nothing_may_hand_in(position):
    assert position.attempts_made or not position.closed


@given(positions)
def test_held_feedback_never_shows_to_one_who_can_resubmit(position):
    if position.feedback != "at_once" and position.attempts_made and position.shows_feedback:
        assert position.closed


@given(positions)
def test_time_alone_never_reopens_an_assignment(position):
    later = Position(**vars(position) | {"now": position.now + timedelta(hours=5)})
    assert later.closed or not position.closed


@pytest.mark.parametrize(
    ("policy", "hours", "when"),
    [
        ({}, None, "when your instructor releases the marks"),
        ({}, -1, "when your instructor releases the marks"),
        ({}, 1, "when your instructor releases the marks after Mon 2027-03-01 01:00 UTC"),
        (
            {"attempts": 3, "feedback_released": True},
            1,
            "once you have used your 3 attempts, or after Mon 2027-03-01 01:00 UTC",
        ),
    ],
)
def test_a_held_choice_says_when_it_will_show(policy, hours, when):
    due = hours and START + timedelta(hours=hours)
    position = Position(Policy(**policy), "at_once", 1, due, False, False, START)
    assert position.when_choices_show(UTC) == f"They will show {when}."
