"""How many CPU cores to use, given the affinity mask and a container's cgroup quota."""

import functools
import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath


def usable_cores(most: int = 8) -> int:
    """The cores that this process may run on and its CPU quota can keep busy, up to `most`."""
    has_affinity = hasattr(os, "sched_getaffinity")
    visible = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    return min(visible, cpu_quota() or most, most)


def threads_per_operation() -> int:
    """The number of intra-op threads. Most of a model's operations are too small for all cores."""
    return max(1, usable_cores(16) // 4)


@functools.cache
def cpu_quota(process: Path = Path("/proc/self")) -> int | None:
    """The tightest limit of a process's cgroups in cores, rounded up. None if there is none."""
    return min(filter(None, map(_quota_of, _cgroup_folders(process))), default=None)


def _cgroup_folders(process: Path) -> Iterator[Path]:
    """The process's own CPU cgroup and those above it, in cgroup v1 and v2."""
    try:
        groups, mounts = (
            os.fsdecode((process / name).read_bytes()).splitlines()
            for name in ("cgroup", "mountinfo")
        )
    except OSError:  # Only Linux has them.
        return
    own = {}
    for line in groups:
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            own["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in mounts:
        mount, _, file_system = line.partition(" - ")
        if (group := own.get(file_system.partition(" ")[0])) is None:
            continue
        # A container often has only its own part of the hierarchy mounted.
        mounted_group, mount_point = mount.split(" ")[3:5]
        is_below = group.is_relative_to(mounted_group)
        below = group.relative_to(mounted_group) if is_below else PurePosixPath()
        yield from (Path(mount_point, each) for each in (below, *below.parents))


def _quota_of(folder: Path) -> int | None:
    """Without a limit, the quota is `max` in v2 and -1 in v1."""
    for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        try:
            quota, period = map(int, b" ".join((folder / n).read_bytes() for n in names).split())
        except (OSError, ValueError):
            continue
        return math.ceil(quota / period) if quota > 0 else None
    return None
