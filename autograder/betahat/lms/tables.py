"""Reads a table, and the numbers in its cells, as people really bring them; and writes one."""

import csv
import io
import math
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from betahat.errors import BetahatError

MAX_FILE_BYTES = 50_000_000
MAX_UNPACKED_BYTES = 200_000_000
MAX_ROWS = 200_000
MAX_COLUMNS = 2_000
MAX_CELLS = 10_000_000
MAX_TITLE = 500  # characters; the rest of a column's title is not read
# The header is looked for among this many rows at the top.
TOP_ROWS = 60
# Commas and spaces also occur inside numbers and names, so they lose a tie.
SEPARATORS = "\t;|, "

HeaderTest = Callable[[list[str]], bool]
NUMERIC = re.compile(r"[-+−]?[.,]*\d[\d.,]*([eE][-+]?\d+)?")
_UNIT = re.compile(r"-?|\(\D*\)|\[.*\]")
_END = "\n\u2060"
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060"))


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]

    @property
    def is_summary(self) -> bool:
        label = next(cell for cell in self.cells if cell)
        return fold(label) in ("total", "totals", "grandtotal", "sum", "mean", "average")


@dataclass(frozen=True)
class Spreadsheet:
    """Every row is as wide as the header, and none is empty."""

    source: str
    header: list[str]
    rows: list[Row]
    separator: str = ","

    def place(self, row: Row) -> str:
        return f"{self.source}, line {row.line}"

    def titles(self) -> str:
        return ", ".join(f'"{title}"' for title in self.header if title)


def read_table(path: Path, is_header: HeaderTest | None = None) -> Spreadsheet:
    """Read CSV, TSV or xlsx, going by the content and not the extension.

    The header is the first row that passes `is_header`. Where none does, it is the row that
    looks most like one, so that the caller can say which columns there are.
    """
    content = _content(path)
    if content.startswith(b"PK\x03\x04"):
        return _read_workbook(path.name, content, is_header)
    try:
        return _read_text(path.name, content, is_header)
    except csv.Error as error:
        raise BetahatError(f"{path.name} cannot be read as a table: {error}.") from error


def write_table(
    rows: Iterable[Sequence[str]],
    *,
    separator: str = ",",
    quote_all: bool = False,
) -> str:
    text = io.StringIO()
    quoting = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    writer = csv.writer(text, delimiter=separator, quoting=quoting)  # type: ignore[arg-type]
    writer.writerows([as_text(cell) for cell in row] for row in rows)
    return text.getvalue()


def write_workbook(rows: Sequence[Sequence[str]], numeric: Sequence[int]) -> bytes:
    """Below the header, the `numeric` columns hold numbers. Every other cell is stored as text."""
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    sheet.freeze_panes = "B2"
    for line, row in enumerate(rows, start=1):
        for index, text in enumerate(row):
            if text and line > 1 and index in numeric:
                sheet.cell(line, index + 1, float(text))
            elif text:
                cell = sheet.cell(line, index + 1, ILLEGAL_CHARACTERS_RE.sub(" ", text))
                # openpyxl takes "=1" for a formula, and Excel would on the first edit.
                cell.data_type, cell.number_format = "s", "@"
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def as_text(cell: str) -> str:
    """Stop a spreadsheet from taking the cell for a formula. Plain numbers stay numbers."""
    if cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r")):
        return cell if cell == "-" or NUMERIC.fullmatch(cell) else f"'{cell}"
    return cell


def _number_pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{grouping}'’\s]\d{{3}})+"
    in_lakhs = rf"[1-9]\d?(?:[{grouping}]\d\d)+[{grouping}]\d{{3}}"
    digits = rf"(?:{grouped}|{in_lakhs}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[-+−–]?(?:{digits})(?:[eE][-+]?\d+)?")


_NUMBER_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
DECIMAL_MARKS = tuple(_NUMBER_PATTERNS)


def parse_number(text: str, decimal: str) -> float | None:
    """The value of `text` where `decimal` is the decimal mark, or None if it then has none."""
    if not _NUMBER_PATTERNS[decimal].fullmatch(text):
        return None
    bare = re.sub(rf"[^-+\deE{decimal}]", "", re.sub("[−–]", "-", text))
    value = float(bare.replace(decimal, "."))
    return value if math.isfinite(value) else None


def decimal_mark(text: str) -> str | None:
    """The decimal mark, if this number shows it: 1,5 does, but 15 and 1,500 do not."""
    marks = [mark for mark in DECIMAL_MARKS if parse_number(text, mark) is not None]
    return marks[0] if len(marks) == 1 else None


def _content(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise BetahatError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > MAX_FILE_BYTES:
        raise BetahatError(f"{path.name} is over the limit of {MAX_FILE_BYTES // 10**6} MB.")
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise BetahatError(
            f"{path.name} is an Excel 97-2003 or password-protected workbook. "
            "Save it as .xlsx or CSV, without a password."
        )
    return content


def _read_text(source: str, content: bytes, is_header: HeaderTest | None) -> Spreadsheet:
    from bs4.dammit import UnicodeDammit

    if not content:
        raise BetahatError(f"{source} is empty.")
    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if "\0" in text:
        raise BetahatError(f"{source} is not a text table. Save it as CSV UTF-8 or .xlsx.")
    # Excel's hint. Its line stays, empty, so that line numbers match the file.
    hint = re.match(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', text, re.IGNORECASE)
    text = text[hint.end() :] if hint else text

    def fit(separator: str) -> tuple[bool, bool, float]:
        top = list(islice(_text_rows(text, separator), TOP_ROWS))
        start, recognised = _find_header(top, is_header)
        widths = [len(row.cells) for row in top[start:]] or [0]
        share = sum(1 < width <= widths[0] for width in widths) / len(widths)
        splits = widths[0] > 1 and share > 0.5
        return recognised, splits and separator != " ", round(share, 1) if splits else 0

    separator = hint[1] if hint else max(SEPARATORS, key=fit)
    # The added line reads as empty, unless a quote left open has swallowed it.
    all_rows = _text_rows(text + _END, separator)
    header, rows = _split(source, all_rows, is_header)
    return Spreadsheet(source, header, rows, separator)


def _text_rows(text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    line = 1
    for cells in reader:
        if cells and cells[-1].endswith(_END):
            raise csv.Error(f"line {line} opens a quote that is never closed")
        cleaned = [_clean(cell) for cell in cells]
        if any(cleaned):
            yield Row(line, cleaned)
        line = reader.line_num + 1


def _clean(cell: str) -> str:
    cell = cell.translate(_INVISIBLE).strip()
    # ="007" is how some systems keep leading zeros from Excel.
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell


def _read_workbook(source: str, content: bytes, is_header: HeaderTest | None) -> Spreadsheet:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive, warnings.catch_warnings():
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise BetahatError(
                    f"{source} unpacks to over the limit of {MAX_UNPACKED_BYTES // 10**6} MB."
                )
            warnings.simplefilter("ignore")  # about styles and extensions, which we do not read
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)

            def fit(sheet: Any) -> tuple[bool, bool]:
                top = list(islice(_sheet_rows(source, sheet), TOP_ROWS))
                is_table = sum(_filled(row) > 1 for row in top) > 1
                return _find_header(top, is_header)[1], is_table

            sheet = max((s for s in book.worksheets if s.sheet_state == "visible"), key=fit)
            return Spreadsheet(source, *_split(source, _sheet_rows(source, sheet), is_header))
    except BetahatError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise BetahatError(
            f"{source} is not a readable .xlsx workbook. Save it as .xlsx or CSV."
        ) from error


def _sheet_rows(source: str, sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some writers state a wrong size
    for line, cells in enumerate(sheet.iter_rows(), start=1):
        if line > 2**20:
            raise BetahatError(f"{source} has more rows than a workbook can hold.")
        texts = [_cell_text(cell) for cell in cells]
        if any(texts):
            yield Row(line, texts)


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, int | float) and not isinstance(value, bool) and value % 1 == 0:
        # A format such as 00000 shows leading zeros that the stored number lacks.
        zeros = cell.number_format if re.fullmatch("0+", cell.number_format or "") else ""
        return str(int(value)).zfill(len(zeros))
    return "" if value is None else _clean(str(value))


def _split(
    source: str, rows: Iterator[Row], is_header: HeaderTest | None
) -> tuple[list[str], list[Row]]:
    kept: list[Row] = []
    width = 0
    for row in rows:
        kept.append(row)
        width = max(width, len(row.cells))
        if len(kept) > MAX_ROWS or width > MAX_COLUMNS or len(kept) * width > MAX_CELLS:
            raise BetahatError(
                f"{source} is over the limit of {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns "
                f"or {MAX_CELLS:,} cells."
            )
    if not kept:
        raise BetahatError(f"{source} is empty.")
    start, _ = _find_header(kept[:TOP_ROWS], is_header)
    header = kept[start].cells
    while not header[-1]:
        header.pop()
    body: list[Row] = []
    for row in kept[start + 1 :]:
        if any(row.cells[len(header) :]):
            raise BetahatError(
                f"{source}, line {row.line} has more cells than the {len(header)} titles on line "
                f"{kept[start].line}. Give each column a title, and put quotes around a value "
                "that contains the separator."
            )
        cells = row.cells[: len(header)] + [""] * (len(header) - len(row.cells))
        # Two lists pasted together repeat the header.
        if cells != header and (body or not _is_units(row)):
            body.append(Row(row.line, cells))
    return _titles(kept[start]), body


def _titles(row: Row) -> list[str]:
    return [cell[:MAX_TITLE] for cell in row.cells]


def fold(title: str) -> str:
    """A title without its letter case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", title.casefold())


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _is_units(row: Row) -> bool:
    return all(map(_UNIT.fullmatch, row.cells))


def _find_header(top: list[Row], is_header: HeaderTest | None) -> tuple[int, bool]:
    """The header's position among the top rows, and whether `is_header` vouches for it."""
    if not top:
        return 0, False
    usual = Counter(map(_filled, reversed(top))).most_common(1)[0][0]
    if is_header:
        passing = [index for index, row in enumerate(top) if is_header(_titles(row))]
        # A title such as "Students" can pass the test too, but it fills one cell.
        wide = [index for index in passing if _filled(top[index]) > 1 or usual == 1]
        if passing:
            return (wide or passing)[0], True
    # R and pandas leave the title of their row labels empty.
    full = [index for index, row in enumerate(top) if _filled(row) + (not row.cells[0]) >= usual]
    full = [index for index in full if not _is_units(top[index])] or full
    for earlier, index in pairwise(full):
        if sum(bool(NUMERIC.fullmatch(cell)) for cell in top[index].cells):
            return earlier, False
        if _filled(top[earlier]) > 2:
            break
    return full[0], False
