from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbgrader.api import Gradebook

from betahat.course.deadlines import days_late
from betahat.course.settings import Policy
from betahat.dates import parse_time
from tests.classroom import A

NEW_YORK = ZoneInfo("America/New_York")


def local(text):
    return parse_time(text, NEW_YORK)


@pytest.mark.parametrize(
    ("due", "submitted", "days"),
    [
        ("2027-11-06 23:00", "2027-11-06 23:10", 0),
        ("2027-11-06 23:00", "2027-11-06 23:11", 1),
        ("2027-11-06 23:00", "2027-11-07 22:30", 1),  # 24.5 hours, on a day of 25
        ("2027-11-06 23:00", "2027-11-07 23:01", 2),
        ("2027-03-13 23:00", "2027-03-14 23:30", 2),  # 23.5 hours, on a day of 23
    ],
)
def test_days_are_counted_on_the_clock(due, submitted, days):
    assert days_late(local(submitted), local(due), Policy(grace_minutes=10), NEW_YORK) == days


@given(st.integers(1, 10**8))
def test_without_clock_changes_a_day_is_24_hours(seconds):
    due = local("2027-01-01 12:00")
    late = days_late(due + timedelta(seconds=seconds), due, Policy(), ZoneInfo("UTC"))
    assert late == -(-seconds // 86400)


def test_penalties_follow_due_times_and_extensions(room):
    def penalties():
        ours = {s: r.late_penalty for s, r in room.results().items()}
        with Gradebook(room.course.nbgrader.db_url) as book:
            assert ours == {s: book.find_submission(A, s).late_submission_penalty for s in ours}
        return list(ours.values())

    rules = ["--grace-minutes", 15, "--penalty-per-day", 10, "--timezone", "America/New_York"]
    room.run("set", A, "--due", "2027-03-01 17:00", *rules)
    room.run("extend", A, "s3", "--days", 2)
    room.hand_in("s1", at="2027-03-01 22:10:00.000000 UTC")
    for student in ("s2", "s3"):
        room.hand_in(student, at="2027-03-03 10:00:00.000000 UTC")
    room.grade()
    assert penalties() == [0, 6, 0]
    assert room.results()["s2"].score == 21
    room.run("extend", A, "s2", "--until", "2027-03-02 17:00")
    room.run("extend", A, "s3", "--undo")
    assert penalties() == [0, 3, 6]
    room.run("set", A, "--due", "2027-02-28 17:00")
    assert penalties() == [6, 3, 9]
    room.run("set", A, "--due", "none")
    assert penalties() == [0, 0, 0]


def test_an_identical_resubmission_is_not_late(room):
    room.run("set", A, "--due", "2027-03-01 17:00", "--penalty-per-day", 10)
    for student in ("s1", "s2"):
        room.hand_in(student, at="2027-03-01 12:00:00 UTC")
    room.grade()
    resaved = room.notebook() | {
        "metadata": {"language_info": {"name": "python", "version": "3.13"}}
    }
    room.hand_in("s1", resaved, at="2027-03-02 12:00:00 UTC")
    room.hand_in("s2", room.notebook(r2="r2 = 1 - sse / sst"), at="2027-03-02 12:00:00 UTC")
    room.grade()
    assert [room.results()[student].late_penalty for student in ("s1", "s2")] == [0, 3]
