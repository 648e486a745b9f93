"""How many cores this process may use."""

import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path


def usable_cores() -> int:
    if sys.platform != "linux":
        return os.cpu_count() or 1
    quotas = cpu_quotas(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"))
    return min([len(os.sched_getaffinity(0)), *map(math.ceil, quotas)])


def cpu_quotas(membership: Path, mount: Path) -> Iterator[float]:
    """The quota, in cores, of our control group and of each one above it."""
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, path = line.split(":", 2)
        if not controllers:
            top, names = mount, ["cpu.max"]
        elif "cpu" in controllers.split(","):
            top, names = mount / "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            files = [top / folder / name for name in names]
            if os.access(files[0], os.R_OK):
                quota, period = " ".join(file.read_text() for file in files).split()
                if quota not in ("max", "-1"):
                    yield int(quota) / int(period)
