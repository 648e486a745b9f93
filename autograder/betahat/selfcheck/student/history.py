"""Follows the cells as they run, to see each answer where the grader will see it."""

import contextlib
import io
import re
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

from betahat.answers.capture import Reading, spelling_of, take_reading
from betahat.answers.figures import FigureLog, Panel, describe_batch
from betahat.selfcheck.student.sheet import Item, Sheet, fingerprint
from betahat.selfcheck.student.typed import TypedNames

MAX_LOOSE_PLOTS = 100
_HEADING = re.compile(r"^\s*#\s*Answer:\s*(\w+)", re.M)


@dataclass(frozen=True)
class AnswerRun:
    reading: Reading
    typed: bool = False
    elsewhere: bool = False  # not as the question's own cell left it


@dataclass(frozen=True)
class Figure:
    """What one cell drew."""

    cell: str
    panels: list[Panel]
    readings: list[Reading]  # alone, and perhaps as the end of the figure before it
    named: bool  # its cell said which question it answers


class CellHistory:
    def __init__(self, sheet: Sheet, shell: Any) -> None:
        self.errors: dict[str, str] = {}  # what stopped each answer's cell, if anything did
        self._shell = shell
        self._items = {item.name: item for item in sheet.items}
        self._provided = set(sheet.provided_cells)
        self._typed = TypedNames(self._items)
        self._figures = FigureLog()
        self._values: dict[str, AnswerRun] = {}  # as each answer cell left its variable
        self._changed: dict[str, set[str]] = {}  # since each answer cell last ran
        self._drawn: dict[str, list[Panel]] = {}  # by cell, the latest last
        self._plot_cells: dict[str, list[str]] = {}  # a plot's cell, and any run straight after it
        self._runs = 0
        self._last_run: dict[str, int] = {}  # by cell
        self._last_answered: dict[str, int] = {}  # by question
        self._named: set[str] = set()  # cells that said which question they answer
        self._ids: set[str | None] = set()
        self._cell = ""  # what tells the running cell from others; empty if it was provided
        self._answering: list[Item] = []
        self._figures.watch()
        shell.events.register("pre_run_cell", self._before_cell)
        shell.events.register("post_run_cell", self._after_cell)

    def attempts(self, item: Item) -> list[AnswerRun]:
        """The answer as its own cell left it, then as it is now."""
        own = self._values.get(item.name)
        now = self._variable(item)
        return [own, replace(now, elsewhere=True)] if own else [now]

    def own_plot(self, item: Item, taken: Collection[str]) -> Reading:
        """What its own cell drew, and the cells that went on from it unless they are `taken`."""
        cells = self._plot_cells.get(item.name, [])
        return self._plot([cell for cell in cells if cell in self._named or cell not in taken])

    def figures(self) -> list[Figure]:
        """The latest first."""
        figures: list[Figure] = []
        for cell, panels in self._drawn.items():
            readings = [self._plot([cell])]
            if figures and not any(panel["points"] or panel["bars"] for panel in panels):
                readings.append(self._plot([figures[-1].cell, cell]))
            figures.append(Figure(cell, panels, readings, cell in self._named))
        return figures[::-1]

    def ran_since(self, item: Item, figure: Figure) -> bool:
        """Whether the question's own cell has been run since this figure was drawn."""
        return self._last_answered.get(item.name, 0) >= self._last_run[figure.cell]

    def knows_cell_of(self, item: Item) -> bool:
        return item.name in self._ids

    def changed_since(self, item: Item) -> list[str]:
        """The earlier answers that have changed since this one's cell last ran."""
        return [name for name in item.rests_on if name in self._changed.get(item.name, ())]

    def catch_up(self) -> None:
        """Note what the running cell has done so far."""
        if not self._cell:
            return
        self._drawn.pop(self._cell, None)
        with _quietly():
            if panels := describe_batch(self._figures.batch):
                self._drawn[self._cell] = panels
        claimed = {cell for cells in self._plot_cells.values() for cell in cells}
        for cell in [cell for cell in self._drawn if cell not in claimed][:-MAX_LOOSE_PLOTS]:
            del self._drawn[cell]
        for item in self._answering:
            # An untestable function may draw random numbers; calling it would shift later ones.
            if not item.is_plot and (item.kind is not None or "probes" not in item.recipe):
                self._note_value(item.name, self._variable(item))

    def _note_value(self, name: str, attempt: AnswerRun) -> None:
        if name in self._values and self._values[name].reading != attempt.reading:
            for changed in self._changed.values():
                changed.add(name)
        self._values[name] = attempt

    def _before_cell(self, info: Any) -> None:
        source, cell_id = info.raw_cell, getattr(info, "cell_id", None)
        self._figures.new_batch()
        with _quietly():
            self._typed.follow(self._shell.transform_cell(source))
        code = fingerprint(source)
        self._cell = "" if code in self._provided else cell_id or code
        headings = _HEADING.findall(source)
        named = [item for item in self._items.values() if item.name in (cell_id, *headings)]
        self._runs += 1
        self._last_run[self._cell] = self._runs
        self._last_answered |= {item.name: self._runs for item in named}
        self._ids.add(cell_id)
        (self._named.add if named else self._named.discard)(self._cell)
        # An extra cell, or the rest of a split one, goes on with the plot before it.
        going_on = [item for item in self._answering if item.is_plot and self._cell]
        self._answering = named or going_on
        for item in self._answering:
            self._changed[item.name] = set()
            if item.name in headings:
                for cell in self._plot_cells.pop(item.name, [])[:1]:
                    self._drawn.pop(cell, None)  # without cell ids, an edit looks like a new cell
            if item.is_plot:
                cells = self._plot_cells.setdefault(item.name, [])
                cells += [] if self._cell in cells else [self._cell]

    def _after_cell(self, result: Any) -> None:
        self.catch_up()
        for item in self._answering:
            error = result and (result.error_before_exec or result.error_in_exec)
            self.errors[item.name] = type(error).__name__ if error else ""

    def _plot(self, cells: list[str]) -> Reading:
        batches = [self._drawn[cell] for cell in cells if cell in self._drawn]
        return {"type": "plot", "batches": batches} if batches else None

    def _variable(self, item: Item) -> AnswerRun:
        reading: Reading = None
        variables = self._shell.user_ns
        with _quietly():
            reading = take_reading(variables.get(spelling_of(item.name, variables)), item.recipe)
        return AnswerRun(reading, typed=item.must_move and item.name in self._typed)


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Looking at a student's objects must put no output or error of ours under their cell."""
    sink = io.StringIO()
    with (
        contextlib.redirect_stdout(sink),
        contextlib.redirect_stderr(sink),
        contextlib.suppress(Exception),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        yield
