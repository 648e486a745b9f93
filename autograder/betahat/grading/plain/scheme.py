"""Grades an assignment that was made for stock nbgrader: its test cells give the marks."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from betahat.errors import Ungradable
from betahat.files.reading import read_folder
from betahat.files.writing import digest
from betahat.grading.plain.assignment import PlainAssignment, PlainNotebook
from betahat.grading.plain.execution import ExecutedNotebook, Executor
from betahat.grading.plain.model_answers import ModelAnswers
from betahat.grading.plain.scoring import mark_question
from betahat.grading.preload import installed_imports
from betahat.grading.scheme import Marks, Run, run_notes
from betahat.nbgrader_io.config import NbgraderConfig
from betahat.notebooks.parse import Notebook, grade_id, tags
from betahat.notebooks.reference import Reference
from betahat.notebooks.sanitize import sanitize
from betahat.repair.find import find_notebooks
from betahat.repair.notebook import Repaired, repair
from betahat.runner import Runner

EVIDENCE_VERSION = 2


class PlainScheme:
    def __init__(
        self,
        config: NbgraderConfig,
        assignment: str,
        *,
        pass_environment: Sequence[str] = (),
        record: bool = True,
    ) -> None:
        self._config, self._name = config, assignment
        self._assignment = PlainAssignment.load(config, assignment, record=record)
        self._notebooks = self._assignment.notebooks
        self._environment = {n: os.environ[n] for n in sorted(pass_environment) if n in os.environ}
        self._model_answers = ModelAnswers(self._assignment, self._students_own_files)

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
        # One notebook may `%run` another, by the name it was released under.
        copies = {f"{name}.ipynb": files[copy.path] for name, copy in found.items()}
        # Work handed in inside a folder finds the files that lie beside it.
        beside = {
            path: data for copy in found.values() for path, data in copy.beside(files).items()
        }
        folder = self._assignment.working_files(beside | dict(files)) | copies
        repairs = {
            name: _repair_keeping_tags(found[name].notebook, notebook.reference, folder)
            for name, notebook in self._notebooks.items()
            if name in found
        }
        folder_name = self._config.folder("autograded", self._name, student).name
        executor = Executor(self._assignment, self._environment, folder_name, runner)
        executed = executor.run({name: r.notebook for name, r in repairs.items()}, folder)
        self._model_answers.check(executed, executor)
        evidence, shown = {}, {}
        notes = [f"`{name}.ipynb` was not handed in." for name in self._notebooks.keys() - found]
        notes.sort()
        for name, repaired in repairs.items():
            plain, ran = self._notebooks[name], executed[name]
            evidence[name] = _evidence(plain, repaired, ran)
            shown[name] = sanitize(ran.notebook, plain.reference)
            told = [*repaired.notes, *run_notes(repaired.notebook["cells"], ran.results)]
            where = f"`{name}.ipynb`: " if len(self._notebooks) > 1 else ""
            notes += [*found[name].notes, *(where + note for note in told)]
        kept = _without_notebooks(self._assignment.working_files(files))
        return Run({"notebooks": evidence}, shown, notes, kept)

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
                [(s.name, s.role, s.source, tags(s.cell)) for s in notebook.reference.slots],
                [(question.name, question.kind) for question in notebook.questions],
            ]
            for name, notebook in self._notebooks.items()
        }
        settings = (self._assignment.settings, self._environment)
        return digest(self._assignment.files, EVIDENCE_VERSION, cells, *settings)

    def _students_own_files(self) -> Iterator[dict[str, bytes]]:
        """Each distinct set of files that a submission adds to the assignment's, or changes."""
        given, seen = self._assignment.files, set()
        for student in self._config.students_with("submitted", self._name):
            with suppress(Ungradable):
                folder = self._config.folder("submitted", self._name, student)
                files = read_folder(folder, ignore=[*self._config.ignore, "timestamp.txt"]).files
                files = _without_notebooks(self._assignment.working_files(files))
                own = {path: data for path, data in files.items() if given.get(path) != data}
                if own and (key := digest(own)) not in seen:
                    seen.add(key)
                    yield own


def _without_notebooks(files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {path: content for path, content in files.items() if not path.endswith(".ipynb")}


def _evidence(plain: PlainNotebook, repaired: Repaired, ran: ExecutedNotebook) -> dict[str, Any]:
    """For each question: its cells, whether they are blank, and how its test ended."""
    cells = repaired.notebook["cells"]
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
            seen["outcome"] = list(ran.outcomes[question.name])
        evidence[question.name] = seen
    return evidence


def _repair_keeping_tags(
    submitted: Notebook, reference: Reference, files: Mapping[str, bytes]
) -> Repaired:
    """Repair, and put back the student's tags, by which nbgrader skips a cell."""
    repaired = repair(submitted, reference, files)
    tagged = {(grade_id(cell), cell["source"]): tags(cell) for cell in submitted["cells"]}
    for cell in repaired.notebook["cells"]:
        if own := tagged.get((grade_id(cell), cell["source"])):
            cell["metadata"] = cell["metadata"] | {"tags": own}
    return repaired
