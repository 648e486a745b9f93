"""The notebook as it stands, pieced together from the cells that were run and the saved file.

A kernel is not told where a cell is, nor of an edit that was not run. JupyterLab does not even
send it an empty cell. The saved file shows these things, if there is one: Colab has none.
"""

import contextlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from betahat.selfcheck.student.history import CellHistory, CellRun, headings, names_in, save_times
from betahat.selfcheck.student.sheet import Sheet, fingerprint

MAX_NOTEBOOK_BYTES = 50_000_000


@dataclass(eq=False)
class NotebookCell:
    id: str
    name: str  # its grade_id, if it has one
    source: str
    fingerprint: str
    provided: bool = False  # it came with the notebook, and is no answer
    is_code: bool = True
    run: CellRun | None = None  # None if it has not been run as it stands
    placed: bool = True  # False where its place is only a guess

    def answers(self, question: str) -> bool:
        return question == self.name or (self.is_code and question in headings(self.source))


class CurrentNotebook:
    def __init__(self, sheet: Sheet, history: CellHistory, path: str | None) -> None:
        """`path` is the notebook's file, if the front end has said which that is."""
        questions = {item.name for item in sheet.items}
        self._given = {c.fingerprint for c in sheet.cells if c.name not in questions}
        self._runs = list(history.runs.values())
        self._saves = save_times(history.folder)
        self._file, self.cells = self._saved(questions, path)
        self.is_saved = self._file is not None
        if not self.is_saved:
            self.cells = [
                NotebookCell(c.id, c.name, "", c.fingerprint, c.name not in questions)
                for c in sheet.cells
            ]
        for run in self._match_runs():
            if not self._saved_since(run):
                self._insert(run)

    def beside(self, question: str) -> list[NotebookCell]:
        """The answer's cells, and the student's own that are known to stand with them."""
        groups: list[list[NotebookCell]] = [[]]
        for cell in self.cells:
            if cell.provided:
                groups.append([])
            elif cell.placed or cell.answers(question):
                groups[-1].append(cell)
        return [c for group in groups if any(c.answers(question) for c in group) for c in group]

    def _saved(self, questions: set[str], path: str | None) -> tuple[Path | None, list[Any]]:
        """The file that the front end named, or else the one most like what has been run."""
        named = [file for file in self._saves if path and file.name == Path(path).name]
        ran = {fingerprint(run.source) for run in self._runs}
        found = {}
        for file in named or self._saves:
            cells = self._read(file)
            if any(cell.answers(question) for cell in cells for question in questions):
                found[file] = cells
        best = max(
            found,
            key=lambda file: (len(ran & {c.fingerprint for c in found[file]}), self._saves[file]),
            default=None,
        )
        return best, found[best] if best else []

    def _read(self, file: Path) -> list[NotebookCell]:
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            if file.stat().st_size <= MAX_NOTEBOOK_BYTES:
                return [self._cell(cell) for cell in json.loads(file.read_bytes())["cells"]]
        return []

    def _cell(self, saved: dict[str, Any]) -> NotebookCell:
        source = "".join(saved["source"])
        name = saved["metadata"].get("nbgrader", {}).get("grade_id", "")
        mark = fingerprint(source)
        is_code = saved["cell_type"] == "code"
        return NotebookCell(saved.get("id", ""), name, source, mark, mark in self._given, is_code)

    def _match_runs(self) -> list[CellRun]:
        """Give each cell its latest run, and return the runs that belong to no cell."""
        ids, unmatched = {cell.id for cell in self.cells}, []
        # Where the ids are the notebook's own, one that is not listed is a new cell's.
        by_id = any(run.cell_id in ids for run in self._runs if run.cell_id)
        for run in self._runs:
            mark, named = fingerprint(run.source), headings(run.source)
            same_code = [c for c in self.cells if c.fingerprint == mark]
            same_question = [c for c in self.cells if any(map(c.answers, named))][:1]
            cells = [c for c in self.cells if c.id == run.cell_id] if by_id else None
            cells = (same_code or same_question) if cells is None else cells
            unmatched += [] if cells else [run]
            for cell in cells:
                if cell.is_code and (cell.fingerprint == mark or not self._saved_since(run)):
                    cell.source, cell.run, cell.provided = run.source, run, mark in self._given
                    cell.fingerprint = mark
        return unmatched

    def _saved_since(self, run: CellRun) -> bool:
        return self._file is not None and run.saves.get(self._file) != self._saves[self._file]

    def _insert(self, run: CellRun) -> None:
        """Guess a new cell's place: by its heading, or after the cell that was run before it, but
        above any that has used it."""
        named = headings(run.source)
        places = [at for at, c in enumerate(self.cells) if any(map(c.answers, named))][:1]
        previous = run.previous
        while previous and not places:
            places = [at + 1 for at, c in enumerate(self.cells) if _same_cell(c, previous)][-1:]
            previous = previous.previous
        later = self._runs[self._runs.index(run) + 1 :]
        for at, cell in enumerate(self.cells):
            if cell.run and cell.run in later and not cell.provided:
                used = names_in(cell.run.statements).needs & run.sets
                changed = {name for name in used if run.after.get(name) != run.before.get(name)}
                if any(cell.run.before.get(name) == run.after.get(name) for name in changed):
                    places.append(at)
        mark = fingerprint(run.source)
        cell = NotebookCell("", "", run.source, mark, mark in self._given, run=run, placed=False)
        cell.id = run.cell_id or ""
        self.cells.insert(min(places, default=len(self.cells)), cell)


def _same_cell(cell: NotebookCell, run: CellRun) -> bool:
    same_code = cell.fingerprint == fingerprint(run.source)
    return cell.id == run.cell_id or same_code or any(map(cell.answers, headings(run.source)))
