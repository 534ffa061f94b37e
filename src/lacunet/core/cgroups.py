"""The memory and CPU limits of Linux control groups (v1 and v2), as containers and SLURM set them.

joblib and Dask read one directory of the hierarchy, but SLURM and systemd set limits on an ancestor of a nested cgroup.
"""

import math
from functools import cache
from pathlib import Path, PurePosixPath

_MEMBERSHIP_FILE = Path("/proc/self/cgroup")
_MOUNT_DIRECTORY = Path("/sys/fs/cgroup")
_V1_UNLIMITED = 2**62


def get_memory_headroom(process_rss: int) -> float:
    """Return the bytes left under the tightest memory limit, or infinity. Page cache is reclaimable, so it is free."""
    headroom = math.inf
    for directory in _find_directories("memory"):
        limit = _read_fields(directory, "memory.max", "memory.limit_in_bytes")
        if limit and limit[0] != "max" and int(limit[0]) < _V1_UNLIMITED:
            fields = _read_fields(directory, "memory.stat")
            counters = dict(zip(fields[::2], fields[1::2], strict=True))
            names = ("total_rss", "total_shmem") if "total_rss" in counters else ("anon", "shmem")
            usage = sum(int(counters.get(name, 0)) for name in names)
            headroom = min(headroom, int(limit[0]) - max(usage, process_rss))
    return headroom


@cache
def get_cpu_quota() -> float:
    """Return the tightest CPU quota, rounded up to whole cores, or infinity."""
    core_count = math.inf
    for directory in _find_directories("cpu"):
        match _read_fields(directory, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period] if quota.isdigit():  # no quota is "max" in v2 and -1 in v1
                core_count = min(core_count, math.ceil(int(quota) / int(period)))
    return core_count


@cache
def _find_directories(controller: str) -> list[Path]:
    """Return the directories of this process's cgroup and its ancestors. A container mounts its own as the root."""
    directories = []
    for line in _read_text(_MEMBERSHIP_FILE).splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            root = _MOUNT_DIRECTORY / controller if controllers else _MOUNT_DIRECTORY
            path = PurePosixPath(name.lstrip("/"))
            directories += [root / ancestor for ancestor in (path, *path.parents)]
    return directories


def _read_fields(directory: Path, *file_names: str) -> list[str]:
    return [field for name in file_names for field in _read_text(directory / name).split()]


def _read_text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:  # another operating system or cgroup version, or a controller that is not enabled
        return ""
