"""A submission travels, and is kept, as a zip file."""

import tempfile
import zipfile
import zlib
from http import HTTPStatus
from pathlib import Path, PurePosixPath

from betahat.course.course import Course
from betahat.course.submissions import SECRET_FILE, TIMESTAMP_FILE, Submission, read_submission
from betahat.errors import Refusal
from betahat.hub.attempt_store import Attempt, AttemptStore
from betahat.notebooks.folder import MAX_DEPTH

MB = 2**20
LONGEST_NAME = 200  # bytes, which leaves room in a file system's 255
LONGEST_PATH = 1000
_ENTRY_MARK = b"PK\x01\x02"
_RESERVED = (TIMESTAMP_FILE, SECRET_FILE)  # the student's word for these is never taken


def too_large(course: Course) -> Refusal:
    return Refusal(
        HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
        f"A submission may hold {course.settings.limits.submission_mb} MB and "
        f"{course.limits.files} files and folders at most. Move large or unneeded files out of "
        "the assignment's folder, then submit again.",
    )


def checked_size(course: Course, upload: Path) -> int:
    """The unpacked size. Whatever passes here can be unpacked and read when its turn comes."""
    # zipfile builds an object for every entry before it can be asked how many there are.
    with upload.open("rb") as file:
        marks = sum(block.count(_ENTRY_MARK) for block in iter(lambda: file.read(MB), b""))
    if marks > 50 * course.limits.files:
        raise too_large(course)
    try:
        with zipfile.ZipFile(upload) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            size = sum(entry.file_size for entry in entries)
            folders = _folders_of([entry.filename for entry in entries])
            too_many = len(entries) + len(folders) > course.limits.files - len(_RESERVED)
            if too_many or size > course.settings.limits.submission_mb * MB:
                raise too_large(course)
            methods = {entry.compress_type for entry in archive.infolist()}
            if methods - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED} or archive.testzip():
                raise zipfile.BadZipFile
    except (zipfile.BadZipFile, zlib.error, RuntimeError, ValueError, EOFError) as error:
        message = "The submission did not arrive as a readable zip file. Submit again."
        raise Refusal(HTTPStatus.BAD_REQUEST, message) from error
    if not any(entry.filename.lower().endswith(".ipynb") for entry in entries):
        message = "There is no notebook in the assignment's folder. Put it back and submit again."
        raise Refusal(HTTPStatus.BAD_REQUEST, message)
    return size


def unpacked(course: Course, ledger: AttemptStore, attempt: Attempt) -> Submission:
    """Read through a folder, so that it is just what `betahat grade` will find in submitted/."""
    with (
        tempfile.TemporaryDirectory(dir=ledger.incoming) as folder,
        zipfile.ZipFile(ledger.archive(attempt.receipt)) as archive,
    ):
        names = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
        archive.extractall(folder, [n for n in names if n.partition("/")[0] not in _RESERVED])
        found = read_submission(course, Path(folder))
    return Submission.of(found.files, attempt.at, found.notes)


def _folders_of(names: list[str]) -> set[str]:
    folders: set[str] = set()
    for name in names:
        parts = name.split("/")
        odd = any(part in ("", ".", "..") or len(part.encode()) > LONGEST_NAME for part in parts)
        if odd or len(parts) > MAX_DEPTH or len(name.encode()) > LONGEST_PATH:
            raise Refusal(
                HTTPStatus.BAD_REQUEST,
                f"The path {name[:120]!r} is too long, too deep or outside the assignment's "
                "folder. Rename or remove that file, then submit again.",
            )
        folders.update(map(str, PurePosixPath(name).parents[:-1]))
    if len(set(names) - folders) != len(names):
        raise Refusal(HTTPStatus.BAD_REQUEST, "Two entries in the submission have the same name.")
    return folders
