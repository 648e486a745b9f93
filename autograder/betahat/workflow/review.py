"""`review`: the answers that a person has to mark, with what it takes to judge them."""

from collections.abc import Iterator
from dataclasses import dataclass

from betahat.course.course import Course
from betahat.course.final_scores import final_scores, record_lateness
from betahat.errors import Ungradable
from betahat.grading.grader import read_autograded, stale_mark_flag
from betahat.notebooks.parse import grade_id, is_task, parse_notebook
from betahat.results import QuestionResult, StudentResult
from betahat.workflow.adjust import confirm_mark


@dataclass(frozen=True)
class WrittenAnswer:
    student: StudentResult
    question: QuestionResult


def written_answers(course: Course, assignment: str, *, marked_too: bool) -> list[WrittenAnswer]:
    """Question by question, so that like is compared with like."""
    groups: dict[tuple[str, str], list[WrittenAnswer]] = {}
    for result in final_scores(course, assignment):
        for question in result.questions if result.status == "graded" else []:
            changed = stale_mark_flag(question.name) in result.flags
            again = question.verdict == "manual" and (marked_too or changed)
            if question.score is None or again or (changed and question.verdict == "unanswered"):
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
    if issued := course.store.issued.get(assignment, answer.student.id):
        yield issued.own.text
    yield ", ".join(
        f"{q.name}={q.value:.6g}" if isinstance(q.value, float) else f"{q.name}={q.value}"
        for q in answer.student.questions
        if isinstance(q.value, float | str)
    )


def text_of(course: Course, assignment: str, answer: WrittenAnswer) -> str:
    notebook = read_autograded(course, assignment, answer.student).get(answer.question.notebook)
    if notebook is None:
        return f"(Not in autograded/. `betahat grade {assignment} --force` puts it back.)"
    cells = [notebook["cells"][at] for at in answer.question.cells]
    if any(map(is_task, cells)):  # its work may be anywhere in the notebook
        folder = course.folder("autograded", assignment, answer.student.id)
        return f"(A task. Read {folder / answer.question.notebook}.ipynb.)"
    return "\n\n".join(cell["source"] for cell in cells)


def save_mark(
    course: Course, assignment: str, answer: WrittenAnswer, score: float, comment: str
) -> None:
    """As Formgrader would. With no new comment, the one already there stays."""
    student, cell = answer.student.id, (answer.question.notebook, answer.question.name)
    with course.locked(assignment):
        before = course.gradebook.submissions(assignment, [student])[student].cells.get(cell)
        kept = before.manual_comment if before else None
        course.gradebook.set_manual_mark(assignment, student, *cell, score, comment or kept)
        confirm_mark(course, assignment, student, answer.question.name)
        record_lateness(course, assignment, [student])
