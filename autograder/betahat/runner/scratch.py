"""A run's surroundings: its scratch folder, that folder's quota, and its environment variables."""

import errno
import os
import shutil
import site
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
# Python cannot start without these on some systems, and they hold no secret.
INHERITED = ("LD_LIBRARY_PATH", "SYSTEMROOT", "COMSPEC", "PATHEXT")
ONE_THREAD = ("OMP", "OPENBLAS", "MKL", "NUMEXPR", "NUMBA")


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
    if shutil.disk_usage(folder).free < needed or (OVER_QUOTA in error and not _can_write()):
        raise TemporaryFolderFull(
            f"The temporary folder {folder} is full, so notebooks cannot be run. Make room there, "
            "or set TMPDIR to another folder, and try again. The submissions are not at fault."
        )


def _can_write() -> bool:
    """Free space does not show a user's quota, and an error's text may be a student's own."""
    try:
        with tempfile.TemporaryFile() as file:
            file.write(bytes(MEGABYTE))
    except OSError:
        return False
    return True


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


def clean_environment(home: Path) -> dict[str, str]:
    programs = [str(Path(sys.executable).parent), "/usr/local/bin", os.defpath]
    if sys.platform == "win32":  # where libraries are found by it too
        programs[1:] = [os.environ.get("PATH", "")]
    environment = {
        **{name: os.environ[name] for name in INHERITED if name in os.environ},
        **{f"{library}_NUM_THREADS": "1" for library in ONE_THREAD},
        **home_variables(home),
        "PATH": os.pathsep.join(programs),
        "LANG": "C.UTF-8",
        "PYTHONUTF8": "1",
        "PYTHONHASHSEED": "0",  # a set has the same order each time a notebook is graded
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        "JOBLIB_MULTIPROCESSING": "0",  # its workers need /dev/shm
        "PIP_NO_INDEX": "1",  # fail at once, not after retries
        # Memory for one figure is kept for the next, not given back and faulted in again.
        "MALLOC_MMAP_THRESHOLD_": str(2**24),
        "MALLOC_TRIM_THRESHOLD_": str(2**25),
        "USER": "student",
        "PAGER": "cat",
    }
    if site.ENABLE_USER_SITE:
        environment["PYTHONUSERBASE"] = site.getuserbase()
    return environment


def home_variables(home: Path) -> dict[str, str]:
    names = ("USERPROFILE", "TEMP", "TMP") if sys.platform == "win32" else ("HOME", "TMPDIR")
    return dict.fromkeys((*names, "XDG_CACHE_HOME"), str(home))


def lasting_cache() -> str:
    """For Matplotlib's list of fonts, which is slow to make. Confined code cannot write there."""
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return str(Path(cache, "betahat"))
