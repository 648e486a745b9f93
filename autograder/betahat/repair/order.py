"""Chooses the order in which the cells run."""

from itertools import pairwise

from betahat.errors import Ungradable
from betahat.notebooks.notes import Notes
from betahat.notebooks.reference import ALWAYS_DEFINED, Reference
from betahat.repair.pieces import Piece, locate

# For each cell and each name it reads: the cell that last wrote that name.
Flow = dict[tuple[Piece, str], Piece | None]
MAX_READS = 20_000  # names read, summed over the cells


def choose_order(pieces: list[Piece], reference: Reference, notes: Notes) -> list[Piece]:
    """The student's order, or the released one if cells were moved and that changes a value."""
    _rank(pieces, reference)
    if all(piece.in_place for piece in pieces):
        return _move_restored_examples(pieces, reference)
    released = _rejoin_moved_parts(sorted(pieces, key=lambda piece: piece.rank))
    if released != pieces and not _can_stay(pieces, released, reference):
        notes.add("Cells that had been moved were put back in order.")
        pieces = released
    return _move_restored_examples(pieces, reference)


def _rank(pieces: list[Piece], reference: Reference) -> None:
    """Set each piece's place in the released order. An added cell goes with its neighbours."""
    locate(pieces, len(reference.slots))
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
    """Swap two moved parts of a split answer where the first uses what the second defines."""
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
    plain = not reference.answers_are_variables  # its locked cells may compute what is tested
    theirs, ours = _flow(pieces, every_cell=plain), _flow(released, every_cell=plain)
    if theirs == ours:
        return True
    if _too_early(theirs, pieces) - (_too_early(ours, released) if plain else set()):
        return False
    # The two orders give different values, so go by the signs that theirs is meant.
    counts = [p.cell.get("execution_count") for p in work if p.cell and not p.is_blank]
    numbered = [count for count in counts if type(count) is int]
    ran_so = numbered == counts and all(a <= b for a, b in pairwise(numbered))
    needed = {read: writer for read, writer in ours.items() if read[0].is_work}
    mended = {name for (_, name), writer in theirs.items() if writer and writer.is_work}
    early = _too_early(needed, released) & mended if plain else _too_early(ours, released)
    return ran_so or bool(early - _too_early(theirs, pieces))


def _names_read(piece: Piece, functions: dict[str, set[str]]) -> set[str]:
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


def _functions_in(pieces: list[Piece]) -> dict[str, set[str]]:
    return {name: reads for p in pieces for name, reads in p.code.names.on_call.items()}


def _affects_marks(piece: Piece) -> bool:
    """Whether it is code other than a worked example or a self-check."""
    return piece.kind == "code" and not (piece.slot and piece.slot.role == "locked")


def _flow(pieces: list[Piece], *, every_cell: bool = False) -> Flow:
    functions = _functions_in(pieces)
    writers: dict[str, Piece] = {}
    flow: Flow = {}
    for piece in pieces:
        if every_cell or _affects_marks(piece):
            flow |= {(piece, name): writers.get(name) for name in _names_read(piece, functions)}
        writers |= dict.fromkeys(piece.code.names.sets, piece)
    return flow


def _too_early(flow: Flow, pieces: list[Piece]) -> set[str]:
    defined = {name for piece in pieces for name in piece.code.names.fresh} - ALWAYS_DEFINED
    return {name for (_, name), writer in flow.items() if writer is None and name in defined}


def _move_restored_examples(pieces: list[Piece], reference: Reference) -> list[Piece]:
    """Move to the top a restored example that would overwrite a variable of the student's."""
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


class DependencyOrder:
    """Runs each cell after those that define what it reads."""

    def __init__(self, pieces: list[Piece], notes: Notes) -> None:
        self.pieces, self.notes = pieces, notes
        functions = _functions_in(pieces)
        self.reads = {p: _names_read(p, functions) if _affects_marks(p) else set() for p in pieces}
        self.used = set().union(*self.reads.values())
        self.definers: dict[str, list[Piece]] = {}
        for piece in pieces:
            for name in piece.code.names.fresh if piece.code.parses else ():
                self.definers.setdefault(name, []).append(piece)
        self.defined = set(ALWAYS_DEFINED)
        self.started: set[Piece] = set()
        self.order: list[Piece] = []

    def run_order(self) -> list[Piece]:
        if sum(map(len, self.reads.values())) > MAX_READS:
            raise Ungradable(
                "The notebook's cells depend on each other in too many ways to follow."
            )
        waiting: list[Piece] = []
        for piece in self.pieces:
            names = piece.code.names
            if piece.holds or piece.is_fixed or not self._lacks(piece):
                self._add(piece)
            elif names.sets & self.used:
                waiting.append(piece)
            else:
                self._add(piece, as_it_is=True)  # scratch work that nothing depends on
            for ready in [p for p in waiting if p in self.started or not self._lacks(p)]:
                waiting.remove(ready)
                self._add(ready)
        for piece in waiting:
            self._add(piece)
        if self.order != self.pieces:
            self.notes.add("Cells were run in an order that defines each name before its use.")
        return self.order

    def _lacks(self, piece: Piece) -> list[str]:
        if "*" in self.defined:  # `from numpy import *` may have defined anything
            return []
        return sorted((self.reads[piece] - self.defined) & self.definers.keys())

    def _add(self, piece: Piece, *, as_it_is: bool = False) -> None:
        if piece in self.started:
            return
        self.started.add(piece)
        for name in [] if as_it_is else self._lacks(piece):
            definer = self.definers[name][0]
            if (
                name in self.defined
                or definer in self.started
                or self._borrow(name, definer, piece)
            ):
                continue
            if not self._needs(definer, piece):
                self._add_with_sequel(definer, name)
        self.order.append(piece)
        self.defined |= piece.code.names.binds

    def _needs(self, piece: Piece, other: Piece) -> bool:
        """Whether `piece` depends on `other`. Two answers that use each other are not moved."""
        seen, waiting = {piece}, [piece]
        while waiting and other not in seen:
            needed = {self.definers[name][0] for name in self._lacks(waiting.pop())} - seen
            seen |= needed
            waiting += needed
        return other in seen

    def _add_with_sequel(self, definer: Piece, name: str) -> None:
        self._add(definer)
        for piece in self.pieces[self.pieces.index(definer) + 1 :]:
            names = piece.code.names
            if name not in names.sets & names.reads:
                break
            self._add(piece)

    def _borrow(self, name: str, definer: Piece, user: Piece) -> bool:
        """Copy a line like `n = len(x)` from a later answer, which may itself need this one."""
        if not definer.holds or definer.slot is user.slot:
            return False
        if any(name in slot.variables for slot in definer.holds):
            return False
        statements = definer.code.statements
        writers = [s for s in statements if name in s.names.sets]
        if (
            len(writers) != 1
            or not writers[0].names.reads <= self.defined - definer.code.names.binds
        ):
            return False
        lines = definer.source.split("\n")[writers[0].start : writers[0].stop]
        self.order.append(Piece("code", "\n".join(lines), definer.cell, rank=user.rank))
        self.defined |= writers[0].names.binds
        return True
