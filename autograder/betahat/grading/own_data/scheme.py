"""How an assignment with own data is run and marked."""

import textwrap
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from pydantic import BaseModel

from betahat import __version__
from betahat.answers.display import value_text
from betahat.course.issued_data import as_dataset, issued_variant
from betahat.course.lesson import DATA_FILE, WORKSHEET_FILE, Lesson
from betahat.course.source_notebook import SETUP
from betahat.files.writing import digest
from betahat.grading.own_data.replays import NotebookReplays, model_code
from betahat.grading.own_data.run_plan import PRELUDE, RunPlan, Work
from betahat.grading.preload import installed_imports
from betahat.grading.scheme import OURS, Marks, Run, StaleEvidence, is_ours, run_notes
from betahat.marking.classmates import ClassIndex
from betahat.marking.evidence import Evidence
from betahat.marking.sheet import MarkedSheet, mark_sheet
from betahat.notebooks.headings import split_heading
from betahat.notebooks.notes import listing
from betahat.notebooks.parse import Notebook, grade_id, is_locked
from betahat.notebooks.reference import Reference
from betahat.notebooks.sanitize import sanitize
from betahat.questions.key import Key
from betahat.questions.variants import Variant
from betahat.repair.find import find_notebooks
from betahat.repair.notebook import repair
from betahat.results import QuestionResult
from betahat.runner import Cell, CellResult, Job, Runner
from betahat.selfcheck import grading_worksheet_file

ALWAYS_PRELOADED = ("betahat.grading.own_data.observer", "betahat.grading.own_data.replayer")
_GRADING = {"NBGRADER_EXECUTION": "autograde"}
PAGE_COLUMNS = 80  # Formgrader's grading page breaks no line of an output

Execute = Callable[[Key, str, Sequence[Cell]], list[CellResult]]


class StoredRuns(BaseModel):
    """A replay is kept under a digest of all that went into it, right values included. So after
    an edit to the assignment, a notebook runs again only if marking now asks for another."""

    evidence: Evidence
    work: Work
    replays: dict[str, list[Any]] = {}


class OwnDataScheme:
    def __init__(self, lesson: Lesson, variant_of: Callable[[str], Variant] | None = None) -> None:
        """`variant_of` stands in for the issued data when `verify` runs."""
        self._lesson = lesson
        self._assignment = lesson.assignment
        self._variant_of = variant_of or (lambda student: issued_variant(lesson, student))
        self._reference = Reference(
            lesson.student_notebook, lesson.name, answers_are_variables=True
        )
        self._released = {grade_id(cell): cell for cell in lesson.student_notebook["cells"]}
        self._class_index: ClassIndex | None = None
        self._indexing = threading.Lock()
        self._model_code = cache(self._find_model_code)
        code = [(n, c["source"]) for n, c in self._released.items() if c["cell_type"] == "code"]
        asked = [(q.name, q.written, q.kind.recipe()) for q in self._assignment.questions.values()]
        self._run_facts = digest(lesson.shared_files, code, asked, __version__)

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
        beside = found.beside(files) | self._lesson.shared_files
        repaired = repair(found.notebook, self._reference, beside)
        seed = int(digest({DATA_FILE: key.dataset.csv}, student)[:8], 16)
        # A student may read their data from a copy such as "data (1).csv".
        copies = [DATA_FILE, *(path for path in beside if beside[path] == key.dataset.csv)]

        def execute(on: Key, prelude: str, cells: Sequence[Cell]) -> list[CellResult]:
            own = dict.fromkeys(copies, on.dataset.csv)
            own[WORKSHEET_FILE] = grading_worksheet_file(on.dataset)
            return runner.run(Job(cells, beside | own, prelude, _GRADING, seed, close_figures=True))

        plan = RunPlan(repaired, self._assignment, every_example=every_example)
        results, evidence, work = plan.read(execute(key, PRELUDE, plan.cells()))
        stored = StoredRuns(evidence=evidence, work=work)
        self._mark(key, hidden_key, stored, execute)
        cells = repaired.notebook["cells"]
        for question in self._assignment.questions.values():
            if question.written:
                text = " ".join(cells[at]["source"] for at in repaired.answers[question.name].cells)
                stub = self._released[question.name]["source"]
                evidence.answers[question.name].written = bool(text.replace(stub, "").strip())
        for count, (at, result) in enumerate(results.items(), start=1):
            if cells[at]["cell_type"] == "code":
                cells[at].update(outputs=result.outputs or _error(result), execution_count=count)
        notes = [*found.notes, *repaired.notes, *run_notes(cells, results)]
        if adopted := [n for n in plan.adopted if evidence.answers[n].attempts[0].own]:
            notes.append(
                f"You did not set {listing(adopted)}, so the one value that the answer cell gives "
                "was marked instead. That costs no marks."
            )
        notebook = sanitize(repaired.notebook, self._reference)
        for cell in notebook["cells"]:
            if grade_id(cell) == SETUP:  # whoever marks the written answers needs the story
                cell["outputs"] = [_our_output("text/markdown", key.dataset.text)]
                cell["outputs"] += [
                    _our_output("text/plain", textwrap.fill(f"[note] {note}", PAGE_COLUMNS))
                    for note in notes
                ]
        return Run(
            stored.model_dump(mode="json"), {name: notebook}, notes, {DATA_FILE: key.dataset.csv}
        )

    def mark(self, student: str, evidence: Mapping[str, Any]) -> Marks:
        key, hidden_key = self._keys(student)
        sheet = self._mark(key, hidden_key, StoredRuns.model_validate(evidence))
        for question in sheet.questions:
            question.notebook = self._lesson.name
            prompt = self._released.get(f"{question.name}_prompt", {"source": ""})
            question.title = split_heading(prompt["source"])[0]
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

    def _mark(
        self, key: Key, hidden_key: Key, stored: StoredRuns, execute: Execute | None = None
    ) -> MarkedSheet:
        """With `execute`, the replays that marking asks for are run, and added to `stored`."""

        def play(on: Key, prelude: str, cells: Sequence[Cell]) -> list[Any]:
            job = digest({DATA_FILE: on.dataset.csv}, prelude, [c.expressions for c in cells])
            if job not in stored.replays:
                if execute is None:
                    raise StaleEvidence
                stored.replays[job] = [r.values.get("report") for r in execute(on, prelude, cells)]
            return stored.replays[job]

        replays = NotebookReplays(
            key, hidden_key, stored.evidence, stored.work, self._model_code, play
        )
        return mark_sheet(key, stored.evidence, hidden_key, replays)

    def _find_model_code(self, name: str) -> list[str]:
        cells = self._lesson.model_notebook["cells"]
        code = {at: cell["source"] for at, cell in enumerate(cells) if cell["cell_type"] == "code"}
        return model_code(code, name, next(at for at in code if grade_id(cells[at]) == name))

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
    value = f"{result.name} = {value_text(result.value)}" if isinstance(result.value, float) else ""
    score = "?" if result.score is None else f"{result.score:g}"
    line = f"[{verdict}: {score} of {result.max_score:g}] {value}".strip()
    return "\n".join([line, *textwrap.wrap(result.message, PAGE_COLUMNS)])


def _our_output(mime_type: str, text: str) -> dict[str, Any]:
    return {"output_type": "display_data", "data": {mime_type: text}, "metadata": {OURS: True}}


def _error(result: CellResult) -> list[dict[str, Any]]:
    """The lesson's own cells keep no outputs, but a failure should show."""
    name, _, value = (result.error or "").partition(": ")
    error = {"output_type": "error", "ename": name, "evalue": value, "traceback": [result.error]}
    return [error] if result.error else []
