"""Finds out which handout and which data a submission was done with."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from betahat.course.editions import handout_cells
from betahat.course.submissions import Submission
from betahat.notebooks.parse import (
    Cell,
    Notebook,
    as_dict,
    as_text,
    grade_id,
    grading,
    parse_notebook,
)
from betahat.questions.dataset import Dataset
from betahat.results import QuestionResult

_DECIMAL = re.compile(r"-?\d+\.\d{3,}")


@dataclass(frozen=True)
class Handout:
    number: int = 0
    added: Sequence[str] = ()  # the ids of the cells that the assignment has gained since
    renamed: bool = False  # it has lost some too, so one of these may be an old question


def handout_of(
    submission: Submission, handouts: Sequence[Sequence[str]], possible: range, present: Notebook
) -> Handout:
    """Of the handouts that the student can have had, the one most like their notebook."""
    ids = submission.cell_ids()
    numbers = [number for number in possible if number < len(handouts)]
    if not numbers:
        return Handout()
    ids &= {id for cells in handouts for id in cells}
    number = min(numbers, key=lambda number: len(ids ^ set(handouts[number])))
    cells = handout_cells(present)
    added = [id for id in cells if id not in handouts[number] and id not in ids]
    return Handout(number, added, bool(added and set(handouts[number]) - set(cells)))


def with_added_cells(
    submission: Submission, handout: Handout, present: Notebook
) -> Mapping[str, bytes]:
    """The files, with the new questions put in blank, so that nobody is told they deleted them."""
    files, kept = dict(submission.files), set(handout_cells(present))
    for path in submission.cells if handout.added else ():
        notebook, ids = parse_notebook(files[path]), submission.cell_ids(path)
        if not ids & kept:
            continue
        cells, place = notebook["cells"], len(notebook["cells"])
        for released in reversed(present["cells"]):
            id = grade_id(released)
            if id in ids:
                place = [grade_id(cell) for cell in cells].index(id)
            elif id in handout.added and handout.renamed:
                # Or its old points would be taken for a part of the student's answer.
                cells[:] = [
                    released if grade_id(c) not in kept and _is_renamed(c, released) else c
                    for c in cells
                ]
            elif id in handout.added:
                cells.insert(place, released)
        files[path] = json.dumps(notebook).encode()
    return files


def _is_renamed(cell: Cell, prompt: Cell) -> bool:
    """Whether the cell is this prompt under an earlier name, with nothing typed into it."""
    from nbformat import from_dict
    from nbgrader.utils import compute_checksum

    old, new = (c["source"].rpartition("\n\n")[0] for c in (cell, prompt))  # less the points
    return (
        all(grade_id(c).endswith("_prompt") for c in (cell, prompt))
        and old == new
        and grading(cell).get("checksum") == compute_checksum(from_dict(cell))
    )


def signs_of(
    dataset: Dataset, questions: Sequence[QuestionResult], submission: Submission
) -> tuple[bool, int, bool]:
    """How far the submission shows this data, the surest sign first.

    Saved outputs tell what the student saw. data.csv may have been replaced since.
    """
    saved = "\n".join(_saved_outputs(submission))
    printed = {f"{float(number):.4g}" for number in _DECIMAL.findall(saved)}
    right = {f"{q.expected:.4g}" for q in questions if isinstance(q.expected, float)}
    has_story = bool(dataset.text.strip()) and dataset.text.strip() in saved
    return has_story, len(printed & right), dataset.csv in submission.files.values()


def _saved_outputs(submission: Submission) -> Iterator[str]:
    for cell in (cell for cells in submission.cells.values() for cell in cells):
        outputs: Any = cell.get("outputs")
        for output in map(as_dict, outputs if isinstance(outputs, list) else []):
            data = as_dict(output.get("data"))
            yield from map(as_text, (output.get("text"), data.get("text/plain")))
            yield as_text(data.get("text/markdown"))
