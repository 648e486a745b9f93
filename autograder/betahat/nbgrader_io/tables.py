"""The tables of nbgrader's gradebook, as far as we use them, and one assignment's rows in them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any
from uuid import uuid4

from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    Connection,
    DateTime,
    Enum,
    Float,
    Interval,
    MetaData,
    Row,
    String,
    Table,
    Text,
    bindparam,
    select,
)

from betahat.errors import BetahatError
from betahat.nbgrader_io.records import CellKey

metadata = MetaData()


def new_id() -> str:
    return uuid4().hex


def _table(name: str, /, *text_columns: str, **typed_columns: Any) -> Table:
    columns: list[Column[Any]] = [Column("id", String, primary_key=True)]
    columns += [Column(column, String) for column in text_columns]
    columns += [Column(column, kind) for column, kind in typed_columns.items()]
    return Table(name, metadata, *columns)


_GRADE_CELL_TYPE = Enum("code", "markdown", name="grade_cell_type")

course = _table("course")
student = _table("student", "first_name", "last_name", "email", "lms_user_id")
assignment = _table("assignment", "name", "course_id", duedate=DateTime)
notebook = _table("notebook", "name", "assignment_id", "kernelspec")
base_cell = _table("base_cell", "name", "notebook_id", "type")
grade_cells = _table("grade_cells", max_score=Float, cell_type=_GRADE_CELL_TYPE)
task_cells = _table("task_cells", max_score=Float, cell_type=_GRADE_CELL_TYPE)
solution_cells = _table("solution_cells")
source_cell = _table(
    "source_cell",
    "name",
    "notebook_id",
    "source",
    "checksum",
    locked=Boolean,
    cell_type=Enum("code", "markdown", name="source_cell_type"),
)
submitted_assignment = _table(
    "submitted_assignment", "assignment_id", "student_id", timestamp=DateTime, extension=Interval
)
# From here on, `assignment_id` names a submitted assignment. In `grade` and `comment`,
# `notebook_id` names a submitted notebook.
submitted_notebook = _table(
    "submitted_notebook",
    "assignment_id",
    "notebook_id",
    flagged=Boolean,
    late_submission_penalty=Float,
)
grade = _table(
    "grade",
    "notebook_id",
    "cell_id",
    auto_score=Float,
    manual_score=Float,
    extra_credit=Float,
    needs_manual_grade=Boolean,
)
comment = _table("comment", "notebook_id", "cell_id", "auto_comment", "manual_comment")

# betahat's one table: what it last saw in the others. Being in the same database, it changes in
# the same transaction as they do, and is restored with them.
seen = Table(
    "betahat_seen", MetaData(), Column("id", String, primary_key=True), Column("body", Text)
)

# By `base_cell.type`: the table with the rest of that cell.
CELL_TABLES = {"GradeCell": grade_cells, "SolutionCell": solution_cells, "TaskCell": task_cells}
# The types of cell that have a row in this table for every submission.
ROWS_FOR = {grade: ("GradeCell", "TaskCell"), comment: ("SolutionCell", "TaskCell")}

Values = dict[str, Any]
_BLANK: dict[Table, Values] = {
    grade: {"auto_score": None, "needs_manual_grade": True},
    comment: {"auto_comment": None},
}


def insert_rows(connection: Connection, table: Table, rows: Sequence[Values]) -> None:
    if rows:
        connection.execute(table.insert(), rows)


def update_rows(connection: Connection, table: Table, changes: Mapping[str, Values]) -> None:
    """Change rows by id. All must set the same columns."""
    if changes:
        rows = [{"row_id": row_id, **values} for row_id, values in changes.items()]
        connection.execute(table.update().where(table.c.id == bindparam("row_id")), rows)


def find_assignment(connection: Connection, name: str) -> Row[Any] | None:
    table = assignment
    return connection.execute(select(table).where(table.c.name == name)).first()


def ensure_assignment(connection: Connection, name: str, course_id: str) -> str:
    if found := find_assignment(connection, name):
        return found.id
    known = connection.scalars(select(course.c.id)).all()
    if course_id not in known:
        insert_rows(connection, course, [{"id": course_id}])
    row = {"id": new_id(), "name": name, "course_id": course_id}
    insert_rows(connection, assignment, [row])
    return row["id"]


class AssignmentRows:
    """An assignment that is not in the gradebook reads as empty, and refuses to be written."""

    def __init__(self, connection: Connection, name: str) -> None:
        self._connection, self._name = connection, name
        found = find_assignment(connection, name)
        self._id = found.id if found else None
        notebooks = self._select(notebook, assignment_id=[self._id] if found else [])
        self.notebook_names: dict[str, str] = {row.id: row.name for row in notebooks}
        cells = self._select(base_cell, notebook_id=self.notebook_names)
        self.cell_ids: dict[Table, dict[CellKey, str]] = {
            table: {
                (self.notebook_names[cell.notebook_id], cell.name): cell.id
                for cell in cells
                if cell.type in types
            }
            for table, types in ROWS_FOR.items()
        }

    def submissions(self, students: Collection[str] | None = None) -> dict[str, Row[Any]]:
        rows = self._select(
            submitted_assignment,
            assignment_id=[self._id] if self._id else [],
            student_id=students,
        )
        return {row.student_id: row for row in rows}

    def notebooks(self, submissions: Mapping[str, Row[Any]]) -> dict[tuple[str, str], Row[Any]]:
        """The submitted notebooks, by student and notebook name."""
        owners = {row.id: id for id, row in submissions.items()}
        rows = self._select(
            submitted_notebook, notebook_id=self.notebook_names, assignment_id=owners
        )
        return {(owners[r.assignment_id], self.notebook_names[r.notebook_id]): r for r in rows}

    def cell_filter(self, table: Table, notebooks: Iterable[Row[Any]]) -> ColumnElement[bool]:
        """Grades or comments in these submitted notebooks. nbgrader's index needs both columns."""
        in_assignment = table.c.cell_id.in_(list(self.cell_ids[table].values()))
        return in_assignment & table.c.notebook_id.in_([row.id for row in notebooks])

    def add_submissions(self, students: Collection[str]) -> dict[str, Row[Any]]:
        """Create what is missing of these students, their submissions and their notebooks."""
        if self._id is None:
            raise BetahatError(f"The gradebook has no assignment {self._name!r}. Release it first.")
        known = {row.id for row in self._select(student, id=students)}
        insert_rows(self._connection, student, [{"id": s} for s in set(students) - known])
        new_submissions = [
            {"id": new_id(), "assignment_id": self._id, "student_id": id}
            for id in set(students) - self.submissions(students).keys()
        ]
        insert_rows(self._connection, submitted_assignment, new_submissions)
        submissions = self.submissions(students)
        present = self.notebooks(submissions)
        new_notebooks = [
            {"id": new_id(), "assignment_id": row.id, "notebook_id": key, "flagged": False}
            for id, row in submissions.items()
            for key, name in self.notebook_names.items()
            if (id, name) not in present
        ]
        insert_rows(self._connection, submitted_notebook, new_notebooks)
        return submissions

    def fill(
        self,
        table: Table,
        notebooks: Mapping[tuple[str, str], Row[Any]],
        values: Mapping[tuple[str, str, str], Values] | None = None,
    ) -> None:
        """Give these notebooks all their grade or comment rows.

        `values`, by student, notebook and grade_id, replace the automatic columns; a cell
        that they leave out is blanked. Without `values`, existing rows stay as they are.
        """
        query = select(table).where(self.cell_filter(table, notebooks.values()))
        existing = {(r.notebook_id, r.cell_id): r._mapping for r in self._connection.execute(query)}
        new, changes = [], {}
        for (id, name), home_row in notebooks.items():
            for (home, grade_id), cell_id in self.cell_ids[table].items():
                if home != name:
                    continue
                wanted = (values or {}).get((id, name, grade_id), _BLANK[table])
                row = existing.get((home_row.id, cell_id))
                if row is None:
                    keys = {"id": new_id(), "notebook_id": home_row.id, "cell_id": cell_id}
                    new.append(keys | wanted)
                elif values is not None:
                    if row.get("manual_score") is not None:
                        wanted = wanted | {"needs_manual_grade": False}
                    changes[row["id"]] = wanted
        insert_rows(self._connection, table, new)
        update_rows(self._connection, table, changes)

    def complete(self, students: Collection[str]) -> dict[tuple[str, str], Row[Any]]:
        """Create every missing row of these students' submissions, and return their notebooks."""
        notebooks = self.notebooks(self.add_submissions(students))
        for table in ROWS_FOR:
            self.fill(table, notebooks)
        return notebooks

    def _select(self, table: Table, **among: Collection[Any] | None) -> Sequence[Row[Any]]:
        tests = [table.c[name].in_(list(v)) for name, v in among.items() if v is not None]
        return self._connection.execute(select(table).where(*tests)).all()
