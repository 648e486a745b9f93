"""Handles an answer that is spread over cells: drops its copies and joins its split parts."""

import re

from betahat.notebooks.code import read_code
from betahat.notebooks.notes import Notes
from betahat.notebooks.reference import Reference, Slot
from betahat.repair.locked import COPIES
from betahat.repair.pieces import Piece

_MAX_COPIES = 50  # of one answer; each is compared with all the others
_DRAWS = re.compile(r"scatter|hist|bar|.*plot(?:_.*)?|errorbar|stem|contourf?|imshow")
_DECORATES = re.compile(
    r"subplots?|figure|show|legend|grid|ax[hv]?line|(?:set_)?(?:[xy]label|title)"
)
_MAX_JOINS = 100  # each one parses the joined text again


def label_copies(pieces: list[Piece], reference: Reference) -> None:
    """Give a copy of an answer its slot, since some editors paste a cell without its metadata."""
    work = [piece for piece in pieces if piece.is_work]
    if all(piece.slot for piece in work):
        return
    originals: dict[str, Piece] = {}
    for piece in sorted(work, key=lambda piece: piece.slot is None):
        original = originals.setdefault(_effect(piece), piece)
        if piece.slot is None and original is not piece and piece.code.parses:
            assigned = [slot for slot in reference.solutions if piece.assigns(slot)]
            if assigned and (original.slot is None or original.slot.is_solution):
                piece.slot = original.slot = original.slot or assigned[0]


def _effect(piece: Piece) -> str:
    """The statements that set something, which leaves out those that only print."""
    return "\n".join(s.key for s in piece.code.statements if s.names.sets)


def redundant_copies(group: list[Piece], pieces: list[Piece], notes: Notes) -> set[Piece]:
    """Those of one answer's pieces that add nothing to the others."""
    worked = [piece for piece in group if not piece.is_blank][:_MAX_COPIES]
    found = {piece for piece in group if piece.is_untouched}
    # The original is the one under the prompt, and the longest where a copy was split.
    for whole in sorted(worked, key=lambda piece: (not piece.in_place, -len(piece.code.key))):
        if whole in found:
            continue
        parts = [p for p in worked if p is not whole and p not in found and _contains(whole, p)]
        # A later copy with a line taken out is a correction, unless the rest follows it.
        later = [part for part in parts if worked.index(part) > worked.index(whole)]
        complete = _effect(whole) in "\n".join(filter(None, map(_effect, later)))
        found |= {
            p for p in parts if p not in later or (complete and not _is_rerun(whole, p, pieces))
        }
    if len(found) == len(group):
        found.remove(max(group, key=lambda piece: piece.in_place))
    if found:
        notes.add(COPIES)
    return found


def _contains(whole: Piece, part: Piece) -> bool:
    ours, theirs = ("\n".join(["", *(s.key for s in p.code.statements), ""]) for p in (whole, part))
    return whole.code.key == part.code.key or (bool(_effect(part)) and theirs in ours)


def _is_rerun(original: Piece, copy: Piece, pieces: list[Piece]) -> bool:
    """Whether the student changed an input and then worked the answer out again."""
    between = pieces[pieces.index(original) + 1 : pieces.index(copy)]
    reads = copy.code.names.reads
    return copy.in_place and any(p.slot is None and p.code.names.fresh & reads for p in between)


def unlabel_pasted_copies(group: list[Piece], slot: Slot, reference: Reference) -> list[Piece]:
    """Take out of the group a copy that was pasted under another question, label and all."""
    home = [piece for piece in group if piece.in_place and not piece.is_blank]
    assigned = slot.variables & {name for piece in home for name in piece.code.names.binds}
    drawn = any(map(draws, home))
    for piece in group:
        names = piece.code.names
        again = names.fresh & assigned or (drawn and draws(piece))
        another = names.binds & reference.variables and not piece.assigns(slot)
        if home and not piece.in_place and (again or another):
            piece.slot, piece.labelled = None, False
    return [piece for piece in group if piece.slot]


def join_split_statements(pieces: list[Piece], notes: Notes) -> list[Piece]:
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
    return any(_DRAWS.fullmatch(call) and "subplot" not in call for call in piece.code.names.calls)


def join_plots(pieces: list[Piece], notes: Notes) -> list[Piece]:
    """Join the cells of one plot, which would lose its labels since a figure ends with its cell."""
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
        draws(p) or any(map(_DECORATES.fullmatch, p.code.names.calls)) for p in (first, second)
    ):
        return False
    if after & {"figure", "subplots"} or any(map(_DRAWS.fullmatch, before & after)):
        return False
    return first.labelled == second.labelled or not (draws(first) and draws(second))
