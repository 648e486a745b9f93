"""What the name of a file or folder in an LMS's bulk download says."""

import re
from dataclasses import dataclass
from datetime import datetime

from betahat.lms.people import CANVAS, LOGIN, PARTICIPANT, Person

_MOODLE = re.compile(r"(.*?)_(\d+)_assign(submission|feedback)_([a-z]+)(?:_(.*))?")
_BLACKBOARD = re.compile(r"(.+?)_attempt_(\d{4}(?:-\d\d){5})(?:_(.+)|\.txt)")
_BRIGHTSPACE = re.compile(
    r"(\d+)-\d+ - (.+?) ?- ([A-Za-z]{3})[a-z]*\.? (\d\d?), (\d{4}) (\d\d?)[:_]?(\d\d) ?([AP])M"
    r"(?: - (.+))?"
)
_CANVAS = re.compile(r"(.*?)([_-](?:LATE|late))?_(\d+)_(\d+)_(.+)")
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]


@dataclass(frozen=True)
class Label:
    account: str  # the same for all of one person's files, and for nobody else's
    readings: tuple[Person, ...]  # who it may be, the likeliest reading first
    name: str  # what the student called the file; empty for a folder that the LMS made
    local_time: datetime | None = None  # on the LMS's clock, whose zone the download omits
    attachment: int = 0  # Canvas numbers files in the order they were uploaded
    late: bool = False
    not_work: str = ""


def read_label(name: str, is_folder: bool) -> Label | None:
    try:
        return _moodle(name) or _blackboard(name) or _brightspace(name) or _canvas(name, is_folder)
    except ValueError:  # digits that make no date
        return None


def _moodle(name: str) -> Label | None:
    if not (parts := _MOODLE.fullmatch(name)):
        return None
    who, number, area, plugin, rest = parts.groups()
    person = Person(id="", name=who, lms_ids={PARTICIPANT: number})
    is_work = (area, plugin) == ("submission", "file")
    not_work = "" if is_work else f"Moodle's {plugin} {area}, not an uploaded file"
    return Label(f"moodle {number}", (person,), rest or "", not_work=not_work)


def _blackboard(name: str) -> Label | None:
    if not (parts := _BLACKBOARD.fullmatch(name)):
        return None
    # Both the assignment's title and the username may contain underscores.
    words = parts[1].split("_")
    logins = ["_".join(words[start:]) for start in range(1, len(words))] or words
    return Label(
        f"blackboard {parts[1]}",
        tuple(Person(id="", lms_ids={LOGIN: login}) for login in logins),
        parts[3] or "blackboard_receipt.txt",  # it holds the student's comments
        datetime.strptime(parts[2], "%Y-%m-%d-%H-%M-%S"),
    )


def _brightspace(name: str) -> Label | None:
    if not (parts := _BRIGHTSPACE.fullmatch(name)):
        return None
    user, who, month, day, year, hour, minute, half, rest = parts.groups()
    hour24 = int(hour) % 12 + 12 * (half == "P")
    when = datetime(int(year), _MONTHS.index(month.lower()) + 1, int(day), hour24, int(minute))
    readings = [Person(id="", name=who)]
    login, _, full_name = who.partition(" ")
    if " " in full_name and (login.islower() or re.search(r"\d", login)):
        # Some sites put the username or the student number before the name.
        readings.append(Person(id=login, name=full_name))
    return Label(f"brightspace {user}", tuple(readings), rest or "", when)


def _canvas(name: str, is_folder: bool) -> Label | None:
    if re.match(r"(LATE_)?anon_", name):
        return Label(name, (), name, not_work="Canvas hides who sent it (anonymous grading)")
    if is_folder or not (parts := _CANVAS.fullmatch(name)):
        return None
    who, late, user, attachment, rest = parts.groups()
    person = Person(id="", name=who, lms_ids={CANVAS: user})
    return Label(f"canvas {user}", (person,), rest, attachment=int(attachment), late=bool(late))
