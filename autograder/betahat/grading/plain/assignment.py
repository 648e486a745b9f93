"""An assignment made by stock `nbgrader generate_assignment`, rebuilt from what that left."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Literal

from betahat.errors import BetahatError, Ungradable
from betahat.nbgrader_io.autograde_settings import AutogradeSettings
from betahat.nbgrader_io.config import NbgraderConfig
from betahat.nbgrader_io.gradebook import Gradebook
from betahat.nbgrader_io.records import MasterNotebook
from betahat.notebooks.parse import Notebook, grade_id, parse_notebook
from betahat.notebooks.reference import Reference

_HIDDEN_REGIONS = (
    ("ClearHiddenTests", "test", "HIDDEN TESTS"),
    ("ClearMarkScheme", "mark_scheme", "MARK SCHEME"),
)


@dataclass(frozen=True)
class PlainQuestion:
    name: str
    points: float
    kind: Literal["test", "manual", "task"]
    answers: tuple[str, ...]  # the answer cells that it marks


@dataclass(frozen=True)
class PlainNotebook:
    reference: Reference  # as released, but with the hidden tests
    questions: Sequence[PlainQuestion]
    model: Notebook | None  # the reference with the model answers, if source/ has them all

    @property
    def tests(self) -> set[str]:
        return {question.name for question in self.questions if question.kind == "test"}

    def has_hidden_part(self, name: str) -> bool:
        slot = self.reference.by_name.get(name)
        return slot is not None and slot.is_fixed and slot.shown != slot.source.strip()


@dataclass(frozen=True)
class PlainAssignment:
    settings: AutogradeSettings
    notebooks: Mapping[str, PlainNotebook]  # in the order nbgrader runs them
    files: Mapping[str, bytes]  # from source/, without the notebooks

    @classmethod
    def load(cls, config: NbgraderConfig, assignment: str) -> "PlainAssignment":
        settings = AutogradeSettings.read(config, assignment)
        with Gradebook(config) as gradebook:
            masters = gradebook.notebooks(assignment)
        if not masters:
            raise BetahatError(
                f"The gradebook has no notebooks for {assignment!r}. Check the name, or run "
                f"`nbgrader generate_assignment {assignment}` first."
            )
        notebooks = {
            name: _rebuild(config, assignment, name, masters[name])
            for name in sorted(masters, key=lambda name: f"{name}.ipynb")
        }
        source = config.folder("source", assignment)
        try:
            files = dict(_read_files(source, [*config.ignore, "*.ipynb"]))
        except OSError as error:
            raise BetahatError(f"{error.filename} could not be read: {error.strerror}.") from error
        return cls(settings, notebooks, files)

    def working_files(self, submitted: Mapping[str, bytes]) -> dict[str, bytes]:
        """The files of a run. The instructor's copy of a file replaces the student's."""
        own = self.settings.students_own_files
        return {**submitted, **{path: data for path, data in self.files.items() if path not in own}}


def _rebuild(
    config: NbgraderConfig, assignment: str, name: str, master: MasterNotebook
) -> PlainNotebook:
    _require_python(config, name, master)
    release, source = (
        _read_notebook(config.folder(step, assignment) / f"{name}.ipynb")
        for step in ("release", "source")
    )
    # The gradebook has every tagged cell, but not their order nor the cells between them.
    layout = next((nb for nb in (release, source) if nb and _tagged(nb) == {*master.cells}), None)
    if layout is None:
        raise BetahatError(
            f"No released or source copy of {assignment}/{name}.ipynb has the cells that the "
            f"gradebook lists. Run `nbgrader generate_assignment {assignment} --force`."
        )
    cells = []
    for cell in layout["cells"]:
        if stored := master.cells.get(grade_id(cell)):
            marks = dict(cell["metadata"]["nbgrader"])
            if stored.checksum:
                marks |= {"checksum": stored.checksum, "cell_type": stored.cell_type}
            marks |= {"points": stored.points} if stored.points is not None else {}
            cell = cell | {
                "source": _with_stock_delimiters(config, stored.source),
                "metadata": cell["metadata"] | {"nbgrader": marks},
            }
        cells.append(cell | {"outputs": []} if cell["cell_type"] == "code" else cell)
    metadata = layout["metadata"] | ({"kernelspec": master.kernelspec} if master.kernelspec else {})
    notebook = layout | {"cells": cells, "metadata": metadata}
    reference = Reference(notebook, name, answers_are_variables=False)
    return PlainNotebook(reference, list(_questions(reference, master)), _model(reference, source))


def _model(reference: Reference, source: Notebook | None) -> Notebook | None:
    written = {grade_id(cell): cell["source"] for cell in source["cells"]} if source else {}
    if any(slot.name not in written for slot in reference.solutions):
        return None
    cells = [
        slot.cell | {"source": written[slot.name]} if slot.is_solution else slot.cell
        for slot in reference.slots
    ]
    return reference.notebook | {"cells": cells}


def _questions(reference: Reference, master: MasterNotebook) -> Iterator[PlainQuestion]:
    answers: tuple[str, ...] = ()
    tested = False
    for slot in reference.slots:
        stored = master.cells.get(slot.name)
        if stored is None:
            continue
        if slot.role == "answer":
            # Several test cells in a row all follow the same answers.
            marked_apart = any(master.cells[name].points is not None for name in answers)
            answers = (slot.name,) if tested or marked_apart else (*answers, slot.name)
            tested = False
        if stored.points is None:
            continue
        if slot.role == "test":
            tested = True
            yield PlainQuestion(slot.name, stored.points, "test", answers)
        elif slot.is_solution:
            yield PlainQuestion(slot.name, stored.points, "manual", (slot.name,))
        else:
            yield PlainQuestion(slot.name, stored.points, "task", ())


def _require_python(config: NbgraderConfig, name: str, master: MasterNotebook) -> None:
    forced = config.setting(["Execute", "ExecutePreprocessor"], "kernel_name")
    kernel = master.kernelspec.get("name") or forced or "python3"
    language = master.kernelspec.get("language") or ("python" if "python" in kernel else kernel)
    if language.lower() != "python":
        raise BetahatError(
            f"{name}.ipynb is written for the {kernel!r} kernel ({language}). betahat runs Python "
            "notebooks only. Grade this assignment with `nbgrader autograde`."
        )


def _with_stock_delimiters(config: NbgraderConfig, source: str) -> str:
    """The source with a course's own delimiters of hidden regions replaced by nbgrader's."""
    for section, kind, words in _HIDDEN_REGIONS:
        for edge in ("begin", "end"):
            if own := config.setting([section], f"{edge}_{kind}_delimeter"):
                source = source.replace(own, f"{edge.upper()} {words}")
    return source


def _tagged(notebook: Notebook) -> set[str]:
    return {
        grade_id(cell)
        for cell in notebook["cells"]
        if grade_id(cell)
        and any(map(cell["metadata"]["nbgrader"].get, ("grade", "solution", "locked", "task")))
    }


def _read_notebook(path: Path) -> Notebook | None:
    try:
        return parse_notebook(path.read_bytes()) if path.exists() else None
    except (OSError, Ungradable) as error:
        raise BetahatError(f"{path} could not be read. {error}") from error


def _read_files(folder: Path, ignore: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    """The folder's files. They are the instructor's own, so a link to a file is followed."""

    def kept(names: list[str]) -> list[str]:
        return sorted(name for name in names if not any(fnmatch(name, p) for p in ignore))

    for parent, folders, names in os.walk(folder):
        folders[:] = kept(folders)
        for name in kept(names):
            path = Path(parent, name)
            yield path.relative_to(folder).as_posix(), path.read_bytes()
