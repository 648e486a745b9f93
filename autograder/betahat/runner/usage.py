"""What a run's processes use, read from Linux's /proc."""

import os
import stat
from contextlib import suppress

from betahat.runner.jobs import FaultKind, Limits
from betahat.runner.scratch import DiskQuota
from betahat.runner.steps import MEGABYTE

TASKS_PER_PROCESS = 16  # threads and unreaped children also use up the system's process ids
LONGEST_NAP = 0.25  # a longer gap between looks was our own delay
LEAST_SHARE = 0.02  # of wall time, so that even a run that hides its CPU time ends


def read(path: str) -> bytes:
    """Empty if the process is gone."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            return os.read(descriptor, 1 << 16)
        finally:
            os.close(descriptor)
    except OSError:
        return b""


def _listing(path: str) -> list[str]:
    try:
        return os.listdir(path)  # noqa: PTH208 (runs many times a second)
    except OSError:
        return []


def _stat(path: str) -> list[bytes]:
    """The fields of proc_pid_stat(5) from the third on."""
    return read(f"{path}/stat").rpartition(b")")[2].split()


def children(pid: int) -> list[int]:
    tasks = f"/proc/{pid}/task"
    return [
        int(child) for task in _listing(tasks) for child in read(f"{tasks}/{task}/children").split()
    ]


class UsageSnapshot:
    """A process and its descendants. The leader adopts orphans, so none is missed."""

    def __init__(self, leader: int, limits: Limits) -> None:
        self.pids: list[int] = []
        self.tasks = self.resident = 0
        self.cpu_seconds = 0.0
        self.busy = self.crowded = False
        pending = [leader]
        while pending and not self.crowded:
            pid = pending.pop()
            if fields := _stat(f"/proc/{pid}"):
                self._add(pid, fields)
                pending += children(pid)
            self.crowded = len(self.pids) > limits.processes + 1 or self.tasks + len(
                pending
            ) > TASKS_PER_PROCESS * (limits.processes + 1)

    def _add(self, pid: int, fields: list[bytes]) -> None:
        threads = int(fields[17])
        self.tasks += threads
        self.cpu_seconds += sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
        if fields[0] == b"Z" and threads == 1:
            return
        self.pids.append(pid)
        self.resident += int(fields[21]) * os.sysconf("SC_PAGE_SIZE")
        states = fields[:1]
        if threads > 1:
            tasks = f"/proc/{pid}/task"
            states = [state for task in _listing(tasks) for state in _stat(f"{tasks}/{task}")[:1]]
        self.busy |= b"R" in states or b"D" in states

    def excess(self, limits: Limits, quota: DiskQuota, inherited: int) -> FaultKind | None:
        if self.crowded:
            return "processes"
        allowed = limits.memory_mb * MEGABYTE + inherited
        if self.resident > allowed and self._proportional_memory() > allowed:
            return "memory"
        return "disk" if quota.share_used(self._unlinked_bytes()) > 1 else None

    def _proportional_memory(self) -> int:
        """Counts a page that forks share once, but is slow to read."""
        rollups = (read(f"/proc/{pid}/smaps_rollup").partition(b"Pss:")[2] for pid in self.pids)
        return sum(int(rollup.split()[0]) * 1024 for rollup in rollups if rollup)

    def _unlinked_bytes(self) -> int:
        found = {}
        for pid in self.pids:
            for name in _listing(f"/proc/{pid}/fd"):
                path = f"/proc/{pid}/fd/{name}"
                with suppress(OSError):
                    status = os.stat(path)  # noqa: PTH116
                    unlinked = stat.S_ISREG(status.st_mode) and not status.st_nlink
                    # Our own files in memory catch printed text, and a flood of that is no fault.
                    if unlinked and not os.readlink(path).startswith("/memfd:"):  # noqa: PTH115
                        found[status.st_ino] = status.st_size
        return sum(found.values())


def seconds_between(before: UsageSnapshot, after: UsageSnapshot, wall: float) -> float:
    """CPU time plus time asleep. Waiting for a core is left out, so load does not matter."""
    wall = min(wall, LONGEST_NAP)
    asleep = 0.0 if after.busy else wall
    return max(after.cpu_seconds - before.cpu_seconds + asleep, LEAST_SHARE * wall)
