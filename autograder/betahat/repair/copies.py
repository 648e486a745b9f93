"""Tell copies of an answer cell from its parts. Running a copy could change the result."""

from betahat.notebooks.notes import Notes
from betahat.notebooks.reference import Reference, Slot
from betahat.repair.locked import COPIES
from betahat.repair.pieces import Piece
from betahat.repair.splits import draws

_MAX_COPIES = 50  # of one answer; each is compared with all the others


def claim_copies(pieces: list[Piece], reference: Reference) -> None:
    """Some editors paste a cell without its metadata."""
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


def repeats(group: list[Piece], pieces: list[Piece], notes: Notes) -> set[Piece]:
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


def release_strays(group: list[Piece], slot: Slot, reference: Reference) -> list[Piece]:
    """A copy pasted under another question keeps its old label, but is no part of this answer."""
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
