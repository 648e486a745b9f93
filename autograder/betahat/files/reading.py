"""Reads folders and zips that nobody trusts, under one set of rules and limits.

`read_folder` and `read_zip` read one submission whole. `folder_members` and `zip_members` list
files without reading them, for a caller that sorts out a whole class. Nothing is ever unpacked
under its own name. An error from listing or from a member is a phrase that follows a file's name.
"""

import fnmatch
import io
import os
import re
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import IO

from betahat.errors import Ungradable

MB = 2**20
SUBMISSION_MB = 200
SUBMISSION_FILES = 2_000  # folders count too
DOWNLOAD_MB = 5_000
DOWNLOAD_FILES = 100_000
MAX_DEPTH = 20  # folders in folders
MAX_NESTING = 3  # zips in zips
MAX_NAME_BYTES = 255
MAX_PATH_BYTES = 1_000

# What computers and tools leave behind.
CLUTTER = (
    *(".ipynb_checkpoints", ".virtual_documents", "__pycache__", ".*_cache", ".cache"),
    *("__MACOSX", "._*", ".DS_Store", "Thumbs.db", "desktop.ini", ".Trash*"),
    *(".git", ".idea", ".vscode", ".venv", "node_modules", "site-packages"),
)
# `python -m venv .` puts an environment around the work, so folders beside these are skipped.
_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
_LINK, _SPECIAL = "is a symbolic link", "is not an ordinary file"
_ZIP_ENTRY = b"PK\x01\x02"
_READ_ERRORS = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)
# A student on a Hub can swap a file for a link or a FIFO between the look and the read.
_CAREFUL = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


class TooLarge(Ungradable):
    """A limit on size or on the number of files is passed."""


class Allowance:
    """Counts files and their declared sizes, so that a zip bomb is refused before it is read."""

    def __init__(self, max_mb: int = SUBMISSION_MB, max_files: int = SUBMISSION_FILES) -> None:
        self.max_mb, self.max_files = max_mb, max_files
        self._files = self._size = 0

    def take(self, files: int, size: int) -> None:
        """What does not fit is refused, and leaves the room for other files."""
        if self._files + files > self.max_files:
            raise TooLarge(f"holds more than {self.max_files:,} files and folders")
        if self._size + size > self.max_mb * MB:
            raise TooLarge(f"is larger than {self.max_mb:,} MB")
        self._files += files
        self._size += size


@dataclass(frozen=True)
class Member:
    """A file in a folder or a zip, not yet read."""

    shown: str  # the whole path, for messages
    parts: tuple[str, ...]
    size: int
    open: Callable[[], IO[bytes]]
    refusal: str = ""  # why it may not be read

    @property
    def is_zip(self) -> bool:
        return self.parts[-1].lower().endswith(".zip")

    def read(self) -> bytes:
        return b"".join(self.blocks())

    def blocks(self) -> Iterator[bytes]:
        """Never more than the size that was counted, whatever the file holds by now."""
        if self.refusal:
            raise Ungradable(self.refusal)
        try:
            with self.open() as file:
                left = self.size
                while block := file.read(min(left, MB)):
                    left -= len(block)
                    yield block
                if left or file.read(1):
                    raise Ungradable("is damaged, or changed while it was being read")
        except _READ_ERRORS as error:
            raise Ungradable(_unreadable(error)) from error


@dataclass(frozen=True)
class Contents:
    files: dict[str, bytes]  # by POSIX path
    notes: list[str]


def read_folder(
    folder: Path,
    *,
    ignore: Sequence[str] = (),
    max_mb: int = SUBMISSION_MB,
    max_files: int = SUBMISSION_FILES,
) -> Contents:
    """Every ordinary file of a submission. `ignore` holds glob patterns for single names."""
    if folder.is_symlink() or folder.parent.is_symlink():
        raise Ungradable("The submission's folder is a symbolic link, which is never followed.")
    with _about("The submission"):
        members = folder_members(folder, Allowance(max_mb, max_files), ignore, inner_links=True)
    return _contents(members)


def read_zip(
    source: Path | bytes,
    *,
    ignore: Sequence[str] = (),
    max_mb: int = SUBMISSION_MB,
    max_files: int = SUBMISSION_FILES,
) -> Contents:
    """What `read_folder` would find in the unpacked zip. Zips inside it stay as they are."""
    allowance = Allowance(max_mb, max_files)
    with _about("The submission"):
        archive = open_zip(source, allowance)
    with archive:
        with _about("The submission"):
            members = zip_members(archive, allowance, ignore)
            paths = {member.parts for member in members}
            if len(paths - _folders(members)) < len(members):
                raise Ungradable("has two entries with the same name")
        return _contents(members)


def folder_members(
    folder: Path, allowance: Allowance, ignore: Sequence[str] = (), *, inner_links: bool = False
) -> list[Member]:
    """With `inner_links`, a link to a file inside the folder stands for that file."""
    root, is_ignored = folder.resolve(), _name_test(tuple(ignore))

    def walk(path: Path, parts: tuple[str, ...]) -> Iterator[Member]:
        size, refusal = 0, _bad_path(parts)
        try:
            if inner_links and path.is_symlink():
                target = Path(os.path.realpath(path))
                path = target if target.is_relative_to(root) and target.is_file() else path
            status = path.lstat()
            if stat.S_ISDIR(status.st_mode) and not refusal:
                inside = sorted(path.iterdir())
                if any(inner.name in _ENVIRONMENT_MARKS for inner in inside):
                    inside = [inner for inner in inside if not inner.is_dir()]
                for inner in inside:
                    if not is_ignored(inner.name):
                        allowance.take(1, 0)
                        # The name is stored and shown later, so it must be valid Unicode.
                        name = inner.name.encode(errors="replace").decode()
                        yield from walk(inner, (*parts, name))
                return
            if stat.S_ISREG(status.st_mode):
                size = status.st_size
            else:
                refusal = refusal or (_LINK if stat.S_ISLNK(status.st_mode) else _SPECIAL)
        except OSError as error:
            refusal = _unreadable(error)
        allowance.take(0, size)
        parts = parts or (root.name,)
        yield Member("/".join(parts), parts, size, partial(_open_carefully, path), refusal)

    return list(walk(root, ()))


def open_zip(source: Path | IO[bytes] | bytes, allowance: Allowance) -> zipfile.ZipFile:
    source = io.BytesIO(source) if isinstance(source, bytes) else source
    try:
        # zipfile builds an object for every entry, clutter too, before it can be asked how many.
        if isinstance(source, Path):
            with source.open("rb") as file:
                entries = _count_entries(file)
        else:
            entries = _count_entries(source)
        if entries > allowance.max_files + DOWNLOAD_FILES:
            allowance.take(entries, 0)
        return zipfile.ZipFile(source)
    except _READ_ERRORS as error:
        raise Ungradable("is not a zip file, or is damaged") from error


def zip_members(
    archive: zipfile.ZipFile, allowance: Allowance, ignore: Sequence[str] = (), prefix: str = ""
) -> list[Member]:
    """`prefix` goes before each path in messages."""
    is_ignored = _name_test(tuple(ignore))
    members, environments = [], set()
    for info in archive.infolist():
        name = _zip_name(info).replace("\\", "/")
        parts = tuple(part for part in name.split("/") if part not in ("", "."))
        shallow = enumerate(parts[: MAX_DEPTH + 1])
        environments |= {parts[:depth] for depth, part in shallow if part in _ENVIRONMENT_MARKS}
        if name.endswith("/") or not parts or any(map(is_ignored, parts)):
            continue
        refusal = _bad_path(parts)
        if name.startswith("/") or re.match("[A-Za-z]:/", name):
            refusal = "has a path that leads out of the archive"
        elif stat.S_ISLNK(info.external_attr >> 16):
            refusal = refusal or _LINK
        elif info.flag_bits & 0x1:
            refusal = "is protected by a password"
        elif info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # Python cannot bound the memory that the other methods take.
            refusal = "is compressed with a method other than zip's usual Deflate"
        opener = partial(archive.open, info)
        members.append(Member(prefix + name, parts, info.file_size, opener, refusal))
    members = [m for m in members if not any(f[:-1] in environments for f in _folders([m]))]
    allowance.take(len(members) + len(_folders(members)), sum(member.size for member in members))
    return members


def _contents(members: Sequence[Member]) -> Contents:
    files, left_out = {}, []
    for member in members:
        quoted = f"`{member.shown[:120].replace('`', '')}`"
        if member.refusal in (_LINK, _SPECIAL):
            left_out.append(quoted)
        else:
            with _about(quoted):
                files["/".join(member.parts)] = member.read()
    named = ", ".join(left_out[:5]) + (" and more" if left_out[5:] else "")
    return Contents(files, [f"Links and special files were left out: {named}."] if named else [])


@contextmanager
def _about(subject: str) -> Iterator[None]:
    """Makes a sentence of an error's phrase."""
    try:
        yield
    except Ungradable as error:
        raise type(error)(f"{subject} {error}.") from error


def _unreadable(error: Exception) -> str:
    return f"could not be read: {getattr(error, 'strerror', None) or error}"


@cache
def _name_test(ignore: tuple[str, ...]) -> Callable[[str], object]:
    clutter = "|".join(map(fnmatch.translate, CLUTTER))
    return re.compile("|".join([f"(?i:{clutter})", *map(fnmatch.translate, ignore)])).match


def _folders(members: Sequence[Member]) -> set[tuple[str, ...]]:
    return {m.parts[:n] for m in members for n in range(1, min(len(m.parts), MAX_DEPTH + 1))}


def _bad_path(parts: tuple[str, ...]) -> str:
    if ".." in parts:
        return "has a path that leads out of the archive"
    if len(parts) > MAX_DEPTH + 1:
        return f"is nested more than {MAX_DEPTH} folders deep"
    lengths = [len(part.encode()) for part in parts]
    if sum(lengths) + len(parts) > MAX_PATH_BYTES or max(lengths, default=0) > MAX_NAME_BYTES:
        return "has too long a path"
    return ""


def _open_carefully(path: Path) -> IO[bytes]:
    file = os.fdopen(os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0) | _CAREFUL), "rb")
    try:
        status = os.fstat(file.fileno())
        # A folder on the way may have been swapped for a link as well.
        moved = path.resolve() != path or not os.path.samestat(status, path.lstat())
        if moved or not stat.S_ISREG(status.st_mode):
            raise Ungradable("changed while it was being read")
    except BaseException:
        file.close()
        raise
    return file


def _count_entries(file: IO[bytes]) -> int:
    file.seek(0)
    return sum(block.count(_ZIP_ENTRY) for block in iter(partial(file.read, MB), b""))


def _zip_name(info: zipfile.ZipInfo) -> str:
    if info.flag_bits & 0x800:
        return info.filename
    # Without the flag Python assumes code page 437, but macOS and Linux write UTF-8 there.
    return info.filename.encode("cp437", "replace").decode(errors="replace")
