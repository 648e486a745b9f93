"""Prepares the sandbox once in the parent process, and confines each child with it."""

import _multiprocessing
import ctypes
import errno
import mmap
import multiprocessing
import multiprocessing.heap
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import py_landlock
import pyseccomp

from betahat.runner.sandbox.files import SCOPES_ABI, FileRules
from betahat.runner.sandbox.libc import PR_SET_NO_NEW_PRIVS, checked, libc, prctl
from betahat.runner.sandbox.syscalls import compile_filter

SET_MODE_FILTER, NEW_LISTENER = 1, 8
CAPABILITY_VERSION_3 = 0x20080522
# CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH: root may need them to reach a Python in someone's home.
# They do not get past Landlock.
KEPT_CAPABILITIES = 0b110
NamedSemLock: Any = _multiprocessing.SemLock


class Confinement:
    def __init__(self, runs: Path, hidden: Sequence[Path]) -> None:
        self._abi = py_landlock.get_abi_version()
        self._files = FileRules(self._abi, runs, hidden)
        program = compile_filter(self._abi)
        self._instructions = ctypes.create_string_buffer(program, len(program))
        self._program = struct.pack("HP", len(program) // 8, ctypes.addressof(self._instructions))
        self._seccomp = pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, "seccomp")
        prctl(PR_SET_NO_NEW_PRIVS, 1)
        _drop_capabilities()
        _use_private_semaphores()

    def enter(self, scratch: Path) -> list[int]:
        """Confine this process for good. Gives a descriptor if the grader must vet signals."""
        self._files.enter(scratch)
        if self._abi < SCOPES_ABI:
            try:
                return [self._load(NEW_LISTENER)]
            except OSError as error:
                # A container's manager holds the one listener, so every signal will be refused.
                if error.errno != errno.EBUSY:
                    raise
        self._load(0)
        return []

    def _load(self, flags: int) -> int:
        # pyseccomp's own load() would compile the filter again in every child.
        return checked(libc.syscall(self._seccomp, SET_MODE_FILTER, flags, self._program))


def _drop_capabilities() -> None:
    header = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION_3, 0)
    sets = (ctypes.c_uint32 * 6)()  # effective, permitted, inheritable; low words, then high
    checked(libc.capget(header, sets))
    kept = sets[1] & KEPT_CAPABILITIES
    checked(libc.capset(header, (ctypes.c_uint32 * 6)(kept, kept)))


class PrivateSemLock:
    """Makes the usual lock around an unnamed semaphore, in memory that only forks inherit."""

    SEM_VALUE_MAX = NamedSemLock.SEM_VALUE_MAX
    _rebuild = NamedSemLock._rebuild
    _pages: ClassVar[list[mmap.mmap]] = []  # the lock holds a bare address, so these must stay

    def __new__(cls, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> Any:
        page = mmap.mmap(-1, mmap.PAGESIZE)
        cls._pages.append(page)
        address = ctypes.addressof(ctypes.c_char.from_buffer(page))
        checked(libc.sem_init(ctypes.c_void_p(address), 1, value))
        return cls._rebuild(address, kind, maxvalue, None)


def _use_private_semaphores() -> None:
    """Let multiprocessing work without /dev/shm, which every user and run would share.

    It has no public way to do so. See tests/runner/test_library_hooks.py.
    """
    vars(_multiprocessing)["SemLock"] = PrivateSemLock
    multiprocessing.heap.Arena._dir_candidates = []  # type: ignore[attr-defined]
    # The default from Python 3.14 on needs a Unix socket.
    context: Any = multiprocessing.context._default_context
    context._default_context = multiprocessing.get_context("fork")
