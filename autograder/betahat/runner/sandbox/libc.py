"""Calls into the C library that Python, or some builds of it, do not wrap."""

import ctypes
import os

PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 1, 36, 38
MFD_CLOEXEC = 1

libc = ctypes.CDLL(None, use_errno=True)


def checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def prctl(option: int, value: int) -> None:
    checked(libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))))


def memory_file(name: str) -> int:
    """Open a file that lives in memory. A Python built for old systems has no os.memfd_create."""
    return checked(libc.memfd_create(name.encode(), MFD_CLOEXEC))
