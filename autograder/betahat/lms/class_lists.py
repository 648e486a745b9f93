"""Tell which system a class list or grade sheet came from, and whom each row is about."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from betahat.lms.people import CANVAS, LOGIN, NUMBER, PARTICIPANT, Person
from betahat.lms.tables import Row, Spreadsheet, fold, read_table

Format = Literal["plain", "canvas", "moodle", "moodle_worksheet", "blackboard", "brightspace"]

# Folded titles of each field, the most telling first.
_TITLES = {
    "id": "id",
    LOGIN: "sisloginid username login loginid netid user userid uid benutzername anmeldename "
    "nombredeusuario nomdutilisateur",
    NUMBER: "sisuserid orgdefinedid idnumber studentid studentnumber studentno studentidnumber "
    "sid sisid matrikelnummer idnummer numérodidentification númerodeid",
    "name": "name fullname studentname student displayname",
    "first_name": "firstname first givenname givennames forename vorname prénom nombre",
    "last_name": "lastname last surname familyname nachname nomdefamille nom apellidos",
    "email": "email emailaddress mail studentemail emailadresse adressedecourriel courriel "
    "direccióndecorreo",
    "lms_user_id": "lmsuserid",
    "role": "role roles courserole rolename rolle rollen rôle rôles rol",
}
_STAFF_ROLE = re.compile(
    r"(course|non|editing|graduate)*(teacher|instructor|lecturer|professor|tutor|ta|grader|marker"
    r"|teachingassistant|observer|designer|builder|manager|admin|administrator|staff|faculty"
    r"|trainer|trainerin|dozent|dozentin|enseignant|profesor)(enrollment)?"
)


@dataclass(frozen=True)
class ClassListEntry:
    row: Row
    person: Person  # the id is empty unless the list has an id column of its own
    not_a_student: str = ""  # why the row is to be left out


@dataclass(frozen=True)
class ClassList:
    table: Spreadsheet
    format: Format
    columns: dict[str, int]

    def entries(self) -> Iterator[ClassListEntry]:
        for row in self.table.rows:
            fields = {field: _text(row.cells[index]) for field, index in self.columns.items()}
            person = self._person(fields)
            yield ClassListEntry(
                row, person, self._not_a_student(row, person, fields.get("role", ""))
            )

    def _person(self, fields: dict[str, str]) -> Person:
        first, last = fields.get("first_name", ""), fields.get("last_name", "")
        name = fields.get("name", "")
        if name and bool(first) != bool(last) and (first or last) not in name:
            first, last, name = first or name, last or name, ""  # "Name" is the other half
        if not (first or last) and ", " in name:
            last, first = name.rsplit(", ", 1)
        lms_ids = {key: fields.get(key, "") for key in (CANVAS, LOGIN, NUMBER, "lms_user_id")}
        for key in (CANVAS, NUMBER):  # pandas writes 1001.0 in a column that has a blank
            lms_ids[key] = re.sub(r"^(\d+)\.0$", r"\1", lms_ids[key])
        if self.format == "brightspace":
            lms_ids = {key: value.removeprefix("#") for key, value in lms_ids.items()}
        if participant := re.search(r"(?<!\d)\d+$", fields.get(PARTICIPANT, "")):
            lms_ids[PARTICIPANT] = participant[0]
        addresses = [text for text in (fields.get("email", ""), lms_ids[LOGIN]) if "@" in text]
        return Person(
            id=fields.get("id", ""),
            name=name or f"{first} {last}".strip(),
            email=addresses[0] if addresses else "",
            first_name=first,
            last_name=last,
            lms_ids={key: value for key, value in lms_ids.items() if value},
        )

    def _not_a_student(self, row: Row, person: Person, role: str) -> str:
        login = person.lms_ids.get(LOGIN, "")
        if is_points_row(row):
            return "the Points Possible row"
        known = {person.id, person.name, person.email, *person.lms_ids.values()} - {""}
        if not known:  # such as Canvas's row of posting policies
            return "a row with no student in it"
        if row.is_summary and len(known) == 1:
            return "a summary row"
        if self.format == "canvas":
            # The name is translated, and a real student may bear it; the login is the mark.
            is_named_test = fold(person.name) in ("studenttest", "teststudent")
            if NUMBER not in person.lms_ids and (
                re.fullmatch("[0-9a-f]{40}", login) or (is_named_test and not login)
            ):
                return "Canvas's test student"
        if self.format == "blackboard" and login.endswith("_previewuser"):
            return "Blackboard's preview user"
        # Someone who is both a tutor and a student is a student.
        if all(_STAFF_ROLE.fullmatch(fold(one)) for one in re.split("[,;]", role)):
            return f"{person.name or person.id} has the role {role}"
        if row.cells[0].startswith("# ") and not (person.email or person.lms_ids):
            return "a comment"
        return ""


def read_class_list(path: Path) -> ClassList:
    table = read_table(path, lambda cells: bool(_columns(cells, _format(cells))))
    format = _format(table.header)
    return ClassList(table, format, _columns(table.header, format))


def is_points_row(row: Row) -> bool:
    return any(fold(cell) == "pointspossible" for cell in row.cells[:8])


def moodle_grade_column(header: list[str]) -> int | None:
    """Find "Grade" in any language: it is the word in "Last modified (grade)"."""
    titles = [fold(title) for title in header]
    for index, title in enumerate(header):
        dated = re.fullmatch(r"(.+?)\s*[(（](.+)[)）]", title)
        if dated and fold(dated[2]) in titles[2 : max(index - 1, 0)]:
            return titles.index(fold(dated[2]), 2)
    return None


def _format(header: list[str]) -> Format:
    titles = [fold(title) for title in header]
    present = set(titles)
    if {"id", "section"} <= present and (
        titles[:2] == ["student", "id"] or titles[:3] == ["lastname", "firstname", "id"]
    ):
        return "canvas"
    if present & {"sisloginid", "sisuserid"} and "id" in present:
        return "canvas"
    if present & {"endoflineindicator", "orgdefinedid"}:
        return "brightspace"
    if "username" in present and (
        present & {"lastaccess", "availability"} or any(re.search(r"\|\d+$", t) for t in header)
    ):
        return "blackboard"
    if {"identifier", "fullname"} <= present or (
        len(header) >= 7 and moodle_grade_column(header) is not None
    ):
        return "moodle_worksheet"
    if "lastdownloadedfromthiscourse" in present or {"idnumber", "institution"} <= present:
        return "moodle"
    return "plain"


def _columns(header: list[str], format: Format) -> dict[str, int]:
    titles = [fold(title) for title in header]
    columns = {}
    for field, spellings in _TITLES.items():
        if found := [spelling for spelling in spellings.split() if spelling in titles]:
            columns[field] = titles.index(found[0])
    if format == "canvas":
        columns[CANVAS] = columns.pop("id")
    if format == "moodle_worksheet":
        columns.pop("id", None)
        columns[PARTICIPANT] = titles.index("identifier") if "identifier" in titles else 0
        if "identifier" not in titles:
            columns.setdefault("name", 1)
    return columns


def _text(cell: str) -> str:
    # A leading apostrophe is a spreadsheet's mark for text, as in '007.
    cell = re.sub(r"^'(?=[\d=+@-])", "", cell)
    return " ".join(unicodedata.normalize("NFC", cell).split())
