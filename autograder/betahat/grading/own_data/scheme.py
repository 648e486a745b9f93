"""How an assignment with own data is run and marked."""

import textwrap
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from betahat import __version__
from betahat.course.issued_data import as_dataset, issued_variant
from betahat.course.lesson import DATA_FILE, Lesson
from betahat.course.source_notebook import SETUP
from betahat.files.writing import digest
from betahat.grading.own_data.runs import Runs
from betahat.grading.preload import installed_imports
from betahat.grading.scheme import OURS, Marks, Run, is_ours, run_notes
from betahat.marking.classmates import ClassIndex
from betahat.marking.evidence import Evidence
from betahat.marking.sheet import mark_sheet
from betahat.notebooks.parse import Notebook, grade_id, is_locked
from betahat.notebooks.reference import Reference
from betahat.notebooks.sanitize import sanitize
from betahat.questions.key import Key
from betahat.questions.variants import Variant
from betahat.repair.find import find_notebooks
from betahat.repair.notebook import repair
from betahat.results import QuestionResult
from betahat.runner import CellResult, Runner

ALWAYS_PRELOADED = ("betahat.grading.own_data.observer", "matplotlib.pyplot", "pandas")
PAGE_COLUMNS = 80  # Formgrader's grading page breaks no line of an output


class OwnDataScheme:
    def __init__(self, lesson: Lesson, variant_of: Callable[[str], Variant] | None = None) -> None:
        """`variant_of` stands in for the issued data in a rehearsal."""
        self._lesson = lesson
        self._assignment = lesson.assignment
        self._variant_of = variant_of or (lambda student: issued_variant(lesson, student))
        self._reference = Reference(
            lesson.student_notebook, lesson.name, answers_are_variables=True
        )
        self._released = {grade_id(cell): cell for cell in lesson.student_notebook["cells"]}
        self._class_index: ClassIndex | None = None
        self._indexing = threading.Lock()
        code = [(n, c["source"]) for n, c in self._released.items() if c["cell_type"] == "code"]
        questions = [
            (q.name, q.written, q.kind.recipe(), q.by_hand, q.must_move)
            for q in self._assignment.questions.values()
        ]
        fits = self._assignment.library_fits
        self._run_facts = digest(lesson.shared_files, code, questions, fits, __version__)

    @property
    def max_score(self) -> float:
        return self._assignment.max_score

    @property
    def preload(self) -> Sequence[str]:
        return imports_of(self._lesson)

    def run_fingerprint(self, student: str) -> str:
        issued = self._lesson.course.store.issued.text(self._lesson.name, student)
        return digest({}, self._run_facts, issued)

    def mark_fingerprint(self, student: str) -> str:
        return self._lesson.fingerprint

    def run(
        self,
        student: str,
        files: Mapping[str, bytes],
        runner: Runner,
        *,
        every_example: bool = False,
    ) -> Run:
        name = self._lesson.name
        key, hidden_key = self._keys(student)
        found = find_notebooks(files, [self._reference])[name]
        repaired = repair(found.notebook, self._reference)
        home = PurePosixPath(found.path).parent
        beside = {
            str(path.relative_to(home)): files[str(path)]
            for path in map(PurePosixPath, files)
            if path.is_relative_to(home) and path.suffix != ".ipynb"
        }
        seed = int(digest({DATA_FILE: key.dataset.csv}, student)[:8], 16)
        beside |= self._lesson.shared_files
        trial = Runs(repaired, beside, key, hidden_key, runner, seed, every_example)
        evidence = trial.evidence()
        cells = repaired.notebook["cells"]
        for question in self._assignment.questions.values():
            if question.written:
                text = " ".join(cells[at]["source"] for at in repaired.answers[question.name].cells)
                stub = self._released[question.name]["source"]
                evidence.answers[question.name].written = bool(text.replace(stub, "").strip())
        for count, (at, result) in enumerate(trial.results.items(), start=1):
            if cells[at]["cell_type"] == "code":
                cells[at].update(outputs=result.outputs or _error(result), execution_count=count)
        notes = [*found.notes, *repaired.notes, *run_notes(cells, trial.results)]
        if trial.rescued:
            notes.append(trial.rescue_note)
        notebook = sanitize(repaired.notebook, self._reference)
        for cell in notebook["cells"]:
            if grade_id(cell) == SETUP:  # whoever marks the written answers needs the story
                cell["outputs"] = [_our_output("text/markdown", key.dataset.text)]
                cell["outputs"] += [
                    _our_output("text/plain", textwrap.fill(f"[note] {note}", PAGE_COLUMNS))
                    for note in notes
                ]
        return Run(evidence.model_dump(), {name: notebook}, notes, {DATA_FILE: key.dataset.csv})

    def mark(self, student: str, evidence: Mapping[str, Any]) -> Marks:
        key, hidden_key = self._keys(student)
        sheet = mark_sheet(key, Evidence.model_validate(evidence), hidden_key)
        for question in sheet.questions:
            question.notebook = self._lesson.name
        copied = (
            self._classmates().flags(student, sheet.stray_numbers) if sheet.stray_numbers else []
        )
        return Marks(sheet.questions, [*copied, *sheet.flags], key.dataset.story)

    def annotate(self, notebooks: Mapping[str, Notebook], marks: Marks) -> None:
        results = {question.name: question for question in marks.questions}
        for cell in notebooks[self._lesson.name]["cells"]:
            if (released := self._released.get(grade_id(cell))) is None:
                continue
            cell["metadata"]["nbgrader"] = released["metadata"]["nbgrader"]
            if is_locked(released):
                cell["source"] = released["source"]  # its points or tolerance may have changed
            elif cell["cell_type"] == "code" and (result := results.get(grade_id(cell))):
                theirs = [out for out in cell["outputs"] if not is_ours(out)]
                cell["outputs"] = [*theirs, _our_output("text/plain", _verdict_line(result))]

    def _keys(self, student: str) -> tuple[Key, Key]:
        variant = self._variant_of(student)
        return Key(self._assignment, variant.own), Key(self._assignment, variant.hidden)

    def _classmates(self) -> ClassIndex:
        shelf, name = self._lesson.course.store.issued, self._lesson.name
        with self._indexing:
            if self._class_index is None or self._class_index.size != shelf.count(name):
                self._class_index = ClassIndex(
                    (student, Key(self._assignment, as_dataset(issued.own), partial=True).right)
                    for student in shelf.students(name)
                    if (issued := shelf.get(name, student))
                )
            return self._class_index


def imports_of(lesson: Lesson) -> list[str]:
    cells = lesson.model_notebook["cells"]
    code = [cell["source"] for cell in cells if cell["cell_type"] == "code"]
    return [*ALWAYS_PRELOADED, *installed_imports(code, lesson.shared_files)]


def _verdict_line(result: QuestionResult) -> str:
    """With the student's number, which their cell seldom prints and a written answer may cite."""
    verdict = result.verdict.replace("_", " ")
    value = f"{result.name} = {result.value:.6g}" if isinstance(result.value, float) else ""
    line = f"[{verdict}: {result.score:g} of {result.max_score:g}] {value}".strip()
    return "\n".join([line, *textwrap.wrap(result.message, PAGE_COLUMNS)])


def _our_output(mime_type: str, text: str) -> dict[str, Any]:
    return {"output_type": "display_data", "data": {mime_type: text}, "metadata": {OURS: True}}


def _error(result: CellResult) -> list[dict[str, Any]]:
    """The lesson's own cells keep no outputs, but a failure should show."""
    name, _, value = (result.error or "").partition(": ")
    error = {"output_type": "error", "ename": name, "evalue": value, "traceback": [result.error]}
    return [error] if result.error else []
