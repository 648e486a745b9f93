"""The tables of nbgrader's gradebook, as far as we read and write them. nbgrader creates them."""

from typing import Any
from uuid import uuid4

from sqlalchemy import (
    Boolean,
    Column,
    DateTime,
    Enum,
    Float,
    Interval,
    MetaData,
    String,
    Table,
    Text,
)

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
