"""The upgrade from format 1 backs up, survives a kill, and leaves final scores final."""

import itertools
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from filelock import FileLock

from betahat.course import migration
from betahat.course.course import Course
from betahat.course.final_scores import final_scores
from betahat.errors import BetahatError
from betahat.workflow.collect import hand_in
from tests.stored.test_format_1 import StoredCourse

NAMES = ["least_squares", "inference", "quiz", "exam", "crops", "homework"]
# Dies at its n-th write to a file or database; with n = 0 it prints how many there are.
KILLED = """
import os, signal, sqlite3, sys
from pathlib import Path
import betahat.course.migration
from betahat.course.course import Course

def step(*_):
    global steps
    steps += 1
    if steps == fatal:
        os.kill(os.getpid(), signal.SIGKILL)

def connect(*arguments, real=sqlite3.connect, **options):
    connection = real(*arguments, **options)
    connection.set_trace_callback(lambda sql: sql.startswith("COMMIT") and step())
    return connection

sqlite3.connect = sqlite3.dbapi2.connect = connect
sys.addaudithook(lambda event, _: event == "os.rename" and step())
for fatal in map(int, sys.argv[1:]):
    steps = 0
    if os.fork() == 0:
        Course(Path(str(fatal)))
        print(steps, flush=True)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


@pytest.fixture
def stored(tmp_path):
    return StoredCourse(tmp_path, "quiz").root


def scores(root):
    with Course(root) as course:
        return {name: list(final_scores(course, name)) for name in NAMES}


def version(database):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def test_the_old_databases_are_kept_and_no_score_waits_for_grading(stored, monkeypatch):
    monkeypatch.setattr("betahat.course.editions.__version__", "99")
    results = list(itertools.chain(*scores(stored).values()))
    assert [result.id for result in results if result.held] == []
    assert sum(result.final for result in results) >= 8
    backup = stored / migration.BACKUP_FOLDER
    assert {path.name for path in backup.iterdir()} == {"betahat.db", "gradebook.db", "ledger.db"}
    assert (version(backup / "betahat.db"), version(stored / ".betahat/betahat.db")) == (1, 2)


def test_a_kill_during_the_upgrade_changes_no_score(stored, tmp_path):
    def upgrade(*fatal_steps):
        for step in fatal_steps:
            shutil.copytree(stored, tmp_path / str(step))
        command = [sys.executable, "-c", KILLED, *map(str, fatal_steps)]
        return list(map(int, subprocess.check_output(command, cwd=tmp_path).split()))

    steps, _ = upgrade(0)
    expected = scores(tmp_path / "0")
    every = 1 if os.environ.get("BETAHAT_EVERY_KILL") else 20
    fatal = sorted({*range(2, steps, every), steps - 1, steps})
    assert upgrade(*fatal) == [-signal.SIGKILL] * len(fatal)
    for step in fatal:
        assert scores(tmp_path / str(step)) == expected


def test_an_old_download_collected_again_displaces_nothing(stored):
    (first,) = stored.glob("attempts/s01/least_squares/*")
    files = {path.name: path.read_bytes() for path in first.iterdir()}
    before = scores(stored)
    with Course(stored) as course:
        assert hand_in(course, "least_squares", "s01", files, order=5001) == "older"
    assert scores(stored) == before


def test_the_old_service_must_be_stopped_first(stored, monkeypatch):
    monkeypatch.setattr(migration, "SERVICE_STOP_SECONDS", 0)
    with FileLock(stored / ".betahat/hub/service.lock"), pytest.raises(BetahatError, match="older"):
        Course(stored)


def test_a_gradebook_that_a_question_mark_sent_astray_is_found(stored):
    expected = scores(shutil.copytree(stored, stored.with_name("copy")))
    (stored / "gradebook.db").rename(stored.with_name("Why"))
    assert scores(stored.rename(stored.with_name("Why? 101"))) == expected
