"""The one record of how a student did. The gradebook, pages and exports all read this."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field, computed_field

Verdict = Literal[
    "correct",
    "follow_through",
    "mistake",
    "wrong",
    "unanswered",
    "malformed",
    "typed",
    "not_by_hand",
    "manual",
    "partial",  # a plain nbgrader test cell that gave part of its points
    "void",
]
# Tells a failed cell from a blank one, a repeated slip from other follow-through, a question
# that was added after the student's handout from one that is void for everyone, and a mark that
# a Hub holds back from one that is still to be given.
SubVerdict = Literal["cell_failed", "same_slip", "not_on_handout", "withheld"]
Status = Literal["graded", "missing", "needs_attention"]
NOT_GRADED_YET = "This submission has not been graded yet."


class QuestionResult(BaseModel):
    name: str
    title: str = ""  # as students read it in the prompt
    verdict: Verdict
    sub_verdict: SubVerdict | None = None
    mistake: str | None = None
    score: float | None  # None while it awaits a manual mark
    max_score: float
    message: str = ""  # plain text with `code` spans; it may quote the student
    follows: list[str] = []  # the wrong earlier answers that this one was worked from
    value: Any = None  # the student's answer as plain JSON, where it is small
    expected: Any = None  # the right value; students see it only once the instructor allows
    auto_score: float | None = None  # what the marker gave, when a person has changed `score`
    comment: str = ""  # the instructor's own words, in Markdown
    mark: int = 0  # the number of a person's latest mark on this question, which the next replaces
    lapsed: bool = False  # a person gave a score to an earlier, different answer, and none to this
    notebook: str = ""  # without ".ipynb"
    answers: list[str] = []  # the answer cells that a plain nbgrader test cell marks
    cells: list[int] = []  # where the student's work is in the autograded notebook


class StudentResult(BaseModel):
    id: str
    name: str = ""
    email: str = ""
    status: Status
    max_score: float
    notes: list[str] = []  # what was repaired or went wrong; the student sees these too
    flags: list[str] = []  # for the instructor only
    questions: list[QuestionResult] = []
    story: str = ""
    attempt: int | None = None
    content: str = Field(default="", exclude=True)  # the digest of that attempt's files
    submitted_at: datetime | None = None  # when this work first came in
    marked_late: bool = False  # by the LMS, which may give no time
    seconds_late: float = 0.0
    late_penalty: float = 0.0
    held: str = ""  # why the marks themselves may be wrong, such as an edit since they were given

    @computed_field  # type: ignore[prop-decorator]
    @property
    def score(self) -> float | None:
        """The total after any late penalty. Work that was not graded has none, never a zero."""
        if self.status != "graded":
            return None
        return round(max(0.0, self.raw_score - self.late_penalty), 6)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def awaiting_manual(self) -> list[str]:
        return [question.name for question in self.questions if question.score is None]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def final(self) -> bool:
        return not self.why_not_final()

    def why_not_final(self, *, include_unfinished: bool = False) -> str:
        """What keeps the score out of an LMS, or "" if nothing does."""
        if self.status == "missing":
            return "nothing was handed in"
        if self.status != "graded":
            ungraded = [note for note in self.notes if note.startswith(NOT_GRADED_YET)]
            return ungraded[0] if ungraded else "needs attention"
        if self.held:
            return self.held
        if self.awaiting_manual and not include_unfinished:
            return f"awaits a manual mark for {', '.join(self.awaiting_manual)}"
        return ""

    @property
    def raw_score(self) -> float:
        return sum(question.score or 0.0 for question in self.questions)
