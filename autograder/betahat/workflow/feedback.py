"""`feedback`: one page for each student who handed something in."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from betahat.course.course import Course
from betahat.course.final_scores import final_scores, title_of
from betahat.course.submissions import SECRET_FILE, TIMESTAMP_FILE
from betahat.files.writing import write_file, write_files
from betahat.grading.grader import read_autograded
from betahat.grading.scheme import is_ours
from betahat.nbgrader_io.config import CourseStep
from betahat.notebooks.parse import Notebook, parse_notebook
from betahat.reports.feedback import feedback_page
from betahat.results import StudentResult
from betahat.workflow import Progress, silent


class FeedbackWriter:
    def __init__(self, course: Course, assignment: str) -> None:
        self._course, self._name = course, assignment
        self._title = title_of(course, assignment)
        self._show_answers = course.settings.policy(assignment).show_answers
        self._released = None
        if not course.has_own_data(assignment):  # only a plain assignment has hidden tests
            paths = course.folder("release", assignment).glob("*.ipynb")
            self._released = {p.stem: parse_notebook(p.read_bytes()) for p in paths} or None

    def page(self, result: StudentResult, notebooks: Mapping[str, Notebook] | None = None) -> str:
        """From the notebooks in autograded/, unless others are given."""
        if notebooks is None:
            notebooks = read_autograded(self._course, self._name, result)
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
        # Work that could not be graded has nothing in autograded/, but its page must get there.
        step: CourseStep = "autograded" if result.status == "graded" else "submitted"
        work = self._course.folder(step, self._name, result.id)
        receipt = [work / TIMESTAMP_FILE, work / SECRET_FILE]
        write_files(folder, {path.name: path.read_bytes() for path in receipt if path.exists()})
        return folder / f"{self._name}.html"


def write_feedback(
    course: Course,
    assignment: str,
    students: Sequence[str] | None = None,
    progress: Progress = silent,
) -> dict[str, Path]:
    writer = FeedbackWriter(course, assignment)
    total = len(students or course.store.graded.students(assignment))
    pages = {}
    for result in final_scores(course, assignment, students):
        if result.status != "missing":
            pages[result.id] = writer.write(result)
            progress(len(pages), total)
    return pages
