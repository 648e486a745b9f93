"""Handouts of the shipped assignments, and a real kernel that cannot import betahat."""

import copy
import functools
import re
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from betahat.course.solutions_loader import load_assignment
from betahat.course.source_notebook import with_terms
from betahat.notebooks.parse import parse_notebook
from betahat.questions.key import Key
from betahat.questions.variants import draw_variant
from betahat.selfcheck import worksheet_file
from betahat.selfcheck.student.sheet import unpack

ROOT = Path(__file__).parents[2]
ASSIGNMENTS = sorted(
    path.stem for path in (ROOT / "solutions").glob("*.py") if "= Assignment(" in path.read_text()
)
NO_CELLS = {"cells": []}
WITHOUT_BETAHAT = """\
import sys
for name in ("betahat", "solutions", "nbgrader", "wrapt", "pydantic"):
    sys.modules[name] = None
"""
_SOLUTION = re.compile(r"### BEGIN SOLUTION.*?### END SOLUTION", re.S)


@functools.cache
def key_for(name, student="s01"):
    assignment, _ = load_assignment(ROOT, name)
    return Key(assignment, draw_variant(assignment, b"test", name, student).own)


def unpacked(file):
    """The sheet and the student's own part, as anyone who decodes the file would see them."""
    return [unpack(text) for text in re.findall(r'^_(?:SHEET|OWN) = "(.*)"', file.decode(), re.M)]


def model_notebook(name):
    source = parse_notebook((ROOT / "source" / name / f"{name}.ipynb").read_bytes())
    return with_terms(source, key_for(name).assignment, name)


def answered(notebook, answers=None, *, blank=False):
    """A copy with some answers replaced, or with all of them taken out."""
    notebook = copy.deepcopy(notebook)
    for cell in notebook["cells"]:
        name = cell["metadata"]["nbgrader"]["grade_id"]
        if name in (answers or {}):
            cell["source"] = f"# Answer: {name}\n{answers[name]}"
        elif blank:
            cell["source"] = _SOLUTION.sub("# YOUR CODE HERE", cell["source"])
    return notebook


def write_handout(folder, name, notebook=None):
    key = key_for(name)
    (folder / "worksheet.py").write_bytes(worksheet_file(key, notebook or model_notebook(name)))
    (folder / "data.csv").write_bytes(key.dataset.csv)
    for shared in key.assignment.files:
        (folder / shared).write_bytes((ROOT / "data" / shared).read_bytes())


def run_in_kernel(folder, sources, **options):
    """Each cell's outputs. By default any error fails the test."""
    cells = [nbformat.v4.new_code_cell(source) for source in (WITHOUT_BETAHAT, *sources)]
    notebook = nbformat.v4.new_notebook(cells=cells)
    NotebookClient(
        notebook, timeout=120, resources={"metadata": {"path": folder}}, **options
    ).execute()
    return [cell.outputs for cell in notebook.cells[1:]]


def code_of(notebook):
    return [cell["source"] for cell in notebook["cells"] if cell["cell_type"] == "code"]


def text_of(outputs):
    shown = (out.get("text") or out.get("data", {}).get("text/plain", "") for out in outputs)
    return " ".join(" ".join(shown).split())


def verdicts(outputs):
    return dict(re.findall(r"[✓✗!↑↻?○–] (\w+): ([A-Z][a-z ]+)\.", text_of(outputs)))
