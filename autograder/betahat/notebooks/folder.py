"""Read a submission's files without trusting anything about them."""

import os
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from betahat.errors import Ungradable
from betahat.notebooks.notes import Notes

CLUTTER = (
    *(".ipynb_checkpoints", ".virtual_documents", "__pycache__", ".*_cache", ".cache"),
    *("__MACOSX", "._*", ".DS_Store", "Thumbs.db", "desktop.ini", ".Trash*"),
    *(".git", ".idea", ".vscode", ".venv", "node_modules", "site-packages"),
)
ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
MAX_DEPTH = 20
# A student on a Hub can swap a file for a link or a FIFO between the look and the read.
_CAREFUL = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


@dataclass(frozen=True)
class Folder:
    files: dict[str, bytes]  # by POSIX path
    notes: list[str]


def read_folder(
    folder: Path, *, ignore: Sequence[str] = (), max_mb: int = 200, max_files: int = 2000
) -> Folder:
    """Every ordinary file of a submission. `ignore` holds glob patterns for single names."""
    if folder.is_symlink() or folder.parent.is_symlink():
        raise Ungradable("The submission's folder is a symbolic link, which is never followed.")
    root, notes = folder.resolve(), Notes()
    files: dict[str, bytes] = {}
    room = max_mb * 2**20
    try:
        for count, path in enumerate(_walk(root, (*CLUTTER, *ignore), 0), start=1):
            if count > max_files:
                raise Ungradable(f"The submission holds more than {max_files} files and folders.")
            # The name is stored and shown later, so it must be valid Unicode.
            name = path.relative_to(root).as_posix().encode(errors="replace").decode()
            target = Path(os.path.realpath(path)) if path.is_symlink() else path
            if target.is_relative_to(root) and target.is_file():
                files[name] = _read(target, room)
                room -= len(files[name])
            elif path.is_symlink() or not path.is_dir():
                notes.add("Links and special files were left out: {}.", name)
            if room < 0:
                raise Ungradable(f"The submission is larger than {max_mb} MB.")
    except OSError as error:
        name = Path(error.filename or folder).name
        raise Ungradable(f"`{name}` could not be read: {error.strerror}.") from error
    return Folder(files, notes.sentences())


def _walk(folder: Path, ignore: Sequence[str], depth: int) -> Iterator[Path]:
    if depth > MAX_DEPTH:
        raise Ungradable(f"The submission's folders are nested more than {MAX_DEPTH} deep.")
    paths = sorted(folder.iterdir())
    if any(path.name in ENVIRONMENT_MARKS for path in paths):
        # `python -m venv .` puts the environment around the work.
        paths = [path for path in paths if not path.is_dir()]
    for path in paths:
        if not any(fnmatch(path.name, pattern) for pattern in ignore):
            yield path
            if not path.is_symlink() and path.is_dir():
                yield from _walk(path, ignore, depth + 1)


def _read(path: Path, room: int) -> bytes:
    """At most one byte more than there is room for."""
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | _CAREFUL)) as file:
        status = os.fstat(file.fileno())
        # A folder on the way may have been swapped for a link as well.
        moved = path.resolve() != path or not os.path.samestat(status, path.lstat())
        if moved or not stat.S_ISREG(status.st_mode):
            raise Ungradable("The submission changed while it was being read.")
        return file.read(min(status.st_size, room + 1))
