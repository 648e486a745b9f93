"""Find the code that answers each question."""

from betahat.notebooks.notes import Notes
from betahat.notebooks.reference import Reference, Slot
from betahat.repair.answer_parts import (
    draws,
    join_plots,
    label_copies,
    redundant_copies,
    unlabel_pasted_copies,
)
from betahat.repair.pieces import Piece, locate

_SPLIT = "The answer to {} was spread over several cells, which were read together."
_ELSEWHERE = "The answer to {} was taken from another cell, which costs no marks."


def find_answers(pieces: list[Piece], reference: Reference, notes: Notes) -> list[Piece]:
    """Fill in `holds`, and give each answer's slot to the pieces that are its cell."""
    end = len(reference.slots)
    if reference.answers_are_variables:
        label_copies(pieces, reference)
    locate(pieces, end)
    own: dict[Slot, list[Piece]] = {s: [] for s in reference.solutions if s.role == "answer"}
    for piece in pieces:
        if piece.slot in own and piece.slot:
            own[piece.slot].append(piece)
    dropped: set[Piece] = set()
    for slot, group in own.items():
        if len(group) > 1:
            dropped |= redundant_copies(group, pieces, notes)
            own[slot] = unlabel_pasted_copies(
                [p for p in group if p not in dropped], slot, reference
            )
    pieces = [piece for piece in pieces if piece not in dropped]

    locate(pieces, end)
    unsettled, by_name = [], reference.answers_are_variables
    for slot, group in own.items():
        for piece in group:
            piece.holds += [] if piece.is_blank else [slot]
        if len(group) > 1:
            notes.add(_SPLIT, slot.name)
        if not any(p.assigns(slot) if by_name else p.holds for p in group):
            unsettled.append(slot)
    # A plain assignment may reuse a name, so there the place of a cell says more.
    searches = (
        (_by_variable, _by_drawing, _among_its_neighbours, _by_position)
        if by_name
        else (_in_its_place, _moved_away, _by_position)
    )
    for search in searches:
        for slot in list(unsettled):
            if found := search(slot, pieces, own[slot], reference):
                unsettled.remove(slot)
                _adopt(found, slot, pieces, own[slot], notes)
                locate(pieces, end)
    return join_plots(pieces, notes)


def _students(pieces: list[Piece]) -> list[Piece]:
    return [piece for piece in pieces if piece.is_work]


def _under(piece: Piece, slot: Slot) -> bool:
    return piece.follows is not None and piece.follows.question is slot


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


def _in_its_place(
    slot: Slot, pieces: list[Piece], own: list[Piece], reference: Reference
) -> list[Piece]:
    """Find a plain answer, or its stub, where its cell stands or stood."""
    added = _added(pieces, reference)
    near = [p for p in added if p.follows is slot or p.above <= slot.index <= p.below]
    found = [p for p in near if p.assigns(slot) or (not own and p.code.key == slot.code.key)]
    if not (found or own):
        read = {name for p in pieces if p.is_fixed or p.is_work for name in p.code.names.needs}
        found = [piece for piece in near if piece.code.names.binds & read]
    return found[:1] if found and _is_shared(found[0], slot, reference) else found


def _moved_away(
    slot: Slot, pieces: list[Piece], own: list[Piece], reference: Reference
) -> list[Piece]:
    """Find by its variables a plain answer whose cell is gone."""
    if own:
        return []
    found = _by_variable(slot, _added(pieces, reference), own, reference)
    return found or _by_variable(slot, [piece for piece in pieces if piece.slot], own, reference)


def _added(pieces: list[Piece], reference: Reference) -> list[Piece]:
    """The code cells that the student added, other than copies of the instructor's."""
    given = {slot.code.key for slot in reference.slots if not slot.is_solution}
    return [p for p in pieces if p.kind == "code" and not p.slot and p.code.key not in given]


def _is_shared(piece: Piece, slot: Slot, reference: Reference) -> bool:
    """Whether a later answer's cell is missing from the same place."""
    return any(s.role == "answer" and slot.index < s.index < piece.below for s in reference.slots)


def _by_drawing(
    slot: Slot, pieces: list[Piece], own: list[Piece], reference: Reference
) -> list[Piece]:
    if not slot.may_draw or any(map(draws, own)):
        return []
    later = {name for s in reference.solutions if s.index > slot.index for name in s.variables}
    plots = [s for s in reference.solutions if s.may_draw and s is not slot]
    found = [
        piece
        for piece in _students(pieces)
        if draws(piece)
        and not any(held.may_draw for held in piece.holds)
        and (
            piece.stands_at(slot)
            or not (piece.code.names.reads & later or any(map(piece.stands_at, plots)))
        )
    ]
    if own:
        # Its own cell is there, so a plot far from it was drawn for another reason.
        found = [piece for piece in found if piece.stands_at(slot) or _under(piece, slot)]
    found.sort(key=lambda piece: (bool(piece.code.names.reads & later), _distance(piece, slot)))
    return found[:1]


def _among_its_neighbours(
    slot: Slot, pieces: list[Piece], own: list[Piece], reference: Reference
) -> list[Piece]:
    """Find a plot in a cell that also holds the answers before and after it."""
    if not (reference.answers_are_variables and slot.may_draw) or any(p.is_work for p in own):
        return []
    order = reference.solutions
    at = order.index(slot)
    neighbours = [other for other in order[max(at - 1, 0) : at + 2] if other is not slot]
    return [
        piece
        for piece in _students(pieces)
        if draws(piece) and len(piece.holds) > 1 and all(n in piece.holds for n in neighbours)
    ][:1]


def _by_position(
    slot: Slot, pieces: list[Piece], own: list[Piece], reference: Reference
) -> list[Piece]:
    by_hand = not reference.answers_are_variables and slot.cell["metadata"]["nbgrader"].get("grade")
    if own and not (by_hand and all(piece.is_blank for piece in own)):
        return []
    found = [p for p in _students(pieces) if not p.slot and p.stands_at(slot)]
    return found[:1] if found and _is_shared(found[0], slot, reference) else found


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
            if not (stub.code.is_blank and stub.is_untouched):
                pieces.insert(pieces.index(found[0]), stub)
