"""Turn a file into a notebook of one plain shape, or say why it is none."""

import json
from typing import Any

from betahat.errors import Ungradable

Notebook = dict[str, Any]
Cell = dict[str, Any]

MAX_CELLS = 1000
MAX_LINES = 20_000
MAX_CHARACTERS = 20_000_000  # Colab pastes pictures into the text of a cell
MAX_JSON_ITEMS = 5_000_000  # each costs far more memory than the byte that makes it
_NOT_NOTEBOOKS = {
    (b"<",): "is a web page (an HTML export), not a notebook",
    (b"%PDF",): "is a PDF, not a notebook",
    (b"PK\x03\x04",): "is a zip archive or an Office document, not a notebook",
    (b"{\\rtf",): "was saved as rich text, not as a notebook",
    (b"version https://git-lfs",): "is a Git LFS pointer, not the notebook itself",
}


def parse_notebook(content: bytes) -> Notebook:
    """Each cell comes with a known `cell_type`, a str `source` and a dict `metadata`."""
    notebook = _load(content)
    if not isinstance(notebook, dict) or not isinstance(notebook.get("cells"), list):
        if isinstance(notebook, dict) and "worksheets" in notebook:
            raise Ungradable("The file is in notebook format 3. Open it in Jupyter and save it.")
        raise Ungradable("The file is JSON, but not a notebook: it has no cells.")
    if len(notebook["cells"]) > MAX_CELLS:
        raise Ungradable(f"The file has more than {MAX_CELLS:,} cells.")
    cells = [_tidy(cell) for cell in notebook["cells"] if cell is not None]
    if sum(len(cell["source"]) for cell in cells) > MAX_CHARACTERS:
        raise Ungradable(f"The file has more than {MAX_CHARACTERS:,} characters in its cells.")
    if sum(cell["source"].count("\n") for cell in cells) > MAX_LINES:
        raise Ungradable(f"The file has more than {MAX_LINES:,} lines in its cells.")
    return {**notebook, "cells": cells, "metadata": as_dict(notebook.get("metadata"))}


def as_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_text(value: object) -> str:
    """The format stores text as a string or as a list of lines."""
    parts = value if isinstance(value, list) else [value]
    text = "".join([part for part in parts if isinstance(part, str)])
    # JSON can spell half a surrogate pair, which no file or database takes.
    return text if text.isascii() else text.encode(errors="replace").decode()


def grading(cell: Cell) -> dict[str, Any]:
    """The cell's nbgrader metadata, if it has any."""
    return as_dict(cell.get("metadata", {}).get("nbgrader"))


def grade_id(cell: Cell) -> str:
    name = grading(cell).get("grade_id")
    return name if isinstance(name, str) else ""


def tags(cell: Cell) -> list[Any]:
    listed = cell.get("metadata", {}).get("tags")
    return listed if isinstance(listed, list) else []


def is_locked(cell: Cell) -> bool:
    return bool(grading(cell).get("locked"))


def is_task(cell: Cell) -> bool:
    return cell["cell_type"] == "markdown" and bool(grading(cell).get("task"))


def is_test(cell: Cell) -> bool:
    marks = grading(cell)
    return cell["cell_type"] == "code" and bool(marks.get("grade")) and not marks.get("solution")


def _load(content: bytes) -> object:
    if len(content) > MAX_JSON_ITEMS and sum(map(content.count, b",[{")) > MAX_JSON_ITEMS:
        raise Ungradable("The file holds too much output to read. Clear the outputs and save it.")
    try:
        return json.loads(content, strict=False)
    except RecursionError:
        raise Ungradable("The file is nested too deeply to be a notebook.") from None
    except ValueError as error:
        raise Ungradable(f"The file {_cause(content, error)}.") from None


def _cause(content: bytes, error: ValueError) -> str:
    body = content.removeprefix(b"\xef\xbb\xbf").strip(b" \t\r\n\0")
    if not body:
        return "is empty"
    for starts, cause in _NOT_NOTEBOOKS.items():
        if body.startswith(starts):
            return cause
    if not body.startswith(b"{"):
        return "is not a notebook; it may be a script or plain text"
    if b"\n<<<<<<< " in body:
        return "holds an unresolved Git merge conflict"
    if body.count(b"{") > body.count(b"}") or not body.endswith(b"}"):
        return "is truncated: it ends in the middle of the notebook"
    if isinstance(error, UnicodeDecodeError):
        return "is not saved as UTF-8"
    return f"is damaged: it is not valid JSON ({error})"


def _tidy(cell: object) -> Cell:
    if not isinstance(cell, dict):
        raise Ungradable("The file is damaged: its list of cells holds something else.")
    kind = cell.get("cell_type")
    if kind not in ("code", "markdown", "raw"):
        kind = "code" if "outputs" in cell else "markdown"
    source = as_text(cell.get("source"))
    if "\r" in source:
        source = source.replace("\r\n", "\n").replace("\r", "\n")
    return {**cell, "cell_type": kind, "source": source, "metadata": as_dict(cell.get("metadata"))}
