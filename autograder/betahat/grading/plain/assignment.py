"""An assignment made by stock `nbgrader generate_assignment`, rebuilt from what that left."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Literal

from betahat.errors import BetahatError, Ungradable
from betahat.nbgrader_io.autograde_settings import AutogradeSettings
from betahat.nbgrader_io.config import CourseStep, NbgraderConfig
from betahat.nbgrader_io.generate import register, student_version
from betahat.nbgrader_io.gradebook import Gradebook
from betahat.nbgrader_io.records import MasterNotebook
from betahat.notebooks.code import read_code
from betahat.notebooks.notes import listing
from betahat.notebooks.parse import Notebook, grade_id, grading, parse_notebook
from betahat.notebooks.reference import Reference, Slot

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
    def tests(self) -> dict[str, float]:
        """The points of each test cell."""
        return {q.name: q.points for q in self.questions if q.kind == "test"}

    def has_model_answer(self, slot: Slot) -> bool:
        """Whether the instructor wrote code in this answer cell, beyond what students are given."""
        if self.model is None:
            return False
        code = read_code(self.model["cells"][slot.index]["source"])
        return not code.is_blank and code.key != slot.code.key

    def has_hidden_part(self, name: str) -> bool:
        slot = self.reference.by_name.get(name)
        return slot is not None and slot.is_fixed and slot.shown != slot.source.strip()


@dataclass(frozen=True)
class PlainAssignment:
    settings: AutogradeSettings
    notebooks: Mapping[str, PlainNotebook]  # in the order nbgrader runs them
    files: Mapping[str, bytes]  # from source/, without the notebooks

    @classmethod
    def load(
        cls, config: NbgraderConfig, assignment: str, *, record: bool = True
    ) -> "PlainAssignment":
        """With `record`, tests that nbgrader refused to add or remove reach the gradebook."""
        settings = AutogradeSettings.read(config, assignment)
        with Gradebook(config) as gradebook:
            masters = gradebook.notebooks(assignment)
        if not masters:
            raise BetahatError(
                f"The gradebook has no notebooks for {assignment!r}. Check the name, or run "
                f"`nbgrader generate_assignment {assignment}` first."
            )
        notebooks = {}
        for name in sorted(masters, key=lambda name: f"{name}.ipynb"):
            layout = _layout(config, assignment, name, masters[name])
            if layout is None:
                _record_source(config, assignment, masters, record=record)
                return cls.load(config, assignment, record=False)
            notebooks[name] = _rebuild(config, assignment, name, masters[name], layout)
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


def _layout(
    config: NbgraderConfig, assignment: str, name: str, master: MasterNotebook
) -> Notebook | None:
    """A copy with the gradebook's cells, which also has their order and the cells between them."""
    _require_python(config, name, master)
    release = _read_notebook(config, "release", assignment, name)
    if release and _tagged(release) == {*master.cells}:
        return release
    source = _read_notebook(config, "source", assignment, name)
    generated = source and student_version(source, config)
    return generated if generated and _tagged(generated) == {*master.cells} else None


def _record_source(
    config: NbgraderConfig, assignment: str, masters: Mapping[str, MasterNotebook], *, record: bool
) -> None:
    """Bring the gradebook into line with source/.

    Once work has been graded, `nbgrader generate_assignment` refuses to add or remove a cell. It
    then leaves the gradebook as it was and deletes the release.
    """
    sources = {}
    for name, master in masters.items():
        source = _read_notebook(config, "source", assignment, name)
        if source is None:
            raise BetahatError(
                f"No released or source copy of {assignment}/{name}.ipynb has the cells that the "
                "gradebook lists. Put the source notebook back."
            )
        sources[name] = source
        cells = student_version(source, config)["cells"]
        before = {n for n, cell in master.cells.items() if cell.kinds - {"GradeCell"}}
        now = {grade_id(c) for c in cells if any(map(grading(c).get, ("solution", "task")))}
        if changed := sorted(before ^ now):
            raise BetahatError(
                f"The answer or task cells of source/{assignment}/{name}.ipynb are not those that "
                f"students were given: {listing(changed)} was added or removed. Undo that and "
                "grade again. Tests can be added and removed, and a question can have 0 points."
            )
    if not record:
        raise BetahatError(f"The tests have changed. Run `betahat grade {assignment}` first.")
    for name, source in sources.items():
        register(config, assignment, name, source)


def _rebuild(
    config: NbgraderConfig, assignment: str, name: str, master: MasterNotebook, layout: Notebook
) -> PlainNotebook:
    source = _read_notebook(config, "source", assignment, name)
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


def _read_notebook(
    config: NbgraderConfig, step: CourseStep, assignment: str, name: str
) -> Notebook | None:
    path = config.folder(step, assignment) / f"{name}.ipynb"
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
