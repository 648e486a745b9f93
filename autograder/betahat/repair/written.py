"""Gather each written answer into its own Markdown cell, which is all that Formgrader marks."""

from betahat.notebooks.code import read_code
from betahat.notebooks.notes import Notes
from betahat.notebooks.parse import as_dict
from betahat.notebooks.reference import Reference, Slot, text_lines
from betahat.repair.pieces import Piece, locate
from betahat.repair.retyped import may_be_code, split_code_and_prose

_GATHERED = "The written answer to {} was gathered into its own Markdown cell."


def gather_written(pieces: list[Piece], reference: Reference, notes: Notes) -> list[Piece]:
    slots = [slot for slot in reference.solutions if slot.role == "written"]
    if not slots:
        return pieces
    locate(pieces, len(reference.slots))
    parts = {slot: [piece for piece in pieces if piece.slot is slot] for slot in slots}
    _move_pasted_copies(parts)
    loose = [piece for piece in pieces if piece.slot is None]
    for search in (_beside, _further_off):
        for slot in slots:
            found = search(slot, loose, parts, reference)
            parts[slot] += found
            loose = [piece for piece in loose if piece not in found]
    for slot in slots:
        if parts[slot]:
            pieces = _gather(
                slot, [piece for piece in pieces if piece in parts[slot]], pieces, notes
            )
    return pieces


def _says_nothing(parts: list[Piece], slot: Slot) -> bool:
    return all(text_lines(part.source) in ([], slot.lines) for part in parts)


def _move_pasted_copies(parts: dict[Slot, list[Piece]]) -> None:
    """A copy of one answer cell that was filled in under another prompt answers that one."""
    for slot, own in parts.items():
        for piece in [piece for piece in own if not piece.in_place]:
            other = piece.follows.question if piece.follows else None
            differs = all(p.source != piece.source for p in own if p is not piece)
            if other is None or other not in parts or not differs or len(own) == 1:
                continue
            if other is not slot and _says_nothing(parts[other], other):
                own.remove(piece)
                parts[other].append(piece)


def _is_text(piece: Piece) -> bool:
    if piece.kind != "code":
        return bool(piece.source.strip())
    return not piece.code.does_something and bool(split_code_and_prose(piece.source)[1])


def _is_old_try(piece: Piece) -> bool:
    """Whether it is code that was switched off by making it text."""
    return (
        may_be_code(piece.cell["cell_type"], piece.cell["source"])
        and read_code(piece.source).does_something
    )


def _beside(
    slot: Slot, loose: list[Piece], parts: dict[Slot, list[Piece]], reference: Reference
) -> list[Piece]:
    near = [piece for piece in loose if piece.stands_at(slot)]
    found = [piece for piece in near if _is_text(piece)]
    if _says_nothing([*parts[slot], *found], slot):
        # Typed into a new cell, which is a code cell: as comments, a string or a print().
        found += [
            piece
            for piece in near
            if piece not in found
            and piece.source.strip()
            and not piece.code.names.binds
            and piece.code.names.calls <= {"print"}
        ]
    if found and any(slot.index < s.index < found[0].below and not parts[s] for s in parts):
        return [] if parts[slot] else found[:1]  # leave the rest for the next question
    return found


def _further_off(
    slot: Slot, loose: list[Piece], parts: dict[Slot, list[Piece]], reference: Reference
) -> list[Piece]:
    if not _says_nothing(parts[slot], slot):
        return []
    texts = [piece for piece in loose if _is_text(piece) and not _is_old_try(piece)]
    if not parts[slot]:
        return texts  # moved and stripped: a person can tell what belongs, and nothing is a zero
    typed_in_prompt = slot.prompt.lines[0] if slot.prompt and slot.prompt.lines else None
    return [
        piece
        for piece in texts
        if (piece.follows and piece.follows.question is slot)
        or typed_in_prompt in text_lines(piece.cell["source"])
    ]


def _gather(slot: Slot, parts: list[Piece], pieces: list[Piece], notes: Notes) -> list[Piece]:
    home = max(parts, key=lambda part: (part.slot is slot and part.in_place, part.slot is slot))
    if parts == [home] and home.kind == slot.kind and home.slot in (slot, None):
        home.slot, home.holds = slot, [slot]
        return pieces
    notes.add(_GATHERED, slot.name)
    worked = [part for part in parts if not _says_nothing([part], slot)]
    texts = dict.fromkeys(_as_markdown(part) for part in worked)
    attachments = {
        name: bundle
        for part in parts
        for name, bundle in as_dict(part.cell.get("attachments")).items()
    }
    cell = {**home.cell, "attachments": attachments}
    whole = Piece(slot.kind, "\n\n".join(texts) or slot.source, cell, slot, home.labelled, [slot])
    result = []
    for piece in pieces:
        if piece is home:
            result.append(whole)
        if piece not in parts:
            result.append(piece)
        elif piece.code.does_something:
            piece.slot, piece.labelled = None, False
            result.append(piece)
    return result


def _as_markdown(piece: Piece) -> str:
    text = piece.source.strip("\n")
    if piece.code.does_something:
        return f"```python\n{text}\n```"
    if piece.kind == "code" and piece.code.is_blank:  # as Markdown, comments would be headings
        return "\n".join(line.lstrip("# ") for line in text.split("\n"))
    return text
