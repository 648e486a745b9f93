"""What betahat stores about a course, beyond nbgrader's gradebook."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel

from betahat.results import StudentResult


class Release(BaseModel):
    """An assignment as the gradebook last recorded it."""

    title: str
    exam: bool
    notebook: dict[str, Any]  # the student's version
    modules: list[str]  # the files of solutions/ that it was built from
    fingerprint: str


class Offer(BaseModel):
    """Whether students on a Hub may have the assignment. Generating it is not enough."""

    offered: bool = True


class StoredDataset(BaseModel):
    columns: dict[str, list[Any]]
    story: str
    text: str
    given: dict[str, Any]
    truth: dict[str, Any]
    real: bool


class Issued(BaseModel):
    """A student's data. This is the record: NumPy does not promise to draw it again."""

    own: StoredDataset
    hidden: StoredDataset
    replaced: list[StoredDataset] = []  # what the student had before each redraw


class Received(BaseModel):
    """What was last put in submitted/ for a student. Anything else there was put in by hand."""

    content: str = ""  # digest of the files


class Graded(BaseModel):
    """The automatic marks for one submission, and what they were made from."""

    result: StudentResult
    content: str = ""  # digest of the files
    work: str = ""  # digest of what the student wrote, whatever was re-saved or run again
    first_submitted_at: datetime | None = None  # when this same work first came in
    run_fingerprint: str = ""
    mark_fingerprint: str = ""
    lasting_flags: list[str] = []  # flags that marking again would not find by itself


class StoredEvidence(BaseModel):
    evidence: dict[str, Any]


class Extension(BaseModel):
    """Either a new due time, or a number of days that follows the class's due time."""

    until: datetime | None = None
    days: float = 0.0


class Override(BaseModel):
    score: float
    reason: str


class Adjustments(BaseModel):
    extension: Extension | None = None
    overrides: dict[str, Override] = {}  # by "notebook/question"
    parked: dict[str, float] = {}  # manual marks for void questions, kept in case they come back
