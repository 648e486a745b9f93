"""A child's own watch on its limits.

The grader enforces them, but only looks now and then. Checking after each statement blames the
right one however the looks fall.
"""

import os
import resource
import time
from contextlib import suppress
from pathlib import Path

from betahat.runner.jobs import FaultKind, Limits
from betahat.runner.scratch import DiskQuota
from betahat.runner.steps import MEGABYTE
from betahat.runner.usage import children

OPEN_FILES = 1024
HEADROOM = 32 * MEGABYTE  # to report in, once the limit is reached
TOO_QUICK_TO_MATTER = 0.002  # seconds


class OverLimit(BaseException):
    def __init__(self, kind: FaultKind) -> None:
        self.kind = kind

    def _render_traceback_(self) -> list[str]:
        return []


class Allowance:
    def __init__(self, limits: Limits, quota: DiskQuota) -> None:
        self._limits = limits
        self._quota = quota
        self._disk_share = 0.0
        self._checked = time.monotonic()
        self._statm = os.open("/proc/self/statm", os.O_RDONLY)
        self.inherited = self._data_bytes()
        self._memory = self.inherited + limits.memory_mb * MEGABYTE
        for which, most in (
            (resource.RLIMIT_DATA, self._memory + HEADROOM),
            (resource.RLIMIT_FSIZE, limits.disk_mb * MEGABYTE),
            (resource.RLIMIT_NOFILE, OPEN_FILES),
            (resource.RLIMIT_CORE, 0),
        ):
            hard = resource.getrlimit(which)[1]
            resource.setrlimit(which, (most if hard < 0 else min(most, hard),) * 2)
        with suppress(OSError):  # should memory run out, the kernel kills this and not the grader
            Path("/proc/self/oom_score_adj").write_bytes(b"1000")

    def excess(self) -> FaultKind | None:
        now = time.monotonic()
        quick, self._checked = now - self._checked < TOO_QUICK_TO_MATTER, now
        if quick and self._disk_share < 0.5:
            return None
        if self._data_bytes() > self._memory:
            return "memory"
        if len(children(os.getpid())) > self._limits.processes:
            return "processes"
        self._disk_share = self._quota.share_used()
        return "disk" if self._disk_share > 1 else None

    def _data_bytes(self) -> int:
        return int(os.pread(self._statm, 256, 0).split()[5]) * resource.getpagesize()
