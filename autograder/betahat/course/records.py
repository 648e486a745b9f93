"""What the store holds. Attempts and people's decisions are logs, to which entries are only added.

Automatic results can always be made again from an attempt and the assignment.
"""

import getpass
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from betahat.results import StudentResult

Source = Literal["hub", "download", "exchange", "gradescope", "folder"]
CORRECTED = "a correction in timestamp.txt"  # an attempt's `time_source`


def account() -> str:
    """The name of whoever runs this process."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return ""


class Entry(BaseModel):
    """Anything in a log."""

    by: str = Field(default_factory=account)
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))


class Attempt(Entry):
    """One hand-in. A later entry with the same number corrects it: a mended file, or its time."""

    number: int = 0  # from 1, in the order of recording, which may not be that of handing in
    source: Source
    content: str  # digest of the files, and the name of their zip
    work: dict[str, str] = {}  # by path, a digest of what the student wrote
    notebooks: dict[str, str] = {}  # by path, which of the assignment's notebooks it is
    size: int = 0  # bytes
    notes: list[str] = []  # what was left out when it was read
    submitted_at: datetime | None = None
    time_source: str = ""
    listed_at: datetime | None = None  # the time that gives it its place, whatever is corrected
    same_work_at: datetime | None = None  # an earlier hand-in of this work, known to format 1 only
    order: int | None = None  # the LMS's own, such as Canvas's attachment number
    lms_names: dict[str, str] = {}  # by path, the file's name in the download
    marked_late: bool = False
    receipt: str = ""  # on a Hub
    key: str = ""  # the sender's, so that a request which is sent twice counts once
    secret: str = ""  # names the feedback in nbgrader's folder exchange
    draws: int = 1  # how many data sets the student had been given by then
    handout: int = 0  # the latest that there was by then
    mended: bool = False  # the instructor has changed its files
    withdrawn: bool = False  # it was put in submitted/ by mistake, and taken out ungraded
    lost: bool = False  # format 1 kept its marks, but its files had been deleted


class Selection(Entry):
    """The instructor's choice of the attempt that counts. It lapses when newer work comes in."""

    attempt: int | None  # None goes back to the assignment's rule
    known: int  # how many attempts there were


class Mark(Entry):
    """A person's mark or comment, for one answer. The latest for that answer applies."""

    number: int = 0  # from 1, among the student's marks for the assignment
    notebook: str
    question: str
    score: float | None = None  # None leaves the automatic score
    out_of: float = 0.0
    extra_credit: float = 0.0  # in points
    comment: str = ""
    reason: str = ""  # for an override
    items: list[int] | None = None  # ticked in the rubric, which then decides the score
    request: int = 0  # the student's regrade request that this answers
    reply: str = ""  # to that request
    undoes: int = 0  # the mark that this takes back, by restoring what was there before
    attempt: int
    content: str  # the digests of that attempt's files and work
    work: str
    draw: int = 0
    answer: str = ""  # digest of the answer, if the attempt had been graded

    def points(self, max_score: float) -> float | None:
        """The score, which keeps its share when the question's points change."""
        if self.score is None or self.out_of in (0, max_score):
            return self.score
        return round(self.score / self.out_of * max_score, 6)


class DueTime(Entry):
    due: datetime | None
    confirmed: bool = True  # False for one from Formgrader, until it is seen in the course's zone


class Extension(Entry):
    """A due time of the student's own, or a delay that follows the class's. Empty is none."""

    until: datetime | None = None
    days: float = 0.0  # on the course's clocks
    seconds: float = 0.0  # as nbgrader grants them


class Graded(BaseModel):
    """The automatic marks for one student's files, and what they were made from."""

    result: StudentResult
    answers: dict[str, str] = {}  # by "notebook/question", a digest of the answer
    draw: int = 0  # the data set that the work was done with
    handout: int = 0
    not_on_handout: list[str] = []
    edition: str = ""  # of the assignment, whatever betahat's version
    void: list[str] = []
    run_fingerprint: str = ""
    mark_fingerprint: str = ""
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))


class Release(BaseModel):
    """An assignment as the gradebook last recorded it."""

    title: str
    exam: bool
    notebook: dict[str, Any]  # the student's version
    modules: list[str]  # the files of solutions/ that it was built from
    fingerprint: str
    handouts: list[list[str]] = []  # the cells' ids, each time that the questions changed
    rubrics: dict[str, list[tuple[float, str]]] = {}  # by question, as the author declared them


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
    replaced_hidden: dict[int, StoredDataset] = {}  # format 1 did not keep these
    handout: int = 0  # the first that they were given


class Shown(BaseModel):
    """An attempt, as a folder in submitted/ holds it."""

    attempt: int
    content: str
    timestamp: str | None  # the text of timestamp.txt
    secret: str = ""


class Folders(BaseModel):
    """What betahat last saw in a student's folders. Anything else there is somebody's edit."""

    submitted: Shown | None = None
    incoming: Shown | None = None  # while the folder is being replaced
    kept: int = 0  # how many entries of the log are in attempts/
    autograded: Shown | None = None
    marks: str = ""  # digest of the result that autograded/ shows


class Queued(BaseModel):
    """A student whose work the Hub service has still to grade or file."""

    since: datetime
    starts: int = 0  # how often grading has begun without finishing


class Fetched(Entry):
    """A student's first fetch from the Hub."""


class Returned(Entry):
    """Held feedback was released to one student."""


class Problem(BaseModel):
    """Why the Hub service cannot grade an assignment for now."""

    message: str = ""


class Correction(BaseModel):
    """A student's details as they were typed in Formgrader. They outlast the same import."""

    fields: dict[str, str] = {}


class Removal(Entry):
    """Somebody who is not in the class. Their records are kept."""

    staff: bool = False


class Identity(BaseModel):
    """Written to the gradebook too, so that the loss or swap of either is noticed."""

    id: str
    paired: bool = False
