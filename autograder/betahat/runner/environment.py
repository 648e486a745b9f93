"""The environment variables that student code gets in place of the grader's."""

import os
import site
import sys
from pathlib import Path

# Python cannot start without these on some systems, and they hold no secret.
INHERITED = ("LD_LIBRARY_PATH", "SYSTEMROOT", "COMSPEC", "PATHEXT")
ONE_THREAD = ("OMP", "OPENBLAS", "MKL", "NUMEXPR", "NUMBA")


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
