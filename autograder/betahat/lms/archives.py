"""Read the submissions in an LMS's bulk download, a plain zip or a plain folder."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path
from typing import NamedTuple

from betahat.errors import BetahatError
from betahat.lms import members as limits
from betahat.lms.matching import Matcher
from betahat.lms.members import Member, folder_members, open_zip, within_limits, zip_members
from betahat.lms.owners import Owned, Owners
from betahat.lms.people import Person
from betahat.lms.uploads import attempts_of, unpack


@dataclass(frozen=True)
class Upload:
    student: str
    files: dict[str, bytes]  # by safe relative path, with "/" between folders
    submitted_at: datetime | None = None
    marked_late: bool = False
    problems: tuple[str, ...] = ()  # this student's files that were refused; `files` may be empty


class Unmatched(NamedTuple):
    file: str
    reason: str

    def __str__(self) -> str:
        return f"{self.file}: {self.reason}"


@dataclass(frozen=True)
class Collected:
    uploads: Iterator[Upload]  # read as they are asked for; a student's last one counts
    unmatched: list[Unmatched]  # complete before the first upload is read


def read_submissions(
    path: Path,
    people: Sequence[Person],
    *,
    assignment: str | None = None,
    timezone: tzinfo | None = None,
) -> Collected:
    """Match a download's files to the roster.

    `assignment` picks one among `<id>/<assignment>/` folders. `timezone` is that of the LMS's
    clock; without it the local times in Blackboard's and Brightspace's names tell no instant.
    """
    unmatched: list[Unmatched] = []

    def uploads(report: list[Unmatched]) -> Iterator[Upload]:
        with ExitStack() as stack:
            owners = Owners(Matcher(people), stack)
            owners.sort(_members(path, stack))
            report += map(Unmatched._make, owners.unmatched)
            if assignment:
                report += _drop_other_assignments(owners.files, assignment)
            for student, files in sorted(owners.files.items()):
                for attempt in attempts_of(files, assignment):
                    unpacked = unpack(attempt)
                    refused = [Unmatched(*pair) for pair in unpacked.refused]
                    report += refused
                    time = attempt.local_time
                    at = time.replace(tzinfo=timezone) if time and timezone else None
                    yield Upload(student, unpacked.files, at, attempt.late, (*map(str, refused),))

    # A dry run finds every damaged file before the caller has stored anything.
    if not sum(1 for _ in uploads(unmatched)) and not unmatched:
        raise BetahatError(f"{path.name} holds no files.")
    return Collected(uploads([]), sorted(set(unmatched)))


def _members(path: Path, stack: ExitStack) -> list[Member]:
    if not path.exists():
        raise BetahatError(f"{path} does not exist.")
    try:
        if path.is_dir():
            members = folder_members(path)
        else:
            members = zip_members(stack.enter_context(open_zip(path)))
        return within_limits(members, limits.MAX_ARCHIVE_FILES, limits.MAX_ARCHIVE_BYTES)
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
