"""Put scores into a sheet that an LMS takes back."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from betahat.errors import BetahatError
from betahat.lms.class_lists import ClassList, is_points_row, moodle_grade_column, read_class_list
from betahat.lms.matching import Matcher
from betahat.lms.people import CANVAS, LOGIN, NUMBER, Person
from betahat.lms.tables import Row, decimal_mark, fold, parse_number, write_table
from betahat.results import StudentResult

DOWNLOADS = {
    "canvas": "Canvas's gradebook (Grades > Export)",
    "moodle": "the assignment's grading worksheet (turn on Feedback types > Offline grading "
    "worksheet, then Submissions > Download grading worksheet)",
    "blackboard": "Blackboard's gradebook (Grade Center > Work Offline > Download)",
    "brightspace": "Brightspace's grades (Grades > Enter Grades > Export, with Points grade)",
}

_EXCUSED = {"ex", "excused", "exempt", "exempted"}
_NO = {"no", "nein", "non", "nee", "não", "nej", "nei", "nie", "ne", "ei"}
_STRUCTURE = {"section", "integrationid", "rootaccount", "endoflineindicator"}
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


@dataclass(frozen=True)
class Filled:
    content: bytes
    sent: list[str]
    held: dict[str, str]  # why, by student
    notes: list[str] = field(default_factory=list)
    suffix: str = ".csv"  # Blackboard wants its tab-delimited sheets named .xls


def fill_sheet(
    format: str,
    template: Path | None,
    assignment: str,
    results: Sequence[StudentResult],
    people: Sequence[Person],
    *,
    column: str | None = None,
    title: str = "",
    include_unfinished: bool = False,
    workbook: bool = False,
) -> Filled:
    """`workbook` says that the user asked for an .xlsx file, which no LMS's import takes."""
    if workbook:
        raise BetahatError(
            f"{format.title()} imports grades from a text file, not from a workbook. Name the "
            "output .csv, or leave out --format to get the marks as a workbook."
        )
    if format not in DOWNLOADS:
        raise BetahatError(f"{format!r} is not one of {', '.join(DOWNLOADS)}.")
    reasons = {r.id: r.why_not_final(include_unfinished=include_unfinished) for r in results}
    held = {id: why for id, why in reasons.items() if why}
    points = max((result.max_score for result in results), default=0)
    ready = {result.id: result for result in results if result.id not in held}
    known = {r.id: Person(id=r.id, name=r.name, email=r.email) for r in results}
    known |= {person.id: person for person in people}
    if template is None:
        filled = _new_sheet(format, column or assignment, ready, known, points)
    else:
        sheet = read_template(format, template)
        filled = _fill(sheet, _find_column(sheet, assignment, column, title), ready, known, points)
    filled.held.update(held)
    if unfinished := [id for id in filled.sent if ready[id].awaiting_manual]:
        filled.notes.append(f"Unmarked answers count as 0 for {', '.join(unfinished)}.")
    return filled


def read_template(format: str, template: Path) -> ClassList:
    sheet = read_class_list(template)
    if sheet.format != format.replace("moodle", "moodle_worksheet"):
        raise BetahatError(
            f"{template.name} is not the sheet that is needed: its columns are "
            f"{sheet.table.titles()}. Download {DOWNLOADS[format]}."
        )
    return sheet


def rows_by_student(
    sheet: ClassList, people: Sequence[Person], wanted: Sequence[str]
) -> tuple[dict[str, Row], dict[str, str]]:
    """The row of each wanted student, and for those who have none the reason."""
    entries = {entry.row.line: entry for entry in sheet.entries() if not entry.not_a_student}
    matches = Matcher(people).find_each({line: entry.person for line, entry in entries.items()})
    rows = {match.person.id: entries[line].row for line, match in matches.items() if match.person}
    doubts = {
        id: f"{sheet.table.place(entries[line].row)}: {match.reason}"
        for line, match in matches.items()
        for id in match.candidates
    }
    absent = f"not found in {sheet.table.source}"
    return (
        {id: rows[id] for id in wanted if id in rows},
        {id: doubts.get(id, absent) for id in wanted if id not in rows},
    )


def _fill(
    sheet: ClassList,
    column: GradeColumn,
    ready: dict[str, StudentResult],
    people: dict[str, Person],
    points: float,
) -> Filled:
    """Only the new scores and whose they are: any other cell could undo a later change."""
    table = sheet.table
    rows, held = rows_by_student(sheet, list(people.values()), list(ready))
    held |= {id: why for id, row in rows.items() if (why := _closed(sheet, column, row))}
    rows = {id: row for id, row in rows.items() if id not in held}
    mark = decimal_mark(column.maximum_text) or _usual_mark(sheet)
    scores = {
        row.line: _score(ready[id], column.maximum or points, mark) for id, row in rows.items()
    }

    notes = [f'Filled the column "{column.title}".', *_scale_notes(column, ready, points)]
    for id, row in rows.items():
        before = row.cells[column.index]
        if re.fullmatch(r"[\d.,]+", before) and _digits(before) != _digits(scores[row.line]):
            notes.append(f"{id}: {scores[row.line]} replaces {before}.")

    kept = [i for i in range(len(table.header)) if i == column.index or _is_needed(sheet, i)]
    lines = [[table.header[index] for index in kept]]
    lines += [
        [scores[row.line] if index == column.index else row.cells[index] for index in kept]
        for row in table.rows
        if row.line in scores
    ]
    content, suffix = _encode(sheet.format, lines, table.separator)
    return Filled(content, list(rows), held, notes, suffix)


def _is_needed(sheet: ClassList, index: int) -> bool:
    """Whether the LMS's import needs this column, which it never writes from."""
    title = sheet.table.header[index]
    if index in sheet.columns.values() or fold(title) in _STRUCTURE:
        return True
    # Moodle refuses a worksheet without "Last modified (grade)", which is a time or "-".
    return sheet.format == "moodle_worksheet" and (
        title.endswith((")", "）"))
        or all(re.search(r"^-$|\d:\d\d", row.cells[index]) for row in sheet.table.rows)
    )


def _closed(sheet: ClassList, column: GradeColumn, row: Row) -> str:
    """Why this student's cell must stay as it is."""
    current = fold(row.cells[column.index])
    if current in _EXCUSED:
        return "excused in the LMS"
    if sheet.format == "canvas" and current == "na":
        return "not assigned this work in Canvas"
    can_change = _beside_grade(sheet, row, column.index, "open")
    if sheet.format == "moodle_worksheet" and fold(can_change) in _NO:
        return "the grade is locked or overridden in Moodle"
    return ""


def _usual_mark(sheet: ClassList) -> str:
    marks = Counter(decimal_mark(cell) for row in sheet.table.rows for cell in row.cells)
    return "," if marks[","] > marks["."] else "."


def _digits(number: str) -> str:
    whole, _, fraction = number.replace(",", ".").partition(".")
    return f"{whole}.{fraction.rstrip('0')}"


def _score(result: StudentResult, out_of: float, mark: str = ".") -> str:
    """Each keeps their share: a student with an earlier handout may have fewer questions."""
    assert result.score is not None
    scale = out_of / result.max_score if result.max_score else 1
    # The nudge rounds an exact half up, as a teacher would: 8.125 becomes 8.13.
    return f"{result.score * scale + 1e-9:.2f}".replace(".", mark)


def _scale_notes(column: GradeColumn, ready: dict[str, StudentResult], points: float) -> list[str]:
    out_of = column.maximum or points
    notes = [
        f"Scores out of {ours:g} were scaled to {out_of:g} points."
        for ours in sorted({result.max_score for result in ready.values()} - {out_of})
    ]
    if ready and not column.maximum:
        notes.append(
            f"Scores are out of {points:g}. Give the assignment {points:g} points in the LMS."
        )
    return notes


def _new_sheet(
    format: str,
    title: str,
    ready: dict[str, StudentResult],
    people: dict[str, Person],
    points: float,
) -> Filled:
    """A sheet with only the students who have a score, since a blank cell can erase a grade."""
    parsed = None if format == "moodle" else _parse_title(format, title, 0)
    if format == "moodle" or (format == "blackboard" and not parsed):
        raise BetahatError(
            f"{format.title()} takes grades only with ids of its own. "
            f"Download {DOWNLOADS[format]} and give it as --template."
        )
    if format == "brightspace" and not parsed:
        title += " Points Grade"
    column = parsed or GradeColumn(0, title, title, "")
    namesakes = Counter(fold(person.name) for person in people.values())
    sent, held, records = [], {}, []
    for id, result in ready.items():
        person = people[id]
        ids = person.lms_ids
        login, number = ids.get(LOGIN, id), ids.get(NUMBER, "")
        if format == "canvas":
            if person.name and namesakes[fold(person.name)] > 1 and CANVAS not in ids:
                # Canvas falls back on the name, and takes the first student who has it.
                held[id] = "shares a name with a classmate, so it needs --template"
                continue
            record = {"Student": person.name or id, "ID": ids.get(CANVAS, "")}
            record |= {"SIS User ID": number, "SIS Login ID": login, "Section": ""}
        elif format == "brightspace" and all(NUMBER in people[id].lms_ids for id in ready):
            record = {"OrgDefinedId": number}
        else:
            record = {"Username": login}
        record[title] = _score(result, column.maximum or points)
        records.append(record | ({"End-of-Line Indicator": "#"} if format == "brightspace" else {}))
        sent.append(id)
    lines = [list(records[0]), *(list(r.values()) for r in records)] if records else []
    content, suffix = _encode(format, lines, ",")
    return Filled(content, sent, held, _scale_notes(column, ready, points), suffix)


def _encode(format: str, lines: list[list[str]], separator: str) -> tuple[bytes, str]:
    """Write what the LMS reads, whatever a spreadsheet has made of the template since."""
    if format == "blackboard" and separator == "\t":
        return write_table(lines, separator="\t", quote_all=True).encode("utf-16"), ".xls"
    separator = ";" if format == "canvas" and separator == ";" else ","
    text = write_table(lines, separator=separator, quote_all=format == "blackboard")
    return text.encode(), ".csv"


def _find_column(
    sheet: ClassList, assignment: str, column: str | None, title: str = ""
) -> GradeColumn:
    if sheet.format == "moodle_worksheet":
        return _worksheet_column(sheet, column)
    table = sheet.table
    points = next((row.cells for row in table.rows if is_points_row(row)), None)
    choices = [
        found
        for index, header in enumerate(table.header)
        if (found := _parse_title(sheet.format, header, index, points[index] if points else ""))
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


def _parse_title(format: str, title: str, index: int, points: str = "") -> GradeColumn | None:
    """The column with this title, if it is one that takes points."""
    parts = re.fullmatch(_TITLES[format], title, re.IGNORECASE)
    if not parts or re.search(_NOT_POINTS, title, re.IGNORECASE) or "read only" in points.lower():
        return None
    return GradeColumn(index, title, parts["name"], parts.groupdict().get("max") or points)


def _beside_grade(sheet: ClassList, row: Row, grade: int, what: str) -> str:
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
    beside = [cell for row in table.rows if (cell := _beside_grade(sheet, row, index, "maximum"))]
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
