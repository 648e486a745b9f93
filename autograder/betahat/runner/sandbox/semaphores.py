"""Lets multiprocessing work without /dev/shm, which every user and run would share."""

import _multiprocessing
import ctypes
import mmap
import multiprocessing
import multiprocessing.heap
from typing import Any, ClassVar

from betahat.runner.sandbox.libc import checked, libc

NamedSemLock: Any = _multiprocessing.SemLock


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


def use_private_semaphores() -> None:
    vars(_multiprocessing)["SemLock"] = PrivateSemLock
    multiprocessing.heap.Arena._dir_candidates = []  # type: ignore[attr-defined]
    # The default from Python 3.14 on needs a Unix socket.
    context: Any = multiprocessing.context._default_context
    context._default_context = multiprocessing.get_context("fork")
