"""Whatever we write, real nbgrader reads back, and the other way round."""

import sqlite3
import sys
import threading
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from nbgrader.api import Base, get_alembic_version
from nbgrader.plugins import CsvExportPlugin
from sqlalchemy import event

from betahat.errors import BetahatError
from betahat.nbgrader_io import database, tables
from betahat.nbgrader_io.generate import register
from betahat.nbgrader_io.gradebook import CellMark, Gradebook, Lateness, Student, SubmissionMarks
from betahat.results import QuestionResult
from tests.grading.plain.plain_course import answer, checks, notebook, task, written

NOON = datetime(2027, 3, 1, 12, 0, 0, 123456, tzinfo=UTC)


@pytest.fixture
def book(config):
    register(config, "hw", "p1", notebook(answer("f", ""), checks("t", 2), written("why", 3)))
    register(config, "hw", "p2", notebook(task("talk", 1), written("why", 4)))
    with Gradebook(config) as opened:
        yield opened


def marks(student, test=1.5, why=None, message="", flagged=False):
    cells = [("p1", "t", test), ("p1", "why", why), ("p2", "talk", None), ("p2", "why", 0)]
    questions = [
        QuestionResult(notebook=n, name=c, score=s, max_score=9, verdict="wrong", message=message)
        for n, c, s in cells
    ]
    return SubmissionMarks(student, NOON, questions, flagged)


def test_our_tables_are_nbgraders():
    for name, table in tables.metadata.tables.items():
        assert set(table.c.keys()) == set(Base.metadata.tables[name].c.keys())


def test_a_new_gradebook_is_stamped_without_alembic_on_path(config, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with Gradebook(config), closing(sqlite3.connect(config.root / "gradebook.db")) as raw:
        stamps = raw.execute("SELECT * FROM alembic_version").fetchall()
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    assert stamps == [(get_alembic_version(),)]


def test_an_interrupted_creation_leaves_no_tables(config):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    event.listen(Base.metadata, "after_create", interrupt, once=True)
    with pytest.raises(KeyboardInterrupt):
        Gradebook(config)
    with closing(sqlite3.connect(config.root / "gradebook.db")) as raw:
        assert raw.execute("SELECT name FROM sqlite_master").fetchall() == []


def test_students_are_added_and_updated(book, nbgrader_book):
    book.save_students([Student("s1", "Simulated", "One", "s1@example.org", "77")])
    book.save_students([Student("s1", last_name="Öne, Jr."), Student("s2")])
    expected = Student("s1", "Simulated", "Öne, Jr.", "s1@example.org", "77")
    assert book.students() == [expected, Student("s2")]
    with nbgrader_book() as theirs:
        assert theirs.find_student("s1").last_name == "Öne, Jr."


def test_nbgrader_reads_our_marks(book, nbgrader_book):
    book.set_due_date("hw", NOON - timedelta(hours=3))
    book.save_marks("hw", [marks("s1", message="Look again.", flagged=True), marks("s2", 2, 3)])
    book.save_lateness("hw", {"s1": Lateness(timedelta(hours=1), {"p1": 0.5, "p2": 0.25})})
    with nbgrader_book() as theirs:
        first = theirs.find_submission("hw", "s1")
        assert (first.score, first.max_score, first.late_submission_penalty) == (1.5, 10, 0.75)
        assert (first.timestamp, first.total_seconds_late) == (NOON.replace(tzinfo=None), 7200)
        assert theirs.find_comment("why", "p1", "hw", "s1").comment == "Look again."
        assert theirs.find_comment("f", "p1", "hw", "s1").comment is None
        p1 = [theirs.find_submission_notebook("p1", "hw", s) for s in ("s1", "s2")]
        assert [(n.flagged, n.needs_manual_grade) for n in p1] == [(True, True), (False, False)]
        assert sorted(row["score"] for row in theirs.submission_dicts("hw")) == [1.5, 5]
    assert book.submitted_students("hw") == {"s1", "s2"}
    assert book.submissions("hw", ["s1"])["s1"].late_penalty == 0.75
    assert (book.assignments(), book.due_date("hw")) == (["hw"], NOON - timedelta(hours=3))


def test_manual_work_survives_regrading_and_clearing(book, nbgrader_book, tmp_path):
    book.set_due_date("hw", NOON)
    with nbgrader_book() as theirs:
        theirs.add_student("s1")
        theirs.add_submission("hw", "s1")
        theirs.grant_extension("hw", "s1", days=2)
        grade = theirs.find_grade("why", "p1", "hw", "s1")
        grade.manual_score, grade.extra_credit = 2.5, 1
        theirs.find_comment("f", "p1", "hw", "s1").manual_comment = "Neat."
        theirs.find_submission_notebook("p1", "hw", "s1").flagged = True
        theirs.db.commit()
    book.save_marks("hw", [marks("s1")])
    with nbgrader_book() as theirs:
        p1 = theirs.find_submission_notebook("p1", "hw", "s1")
        assert (p1.score, p1.needs_manual_grade, p1.flagged) == (5, False, True)

    book.clear_marks("hw", ["s1", "never_graded"])
    (submission,) = book.submissions("hw").values()
    assert submission.extension == timedelta(days=2)
    assert submission.cells["p1", "t"] == CellMark()
    assert submission.cells["p1", "why"] == CellMark(manual_score=2.5, extra_credit=1)
    assert submission.cells["p1", "f"].manual_comment == "Neat."
    with nbgrader_book() as theirs:
        assert theirs.find_grade("t", "p1", "hw", "s1").needs_manual_grade
        CsvExportPlugin(to=str(tmp_path / "grades.csv")).export(theirs)
    assert (tmp_path / "grades.csv").read_text().splitlines()[1].split(",")[2:4] == ["", "s1"]


def test_a_manual_mark_is_set_and_removed(book, nbgrader_book):
    book.save_marks("hw", [marks("s1")])
    for score, comment in [(0, "Not *quite*."), (None, None)]:
        cell = book.submissions("hw")["s1"].cells["p1", "why"]
        book.save_manual_marks([replace(cell, manual_score=score, manual_comment=comment)])
        with nbgrader_book() as theirs:
            grade = theirs.find_grade("why", "p1", "hw", "s1")
            assert (grade.manual_score, grade.needs_manual_grade) == (score, score is None)
            assert theirs.find_comment("why", "p1", "hw", "s1").manual_comment == comment
            assert theirs.find_grade("why", "p2", "hw", "s1").manual_score is None


def test_an_extension_without_a_due_date_does_not_break_nbgrader(book, nbgrader_book):
    book.save_marks("hw", [marks("s1")])
    book.save_lateness("hw", {"s1": Lateness(timedelta(days=1))})
    with nbgrader_book() as theirs:
        assert theirs.find_submission("hw", "s1").total_seconds_late == 0


def test_a_refused_batch_writes_nothing(book):
    stray = QuestionResult(notebook="p1", name="new", score=1, max_score=1, verdict="correct")
    with pytest.raises(BetahatError, match="'new'"):
        book.save_marks("hw", [marks("s1"), SubmissionMarks("s2", None, [stray])])
    with pytest.raises(BetahatError, match="no assignment 'other'"):
        book.save_marks("other", [marks("s1")])
    assert (book.students(), book.submissions("hw"), book.submissions("other")) == ([], {}, {})


def test_a_lock_is_waited_for_but_not_for_ever(book, config, monkeypatch):
    with closing(sqlite3.connect(config.root / "gradebook.db", check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.05)
        with Gradebook(config) as hasty, pytest.raises(BetahatError, match="Another program"):
            hasty.save_marks("hw", [marks("s1")])
        release = threading.Timer(0.2, other.commit)
        release.start()
        book.save_marks("hw", [marks("s2")])
        release.join()
    assert book.submitted_students("hw") == {"s2"}


def test_a_full_disk_is_named_and_loses_nothing(book):
    book.save_marks("hw", [marks("s1")])
    with book._database.transaction() as connection:
        connection.exec_driver_sql("PRAGMA max_page_count = 1")  # no more than it has now
    with pytest.raises(BetahatError, match="disk is full"):
        book.save_marks("hw", [marks(f"s{number}", 0) for number in range(300)])
    assert book.submissions("hw")["s1"].cells["p1", "t"].auto_score == 1.5


def test_a_damaged_file_is_named_and_left_alone(config):
    path = config.root / "gradebook.db"
    path.write_text("id,score\n" * 200)
    with pytest.raises(BetahatError, match=r"gradebook\.db.*damaged"):
        Gradebook(config)
    assert path.read_text() == "id,score\n" * 200
