"""Join the parts of a split cell that do not work apart."""

import re

from betahat.notebooks.code import read_code
from betahat.notebooks.notes import Notes
from betahat.notebooks.reference import Slot
from betahat.repair.pieces import Piece

_MARKS = re.compile(r"scatter|hist|bar|.*plot(?:_.*)?|errorbar|stem|contourf?|imshow")
_DRESSING = re.compile(
    r"subplots?|figure|show|legend|grid|ax[hv]?line|(?:set_)?(?:[xy]label|title)"
)
_MAX_JOINS = 100  # each one parses the joined text again


def mend_splits(pieces: list[Piece], notes: Notes) -> list[Piece]:
    """Join neighbours that were split in the middle of a statement or a block."""
    mended: list[Piece] = []
    latest: dict[Slot | None, Piece] = {}
    previous, joins = None, 0
    for piece in pieces:
        last = (piece.slot and latest.get(piece.slot)) or previous
        if last and joins < _MAX_JOINS and _may_continue(last, piece):
            joins += 1
            unfinished = not last.code.parses and _is_indented(piece)
            if unfinished or read_code(f"{last.source}\n{piece.source}").parses:
                _join(last, piece, notes)
                latest[last.slot] = last
                continue
        mended.append(piece)
        if not piece.is_blank or piece.is_fixed:
            latest[piece.slot] = previous = piece
    return mended


def _is_indented(piece: Piece) -> bool:
    return piece.source.lstrip("\n").startswith((" ", "\t"))


def _may_continue(first: Piece, second: Piece) -> bool:
    slots = {first.slot, second.slot} - {None}
    if first.kind != "code" or second.kind != "code" or len(slots) > 1:
        return False
    if any(slot and slot.role != "answer" for slot in slots):
        return False
    # A stray indent at the top of a cell of its own is something IPython forgives.
    same_cell = first.labelled == second.labelled and bool(slots)
    in_block = first.source.rstrip().rpartition("\n")[2].startswith((" ", "\t"))
    if _is_indented(second) and (same_cell or (in_block and (slots or not first.labelled))):
        return True
    return not second.code.parses or (not first.code.parses and not second.is_blank)


def _join(first: Piece, second: Piece, notes: Notes) -> None:
    first.source = f"{first.source.rstrip()}\n{second.source}"
    first.slot = first.slot or second.slot
    first.labelled |= second.labelled
    notes.add("Code that had been split over two cells was joined again.")


def draws(piece: Piece) -> bool:
    return any(_MARKS.fullmatch(call) and "subplot" not in call for call in piece.code.names.calls)


def join_plots(pieces: list[Piece], notes: Notes) -> list[Piece]:
    """A figure ends with its cell, so a plot that was split would lose its labels."""
    joined: set[Piece] = set()
    head = None
    for piece in pieces:
        if head and len(joined) < _MAX_JOINS and _is_one_plot(head, piece):
            _join(head, piece, notes)
            head.holds = list(dict.fromkeys(head.holds + piece.holds))
            joined.add(piece)
        else:
            head = piece
    return [piece for piece in pieces if piece not in joined]


def _is_one_plot(first: Piece, second: Piece) -> bool:
    slots = {first.slot, second.slot} - {None}
    if len(slots) != 1 or not all(slot and slot.may_draw for slot in slots):
        return False
    before, after = first.code.names.calls, second.code.names.calls
    if not (first.code.parses and second.code.parses) or "show" in before:
        return False
    if not all(
        draws(p) or any(map(_DRESSING.fullmatch, p.code.names.calls)) for p in (first, second)
    ):
        return False
    if after & {"figure", "subplots"} or any(map(_MARKS.fullmatch, before & after)):
        return False
    return first.labelled == second.labelled or not (draws(first) and draws(second))
