"""`grade` is killed, interrupted, short of disk or run twice at once."""

import json
import resource
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from betahat.errors import BetahatError
from betahat.grading.grader import NO_SANDBOX
from tests.classroom import AUTOMATIC_POINTS, A

CLASS = [f"k{number}" for number in range(24)]


@pytest.fixture
def waiting(room):
    room.enrol(*CLASS)
    for student in CLASS:
        room.hand_in(
            student, room.notebook(x_bar="import time\ntime.sleep(0.05)\nx_bar = x.mean()")
        )
    return room


def start_grading(room):
    command = [sys.executable, "-m", "betahat", "grade", A, "--jobs", "2"]
    return subprocess.Popen(
        command,
        cwd=room.root,
        stderr=subprocess.PIPE,
        text=True,
        # A shell has its background jobs ignore Ctrl-C, and their children would inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def assert_whole(room):
    for name in ("gradebook.db", ".betahat/betahat.db"):
        with closing(sqlite3.connect(room.root / name)) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert {room.results()[student].score for student in CLASS} == {AUTOMATIC_POINTS}
    held = room.course.gradebook.submissions(A)
    for student in CLASS:
        assert sum(m.auto_score or 0 for m in held[student].cells.values()) == AUTOMATIC_POINTS
        assert json.loads(
            (room.course.folder("autograded", A, student) / f"{A}.ipynb").read_bytes()
        )


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_the_next_run_finishes_what_a_stopped_one_began(waiting, stop):
    grading = start_grading(waiting)
    while not waiting.course.store.results.count(A) and grading.poll() is None:
        time.sleep(0.02)
    grading.send_signal(stop)
    assert "Traceback" not in grading.communicate()[1]
    assert {waiting.results()[student].score for student in CLASS} == {None, AUTOMATIC_POINTS}
    efforts = waiting.grade().efforts
    assert efforts["unchanged"] and efforts["ran"]
    assert_whole(waiting)


def test_two_runs_at_once_grade_everyone_once(waiting):
    said = [run.communicate()[1] for run in [start_grading(waiting), start_grading(waiting)]]
    assert sorted(f"{len(CLASS)} run" in words for words in said) == [False, True]
    assert_whole(waiting)


def test_writes_that_fail_as_on_a_full_disk_lose_nothing(waiting):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, resource.RLIM_INFINITY))

    failed = waiting.run("grade", A, check=False, preexec_fn=no_room)
    assert failed.returncode == 1
    assert "Error" in failed.stderr
    waiting.grade()
    assert_whole(waiting)


def test_without_a_sandbox_grading_is_refused_until_the_instructor_opts_out(room, monkeypatch):
    monkeypatch.setattr("betahat.runner.pool.sandbox_problem", lambda: "No Landlock.")
    room.hand_in("s1")
    with pytest.raises(BetahatError) as refusal:
        room.grade()
    assert str(refusal.value) == NO_SANDBOX.format("No Landlock.")
    assert not room.course.store.results.count(A)
    room.grade(sandbox=False)
    assert room.results()["s1"].score == AUTOMATIC_POINTS
