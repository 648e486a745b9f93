"""nbgrader's gradebook, read and written in bulk. Each method is all or nothing."""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import asdict
from datetime import UTC, datetime
from functools import lru_cache
from typing import Self

from sqlalchemy import inspect, or_, select

from betahat.errors import BetahatError
from betahat.nbgrader_io import tables
from betahat.nbgrader_io.config import NbgraderConfig
from betahat.nbgrader_io.database import Database
from betahat.nbgrader_io.masters import read_masters, write_master
from betahat.nbgrader_io.records import (
    CellMark,
    GradebookSubmission,
    Lateness,
    MasterNotebook,
    Student,
    SubmissionMarks,
)
from betahat.nbgrader_io.tables import (
    AssignmentRows,
    Values,
    ensure_assignment,
    find_assignment,
    insert_rows,
    update_rows,
)
from betahat.nbgrader_io.timestamps import to_naive_utc

__all__ = ["CellMark", "Gradebook", "GradebookSubmission", "Lateness", "Student", "SubmissionMarks"]
_IDENTITY = "store"
_ACTIVE_WORD = re.compile(r"[<>\[\]$\\*_&~|#]|://")


class Gradebook:
    def __init__(self, config: NbgraderConfig) -> None:
        self._course_id = config.course_id
        self._database = Database(config.db_url, config.gradebook_file)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def reading(self) -> AbstractContextManager[object]:
        """All that is read inside is of one moment."""
        return self._database.transaction()

    def writing(self) -> AbstractContextManager[object]:
        """One transaction for all that is done inside. No other writer gets in between."""
        return self._database.transaction(write=True)

    def identity(self) -> str | None:
        """The id of the store that this gradebook is paired with."""
        with self._database.transaction() as connection:
            if not inspect(connection).has_table(tables.seen.name):
                return None
            return self.seen([_IDENTITY]).get(_IDENTITY)

    def set_identity(self, identity: str, *, afresh: bool = False) -> None:
        """`afresh` forgets what was seen, so that all manual work reads as new."""
        with self._database.transaction(write=True) as connection:
            if afresh:
                tables.seen.drop(connection, checkfirst=True)
            tables.seen.create(connection, checkfirst=True)
            self.save_seen({_IDENTITY: identity})

    def seen(self, row_ids: Collection[str]) -> dict[str, str]:
        """What betahat noted about these rows, to tell its own writing from somebody's edit."""
        with self._database.transaction() as connection:
            query = select(tables.seen).where(tables.seen.c.id.in_(list(row_ids)))
            return {row.id: row.body for row in connection.execute(query)}

    def save_seen(self, notes: Mapping[str, str]) -> None:
        with self._database.transaction(write=True) as connection:
            connection.execute(tables.seen.delete().where(tables.seen.c.id.in_(list(notes))))
            insert_rows(connection, tables.seen, [{"id": k, "body": v} for k, v in notes.items()])

    def students(self, containing: str = "") -> list[Student]:
        query = select(tables.student).order_by(tables.student.c.id)
        if containing:
            columns = tables.student.c["id", "email"]
            query = query.where(or_(*(c.icontains(containing, autoescape=True) for c in columns)))
        with self._database.transaction() as connection:
            rows = connection.execute(query)
            return [Student(**row._mapping) for row in rows]

    def save_students(self, students: Iterable[Student]) -> None:
        """Add and update. A field that is None keeps what the gradebook has."""
        with self._database.transaction(write=True) as connection:
            given = {student.id: asdict(student) for student in students}
            query = select(tables.student)
            if len(given) == 1:  # as on a Hub, where students enrol one at a time
                query = query.where(tables.student.c.id.in_(given))
            known = {row.id: row._asdict() for row in connection.execute(query)}
            changes = {
                key: known[key] | {name: value for name, value in row.items() if value is not None}
                for key, row in given.items()
                if key in known
            }
            update_rows(connection, tables.student, changes)
            insert_rows(connection, tables.student, [given[k] for k in given if k not in known])

    def remove_student_without_work(self, student: str) -> None:
        submitted = select(tables.submitted_assignment.c.student_id)
        id = tables.student.c.id
        with self._database.transaction(write=True) as connection:
            connection.execute(tables.student.delete().where(id == student, id.not_in(submitted)))

    def assignments(self) -> list[str]:
        with self._database.transaction() as connection:
            return sorted(connection.scalars(select(tables.assignment.c.name)))

    def due_date(self, assignment: str) -> datetime | None:
        with self._database.transaction() as connection:
            row = find_assignment(connection, assignment)
            return _aware(row.duedate) if row else None

    def due_date_and_seen(self, assignment: str) -> tuple[datetime | None, datetime | None]:
        """The due time, and the one that betahat last saw there."""
        with self._database.transaction() as connection:
            row = find_assignment(connection, assignment)
            if row is None:
                return None, None
            seen = self.seen([row.id]).get(row.id)
            return _aware(row.duedate), datetime.fromisoformat(seen) if seen else None

    def mirror_due_date(self, assignment: str, due: datetime | None) -> None:
        with self._database.transaction(write=True) as connection:
            self.set_due_date(assignment, due)
            key = ensure_assignment(connection, assignment, self._course_id)
            self.save_seen({key: due.isoformat() if due else ""})

    def set_due_date(self, assignment: str, due: datetime | None) -> None:
        with self._database.transaction(write=True) as connection:
            key = ensure_assignment(connection, assignment, self._course_id)
            update_rows(connection, tables.assignment, {key: {"duedate": _naive(due)}})

    def notebooks(self, assignment: str) -> dict[str, MasterNotebook]:
        """The assignment's notebooks as they were generated, in the order nbgrader runs them."""
        with self._database.transaction() as connection:
            row = find_assignment(connection, assignment)
            return read_masters(connection, row.id) if row else {}

    def save_notebook(self, assignment: str, name: str, master: MasterNotebook) -> None:
        """Marks are kept for every cell that keeps its grade_id."""
        with self._database.transaction(write=True) as connection:
            key = ensure_assignment(connection, assignment, self._course_id)
            write_master(connection, assignment, key, name, master)

    def save_marks(self, assignment: str, marks: Iterable[SubmissionMarks]) -> None:
        """Replace the automatic scores and comments. Manual work stays, and so does a flag."""
        by_student = {entry.student: entry for entry in marks}
        grades: dict[tuple[str, str, str], Values] = {}
        comments: dict[tuple[str, str, str], Values] = {}
        for student, entry in by_student.items():
            for question in entry.questions:
                key = (student, question.notebook or assignment, question.name)
                score = question.score
                grades[key] = {"auto_score": score, "needs_manual_grade": score is None}
                comments[key] = {"auto_comment": inert_comment(question.message) or None}
        with self._database.transaction(write=True) as connection:
            rows = AssignmentRows(connection, assignment)
            submissions = rows.add_submissions(by_student)
            if unknown := {key[1:] for key in grades} - rows.cell_ids[tables.grade].keys():
                raise _no_such_cell(assignment, *min(unknown))
            notebooks = rows.notebooks(submissions)
            rows.fill(tables.grade, notebooks, grades)
            rows.fill(tables.comment, notebooks, comments)
            times = {
                row.id: {"timestamp": _naive(by_student[student].timestamp)}
                for student, row in submissions.items()
            }
            update_rows(connection, tables.submitted_assignment, times)
            flagged = [row.id for (s, _), row in notebooks.items() if by_student[s].flagged]
            flags = {key: {"flagged": True} for key in flagged}
            update_rows(connection, tables.submitted_notebook, flags)

    def clear_marks(self, assignment: str, students: Collection[str]) -> None:
        """Withdraw the automatic marks; manual work and extensions stay.

        nbgrader cannot export "no score". Without a timestamp, the row looks like that of work
        not yet graded, there and in Formgrader.
        """
        with self._database.transaction(write=True) as connection:
            rows = AssignmentRows(connection, assignment)
            submissions = rows.submissions(students)
            notebooks = rows.notebooks(submissions)
            for table in tables.ROWS_FOR:
                rows.fill(table, notebooks, {})
            times = {row.id: {"timestamp": None} for row in submissions.values()}
            update_rows(connection, tables.submitted_assignment, times)
            penalties = {row.id: {"late_submission_penalty": None} for row in notebooks.values()}
            update_rows(connection, tables.submitted_notebook, penalties)

    def submissions(
        self, assignment: str, students: Collection[str] | None = None
    ) -> dict[str, GradebookSubmission]:
        with self._database.transaction() as connection:
            rows = AssignmentRows(connection, assignment)
            submitted = rows.submissions(students)
            found = {
                s: GradebookSubmission(_aware(r.timestamp), r.extension, r.id)
                for s, r in submitted.items()
            }
            notebooks = rows.notebooks(submitted)
            owners = {row.id: found[student] for (student, _), row in notebooks.items()}
            for row in notebooks.values():
                owners[row.id].late_penalty += row.late_submission_penalty or 0.0
            keys = {cell: key for ids in rows.cell_ids.values() for key, cell in ids.items()}
            grade, comment = tables.grade.c, tables.comment.c
            scores = select(
                *grade["notebook_id", "cell_id", "auto_score", "manual_score", "extra_credit", "id"]
            ).where(rows.cell_filter(tables.grade, notebooks.values()))
            for notebook, cell, auto, manual, extra, row_id in connection.execute(scores):
                owners[notebook].cells[keys[cell]] = CellMark(auto, manual, extra, None, row_id)
            remarks = select(*comment["notebook_id", "cell_id", "manual_comment", "id"]).where(
                rows.cell_filter(tables.comment, notebooks.values())
            )
            for notebook, cell, words, row_id in connection.execute(remarks):
                mark = owners[notebook].cells.setdefault(keys[cell], CellMark())
                mark.manual_comment, mark.comment_row = words or None, row_id
            return found

    def submitted_students(self, assignment: str) -> set[str]:
        with self._database.transaction() as connection:
            return set(AssignmentRows(connection, assignment).submissions())

    def save_manual_marks(self, marks: Collection[CellMark]) -> None:
        """Write the manual columns of rows that were read with `submissions`."""
        grades = {
            mark.grade_row: {
                "manual_score": mark.manual_score,
                "extra_credit": mark.extra_credit,
                "needs_manual_grade": mark.manual_score is None and mark.auto_score is None,
            }
            for mark in marks
            if mark.grade_row
        }
        comments = {
            m.comment_row: {"manual_comment": m.manual_comment} for m in marks if m.comment_row
        }
        with self._database.transaction(write=True) as connection:
            update_rows(connection, tables.grade, grades)
            update_rows(connection, tables.comment, comments)

    def save_lateness(self, assignment: str, lateness: Mapping[str, Lateness]) -> None:
        """Replace extension and penalties. A student without a submission row is passed over."""
        with self._database.transaction(write=True) as connection:
            rows = AssignmentRows(connection, assignment)
            submissions = rows.submissions(lateness)
            # nbgrader adds an extension to the due date, and fails if there is none.
            found = find_assignment(connection, assignment)
            extensions = {
                row.id: {"extension": lateness[s].extension if found and found.duedate else None}
                for s, row in submissions.items()
            }
            update_rows(connection, tables.submitted_assignment, extensions)
            penalties = {
                row.id: {"late_submission_penalty": lateness[student].penalties.get(name)}
                for (student, name), row in rows.notebooks(submissions).items()
            }
            update_rows(connection, tables.submitted_notebook, penalties)


def _no_such_cell(assignment: str, notebook: str, grade_id: str) -> BetahatError:
    return BetahatError(
        f"The gradebook has no graded cell {grade_id!r} in {assignment}/{notebook}.ipynb. "
        "If the cell is new, release the assignment again."
    )


def _aware(moment: datetime | None) -> datetime | None:
    return moment.replace(tzinfo=UTC) if moment else None


def _naive(moment: datetime | None) -> datetime | None:
    return to_naive_utc(moment) if moment else None


@lru_cache(maxsize=1024)
def inert_comment(message: str) -> str:
    """Our message as a comment, which nbgrader renders as Markdown with HTML and MathJax.

    Every word that could act goes into a code span, which neither of them enters.
    Backslashes would not stop MathJax, and Formgrader shows the comment unrendered.
    """
    pieces = " ".join(message.split()).split("`")
    if len(pieces) % 2 == 0:  # the last backtick closes nothing
        pieces[-2:] = ["'".join(pieces[-2:])]
    comment = ""
    for index, piece in enumerate(pieces):
        if index % 2 == 0:
            words = piece.split(" ")
            piece = " ".join(f"`{word}`" if _ACTIVE_WORD.search(word) else word for word in words)
        elif piece.strip():
            piece = f"`{piece}`"
        # Two backticks in a row would open a longer span and put the rest out of step.
        comment += " " + piece if comment.endswith("`") and piece.startswith("`") else piece
    return comment.strip()
