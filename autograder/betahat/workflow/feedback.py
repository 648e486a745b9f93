"""`feedback`: one page for each student who handed something in, and releasing it on a Hub."""

from collections.abc import Sequence
from pathlib import Path

from betahat.course.attempts import hand_ins
from betahat.course.course import Course
from betahat.course.final_scores import final_scores, students_with_work, title_of
from betahat.course.mirror import mirror, receipt_files
from betahat.course.records import Returned, account
from betahat.errors import BetahatError
from betahat.files.writing import write_file, write_files
from betahat.grading.scheme import is_ours
from betahat.notebooks.parse import parse_notebook
from betahat.reports.feedback import feedback_page
from betahat.results import StudentResult
from betahat.workflow import Progress, silent
from betahat.workflow.review import notebooks_of


class FeedbackWriter:
    def __init__(self, course: Course, assignment: str) -> None:
        self._course, self._name = course, assignment
        self._title = title_of(course, assignment)
        self._show_answers = course.settings.policy(assignment).show_answers
        self._released = None
        if not course.has_own_data(assignment):  # only a plain assignment has hidden tests
            paths = course.folder("release", assignment).glob("*.ipynb")
            self._released = {p.stem: parse_notebook(p.read_bytes()) for p in paths} or None

    def page(self, result: StudentResult) -> str:
        notebooks = notebooks_of(self._course, self._name, result)
        if result.submitted_at:
            local = result.submitted_at.astimezone(self._course.settings.timezone)
            result = result.model_copy(update={"submitted_at": local})
        for cell in (cell for notebook in notebooks.values() for cell in notebook["cells"]):
            if "outputs" in cell:
                cell["outputs"] = [output for output in cell["outputs"] if not is_ours(output)]
        return feedback_page(
            result,
            notebooks,
            title=self._title,
            show_answers=self._show_answers,
            released=self._released,
        )

    def write(self, result: StudentResult) -> Path:
        folder = self._course.folder("feedback", self._name, result.id)
        page = self.page(result).encode()
        # nbgrader's exchange and Formgrader look for a page named after each notebook.
        names = {self._name, *(question.notebook for question in result.questions)}
        for name in names:
            write_file(folder / f"{name}.html", page)
        for hand_in in hand_ins(self._course, self._name, result.id):
            if hand_in.number == result.attempt:
                write_files(folder, receipt_files(hand_in.attempt))
        return folder / f"{self._name}.html"


def write_feedback(
    course: Course,
    assignment: str,
    students: Sequence[str] | None = None,
    progress: Progress = silent,
) -> dict[str, Path]:
    writer = FeedbackWriter(course, assignment)
    total = len(students or students_with_work(course, assignment))
    mirror(course, assignment, students)  # so that Formgrader shows the same as the pages
    pages = {}
    for result in final_scores(course, assignment, students):
        if result.status != "missing":
            pages[result.id] = writer.write(result)
            progress(len(pages), total)
    return pages


def release_feedback(
    course: Course, assignment: str, student: str | None = None, *, undo: bool = False, by: str = ""
) -> None:
    """Let the class, or one student, fetch feedback that a Hub was holding; or hold it again."""
    if student is None:
        with course.locked(assignment):
            course.change_settings({"feedback_released": not undo}, assignment)
    elif undo:
        course.store.returned.remove(assignment, student)
    elif any(attempt.receipt for attempt in course.store.attempts.of(assignment, student)):
        course.store.returned.put(assignment, {student: Returned(by=by or account())})
    else:
        raise BetahatError(
            f"{student} did not submit {assignment} on the Hub, so cannot fetch feedback."
        )
