"""Find the code that answers each question."""

import re
from itertools import pairwise

from betahat.notebooks.code import read_code
from betahat.notebooks.locked import COPIES
from betahat.notebooks.notes import Notes
from betahat.notebooks.pieces import Piece, survey
from betahat.notebooks.reference import Reference, Slot

_MARKS = re.compile(r"scatter|hist|bar|.*plot(?:_.*)?|errorbar|stem|contourf?|imshow")
_DRESSING = re.compile(
    r"subplots?|figure|show|legend|grid|ax[hv]?line|(?:set_)?(?:[xy]label|title)"
)
_MAX_JOINS = 100  # each one parses the joined text again
_SPLIT = "The answer to {} was spread over several cells, which were read together."
_ELSEWHERE = "The answer to {} was found outside its own cell."


def mend_splits(pieces: list[Piece], notes: Notes) -> list[Piece]:
    """Join neighbours that were split in the middle of a statement or a block."""
    mended: list[Piece] = []
    joins = 0
    for piece in pieces:
        last = mended[-1] if mended else None
        if last and joins < _MAX_JOINS and _may_continue(last, piece):
            joins += 1
            unfinished = not last.code.parses and _is_indented(piece)
            if unfinished or read_code(f"{last.source}\n{piece.source}").parses:
                _join(last, piece, notes)
                continue
        mended.append(piece)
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


def find_answers(pieces: list[Piece], reference: Reference, notes: Notes) -> list[Piece]:
    """Fill in `holds`, and give each answer's slot to the pieces that are its cell."""
    end = len(reference.slots)
    if reference.answers_are_variables or notes.sentences():
        _claim_copies(pieces, reference)
    survey(pieces, end)
    own: dict[Slot, list[Piece]] = {s: [] for s in reference.solutions if s.role == "answer"}
    for piece in pieces:
        if piece.slot in own and piece.slot:
            own[piece.slot].append(piece)
    dropped: set[Piece] = set()
    for slot, group in own.items():
        if len(group) > 1:
            dropped |= _repeats(group, pieces, notes)
            own[slot] = _release_strays([p for p in group if p not in dropped], slot, reference)
    pieces = [piece for piece in pieces if piece not in dropped]

    survey(pieces, end)
    unsettled = []
    for slot, group in own.items():
        for piece in group:
            piece.holds += [] if piece.is_blank else [slot]
        if len(group) > 1:
            notes.add(_SPLIT, slot.name)
        if not any(piece.assigns(slot) for piece in group):
            unsettled.append(slot)
    for search in (_by_variable, _by_drawing, _by_position):
        for slot in list(unsettled):
            # A plain assignment's answer need not assign what its tests read.
            if not reference.answers_are_variables and any(
                p.labelled and p.holds for p in own[slot]
            ):
                continue
            if found := search(slot, pieces, own[slot], reference):
                unsettled.remove(slot)
                _adopt(found, slot, pieces, own[slot], notes)
                survey(pieces, end)
    return _join_plots(pieces, notes)


def _claim_copies(pieces: list[Piece], reference: Reference) -> None:
    """Some editors paste a cell without its metadata."""
    loose = [piece for piece in _students(pieces) if piece.slot is None]
    originals: dict[str, Piece] = {}
    for piece in sorted(_students(pieces), key=lambda piece: piece.slot is None) if loose else ():
        original = originals.setdefault(piece.code.key, piece)
        if piece.slot is None and original is not piece:
            assigned = [slot for slot in reference.solutions if piece.assigns(slot)]
            if assigned:
                piece.slot = original.slot = original.slot or assigned[0]


def _repeats(group: list[Piece], pieces: list[Piece], notes: Notes) -> set[Piece]:
    """Copies of an answer. Running one twice could change the result."""
    worked = [piece for piece in group if not piece.is_blank]
    # The original is the one under the prompt, and the longest where a copy was split.
    ranked = sorted(worked, key=lambda piece: (not piece.in_place, -len(piece.code.key)))
    repeats: set[Piece] = set()
    for rank, piece in enumerate(ranked[:_MAX_JOINS]):
        original = next(
            (p for p in ranked[:rank] if p not in repeats and _contains(p, piece)), None
        )
        if original and not _is_rerun(original, piece, pieces):
            repeats.add(piece)
    repeats |= {piece for piece in group if piece.is_blank and _is_empty(piece)}
    if len(repeats) == len(group):
        repeats.remove(max(group, key=lambda piece: piece.in_place))
    if repeats:
        notes.add(COPIES)
    return repeats


def _is_empty(piece: Piece) -> bool:
    released = piece.slot.lines if piece.slot else []
    return all(line.strip() in ("", *released) for line in piece.source.split("\n"))


def _contains(whole: Piece, part: Piece) -> bool:
    ours, theirs = ("\n".join(["", *(s.key for s in p.code.statements), ""]) for p in (whole, part))
    is_part = len(part.code.statements) > 1 or bool(part.code.names.binds | part.code.names.changes)
    return whole.code.key == part.code.key or (is_part and part.code.parses and theirs in ours)


def _is_rerun(original: Piece, copy: Piece, pieces: list[Piece]) -> bool:
    """Whether the student changed an input and then worked the answer out again."""
    between = pieces[pieces.index(original) + 1 : pieces.index(copy)]
    reads = copy.code.names.reads
    return copy.in_place and any(p.slot is None and p.code.names.fresh & reads for p in between)


def _release_strays(group: list[Piece], slot: Slot, reference: Reference) -> list[Piece]:
    """A copy pasted under another question keeps its old label, but is no part of this answer."""
    home = [piece for piece in group if piece.in_place and not piece.is_blank]
    kept = []
    for piece in group:
        names = piece.code.names
        again = any(
            names.fresh & slot.variables & p.code.names.binds or (_draws(piece) and _draws(p))
            for p in home
        )
        another = names.binds & reference.variables and not piece.assigns(slot)
        if home and not piece.in_place and (again or another):
            piece.slot, piece.labelled = None, False
        else:
            kept.append(piece)
    return kept


def _students(pieces: list[Piece]) -> list[Piece]:
    return [
        piece
        for piece in pieces
        if piece.kind == "code"
        and (not piece.slot or piece.slot.is_solution)
        and not piece.is_blank
    ]


def _distance(piece: Piece, slot: Slot) -> int:
    return (
        0
        if piece.stands_at(slot)
        else min(abs(slot.index - piece.above), abs(slot.index - piece.below))
    )


def _by_variable(
    slot: Slot, pieces: list[Piece], own: list[Piece], reference: Reference
) -> list[Piece]:
    found = [piece for piece in _students(pieces) if piece.assigns(slot)]
    if not reference.answers_are_variables and own:
        # Beside an untouched stub, a name that is merely reused further on is no answer.
        found = [
            p for p in found if not p.slot and reference.slots[max(p.above, 0)].question is slot
        ]
    found.sort(
        key=lambda piece: (
            not piece.code.parses,
            slot.variables.isdisjoint(piece.code.names.fresh),
            _distance(piece, slot),
            piece.slot is not None,
        )
    )
    # Later cells at the same spot that assign it again or go on with it finish the answer.
    more = [p for p in found[1:] if not p.slot and p.stands_at(slot) and p.code.parses]
    return sorted([*found[:1], *more], key=pieces.index)


def _draws(piece: Piece) -> bool:
    return any(_MARKS.fullmatch(call) and "subplot" not in call for call in piece.code.names.calls)


def _by_drawing(
    slot: Slot, pieces: list[Piece], own: list[Piece], reference: Reference
) -> list[Piece]:
    if not slot.may_draw or any(map(_draws, own)):
        return []
    later = {name for s in reference.solutions if s.index > slot.index for name in s.variables}
    plots = [s for s in reference.solutions if s.may_draw and s is not slot]
    found = [
        piece
        for piece in _students(pieces)
        if _draws(piece)
        and not any(held.may_draw for held in piece.holds)
        and (
            piece.stands_at(slot)
            or not (piece.code.names.reads & later or any(map(piece.stands_at, plots)))
        )
    ]
    if own:
        # Its own cell is there, so a plot far from it was drawn for another reason.
        found = [piece for piece in found if reference.slots[max(piece.above, 0)].question is slot]
    found.sort(key=lambda piece: (bool(piece.code.names.reads & later), _distance(piece, slot)))
    return found[:1]


def _by_position(
    slot: Slot, pieces: list[Piece], own: list[Piece], reference: Reference
) -> list[Piece]:
    by_hand = not reference.answers_are_variables and slot.cell["metadata"]["nbgrader"].get("grade")
    if own and not (by_hand and all(piece.is_blank for piece in own)):
        return []
    found = [p for p in _students(pieces) if not p.slot and p.stands_at(slot)]
    if not found and not own and not reference.answers_are_variables:
        # An untouched stub that lost its metadata.
        found = [
            p for p in pieces if not p.slot and p.source.strip() == slot.shown and p.stands_at(slot)
        ]
    shared = found and any(
        other.role == "answer" and slot.index < other.index < found[0].below
        for other in reference.solutions
    )
    return found[:1] if shared else found


def _adopt(
    found: list[Piece], slot: Slot, pieces: list[Piece], own: list[Piece], notes: Notes
) -> None:
    if own or found[0].slot:
        notes.add(_ELSEWHERE, slot.name)
    for piece in found:
        piece.holds.append(slot)
        piece.slot = piece.slot or slot
    if found[0].slot is slot:
        for stub in [piece for piece in own if piece.is_blank]:
            pieces.remove(stub)
            # A stub may give code that the answer needs, and must not overwrite it afterwards.
            if not (stub.code.is_blank and _is_empty(stub)):
                pieces.insert(pieces.index(found[0]), stub)


def _join_plots(pieces: list[Piece], notes: Notes) -> list[Piece]:
    """A figure ends with its cell, so a plot that was split would lose its labels."""
    joined: set[Piece] = set()
    head = pieces[0] if pieces else None
    for _, piece in pairwise(pieces):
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
        _draws(p) or any(map(_DRESSING.fullmatch, p.code.names.calls)) for p in (first, second)
    ):
        return False
    if after & {"figure", "subplots"} or any(map(_MARKS.fullmatch, before & after)):
        return False
    return first.labelled == second.labelled or not (_draws(first) and _draws(second))
