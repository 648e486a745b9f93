"""Follows the cells as they run, to see each answer where the grader will see it."""

import contextlib
import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from betahat.answers.capture import Reading, take_reading
from betahat.answers.figures import FigureLog, describe_batch
from betahat.worksheet.student.sheet import Item, Sheet, fingerprint
from betahat.worksheet.student.typed import TypedNames

MAX_LOOSE_PLOTS = 20
_HEADING = re.compile(r"^\s*#\s*Answer:\s*(\w+)", re.M)


@dataclass(frozen=True)
class Attempt:
    reading: Reading
    typed: bool = False
    loose: bool = False  # a plot from a cell of no question, so perhaps not meant for this one


class History:
    def __init__(self, sheet: Sheet, shell: Any) -> None:
        self._shell = shell
        self._items = {item.name: item for item in sheet.items}
        self._provided = set(sheet.provided_cells)
        self._typed = TypedNames(self._items)
        self._figures = FigureLog()
        self._in_own_cell: dict[str, Attempt] = {}
        self._loose_plots: dict[str, Attempt] = {}
        self._cell = ""  # what tells the running cell from others; empty if it was provided
        self._answering: list[Item] = []
        self._figures.watch()
        shell.events.register("pre_run_cell", self._before_cell)
        shell.events.register("post_run_cell", self.catch_up)

    def attempts(self, item: Item) -> list[Attempt]:
        """The answer as its own cell left it, then as other cells have made it, latest first."""
        own = [self._in_own_cell[item.name]] if item.name in self._in_own_cell else []
        if item.is_plot:
            return [*own, *reversed(self._loose_plots.values())]
        return [*own, self._variable(item)]

    def catch_up(self, *_: Any) -> None:
        """Note what the running cell has done so far."""
        if not self._cell:
            return
        plots = [item for item in self._answering if item.is_plot]
        with _quietly():
            panels = describe_batch(self._figures.batch)
        drawn = {"type": "plot", "batches": [panels]} if panels else None
        self._loose_plots.pop(self._cell, None)
        if drawn and not plots:
            self._loose_plots[self._cell] = Attempt(drawn, loose=True)
            self._loose_plots = dict(list(self._loose_plots.items())[-MAX_LOOSE_PLOTS:])
        for item in self._answering:
            # An untestable function may draw random numbers; calling it would shift later ones.
            if item.is_plot or item.kind is not None or "probes" not in item.recipe:
                attempt = Attempt(drawn) if item.is_plot else self._variable(item)
                self._in_own_cell[item.name] = attempt

    def _before_cell(self, info: Any) -> None:
        source, cell_id = info.raw_cell, getattr(info, "cell_id", None)
        self._figures.new_batch()
        with _quietly():
            self._typed.follow(self._shell.transform_cell(source))
        code = fingerprint(source)
        self._cell = "" if code in self._provided else cell_id or code
        names = {cell_id, *_HEADING.findall(source)}
        self._answering = [item for item in self._items.values() if item.name in names]

    def _variable(self, item: Item) -> Attempt:
        with _quietly():
            reading = take_reading(self._shell.user_ns.get(item.name), item.recipe)
        return Attempt(reading, typed=item.must_move and item.name in self._typed)


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Reading calls the student's functions, whose output would be a puzzle here."""
    sink = io.StringIO()
    with contextlib.redirect_stdout(sink), contextlib.redirect_stderr(sink):  # noqa: SIM117
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
