"""Turn one student's files into their attempts, oldest first, with inner zips unpacked."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice
from pathlib import PurePosixPath

from betahat.errors import BetahatError
from betahat.lms import members as limits
from betahat.lms.members import Member, open_zip, zip_members
from betahat.lms.owners import Owned


@dataclass
class UploadedAttempt:
    members: list[Member]
    local_time: datetime | None = None
    late: bool = False


@dataclass
class Unpacked:
    files: dict[str, bytes] = field(default_factory=dict)
    refused: list[tuple[str, str]] = field(default_factory=list)
    _taken: dict[str, bytes | None] = field(default_factory=dict)  # None for a folder
    _size: int = 0
    _count: int = 0

    def add(self, member: Member, nesting: int = 0) -> None:
        try:
            if not nesting:  # a zip's contents are counted together, before any is read
                self._count_in([member])
            content = member.read()
        except BetahatError as error:
            self.refused.append((member.shown, str(error)))
            return
        if member.is_zip:
            try:
                self._add_zip(member, content, nesting + 1)
                return
            except BetahatError as error:
                # The zip itself is kept, so that the student does not seem to have sent nothing.
                self.refused.append((member.shown, str(error)))
        self._store(member.parts, content)

    def _add_zip(self, member: Member, content: bytes, nesting: int) -> None:
        if nesting > limits.MAX_NESTING:
            raise BetahatError(f"is a zip nested more than {limits.MAX_NESTING} deep")
        with open_zip(content) as archive:
            contents = zip_members(archive, f"{member.shown}/")
            listed = list(islice(contents, limits.MAX_UPLOAD_FILES + 1))
            self._count_in(listed)
            if not listed:
                raise BetahatError("is an empty zip")
            for inner in listed:
                self.add(replace(inner, parts=member.parts[:-1] + inner.parts), nesting)

    def _count_in(self, members: list[Member]) -> None:
        size, count = self._size + sum(m.size for m in members), self._count + len(members)
        if size > limits.MAX_UPLOAD_BYTES or count > limits.MAX_UPLOAD_FILES:
            raise BetahatError(
                f"takes the upload over the limit of {limits.MAX_UPLOAD_FILES:,} files "
                f"or {limits.MAX_UPLOAD_BYTES // 10**6} MB"
            )
        self._size, self._count = size, count

    def _store(self, parts: tuple[str, ...], content: bytes) -> None:
        """No file replaces another, even on a disk that ignores letter case."""
        path = PurePosixPath()
        for depth, part in enumerate(parts, start=1):
            wanted = content if depth == len(parts) else None
            name = PurePosixPath(re.sub(r'[\x00-\x1f\\:*?"<>|]', "_", part))
            free, copy = path / name, 1
            while self._taken.get(str(free).casefold(), wanted) != wanted:
                copy += 1
                free = path / f"{name.stem[:50]} ({copy}){name.suffix[:10]}"
            path = free
            if wanted is not None and str(path).casefold() in self._taken:
                return  # the same file twice
            self._taken[str(path).casefold()] = wanted
        self.files[str(path)] = content


def unpack(attempt: UploadedAttempt) -> Unpacked:
    unpacked = Unpacked()
    # Notebooks first, so that they are not what a limit leaves out.
    for member in sorted(attempt.members, key=lambda m: not _is_notebook(m)):
        unpacked.add(member)
    while len({path.partition("/")[:2] for path in unpacked.files}) == 1:
        if "/" not in next(iter(unpacked.files)):
            break
        unpacked.files = {path.partition("/")[2]: data for path, data in unpacked.files.items()}
    return unpacked


def attempts_of(files: list[Owned], assignment: str | None) -> list[UploadedAttempt]:
    by_time = defaultdict(list)
    for owned in files:
        by_time[owned.label.local_time if owned.label else None].append(owned)
    attempts: list[UploadedAttempt] = []
    for time in sorted(by_time, key=lambda time: time or datetime.min):
        for attempt in _split_reuploads(by_time[time], assignment):
            if attempts and not any(_is_notebook(m) or m.is_zip for m in attempt.members):
                # A forgotten PDF sent afterwards must not displace the notebook.
                attempts[-1].members += attempt.members
            else:
                attempts.append(replace(attempt, local_time=time))
    return attempts


def _split_reuploads(files: list[Owned], assignment: str | None) -> list[UploadedAttempt]:
    """Canvas calls a second hw.ipynb hw-1.ipynb. But part-1 and part-2 are two files."""
    names = {owned.member.parts[-1] for owned in files}
    attempts = []
    current: dict[object, Member] = {}
    late = False
    for owned in sorted(files, key=lambda owned: owned.label.attachment if owned.label else 0):
        member, label = owned.member, owned.label
        if not (label and label.attachment):
            current[len(current)] = member
            continue
        name = member.parts[-1]
        original = re.sub(r"(-\d+| ?\(\d+\))+(?=\.\w+$)", "", name)
        if original in names or original.rpartition(".")[0] == assignment:
            name = original
        if name in current:
            attempts.append(UploadedAttempt(list(current.values()), late=late))
        current[name], late = replace(member, parts=(name,)), label.late
    return [*attempts, UploadedAttempt(list(current.values()), late=late)]


def _is_notebook(member: Member) -> bool:
    return ".ipynb" in member.parts[-1].lower()
