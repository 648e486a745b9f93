"""Reads the zip file in which a submission arrives."""

from http import HTTPStatus
from pathlib import Path

from betahat.course.course import HUB_FOLDER, Course
from betahat.course.submissions import Submission
from betahat.errors import Refusal, Ungradable
from betahat.files.reading import TooLarge, read_zip

INCOMING_FOLDER = f"{HUB_FOLDER}/incoming"  # uploads that are still arriving
_NBGRADER_FILES = 2  # added in submitted/


def too_large(course: Course) -> Refusal:
    return Refusal(
        HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
        f"A submission may hold {course.settings.limits.submission_mb} MB and "
        f"{course.limits.files} files and folders at most. Move large or unneeded files out of "
        "the assignment's folder, then submit again.",
    )


def read_upload(course: Course, upload: Path) -> Submission:
    try:
        found = read_zip(
            upload,
            ignore=course.nbgrader.ignore,
            max_mb=course.settings.limits.submission_mb,
            max_files=course.limits.files - _NBGRADER_FILES,
        )
    except TooLarge as error:
        raise too_large(course) from error
    except Ungradable as error:
        message = f"{error} Put that right and submit again."
        raise Refusal(HTTPStatus.BAD_REQUEST, message) from error
    files = Submission.of(found.files).files  # the student's word for the time is never taken
    if not any(name.lower().endswith(".ipynb") for name in files):
        message = "There is no notebook in the assignment's folder. Put it back and submit again."
        raise Refusal(HTTPStatus.BAD_REQUEST, message)
    return Submission(files, found.notes)
