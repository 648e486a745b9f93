"""A submission travels, and is kept, as a zip file."""

from http import HTTPStatus
from pathlib import Path

from betahat.course.course import Course
from betahat.course.submissions import SECRET_FILE, TIMESTAMP_FILE, Submission
from betahat.errors import Refusal, Ungradable
from betahat.files.reading import MB as MB
from betahat.files.reading import Contents, TooLarge, read_zip
from betahat.hub.attempt_store import Attempt, AttemptStore

_RESERVED = (TIMESTAMP_FILE, SECRET_FILE)  # the student's word for these is never taken


def too_large(course: Course) -> Refusal:
    return Refusal(
        HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
        f"A submission may hold {course.settings.limits.submission_mb} MB and "
        f"{course.limits.files} files and folders at most. Move large or unneeded files out of "
        "the assignment's folder, then submit again.",
    )


def checked_size(course: Course, upload: Path) -> int:
    """The room that it takes. Whatever passes here can be read when its turn comes."""
    try:
        files = _read(course, upload).files
    except TooLarge as error:
        raise too_large(course) from error
    except Ungradable as error:
        raise Refusal(
            HTTPStatus.BAD_REQUEST, f"{error} Put that right and submit again."
        ) from error
    if not any(name.lower().endswith(".ipynb") for name in files):
        message = "There is no notebook in the assignment's folder. Put it back and submit again."
        raise Refusal(HTTPStatus.BAD_REQUEST, message)
    return max(sum(map(len, files.values())), upload.stat().st_size)


def unpacked(course: Course, ledger: AttemptStore, attempt: Attempt) -> Submission:
    found = _read(course, ledger.archive(attempt.receipt))
    return Submission.of(found.files, attempt.at, found.notes)


def _read(course: Course, archive: Path) -> Contents:
    found = read_zip(
        archive,
        ignore=course.nbgrader.ignore,
        max_mb=course.settings.limits.submission_mb,
        max_files=course.limits.files - len(_RESERVED),
    )
    own = {n: body for n, body in found.files.items() if n.partition("/")[0] not in _RESERVED}
    return Contents(own, found.notes)
