"""Reads the submissions in an LMS's bulk download, a plain zip or a plain folder."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from unicodedata import normalize

from betahat.dates import instant
from betahat.errors import BetahatError
from betahat.files import reading
from betahat.files.reading import Allowance, Member, folder_members, open_zip, zip_members
from betahat.lms.matching import Matcher
from betahat.lms.moodle import submission_times
from betahat.lms.owners import IGNORED, Owned, Owners
from betahat.lms.people import Person


@dataclass(frozen=True)
class Upload:
    """One attempt, with all that the LMS says about it."""

    student: str
    files: dict[str, bytes]  # by safe relative path, with "/" between folders
    submitted_at: datetime | None = None
    marked_late: bool = False
    problems: tuple[str, ...] = ()  # this student's files that were refused; `files` may be empty
    lms: str = ""
    order: int | None = None  # Canvas's highest attachment number: later uploads have higher ones
    lms_names: dict[str, str] = field(default_factory=dict)  # each file's name in the download
    time_source: str = ""


class Unmatched(NamedTuple):
    file: str
    reason: str

    def __str__(self) -> str:
        return f"{self.file}: {self.reason}"


@dataclass(frozen=True)
class Collected:
    uploads: Iterator[Upload]  # read as they are asked for; each student's come oldest first
    unmatched: list[Unmatched]  # complete before the first upload is read
    remarks: list[str]  # likewise


def read_submissions(
    path: Path,
    people: Sequence[Person],
    *,
    assignment: str | None = None,
    timezone: tzinfo | None = None,
    max_mb: int = reading.SUBMISSION_MB,
    max_files: int = reading.SUBMISSION_FILES,
    worksheet: Path | None = None,
) -> Collected:
    """Match a download's files to the roster.

    `assignment` picks one among `<id>/<assignment>/` folders. `timezone` is that of the LMS's
    clock; without it, the LMS's local times tell no instant. The limits are for one upload.
    `worksheet` is Moodle's grading worksheet, which has the times that its download lacks.
    """
    times, unread = (
        submission_times(worksheet, people, timezone) if worksheet and timezone else ({}, {})
    )

    def uploads(unmatched: list[Unmatched], remarks: list[str]) -> Iterator[Upload]:
        with ExitStack() as stack:
            allowance = Allowance(reading.DOWNLOAD_MB, reading.DOWNLOAD_FILES)
            owners = Owners(Matcher(people), stack, allowance)
            owners.sort(_members(path, stack, allowance))
            unmatched += map(Unmatched._make, owners.unmatched)
            if assignment:
                unmatched += _drop_other_assignments(owners.files, assignment)
            for student, files in sorted(owners.files.items()):
                for attempt in _attempts(files, assignment):
                    upload, refused = _upload(student, attempt, Allowance(max_mb, max_files))
                    unmatched += refused
                    if attempt.local_time and timezone:
                        at = instant(attempt.local_time, timezone, or_earlier=True)
                        source = f"{upload.lms.title()}'s file name"
                        upload = replace(upload, submitted_at=at, time_source=source)
                    elif student in times:
                        source = "Moodle's worksheet"
                        upload = replace(upload, submitted_at=times[student], time_source=source)
                    elif student in unread:
                        remarks.append(f"{student} has no submission time: {unread[student]}")
                    yield upload

    # A dry run finds every damaged file before the caller has stored anything.
    unmatched: list[Unmatched] = []
    remarks: list[str] = []
    if not sum(1 for _ in uploads(unmatched, remarks)) and not unmatched:
        raise BetahatError(f"{path.name} holds no files.")
    return Collected(uploads([], []), sorted(set(unmatched)), remarks)


def _members(path: Path, stack: ExitStack, allowance: Allowance) -> list[Member]:
    if not path.exists():
        raise BetahatError(f"{path} does not exist.")
    try:
        if path.is_dir():
            return folder_members(path, allowance, IGNORED)
        return zip_members(stack.enter_context(open_zip(path, allowance)), allowance, IGNORED)
    except BetahatError as error:
        raise BetahatError(f"{path.name} {error}. Nothing was collected.") from error


def _drop_other_assignments(files: dict[str, list[Owned]], assignment: str) -> list[Unmatched]:
    """In an `<id>/<assignment>/` tree, leave out the folders of other assignments."""

    def folder(owned: Owned) -> str:
        parts = owned.member.parts
        return parts[0] if len(parts) > 1 and not owned.label else ""

    if not any(folder(owned) == assignment for own in files.values() for owned in own):
        return []
    dropped = []
    for student, own in files.items():
        # Another assignment's folder has a notebook of its own name, as nbgrader lays it out.
        others = {folder(o) for o in own if o.member.parts[1:] == (f"{folder(o)}.ipynb",)}
        others -= {assignment, ""}
        files[student] = [owned for owned in own if folder(owned) not in others]
        dropped += [
            Unmatched(owned.member.shown, f"belongs to {folder(owned)}, not {assignment}")
            for owned in own
            if folder(owned) in others
        ]
    return dropped


@dataclass
class _FilesSent:
    """The files of one attempt, before they are read."""

    files: list[Owned]
    local_time: datetime | None = None
    late: bool = False


def _attempts(files: list[Owned], assignment: str | None) -> list[_FilesSent]:
    """One student's attempts, oldest first."""
    by_time = defaultdict(list)
    for owned in files:
        by_time[owned.label.local_time if owned.label else None].append(owned)
    attempts: list[_FilesSent] = []
    for time in sorted(by_time, key=lambda time: time or datetime.min):
        for attempt in _split_reuploads(by_time[time], assignment):
            if attempts and not any(_is_notebook(o) or o.member.is_zip for o in attempt.files):
                # A forgotten PDF sent afterwards must not displace the notebook.
                attempts[-1].files += attempt.files
            else:
                attempts.append(replace(attempt, local_time=time))
    return attempts


def _split_reuploads(files: list[Owned], assignment: str | None) -> list[_FilesSent]:
    """Canvas calls a second hw.ipynb hw-1.ipynb. But part-1 and part-2 are two files."""
    names = {owned.member.parts[-1] for owned in files}
    attempts = []
    current: dict[object, Owned] = {}
    late = False
    for owned in sorted(files, key=_attachment):
        if not (owned.label and owned.label.attachment):
            current[len(current)] = owned
            continue
        name = owned.member.parts[-1]
        original = re.sub(r"(-\d+| ?\(\d+\))+(?=\.\w+$)", "", name)
        if original in names or original.rpartition(".")[0] == assignment:
            name = original
        if name in current:
            attempts.append(_FilesSent(list(current.values()), late=late))
        current[name] = replace(owned, member=replace(owned.member, parts=(name,)))
        late = owned.label.late
    return [*attempts, _FilesSent(list(current.values()), late=late)]


def _attachment(owned: Owned) -> int:
    return owned.label.attachment if owned.label else 0


def _is_notebook(owned: Owned) -> bool:
    return ".ipynb" in owned.member.parts[-1].lower()


def _upload(
    student: str, attempt: _FilesSent, allowance: Allowance
) -> tuple[Upload, list[Unmatched]]:
    unpacker = _Unpacker(allowance)
    # Notebooks first, so that they are not what a limit leaves out.
    for owned in sorted(attempt.files, key=lambda owned: not _is_notebook(owned)):
        unpacker.add(owned.member)
    paths = {path: path for path in unpacker.files}
    # A folder around everything is dropped.
    while len({path.partition("/")[:2] for path in paths}) == 1 and "/" in next(iter(paths)):
        paths = {path.partition("/")[2]: whole for path, whole in paths.items()}
    upload = Upload(
        student,
        {path: unpacker.files[whole] for path, whole in paths.items()},
        marked_late=attempt.late,
        problems=tuple(map(str, unpacker.refused)),
        lms=next((owned.label.lms for owned in attempt.files if owned.label), ""),
        order=max(map(_attachment, attempt.files), default=0) or None,
        lms_names={path: unpacker.origins[whole] for path, whole in paths.items()},
    )
    return upload, unpacker.refused


@dataclass
class _Unpacker:
    """Reads one attempt's files, and the zips among them, under names that are safe to write."""

    allowance: Allowance
    files: dict[str, bytes] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)
    refused: list[Unmatched] = field(default_factory=list)
    _taken: dict[str, bytes | None] = field(default_factory=dict)  # None for a folder

    def add(self, member: Member, nesting: int = 0) -> None:
        try:
            if member.is_zip and not nesting:
                # It is what the zip holds that counts, but the zip must fit as well.
                copy(self.allowance).take(1, member.size)
            elif not nesting:  # a zip's contents are counted together, before any is read
                self.allowance.take(1, member.size)
            content = member.read()
        except BetahatError as error:
            self._refuse(member, error)
            return
        if member.is_zip:
            try:
                self._add_zip(member, content, nesting + 1)
                return
            except BetahatError as error:
                # The zip itself is kept, so that the student does not seem to have sent nothing.
                self._refuse(member, error)
                if not nesting:
                    self.allowance.take(1, member.size)
        self._store(member.parts, content, member.shown)

    def _refuse(self, member: Member, error: BetahatError) -> None:
        about = "with it, the upload " if isinstance(error, reading.TooLarge) else ""
        self.refused.append(Unmatched(member.shown, f"{about}{error}"))

    def _add_zip(self, member: Member, content: bytes, nesting: int) -> None:
        if nesting > reading.MAX_NESTING:
            raise BetahatError(f"is a zip nested more than {reading.MAX_NESTING} deep")
        with open_zip(content, self.allowance) as archive:
            listed = zip_members(archive, self.allowance, IGNORED, f"{member.shown}/")
            if not listed:
                raise BetahatError("is an empty zip")
            for inner in listed:
                self.add(replace(inner, parts=member.parts[:-1] + inner.parts), nesting)

    def _store(self, parts: tuple[str, ...], content: bytes, origin: str) -> None:
        """No file replaces another, even on a disk that ignores letter case."""
        path = PurePosixPath()
        for depth, part in enumerate(parts, start=1):
            wanted = content if depth == len(parts) else None
            name = PurePosixPath(re.sub(r'[\x00-\x1f\\:*?"<>|]', "_", normalize("NFC", part)))
            free, copy = path / name, 1
            while self._taken.get(str(free).casefold(), wanted) != wanted:
                copy += 1
                free = path / f"{name.stem[:50]} ({copy}){name.suffix[:10]}"
            path = free
            if wanted is not None and str(path).casefold() in self._taken:
                return  # the same file twice
            self._taken[str(path).casefold()] = wanted
        self.files[str(path)] = content
        self.origins[str(path)] = origin
