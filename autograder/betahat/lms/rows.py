"""The rows of a table: which is the header, and which hold no data."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

HeaderTest = Callable[[list[str]], bool]
NUMERIC = re.compile(r"[-+−]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?")
_UNIT = re.compile(r"-?|\(\D*\)|\[.*\]")


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]

    @property
    def is_summary(self) -> bool:
        label = next(cell for cell in self.cells if cell)
        return fold(label) in ("total", "totals", "grandtotal", "sum", "mean", "average")


def fold(title: str) -> str:
    """A title without its letter case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", title.casefold())


def filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def is_units(row: Row) -> bool:
    return all(map(_UNIT.fullmatch, row.cells))


def find_header(top: list[Row], is_header: HeaderTest | None) -> tuple[int, bool]:
    """The header's position among the top rows, and whether `is_header` vouches for it."""
    if not top:
        return 0, False
    usual = Counter(map(filled, reversed(top))).most_common(1)[0][0]
    if is_header:
        passing = [index for index, row in enumerate(top) if is_header(row.cells)]
        # A title such as "Students" can pass the test too, but it fills one cell.
        wide = [index for index in passing if filled(top[index]) > 1 or usual == 1]
        if passing:
            return (wide or passing)[0], True
    # R and pandas leave the title of their row labels empty.
    full = [index for index, row in enumerate(top) if filled(row) + (not row.cells[0]) >= usual]
    full = [index for index in full if not is_units(top[index])] or full
    for earlier, index in pairwise(full):
        if sum(bool(NUMERIC.fullmatch(cell)) for cell in top[index].cells):
            return earlier, False
        if filled(top[earlier]) > 2:
            break
    return full[0], False
