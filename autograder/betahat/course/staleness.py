"""Whether an assignment has been edited since it was recorded or graded."""

from collections.abc import Sequence

from betahat import __version__
from betahat.course.course import Course
from betahat.course.records import Release
from betahat.files.writing import digest


def assignment_fingerprint(course: Course, name: str, modules: Sequence[str]) -> str:
    paths = {"": course.source_notebook(name)} | {m: course.root / "solutions" / m for m in modules}
    files = {label: path.read_bytes() for label, path in paths.items() if path.is_file()}
    return digest(files, course.settings.policy(name).void, __version__)


def edited_since_recorded(course: Course, name: str) -> bool:
    release = course.store.releases.get(name)
    return release is not None and release.fingerprint != _now(course, name, release)


def edited_since_graded(course: Course, name: str) -> bool:
    release = course.store.releases.get(name)
    if release is None:
        return False
    current = ("", _now(course, name, release))
    graded_under = course.store.graded.by_student(name, "mark_fingerprint")
    stale = {student for student, rules in graded_under.items() if rules not in current}
    # Work that was taken out of submitted/ is never graded again.
    return bool(stale and stale & set(course.nbgrader.students_with("submitted", name)))


def _now(course: Course, name: str, release: Release) -> str:
    return assignment_fingerprint(course, name, release.modules)
