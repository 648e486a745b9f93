"""Choose the order to run the cells in: the student's, unless that would change an answer."""

from itertools import pairwise

from betahat.notebooks.notes import Notes
from betahat.notebooks.reference import ALWAYS_DEFINED, Reference
from betahat.repair.pieces import Piece, survey

# For each cell and each name it reads: the cell that last wrote that name.
Flow = dict[tuple[Piece, str], Piece | None]


def choose_order(pieces: list[Piece], reference: Reference, notes: Notes) -> list[Piece]:
    _rank(pieces, reference)
    released = _rejoin_moved_parts(sorted(pieces, key=lambda piece: piece.rank))
    if released != pieces and not _can_stay(pieces, released, reference):
        notes.add("Cells that had been moved were put back in order.")
        pieces = released
    return _shield_from_restored(pieces, reference)


def _rank(pieces: list[Piece], reference: Reference) -> None:
    """A cell of the student's own goes with the cells around it."""
    survey(pieces, len(reference.slots))
    loose: list[Piece] = []
    last: Piece | None = None
    for piece in [*pieces, None]:
        if piece and piece.slot is None:
            loose.append(piece)
            continue
        if piece and piece.slot:
            piece.rank = piece.slot.index
        feeds = False
        for extra in loose:
            extra.rank = extra.above
            if last and not last.in_place and _moved_with(extra, last, piece):
                extra.rank = last.rank
            elif piece and (feeds or _leads_to(extra, piece)):
                extra.rank, feeds = piece.rank - 0.5, True
        loose, last = [], piece


def _moved_with(extra: Piece, last: Piece, following: Piece | None) -> bool:
    in_block = (
        following is not None and not following.in_place and 0 <= following.rank - last.rank <= 2
    )
    return in_block or extra.cell is last.cell


def _leads_to(extra: Piece, following: Piece) -> bool:
    if not following.in_place:
        return extra.cell is following.cell
    return not following.is_fixed and bool(extra.code.names.binds & following.code.names.reads)


def _rejoin_moved_parts(pieces: list[Piece]) -> list[Piece]:
    """The part of a split answer that prepares comes before the part that uses it."""
    for at in range(len(pieces) - 1):
        first, second = pieces[at : at + 2]
        if first.slot and first.slot is second.slot and not (first.in_place and second.in_place):
            names = first.code.names
            if second.code.names.fresh & names.reads and not names.fresh & second.code.names.reads:
                pieces[at : at + 2] = second, first
    return pieces


def _can_stay(pieces: list[Piece], released: list[Piece], reference: Reference) -> bool:
    work = [piece for piece in pieces if piece.kind == "code"]
    for at, piece in enumerate(work):
        if piece.slot and piece.slot.role == "test" and any(p.rank < piece.rank for p in work[at:]):
            return False
    theirs, ours = _flow(pieces), _flow(released)
    if theirs == ours:
        return True
    if _too_early(theirs, pieces):
        return False
    # The two orders give different values, so go by the signs that theirs is meant.
    counts = [p.cell.get("execution_count") for p in work if p.cell and not p.is_blank]
    numbered = [count for count in counts if type(count) is int]
    ran_so = numbered == counts and all(a <= b for a, b in pairwise(numbered))
    return ran_so or bool(_too_early(ours, released))


def names_read(piece: Piece, functions: dict[str, set[str]]) -> set[str]:
    """What the cell reads, itself or through the functions that it calls."""
    names = piece.code.names
    reads, called = set(names.reads), set[str]()
    # The grader calls a function that is an answer as soon as its cell has run.
    asked = {name for slot in piece.holds for name in slot.variables}
    waiting = (names.reads | names.calls | asked) & functions.keys()
    while waiting:
        called.add(function := waiting.pop())
        reads |= functions[function] - names.binds
        waiting |= (functions[function] & functions.keys()) - called
    return reads


def functions_in(pieces: list[Piece]) -> dict[str, set[str]]:
    return {name: reads for p in pieces for name, reads in p.code.names.on_call.items()}


def matters(piece: Piece) -> bool:
    """A worked example or a self-check earns no marks, whatever it sees."""
    return piece.kind == "code" and not (piece.slot and piece.slot.role == "locked")


def _flow(pieces: list[Piece]) -> Flow:
    functions = functions_in(pieces)
    writers: dict[str, Piece] = {}
    flow: Flow = {}
    for piece in pieces:
        if matters(piece):
            flow |= {(piece, name): writers.get(name) for name in names_read(piece, functions)}
        writers |= dict.fromkeys(piece.code.names.sets, piece)
    return flow


def _too_early(flow: Flow, pieces: list[Piece]) -> set[str]:
    defined = {name for piece in pieces for name in piece.code.names.fresh} - ALWAYS_DEFINED
    return {name for (_, name), writer in flow.items() if writer is None and name in defined}


def _shield_from_restored(pieces: list[Piece], reference: Reference) -> list[Piece]:
    """A worked example that we put back must not overwrite a variable of the student's."""
    for example in [p for p in pieces if not p.cell and p.is_fixed and p.code.values]:
        if not reference.answers_are_variables or example.slot is reference.setup:
            continue
        without = _flow([piece for piece in pieces if piece is not example])
        hidden = [
            theirs
            for read, writer in _flow(pieces).items()
            if writer is example and read[1] in example.code.values
            if (theirs := without[read]) and not theirs.is_fixed
        ]
        if hidden:
            pieces.remove(example)
            setup = next((p for p in pieces if p.slot and p.slot is reference.setup), None)
            pieces.insert(pieces.index(setup) + 1 if setup else 0, example)
    return pieces
