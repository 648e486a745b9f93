"""`roster`: who is in the class."""

from pathlib import Path

from betahat.course.course import Course
from betahat.course.records import Removal, account
from betahat.errors import BetahatError
from betahat.lms.people import Person
from betahat.lms.roster import Merged, RosterFile, merge, read_roster


def import_roster(course: Course, file: Path) -> tuple[RosterFile, Merged]:
    """Add and update. A removed student comes back only if the file lists them."""
    listed = read_roster(file)
    # Against what was last imported, so that the same file again undoes no edit in Formgrader.
    current, imported = course.roster(), course.store.people.all("")
    known = [imported[id] if imported[id].name else person for id, person in current.items()]
    try:
        merged = merge(known, listed.people)
    except BetahatError:  # what the file contradicts may have been corrected in Formgrader
        merged = merge(list(current.values()), listed.people)
    course.enrol(merged.people)
    return listed, merged


def remove_student(course: Course, student: str, *, by: str = "") -> None:
    """Take somebody off the roster and out of every export. Their work and marks are kept."""
    course.store.removed.put("", {student: Removal(by=by or account())})
    course.gradebook.remove_student_without_work(student)


def restore_student(course: Course, student: str) -> None:
    course.enrol([course.store.people.get("", student) or Person(id=student)])
