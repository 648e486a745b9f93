"""`doctor --rebuild`: when a database is lost for good, make it again from what is left."""

import secrets
from pathlib import Path

from betahat.course.course import Course
from betahat.course.deadlines import class_due
from betahat.course.edits import take_in_folders, take_in_gradebook
from betahat.course.final_scores import students_with_work
from betahat.course.issued_data import as_dataset, next_draw
from betahat.course.lesson import DATA_FILE, Lesson
from betahat.course.mirror import mirror
from betahat.course.records import Identity
from betahat.errors import BetahatError
from betahat.nbgrader_io.gradebook import Gradebook

MOST_DRAWS = 5


def rebuild(folder: Path) -> list[str]:
    """Returns what the instructor should know. A course that is whole is left alone."""
    with Course(folder, rebuild=True) as course:
        identity = course.store.identity.get("")
        if identity is None:
            return _rebuild_store(course)
        try:
            course.gradebook.assignments()
        except BetahatError:
            return _rebuild_gradebook(course, identity)
        return ["Nothing is lost, so nothing was changed."]


def _rebuild_gradebook(course: Course, identity: Identity) -> list[str]:
    told, file = [], course.nbgrader.gradebook_file
    if file and file.exists():
        aside = file.rename(file.with_name(f"{file.name}.{secrets.token_hex(3)}"))
        told.append(f"The gradebook that was there is now {aside.name}.")
    with Gradebook(course.nbgrader) as gradebook:
        gradebook.set_identity(identity.id, afresh=True)
    imported = course.store.people.all("")
    course.enrol([imported[id] for id in course.roster()])
    for name in course.store.releases.assignments():
        Lesson(course, name).record()
        mirror(course, name)
    plain = set(course.store.attempts.assignments()) - set(course.store.releases.assignments())
    told += [
        f"Run `nbgrader generate_assignment {name} --force`, then `betahat grade {name}`."
        for name in sorted(plain)
    ]
    return [*told, "The gradebook has been written again from betahat's records."]


def _rebuild_store(course: Course) -> list[str]:
    identity = Identity(id=secrets.token_hex(16), paired=True)
    with Gradebook(course.nbgrader) as gradebook:
        gradebook.set_identity(identity.id, afresh=True)
    course.store.identity.put("", {"": identity})
    told = []
    roster = list(course.roster())
    for name in course.gradebook.assignments():
        if course.has_own_data(name):
            lesson = Lesson(course, name)
            if lost := [student for student in roster if not _draw_as_handed_out(lesson, student)]:
                told.append(
                    f"For {name}, the data in handouts/ could not be drawn again for "
                    f"{', '.join(lost)}. Their work cannot be graded until the store is restored."
                )
            lesson.record()
        class_due(course, name)
        students = students_with_work(course, name)
        take_in_folders(course, name, students)
        take_in_gradebook(course, name, students)
        told += [f"Run `betahat grade {name}`."] if students else []
    return [
        "The store has been made again from the gradebook, submitted/ and handouts/. It lacks the "
        "LMS's ids (import the roster again), earlier attempts (see attempts/), the reasons for "
        "overrides, and extensions for those who have handed in nothing.",
        *told,
    ]


def _draw_as_handed_out(lesson: Lesson, student: str) -> bool:
    """The course key gives the same draws again, unless the lesson or NumPy has changed."""
    handed_out = lesson.course.root / "handouts" / student / lesson.name / DATA_FILE
    issued = None
    for _ in range(MOST_DRAWS):
        issued = next_draw(lesson, student, issued)
        if not handed_out.exists() or as_dataset(issued.own).csv == handed_out.read_bytes():
            lesson.course.store.issued.put(lesson.name, {student: issued})
            return True
    return False
