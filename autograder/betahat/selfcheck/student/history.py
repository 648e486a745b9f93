"""Records the latest run of each cell: the variables before and after, its answers and plots."""

import ast
import contextlib
import hashlib
import io
import numbers
import re
import traceback
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from betahat.answers.capture import MAX_NUMBERS, MAX_TEXT, Reading, spelling_of, take_reading
from betahat.answers.figures import FigureLog, Panel, describe_batch
from betahat.notebooks.names import Names, sole_value
from betahat.selfcheck.student.sheet import Item, Sheet, fingerprint

MAX_RUNS = 500
_HEADING = re.compile(r"^\s*#\s*Answer:\s*(\w+)", re.M)
_TIMED = re.compile(r"^%%?time\b[ \t]*", re.M)

# A digest of each variable. A column that was added to a table is a variable too: `data[fit]`.
Digests = dict[str, str]


@dataclass(eq=False)
class CellRun:
    source: str
    cell_id: str | None  # not every front end sends one
    before: Digests
    saves: dict[Path, int]  # when each notebook in the folder had last been saved
    previous: "CellRun | None" = None  # the run before this cell's first
    statements: list[ast.stmt] = field(default_factory=list)  # those that were started
    error: str = ""
    after: Digests = field(default_factory=dict)
    sets: set[str] = field(default_factory=set)
    variables: dict[str, str] = field(default_factory=dict)  # the answers that it set, as spelled
    readings: dict[str, Callable[[], Reading]] = field(default_factory=dict)
    # By question, where its own cell did not set its name but yielded just one value.
    yields: dict[str, Callable[[], Reading]] = field(default_factory=dict)
    panels: list[Panel] = field(default_factory=list)


class CellHistory:
    def __init__(self, sheet: Sheet, shell: Any) -> None:
        self.runs: dict[str, CellRun] = {}  # the latest last
        self.folder = Path.cwd()
        self._shell = shell
        self._items = [item for item in sheet.items if item.scope != "written" and not item.is_plot]
        self._figures = FigureLog()
        self._objects: dict[str, tuple[Any, list[Any]]] = {}  # each variable, and its first columns
        self._digests: Digests = {}
        self.at_start = self._look_at_variables("")
        self._running: CellRun | None = None
        self._figures.watch()
        shell.events.register("pre_run_cell", self._before_cell)
        shell.events.register("post_run_cell", self._after_cell)

    def parse(self, source: str) -> list[ast.stmt]:
        """A cell's statements, or none if it has a syntax error."""
        with quietly():
            return ast.parse(self._shell.transform_cell(_TIMED.sub("", source))).body
        return []

    def catch_up(self) -> None:
        """Record what the running cell has done before its call of `check`."""
        if run := self._running:
            statements = self.parse(run.source)
            calls = [at for at, s in enumerate(statements) if "check" in names_in([s]).calls]
            self._record(run, statements[: calls[-1]] if calls else statements)

    def _before_cell(self, info: Any) -> None:
        with quietly():
            if self._running:  # JupyterLite does not report the end of a cell that awaits
                self._after_cell(self._shell.last_execution_result)
            self._figures.new_batch()
            self._start(info)

    def _start(self, info: Any) -> CellRun:
        source, cell_id = info.raw_cell, getattr(info, "cell_id", None)
        key = cell_id or " ".join(headings(source)) or fingerprint(source)
        latest = next(reversed(self.runs.values()), None)
        earlier = self.runs.pop(key, None)
        previous = earlier.previous if earlier else latest
        request = self._shell.get_parent() if hasattr(self._shell, "get_parent") else {}
        deleted = request.get("metadata", {}).get("deletedCells", [])  # JupyterLab sends these
        for gone in [*deleted, *list(self.runs)[:-MAX_RUNS]]:
            self.runs.pop(gone, None)
        run = CellRun(source, cell_id, self._digests, save_times(self.folder), previous)
        self._running = self.runs[key] = run
        return run

    def _after_cell(self, result: Any) -> None:
        with quietly():
            # The cell that imported the self-check began before anything was listening.
            run = self._running or self._start(result.info)
            self._running = None
            statements, unfinished = self.parse(run.source), []
            if error := result.error_before_exec or result.error_in_exec:
                run.error = f"{type(error).__name__}: {error}".splitlines()[0][:MAX_TEXT]
                line = 0 if result.error_before_exec else self._line_of(error)
                unfinished = [s for s in statements if s.lineno <= line <= (s.end_lineno or 0)]
                statements = [s for s in statements if (s.end_lineno or 0) < line]
            self._record(run, statements)
            run.statements += unfinished

    def _line_of(self, error: BaseException) -> int:
        frames = traceback.walk_tb(error.__traceback__)
        return next((line for frame, line in frames if frame.f_globals is self._shell.user_ns), 0)

    def _record(self, run: CellRun, finished: list[ast.stmt]) -> None:
        names, variables = names_in(finished), self._shell.user_ns
        inputs = [run.before.get(name) for name in sorted(names.reads)]
        run.statements = finished
        run.after = self._look_at_variables(_hash([fingerprint(run.source), inputs]))
        changed = {name for name, _ in run.before.items() ^ run.after.items()}
        columns = {name for name in run.after if assigns_column(run.source, name)}
        run.sets = changed | names.sets | (set() if run.error else columns)
        # A variable that is left over under another spelling must not hide this cell's.
        own = {name: variables[name] for name in run.sets if name in variables}
        for item in self._items:
            if (name := spelling_of(item.name, own)) in own:
                run.variables[item.name] = name
                run.readings[item.name] = _reader(item, own[name])
            elif item.name in (run.cell_id, *headings(run.source)) and not run.error:
                with quietly():
                    value = sole_value(finished)
                    if value and all(value != other.name for other in self._items):
                        run.yields[item.name] = _reader(item, eval(value, variables))
        with quietly():
            run.panels = describe_batch(self._figures.batch)

    def _look_at_variables(self, provenance: str) -> Digests:
        """An object that cannot be compared, such as a fit, is known by how it was made."""
        digests, objects = {}, {}
        for name, value in list(self._shell.user_ns.items()):
            if name.startswith("_") or name in self._shell.user_ns_hidden:
                continue
            is_table = isinstance(value, pd.DataFrame)
            old, columns = self._objects.get(name, (None, []))
            if old is not value:
                columns = list(value.columns) if is_table else []
            objects[name] = (value, columns)
            digests[name] = self._digests.get(name, "") if old is value else provenance
            with contextlib.suppress(Exception):
                if is_table:
                    parts = {label: _content(column) for label, column in value.items()}
                    digests[name] = _hash([(label, parts.pop(label, "")) for label in columns])
                    digests |= {f"{name}[{label}]": _hash(part) for label, part in parts.items()}
                else:
                    digests[name] = _hash(_content(value))
        self._objects, self._digests = objects, digests
        return digests


def _content(value: Any) -> Any:
    """Something whose `repr` is the same for equal values. Raises TypeError if there is none."""
    if value is None or isinstance(value, numbers.Number | str | np.generic | range):
        return value
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, pd.Series):
        return _content(value.index.to_numpy()), _content(value.to_numpy())
    if isinstance(value, np.ndarray) and value.size <= MAX_NUMBERS:
        return value.shape, (_content(value.tolist()) if value.dtype == object else value.tobytes())
    if isinstance(value, list | tuple | dict) and len(value) <= MAX_NUMBERS:
        return [_content(part) for part in (value.items() if isinstance(value, dict) else value)]
    if callable(value) and value.__module__ != "__main__":
        return value.__module__, value.__qualname__
    raise TypeError(type(value))


def _hash(content: Any) -> str:
    return hashlib.sha256(repr(content).encode()).hexdigest()[:16]


def _reader(item: Item, value: Any) -> Callable[[], Reading]:
    def read() -> Reading:
        with quietly():
            return take_reading(value, item.recipe)
        return None

    # An untestable function may draw random numbers, and calling it now would shift later ones.
    if item.kind is None and "probes" in item.recipe:
        return read
    return partial(lambda reading: reading, read())


def names_in(statements: list[ast.stmt]) -> Names:
    names = Names()
    with contextlib.suppress(RecursionError):
        names.visit(statements)
    return names


def headings(source: str) -> list[str]:
    """The questions that a cell says it answers."""
    return _HEADING.findall(source)


def assigns_column(source: str, variable: str) -> bool:
    column = variable.partition("[")[2][:-1]
    return bool(column and re.search(rf"""["']{re.escape(column)}["']\s*\]\s*=(?!=)""", source))


def save_times(folder: Path) -> dict[Path, int]:
    with contextlib.suppress(OSError):
        return {path: path.stat().st_mtime_ns for path in folder.glob("*.ipynb")}
    return {}


@contextlib.contextmanager
def quietly() -> Iterator[None]:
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
