"""What goes into the gradebook and what comes out. Times are aware and in UTC."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from betahat.results import QuestionResult

CellKey = tuple[str, str]  # notebook name, grade_id


@dataclass(frozen=True)
class Student:
    id: str
    first_name: str | None = None
    last_name: str | None = None
    email: str | None = None
    lms_user_id: str | None = None


@dataclass(frozen=True)
class SubmissionMarks:
    student: str
    timestamp: datetime | None
    questions: Sequence[QuestionResult]
    flagged: bool = False


@dataclass(slots=True)
class CellMark:
    auto_score: float | None = None
    manual_score: float | None = None
    extra_credit: float | None = None
    manual_comment: str | None = None
    grade_row: str = field(default="", compare=False)  # the ids of its rows, where it has them
    comment_row: str = field(default="", compare=False)


@dataclass
class GradebookSubmission:
    timestamp: datetime | None
    extension: timedelta | None
    id: str = ""
    late_penalty: float = 0.0  # summed over the notebooks
    cells: dict[CellKey, CellMark] = field(default_factory=dict)


@dataclass(frozen=True)
class Lateness:
    extension: timedelta | None = None
    penalties: Mapping[str, float] = field(default_factory=dict)  # by notebook


@dataclass(frozen=True)
class MasterCell:
    """The gradebook's copy of a cell: solutions cleared, hidden tests still there."""

    cell_type: str
    source: str
    checksum: str | None
    locked: bool
    kinds: frozenset[str]  # of "GradeCell", "SolutionCell" and "TaskCell"
    points: float | None


@dataclass(frozen=True)
class MasterNotebook:
    kernelspec: Mapping[str, Any]
    cells: Mapping[str, MasterCell]  # by grade_id
