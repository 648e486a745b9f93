"""Put back the cells that students may not change, without losing what they added to them."""

from betahat.notebooks.code import Code, code_key, comment_out, is_comment, read_code
from betahat.notebooks.notes import Notes
from betahat.notebooks.reference import ALWAYS_DEFINED, Reference, Slot, text_lines
from betahat.repair.pieces import Piece, locate, piece_of
from betahat.repair.retyped import split_code_and_prose

RESTORED = "Locked cells that had been changed were restored."
COPIES = "Repeated copies of a cell were left out."
_KEPT = "Code added to a locked cell was kept in a cell of its own."
_REPLACED = "Lines that replace what a locked cell defines ({}) were not run."


def restore_locked_cell(
    piece: Piece, slot: Slot, reference: Reference, notes: Notes, *, intact: bool = False
) -> list[Piece]:
    """An edited locked code cell, as the original and the student's additions around it."""
    notes.add(RESTORED)
    original = piece_of(slot, piece.cell)
    theirs = set(text_lines(slot.source))
    if theirs.issuperset(text_lines(piece.source)):
        return [original]
    source, prose = (piece.source, "") if piece.code.body else split_code_and_prose(piece.source)
    code = read_code(source)
    if not code.parses:
        # Broken, or split in mid-statement: lines are all there is to go by.
        source = "\n".join(line for line in source.split("\n") if line.strip() not in theirs)
        code = read_code(source)

    keys = {statement.key for statement in slot.code.statements}
    known = [statement for statement in code.statements if statement.key in keys]
    replaced = _replaced(code, slot, reference, intact)
    aside = [s for s in code.statements if s.key not in keys and s.names.fresh & replaced]
    aside = [statement for statement in aside if not statement.is_import]
    for name in sorted({name for statement in aside for name in statement.names.fresh & replaced}):
        notes.add(_REPLACED, name)
    lines = comment_out(source, aside).split("\n")
    for statement in known:
        lines[statement.start : statement.stop] = [""] * (statement.stop - statement.start)
    lines = ["" if is_comment(line) and line.strip() in theirs else line for line in lines]

    # What was typed above the cell's own code may be the very work that it tests.
    split = known[0].start if known and slot is not reference.setup else 0
    if not known and slot.role == "test":
        split = len(lines)
    before, after = ("\n".join(part).strip("\n") for part in (lines[:split], lines[split:]))
    if code_key(lines):
        notes.add(_KEPT)
    parts = [
        Piece("code", before, piece.cell),
        original,
        Piece("code", after, piece.cell),
        Piece("markdown", prose, piece.cell),
    ]
    return [part for part in parts if part is original or part.source.strip()]


def _replaced(code: Code, slot: Slot, reference: Reference, intact: bool) -> set[str]:
    """The names whose new definitions in an edited cell must give way to the original's."""
    if slot is reference.setup:
        return slot.code.values
    if intact or code.names.binds & reference.variables:
        return set()  # an answer, and the helper variables that it needs
    keys = {statement.key for statement in code.statements}
    return {name for s in slot.code.statements if s.key not in keys for name in s.names.binds}


def drop_repeats(pieces: list[Piece], reference: Reference, notes: Notes) -> list[Piece]:
    """Leave one piece for each of the instructor's cells."""
    copies: dict[Slot, list[Piece]] = {}
    for piece in pieces:
        if piece.slot and not piece.slot.is_solution:
            copies.setdefault(piece.slot, []).append(piece)
    if all(len(group) == 1 for group in copies.values()):
        return pieces
    locate(pieces, len(reference.slots))
    chosen = {max(group, key=lambda p: (p.in_place, p.labelled)) for group in copies.values()}
    kept, assigned = [], set[str]()
    for piece in pieces:
        slot = piece.slot
        if slot in copies and slot and piece not in chosen:
            if not _is_wanted_again(piece, slot, reference, assigned):
                notes.add(COPIES if piece.cell["source"].strip() == slot.shown else RESTORED)
                continue
            piece.slot, piece.labelled = None, False
            piece.source = slot.shown if slot.is_fixed else piece.source
        elif not piece.is_fixed:
            assigned |= piece.code.names.binds
        kept.append(piece)
    return kept


def _is_wanted_again(copy: Piece, slot: Slot, reference: Reference, assigned: set[str]) -> bool:
    if slot.role == "free":
        return True
    if copy.kind != "code" or copy.cell["source"].strip() != slot.shown:
        return False
    if slot is reference.setup:
        return bool(slot.code.values & assigned)  # to get the data back after overwriting it
    return not copy.labelled and not (reference.answers_are_variables and slot.code.names.binds)


def put_setup_first(pieces: list[Piece], reference: Reference, notes: Notes) -> list[Piece]:
    setup = next((p for p in pieces if p.slot and p.slot is reference.setup), None)
    if setup is None:
        return pieces
    at = pieces.index(setup)
    early = [piece for piece in pieces[:at] if piece.kind == "code"]
    if not early:
        return pieces
    if any(piece.slot for piece in early):
        notes.add("The setup cell was moved back to the top.")
    else:
        # The setup cell used to overwrite these, and now they would overwrite it.
        for piece in early:
            aside = [s for s in piece.code.statements if s.names.fresh & setup.code.values]
            for name in sorted({n for s in aside for n in s.names.fresh & setup.code.values}):
                notes.add(_REPLACED, name)
            piece.source = comment_out(piece.source, aside)
    pieces.insert(pieces.index(early[0]), pieces.pop(at))
    return pieces


def add_missing(pieces: list[Piece], reference: Reference, notes: Notes) -> list[Piece]:
    """Give every nbgrader cell a piece, and any other cell whose names are missed."""
    present = {piece.slot for piece in pieces}
    missing = [slot for slot in reference.slots if slot not in present]
    if not missing:
        return pieces
    locate(pieces, len(reference.slots))
    names = [p.code.names for p in pieces] + [s.code.names for s in missing if s.role != "free"]
    wanted = {name for n in names for name in n.needs} - ALWAYS_DEFINED
    wanted -= {name for n in names for name in n.binds}
    held = {slot for piece in pieces for slot in piece.holds}
    for slot in reversed(missing):
        if slot.role == "free" and not slot.name and not slot.code.names.binds & wanted:
            continue
        wanted |= slot.code.names.reads
        if not slot.is_solution:
            notes.add("Cells of the assignment that the notebook lacked were put in.")
        elif slot not in held:
            notes.add("No answer was found for {}, whose cell had been deleted.", slot.name)
        piece = piece_of(slot, {})
        if slot in held:  # its stub would overwrite the answer
            piece.source = comment_out(slot.source, slot.code.statements)
        pieces.insert(_gap_for(slot, pieces, reference), piece)
    return pieces


def _gap_for(slot: Slot, pieces: list[Piece], reference: Reference) -> int:
    """Just above the next cell of the reference, so that a test follows all the work for it."""
    steady = [(at, p.slot.index) for at, p in enumerate(pieces) if p.slot and p.in_place]
    stop = next((at for at, index in steady if index > slot.index), len(pieces))
    if slot is reference.setup or (slot.role == "free" and slot.kind == "code"):
        return max((at + 1 for at, index in steady if index < slot.index and at < stop), default=0)
    return stop
