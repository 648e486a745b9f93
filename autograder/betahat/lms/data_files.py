"""Read an instructor's own data file."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from betahat.errors import BetahatError
from betahat.lms.tables import (
    DECIMAL_MARKS,
    Spreadsheet,
    decimal_mark,
    fold,
    parse_number,
    read_table,
)

_ADVICE = "Correct it or delete the row."


def read_data(path: Path, columns: Sequence[str], others: Sequence[str] = ()) -> pd.DataFrame:
    """The named columns, as floats. One of `others` with no number in it is kept as text."""
    wanted = {fold(name) for name in (*columns, *others)}
    table = read_table(path, lambda cells: wanted <= set(map(fold, cells)))
    # A closing total is no observation, but "average" may be a category that other rows share.
    labels = Counter(row.cells[0] for row in table.rows)
    while table.rows and table.rows[-1].is_summary and labels[table.rows[-1].cells[0]] == 1:
        table.rows.pop()
    if not table.rows:
        raise BetahatError(f"{table.source} has a header but no data.")
    if all(_is_number(title) for title in table.header):
        raise BetahatError(f"{table.source} needs a first line that names its columns.")
    data: dict[str, list[float] | list[str]] = {}
    for name in (*columns, *others):
        index = _position(table, name)
        cells = [row.cells[index] for row in table.rows]
        is_factor = name not in columns and not any(map(_is_number, cells))
        if "" in cells:
            raise _fault(table, cells.index(""), index, f"the value is missing. {_ADVICE}")
        data[name] = cells if is_factor else _numbers(table, index)
    return pd.DataFrame(data)


def _fault(table: Spreadsheet, position: int, index: int, problem: str) -> BetahatError:
    place = table.place(table.rows[position])
    return BetahatError(f'{place}, column "{table.header[index]}": {problem}')


def _position(table: Spreadsheet, name: str) -> int:
    for spell in (str, str.casefold, fold):
        found = [i for i, title in enumerate(table.header) if spell(title) == spell(name)]
        if len(found) > 1:
            raise BetahatError(f'{table.source} has {len(found)} columns named "{name}".')
        if found:
            return found[0]
    raise BetahatError(f'{table.source} has no column "{name}". Its columns are {table.titles()}.')


def _is_number(text: str) -> bool:
    return any(parse_number(text, mark) is not None for mark in DECIMAL_MARKS)


def _numbers(table: Spreadsheet, index: int) -> list[float]:
    cells = [row.cells[index] for row in table.rows]
    point, comma = ([parse_number(cell, mark) for cell in cells] for mark in DECIMAL_MARKS)
    for position, cell in enumerate(cells):
        if point[position] is None and comma[position] is None:
            raise _fault(table, position, index, f"{cell[:60]!r} is not a number. {_ADVICE}")
    if None in point and None in comma:
        first, second = sorted([point.index(None), comma.index(None)])
        raise _fault(
            table,
            second,
            index,
            f"{cells[second]!r} and {cells[first]!r} on line {table.rows[first].line} "
            "use different decimal marks.",
        )
    if None in point or None in comma or point == comma:
        mark = "," if None in point else "."
    elif not (mark := _mark_from_context(table, cells)):
        position = next(i for i in range(len(cells)) if point[i] != comma[i])
        raise _fault(
            table,
            position,
            index,
            f"{cells[position]!r} could be {point[position]:g} or {comma[position]:g}. Save the "
            "file as .xlsx, or comma-separated with decimal points and no thousands separators.",
        )
    return [value for value in (point if mark == "." else comma) if value is not None]


def _mark_from_context(table: Spreadsheet, cells: list[str]) -> str:
    """Settle a column of values like 1.234 by how the rest of the file is written."""
    if table.separator in ", " and not any("," in cell for cell in cells):
        return "."
    shown = {mark for row in table.rows for cell in row.cells if (mark := decimal_mark(cell))}
    if len(shown) == 1:
        return shown.pop()
    has_points_only = not shown and not any("," in cell for cell in cells)
    return "." if has_points_only and table.separator != ";" else ""
