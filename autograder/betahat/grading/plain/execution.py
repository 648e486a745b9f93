"""Runs a plain assignment's notebooks in turn, as nbgrader would.

nbgrader runs them all in one folder, and each of our runs has a fresh one. So the files that one
notebook wrote are sent out as plain data and handed to the next.
"""

import base64
import json
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from betahat.errors import Ungradable
from betahat.grading.plain import scoring
from betahat.grading.plain.assignment import PlainAssignment, PlainNotebook
from betahat.notebooks.parse import Notebook, grade_id, tags
from betahat.runner import Runner
from betahat.runner.jobs import Cell, CellResult, Job

# Runs in the student's process before the first cell, which may change the working folder.
WATCH_FOLDER = """
import base64, json, pathlib, sys, zlib
def changed_files(checksums, folder=pathlib.Path.cwd()):
    changed = dict.fromkeys(checksums)
    for path in folder.rglob("*"):
        name = path.relative_to(folder).as_posix()
        clutter = name.startswith(".") or "__pycache__" in name
        if path.is_file() and (name in checksums or not clutter):
            content = path.read_bytes()
            if zlib.crc32(content) == checksums.get(name):
                del changed[name]
            else:
                changed[name] = base64.b64encode(zlib.compress(content, 1)).decode()
    sys.betahat_report = json.dumps(changed)
sys.betahat_make_report = changed_files
"""
MAX_WRITTEN_BYTES = 200 * 2**20
# The runner caps each value, so the report travels in parts.
_PARTS, _PART_CHARACTERS = 16, 3 * 2**20


@dataclass(frozen=True)
class ExecutedNotebook:
    notebook: Notebook  # with its outputs
    results: Mapping[int, CellResult]  # by cell index
    outcomes: Mapping[str, scoring.CellOutcome]  # of the test cells, by grade_id


@dataclass(frozen=True)
class Executor:
    assignment: PlainAssignment
    environment: Mapping[str, str]
    folder_name: str
    runner: Runner

    def run(
        self, notebooks: Mapping[str, Notebook], files: Mapping[str, bytes]
    ) -> dict[str, ExecutedNotebook]:
        """Run the notebooks in turn, each on the files that the one before left."""
        executed, uncarried = {}, None
        for position, (name, notebook) in enumerate(notebooks.items(), 1):
            plain = self.assignment.notebooks[name]
            cells = self._cells_to_run(plain, notebook)
            prelude, closing = scoring.BRACKET_WARNINGS, []
            if position < len(notebooks):
                prelude += WATCH_FOLDER
                closing = [Cell("pass", report_expressions(files))]
            job = Job(
                [*cells.values(), *closing],
                files,
                prelude=f"exec({prelude!r}, {{}})",
                environment={**self.environment, "NBGRADER_EXECUTION": "autograde"},
                folder_name=self.folder_name,
            )
            ran = self.runner.run(job)
            results = dict(zip(cells, ran, strict=False))
            executed[name] = self._with_outputs(plain, notebook, results)
            if uncarried and any(result.error for result in ran):
                raise Ungradable(
                    f"The files that `{uncarried}.ipynb` wrote are too large to be handed on to "
                    f"`{name}.ipynb`, which may have failed for want of them."
                )
            if closing:
                after = apply_changes(files, ran[-1].values)
                files, uncarried = (files, name) if after is None else (after, uncarried)
        return executed

    def _cells_to_run(self, plain: PlainNotebook, notebook: Notebook) -> dict[int, Cell]:
        tests = plain.tests
        return {
            index: Cell(cell["source"], withheld=grade_id(cell) in tests)
            for index, cell in enumerate(notebook["cells"])
            if cell["cell_type"] == "code"
            and (grade_id(cell) in tests or self.assignment.settings.skip_tag not in tags(cell))
        }

    def _with_outputs(
        self, plain: PlainNotebook, notebook: Notebook, results: Mapping[int, CellResult]
    ) -> ExecutedNotebook:
        cells = [dict(cell) for cell in notebook["cells"]]
        ignore, tests, outcomes = self.assignment.settings.ignore_stderr, plain.tests, {}
        for count, (index, result) in enumerate(results.items(), 1):
            cell, name = cells[index], grade_id(cells[index])
            # A test that itself calls `warn` means the warning as a failure.
            forgive = name in tests and not re.search(r"\bwarn\(", cell["source"])
            outputs = [*scoring.separate_warnings(result.outputs, forgive=forgive, ignore=ignore)]
            if name in tests:
                outcomes[name] = _outcome(result, outputs)
                outputs = scoring.stating_score(outputs, outcomes[name], tests[name])
            cell |= {"outputs": outputs, "execution_count": count}
        return ExecutedNotebook(notebook | {"cells": cells}, results, outcomes)


def _outcome(result: CellResult, outputs: list[scoring.Output]) -> scoring.CellOutcome:
    if result.fault:
        return scoring.CellOutcome("stopped", result.fault.message)
    if result.error:
        return scoring.CellOutcome("error", result.error[:1000])
    return scoring.read_outcome(outputs)


def report_expressions(files: Mapping[str, bytes]) -> dict[str, str]:
    """Expressions that give the changed files, if evaluated in order after the last cell."""
    checksums = {name: zlib.crc32(content) for name, content in files.items()}
    report, size = "__import__('sys').betahat_report", _PART_CHARACTERS
    parts = {f"part{n}": f"{report}[{n * size}:{(n + 1) * size}]" for n in range(_PARTS)}
    return {"make": f"__import__('sys').betahat_make_report({checksums!r})", **parts}


def apply_changes(files: Mapping[str, bytes], values: Mapping[str, Any]) -> dict[str, bytes] | None:
    """The folder after the run, or None if the report is missing, too large or malformed."""
    try:
        changes = json.loads("".join(values.get(f"part{n}", "") for n in range(_PARTS)))
    except (TypeError, ValueError, RecursionError):
        return None
    if not isinstance(changes, dict):
        return None
    after, room = dict(files), MAX_WRITTEN_BYTES
    for name, packed in changes.items():
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts or not path.parts or "\0" in name:
            return None
        if packed is None:
            after.pop(name, None)
            continue
        unpacker = zlib.decompressobj()
        try:
            after[name] = unpacker.decompress(base64.b64decode(packed), room + 1)
        except (TypeError, ValueError, zlib.error):
            return None
        room -= len(after[name])
        if room < 0 or not unpacker.eof:
            return None
    return after
