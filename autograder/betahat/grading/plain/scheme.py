"""Grade an assignment that was made for stock nbgrader: its test cells give the marks."""

import json
import re
import threading
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from betahat.errors import Ungradable
from betahat.files.writing import digest
from betahat.grading.plain import scoring, written_files
from betahat.grading.plain.assignment import PlainAssignment, PlainNotebook
from betahat.grading.plain.scoring import mark_question
from betahat.grading.plain.surroundings import is_students_to_supply, surroundings_errors
from betahat.grading.preload import installed_imports
from betahat.grading.scheme import Marks, Run, run_notes
from betahat.nbgrader_io.config import NbgraderConfig
from betahat.notebooks.parse import Notebook, grade_id
from betahat.notebooks.reference import Reference
from betahat.notebooks.sanitize import sanitize
from betahat.repair.find import find_notebooks
from betahat.repair.notebook import Repaired, repair
from betahat.runner import Runner
from betahat.runner.jobs import Cell, CellResult, Job

EVIDENCE_VERSION = 1
Results = dict[str, dict[int, CellResult]]  # by notebook, then by cell index


class PlainScheme:
    def __init__(self, config: NbgraderConfig, assignment: str) -> None:
        self._config, self._name = config, assignment
        self._assignment = PlainAssignment.load(config, assignment)
        self._notebooks = self._assignment.notebooks
        self._rehearsing = threading.Lock()
        self._model_errors: dict[str, str] | None = None

    @property
    def max_score(self) -> float:
        return sum(q.points for notebook in self._notebooks.values() for q in notebook.questions)

    @property
    def preload(self) -> Sequence[str]:
        notebooks = (n.model or n.reference.notebook for n in self._notebooks.values())
        sources = (c["source"] for n in notebooks for c in n["cells"] if c["cell_type"] == "code")
        return installed_imports(sources, self._assignment.files)

    def run_fingerprint(self, student: str) -> str:
        return self._run_fingerprint

    def mark_fingerprint(self, student: str) -> str:
        return digest({}, [notebook.questions for notebook in self._notebooks.values()])

    def run(self, student: str, files: Mapping[str, bytes], runner: Runner) -> Run:
        found = find_notebooks(files, [notebook.reference for notebook in self._notebooks.values()])
        beside = {
            path: content
            for path, content in self._assignment.working_files(files).items()
            if not path.endswith(".ipynb")
        }
        # One notebook may `%run` another, by the name it was released under.
        copies = {f"{name}.ipynb": files[copy.path] for name, copy in found.items()}
        repairs = {
            name: _repair_keeping_tags(found[name].notebook, notebook.reference)
            for name, notebook in self._notebooks.items()
            if name in found
        }
        results = self._execute(
            {n: r.notebook for n, r in repairs.items()}, beside | copies, runner
        )
        self._check_surroundings(results, runner)
        evidence, executed = {}, {}
        notes = [f"`{name}.ipynb` was not handed in." for name in self._notebooks.keys() - found]
        notes.sort()
        for name, repaired in repairs.items():
            notebook = self._notebooks[name]
            evidence[name], shown = self._record(notebook, repaired, results[name])
            executed[name] = sanitize(shown, notebook.reference)
            told = [*repaired.notes, *run_notes(repaired.notebook["cells"], results[name])]
            where = f"`{name}.ipynb`: " if len(self._notebooks) > 1 else ""
            notes += [*found[name].notes, *(where + note for note in told)]
        return Run({"version": EVIDENCE_VERSION, "notebooks": evidence}, executed, notes, beside)

    def mark(self, student: str, evidence: Mapping[str, Any]) -> Marks:
        seen = evidence["notebooks"]
        marked = [
            mark_question(notebook, question, seen[name][question.name] if name in seen else None)
            for name, notebook in self._notebooks.items()
            for question in notebook.questions
        ]
        return Marks([result for result, _ in marked], [flag for _, flag in marked if flag])

    def annotate(self, notebooks: Mapping[str, Notebook], marks: Marks) -> None:
        points = {(q.notebook, q.name): q.max_score for q in marks.questions}
        for name, notebook in notebooks.items():
            for cell in notebook["cells"]:
                if (worth := points.get((name, grade_id(cell)))) is not None:
                    marks_now = cell["metadata"]["nbgrader"] | {"points": worth}
                    cell["metadata"] = cell["metadata"] | {"nbgrader": marks_now}

    @cached_property
    def _run_fingerprint(self) -> str:
        cells = {
            name: [
                [(s.name, s.role, s.source, _tags(s.cell)) for s in notebook.reference.slots],
                [(question.name, question.kind) for question in notebook.questions],
            ]
            for name, notebook in self._notebooks.items()
        }
        return digest(self._assignment.files, EVIDENCE_VERSION, cells, self._assignment.settings)

    def _execute(
        self, notebooks: Mapping[str, Notebook], files: Mapping[str, bytes], runner: Runner
    ) -> Results:
        """Run the notebooks in turn, each on the files that the one before left."""
        results, uncarried = {}, None
        for position, (name, notebook) in enumerate(notebooks.items(), 1):
            cells = self._cells_to_run(self._notebooks[name], notebook)
            prelude, closing = scoring.BRACKET_WARNINGS, []
            if position < len(notebooks):
                prelude += written_files.WATCH_FOLDER
                closing = [Cell("pass", written_files.report_expressions(files))]
            job = Job(
                [*cells.values(), *closing],
                files,
                prelude=f"exec({prelude!r}, {{}})",
                environment={"NBGRADER_EXECUTION": "autograde"},
            )
            ran = runner.run(job)
            results[name] = dict(zip(cells, ran, strict=False))
            if uncarried and any(result.error for result in ran):
                raise Ungradable(
                    f"The files that `{uncarried}.ipynb` wrote are too large to be handed on to "
                    f"`{name}.ipynb`, which may have failed for want of them."
                )
            if closing:
                after = written_files.apply_changes(files, ran[-1].values)
                files, uncarried = (files, name) if after is None else (after, uncarried)
        return results

    def _cells_to_run(self, plain: PlainNotebook, notebook: Notebook) -> dict[int, Cell]:
        tests = plain.tests
        return {
            index: Cell(cell["source"], withheld=grade_id(cell) in tests)
            for index, cell in enumerate(notebook["cells"])
            if cell["cell_type"] == "code"
            and (grade_id(cell) in tests or self._assignment.settings.skip_tag not in _tags(cell))
        }

    def _record(
        self, plain: PlainNotebook, repaired: Repaired, results: Mapping[int, CellResult]
    ) -> tuple[dict[str, Any], Notebook]:
        """The evidence for each question, and the notebook with its outputs."""
        cells = [dict(cell) for cell in repaired.notebook["cells"]]
        ignore = self._assignment.settings.ignore_stderr
        tests = plain.tests
        for count, (index, result) in enumerate(results.items(), 1):
            cell = cells[index]
            # A test that itself calls `warn` means the warning as a failure.
            forgive = grade_id(cell) in tests and not re.search(r"\bwarn\(", cell["source"])
            outputs = scoring.separate_warnings(result.outputs, forgive=forgive, ignore=ignore)
            cell |= {"outputs": list(outputs), "execution_count": count}
        indexes = {grade_id(cell): index for index, cell in enumerate(cells)}
        evidence = {}
        for question in plain.questions:
            places = [repaired.answers[n] for n in question.answers if n in repaired.answers]
            work = sorted({index for place in places for index in (*place.cells, *place.extras)})
            stubs = {plain.reference.by_name[name].shown for name in question.answers}
            blank = bool(stubs) and all(cells[index]["source"].strip() in stubs for index in work)
            own = indexes[question.name]
            seen: dict[str, Any] = {"cells": work if own in work else [*work, own], "blank": blank}
            if question.kind == "test":
                outputs_now = cells[own]["outputs"]
                outcome = _outcome(results[own], outputs_now)
                cells[own]["outputs"] = scoring.stating_score(outputs_now, outcome, question.points)
                seen["outcome"] = list(outcome)
            evidence[question.name] = seen
        return evidence, repaired.notebook | {"cells": cells}

    def _check_surroundings(self, results: Results, runner: Runner) -> None:
        """An error that fails the model answers too is not the student's fault."""
        errors = surroundings_errors(r.error for ran in results.values() for r in ran.values())
        if not errors:
            return
        with self._rehearsing:
            if self._model_errors is None:
                self._model_errors = self._rehearse(runner)
        if shared := sorted(errors.keys() & self._model_errors.keys()):
            raise Ungradable(
                f"The model answers fail their own tests here: {self._model_errors[shared[0]]}. "
                "A run has no network, and sees only the assignment's own files and the packages "
                "installed beside betahat."
            )

    def _rehearse(self, runner: Runner) -> dict[str, str]:
        models = {name: n.model for name, n in self._notebooks.items() if n.model}
        copies = {f"{name}.ipynb": json.dumps(model).encode() for name, model in models.items()}
        results = self._execute(models, {**self._assignment.files, **copies}, runner)
        students = self._config.students_with("submitted", self._name)
        folders = [self._config.folder("submitted", self._name, student) for student in students]
        return surroundings_errors(
            result.error
            for name, ran in results.items()
            if any(
                ran[i].error for i in ran if self._notebooks[name].reference.slots[i].role == "test"
            )
            for result in ran.values()
            if not is_students_to_supply(result.error, folders)
        )


def _repair_keeping_tags(submitted: Notebook, reference: Reference) -> Repaired:
    """Repair drops a student's tags, but nbgrader skips a cell that a student has tagged so."""
    repaired = repair(submitted, reference)
    tags = {(grade_id(cell), cell["source"]): _tags(cell) for cell in submitted["cells"]}
    for cell in repaired.notebook["cells"]:
        if own := tags.get((grade_id(cell), cell["source"])):
            cell["metadata"] = cell["metadata"] | {"tags": own}
    return repaired


def _outcome(result: CellResult, outputs: Sequence[scoring.Output]) -> scoring.CellOutcome:
    if result.fault:
        return scoring.CellOutcome("stopped", result.fault.message)
    if result.error:
        return scoring.CellOutcome("error", result.error[:1000])
    return scoring.read_outcome(outputs)


def _tags(cell: Mapping[str, Any]) -> list[Any]:
    tags = cell.get("metadata", {}).get("tags")
    return tags if isinstance(tags, list) else []
