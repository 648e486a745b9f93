"""Whether an assignment has been edited since it was recorded or graded."""

from collections.abc import Sequence

from betahat import __version__
from betahat.course.course import Course
from betahat.course.disk import digest
from betahat.course.records import Release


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
    graded_under = course.store.graded.distinct(name, "mark_fingerprint") - {""}
    return bool(graded_under - {_now(course, name, release)})


def _now(course: Course, name: str, release: Release) -> str:
    return assignment_fingerprint(course, name, release.modules)
