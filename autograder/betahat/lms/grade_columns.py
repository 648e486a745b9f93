"""Find an assignment's column in a downloaded grade sheet, and what it is marked out of."""

import re
from dataclasses import dataclass

from betahat.errors import BetahatError
from betahat.lms.class_lists import ClassList, is_points_row, moodle_grade_column
from betahat.lms.numbers import decimal_mark, parse_number
from betahat.lms.tables import Row, fold

_TITLES = {
    "canvas": r"(?P<name>.+?) *\(\d+\)",
    "blackboard": r"(?P<name>.+?) *(\[[^\[\]]*?(?P<max>\d[\d.,]*) *(?P<kind>[^\[\]\d]*)\])? *\|\d+",
    "brightspace": r"(?P<name>.+?) Points Grade *(<.*?Max ?Points: *(?P<max>[\d.,]*\d).*>|<.*>)?",
}
# Blackboard reads an upload in the column's display type, and calculates "up to" columns itself.
_NOT_POINTS = r"\[.*(up to|percentage|letter|text|complete).*\] *\|\d+$"
# "HW 2: Least Squares" is least_squares. "Least Squares Quiz" may well be something else.
_NUMBERING = r"(?:assignment|homework|hw|lab|notebook|problemset|ps|week|worksheet|\d)*"


@dataclass(frozen=True)
class GradeColumn:
    index: int
    title: str
    name: str  # the title without what the LMS adds
    maximum_text: str

    @property
    def maximum(self) -> float | None:
        return parse_number(self.maximum_text, decimal_mark(self.maximum_text) or ".")


def find_column(
    sheet: ClassList, assignment: str, column: str | None, title: str = ""
) -> GradeColumn:
    if sheet.format == "moodle_worksheet":
        return _worksheet_column(sheet, column)
    table = sheet.table
    points = next((row.cells for row in table.rows if is_points_row(row)), None)
    choices = [
        found
        for index, header in enumerate(table.header)
        if (found := parse_title(sheet.format, header, index, points[index] if points else ""))
    ]
    wanted = column or assignment
    names = "|".join(fold(name) for name in (wanted, "" if column else title) if fold(name))
    # But "Least Squares 2" may be a sequel, and "hw12" is not hw1.
    numbered = rf"{_NUMBERING}({names})(?!\d){_NUMBERING}"
    for found_by in (
        [c for c in choices if c.title == wanted],
        [c for c in choices if fold(wanted) in (fold(c.name), fold(c.title))],
        [c for c in choices if re.fullmatch(numbered, fold(c.name))],
    ):
        if len(found_by) == 1:
            return _with_readable_maximum(found_by[0], table.source)
        if found_by:
            raise BetahatError(
                f'{table.source} has several columns for "{wanted}": {_listed(found_by)}. '
                "Choose one with --column."
            )
    raise BetahatError(
        f'{table.source} has no points column for "{wanted}". It has {_listed(choices)}. '
        "Choose one with --column, or create the assignment in the LMS and download again."
    )


def parse_title(format: str, title: str, index: int, points: str = "") -> GradeColumn | None:
    """The column with this title, if it is one that takes points."""
    parts = re.fullmatch(_TITLES[format], title, re.IGNORECASE)
    if not parts or re.search(_NOT_POINTS, title, re.IGNORECASE) or "read only" in points.lower():
        return None
    return GradeColumn(index, title, parts["name"], parts.groupdict().get("max") or points)


def beside_grade(sheet: ClassList, row: Row, grade: int, what: str) -> str:
    """A Moodle worksheet's cell, by its English title or else by its place after the grade."""
    title, offset = {"maximum": ("maximumgrade", 1), "open": ("gradecanbechanged", 2)}[what]
    titles = [fold(title) for title in sheet.table.header]
    index = titles.index(title) if title in titles else grade + offset
    return row.cells[index] if index < len(titles) else ""


def _worksheet_column(sheet: ClassList, column: str | None) -> GradeColumn:
    table = sheet.table
    titles = [fold(title) for title in table.header]
    index = moodle_grade_column(table.header)
    if index is None and fold(column or "grade") in titles:
        index = titles.index(fold(column or "grade"))
    if index is None:
        raise BetahatError(
            f"Cannot tell which column of {table.source} holds the grade. "
            f"It has {table.titles()}. Choose one with --column."
        )
    # With a scale, its words stand in place of the maximum.
    beside = [cell for row in table.rows if (cell := beside_grade(sheet, row, index, "maximum"))]
    found = GradeColumn(index, table.header[index], table.header[index], "".join(beside[:1]))
    if found.maximum is None:
        raise BetahatError(
            f"{table.source} gives {found.maximum_text!r} as maximum grade, which is no number. "
            "Set the assignment's grade type to Point in Moodle and download the worksheet again."
        )
    return found


def _with_readable_maximum(column: GradeColumn, source: str) -> GradeColumn:
    if column.maximum_text and column.maximum is None:
        raise BetahatError(
            f'{source} gives {column.maximum_text!r} as the points for "{column.title}", which is '
            "no number, so scores cannot be scaled to it. Download the sheet again."
        )
    return column


def _listed(columns: list[GradeColumn]) -> str:
    return ", ".join(f'"{column.title}"' for column in columns) or "none"
