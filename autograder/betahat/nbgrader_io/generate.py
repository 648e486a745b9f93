"""The student's version of a source notebook and its gradebook rows, by nbgrader's own steps."""

import copy
import json
import logging
from collections.abc import Sequence

from betahat.errors import AuthorError
from betahat.nbgrader_io.config import NbgraderConfig, inside_course
from betahat.nbgrader_io.gradebook import Gradebook
from betahat.nbgrader_io.records import MasterCell, MasterNotebook
from betahat.notebooks.parse import Notebook, grading

# `nbgrader generate_assignment` records the cells between these two stages.
_BEFORE_SAVING = ("LockCells", "ClearSolutions", "ClearOutput", "ComputeChecksums")
_AFTER_SAVING = ("ClearHiddenTests", "ClearMarkScheme", "ComputeChecksums")
_KINDS = {"grade": "GradeCell", "solution": "SolutionCell", "task": "TaskCell"}


def student_version(
    source: Notebook, config: NbgraderConfig, *, code_stub: str | None = None
) -> Notebook:
    return _convert(source, config, code_stub, _BEFORE_SAVING + _AFTER_SAVING)


def register(
    config: NbgraderConfig,
    assignment: str,
    notebook_name: str,
    source: Notebook,
    *,
    code_stub: str | None = None,
) -> None:
    """Record the notebook in the gradebook, even if there are submissions already."""
    from nbformat import from_dict
    from nbgrader.utils import is_locked

    notebook = _convert(source, config, code_stub, _BEFORE_SAVING)
    cells = {}
    for cell in notebook["cells"]:
        marks = grading(cell)
        kinds = frozenset(kind for flag, kind in _KINDS.items() if marks.get(flag))
        if kinds or marks.get("locked"):
            cells[marks["grade_id"]] = MasterCell(
                cell_type=cell["cell_type"],
                source=cell["source"],
                checksum=marks.get("checksum"),
                locked=is_locked(from_dict(cell)),
                kinds=kinds,
                points=float(marks.get("points", 0)) if kinds - {"SolutionCell"} else None,
            )
    master = MasterNotebook(notebook["metadata"].get("kernelspec", {}), cells)
    with Gradebook(config) as gradebook:
        gradebook.save_notebook(assignment, notebook_name, master)


def _convert(
    source: Notebook, config: NbgraderConfig, code_stub: str | None, step_names: Sequence[str]
) -> Notebook:
    import nbformat
    from nbgrader import preprocessors
    from nbgrader.nbgraderformat import MetadataValidator, ValidationError
    from nbgrader.nbgraderformat.common import SchemaMismatchError

    settings = copy.deepcopy(config.config)
    if code_stub is not None:
        settings.ClearSolutions.code_stub = {"python": code_stub}
    # nbgrader logs the whole cell before it raises; our error says it once.
    quiet = logging.Logger(__name__, logging.CRITICAL)
    steps = [getattr(preprocessors, name)(config=settings, log=quiet) for name in step_names]
    notebook = nbformat.v4.to_notebook_json(source)
    try:
        with inside_course(config.root):
            notebook, _ = preprocessors.IncludeHeaderFooter(config=settings)(notebook, {})
    except (OSError, ValueError) as error:
        raise AuthorError(f"The course's header or footer could not be read: {error}") from error
    validator, cells, seen = MetadataValidator(), notebook.cells, set()
    for number, cell in enumerate(cells, 1):
        marks = cell.metadata.get("nbgrader", {})
        grade_id = marks.get("grade_id")
        notebook.cells = [cell]  # one at a time, so that an error can name its cell
        try:
            validator.validate_cell(cell)
            if any(marks.get(flag) for flag in (*_KINDS, "locked")):
                if grade_id in seen:
                    raise ValueError("an earlier cell has the same id")
                seen.add(grade_id)
            for step in steps:
                step(notebook, {})
        except (RuntimeError, ValueError, ValidationError, SchemaMismatchError) as error:
            cause = str(error).strip().splitlines()[0]
            name = f"Cell {number} ({grade_id})" if grade_id else f"Cell {number}"
            raise AuthorError(f"{name} of the source notebook: {cause}") from error
    notebook.cells = cells
    return json.loads(json.dumps(notebook))
