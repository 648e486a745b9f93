"""Confines a process with Landlock (files, signals) and seccomp (everything else)."""

import sys
from pathlib import Path


def sandbox_problem() -> str | None:
    """What this system lacks for a sandbox, or None."""
    if sys.platform != "linux":
        return "The sandbox needs Linux."
    import py_landlock

    try:
        py_landlock.get_abi_version()
    except (py_landlock.LandlockError, OSError) as error:
        return f"The sandbox needs Landlock, which came with Linux 5.13: {error}."
    try:
        import pyseccomp
    except (RuntimeError, OSError, AttributeError):
        return "The sandbox needs the libseccomp library (libseccomp2 on Debian and Ubuntu)."
    if pyseccomp.get_api() < 5:
        return "The sandbox needs seccomp filters in the kernel and libseccomp 2.5 or later."
    if not Path("/proc/thread-self/children").exists():
        return "The sandbox needs /proc to list a process's children (CONFIG_PROC_CHILDREN)."
    return None
