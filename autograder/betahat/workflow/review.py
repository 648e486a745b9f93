"""`review`: the answers that a person has to mark, what it takes to judge them, and saving."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from betahat.course.attempts import hand_in_as_of
from betahat.course.course import Course
from betahat.course.edits import take_in_gradebook
from betahat.course.final_scores import final_scores
from betahat.course.marks import StudentMarks, automatic_result
from betahat.course.mirror import mirror_gradebook
from betahat.course.records import Mark, account
from betahat.course.runs import read_run
from betahat.dates import show_time
from betahat.errors import BetahatError, Ungradable
from betahat.notebooks.parse import Notebook, grade_id, is_task, parse_notebook
from betahat.results import QuestionResult, StudentResult


@dataclass(frozen=True)
class WrittenAnswer:
    student: StudentResult
    question: QuestionResult


class Clash(BetahatError):
    """Somebody else marked the answer first, or the work is no longer there."""

    def __init__(self, message: str, other: Mark | None = None) -> None:
        super().__init__(message)
        self.other = other


def written_answers(course: Course, assignment: str, *, marked_too: bool) -> list[WrittenAnswer]:
    """With those that the grader left to a person. Question by question, like with like."""
    groups: dict[tuple[str, str], list[WrittenAnswer]] = {}
    for result in final_scores(course, assignment):
        for question in result.questions if result.status == "graded" else []:
            if question.score is None or (question.verdict == "manual" and marked_too):
                group = groups.setdefault((question.notebook, question.name), [])
                group.append(WrittenAnswer(result, question))
    return [answer for group in groups.values() for answer in group]


def prompt_and_model(course: Course, assignment: str, question: QuestionResult) -> tuple[str, str]:
    """From the source notebook, which a plain nbgrader course may no longer have."""
    path = course.folder("source", assignment) / f"{question.notebook}.ipynb"
    try:
        cells = parse_notebook(path.read_bytes())["cells"]
    except (FileNotFoundError, Ungradable):
        return "", ""
    above = ""
    for cell in cells:
        if grade_id(cell) == question.name:
            return (cell["source"], "") if is_task(cell) else (above, cell["source"])
        above = cell["source"] if cell["cell_type"] == "markdown" else ""
    return "", ""


def context(course: Course, assignment: str, answer: WrittenAnswer) -> Iterator[str]:
    """The student's story and own numbers, which their prose is about."""
    student = answer.student
    if issued := course.store.issued.get(assignment, student.id):
        graded = automatic_result(course, assignment, student.id, student.content)
        yield [*issued.replaced, issued.own][graded.draw if graded else -1].text
    yield ", ".join(
        f"{q.name}={q.value:.6g}" if isinstance(q.value, float) else f"{q.name}={q.value}"
        for q in student.questions
        if isinstance(q.value, float | str)
    )


def notebooks_of(course: Course, assignment: str, result: StudentResult) -> dict[str, Notebook]:
    """The executed notebooks that this result's questions point into, as far as they exist."""
    run = read_run(course, assignment, result.id, result.content)
    return run.notebooks if run and result.status == "graded" else {}


def text_of(course: Course, assignment: str, answer: WrittenAnswer) -> str:
    notebook = notebooks_of(course, assignment, answer.student).get(answer.question.notebook)
    if notebook is None:
        return f"(The notebook's run is lost. `betahat grade {assignment}` makes it again.)"
    cells = [notebook["cells"][at] for at in answer.question.cells]
    if any(map(is_task, cells)):  # its work may be anywhere in the notebook
        folder = course.folder("autograded", assignment, answer.student.id)
        return f"(A task. Read {folder / answer.question.notebook}.ipynb.)"
    return "\n\n".join(cell["source"] for cell in cells)


def last_mark(course: Course, assignment: str, answer: WrittenAnswer) -> Mark | None:
    """The latest for this question, which may have been for an earlier answer."""
    marks = course.store.marks.of(assignment, answer.student.id) if answer.question.mark else []
    return next((mark for mark in marks if mark.number == answer.question.mark), None)


def describe_mark(course: Course, mark: Mark) -> str:
    score = "no score" if mark.score is None else f"{mark.score:g}"
    score += f" of {mark.out_of:g}" if mark.score is not None and mark.out_of else ""
    extra = f" and {mark.extra_credit:g} extra" if mark.extra_credit else ""
    words = " ".join(f"{mark.reason} {mark.comment}".split())
    when = show_time(mark.at, course.settings.timezone)
    return f"{score}{extra}, from {mark.by or 'somebody'} on {when}" + (words and f': "{words}"')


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
    if question.verdict == "void":
        raise BetahatError(f"{question.name} does not count for {result.id}, so it takes no mark.")
    if score is not None and not 0 <= score <= question.max_score:
        raise BetahatError(f"A mark for {question.name} is from 0 to {question.max_score:g}.")
    student, cell = result.id, (question.notebook, question.name)
    changes: dict[str, Any] = {"score": score, "out_of": question.max_score, "reason": reason}
    changes |= {} if comment is None else {"comment": comment}
    take_in_gradebook(course, assignment, [student])
    with course.store.transaction():
        hand_in = hand_in_as_of(course, assignment, student, result.attempt or 0, result.content)
        if hand_in is None:
            raise Clash(f"Your mark was not saved: that work of {student} is no longer there.")
        graded = automatic_result(course, assignment, student, hand_in.content)
        marks = StudentMarks(course, assignment, student, hand_in, graded)
        given = marks.given(*cell)
        if given and given[-1].number != question.mark:
            raise Clash(
                f"Your mark was not saved: {question.name} of {student} has meanwhile been given "
                f"{describe_mark(course, given[-1])}.",
                given[-1],
            )
        mark = marks.add(*cell, by=by or account(), **changes)
    if to_gradebook:
        mirror_gradebook(course, assignment, [student])
    return mark
