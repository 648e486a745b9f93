"""Turn a student's notebook into one that runs from top to bottom and opens in Formgrader."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from betahat.errors import Ungradable
from betahat.notebooks.notes import Notes
from betahat.notebooks.parse import Cell, Notebook, as_dict, as_text, grade_id, grading
from betahat.notebooks.reference import Reference, Slot
from betahat.notebooks.sanitize import pictures
from betahat.repair.answer_parts import join_split_statements
from betahat.repair.answers import find_answers
from betahat.repair.leftovers import drop_placeholders, use_issued_data
from betahat.repair.locked import add_missing, drop_repeats, put_setup_first
from betahat.repair.match_cells import CellMatcher
from betahat.repair.missing_packages import MissingPackages
from betahat.repair.order import DependencyOrder, choose_order
from betahat.repair.pieces import Piece
from betahat.repair.retyped import may_be_code, restore_cell_types
from betahat.repair.written import gather_written

MAX_CODE = 500_000  # characters that may have to be parsed
# Formgrader gives 0 for a cell that is unchanged, so one whose answer is elsewhere has to say so.
_POINTER = "# The answer to this question is in another cell."


@dataclass(frozen=True)
class Place:
    """Where one answer is, as indexes into the repaired notebook."""

    cells: tuple[int, ...]  # they hold the answer; never empty
    extras: tuple[int, ...]  # the student's other code that stands with the question


@dataclass(frozen=True)
class Repaired:
    notebook: Notebook
    answers: dict[str, Place]  # by grade_id
    notes: list[str]


def repair(
    notebook: Notebook, reference: Reference, files: Collection[str] | None = None
) -> Repaired:
    """A repaired copy of a notebook from `parse_notebook`.

    `files` are the paths in the run's folder. Without them no package is taken to be missing.
    """
    cells = notebook["cells"]
    if (
        sum(len(cell["source"]) for cell in cells if may_be_code(cell["cell_type"], cell["source"]))
        > MAX_CODE
    ):
        raise Ungradable(f"The notebook has more than {MAX_CODE:,} characters of code and text.")
    notes = Notes()
    try:
        pieces = _repair_cells(cells, reference, notes)
        if files is not None:
            MissingPackages(pieces, reference, files, notes).comment_out()
    except RecursionError:
        raise Ungradable("Too many of the notebook's cells depend on cells below them.") from None
    if _kernel(notebook) not in (None, _kernel(reference.notebook)):
        notes.add("The notebook was run with the course's kernel instead of the one it names.")
    repaired = {
        "cells": _cells(pieces),
        "metadata": dict(reference.notebook.get("metadata", {})),
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return Repaired(repaired, _places(pieces, reference), notes.sentences())


def _repair_cells(cells: list[Cell], reference: Reference, notes: Notes) -> list[Piece]:
    pieces = CellMatcher(cells, reference, notes).pieces()
    pieces = drop_repeats(pieces, reference, notes)
    pieces = restore_cell_types(pieces, reference, notes)
    if reference.answers_are_variables:
        use_issued_data(pieces, reference, notes)
    pieces = join_split_statements(pieces, notes)
    pieces = find_answers(pieces, reference, notes)
    pieces = gather_written(pieces, reference, notes)
    intact = {reference.by_name.get(grade_id(c)) for c in cells if _is_intact(c, reference)}
    if any(piece.slot and piece.slot.name and piece.slot not in intact for piece in pieces):
        notes.add("The grading metadata of some cells was missing or altered, and was restored.")
    pieces = add_missing(pieces, reference, notes)
    pieces = put_setup_first(pieces, reference, notes)
    pieces = choose_order(pieces, reference, notes)
    # A plain assignment may reuse names and give answers away further down, so there a name that
    # is not yet defined is an error, as under nbgrader.
    if reference.answers_are_variables:
        pieces = DependencyOrder(pieces, notes).run_order()
        drop_placeholders(pieces, reference, notes)
    return pieces


def _kernel(notebook: Notebook) -> object:
    return as_dict(as_dict(notebook.get("metadata")).get("kernelspec")).get("name")


def _is_intact(cell: Cell, reference: Reference) -> bool:
    """Whether the cell has the grading metadata that it was released with."""
    slot = reference.by_name.get(grade_id(cell))
    if slot is None:
        return False
    # The checksum of a test differs from the reference's, which covers the hidden tests too.
    # Points may have been changed since the release.
    ignored = {"checksum": "", "points": ""}
    if slot.role == "locked":  # the handout's last check() is made a test, for Validate
        ignored |= {"grade": ""}
    return grading(cell) | ignored == grading(slot.cell) | ignored


def _cells(pieces: list[Piece]) -> list[Cell]:
    """The pieces as cells. An answer's metadata goes on its last piece with work in it."""
    ranked = sorted(pieces, key=lambda piece: piece.slot in piece.holds)
    bearers = {piece.slot: piece for piece in ranked if piece.slot}
    held = {slot for piece in pieces for slot in piece.holds}
    taken = {slot.cell.get("id") for slot in bearers}
    cells = []
    for index, piece in enumerate(pieces):
        slot = piece.slot if piece.slot and bearers[piece.slot] is piece else None
        cell = _cell(piece, slot)
        if slot in held and slot not in piece.holds:
            cell["source"] = f"{piece.source}\n{_POINTER}"
        if not cell["id"]:
            cell["id"] = f"cell-{index}"
            while cell["id"] in taken:
                cell["id"] += "-"
        cells.append(cell)
    return cells


def _cell(piece: Piece, slot: Slot | None) -> Cell:
    original = slot.cell if slot else {}
    metadata = dict(original.get("metadata", {}))
    if "nbgrader" in metadata:
        metadata["nbgrader"] = dict(metadata["nbgrader"])
    cell = {
        "id": original.get("id"),
        "cell_type": piece.kind,
        "metadata": metadata,
        "source": piece.source,
    }
    if piece.kind == "code":
        return cell | {"execution_count": None, "outputs": []}
    attached = as_dict((original if piece.is_fixed else piece.cell).get("attachments"))
    if attached and not piece.is_fixed:
        attached = {as_text(name): pictures(bundle) for name, bundle in attached.items()}
    return cell | {"attachments": attached} if attached else cell


def _places(pieces: list[Piece], reference: Reference) -> dict[str, Place]:
    cells: dict[Slot, list[int]] = {slot: [] for slot in reference.solutions}
    extras: dict[Slot | None, list[int]] = {}
    for index, piece in enumerate(pieces):
        for slot in piece.holds:
            cells[slot].append(index)
        if piece.kind == "code" and piece.slot is None and piece.source.strip():
            beside = reference.slots[math.ceil(piece.rank)].question if piece.rank >= 0 else None
            extras.setdefault(beside, []).append(index)
    places = {}
    for slot, indexes in cells.items():
        others = set(extras.get(slot, ()))
        if indexes and not any(pieces[at].labelled and pieces[at].slot is slot for at in indexes):
            others |= {at for group in extras.values() for at in group if pieces[at].assigns(slot)}
        indexes = indexes or [max(at for at, piece in enumerate(pieces) if piece.slot is slot)]
        places[slot.name] = Place(tuple(indexes), tuple(sorted(others)))
    return places
