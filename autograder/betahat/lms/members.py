"""List the files of a zip or a folder safely. Nothing is ever unpacked under its own name."""

import io
import os
import re
import shutil
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from betahat.errors import BetahatError

MAX_ARCHIVE_BYTES = 5_000_000_000
MAX_ARCHIVE_FILES = 100_000
MAX_UPLOAD_BYTES = 200_000_000
MAX_UPLOAD_FILES = 2_000
MAX_NESTING = 3
MAX_FOLDER_DEPTH = 30
MAX_NAME_BYTES = 255

# What computers and tools leave behind. nbgrader would take timestamp.txt for the time of
# submission, which is not the student's to say.
_CLUTTER = re.compile(
    r"__MACOSX|\._.*|\.DS_Store|Thumbs\.db|desktop\.ini|\.ipynb_checkpoints|__pycache__|\.git"
    r"|\.venv|site-packages|\.virtual_documents|timestamp\.txt",
    re.IGNORECASE,
)
_READ_ERRORS = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Member:
    shown: str  # the whole path, for messages
    parts: tuple[str, ...]
    size: int
    open: Callable[[], IO[bytes]]
    refusal: str = ""

    @property
    def is_zip(self) -> bool:
        return self.parts[-1].lower().endswith(".zip")

    def read(self) -> bytes:
        buffer = io.BytesIO()
        self.copy_to(buffer)
        return buffer.getvalue()

    def copy_to(self, target: IO[bytes]) -> None:
        """In pieces, so that a zip that understates a size cannot fill memory."""
        if self.refusal:
            raise BetahatError(self.refusal)
        try:
            with self.open() as file:
                shutil.copyfileobj(file, target)
        except _READ_ERRORS as error:
            raise BetahatError(f"cannot be read ({error})") from error


def open_zip(source: Path | IO[bytes] | bytes) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source)
    except _READ_ERRORS as error:
        raise BetahatError("is not a zip file, or is damaged") from error


def zip_members(archive: zipfile.ZipFile, prefix: str = "") -> Iterator[Member]:
    for info in archive.infolist():
        name = _zip_name(info).replace("\\", "/")
        parts = tuple(part for part in name.split("/") if part not in ("", "."))
        if name.endswith("/") or not parts or any(map(_CLUTTER.fullmatch, parts)):
            continue
        refusal = _bad_path(parts)
        if name.startswith("/") or re.match("[A-Za-z]:", name):
            refusal = "its path leads out of the archive"
        elif stat.S_ISLNK(info.external_attr >> 16):
            refusal = "is a symbolic link"
        elif info.flag_bits & 0x1:
            refusal = "is protected by a password"
        elif info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # Python cannot bound the memory that the other methods take.
            refusal = "is compressed with a method other than zip's usual Deflate"
        yield Member(prefix + name, parts, info.file_size, partial(archive.open, info), refusal)


def folder_members(root: Path) -> Iterator[Member]:
    def fail(error: OSError) -> None:
        raise BetahatError(f"has a folder that cannot be read: {error.filename}")

    for folder, folders, files in os.walk(root, onerror=fail):
        folders[:] = sorted(name for name in folders if not _CLUTTER.fullmatch(name))
        for path in (Path(folder, name) for name in sorted(files + folders)):
            status = path.lstat()
            if stat.S_ISDIR(status.st_mode) or _CLUTTER.fullmatch(path.name):
                continue
            parts = tuple(_composed(part) for part in path.relative_to(root).parts)
            refusal = _bad_path(parts)
            if not stat.S_ISREG(status.st_mode):
                refusal = "is a symbolic link" if path.is_symlink() else "is not an ordinary file"
            yield Member("/".join(parts), parts, status.st_size, partial(io.FileIO, path), refusal)


def within_limits(members: Iterator[Member], max_files: int, max_bytes: int) -> list[Member]:
    """Go by the declared sizes, so that a zip bomb is refused before any of it is unpacked."""
    listed, size = [], 0
    for member in members:
        listed.append(member)
        size += member.size
        if len(listed) > max_files or size > max_bytes:
            raise BetahatError(
                f"is over the limit of {max_files:,} files or {max_bytes // 10**6:,} MB unpacked"
            )
    return listed


def _zip_name(info: zipfile.ZipInfo) -> str:
    if info.flag_bits & 0x800:
        return _composed(info.filename)
    # Without the flag Python assumes code page 437, but macOS and Linux write UTF-8 there.
    return _composed(info.filename.encode("cp437", "replace").decode(errors="replace"))


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode())


def _bad_path(parts: tuple[str, ...]) -> str:
    if ".." in parts:
        return "its path leads out of the archive"
    too_long = len("/".join(parts)) > 1000 or any(len(p.encode()) > MAX_NAME_BYTES for p in parts)
    if too_long or len(parts) > MAX_FOLDER_DEPTH:
        return "its path is too long"
    return ""
