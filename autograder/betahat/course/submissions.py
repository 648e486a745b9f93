"""A submission's files and time, and how a new one takes its place in submitted/."""

import secrets
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Literal

from betahat.course.course import Course
from betahat.course.records import Received
from betahat.errors import BetahatError, Ungradable
from betahat.files.writing import digest, write_files
from betahat.nbgrader_io.timestamps import format_timestamp, parse_timestamp
from betahat.notebooks.folder import read_folder
from betahat.notebooks.parse import parse_notebook

TIMESTAMP_FILE = "timestamp.txt"
SECRET_FILE = "submission_secret.txt"  # names the feedback in nbgrader's folder exchange
ATTEMPTS_FOLDER = "attempts"

Filed = Literal["new", "replaced", "unchanged", "older"]


@dataclass(frozen=True)
class Submission:
    files: Mapping[str, bytes]
    submitted_at: datetime | None = None
    receipt: Mapping[str, bytes] = field(default_factory=dict)  # nbgrader's two files
    notes: Sequence[str] = ()

    @classmethod
    def of(
        cls, files: Mapping[str, bytes], submitted_at: datetime | None, notes: Sequence[str] = ()
    ) -> "Submission":
        """The time is the one given: a timestamp.txt among the files is the student's word only."""
        work = {name: body for name, body in files.items() if name != TIMESTAMP_FILE}
        receipt = {SECRET_FILE: work.pop(SECRET_FILE)} if SECRET_FILE in work else {}
        if submitted_at:
            receipt[TIMESTAMP_FILE] = format_timestamp(submitted_at).encode()
        return cls(work, submitted_at, receipt, notes)

    @cached_property
    def content(self) -> str:
        return digest(self.files)

    @cached_property
    def work(self) -> str:
        """The same for a notebook that was only run again, saved again or renamed."""
        return digest({}, sorted(digest({"": _written(n, b)}) for n, b in self.files.items()))


def read_submission(course: Course, folder: Path) -> Submission:
    found = read_folder(
        folder,
        ignore=course.nbgrader.ignore,
        max_mb=course.settings.limits.submission_mb,
        max_files=course.limits.files,
    )
    stamp = found.files.get(TIMESTAMP_FILE)
    try:
        moment = None if stamp is None else parse_timestamp(stamp.decode("utf-8-sig", "replace"))
    except BetahatError as error:
        raise Ungradable(f"In {TIMESTAMP_FILE}, {error}") from error
    return Submission.of(found.files, moment, found.notes)


def file_attempts(
    course: Course,
    assignment: str,
    student: str,
    attempts: Sequence[Submission],
    *,
    even_if_older: bool = False,
) -> Filed:
    """Put the last of these in submitted/, unless it has later work. All others are kept aside."""
    folder = course.folder("submitted", assignment, student)
    aside = course.root / ATTEMPTS_FOLDER / student / assignment
    try:
        current = read_submission(course, folder) if folder.exists() else None
    except Ungradable:
        current = None
    # Handing in the same work again does not make it late.
    latest = attempts[-1]
    for earlier in reversed(attempts):
        if earlier.work != latest.work:
            break
        latest = earlier
    outcome = _compare(latest, current, attempts, aside) if current else "new"
    received = course.store.received.get(assignment, student) or Received()
    if outcome == "replaced" and latest.content == received.content:
        outcome = "older"  # the very upload that the instructor has put right
    if outcome == "older" and even_if_older:
        outcome = "replaced"
    if outcome in ("new", "replaced"):
        incoming = folder.with_name(f".{assignment}.incoming")
        shutil.rmtree(incoming, ignore_errors=True)
        incoming.mkdir(parents=True)
        write_files(incoming, {**latest.files, **latest.receipt}, durable=True)
        if folder.exists():
            aside.mkdir(parents=True, exist_ok=True)
            name = _label(current) if current else "unreadable"
            taken = (aside / name).exists()
            shutil.move(folder, aside / (f"{name}-{secrets.token_hex(3)}" if taken else name))
        incoming.rename(folder)
        current = latest
    if current and current.content == latest.content != received.content:
        course.store.received.put(assignment, {student: Received(content=latest.content)})
    for attempt in attempts:
        if current and _label(attempt) != _label(current):
            keep_aside(course, assignment, student, attempt)
    return outcome


def keep_aside(course: Course, assignment: str, student: str, attempt: Submission) -> None:
    folder = course.root / ATTEMPTS_FOLDER / student / assignment / _label(attempt)
    if not folder.exists():
        write_files(folder, {**attempt.files, **attempt.receipt}, durable=True)


def _compare(
    latest: Submission, current: Submission, attempts: Sequence[Submission], aside: Path
) -> Filed:
    if latest.work == current.work:
        return "unchanged"
    if latest.submitted_at and current.submitted_at:
        return "older" if latest.submitted_at < current.submitted_at else "replaced"
    # Without times, a download is known to be an old one only by ending on superseded work.
    knows_current = any(attempt.work == current.work for attempt in attempts)
    return "older" if (aside / _label(latest)).exists() and not knows_current else "replaced"


def _label(submission: Submission) -> str:
    moment = format_timestamp(submission.submitted_at) if submission.submitted_at else "undated"
    return f"{moment[:19].replace(':', '').replace(' ', 'T')}-{submission.content[:10]}"


def _written(name: str, content: bytes) -> bytes:
    if not name.endswith(".ipynb"):
        return repr(name).encode() + content
    try:
        sources = [cell["source"].strip() for cell in parse_notebook(content)["cells"]]
    except Ungradable:
        return content
    return repr([source for source in sources if source]).encode()
