"""Find code in text cells, and text in code cells."""

import keyword
import re
from itertools import groupby

from betahat.notebooks.code import Code, read_code
from betahat.notebooks.notes import Notes
from betahat.notebooks.reference import ALWAYS_DEFINED, Reference
from betahat.repair.pieces import Piece, locate

_LONGEST = 20_000  # characters; a longer text cell is no retyped answer
_FENCE = re.compile(r"^ {0,3}(?:```|~~~)[\w ]*(?:\n|\Z)", re.MULTILINE)
_SENTENCE = re.compile(r"[*_>$\\-]|([^\W\d][\w'’]*)[,:.]? +[^\W\d][\w'’]*[,:.]? +[\w$`(]|\w+\.$")
_RETYPED = "Code in a Markdown or raw cell was run as code."


def may_be_code(kind: str, source: str) -> bool:
    return kind == "code" or len(source) <= _LONGEST


def split_code_and_prose(text: str) -> tuple[str, str]:
    """The code and the prose in a cell that may hold both."""
    parts = _FENCE.split(text)
    if len(parts) == 2:  # half of a fence, left by a split
        return split_code_and_prose("".join(parts))
    code: list[str] = []
    prose: list[str] = []
    for number, part in enumerate(parts):
        if number % 2 or read_code(part).does_something:
            code.append(part.strip("\n"))
            continue
        for is_prose, paragraphs in groupby(re.split(r"\n[ \t]*\n", part), key=_is_prose):
            (prose if is_prose else code).append("\n\n".join(paragraphs).strip("\n"))
    return "\n\n".join(filter(None, code)), "\n\n".join(filter(None, prose))


def _is_prose(paragraph: str) -> bool:
    lines = [line for line in paragraph.split("\n") if line.strip() and line[0] != "#"]
    start = _SENTENCE.match(lines[0]) if lines else None
    if not start or read_code(paragraph).does_something:
        return False
    return not keyword.iskeyword(start[1] or "")


def restore_cell_types(pieces: list[Piece], reference: Reference, notes: Notes) -> list[Piece]:
    """Make code of the text that the answers depend on, and text of the prose that breaks them."""
    if not any(_is_doubtful(piece) for piece in pieces):
        return pieces
    locate(pieces, len(reference.slots))
    needs = _Needs(pieces, reference)
    doubtful = [piece for piece in pieces if _is_doubtful(piece)]
    parts = {piece: split_code_and_prose(piece.source) for piece in doubtful}
    readings = {piece: read_code(source) for piece, (source, _) in parts.items()}
    retyped: set[Piece] = set()
    # From the bottom up, since code that is retyped may need the cell above it in turn.
    for piece in [*reversed(doubtful), *doubtful]:
        if piece not in retyped and needs.wants(piece, readings[piece], parts[piece][1]):
            retyped.add(piece)
            needs.add(readings[piece])

    result = []
    for piece in pieces:
        if piece in retyped:
            result += _as_code(piece, *parts[piece], notes)
            continue
        if piece.slot and piece.slot.role == "answer" and piece.kind != "code":
            piece.slot, piece.labelled = None, False
        result.append(piece)
    return result


def _is_doubtful(piece: Piece) -> bool:
    if piece.is_fixed or len(piece.source) > _LONGEST:
        return False
    if not may_be_code(piece.cell["cell_type"], piece.cell["source"]):
        return False
    if piece.slot and piece.slot.role == "free" and piece.source == piece.slot.source:
        return piece.kind != piece.slot.kind
    return piece.kind != "code" or not piece.code.parses


def _as_code(piece: Piece, source: str, prose: str, notes: Notes) -> list[Piece]:
    was_code = piece.kind == "code"
    notes.add("Text in a code cell was set apart from the code." if was_code else _RETYPED)
    code, text = Piece("code", source, piece.cell), Piece("markdown", prose, piece.cell)
    owner = text if piece.slot and piece.slot.kind != "code" else code
    owner.slot, owner.labelled = piece.slot, piece.labelled
    if not prose:
        return [code]
    return [text, code] if piece.source.lstrip().startswith(prose[:20]) else [code, text]


class _Needs:
    """What the notebook's code lacks. Students also make text of a cell to switch it off."""

    def __init__(self, pieces: list[Piece], reference: Reference) -> None:
        self.reference = reference
        self.bound = set(ALWAYS_DEFINED)
        self.read: set[str] = set()
        self.answered = {p.slot for p in pieces if p.kind == "code" and not p.is_blank}
        self.calls = {
            (p.slot, call) for p in pieces if p.kind == "code" for call in p.code.names.calls
        }
        emptied = [p for p in pieces if p.slot and p.kind != p.slot.kind and p.is_blank]
        labelled = {piece.slot for piece in pieces if piece.labelled and piece not in emptied}
        self.added = [p for p in pieces if not p.slot and p.is_work and p.code.does_something]
        self.lost = [slot for slot in reference.solutions if slot not in labelled]
        for piece in pieces:
            if piece.code.parses and not (piece.is_blank and not piece.is_fixed):
                self.add(piece.code)

    def add(self, code: Code) -> None:
        self.bound |= code.names.binds
        self.read |= code.names.needs

    def wants(self, piece: Piece, code: Code, prose: str) -> bool:
        slot, names = piece.slot, code.names
        cut = piece.source.strip() != piece.cell["source"].strip()
        if piece.kind == "code":
            may_change = self.reference.answers_are_variables or bool(self.lost) or cut
            return may_change and code.does_something and bool(prose or _FENCE.search(piece.source))
        lacking = (names.binds - self.bound) & (self.read | self.reference.variables)
        if slot and slot.role == "answer":
            if slot not in self.answered:
                return bool(code.source) and (code.parses or not prose or bool(lacking))
            return bool(lacking) or not self._is_superseded(piece, code)
        if not code.does_something or (
            slot and slot.role == "free" and slot.kind != "code" and not self.lost
        ):
            return False  # the second is an example in the instructor's text
        if slot and slot.role == "written":
            return any(lacking & lost.variables for lost in self.lost) or (
                any(lost.may_draw and lost not in self.answered for lost in self.lost)
                and bool(names.reads & {"plt", "sns"})
            )
        if lacking or (slot and slot.kind == "code" and code.key == slot.code.key):
            return True
        if self._is_superseded(piece, code):
            return False
        undrawn = [s for s in self.reference.solutions if s.may_draw and s not in self.answered]
        if "plt" in names.reads and any(map(piece.stands_at, undrawn)):
            return True
        return any(
            lost.role == "answer"
            and (cut or piece.stands_at(lost) or (lost.may_draw and "plt" in names.reads))
            for lost in self.lost
        )

    def _is_superseded(self, piece: Piece, code: Code) -> bool:
        """Whether this is an earlier try at an answer that a code cell now gives."""
        slot = piece.slot
        if slot and slot.may_draw and any((slot, call) in self.calls for call in code.names.calls):
            return True
        bound = self.bound
        if not (self.reference.answers_are_variables or slot):  # names may be reused elsewhere
            near = [p for p in self.added if p.above == piece.above]
            bound = {name for p in near for name in p.code.names.binds}
        return not code.source or bool(code.names.fresh & self.reference.variables & bound)
