"""Saves and undoes people's marks, and refuses one that would replace another unseen."""

from collections.abc import Mapping, Sequence
from typing import Any

from betahat.course.attempts import hand_in_as_of
from betahat.course.course import Course
from betahat.course.edits import take_in_gradebook
from betahat.course.marks import StudentMarks, automatic_result
from betahat.course.mirror import mirror_gradebook
from betahat.course.records import Mark, account
from betahat.course.runs import read_run
from betahat.dates import show_time
from betahat.errors import BetahatError
from betahat.notebooks.parse import Notebook
from betahat.results import QuestionResult, StudentResult

_UNMARKED = {
    name: Mark.model_fields[name].default
    for name in ("score", "out_of", "extra_credit", "comment", "reason", "items")
}


class Clash(BetahatError):
    """Somebody else marked the answer first, or the work is no longer there."""

    def __init__(self, message: str, other: Mark | None = None) -> None:
        super().__init__(message)
        self.other = other


def notebooks_of(course: Course, assignment: str, result: StudentResult) -> dict[str, Notebook]:
    """The executed notebooks that this result's questions point into, as far as they exist."""
    run = read_run(course, assignment, result.id, result.content)
    return run.notebooks if run and result.status == "graded" else {}


def describe_mark(course: Course, mark: Mark) -> str:
    score = "no score" if mark.score is None else f"{mark.score:g}"
    score += f" of {mark.out_of:g}" if mark.score is not None and mark.out_of else ""
    extra = f" and {mark.extra_credit:g} extra" if mark.extra_credit else ""
    extra += ", after an undo" if mark.undoes else ""
    words = " ".join(f"{mark.reason} {mark.comment} {mark.reply}".split())
    when = show_time(mark.at, course.settings.timezone)
    return f"{score}{extra}, from {mark.by or 'somebody'} on {when}" + (words and f': "{words}"')


def not_undone(marks: Sequence[Mark]) -> list[Mark]:
    """Without those that were undone, and without the entries that undid them."""
    undone = {mark.undoes for mark in marks}
    return [mark for mark in marks if not mark.undoes and mark.number not in undone]


def marks_on(course: Course, assignment: str, result: StudentResult) -> StudentMarks:
    """The student's marks, as they bear on the work that `result` is for."""
    return _marks_at(course, assignment, result.id, result.attempt or 0, result.content)


def save_mark(
    course: Course,
    assignment: str,
    result: StudentResult,
    question: QuestionResult,
    score: float | None,
    comment: str | None = None,
    *,
    reason: str = "",
    by: str = "",
    to_gradebook: bool = True,
) -> Mark:
    """Mark the answer as the marker read it in `result`. A comment of None keeps the one there.

    The mark replaces number `question.mark`. If another has been given since, `Clash` is raised.
    Without `to_gradebook`, Formgrader shows it only after the next `mirror_gradebook`.
    """
    changes = plain_score(question, score) | {"reason": reason}
    changes |= {} if comment is None else {"comment": comment}
    mark = add_mark(course, assignment, result, question, changes, by)
    if to_gradebook:
        mirror_gradebook(course, assignment, [result.id])
    return mark


def plain_score(question: QuestionResult, score: float | None) -> dict[str, Any]:
    """The fields of a mark that is a number."""
    if question.verdict != "void" and score is not None and not 0 <= score <= question.max_score:
        raise BetahatError(f"A mark for {question.name} is from 0 to {question.max_score:g}.")
    return {"score": score, "out_of": question.max_score, "reason": ""}


def add_mark(
    course: Course,
    assignment: str,
    result: StudentResult,
    question: QuestionResult,
    changes: Mapping[str, Any],
    by: str = "",
) -> Mark:
    """Record a mark with these fields changed, unless it clashes. The gradebook is not written."""
    if question.verdict == "void":
        raise BetahatError(f"{question.name} does not count for {result.id}, so it takes no mark.")
    cell = (question.notebook, question.name)
    take_in_gradebook(course, assignment, [result.id])
    with course.store.transaction():
        marks = marks_on(course, assignment, result)
        given = marks.given(*cell)
        if given and given[-1].number != question.mark:
            raise Clash(
                f"Your mark was not saved: {question.name} of {result.id} has meanwhile been given "
                f"{describe_mark(course, given[-1])}.",
                given[-1],
            )
        return marks.add(*cell, by=by or account(), **changes)


def undo_mark(course: Course, assignment: str, student: str, number: int, by: str = "") -> Mark:
    """Take back one's own latest mark on an answer, by adding one that restores the one before.

    Returns the mark that was taken back. Undoing it again does nothing.
    """
    by = by or account()
    take_in_gradebook(course, assignment, [student])
    with course.store.transaction():
        everything = course.store.marks.of(assignment, student)
        mark = next((m for m in everything if m.number == number and not m.undoes), None)
        if mark is None or mark.by != by:
            raise Clash("Nothing was undone: that mark is not yours.")
        marks = _marks_at(course, assignment, student, mark.attempt, mark.content)
        *earlier, latest = not_undone(marks.given(mark.notebook, mark.question)) or [mark]
        if any(other.undoes == number for other in everything):
            return mark
        if latest != mark:
            given = describe_mark(course, latest)
            raise Clash(f"Nothing was undone: the answer has since been given {given}.", latest)
        before = next(filter(marks.is_for_this, reversed(earlier)), None)
        restored = before.model_dump(include=set(_UNMARKED)) if before else _UNMARKED
        marks.add(mark.notebook, mark.question, by=by, undoes=number, **restored)
    return mark


def _marks_at(
    course: Course, assignment: str, student: str, attempt: int, content: str
) -> StudentMarks:
    hand_in = hand_in_as_of(course, assignment, student, attempt, content)
    if hand_in is None:
        raise Clash("Your mark was not saved: that work is no longer there.")
    graded = automatic_result(course, assignment, student, hand_in.content)
    return StudentMarks(course, assignment, student, hand_in, graded)
