"""A submission's files: reading them, telling work apart, and keeping them for good."""

import json
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path

from betahat.course.course import PRIVATE_FOLDER, Course
from betahat.errors import Ungradable
from betahat.files.reading import read_folder
from betahat.files.writing import digest, write_file, zipped
from betahat.notebooks.parse import Cell, grade_id, parse_notebook

TIMESTAMP_FILE = "timestamp.txt"
SECRET_FILE = "submission_secret.txt"  # names the feedback in nbgrader's folder exchange
KEPT_FOLDER = f"{PRIVATE_FOLDER}/attempts"
# Copies for people to read. Sending one later changes no answer.
_PRINTOUTS = (".pdf", ".html", ".htm", ".doc", ".docx")


@dataclass(frozen=True)
class Submission:
    files: Mapping[str, bytes]  # without nbgrader's two
    notes: Sequence[str] = ()
    timestamp: str | None = None  # the text of timestamp.txt, which only submitted/ is trusted for
    secret: str = ""

    @classmethod
    def of(cls, files: Mapping[str, bytes], notes: Sequence[str] = ()) -> "Submission":
        reserved = (TIMESTAMP_FILE, SECRET_FILE)
        own = {path: body for path, body in files.items() if path.split("/")[0] not in reserved}
        stamp, secret = files.get(TIMESTAMP_FILE), files.get(SECRET_FILE, b"")
        timestamp = None if stamp is None else stamp.decode("utf-8-sig", "replace")
        return cls(own, notes, timestamp, secret.decode(errors="replace"))

    def without(self, patterns: Sequence[str]) -> "Submission":
        """Less the files and folders that reading it from submitted/ would pass over."""
        kept = {
            path: body
            for path, body in self.files.items()
            if not any(fnmatch(part, pattern) for part in path.split("/") for pattern in patterns)
        }
        return self if len(kept) == len(self.files) else replace(self, files=kept)

    @cached_property
    def content(self) -> str:
        return digest(self.files)

    @cached_property
    def cells(self) -> dict[str, list[Cell]]:
        """Of each notebook that can be read, by path."""
        notebooks = {}
        for path, content in self.files.items():
            if path.endswith(".ipynb"):
                with suppress(Ungradable):
                    notebooks[path] = parse_notebook(content)["cells"]
        return notebooks

    @property
    def work(self) -> dict[str, str]:
        """By path, a digest that stays the same if a notebook is only run, saved or renamed."""
        return {path: self._work_in(path) for path in self.files}

    def cell_ids(self, path: str | None = None) -> set[str]:
        notebooks = self.cells.values() if path is None else [self.cells.get(path, [])]
        return {grade_id(cell) for cells in notebooks for cell in cells} - {""}

    def _work_in(self, path: str) -> str:
        if path in self.cells:
            return written_digest(self.cells[path])
        return "" if path.lower().endswith(_PRINTOUTS) else digest({path: self.files[path]})[:32]


def written_digest(cells: Iterable[Cell], *facts: object) -> str:
    """A digest of what is written in these cells, with any pictures that were pasted in."""
    written = [[cell["source"].strip(), cell.get("attachments") or None] for cell in cells]
    text = json.dumps([[cell for cell in written if any(cell)], facts], sort_keys=True)
    return digest({}, text)[:32]


def read_submission(course: Course, folder: Path) -> Submission:
    found = read_folder(
        folder,
        ignore=course.nbgrader.ignore,
        max_mb=course.settings.limits.submission_mb,
        max_files=course.limits.files,
    )
    return Submission.of(found.files, found.notes)


def keep_files(course: Course, submission: Submission) -> None:
    """Store the files under their digest. They are on the disk when this returns."""
    path = _archive(course, submission.content)
    if not path.exists():
        write_file(path, zipped(submission.files), durable=True)


def kept_files(course: Course, content: str) -> dict[str, bytes]:
    path = _archive(course, content)
    try:
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    except (FileNotFoundError, zipfile.BadZipFile) as error:
        raise Ungradable(
            f"The stored copy of this attempt, {KEPT_FOLDER}/{path.name}, is missing or damaged. "
            "Restore it from a backup."
        ) from error


def _archive(course: Course, content: str) -> Path:
    return course.root / KEPT_FOLDER / f"{content}.zip"
