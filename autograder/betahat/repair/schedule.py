"""Run each cell after those that define what it reads."""

from betahat.errors import Ungradable
from betahat.notebooks.notes import Notes
from betahat.notebooks.reference import ALWAYS_DEFINED
from betahat.repair.order import functions_in, matters, names_read
from betahat.repair.pieces import Piece

MAX_READS = 20_000  # names read, summed over the cells


class Scheduler:
    """Students run cells in any order, so a name may be defined below the cell that uses it."""

    def __init__(self, pieces: list[Piece], notes: Notes) -> None:
        self.pieces, self.notes = pieces, notes
        functions = functions_in(pieces)
        self.reads = {p: names_read(p, functions) if matters(p) else set() for p in pieces}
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
        """Two answers that use each other stay as they are, so that only the first one fails."""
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
