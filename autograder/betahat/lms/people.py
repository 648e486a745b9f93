"""A student, and the one rule for what their id may be."""

import re

from pydantic import BaseModel, ConfigDict

from betahat.errors import BetahatError

MAX_ID_BYTES = 100

# The keys of Person.lms_ids.
CANVAS = "canvas"  # Canvas's own number: the gradebook's "ID", and in a download's file names
LOGIN = "login"
NUMBER = "student_number"  # SIS User ID, ID number, Student ID or OrgDefinedId
PARTICIPANT = "moodle_participant"  # holds for one Moodle assignment only
OTHER_ID = "other_id"  # the id that a later plain list gave the same person


class Person(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    name: str = ""
    email: str = ""
    first_name: str = ""
    last_name: str = ""
    lms_ids: dict[str, str] = {}

    def __hash__(self) -> int:
        return hash(self.id)


def check_id(id: str) -> str:
    """Return the id if it is safe as a folder name and for nbgrader; otherwise say why not."""
    if not id:
        problem = "is empty"
    elif re.fullmatch(r"\d[.,]\d+E\+\d+", id, re.IGNORECASE):
        problem = "is a long number that a spreadsheet has rounded; format the column as text"
    elif unsafe := re.search(r"[^\w.@'-]", id):
        # nbgrader's exchange splits names at "+" and finds folders by glob pattern.
        problem = f"contains {unsafe[0]!r}; use letters, digits and . _ - @ ' only"
    elif not re.match(r"\w", id) or id.endswith("."):
        problem = "must start with a letter, a digit or _ and must not end with a dot"
    elif len(id.encode()) > MAX_ID_BYTES:
        problem = f"is longer than {MAX_ID_BYTES} bytes"
    elif re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", id, re.IGNORECASE):
        problem = "cannot be a folder name on Windows"
    else:
        return id
    raise BetahatError(f"The id {id[:120]!r} {problem}.")
