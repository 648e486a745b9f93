"""One own-data assignment in a course: its questions, its notebooks and its shared files."""

import json
from functools import cached_property

from betahat.course.course import Course
from betahat.course.editions import fingerprint, handout_cells, own_data_edition
from betahat.course.edits import take_in_gradebook
from betahat.course.records import Release
from betahat.course.solutions_loader import load_assignment
from betahat.course.source_notebook import CODE_STUB, with_terms
from betahat.errors import AuthorError, BetahatError, Ungradable
from betahat.files.reading import read_folder
from betahat.nbgrader_io import generate
from betahat.notebooks.parse import Notebook, parse_notebook
from betahat.repair.leftovers import DATA_FILE
from betahat.selfcheck import validatable

WORKSHEET_FILE = "worksheet.py"


class Lesson:
    def __init__(self, course: Course, name: str) -> None:
        self.course = course
        self.name = name
        self.assignment, self._modules = load_assignment(course.root, name)
        for void in course.settings.policy(name).void:
            if void in self.assignment.questions:
                self.assignment.questions[void].void = True
        self.edition = own_data_edition(course, name, self._modules)
        self.fingerprint = fingerprint(course, name, self.edition)
        self.source_name = f"{course.nbgrader.directories.source_directory}/{name}/{name}.ipynb"

    @cached_property
    def model_notebook(self) -> Notebook:
        """The instructor's notebook, model answers and all."""
        try:
            source = parse_notebook(self.course.source_notebook(self.name).read_bytes())
        except FileNotFoundError as error:
            raise AuthorError(f"{self.source_name} is missing.") from error
        except Ungradable as error:
            raise AuthorError(f"{self.source_name}: {error}") from error
        return with_terms(source, self.assignment, self.source_name)

    @cached_property
    def student_notebook(self) -> Notebook:
        release = self.course.store.releases.get(self.name)
        if release and release.fingerprint == self.fingerprint:
            return release.notebook  # which saves importing nbgrader
        model = self.model_notebook
        try:
            return generate.student_version(model, self.course.nbgrader, code_stub=CODE_STUB)
        except AuthorError as error:
            raise AuthorError(f"{self.source_name}: {error}") from error

    @cached_property
    def student_notebook_file(self) -> bytes:
        """Laid out as Jupyter saves it, so that a change shows line by line."""
        notebook = validatable(self.student_notebook)
        for cell in notebook["cells"]:
            cell["source"] = cell["source"].splitlines(keepends=True)
        return (json.dumps(notebook, indent=1, sort_keys=True, ensure_ascii=False) + "\n").encode()

    @cached_property
    def shared_files(self) -> dict[str, bytes]:
        """What every student gets beside the notebook."""
        folder = self.course.folder("source", self.name).resolve()
        ignored = [*self.course.nbgrader.ignore, "*.ipynb", DATA_FILE, WORKSHEET_FILE]
        files = read_folder(folder, ignore=ignored).files
        for name in self.assignment.files:
            try:
                files[name] = (self.course.root / "data" / name).read_bytes()
            except FileNotFoundError as error:
                raise AuthorError(
                    f"solutions/{self.name}.py hands out data/{name}, which is missing."
                ) from error
        return files

    @property
    def released(self) -> bool:
        return self.course.store.releases.text(self.name) is not None

    def require_released(self) -> None:
        if not self.released:
            raise BetahatError(
                f"{self.name} has not been released. Run `betahat release {self.name}` first."
            )

    def record(self) -> None:
        """Bring the gradebook's questions and points up to date. Marks given so far are kept."""
        course, name = self.course, self.name
        release = course.store.releases.get(name)
        if release and release.fingerprint == self.fingerprint and course.gradebook.notebooks(name):
            return
        # The gradebook drops the marks on a cell that goes, so they are recorded first.
        take_in_gradebook(course, name, sorted(course.gradebook.submitted_students(name)))
        handouts, cells = release.handouts if release else [], handout_cells(self.student_notebook)
        release = Release(
            title=self.assignment.title,
            exam=self.assignment.exam,
            notebook=self.student_notebook,
            modules=self._modules,
            fingerprint=self.fingerprint,
            handouts=handouts if handouts[-1:] == [cells] else [*handouts, cells],
            rubrics={n: [*q.rubric] for n, q in self.assignment.questions.items() if q.rubric},
        )
        generate.register(course.nbgrader, name, name, self.model_notebook, code_stub=CODE_STUB)
        course.store.releases.put(name, {"": release})
