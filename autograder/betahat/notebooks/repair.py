"""Turn a student's notebook into one that runs from top to bottom and opens in Formgrader."""

from dataclasses import dataclass

from betahat.notebooks.parse import Notebook, grade_id
from betahat.notebooks.reference import Reference


@dataclass(frozen=True)
class Place:
    cells: tuple[int, ...]
    extras: tuple[int, ...]


@dataclass(frozen=True)
class Repaired:
    notebook: Notebook
    answers: dict[str, Place]
    notes: list[str]


def repair(notebook: Notebook, reference: Reference) -> Repaired:
    """Put the student's tagged answers into the reference."""
    written = {grade_id(cell): cell["source"] for cell in notebook["cells"]}
    cells = []
    for slot in reference.slots:
        source = written.get(slot.name, slot.source) if slot.is_solution else slot.source
        cell = {**slot.cell, "id": f"cell-{slot.index}", "source": source}
        if slot.kind == "code":
            cell |= {"outputs": [], "execution_count": None}
        cells.append(cell)
    answers = {slot.name: Place((slot.index,), ()) for slot in reference.solutions}
    return Repaired({**reference.notebook, "cells": cells, "nbformat_minor": 5}, answers, [])
