"""Results as JSON and CSV, and feedback pages as one archive."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from betahat.errors import BetahatError
from betahat.files.writing import write_file, zipped
from betahat.lms.people import PARTICIPANT, Person
from betahat.lms.sheets import read_template, rows_by_student
from betahat.lms.tables import write_table, write_workbook
from betahat.results import StudentResult

JSON_VERSION = 1
_COLUMNS = [
    *("id", "name", "email", "status", "score", "max_score", "late_penalty", "seconds_late"),
    *("submitted_at", "awaiting_manual", "notes", "flags", "final"),
]
_NUMERIC = ("score", "max_score", "late_penalty", "seconds_late")


def student_json(result: StudentResult) -> object:
    exclude = {"questions": {"__all__": {"cells", "answers"}}}
    # By way of pydantic's JSON, which writes a student's NaN as null.
    return json.loads(result.model_dump_json(exclude=exclude))


def to_json(assignment: str, results: Sequence[StudentResult]) -> str:
    students = [student_json(result) for result in results]
    document = {"version": JSON_VERSION, "assignment": assignment, "students": students}
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def to_csv(results: Sequence[StudentResult]) -> str:
    return write_table(_rows(results))


def to_xlsx(results: Sequence[StudentResult]) -> bytes:
    """The CSV's table as a workbook, in which scores are numbers and all else is text."""
    rows = _rows(results)
    numeric = [i for i, title in enumerate(rows[0]) if i >= len(_COLUMNS) or title in _NUMERIC]
    return write_workbook(rows, numeric)


def _rows(results: Sequence[StudentResult]) -> list[list[str]]:
    """One row a student. Where there is no score the cell is blank, never 0."""
    questions = list(dict.fromkeys(q.name for result in results for q in result.questions))
    rows = [_COLUMNS + [f"question_{name}" if name in _COLUMNS else name for name in questions]]
    for result in results:
        is_graded = result.status == "graded"
        scores = {q.name: q.score for q in result.questions if is_graded}
        rows.append(
            [
                *(result.id, result.name, result.email, result.status),
                _number(result.score),
                _number(result.max_score),
                _number(result.late_penalty if is_graded else None),
                _number(result.seconds_late if result.status != "missing" else None),
                result.submitted_at.isoformat() if result.submitted_at else "",
                " ".join(result.awaiting_manual if is_graded else []),
                " | ".join(result.notes),
                " | ".join(result.flags),
                "yes" if result.final else "no",
                *(_number(scores.get(name)) for name in questions),
            ]
        )
    return rows


def feedback_archive(
    pages: Mapping[str, Path], people: Sequence[Person], out: Path, *, template: Path | None = None
) -> dict[str, str]:
    """Zip the pages, a folder a student. Returns the reason for each student left out.

    With a Moodle grading worksheet as template, the folders are named for Moodle's
    "Upload multiple feedback files in a zip".
    """
    folders = {id: id for id in pages}
    left_out: dict[str, str] = {}
    if template:
        sheet = read_template("moodle", template)
        rows, left_out = rows_by_student(sheet, people, list(pages))
        listed = {entry.row.line: entry.person for entry in sheet.entries()}
        folders = {id: _moodle_folder(listed[row.line]) for id, row in rows.items()}
    try:
        files = {f"{name}/{pages[id].name}": pages[id].read_bytes() for id, name in folders.items()}
        write_file(out, zipped(files))
    except OSError as error:
        raise BetahatError(f"Cannot write {out}: {error}.") from error
    return left_out


def _moodle_folder(person: Person) -> str:
    if PARTICIPANT not in person.lms_ids:
        raise BetahatError(f"The worksheet has no participant number for {person.name}.")
    # Moodle takes whatever follows the first underscore for the participant's number.
    name = " ".join(re.findall(r"[^\W_]+", person.name)) or "Participant"
    return f"{name}_{person.lms_ids[PARTICIPANT]}_assignsubmission_file_"


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.6f}".rstrip("0").rstrip(".")
