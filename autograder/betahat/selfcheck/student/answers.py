"""Finds each answer in the cells where the marker will read it, and gives it a verdict."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, get_args

from betahat.answers.capture import Reading
from betahat.selfcheck.student.dataflow import Dataflow, Origin
from betahat.selfcheck.student.findings import FINE, Finding, Status, judge, look_earlier
from betahat.selfcheck.student.history import CellHistory
from betahat.selfcheck.student.notebook import CurrentNotebook, NotebookCell
from betahat.selfcheck.student.sheet import Item, Sheet
from betahat.selfcheck.student.typed import TypedNumbers

_MOVE = "Move that code into the answer cell, which starts `# Answer: {}`."


class Answers:
    def __init__(
        self, sheet: Sheet, own: Mapping[str, Any], history: CellHistory, notebook: CurrentNotebook
    ) -> None:
        self._sheet = sheet
        self._values = own["values"]
        self._notebook = notebook
        self._flow = Dataflow(notebook.cells, history).of
        self._typed = TypedNumbers(sheet.items, own)
        self._earlier: dict[str, Finding] = {}

    def findings(self) -> dict[str, Finding]:
        findings = {}
        for item in self._sheet.items:
            if item.scope == "withdrawn":
                finding = Finding("unchecked", "This question was withdrawn and does not count.")
            elif item.scope == "written":
                finding = self._written(item)
            else:
                finding = self._computed(item)
            self._earlier[item.name] = finding
            is_marked = item.scope not in ("withdrawn", "written")
            findings[item.name] = self._typed.review(item, finding) if is_marked else finding
        return findings

    def _written(self, item: Item) -> Finding:
        if not self._notebook.is_saved:
            return Finding("unchecked", "Remember to write this answer. Your instructor marks it.")
        stubs = [cell.fingerprint for cell in self._sheet.cells if cell.name == item.name]
        cells = [cell for cell in self._notebook.beside(item.name) if not cell.is_code]
        if cells and all(cell.fingerprint in stubs or not cell.source.strip() for cell in cells):
            return Finding("unanswered", "Write this answer in its text cell, then save.")
        return Finding("unchecked", "Your instructor reads and marks this answer.")

    def _computed(self, item: Item) -> Finding:
        own = [cell for cell in self._notebook.cells if cell.answers(item.name)]
        beside = self._notebook.beside(item.name)
        if item.is_plot:
            counted = [cell for cell in beside if _gives(cell, item)]
            attempts = [counted] if counted else []
        else:
            # The marker reads the end of the answer cell, and the last added cell below it.
            firsts = [cell for cell in own if _gives(cell, item)][-1:]
            below = beside[beside.index(firsts[0]) :] if firsts else []
            counted = firsts + [cell for cell in below[1:] if _gives(cell, item)][-1:]
            attempts = [[cell] for cell in counted[: 1 if item.scope == "choice" else 2]]
        found = [self._judged(item, cells) for cells in attempts]
        finding = min(found, key=_rank) if found else self._unset(item, own)
        if any(cell.run is None and self._flow[cell].stale for cell in own):
            return self._unset(item, own)
        return finding if finding.status in FINE else self._elsewhere(item, finding, own, counted)

    def _judged(self, item: Item, cells: list[NotebookCell]) -> Finding:
        runs = [cell.run for cell in cells if cell.run]
        reading: Reading
        if item.is_plot:
            reading = {"type": "plot", "batches": [run.panels for run in runs]}
            origin = Origin(computed=True)
            for cell in cells:
                origin |= self._flow[cell].whole
        elif item.name in runs[0].yields:
            reading = runs[0].yields[item.name]()
            origin = self._flow[cells[0]].whole | Origin(helpers=frozenset(runs[0].sets))
        else:
            reading = runs[0].readings[item.name]()
            origin = self._flow[cells[0]].origins.get(runs[0].variables[item.name], Origin())
        origin |= Origin(rounded=self._typed.may_be_rounded(origin.literals) and not item.is_plot)
        finding = judge(item, self._values.get(item.name), reading, origin, self._earlier)
        troubles = [self._trouble(cell, finding.status in FINE) for cell in cells]
        return next(filter(None, troubles), finding)

    def _trouble(self, cell: NotebookCell, looks_fine: bool) -> Finding | None:
        """What there is to say before anything about the value that a cell gave."""
        flow = self._flow[cell]
        if stale := flow.stale:
            return look_earlier([stale.variable], self._earlier) or Finding("stale", stale.message)
        if cell.run and cell.run.error and not looks_fine:
            stopped = f"Its cell stopped with `{cell.run.error.replace('`', '')}`."
            used = flow.whole.answers | flow.reads
            if follows := look_earlier(used, self._earlier, stopped):
                return follows
            if unnamed := sorted((flow.reads & self._earlier.keys()) - cell.run.before.keys()):
                advice = f"Give your answer to `{unnamed[0]}` that name, then run this one again."
                return Finding("follows", f"{stopped} {advice}", causes=(unnamed[0],))
            return Finding("failed", stopped)
        if flow.at_risk and looks_fine:
            return Finding(
                "unsure",
                f"A cell that you added changes `{flow.at_risk}`, which spoils this answer if it "
                "stands above it. Use another name there, or save the notebook and check again.",
            )
        return None

    def _unset(self, item: Item, own: list[NotebookCell]) -> Finding:
        """The verdict where the question's own cells give no answer."""
        if trouble := next(filter(None, (self._trouble(cell, False) for cell in own)), None):
            return trouble
        if not any(cell.run and cell.run.statements for cell in own):
            return judge(item, None, None, Origin(), self._earlier)
        if item.is_plot:
            return Finding("unanswered", "Its cell draws nothing.")
        unset = f"Its cell does not set `{item.name}`"
        last = own[-1]
        if last.run and item.name in last.run.yields and last.run.yields[item.name]():
            if any(_gives(cell, item) and not cell.provided for cell in self._notebook.cells):
                message = f"{unset}, and another does. {_MOVE.format(item.name)}"
                return Finding("unsure", message)
            return self._judged(item, [last]).adding(f"{unset}, so its one value was read.")
        return Finding("unanswered", f"{unset}. Give your answer that name.")

    def _elsewhere(
        self, item: Item, finding: Finding, own: list[NotebookCell], counted: list[NotebookCell]
    ) -> Finding:
        """Look for the answer in the other cells, which the marker reads only in some cases."""
        others = [
            cell
            for cell in self._notebook.cells
            if _gives(cell, item) and not cell.provided and cell not in counted
        ]
        attempts = [[cell] for cell in others]
        if item.is_plot:  # a plot may be split over two cells
            attempts += [[*counted, cell] for cell in others if counted and not cell.placed]
        found = [self._judged(item, cells) for cells in attempts]
        if not found or finding.status == "stale":
            return finding
        best, move = min(found, key=_rank), _MOVE.format(item.name)
        rights = [
            cells[-1] for cells, f in zip(attempts, found, strict=True) if f.status == "right"
        ]
        if counted and rights and all(cell.placed and cell not in own for cell in rights):
            return finding.adding(f"Another cell has it right, but is not marked. {move}")
        is_blank = not any(cell.run and (cell.run.statements or cell.run.error) for cell in own)
        if is_blank and not item.is_plot and len(found) == 1:
            return best.adding(f"It is set in another cell. {move}")
        # Where no value is held, any labelled plot looks fine, so only a loose one is worth a word.
        loose = any(not any(c.answers(i.name) for i in self._sheet.items) for c in others)
        if best.status == "right" or (best.status == "unchecked" and is_blank and loose):
            has = "has it right" if best.status == "right" else "may hold the answer"
            message = f"Another cell {has}, but the marker may not look there. {move}"
            return replace(best, status="unsure", message=message)
        if is_blank and not item.is_plot:
            return best.adding(f"It is set in other cells. {move}")
        return finding


def _gives(cell: NotebookCell, item: Item) -> bool:
    return bool(cell.run and (cell.run.panels if item.is_plot else item.name in cell.run.readings))


def _rank(finding: Finding) -> int:
    return get_args(Status).index(finding.status)
