"""Tell which cell of the reference each of the student's cells is, cutting merged ones apart."""

import hashlib
import re
from collections.abc import Iterator

from betahat.notebooks.code import read_code
from betahat.notebooks.notes import Notes
from betahat.notebooks.parse import Cell, grade_id, grading
from betahat.notebooks.reference import MARKER, TELLING_LENGTH, Reference, Slot, text_lines
from betahat.repair.locked import RESTORED, restore_locked_cell
from betahat.repair.pieces import Piece, piece_of

_ONLY_FENCES = re.compile(r"(?:\s|```\w*)*+")
_MERGED = "Cells that had been merged were taken apart."


class CellMatcher:
    def __init__(self, cells: list[Cell], reference: Reference, notes: Notes) -> None:
        self.cells, self.reference, self.notes = cells, reference, notes
        self.labels = [self._label(cell) for cell in cells]
        self.labelled = set(self.labels)
        self.intact = {
            s for cell in cells for s in reference.by_text.get(cell["source"].strip(), ())
        }
        self.seen: set[Slot] = set()
        self.latest = -1

    def pieces(self) -> list[Piece]:
        found = []
        for cell, label in zip(self.cells, self.labels, strict=True):
            for piece in self._recognise(cell, label):
                found.append(piece)
                if piece.slot:
                    self.seen.add(piece.slot)
                    self.latest = piece.slot.index
        return found

    def _label(self, cell: Cell) -> Slot | None:
        """What the cell's metadata or id says that it is."""
        slot = self.reference.by_name.get(grade_id(cell))
        if slot is None and isinstance(cell.get("id"), str):
            return self.reference.by_cell_id.get(cell["id"])
        return slot

    def _recognise(self, cell: Cell, label: Slot | None) -> list[Piece]:
        text = cell["source"].strip()
        if label and label.is_fixed and (text == label.shown or _is_as_released(cell, label)):
            return [self._whole(cell, label, labelled=True)]
        if not (label and label.is_solution) and (alike := self.reference.by_text.get(text)):
            slot = label if label in alike else min(alike, key=self._unlikeliness)
            return [self._whole(cell, slot, labelled=slot is label)]
        pieces = [
            part
            for piece in self._cut(cell, label or self._edited_original(cell))
            for part in self._cut_at_markers(piece)
        ]
        for piece in pieces:
            piece.labelled = label is not None and piece.slot is label
        return pieces

    def _unlikeliness(self, slot: Slot) -> tuple[bool, bool, bool]:
        return slot in self.labelled, slot in self.seen, slot.index < self.latest

    def _whole(self, cell: Cell, slot: Slot, *, labelled: bool) -> Piece:
        if slot.role == "free" and slot.kind == "code":
            return Piece(cell["cell_type"], cell["source"], cell, slot, labelled)
        if cell["cell_type"] != slot.kind:
            self.notes.add(RESTORED)
        return piece_of(slot, cell, labelled=labelled)

    def _edited_original(self, cell: Cell) -> Slot | None:
        """The locked code that an unlabelled cell is a part or an edited version of."""
        lines = set(text_lines(cell["source"]))
        near = {slot for line in lines for slot, _ in self.reference.by_line.get(line, ())}
        for slot in sorted(near - self.intact, key=lambda slot: slot.index):
            if slot.is_fixed and slot.kind == "code":
                shared = len(lines.intersection(slot.lines))
                is_part = shared == len(lines) and slot.index - self.latest in (0, 1)
                matters = slot is self.reference.setup or slot.role == "test"
                if is_part or (
                    matters and slot not in self.labelled and 2 * shared > len(slot.lines)
                ):
                    return slot
        return None

    def _cut(self, cell: Cell, label: Slot | None) -> list[Piece]:
        """Take the reference's own text out of a cell; what is left is the student's."""
        kind, lines = cell["cell_type"], cell["source"].split("\n")
        pieces: list[Piece] = []
        done = 0
        for start, stop, slot in [*self._runs(lines, kind, label), (len(lines), 0, None)]:
            between = "\n".join(lines[done:start])
            if not _ONLY_FENCES.fullmatch(between):
                pieces.append(Piece(kind, between.strip("\n"), cell))
            if slot:
                pieces.append(piece_of(slot, cell))
            done = stop
        found = {piece.slot for piece in pieces} - {None}
        if not found:
            pieces = [Piece(kind, cell["source"], cell)]
        else:
            self.notes.add(RESTORED if len(found) == 1 and label in (*found, None) else _MERGED)
        if label is None:
            return pieces
        if label.is_fixed and label.kind == "code":
            return self._separate(pieces, label)
        if label.is_fixed and label not in found:
            self.notes.add(RESTORED)
            return [piece_of(label, cell), *pieces]
        if label not in found and (piece := _where_expected(pieces, label)):
            piece.slot = label
        return pieces

    def _separate(self, pieces: list[Piece], label: Slot) -> list[Piece]:
        whole = next((piece for piece in pieces if piece.slot is label), None)
        own = whole or _where_expected(pieces, label)
        if own is None:
            return pieces
        at = pieces.index(own)
        if whole is None:
            return [
                *pieces[:at],
                *restore_locked_cell(own, label, self.reference, self.notes),
                *pieces[at + 1 :],
            ]
        if label is self.reference.setup:
            # Lines typed above or below the setup code, up to the next cell that was merged in.
            for piece in pieces[max(at - 1, 0) : at + 2]:
                if piece.slot is None and piece.kind == "code":
                    added = restore_locked_cell(
                        piece, label, self.reference, self.notes, intact=True
                    )
                    piece.source = "\n".join(part.source for part in added if part.slot is None)
        return pieces

    def _runs(
        self, lines: list[str], kind: str, label: Slot | None
    ) -> Iterator[tuple[int, int, Slot]]:
        """Stretches of lines that come from one cell of the reference."""
        numbers = [number for number, line in enumerate(lines) if line.strip()]
        texts = [lines[number].strip() for number in numbers]
        at = 0
        while at < len(texts):
            runs = []
            for slot, position in self.reference.by_line.get(texts[at], ()):
                length = _common_length(texts, at, slot.lines[position:])
                run = lines[numbers[at] : numbers[at + length - 1] + 1]
                if self._is_from(slot, run, kind, label, alone=length == len(texts)):
                    runs.append((length, slot))
            if not runs:
                at += 1
                continue
            length, slot = min(
                runs, key=lambda run: (-run[0], run[1] is not label, self._unlikeliness(run[1]))
            )
            yield numbers[at], numbers[at + length - 1] + 1, slot
            at += length

    def _is_from(
        self, slot: Slot, run: list[str], kind: str, label: Slot | None, *, alone: bool
    ) -> bool:
        """Whether the lines are that cell, merged in, and not lines copied into an answer."""
        text = "\n".join(run)
        whole = len(text_lines(text)) == len(slot.lines)
        missing = slot is label or slot not in self.intact
        if slot.kind == "code":
            elsewhere = slot in self.labelled and slot is not label
            merged = slot.is_fixed or bool(label and label.is_solution)
            return whole and missing and merged and not elsewhere and not text[0].isspace()
        if slot.role == "free" and kind != "code" and not (label and label.is_solution):
            return whole and missing and not alone
        telling = len(text) >= TELLING_LENGTH
        if kind == "code" and not whole and read_code(text).is_blank and slot not in self.labelled:
            return missing and telling  # a heading reads as a comment
        if whole:
            return missing or (telling and not read_code(text).parses)
        wanted = slot is label or (missing and (telling or alone or slot in self.seen))
        return (wanted or (telling and kind == "code" and not read_code(text).parses)) and (
            (slot is label and kind != "code") or not read_code(text).does_something
        )

    def _cut_at_markers(self, piece: Piece) -> list[Piece]:
        """Cut a piece at each `# Answer: name`, unless that line was copied from elsewhere."""
        if not self.reference.answers_are_variables or piece.is_fixed:
            return [piece]
        markers = [
            (match.start(), slot)
            for match in MARKER.finditer(piece.source)
            if (slot := self.reference.by_name.get(match[1])) and slot.role == "answer"
        ]
        lost = [slot for _, slot in markers if slot not in self.labelled]
        if not markers or (piece.slot and not lost and len(markers) == 1):
            return [piece]
        parts: list[Piece] = []
        starts = [start for start, _ in markers]
        for start, stop, slot in zip(
            [0, *starts], [*starts, None], [None, *(slot for _, slot in markers)], strict=True
        ):
            if not _ONLY_FENCES.fullmatch(text := piece.source[start:stop]):
                parts.append(Piece(piece.kind, text.strip("\n"), piece.cell, slot))
        if piece.slot and all(part.slot is not piece.slot for part in parts):
            if parts[0].slot:
                return [piece]
            parts[0].slot = piece.slot
        if len(parts) > 1:
            self.notes.add(_MERGED)
        return parts


def _common_length(texts: list[str], at: int, lines: list[str]) -> int:
    pairs = enumerate(zip(texts[at : at + len(lines)], lines, strict=False))
    return next(
        (n for n, (ours, theirs) in pairs if ours != theirs), min(len(lines), len(texts) - at)
    )


def _where_expected(pieces: list[Piece], label: Slot) -> Piece | None:
    """The part of a merged cell that the cell's label belongs to."""
    for at, piece in enumerate(pieces):
        before = pieces[at - 1].slot if at else None
        after = pieces[at + 1].slot if at + 1 < len(pieces) else None
        fits = (not before or before.index < label.index) and (
            not after or label.index < after.index
        )
        if piece.slot is None and fits:
            return piece
    return None


def _is_as_released(cell: Cell, slot: Slot) -> bool:
    """Whether it matches its own checksum, as a cell from an earlier release does too."""
    flags = grading(cell)
    grade = bool(flags.get("grade"))
    signed = f"{cell['source']}{cell['cell_type']}{grade}FalseTrue{slot.name}"
    if grade:
        signed += str(float(slot.cell["metadata"]["nbgrader"].get("points", 0)))
    checksum = hashlib.md5(signed.encode(), usedforsecurity=False).hexdigest()
    return cell["source"] == slot.source or flags.get("checksum") == checksum
