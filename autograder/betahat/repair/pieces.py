"""A notebook under repair is a list of pieces: cells, or parts of cells."""

from bisect import bisect_right
from dataclasses import dataclass, field

from betahat.notebooks.code import Code, read_code
from betahat.notebooks.parse import Cell
from betahat.notebooks.reference import Slot, text_lines


@dataclass(eq=False)
class Piece:
    kind: str
    source: str
    cell: Cell  # the student's cell that it came from; empty for one that we put back
    slot: Slot | None = None  # the cell of the reference that it is, or is part of
    labelled: bool = False  # whether the cell's own metadata said so
    holds: list[Slot] = field(default_factory=list)  # the answers in it
    # Set by `locate`:
    in_place: bool = True
    above: int = -1  # the indexes of the nearest cells of the reference that are in place
    below: int = 0
    follows: Slot | None = None  # the nearest one above, in place or not
    rank: float = 0.0  # where it would stand in the order of the reference
    _code: Code | None = None

    @property
    def code(self) -> Code:
        source = self.source if self.kind == "code" else ""
        if self._code is None or self._code.source != source:
            known = self.slot and self.slot.code.source == source
            self._code = self.slot.code if self.slot and known else read_code(source)
        return self._code

    @property
    def is_fixed(self) -> bool:
        return self.slot is not None and self.slot.is_fixed

    @property
    def is_blank(self) -> bool:
        """Whether the student has put nothing of their own into it."""
        lines = text_lines(self.source)
        if self.slot and self.slot.is_solution and lines == self.slot.lines:
            return True
        return self.code.is_blank if self.kind == "code" else not lines

    @property
    def is_untouched(self) -> bool:
        """Whether it has no line, not even a comment, that the released cell lacks."""
        return set(text_lines(self.source)) <= set(self.slot.lines if self.slot else ())

    @property
    def is_work(self) -> bool:
        """Whether it is code with something of the student's in it."""
        as_given = self.is_fixed or (self.slot and self.source == self.slot.source)
        return self.kind == "code" and not as_given and not self.is_blank

    def assigns(self, slot: Slot) -> bool:
        return not slot.variables.isdisjoint(self.code.names.binds) and not self.is_blank

    def stands_at(self, slot: Slot) -> bool:
        """Whether it is where one would look for that cell."""
        if self.follows and self.follows in (slot, slot.prompt):
            return True
        return self.above <= slot.index <= self.below


def piece_of(slot: Slot, cell: Cell, *, labelled: bool = False) -> Piece:
    """The reference's own version of a cell."""
    return Piece(slot.kind, slot.source, cell, slot, labelled)


def locate(pieces: list[Piece], end: int) -> None:
    """Work out which pieces were moved, and where the others stand among those that were not."""
    anchors = [(piece.slot.index, piece) for piece in pieces if piece.slot]
    steady = _longest_rising(anchors)
    above, follows = -1, None
    for piece in pieces:
        piece.in_place = piece.slot is None or piece in steady
        piece.above, piece.follows = above, follows
        if piece.slot:
            follows = piece.slot
            above = piece.slot.index if piece.in_place else above
    below = end
    for piece in reversed(pieces):
        piece.below = below
        if piece.slot and piece.in_place:
            below = piece.slot.index


def _longest_rising(anchors: list[tuple[int, Piece]]) -> set[Piece]:
    """The most pieces that are still in the order of the reference."""
    ends: list[int] = []
    lengths = []
    for index, _ in anchors:
        length = bisect_right(ends, index)
        ends[length : length + 1] = [index]
        lengths.append(length)
    steady, wanted = set(), len(ends) - 1
    for (_, piece), length in zip(reversed(anchors), reversed(lengths), strict=True):
        if length == wanted:
            steady.add(piece)
            wanted -= 1
    return steady
