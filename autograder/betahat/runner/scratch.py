"""A run's own folder: making it, measuring it and removing it."""

import errno
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePath

from betahat.runner.jobs import Job, Limits, RunnerError, TemporaryFolderFull
from betahat.runner.steps import MEGABYTE

HOME = ".home"
NO_ROOM, OVER_QUOTA = f"[Errno {errno.ENOSPC}]", f"[Errno {errno.EDQUOT}]"


@contextmanager
def scratch_folder(root: Path, job: Job) -> Iterator[Path]:
    """Make a folder with the job's working folder and a home in it, and remove it afterwards."""
    if job.folder_name in ("", "..", HOME) or PurePath(job.folder_name).name != job.folder_name:
        raise RunnerError(f"A working folder cannot be called {job.folder_name!r}.")
    folder = Path(tempfile.mkdtemp(prefix="run-", dir=root))
    try:
        (work := folder / job.folder_name).mkdir()
        (folder / HOME).mkdir()
        for name, content in job.files.items():
            path = PurePath(name)
            if path.anchor or ".." in path.parts or "\0" in name:
                raise RunnerError(f"The file {name!r} would lie outside the scratch folder.")
            if len(path.parts) > 1:
                (work / path.parent).mkdir(parents=True, exist_ok=True)
            (work / path).write_bytes(content)
        yield folder
    finally:
        remove_folder(folder)


def blame_full_disk(error: str, limits: Limits) -> None:
    """Raise TemporaryFolderFull if a lack of room for temporary files may explain this error."""
    folder = tempfile.gettempdir()
    # A write that failed may have been cleared away since, and libraries reword the error.
    needed = limits.disk_mb * MEGABYTE if NO_ROOM in error else MEGABYTE
    if OVER_QUOTA in error or shutil.disk_usage(folder).free < needed:
        raise TemporaryFolderFull(
            f"The temporary folder {folder} is full, so notebooks cannot be run. Make room there, "
            "or set TMPDIR to another folder, and try again. The submissions are not at fault."
        )


def remove_folder(folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        if sys.platform != "win32" and folder.exists():
            # These cope with folders made unreadable or very deep, and follow no link inside.
            for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
                subprocess.run([*command, folder], stderr=subprocess.DEVNULL, check=False)


class DiskQuota:
    """What a run may add to the folder as it is now."""

    def __init__(self, folder: Path, limits: Limits, files: Mapping[str, int]) -> None:
        self._folder = str(folder)
        self._limits = limits
        folders = {parent for name in files if "/" in name for parent in PurePath(name).parents}
        self._given_entries = len(files) + len(folders) + 2  # the working folder and the home
        self._given_bytes = sum(files.values())

    def share_used(self, unlinked_bytes: int = 0) -> float:
        """Above 1 means over the limit. Stops counting there."""
        entries, size = -self._given_entries, unlinked_bytes - self._given_bytes
        pending = [self._folder]
        while pending:
            try:
                with os.scandir(pending.pop()) as listing:
                    for entry in listing:
                        entries += 1
                        if entries > self._limits.files:
                            return float("inf")
                        if entry.is_dir(follow_symlinks=False):
                            pending.append(entry.path)
                        else:
                            size += entry.stat(follow_symlinks=False).st_size
            except (FileNotFoundError, NotADirectoryError):
                continue  # removed while we looked
            except OSError:
                return float("inf")  # unreadable or too deep, so it could hide any amount
        return max(entries / max(self._limits.files, 1), size / (self._limits.disk_mb * MEGABYTE))


def sizes(files: Mapping[str, bytes]) -> dict[str, int]:
    return {name: len(content) for name, content in files.items()}
